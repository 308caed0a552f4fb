/* The run's kernels: one for each name, device and set of needs. Any backend's count. */
#ifndef NVIDIA_KERNELS_KERNELS_H
#define NVIDIA_KERNELS_KERNELS_H

#include "host/map.h"
#include "occupancy.h"

#include <gpuprof/analyser.h>

enum bound {
	BOUND_UNKNOWN,
	BOUND_MEMORY,
	BOUND_COMPUTE,
	BOUND_LATENCY,
};

/* What the hardware counters say. */
struct load {
	enum bound bound;
	const char *busiest; /* the part of the card that is nearest to its peak */
	double share, error;
};

struct kernel_key {
	const struct gpuprof_label *label;
	const struct gpuprof_device *device;
	struct block_needs needs;
};

struct kernel {
	struct kernel_key key;
	uint32_t id; /* from 0 */
	char *symbol; /* of its first launch, or else its name */
	struct occupancy occupancy;
	uint64_t count;
	int64_t total_ns, shared_ns; /* the second is while another kernel ran too */
	double block_ns; /* the sum of each launch's blocks times its duration */
	struct load load;
};

typedef VEC(struct kernel *) kernel_vec;

/* All zeros is an empty one. */
struct kernels {
	struct map all; /* of struct kernel */
	VEC(struct by_label) labels;
	VEC(struct by_device) devices;
	bool counted; /* there are samples of hardware counters */
};

void kernels_feed(struct kernels *kernels, const struct gpuprof_record *const *records,
		  size_t count);
/* NULL unless the record is a timed launch that was fed. `blocks` may be NULL, and is 0 if unknown.
 */
struct kernel *kernels_find(struct kernels *kernels, const struct gpuprof_record *record,
			    double *blocks);
/* Longest first. The caller frees it. */
kernel_vec kernels_by_time(const struct kernels *kernels);
/* From the first launch on the device to the end of the last. */
int64_t kernels_active_ns(const struct kernels *kernels, const struct gpuprof_device *device);
void kernels_release(struct kernels *kernels);

/* loads.c: gives each kernel its load, in another pass. */
void loads_measure(struct kernels *kernels, const struct gpuprof_analysis *analysis);

/* table.c */
extern const struct gpuprof_table kernels_table;
void kernels_add_rows(const struct kernels *kernels, const struct gpuprof_analysis *analysis);

#endif
