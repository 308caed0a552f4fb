/*
 * Launches whose buffers are still to be read. A thread reads each as it ends; whoever is about to
 * tell the program of an end calls collect() first, because the runtime's callbacks can be late.
 */
#ifndef PRINTF_COLLECTOR_H
#define PRINTF_COLLECTOR_H

#include "build.h"

typedef void (*event_fn)(cl_event event, cl_int status, void *data);

/* It has a reference to its build and its event. */
struct launch {
	struct launch *next;
	struct build *build;
	struct buffer *buffer;
	cl_event event;
	cl_int status;
	cl_uint dimensions;
	bool recording;
	uint32_t label, track;
	uint64_t correlation, range;
	int64_t called_ns;
	/* For one that runs long: */
	int64_t early_ns; /* after the last message that came before its end */
	uint32_t seen, read; /* its buffer's first free byte at the last look, and the last read */
	uint32_t recorded, echoed; /* the records before these offsets have been passed on */
	char kernel[];
};

/* A callback of the program's. */
struct callback {
	struct callback *next;
	event_fn function;
	void *data;
	cl_event event;
	cl_int status;
};

/* Waits, for a while, if too many launches are under way. */
void collector_make_room(cl_command_queue queue);
void collector_add(struct launch *launch);
/* Delivers the text of every launch that has ended. In a runtime's callback it cannot. */
void collect(void);
bool collector_holds(cl_event event);
/* Runs it and frees it: at once, or on the thread if there may be text to deliver first. */
void collector_call(struct callback *callback);
void collector_after_fork(void);

/* deliver.c. One thread at a time. Returns whether the buffer was read. */
bool deliver(const struct launch *launch);
/* For one that has not ended: delivers what it had printed by the previous call, if it can. */
void deliver_early(struct launch *launch);

#endif
