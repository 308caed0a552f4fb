/* What the findings are judged on, gathered as the actions go by. All zeros is none. */
#ifndef ANALYSIS_FINDINGS_EVIDENCE_H
#define ANALYSIS_FINDINGS_EVIDENCE_H

#include "analysis/analysis.h"

#define TINY_KERNEL_NS 10000
#define SMALL_TRANSFER_BYTES 65536
#define PAUSES 4

/* A place to look at. */
struct example {
	const struct gpuprof_label *label;
	int64_t start_ns, end_ns;
	const struct gpuprof_stack *stack;
};

/* Occurrences of one thing. */
struct pile {
	uint64_t count, bytes;
	int64_t total_ns, cost_ns;
	struct example example;
};

struct device_evidence {
	const struct gpuprof_device *device;
	int64_t first_ns, last_ns;
	/* Between those: idle for builds and first launches, and the host's longest other pauses.
	 */
	int64_t stalled_ns, pauses_ns[PAUSES];
	uint64_t kernels, transfers;
	bool skipped; /* a budget left a command untimed, so it may be busy in any gap since */
	struct pile tiny, small, pageable;

	/* Kernels with the host blocking between each two. cost_ns is the idle time in calls. */
	struct pile streak, alone;
	int64_t streak_host_ns, alone_host_ns;
	int64_t overhead_ns, idle_ns; /* since the last kernel */
	uint32_t blocks;
	uint64_t correlation; /* of its latest kernel */

	/* Large transfers between kernels. cost_ns is the time that they had the device alone. */
	struct pile pending, serial;
	struct coverage computing;
	uint64_t turns, overtakings;
	const struct gpuprof_track *last_track;
	struct example longest; /* of its commands */

	/* `either` is the time in which it was throttled or busy. */
	struct pile throttled;
	struct coverage throttling, either;
};

struct kernel_evidence {
	struct example first; /* from when it could have started */
	int64_t latency_ns; /* of the first */
	const struct gpuprof_device *device;
	uint64_t later;
	int64_t later_ns;
};

struct process_evidence {
	struct coverage busy;
	VEC(bool) launched; /* by label id */
	struct map programs; /* those that it has built */
	/* Builds that do not name their program are repeats if they bring no new kernel. */
	struct pile unproven, rebuilt;
	bool launched_since;
};

struct evidence {
	const struct activity *activity;
	VEC(struct device_evidence) devices; /* by id */
	VEC(struct kernel_evidence) kernels; /* by label id */
	VEC(struct process_evidence) processes; /* by id */
};

void evidence_add(struct evidence *evidence, const struct activity *activity);
void evidence_finish(struct evidence *evidence);
void evidence_free(struct evidence *evidence);

#endif
