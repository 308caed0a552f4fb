/*
 * The busy time that earlier windows lack, because its commands were reported after those were
 * read. Only what follows all of a device's known work counts, so no time is counted twice.
 */
#ifndef CAPTURE_READ_LATE_WORK_H
#define CAPTURE_READ_LATE_WORK_H

#include "host/map.h"
#include "host/memory.h"

#include <gpuprof/record.h>

struct late_work {
	struct map devices; /* by key */
};

/* Takes a record of the window [from_ns, to_ns), with its true times. */
void late_work_add(struct late_work *work, const struct gpuprof_record *record, int64_t from_ns,
		   int64_t to_ns);
/* Ends the window, and adds what it has found to its facts. */
void late_work_settle(struct late_work *work, byte_vec *facts);
/* From the facts of a window. */
int64_t late_work_ns(const byte_vec *facts, const struct gpuprof_device *device);
void late_work_free(struct late_work *work);

#endif
