/* A command's way through the probe: held from its call, and recorded once it has finished. */
#ifndef PROBE_COMMAND_H
#define PROBE_COMMAND_H

#include "queues.h"

#pragma GCC visibility push(hidden)

/* Takes over a reference to command->event. */
void command_hold(struct queue *queue, const struct pending *command);
/*
 * Writes the span of a command that has ended, with `status` as its event's. The caller holds the
 * queue's sweep lock. *now_ns is a recent reading of the clock, and may be refreshed.
 */
void command_record(struct queue *queue, const struct pending *command, cl_int status,
		    int64_t *now_ns);
/* For one that will not be seen to end. */
void command_record_untimed(const struct pending *command, uint32_t status);

#pragma GCC visibility pop

#endif
