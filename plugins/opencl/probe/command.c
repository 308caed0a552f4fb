/* Reads a command's times from its event, and records it. */
#include "command.h"

#include "clocks.h"
#include "poller.h"
#include "probe.h"

static struct gpuprof_entry in_progress(const struct pending *command)
{
	return (struct gpuprof_entry){
		.size = sizeof(struct gpuprof_entry),
		.flags = GPUPROF_UNFINISHED | (command->running_ns ? 0 : GPUPROF_UNTIMED),
		.label = command->work.label,
		.track = command->track,
		.range = command->range,
		.stack = command->stack,
		.bytes = command->work.bytes,
		.correlation = command->correlation,
		.start_ns = command->running_ns ? command->running_ns : command->called_ns,
	};
}

static void announce(struct pending *command)
{
	const struct gpuprof_entry entry = in_progress(command);

	command->announcement = recorder->announce_command(&entry);
}

void command_note_running(struct pending *command)
{
	if (command->running_ns)
		return;
	command->running_ns = clock_ns();
	recorder->withdraw_command(command->announcement);
	announce(command);
}

void command_hold(struct queue *queue, const struct pending *command)
{
	pthread_mutex_lock(&queue->list_lock);

	struct pending *held = queue->spare.first;

	if (held)
		queue->spare.first = held->next;
	else
		held = malloc(sizeof(*held));
	if (held) {
		*held = *command;
		announce(held);
		held->serial = queue->added + 1;
		if (held->serial == 1)
			queue->first_thread = pthread_self();
		else if (!queue->shared && !pthread_equal(queue->first_thread, pthread_self()))
			queue->shared = true;
		pending_append(&queue->incoming, held);
		atomic_store_explicit(&queue->added, held->serial, memory_order_release);
	}
	pthread_mutex_unlock(&queue->list_lock);
	if (!held) {
		command_record_untimed(command, CL_QUEUED);
		command_release(command);
	}
	poller_watch();
}

static void write_span(const struct pending *command, struct gpuprof_entry *entry)
{
	struct gpuprof_entry_attribute attributes[2 * MAX_DIMENSIONS];

	entry->size = sizeof(*entry);
	entry->kind = GPUPROF_SPAN;
	entry->label = command->work.label;
	entry->track = command->track;
	entry->range = command->range;
	entry->stack = command->stack;
	entry->bytes = entry->status ? 0 : command->work.bytes;
	entry->correlation = command->correlation;
	entry->attributes = attributes;
	entry->attribute_count = work_attributes(&command->work, attributes);
	recorder->withdraw_command(command->announcement);
	recorder->write(entry);
	entry->attributes = NULL;
}

static bool read_time(cl_event event, cl_profiling_info what, cl_ulong *time)
{
	return next.clGetEventProfilingInfo(event, what, sizeof(*time), time, NULL) == CL_SUCCESS;
}

static void write_timed(struct queue *queue, const struct pending *command, struct times *times,
			int64_t *now_ns)
{
	cl_event first = command->start_marker ? command->start_marker : command->event;
	const bool queued_known = read_time(first, CL_PROFILING_COMMAND_QUEUED, &times->queued) &&
				  read_time(first, CL_PROFILING_COMMAND_SUBMIT, &times->submit) &&
				  times_are_real(times->queued, times->start);
	const uint64_t offset = (uint64_t)clocks_offset(command, times, queued_known, now_ns);
	struct gpuprof_entry entry = {
		.start_ns = (int64_t)(times->start + offset),
		.duration_ns = (int64_t)(times->end - times->start),
	};

	/* A change of offset must not make commands overlap that did not. */
	if (times->start >= queue->last_device_end && entry.start_ns < queue->last_host_end_ns)
		entry.start_ns = queue->last_host_end_ns;
	queue->last_device_end = times->end;
	queue->last_host_end_ns = entry.start_ns + entry.duration_ns;
	if (queued_known) {
		const cl_ulong submit = MAX(MIN(times->submit, times->start), times->queued);

		entry.flags = GPUPROF_QUEUED;
		entry.queued_ns = (int64_t)(times->queued + offset);
		entry.submit_ns = (int64_t)(submit + offset);
	}
	if (command->ticket.weight > 1) {
		entry.flags |= GPUPROF_ESTIMATE;
		entry.value = command->ticket.weight;
	}
	budget_learn(&budget, command->ticket, device_timing_cost(command->device, false),
		     entry.duration_ns);
	write_span(command, &entry);
}

static bool read_start(const struct pending *command, struct times *times)
{
	if (!command->start_marker)
		return read_time(command->event, CL_PROFILING_COMMAND_START, &times->start);
	/* In an out-of-order queue, an empty buffer can overtake its marker. */
	if (!read_time(command->start_marker, CL_PROFILING_COMMAND_END, &times->start) ||
	    times->start > times->end)
		times->start = times->end;
	return true;
}

bool command_record_timed(struct queue *queue, const struct pending *command, int64_t *now_ns)
{
	struct times times = {0};

	if (!read_time(command->event, CL_PROFILING_COMMAND_END, &times.end) ||
	    !read_start(command, &times) || !times_are_real(times.start, times.end))
		return false;
	write_timed(queue, command, &times, now_ns);
	return true;
}

void command_record_unfinished(const struct pending *command)
{
	struct gpuprof_entry entry = in_progress(command);

	entry.duration_ns = command->running_ns ? clock_ns() - command->running_ns : 0;
	write_span(command, &entry);
}

void command_record_skipped(const struct pending *command)
{
	write_span(command, &(struct gpuprof_entry){.flags = GPUPROF_UNTIMED | GPUPROF_ESTIMATE,
						    .start_ns = command->called_ns});
}

void command_record_untimed(const struct pending *command, cl_int status)
{
	if (status == CL_COMPLETE && !atomic_exchange(&command->device->warned, true))
		recorder->warn("%s gave made-up times for commands, or none, so they are counted "
			       "but not timed",
			       command->device->identity.name);
	budget_learn(&budget, command->ticket, device_timing_cost(command->device, false), 0);
	write_span(command, &(struct gpuprof_entry){.flags = GPUPROF_UNTIMED,
						    .start_ns = command->called_ns});
}

bool command_was_cancelled(const struct queue *queue, const struct pending *command)
{
	cl_ulong start = 0;

	return queue->depends && error_any_cancellation() &&
	       read_time(command->event, CL_PROFILING_COMMAND_START, &start) && !start;
}

void command_record_failed(const struct queue *queue, const struct pending *command, cl_int status)
{
	budget_learn(&budget, command->ticket, device_timing_cost(command->device, false), 0);
	write_span(command,
		   &(struct gpuprof_entry){.flags = GPUPROF_UNTIMED,
					   .start_ns = command->called_ns,
					   .status = error_of_command(status, queue->depends)});
}
