/*
 * A process's latest calls, by correlation id. A command whose call is not among them was asked for
 * long ago. It is a ring in the order of arrival, and a hash table whose chains end where the ring
 * does.
 */
#ifndef ANALYSIS_REQUESTS_H
#define ANALYSIS_REQUESTS_H

#include "analysis/activity.h"
#include "analysis/host_time.h"
#include "guest/hash.h"

struct request {
	uint64_t correlation;
	struct lane *thread;
	int64_t start_ns;
	struct spent spent;
	uint32_t blocks, waits;
	uint64_t older; /* the serial number of the one before it in its bucket */
};

struct requests {
	struct request *ring;
	struct asker *askers; /* beside them, once a call has had a stack */
	uint64_t *buckets; /* the serial number of the latest request in each */
	uint64_t serial, mask;
	uint64_t highest; /* of the correlation ids so far */
};

/* Of very many processes, each has less room. */
void requests_start(struct requests *requests, size_t processes);
void requests_free(struct requests *requests);

/* Ids come in runs. Neighbours get neighbouring buckets, and each run starts somewhere else. */
static inline uint64_t *requests_bucket(const struct requests *requests, uint64_t correlation)
{
	return &requests->buckets[(correlation + hash_word(0, correlation >> 8)) & requests->mask];
}

static inline const struct request *requests_find(const struct requests *requests,
						  uint64_t correlation)
{
	for (uint64_t serial = *requests_bucket(requests, correlation);
	     requests->serial - serial <= requests->mask;) {
		const struct request *request = &requests->ring[serial & requests->mask];

		if (request->correlation == correlation)
			return request;
		serial = request->older;
	}
	return NULL;
}

/* Fills in `older`. What happens inside a call may carry its id too, and is left out. */
static inline void requests_add(struct requests *requests, struct request request,
				struct asker asker)
{
	const struct request *known = request.correlation > requests->highest
					      ? NULL
					      : requests_find(requests, request.correlation);
	uint64_t *bucket = requests_bucket(requests, request.correlation);

	if (known && known->thread == request.thread)
		return;
	request.older = *bucket;
	requests->ring[++requests->serial & requests->mask] = request;
	if (UNLIKELY(!requests->askers) && asker.stack)
		requests->askers = xcalloc(requests->mask + 1, sizeof(*requests->askers));
	if (requests->askers)
		requests->askers[requests->serial & requests->mask] = asker;
	*bucket = requests->serial;
	requests->highest = MAX(requests->highest, request.correlation);
	__builtin_prefetch(&requests->ring[(requests->serial + 4) & requests->mask], 1);
}

/* NULL until a call has had a stack. */
static inline const struct asker *requests_asker(const struct requests *requests,
						 const struct request *request)
{
	return requests->askers ? &requests->askers[request - requests->ring] : NULL;
}

#endif
