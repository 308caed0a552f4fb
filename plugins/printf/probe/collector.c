/* The thread and the lists that collect ended launches' buffers. */
#include "collector.h"

#include <errno.h>
#include <semaphore.h>

/* A launch may be gated on something that the waiting thread has yet to do. */
#define PATIENCE_NS (NS_PER_S / 4)
#define LOOK_PERIOD_NS (NS_PER_S / 4)

/*
 * Runtimes run callbacks with their own locks held, so `lock` is never held over a call of theirs.
 * `collecting` is, and so is never taken in such a callback.
 */
static struct collector {
	pthread_mutex_t lock;
	pthread_cond_t progress;
	struct launch *incoming; /* newest first */
	struct callback *callbacks; /* newest first */
	_Atomic size_t launch_count, callback_count; /* until each is done with */
	size_t allowed;
	bool started;
	_Atomic bool running;
	sem_t wake;

	pthread_mutex_t collecting;
	struct launch *waiting; /* newest first */
} state = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
	   .collecting = PTHREAD_MUTEX_INITIALIZER};

/* Collecting, or in a callback of the runtime's. */
static __thread bool busy;
static __thread bool is_collector;

static void count_done(_Atomic size_t *count)
{
	pthread_mutex_lock(&state.lock);
	--*count;
	pthread_cond_broadcast(&state.progress);
	pthread_mutex_unlock(&state.lock);
}

/* With `lock` held. Returns false if nothing was done in time. */
static bool await_progress(int64_t since_ns)
{
	const int64_t end_ns = since_ns + PATIENCE_NS;
	const struct timespec end = {end_ns / NS_PER_S, end_ns % NS_PER_S};

	return pthread_cond_clockwait(&state.progress, &state.lock, CLOCK_MONOTONIC, &end) == 0;
}

static void take_incoming(void)
{
	struct launch **end = &state.incoming;

	pthread_mutex_lock(&state.lock);
	while (*end)
		end = &(*end)->next;
	*end = state.waiting;
	state.waiting = state.incoming;
	state.incoming = NULL;
	pthread_mutex_unlock(&state.lock);
}

static cl_int status_of(const struct launch *launch)
{
	cl_int status = CL_QUEUED;
	const cl_int error = next->clGetEventInfo(launch->event, CL_EVENT_COMMAND_EXECUTION_STATUS,
						  sizeof(status), &status, NULL);

	/* The read will wait for it. clWaitForEvents would flush the program's queue. */
	if (launch->buffer->pool->status_lags && (status == CL_SUBMITTED || status == CL_RUNNING))
		return CL_COMPLETE;
	return error ? error : status;
}

/* Oldest first. Asking the newest first means that none overtakes one that it came after. */
static struct launch *take_ended(void)
{
	struct launch *ended = NULL;

	take_incoming();
	for (struct launch **link = &state.waiting, *launch; (launch = *link);) {
		launch->status = status_of(launch);
		if (launch->status > CL_COMPLETE) {
			link = &launch->next;
			continue;
		}
		*link = launch->next;
		launch->next = ended;
		ended = launch;
	}
	return ended;
}

static void finish(struct launch *launch)
{
	buffer_give(&launch->build->pools, launch->buffer, deliver(launch));
	next->clReleaseEvent(launch->event);
	build_release(launch->build);
	free(launch);
	count_done(&state.launch_count);
}

void collect(void)
{
	if (!state.launch_count || busy)
		return;

	const int saved = errno;

	busy = true;
	pthread_mutex_lock(&state.collecting);
	for (struct launch *launch = is_collector && !state.running ? NULL : take_ended(), *after;
	     launch; launch = after) {
		after = launch->next;
		finish(launch);
	}
	pthread_mutex_unlock(&state.collecting);
	busy = false;
	errno = saved;
}

bool collector_holds(cl_event event)
{
	if (!state.launch_count || busy)
		return false;
	pthread_mutex_lock(&state.collecting);
	take_incoming();

	const struct launch *launch = state.waiting;

	while (launch && launch->event != event)
		launch = launch->next;
	pthread_mutex_unlock(&state.collecting);
	return launch;
}

/* Oldest first. */
static struct callback *take_callbacks(void)
{
	struct callback *taken = NULL;

	pthread_mutex_lock(&state.lock);
	while (state.callbacks) {
		struct callback *callback = state.callbacks;

		state.callbacks = callback->next;
		callback->next = taken;
		taken = callback;
	}
	pthread_mutex_unlock(&state.lock);
	return taken;
}

/* So that a kernel which never ends still shows its text. */
static void look_at_running(void)
{
	pthread_mutex_lock(&state.collecting);
	for (struct launch *launch = state.waiting; launch && state.running;
	     launch = launch->next) {
		if (launch->status == CL_RUNNING)
			deliver_early(launch);
	}
	pthread_mutex_unlock(&state.collecting);
}

static void *work(void *unused)
{
	is_collector = true;
	for (int64_t look_ns = clock_ns() + LOOK_PERIOD_NS;;) {
		const struct timespec until = clock_timespec(look_ns);

		sem_clockwait(&state.wake, CLOCK_MONOTONIC, &until);
		while (sem_trywait(&state.wake) == 0)
			;

		struct callback *callback = take_callbacks();

		collect();
		if (clock_ns() >= look_ns) {
			look_at_running();
			look_ns = clock_ns() + LOOK_PERIOD_NS;
		}
		for (struct callback *after; callback && state.running; callback = after) {
			after = callback->next;
			callback->function(callback->event, callback->status, callback->data);
			next->clReleaseEvent(callback->event);
			free(callback);
			count_done(&state.callback_count);
		}
	}
	return NULL;
}

void collector_call(struct callback *callback)
{
	const bool was_busy = busy;

	if (state.running && (state.launch_count || state.callback_count) &&
	    next->clRetainEvent(callback->event) == CL_SUCCESS) {
		pthread_mutex_lock(&state.lock);
		callback->next = state.callbacks;
		state.callbacks = callback;
		state.callback_count++;
		pthread_mutex_unlock(&state.lock);
		sem_post(&state.wake);
		return;
	}
	busy = true;
	callback->function(callback->event, callback->status, callback->data);
	busy = was_busy;
	free(callback);
}

/*
 * A launch that the program never waited for would often have printed while the process ended, so
 * it gets a moment. The program's own later waits still collect.
 */
static void before_the_runtime_ends(void)
{
	fork_catch_up();

	const int64_t since_ns = clock_ns();

	collect();
	pthread_mutex_lock(&state.lock);
	while ((state.launch_count || state.callback_count) && !is_collector &&
	       await_progress(since_ns))
		;
	state.running = false;
	pthread_mutex_unlock(&state.lock);
	collect();
}

__attribute__((destructor)) static void count_unfinished(void)
{
	fork_catch_up();
	if (state.launch_count)
		recorder->warn(
			"printf: the program exited before %zu of its launches had ended, so "
			"their text is missing",
			(size_t)state.launch_count);
}

static void start(void)
{
	/* Registered after the runtime's own exit handlers, so that it runs before them. */
	atexit(before_the_runtime_ends);
	sem_init(&state.wake, 0, 0);
	state.running = thread_start_quiet("gpuprof-printf", work, NULL);
	state.started = true;
}

void collector_make_room(cl_command_queue queue)
{
	if (state.launch_count < buffers_allowed() || busy || is_collector)
		return;
	next->clFlush(queue);
	pthread_mutex_lock(&state.lock);
	if (!state.allowed)
		state.allowed = buffers_allowed();
	while (state.launch_count >= state.allowed) {
		if (!await_progress(clock_ns()))
			state.allowed *= 2;
	}
	pthread_mutex_unlock(&state.lock);
}

static void on_end(cl_event event, cl_int status, void *data)
{
	sem_post(&state.wake);
}

void collector_add(struct launch *launch)
{
	cl_event event = launch->event;

	/* Another thread may be done with the launch before the callback is set. */
	next->clRetainEvent(event);
	pthread_mutex_lock(&state.lock);
	if (!state.started)
		start();
	launch->next = state.incoming;
	state.incoming = launch;
	state.launch_count++;
	pthread_mutex_unlock(&state.lock);
	next->clSetEventCallback(event, CL_COMPLETE, on_end, NULL);
	next->clReleaseEvent(event);
}

/* The launches are the parent's, and the thread is gone. */
void collector_after_fork(void)
{
	state = (struct collector){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
				   .collecting = PTHREAD_MUTEX_INITIALIZER};
}
