/* One process's use of one device, and what its gaps mean for that. Only activity.c needs it. */
#ifndef ANALYSIS_PAIRING_H
#define ANALYSIS_PAIRING_H

#include "analysis/host_time.h"

struct pairing {
	struct host *host;
	struct device_time *device;
	const struct gpuprof_process *process;
	uint32_t number;
	/* For a process with gaps, of its latest action and of the latest command left out: */
	const char *backend;
	int64_t asked_ns, left_out_ns;
	bool settled; /* it has `spent`, and is on the list of such */
	struct spent spent; /* the host's, at the device's until_ns */
	struct pairing *next_settled;
};

/* The time from a device's last command to the end of the gaps after it. */
struct skip {
	bool any; /* commands may be missing there */
	int64_t idle_ns, unrecorded_ns;
	int64_t unseen_ns; /* the part of the last that followed the gaps */
};

/* Is it in a gap of a budget, where nothing can be said of what else went on? */
static inline bool is_left_out(const struct activity *activity, const struct gpuprof_record *span,
			       int64_t asked_ns)
{
	if (!UNLIKELY(activity->gaps.of_budget))
		return false;

	const struct process_gaps *gaps = gaps_of(&activity->gaps, span->track->process);
	const struct sampling *sampling = gaps_sampling(gaps, span->label->backend);

	return sampling && sampling->counted &&
	       (span->flags & GPUPROF_ESTIMATE || gaps_hold(gaps, span->label->backend, asked_ns));
}

/* For a command that was asked for and began at these times. */
struct skip pairing_skip(const struct activity *activity, const struct pairing *pairing,
			 int64_t asked_ns, int64_t start_ns);
/* Each command of a run with gaps goes to the first, and unless it is left out to the second. */
bool pairing_leaves_out(const struct activity *activity, struct pairing *pairing,
			const struct action *action);
struct skip pairing_follow_gaps(const struct activity *activity, const struct pairing *pairing,
				struct action *action);
/* The device's work has broken off, and goes on at `next_ns`. */
void pairing_end_spell(const struct activity *activity, struct device_time *device,
		       int64_t next_ns);
/* Works out what was not recorded, of each device and of the whole. */
void pairing_sum_gaps(struct activity *activity, int64_t end_ns);

#endif
