/* What is known of each range, by process and number. What outgrows memory goes to a file. */
#ifndef PIPELINE_RANGE_STORE_H
#define PIPELINE_RANGE_STORE_H

#include "host/map.h"
#include "pipeline/range_attributes.h"

enum {
	RANGE_BEGUN = 1,
	RANGE_ENDED = 2,
	RANGE_HAS_WORK = 4,
	RANGE_HAS_UNSAMPLED = 8, /* a command that the budget left untimed */
};

struct range {
	int64_t begin_ns, end_ns;
	int64_t work_begin_ns, work_end_ns; /* of the commands enqueued in it */
	uint64_t outer; /* the number of the range around it */
	uint32_t label, track, scope; /* ids; `scope` is one more */
	uint32_t flags;
	struct attributes_place attributes;
};

struct range_store;

struct range_store *range_store_new(void);
/* A zeroed range if it is new. The pointer is good until the next call. */
struct range *range_store_at(struct range_store *store, uint32_t process, uint64_t number);
/* Calls `visit` for every number that may have been used, by process and number or the reverse. */
void range_store_each(struct range_store *store, bool reverse,
		      void (*visit)(void *context, uint32_t process, uint64_t number),
		      void *context);
/* 0, or the -errno of the first failure to use the file, or -ERANGE for scattered numbers. */
int range_store_status(const struct range_store *store);
void range_store_free(struct range_store *store);

#endif
