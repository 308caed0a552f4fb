/*
 * The layer's own command buffers. One follows each run of a buffer that may be submitted again
 * before it has finished, and carries that run's timestamps to a place of their own.
 */
#ifndef PROBE_COURIERS_H
#define PROBE_COURIERS_H

#include "recording.h"

/* The buffers that go with one submit, and the fence that tells when they are free again. */
struct courier {
	struct courier *newer;
	VkCommandPool pool;
	VkFence fence;
	bool in_flight;
	VEC(struct buffer) buffers;
	size_t used;
};

#pragma GCC visibility push(hidden)

/* It stays the queue's. These return NULL if the device has no room. */
struct courier *courier_take(struct queue *queue);
/* A finished buffer, whose recording has the same commands. Its address lasts until the next. */
const struct buffer *courier_follow(struct courier *courier, const struct queue *queue,
				    const struct recording *recording);
/*
 * A buffer to go before it, which resets its queries. That is for the validation layer alone,
 * which aborts if the next pending buffer to touch a buffer's queries is that same buffer.
 */
VkCommandBuffer courier_lead(struct courier *courier, const struct queue *queue,
			     const struct recording *recording);
void couriers_free(struct queue *queue);

#pragma GCC visibility pop

#endif
