/*
 * Viewers cannot draw spans that overlap in part on one row, so each track is dealt into lanes.
 * The same records in the same order always get the same lanes.
 */
#ifndef SINKS_COMMON_LANES_H
#define SINKS_COMMON_LANES_H

#include "host/buffer.h"
#include "host/map.h"
#include "records.h"

/* What a lane holds. In the order in which a track's lanes are shown. */
enum family {
	FAMILY_RANGES, /* only in flat lanes; otherwise they enclose the thread's calls */
	FAMILY_SPANS,
	FAMILY_DUAL,
	FAMILY_STATES,
	FAMILY_MESSAGES,
	FAMILY_COUNTER, /* a lane for each counter */
};

struct lane {
	const struct gpuprof_track *track;
	enum family family;
	uint32_t depth; /* its place among the track's lanes of this family */
	const struct gpuprof_label *counter;
	bool estimate; /* of the counter */
	VEC(int64_t) ends; /* of the spans that are open in it, outermost first */
};

/* The earliest and the latest of some lanes' innermost ends. An empty lane's is INT64_MIN. */
struct reach {
	int64_t earliest_ns, latest_ns;
};

/* The lanes of one track and family, under a tree that finds the first with room. */
struct pile {
	VEC(uint32_t) numbers; /* by depth */
	struct reach *tree; /* node N is above 2N and 2N + 1, and depth D is node `leaves` + D */
	size_t leaves;
};

struct lanes {
	bool flat; /* no span lies within another of its lane; commands never do */
	bool lenient; /* a command may overlap the end of the one before it */
	VEC(struct lane) all; /* by number, in the order in which they were first needed */
	VEC(struct pile) piles;
	VEC(uint32_t) pile_numbers; /* by track and family, from 1 */
	struct map counters;
	VEC(uint32_t) counter_lanes;
};

/* The number of the record's lane. Records come by start, and are of known kinds. */
uint32_t lanes_place(struct lanes *lanes, const struct gpuprof_record *record);
/* Keeps the lanes, for another pass over the same records. */
void lanes_rewind(struct lanes *lanes);
/* The lanes' numbers, by process, track, family and depth. The caller frees them. */
uint32_t *lanes_in_order(const struct lanes *lanes);
void lanes_free(struct lanes *lanes);

/* These add the program's strings as they are. */
void add_device_name(struct buffer *buffer, const struct gpuprof_device *device);
void add_lane_name(struct buffer *buffer, const struct lane *lane);
void add_process_name(struct buffer *buffer, const struct gpuprof_process *process);

#endif
