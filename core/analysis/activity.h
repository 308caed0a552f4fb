/*
 * Follows hosts and devices together through one pass: it joins each command to its call, and
 * puts each idle moment of a device down to what the host was doing. All zeros is a new one.
 */
#ifndef ANALYSIS_ACTIVITY_H
#define ANALYSIS_ACTIVITY_H

#include "analysis/gaps.h"
#include "analysis/roles.h"
#include "analysis/waits.h"
#include "host/map.h"

/* The first three are states of a process. Of several at once, the earliest here counts. */
enum idle_cause {
	IDLE_BUILD,
	IDLE_CALL,
	IDLE_RANGE,
	HOST_STATES,
	IDLE_HOST = HOST_STATES,
	IDLE_LAUNCH,
	IDLE_CAUSES,
};

struct device_time {
	const struct gpuprof_device *device;
	int64_t busy_ns, idle_ns[IDLE_CAUSES];
	int64_t unseen_ns; /* after gaps, when it seems to have run work that was not recorded */
	int64_t until_ns; /* the latest end of a command, or of a gap */
	int64_t busy_since_ns; /* it has been busy without a break from then to until_ns */
	uint64_t commands, untimed;
	struct pairing *last; /* of the latest command */
	struct pairing *settled; /* a list of those whose host has caught up with until_ns */
	/* Commands that were asked for before a pause run on into it. */
	period_vec busy_in_gaps; /* the spells of work that touch a gap */
	/* After the pass: */
	period_vec unrecorded; /* when none of its processes was recorded */
	int64_t unrecorded_busy_ns; /* the part of busy_ns in those times */
};

/* Who asked for a command that has a stack. What is not known is NULL. */
struct asker {
	const struct gpuprof_track *thread;
	/* Of its call, or else its own; of the call before that; and of the thread's latest wait.
	 */
	const struct gpuprof_stack *stack, *before, *waited_at;
};

/* What few batches hold, so that an analyser can pass over the others. */
enum rarity {
	HOLDS_COUNTER = 1 << 0,
	HOLDS_FAILURE = 1 << 1,
	HOLDS_STACK = 1 << 2, /* or a sample */
	HOLDS_LONG_SPAN = 1 << 3, /* or an unfinished one */
};

#define LONG_SPAN_NS (1 << 26)

/* A command, a build or a spell of throttling. The figures are for commands. */
struct action {
	const struct gpuprof_record *span;
	enum role role;
	bool after_wait; /* it is the first that its thread asked for since a wait */
	bool asked; /* asked_ns is known */
	bool after_gap; /* it is the first of its process and device since one */
	int64_t asked_ns; /* when its call began; failing that, when it was queued or began */
	int64_t ready_ns; /* from when it was asked for and had the device to itself, or began */
	int64_t idle_ns; /* of the device, just before it */
	int64_t skipped_ns; /* before that idle time, and not recorded */
	int64_t overhead_ns; /* the part of that in calls and launch latency */
	int64_t build_ns; /* the part in builds */
	int64_t busy_ns; /* what it adds to the device's busy time */
	int64_t busy_before_ns;
	uint32_t blocks; /* how often its thread had blocked before; 0 if that is not known */
	uint32_t pairing; /* a number for its process and device together */
};

struct activity {
	size_t process_count; /* set before the first feed; it bounds memory */
	VEC(struct action) actions; /* of the latest batch */
	VEC(struct asker) askers; /* beside those of the commands that have a stack */
	uint32_t holds; /* of the latest batch: enum rarity */
	VEC(struct device_time *) devices; /* by id; NULL for one without commands */
	struct waits waits;
	bool has_messages;
	bool sampled; /* a budget left some of the actions untimed */
	struct gaps gaps; /* the commands of a budget's gaps make no actions */
	/* After the pass: */
	period_vec run_paused; /* the run's pauses, where no process overrode them */
	period_vec unrecorded; /* when no process was recorded; a budget's gaps do not count */
	int64_t untraced_ns; /* with those, for the device that has the least */

	role_vec roles;
	VEC(struct lane *) lanes; /* by track id */
	struct lane *latest_thread, *latest_queue;
	VEC(struct host *) hosts; /* by process id */
	struct map by_pair; /* the pairings, by host and device */
	uint32_t pairings;
};

void activity_feed(struct activity *activity, const struct gpuprof_record *const *records,
		   size_t count);
void activity_finish(struct activity *activity, int64_t end_ns);
void activity_free(struct activity *activity);

/* Like vec_each, but it reads the bounds only once. */
#define each_action(item, activity) \
	for (const struct action *item = (activity)->actions.at, \
				 *const item##_end = item + (activity)->actions.count; \
	     item < item##_end; item++)

static inline const struct asker *activity_asker(const struct activity *activity,
						 const struct action *action)
{
	return &activity->askers.at[action - activity->actions.at];
}

/* NULL for one without commands. */
static inline const struct device_time *activity_device(const struct activity *activity,
							const struct gpuprof_device *device)
{
	return device->id < activity->devices.count ? activity->devices.at[device->id] : NULL;
}

/* Did a budget leave commands untimed or unrecorded, among the actions or not? */
static inline bool activity_is_partial(const struct activity *activity)
{
	return activity->sampled || activity->gaps.of_budget;
}

/* Are enough of its commands timed for the gaps between them to mean something? */
static inline bool activity_knows_gaps(const struct activity *activity,
				       const struct device_time *time)
{
	return !activity->sampled && time->untimed * 2 < time->commands;
}

#endif
