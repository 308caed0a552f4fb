/* A command's way through the probe: held from its call, and recorded once it has finished. */
#ifndef PROBE_COMMAND_H
#define PROBE_COMMAND_H

#include "probe.h"
#include "queues.h"

#pragma GCC visibility push(hidden)

/* Takes over a reference to each of its events. */
void command_hold(struct queue *queue, const struct pending *command);
/*
 * Writes the command's span, if the runtime has real times for it. The caller holds the queue's
 * sweep lock. *now_ns is a recent reading of the clock, and may be refreshed.
 */
bool command_record_timed(struct queue *queue, const struct pending *command, int64_t *now_ns);
/* `status` is CL_COMPLETE, or CL_QUEUED for a command that will not be seen to end. */
void command_record_untimed(const struct pending *command, cl_int status);
/* The caller holds its queue's sweep lock. */
void command_note_running(struct pending *command);
/* As the process ends. */
void command_record_unfinished(const struct pending *command);
/* Intel's CPU runtime calls such a command complete, with a start time of 0. */
bool command_was_cancelled(const struct queue *queue, const struct pending *command);
void command_record_failed(const struct queue *queue, const struct pending *command, cl_int status);
/* One that the budget left out. */
void command_record_skipped(const struct pending *command);

#pragma GCC visibility pop

static inline void command_release(const struct pending *command)
{
	if (command->event)
		next.clReleaseEvent(command->event);
	if (command->start_marker)
		next.clReleaseEvent(command->start_marker);
}

#endif
