/*
 * Hands the batches of a pass to a second thread, so that two sets of consumers work at once.
 *
 * Each consumer gets the same batches in the same order, only later, so results do not depend on
 * the thread. It may read what records point to, and must leave the source alone. A short pass, or
 * one with a single processor, starts no thread: its consumers are called at once.
 */
#ifndef PIPELINE_RELAY_H
#define PIPELINE_RELAY_H

#include "capture/read/source.h"

struct relay;

typedef void (*relay_fn)(void *context, const struct gpuprof_record *const *records, size_t count);

/* A source has one at a time. `context` is for each consumer. */
struct relay *relay_open(struct source *source, void *context, bool may_start_thread);
/*
 * At most MERGE_BATCH records, from a merge of that source. Nobody may change them after this.
 * `consume` runs on the second thread. `shared`, if set, runs on whichever of the two has time, and
 * on one at a time.
 */
void relay_send(struct relay *relay, relay_fn consume, relay_fn shared,
		const struct gpuprof_record *const *records, size_t count);
/* Returns once all has been consumed. */
void relay_close(struct relay *relay);

#endif
