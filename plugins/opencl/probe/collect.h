/*
 * Records the commands that have finished, on the program's own threads.
 *
 * A sweep runs before any call that tells the program of a command's end returns, so that a crash
 * loses nothing that the program has waited for. Callbacks of our own would cost half as much
 * again on NVIDIA's runtime, and can come after the program has gone on.
 */
#ifndef OPENCL_PROBE_COLLECT_H
#define OPENCL_PROBE_COLLECT_H

#include "queues.h"

#pragma GCC visibility push(hidden)

/* `events` are known to have ended. `queue` is the one waited for, or NULL if not known. */
void sweep_after_wait(struct queue *queue, const cl_event *events, cl_uint count);
/* After clFinish, for which `added` was read before the call. */
void sweep_after_finish(struct queue *queue, uint64_t added);
/* Keeps memory flat in a program that never waits. */
void sweep_if_due(struct queue *queue);
/* Also notes which commands are running, so that a report of a hang names the right one. */
void sweep_and_watch(void);
/* Runs the program's callback for `event`, after a sweep if that has ended. */
void sweep_around_callback(event_fn callback, cl_event event, cl_int status, void *data);
/* False inside a callback. */
bool sweep_may_block(void);
void sweep_at_exit(void);
/* Do we hold a reference to it? */
bool sweep_holds(cl_event event);

#pragma GCC visibility pop

#endif
