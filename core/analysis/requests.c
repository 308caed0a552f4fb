/* Makes and frees the ring of requests. */
#include "analysis/requests.h"

#define MOST_REQUESTS 8192U
#define LEAST_REQUESTS 256U
#define ALL_REQUESTS ((size_t)32 * MOST_REQUESTS)

void requests_start(struct requests *requests, size_t processes)
{
	size_t room = MOST_REQUESTS;

	while (room > LEAST_REQUESTS && room * processes > ALL_REQUESTS)
		room /= 2;
	*requests = (struct requests){.ring = xcalloc(room, sizeof(*requests->ring)),
				      .buckets = xcalloc(room, sizeof(*requests->buckets)),
				      .serial = room, /* so an empty bucket's 0 is too old */
				      .mask = room - 1};
}

void requests_free(struct requests *requests)
{
	free(requests->ring);
	free(requests->buckets);
	free(requests->askers);
}
