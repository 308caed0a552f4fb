/*
 * The busy time that earlier windows lack, because its commands were reported after those were
 * read. Only what follows all of a device's known work counts, so no time is counted twice.
 * Nor does work in a pause count.
 */
#ifndef CAPTURE_READ_LATE_WORK_H
#define CAPTURE_READ_LATE_WORK_H

#include "capture/read/source.h"

struct past_pause {
	struct period time;
	int32_t pid;
};

struct late_work {
	struct map devices; /* by key */
	VEC(struct past_pause) pauses; /* the latest that had a record */
};

/* Takes a record of the window [from_ns, to_ns), with its true times. */
void late_work_add(struct late_work *work, const struct gpuprof_record *record, int64_t from_ns,
		   int64_t to_ns);
/* Ends the window, whose source is still open, and adds what it has found to its facts. */
void late_work_settle(struct late_work *work, byte_vec *facts);
/* From the facts of a window. */
int64_t late_work_ns(const byte_vec *facts, const struct gpuprof_device *device);
void late_work_free(struct late_work *work);

#endif
