/* Joins commands to their calls, and splits each device's idle time by cause. */
#include "analysis/activity.h"

#include "analysis/pairing.h"
#include "analysis/requests.h"
#include "host/heap.h"

#define RECENT 4
#define FETCHED_AHEAD 8
/* Each command is offered to every call in progress, so those of a process are limited. */
#define MOST_CALLING 1024

/* A pairing whose `spent` is out of date. The device may be busy for longer than this says. */
struct due {
	int64_t ns;
	struct pairing *pairing;
};

#define IS_SOONER(a, b) ((a)->ns < (b)->ns)
DEFINE_HEAP(dues, struct due, IS_SOONER)

struct host {
	int64_t now_ns;
	struct host_time time;
	uint32_t pairings;
	struct dues dues; /* each pairing is either here or on its device's list of settled ones */
	VEC(struct lane *) calling; /* threads whose call may be in progress */
	struct awaited recent[RECENT]; /* its latest commands, as a ring */
	uint32_t commands, next_place;
	int64_t commands_until_ns;
	bool has_calls;
	struct requests requests;
};

struct lane {
	struct host *host;
	struct pairing *pairing; /* of a device's track */
	struct waiter waiter; /* the rest is for a thread */
	const struct gpuprof_track *track;
	const struct gpuprof_stack *stack,
		*waited_at; /* of its latest call that had one, and wait */
	uint32_t blocks;
	uint32_t waits, waits_when_asked;
	bool listed;
};

static inline void settle(struct pairing *pairing)
{
	pairing->settled = true;
	pairing->next_settled = pairing->device->settled;
	pairing->device->settled = pairing;
}

NOINLINE static void settle_dues(struct host *host, int64_t time_ns)
{
	while (host->dues.count && host->dues.at[0].ns <= time_ns) {
		struct pairing *pairing = host->dues.at[0].pairing;
		const int64_t until_ns = pairing->device->until_ns;

		if (until_ns > time_ns) {
			dues_replace_top(&host->dues, (struct due){until_ns, pairing});
			continue;
		}
		dues_pop(&host->dues);
		pairing->spent = spent_at(&host->time, until_ns);
		settle(pairing);
	}
}

static inline void advance(struct host *host, int64_t time_ns)
{
	if (host->dues.count && host->dues.at[0].ns <= time_ns)
		settle_dues(host, time_ns);
	host->now_ns = time_ns;
}

static inline void extend_busy(struct device_time *device, int64_t end_ns)
{
	if (end_ns <= device->until_ns)
		return;
	device->until_ns = end_ns;
	for (struct pairing *pairing = device->settled; pairing; pairing = pairing->next_settled) {
		pairing->settled = false;
		dues_push(&pairing->host->dues, (struct due){end_ns, pairing});
	}
	device->settled = NULL;
}

static struct pairing *find_pairing(struct activity *activity, struct host *host,
				    const struct gpuprof_track *track)
{
	const struct gpuprof_device *device = track->device;
	const void *const key[] = {host, device};
	bool added = false;
	struct pairing *pairing =
		map_get(&activity->by_pair, key, sizeof(key), sizeof(*pairing), &added);

	if (!added)
		return pairing;

	struct device_time **time = vec_slot(&activity->devices, device->id);

	if (!*time)
		*time = xcalloc(1, sizeof(**time));
	(*time)->device = device;
	host->pairings++;
	*pairing = (struct pairing){.host = host,
				    .device = *time,
				    .process = track->process,
				    .number = activity->pairings++};
	if ((*time)->until_ns > host->now_ns)
		dues_push(&host->dues, (struct due){(*time)->until_ns, pairing});
	else
		settle(pairing);
	return pairing;
}

static struct lane *add_lane(struct activity *activity, const struct gpuprof_track *track)
{
	struct host **host = vec_slot(&activity->hosts, track->process->id);
	struct lane *lane = xcalloc(1, sizeof(*lane));

	if (!*host) {
		*host = xcalloc(1, sizeof(**host));
		requests_start(&(*host)->requests, activity->process_count);
	}
	lane->host = *host;
	lane->track = track;
	lane->blocks = 1;
	*vec_slot(&activity->lanes, track->id) = lane;
	return lane;
}

/* Records come in runs of one track, whose lane is then at hand without a chain of loads. */
static inline struct lane *lane_of(struct activity *activity, struct lane **latest,
				   const struct gpuprof_track *track)
{
	if (UNLIKELY(!*latest || (*latest)->track != track)) {
		*latest = track->id < activity->lanes.count ? activity->lanes.at[track->id] : NULL;
		if (!*latest)
			*latest = add_lane(activity, track);
	}
	return *latest;
}

static inline void remember_request(struct lane *thread, const struct gpuprof_record *call,
				    struct spent spent)
{
	requests_add(&thread->host->requests,
		     (struct request){call->correlation, thread, call->start_ns, spent,
				      thread->blocks, thread->waits},
		     (struct asker){thread->track, call->stack, thread->stack, thread->waited_at});
}

static inline void close_call(struct activity *activity, struct lane *thread)
{
	if ((thread->waiter.blocking || thread->waiter.unsure.count) &&
	    waits_close(&activity->waits, &thread->waiter)) {
		thread->blocks++;
		thread->waited_at = thread->waiter.stack;
	}
}

/* In a full list, the thread takes the place of one whose call is over, if there is one. */
static inline void list_caller(struct host *host, struct lane *thread)
{
	if (host->calling.count < MOST_CALLING) {
		*vec_add(&host->calling) = thread;
		thread->listed = true;
		return;
	}
	for (size_t i = 0; i < MOST_CALLING && !thread->listed; i++) {
		struct lane **place = &host->calling.at[host->next_place++ % MOST_CALLING];

		if ((*place)->waiter.end_ns <= thread->waiter.start_ns) {
			(*place)->listed = false;
			*place = thread;
			thread->listed = true;
		}
	}
}

static inline void open_call(struct activity *activity, struct lane *thread,
			     const struct gpuprof_record *call, enum role role)
{
	struct waiter *waiter = &thread->waiter;
	struct host *host = thread->host;

	close_call(activity, thread);
	waiter->call = call->label;
	waiter->stack = call->stack;
	waiter->correlation = call->correlation;
	waiter->start_ns = waiter->covered_until_ns = call->start_ns;
	waiter->end_ns = call->start_ns + call->duration_ns;
	waiter->covered_ns = 0;
	waiter->blocking = role == IS_WAIT;
	if (role == IS_WAIT)
		thread->waits++;
	if (!thread->listed)
		list_caller(host, thread);
	if (host->commands_until_ns <= call->start_ns || !waiter_may_block(waiter))
		return;
	for (uint32_t i = 0; i < RECENT; i++) {
		const struct awaited *command = &host->recent[(host->commands + i) % RECENT];

		if (waiter_outlasts(waiter, command))
			waits_cover(&activity->waits, waiter, command);
	}
}

static inline void take_call(struct activity *activity, const struct gpuprof_record *call,
			     enum role role)
{
	struct lane *thread = lane_of(activity, &activity->latest_thread, call->track);
	struct host *host = thread->host;
	const enum idle_cause state = role == IS_RANGE	 ? IDLE_RANGE
				      : role == IS_BUILD ? IDLE_BUILD
							 : IDLE_CALL;

	if (UNLIKELY(role == IS_BUILD) && host->time.until_ns[IDLE_BUILD] <= call->start_ns)
		activity->actions.at[activity->actions.count++] =
			(struct action){.span = call, .role = role};
	advance(host, call->start_ns);

	const struct spent spent = host_time_add(&host->time, state, call->start_ns,
						 call->start_ns + call->duration_ns);

	if (role == IS_RANGE)
		return;
	host->has_calls = true;
	if (call->start_ns >= thread->waiter.end_ns && !is_left_out(activity, call, call->start_ns))
		open_call(activity, thread, call, role);
	if (call->correlation)
		remember_request(thread, call, spent);
	if (call->stack)
		thread->stack = call->stack;
}

static inline void tell_waiters(struct activity *activity, struct host *host,
				const struct action *action)
{
	const struct gpuprof_record *span = action->span;
	struct awaited *command = &host->recent[host->commands++ % RECENT];

	*command = (struct awaited){span->label, action->role == IS_KERNEL ? 0 : span->correlation,
				    span->start_ns, span->start_ns + span->duration_ns};
	host->commands_until_ns = MAX(host->commands_until_ns, command->end_ns);
	for (size_t i = host->calling.count; i-- > 0;) {
		struct lane *thread = host->calling.at[i];

		if (thread->waiter.end_ns <= span->start_ns) {
			thread->listed = false;
			host->calling.at[i] = host->calling.at[--host->calling.count];
		} else if (waiter_outlasts(&thread->waiter, command)) {
			waits_cover(&activity->waits, &thread->waiter, command);
		}
	}
}

/*
 * Splits the idle time, but for builds, of a device whose command was asked for only after it fell
 * idle. Returns the part in calls and launch latency.
 */
NOINLINE static int64_t split_starved(struct pairing *pairing, int64_t rest_ns, int64_t latency_ns,
				      const struct request *request)
{
	struct device_time *device = pairing->device;
	const struct host *host = pairing->host;
	const struct spent before =
		pairing->settled ? pairing->spent : spent_at(&host->time, device->until_ns);
	const struct spent asked = request ? request->spent : spent_at(&host->time, host->now_ns);
	const int64_t late_build_ns =
		spent_in(&host->time, IDLE_BUILD, host->now_ns) - asked.ns[IDLE_BUILD];
	const int64_t launch_ns = MIN(latency_ns - late_build_ns, rest_ns);
	const int64_t call_ns = MIN(spent_between(&before, &asked, IDLE_CALL), rest_ns - launch_ns);

	rest_ns -= launch_ns + call_ns;

	const int64_t range_ns = MIN(spent_between(&before, &asked, IDLE_RANGE), rest_ns);

	device->idle_ns[IDLE_LAUNCH] += launch_ns;
	device->idle_ns[IDLE_CALL] += call_ns;
	device->idle_ns[IDLE_RANGE] += range_ns;
	device->idle_ns[IDLE_HOST] += rest_ns - range_ns;
	return launch_ns + call_ns;
}

/*
 * Splits the idle time from the device's last command to `end_ns`, which the host has reached. What
 * follows `asked_ns` is launch latency, unless it went on a build.
 */
static inline void split_idle(struct pairing *pairing, int64_t end_ns, int64_t asked_ns,
			      const struct request *request, struct action *action)
{
	struct device_time *device = pairing->device;
	const struct host *host = pairing->host;
	const int64_t until_ns = device->until_ns, idle_ns = end_ns - until_ns;
	const int64_t built_ns = pairing->settled ? pairing->spent.ns[IDLE_BUILD]
						  : spent_in(&host->time, IDLE_BUILD, until_ns);
	const int64_t build_ns =
		MIN(spent_in(&host->time, IDLE_BUILD, host->now_ns) - built_ns, idle_ns);

	action->idle_ns = idle_ns;
	action->build_ns = build_ns;
	device->idle_ns[IDLE_BUILD] += build_ns;
	if (asked_ns > until_ns) {
		action->overhead_ns =
			split_starved(pairing, idle_ns - build_ns, end_ns - asked_ns, request);
		return;
	}
	action->overhead_ns = idle_ns - build_ns;
	device->idle_ns[IDLE_LAUNCH] += idle_ns - build_ns;
}

/* Fills in when and how the command was asked for. Returns its call, or NULL. */
static inline const struct request *find_request(const struct host *host, struct action *action)
{
	const struct gpuprof_record *span = action->span;
	const struct request *request =
		span->correlation ? requests_find(&host->requests, span->correlation) : NULL;

	if (!request) {
		action->asked = span->flags & GPUPROF_QUEUED;
		action->asked_ns = action->asked ? MAX(MIN(span->queued_ns, span->start_ns), 0)
						 : span->start_ns;
		return NULL;
	}

	struct lane *thread = request->thread;

	action->asked = true;
	action->asked_ns = request->start_ns;
	action->blocks = request->blocks;
	action->after_wait = request->waits > thread->waits_when_asked;
	thread->waits_when_asked = MAX(thread->waits_when_asked, request->waits);
	return request;
}

/* For the latest action. */
static inline void note_asker(struct activity *activity, const struct action *action,
			      const struct host *host, const struct request *request)
{
	struct asker *asker = &activity->askers.at[activity->actions.count - 1];
	const struct asker *known = request ? requests_asker(&host->requests, request) : NULL;

	*asker = known ? *known : (struct asker){request ? request->thread->track : NULL};
	if (!asker->stack)
		asker->stack = action->span->stack;
}

/* Moves the device's time past a gap. */
static void skip_gap(struct pairing *pairing, struct skip skip, int64_t start_ns)
{
	if (!skip.any && !skip.unrecorded_ns)
		return;
	advance(pairing->host, start_ns);
	pairing->device->idle_ns[IDLE_HOST] += skip.idle_ns;
	pairing->device->unseen_ns += skip.unseen_ns;
	pairing->device->until_ns += skip.idle_ns + skip.unrecorded_ns;
}

/* Returns whether it is an action. */
static inline bool take_command(struct activity *activity, struct action *action)
{
	const struct gpuprof_record *span = action->span;
	struct lane *queue = lane_of(activity, &activity->latest_queue, span->track);
	struct host *host = queue->host;

	if (UNLIKELY(!queue->pairing))
		queue->pairing = find_pairing(activity, host, span->track);

	struct pairing *pairing = queue->pairing;
	struct device_time *device = pairing->device;
	const struct request *request = find_request(host, action);
	const bool forgotten = !action->asked && span->correlation && host->has_calls;
	const int64_t asked_ns = forgotten ? 0 : action->asked_ns;

	if (UNLIKELY(activity->gaps.any) && span->start_ns > device->until_ns)
		pairing_end_spell(activity, device, span->start_ns);
	device->last = pairing;
	if (UNLIKELY(activity->gaps.any)) {
		if (pairing_leaves_out(activity, pairing, action))
			return false;
		skip_gap(pairing, pairing_follow_gaps(activity, pairing, action), span->start_ns);
	}
	pairing->asked_ns = MAX(pairing->asked_ns, action->asked_ns);
	if (span->stack)
		note_asker(activity, action, host, request);

	const int64_t start_ns = span->start_ns, end_ns = start_ns + span->duration_ns;
	const int64_t until_ns = device->until_ns, free_ns = MAX(start_ns, until_ns);

	action->pairing = pairing->number;
	action->ready_ns = MIN(MAX(asked_ns, until_ns), start_ns);
	action->busy_before_ns = device->busy_ns - (free_ns - start_ns);
	device->commands++;
	if (UNLIKELY(span->flags & (GPUPROF_ESTIMATE | GPUPROF_UNTIMED))) {
		activity->sampled |= (span->flags & GPUPROF_ESTIMATE) != 0;
		if (span->flags & GPUPROF_UNTIMED) {
			device->untimed++;
			return true;
		}
	}
	if (start_ns > until_ns) {
		/* Its own pairing need not be settled, since this command makes it due again. */
		if (host->pairings > 1)
			advance(host, start_ns);
		host->now_ns = device->busy_since_ns = start_ns;
		split_idle(pairing, start_ns, asked_ns, request, action);
	}
	action->busy_ns = MAX(end_ns - free_ns, 0);
	device->busy_ns += action->busy_ns;
	extend_busy(device, end_ns);
	tell_waiters(activity, host, action);
	return true;
}

/* It may be in the cache of the processor that decoded it. */
static inline void fetch_record(const struct gpuprof_record *record)
{
	__builtin_prefetch(record);
	__builtin_prefetch(&record->bytes);
	__builtin_prefetch(&record->stack);
}

/* The members of a batch's records, joined by OR. */
struct traits {
	uintptr_t statuses, stacks;
	uint32_t kinds, flags;
	int64_t lengths;
};

static inline void add_traits(struct traits *all, const struct gpuprof_record *record)
{
	all->statuses |= (uintptr_t)record->status;
	all->stacks |= (uintptr_t)record->stack;
	all->kinds |= record->kind;
	all->flags |= record->flags;
	all->lengths |= record->whole_ns;
}

static uint32_t rarities(struct traits all)
{
	return (all.kinds & GPUPROF_COUNTER ? HOLDS_COUNTER : 0U) |
	       (all.statuses ? HOLDS_FAILURE : 0U) |
	       (all.stacks || all.kinds & GPUPROF_SAMPLE ? HOLDS_STACK : 0U) |
	       (all.lengths >= LONG_SPAN_NS || all.flags & GPUPROF_UNFINISHED ? HOLDS_LONG_SPAN
									      : 0U);
}

void activity_feed(struct activity *activity, const struct gpuprof_record *const *records,
		   size_t count)
{
	/* Copying this is quicker than the string instruction that would clear one. */
	static struct action blank;
	struct traits traits = {0};

	vec_reserve(&activity->actions, count);
	vec_reserve(&activity->askers, count);
	activity->actions.count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *span = records[i];

		if (i + FETCHED_AHEAD < count)
			fetch_record(records[i + FETCHED_AHEAD]);
		add_traits(&traits, span);
		if (span->kind != GPUPROF_SPAN) {
			activity->has_messages |= span->kind == GPUPROF_MESSAGE;
			continue;
		}

		const enum role role = role_cached(&activity->roles, span->label);
		const bool command = gpuprof_is_command(span);

		if (!span->track->device) {
			if (role >= IS_RANGE)
				take_call(activity, span, role);
		} else if (command || role == IS_THROTTLE) {
			struct action *action = &activity->actions.at[activity->actions.count++];

			*action = blank;
			action->span = span;
			action->role = command ? MIN(role, IS_OTHER) : role;
			if (command && !take_command(activity, action))
				activity->actions.count--;
		}
	}
	activity->holds = rarities(traits);
}

void activity_finish(struct activity *activity, int64_t end_ns)
{
	vec_each (lane, &activity->lanes) {
		if (*lane)
			close_call(activity, *lane);
	}
	vec_each (device, &activity->devices) {
		if (*device)
			pairing_end_spell(activity, *device, end_ns);
		if (!*device || (*device)->until_ns >= end_ns)
			continue;

		struct pairing *pairing = (*device)->last;
		const int64_t now_ns = MAX(pairing->host->now_ns, end_ns);

		skip_gap(pairing, pairing_skip(activity, pairing, end_ns, end_ns), now_ns);
		advance(pairing->host, now_ns);
		split_idle(pairing, end_ns, end_ns, NULL, &(struct action){0});
	}
	pairing_sum_gaps(activity, end_ns);
}

void activity_free(struct activity *activity)
{
	vec_each (lane, &activity->lanes) {
		if (*lane)
			vec_free(&(*lane)->waiter.unsure);
		free(*lane);
	}
	vec_each (host, &activity->hosts) {
		if (!*host)
			continue;
		vec_free(&(*host)->dues);
		vec_free(&(*host)->calling);
		requests_free(&(*host)->requests);
		free(*host);
	}
	vec_each (device, &activity->devices) {
		if (!*device)
			continue;
		vec_free(&(*device)->busy_in_gaps);
		vec_free(&(*device)->unrecorded);
		free(*device);
	}
	vec_free(&activity->run_paused);
	vec_free(&activity->unrecorded);
	gaps_free(&activity->gaps);
	waits_free(&activity->waits);
	map_free(&activity->by_pair);
	vec_free(&activity->actions);
	vec_free(&activity->askers);
	vec_free(&activity->devices);
	vec_free(&activity->roles);
	vec_free(&activity->lanes);
	vec_free(&activity->hosts);
}
