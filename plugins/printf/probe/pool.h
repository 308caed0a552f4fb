/* The buffers of one program, by device. They go with it, so that its context can end. */
#ifndef PRINTF_POOL_H
#define PRINTF_POOL_H

#include "probe.h"

struct pool {
	struct pool *next;
	cl_context context;
	cl_device_id device;
	cl_command_queue reading; /* a queue of our own, so that no read waits for the program */
	bool status_lags; /* a submitted launch may have ended, for all that its status says */
	bool on_host; /* its device is the processor, and can work in memory of ours */
	int64_t clock_offset; /* the host's time less the device's; INT64_MIN at first */
	struct buffer *idle;
};

struct pools {
	pthread_mutex_t lock;
	struct pool *first;
};

struct buffer {
	struct buffer *next;
	struct pool *pool;
	cl_mem memory;
	void *contents; /* which can be read while a launch writes them; NULL on most devices */
};

/* For a launch on `queue`. NULL, with *error set, if there is none. */
struct buffer *buffer_take(struct pools *pools, cl_command_queue queue, cl_int *error);
/* It is `reusable` if no command on it may still be under way. */
void buffer_give(struct pools *pools, struct buffer *buffer, bool reusable);
void pools_free(struct pools *pools);
/* How many buffers a process should get by with. */
size_t buffers_allowed(void);

#endif
