/* Sweeps the queues for commands that have finished. */
#include "collect.h"

#include "command.h"
#include "probe.h"

#include <errno.h>

/* How many unfinished commands to look past, where they need not end in order. */
#define PATIENCE 64
#define SWEEP_INTERVAL 2048
/* A budget times every launch of a kernel until it has seen one end. */
#define BUDGET_SWEEP_INTERVAL 32

/*
 * A sweep calls the runtime with its lock held, and some runtimes run callbacks with theirs held.
 * So no one waits for a sweep without end, and a callback hardly at all.
 */
#define LOCK_LIMIT_NS NS_PER_S
#define CALLBACK_LOCK_LIMIT_NS INT64_C(2000000)

struct sweep {
	const cl_event *events; /* known to have ended */
	cl_uint count;
	bool in_callback; /* `status` is that of the one event, and no other may be asked for */
	cl_int status;
	uint64_t finished_serial;
	int64_t lock_limit_ns;
	bool thorough;
	bool watching; /* it notes which commands run */
};

/*
 * In a sweep, or in a callback. rusticl locks an event while its callbacks run, and to tell its
 * status, so asking for any status in a callback can deadlock.
 */
static THREAD_LOCAL bool busy;

static bool lock_queue(struct queue *queue, int64_t limit_ns)
{
	if (pthread_mutex_trylock(&queue->sweep_lock) != 0) {
		const int64_t end_ns = clock_read(CLOCK_REALTIME) + limit_ns;
		const struct timespec end = clock_timespec(end_ns);

		if (!limit_ns || pthread_mutex_timedlock(&queue->sweep_lock, &end) != 0)
			return false;
	}
	pthread_mutex_lock(&queue->list_lock);
	pending_splice(&queue->waiting, &queue->incoming);
	pthread_mutex_unlock(&queue->list_lock);
	return true;
}

static bool is_listed(const struct sweep *sweep, cl_event event)
{
	for (cl_uint i = 0; i < sweep->count && sweep->count <= PATIENCE; i++) {
		if (sweep->events[i] == event)
			return true;
	}
	return false;
}

/* Records the command if it has ended. Unless `may_ask`, only if that is known already. */
static bool settle(struct queue *queue, const struct sweep *sweep, struct pending *command,
		   bool may_ask, bool first, int64_t *now_ns)
{
	const bool listed = is_listed(sweep, command->event);
	const bool known = command->finished || command->serial <= sweep->finished_serial;
	cl_int status = listed && sweep->in_callback ? sweep->status : CL_QUEUED;

	if (!listed && !known && !may_ask)
		return false;
	/* Only a command that has ended has times. */
	if ((known || sweep->in_callback) && status >= 0 &&
	    command_record_timed(queue, command, now_ns))
		return true;
	if (!sweep->in_callback) {
		const cl_int error =
			next.clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS,
					    sizeof(status), &status, NULL);

		status = error ? error : status;
		if (status == CL_COMPLETE && command_record_timed(queue, command, now_ns))
			return true;
	}
	if (status == CL_COMPLETE && command_was_cancelled(queue, command))
		status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
	if (status < 0)
		command_record_failed(queue, command, status);
	else if (status == CL_COMPLETE)
		command_record_untimed(command, status);
	/* Some runtimes go from submitted to complete. A queue's first command then has the device.
	 */
	else if (sweep->watching && (status == CL_RUNNING || (status == CL_SUBMITTED && first)))
		command_note_running(command);
	return status <= CL_COMPLETE;
}

static uint64_t record_finished(struct queue *queue, const struct sweep *sweep,
				struct pending_list *done)
{
	const bool ordered = !queue->out_of_order && !queue->shared;
	const bool thorough = sweep->thorough || (!ordered && sweep->count > PATIENCE);
	struct pending_list kept = {0};
	struct pending *command = queue->waiting.first;
	int64_t now_ns = 0;
	uint64_t count = 0;

	for (size_t unfinished = 0; command;) {
		const bool may_ask = thorough || unfinished < (ordered ? 1 : PATIENCE);

		if (!may_ask &&
		    (ordered || (!sweep->count && command->serial > sweep->finished_serial)))
			break;

		struct pending *after = command->next;

		if (settle(queue, sweep, command, may_ask, !unfinished, &now_ns)) {
			command_release(command);
			pending_append(done, command);
			count++;
		} else {
			unfinished++;
			pending_append(&kept, command);
		}
		command = after;
	}
	pending_splice(&kept, &(struct pending_list){command, queue->waiting.last});
	queue->waiting = kept;
	return count;
}

static void sweep_queue(struct queue *queue, const struct sweep *sweep)
{
	struct pending_list done = {0};

	if (queue->added == queue->removed || !lock_queue(queue, sweep->lock_limit_ns))
		return;
	queue->removed += record_finished(queue, sweep, &done);
	pthread_mutex_unlock(&queue->sweep_lock);
	if (!done.first)
		return;
	pthread_mutex_lock(&queue->list_lock);
	pending_splice(&done, &queue->spare);
	queue->spare = done;
	pthread_mutex_unlock(&queue->list_lock);
}

/* Sweeps `first` if there is one, and then all others if `everywhere`. */
static void run(struct queue *first, bool everywhere, struct sweep sweep)
{
	const int saved = errno;

	if (busy)
		return;
	busy = true;
	if (first)
		sweep_queue(first, &sweep);
	sweep.finished_serial = 0;
	for (struct queue *queue = everywhere ? queues : NULL; queue; queue = queue->older) {
		if (queue != first)
			sweep_queue(queue, &sweep);
	}
	busy = false;
	errno = saved;
}

void sweep_after_wait(struct queue *queue, const cl_event *events, cl_uint count)
{
	run(queue, !queue || queue->depends,
	    (struct sweep){.events = events, .count = count, .lock_limit_ns = LOCK_LIMIT_NS});
}

void sweep_after_finish(struct queue *queue, uint64_t added)
{
	run(queue, queue->depends,
	    (struct sweep){.finished_serial = added, .lock_limit_ns = LOCK_LIMIT_NS});
}

void sweep_if_due(struct queue *queue)
{
	const uint64_t added = queue->added;

	if (added - queue->removed < (budget.share ? BUDGET_SWEEP_INTERVAL : SWEEP_INTERVAL) ||
	    added < queue->next_sweep)
		return;
	/* A thorough sweep looks at every command, so the next is due when there are half as many
	 * more. */
	queue->next_sweep = added + (added - queue->removed) / 2;
	run(queue, false, (struct sweep){.thorough = queue->out_of_order});
}

void sweep_and_watch(void)
{
	run(NULL, true, (struct sweep){.watching = true});
}

void sweep_around_callback(event_fn callback, cl_event event, cl_int status, void *data)
{
	const bool was_busy = busy;
	const struct sweep sweep = {.events = &event,
				    .count = 1,
				    .in_callback = true,
				    .status = status,
				    .lock_limit_ns = CALLBACK_LOCK_LIMIT_NS};

	/* It may drop the last reference but the runtime's own, which lasts for the callback. */
	if (status <= CL_COMPLETE)
		run(NULL, true, sweep);
	busy = true;
	callback(event, status, data);
	busy = was_busy;
}

bool sweep_may_block(void)
{
	return !busy;
}

/* It does not wait: a command may be gated on an event that never comes. */
void sweep_at_exit(void)
{
	run(NULL, true, (struct sweep){.thorough = true, .lock_limit_ns = LOCK_LIMIT_NS});
}

/*
 * After the program's own exit handlers, which may still wait for commands. The runtime may be
 * gone by now, so what is left is only counted.
 */
__attribute__((destructor)) static void count_unfinished(void)
{
	fork_catch_up();
	stretches_finish(&budget.stretches);
	for (struct queue *queue = queues; queue; queue = queue->older) {
		if (queue->added == queue->removed || !lock_queue(queue, LOCK_LIMIT_NS))
			continue;
		while (queue->waiting.first) {
			struct pending *command = queue->waiting.first;

			queue->waiting.first = command->next;
			queue->removed++;
			command_record_unfinished(command);
			free(command);
		}
		pthread_mutex_unlock(&queue->sweep_lock);
	}
}

bool sweep_holds(cl_event event)
{
	bool held = false;

	for (struct queue *queue = queues; queue && !held; queue = queue->older) {
		if (queue->added == queue->removed ||
		    !lock_queue(queue, busy ? CALLBACK_LOCK_LIMIT_NS : LOCK_LIMIT_NS))
			continue;
		for (const struct pending *command = queue->waiting.first; command && !held;
		     command = command->next)
			held = command->event == event;
		pthread_mutex_unlock(&queue->sweep_lock);
	}
	return held;
}
