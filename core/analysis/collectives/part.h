/*
 * One process's part in a job's collectives, on one device. It has a bounded size, and holds all
 * that the job's analysis needs, so it can be made where the rank ran. It owns none of its strings.
 */
#ifndef ANALYSIS_COLLECTIVES_PART_H
#define ANALYSIS_COLLECTIVES_PART_H

#include "host/memory.h"
#include "host/units.h"

#include <gpuprof/record.h>

/* One collective on one rank. */
struct visit {
	uint64_t sequence;
	int64_t start_ns, duration_ns;
	int64_t exposed_ns; /* while the device computed nothing */
};

/* The collectives of one operation on one communicator. */
struct series {
	const char *operation;
	const char *communicator, *algorithm; /* may be NULL */
	uint64_t ranks; /* 0 if it is not known */
	bool numbered; /* by the library; otherwise they were counted here */
	uint64_t count, timed, sized, bytes;
	int64_t total_ns, exposed_ns;
	uint64_t entered; /* the highest sequence number that was enqueued, plus 1 */
	/* About 1 in 2^level is listed, and the same ones on every rank that has this level. */
	uint32_t level;
	VEC(struct visit) visits; /* by sequence */
	struct gpuprof_location site; /* of the latest */
};

enum doing_kind {
	DOING_COMMAND,
	DOING_SAMPLE, /* of a thread that makes calls; the name is its state */
	DOING_RANGE,
	DOING_KINDS,
};

/* Something that took time between the first collective and the last. */
struct doing {
	uint32_t kind;
	const char *name;
	struct gpuprof_location site; /* all zeros if it is not known */
	int64_t ns;
};

/* The oldest collective that was still running at the end. */
struct stuck {
	const char *operation; /* NULL if there is none */
	const char *communicator;
	uint64_t sequence;
	int64_t start_ns, duration_ns;
	int64_t longest_ns; /* of those that ended */
	struct gpuprof_location site;
};

struct part {
	int32_t rank, pid;
	const char *host;
	const char *clock; /* equal for parts whose times need no alignment */
	const char *device_key, *device_name; /* NULL for collectives on the host */
	int64_t first_ns, last_ns; /* the start of the first collective, and the end of the last */
	int64_t end_ns; /* of the process */
	int64_t work_ns; /* of its other commands, between the first collective and the last */
	int64_t bare_compute_ns; /* the time in that with a kernel running and no collective */
	/* In one part of each process, of all the process's commands but collectives: */
	int64_t busy_ns, longest_start_ns;
	struct doing longest;
	VEC(struct series) series;
	VEC(struct doing) doings; /* the longest */
	struct stuck stuck;
	struct doing whereabouts; /* the main thread's last sample; without one, its name is NULL */
};

typedef VEC(struct part) part_vec;

/* Runs of neighbours are listed together, and runs are spread evenly but never periodically. */
static inline bool sequence_is_listed(uint64_t sequence, uint32_t level)
{
	return !level || ((sequence / 8 + 1) * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - level) == 0;
}

/* Moves all of its times. */
void part_shift(struct part *part, int64_t by_ns);
/* By rank, and otherwise by host, pid and device. */
void parts_sort(part_vec *parts);
void parts_free(part_vec *parts);

/* "rank 3", or "process 1234". Where a process has several devices, the device's key follows. */
struct figure part_name(const part_vec *parts, const struct part *part);

static inline bool same_text(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

static inline bool site_is_known(const struct gpuprof_location *site)
{
	return site->function || site->file || site->module;
}

#endif
