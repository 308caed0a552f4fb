/*
 * Switches CUPTI's records of work on and off: for a pause, for a budget, and for the program's own
 * profiler. A launching thread switches them between two calls, so its launch is not half traced.
 * The flushing thread does it when a pause is ended from outside, since no call may come.
 *
 * Once any record has been on, CUPTI slows each call until it is detached altogether. That, and
 * attaching again, wait for the card, so habits.c decides whether it is safe and worth it.
 */
#include "probe.h"

#include <string.h>

/* A shorter pause is not worth the 15 ms of detaching and attaching. */
#define LONG_PAUSE_NS NS_PER_S
/* Nor is one in which CUPTI takes less of the time than this. */
#define PAUSED_SHARE 0.005
#define YOUNG_GAP_NS (100 * NS_PER_MS)
/* For the callback that detached CUPTI to return. Subscribing before that crashes. */
#define RETURN_NS (5 * NS_PER_MS)
#define OWN_PROFILER "own profiler"

enum hold {
	DETACHED,
	SUBSCRIBED,
	READY, /* with our clock and buffers */
};

struct stretches stretches;
_Atomic bool records_on;
_Atomic uint32_t detachments;

/* A call into CUPTI may start the driver, which starts the probe. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct trace trace = {calls_callback, buffers_lend, buffers_take_back};
static _Atomic enum hold hold;
static _Atomic bool aside, detach_due, broken;
static bool has_some_calls, has_all_calls, counts_memory = true;
static _Atomic int64_t switched_ns[2]; /* when the records were last switched off, and on */
static int64_t off_ns, detached_ns; /* when the records went off, and CUPTI */
/* Since when a gap has still to be written, or 0. The probe may learn of a resume late. */
static int64_t aside_ns, paused_ns;
/* The thread is the flushing one, or is switching already. CUPTI may call us back from inside. */
static THREAD_LOCAL bool is_busy;

static void open_cupti(void)
{
	broken = !trace_open(&trace, getenv(CUPTI_VARIABLE));
}

bool attachment_open(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, open_cupti);
	return trace.version != 0;
}

void attachment_lock(void)
{
	pthread_mutex_lock(&lock);
}

void attachment_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

CUptiResult attachment_subscriber(CUpti_SubscriberHandle *subscriber)
{
	if (hold == DETACHED && detached_ns && clock_ns() - detached_ns < RETURN_NS)
		clock_sleep(RETURN_NS);

	const CUptiResult result = trace_subscribe(&trace);

	if (!result && hold == DETACHED)
		hold = SUBSCRIBED;
	*subscriber = trace.subscriber;
	return result;
}

/* Unless `all_calls` is set, it only listens for the end of a pause. */
static CUptiResult subscribe(bool all_calls)
{
	CUpti_SubscriberHandle subscriber = NULL;
	CUptiResult result = attachment_subscriber(&subscriber);

	if (!result && !has_all_calls)
		result = call_table_enable(subscriber, all_calls);
	has_some_calls |= !result;
	has_all_calls |= all_calls && !result;
	return result;
}

void attachment_switch_wrappers(bool on)
{
	if (has_all_calls)
		call_table_switch_wrappers(trace.subscriber, on);
}

static CUptiResult make_ready(bool all_calls)
{
	CUptiResult result = subscribe(all_calls);

	if (result || hold == READY)
		return result;
	result = trace_configure(&trace, counts_memory);
	migrations_switch(true);
	if (!result)
		hold = READY;
	dormancy_end();
	return result;
}

static void give_up(CUptiResult result)
{
	broken = true;
	trace_check(&trace, result);
	recorder->warn("CUDA is not traced after a pause or a gap: %s", trace.cause);
}

static void write_gap(const char *backend, const char *cause, int64_t start_ns, int64_t end_ns)
{
	recorder->write(&(const struct gpuprof_entry){
		.size = sizeof(struct gpuprof_entry),
		.kind = GPUPROF_GAP,
		.label = recorder->label(backend, "gap", cause),
		.start_ns = start_ns,
		.duration_ns = end_ns - start_ns,
	});
}

static void write_time_aside(void)
{
	const int64_t now_ns = clock_ns();

	if (!aside_ns)
		return;
	write_gap(BACKEND, OWN_PROFILER, aside_ns, now_ns);
	aside_ns = aside ? now_ns : 0;
	recorder->warn(
		"the program's own profiler had CUPTI for a while, and CUDA was not recorded "
		"meanwhile; the table unrecorded says when");
}

static struct work_clock begin_switch(bool waits_for_card)
{
	const struct work_clock start = work_clock_start(clock_ns());

	if (waits_for_card)
		watchdog_start();
	return start;
}

static void end_switch(struct work_clock since)
{
	const int64_t cost_ns = work_clock_advance(&since, clock_ns());

	watchdog_stop();
	recorder->spend(cost_ns, false);
	if (!stretches_trace(&stretches))
		stretches_charge(&stretches, cost_ns);
}

static void switch_records(bool on)
{
	const int64_t start_ns = clock_ns();
	const struct work_clock start = begin_switch(on && hold != READY);
	CUptiResult result = on ? make_ready(true) : CUPTI_SUCCESS;

	switched_ns[on] = start_ns;
	if (!result)
		result = peers_switch_work(on);
	if (result)
		give_up(result);
	records_on = on && !result;
	detach_due = false;
	end_switch(start);
	if (on && paused_ns)
		write_gap("", GPUPROF_GAP_PAUSED, paused_ns, clock_ns());
	paused_ns = on || stretches.state == STRETCH_GAP ? 0 : start_ns;
	if (on)
		return;
	/* CUPTI is not to be detached inside a call of the runtime. */
	storms_end();
	off_ns = start_ns;
	habits_begin_count();
	buffers_hurry();
}

static void stop_counting_memory(const char *since)
{
	if (counts_memory)
		recorder->warn("memory_allocated ends where %s", since);
	counts_memory = false;
}

/* CUPTI frees the names in its records, so all must have been read. */
static void detach(void)
{
	if (!buffers_lock_if_empty())
		return;

	const struct work_clock start = begin_switch(true);

	hold = DETACHED;
	has_some_calls = has_all_calls = false;
	detachments++;
	kernel_cache_forget();
	trace_detach(&trace);
	detached_ns = clock_ns();
	buffers_unlock();
	stop_counting_memory("CUPTI was detached, to cost nothing; [nvidia] detach = no keeps it");
	end_switch(start);
	if (!stretches_trace(&stretches))
		unseen_begin();
	buffers_hurry();
}

static enum sight sight(void)
{
	if (aside || paused_ns)
		return SIGHT_LEFT_OUT;
	return has_all_calls ? SIGHT_COUNTED : SIGHT_BLIND;
}

static bool wants_records(bool paused)
{
	return !paused && !aside && !broken && stretches.state != STRETCH_GAP;
}

/* For a thread of the program. */
static void settle(bool in_exit_callback)
{
	const bool paused = recorder->paused();

	if (is_busy || (wants_records(paused) == records_on && !detach_due &&
			(!records_on || stretches.state != STRETCH_DUE)))
		return;
	is_busy = true;
	pthread_mutex_lock(&lock);
	if (wants_records(paused) != records_on && !(records_on && replays_are_awaited()))
		switch_records(!records_on);
	if (records_on && stretches_resume(&stretches))
		unseen_end();
	if (in_exit_callback && atomic_exchange(&detach_due, false) && !aside && hold == READY &&
	    habits_allow_detaching())
		detach();
	pthread_mutex_unlock(&lock);
	is_busy = false;
}

void attachment_after_call(bool timed)
{
	if (stretches.share)
		stretches_review(&stretches);
	if (!timed || !stretches_trace(&stretches))
		settle(true);
}

static void on_resume(void)
{
	if (tracing)
		settle(false);
}

const char *attachment_start(void)
{
	if (!attachment_open())
		return trace.cause;
	pthread_mutex_lock(&lock);

	const bool paused = recorder->paused();
	CUptiResult result = call_table_fill();

	habits_start(trace.version);
	if (habits_allow_detaching()) {
		cupti_heap_start();
		dormancy_listen();
	}
	if (!result && !(paused && hold == DETACHED && dormancy_begin()))
		result = aside ? subscribe(!paused) : make_ready(!paused);
	if (!result && !aside && !paused)
		result = trace_switch_work(true, true);
	records_on = !result && !aside && !paused;
	off_ns = clock_ns();
	aside_ns = aside ? off_ns : 0;
	switched_ns[false] = paused_ns = paused ? off_ns : 0;
	broken = !trace_check(&trace, result);
	pthread_mutex_unlock(&lock);
	if (broken)
		return trace.cause;
	if (recorder->budget())
		stretches_start(&stretches, recorder, BACKEND, recorder->budget(), false);
	recorder->on_resume(on_resume);
	return NULL;
}

void attachment_wake(void)
{
	pthread_mutex_lock(&lock);
	if (hold != READY && !aside && !broken) {
		const struct work_clock start = begin_switch(true);
		const CUptiResult result = make_ready(false);

		if (result)
			give_up(result);
		end_switch(start);
	}
	pthread_mutex_unlock(&lock);
}

bool attachment_is_ready(void)
{
	return hold == READY;
}

bool attachment_was_off(int64_t from_ns, int64_t to_ns)
{
	const int64_t since_ns = switched_ns[false], until_ns = switched_ns[true];

	return since_ns && since_ns < to_ns && (until_ns < since_ns || from_ns < until_ns);
}

static bool is_worth_detaching(bool paused, int64_t now_ns)
{
	if (paused)
		return habits_idle_cost() > PAUSED_SHARE && now_ns - off_ns >= LONG_PAUSE_NS;
	return stretches.state == STRETCH_GAP && habits_idle_cost() > stretches.share / 2;
}

static void subscribe_again(bool all_calls)
{
	const struct work_clock start = begin_switch(hold == DETACHED);
	const CUptiResult result = subscribe(all_calls);

	if (result)
		give_up(result);
	end_switch(start);
}

/* After a detaching this thread only subscribes, and a launching one does the rest. */
static void bring_records_back(void)
{
	if ((hold == READY || dormancy_holds()) && paused_ns)
		switch_records(true);
	if (!has_all_calls && !broken)
		subscribe_again(true);
}

bool attachment_tend(void)
{
	is_busy = true;
	share_tend();
	dormancy_tend();
	pthread_mutex_lock(&lock);

	const bool paused = recorder->paused();
	const int64_t now_ns = clock_ns();
	const bool may_detach = hold == READY && !records_on && habits_allow_detaching();

	if (!records_on && !wants_records(paused))
		paused_ns = paused ? now_ns : 0;
	if (stretches.share)
		stretches_pass_time(&stretches, sight() == SIGHT_BLIND);
	unseen_pass_time(sight());
	/* For cudaProfilerStart. It costs far less than a CUPTI that has made records. */
	if (paused && detachments && !has_some_calls && !broken && !dormancy_is_listening())
		subscribe_again(false);
	if (aside) {
		write_time_aside();
	} else if (!records_on && wants_records(paused)) {
		bring_records_back();
	} else if (hold == READY && !records_on && replays_take_strays()) {
		/* A graph can stay traced until records have been on and off once more. */
		records_on = !peers_switch_work(true);
	} else if (may_detach && is_worth_detaching(paused, now_ns)) {
		detach_due = true;
	}

	const bool hurry = replays_hold_records_on() ||
			   (may_detach && !paused && now_ns - off_ns < YOUNG_GAP_NS);

	pthread_mutex_unlock(&lock);
	return hurry;
}

void attachment_finish(void)
{
	detach_due = false;
	if (pthread_mutex_trylock(&lock) != 0)
		return;
	write_time_aside();
	if (stretches.share && stretches_finish(&stretches))
		unseen_finish(sight());
	pthread_mutex_unlock(&lock);
}

bool attachment_is_aside(void)
{
	return aside;
}

void attachment_step_aside(void)
{
	const bool was_ready = hold == READY;

	unseen_pass_time(sight());
	if (atomic_exchange(&aside, true) || !tracing)
		return;
	records_on = false;
	aside_ns = clock_ns();
	hold = MIN(hold, SUBSCRIBED);
	if (!was_ready)
		return;
	peers_switch_work(false);
	cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_MEMORY2);
	migrations_switch(false);
	buffers_hand_over();
	stop_counting_memory("the program's own profiler began");
}

void attachment_come_back(void)
{
	if (!atomic_exchange(&aside, false) || !tracing)
		return;
	unseen_pass_time(SIGHT_LEFT_OUT);
	if (!broken && stretches.state != STRETCH_GAP && !recorder->paused())
		switch_records(true);
	write_time_aside();
}
