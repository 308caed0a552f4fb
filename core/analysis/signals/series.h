/* A capture's signals: which there are, and what each record adds to them. */
#ifndef ANALYSIS_SIGNALS_SERIES_H
#define ANALYSIS_SIGNALS_SERIES_H

#include "analysis/analysis.h"
#include "analysis/signals/outline.h"

enum measure {
	MEASURE_BUSY,
	MEASURE_CONCURRENCY,
	MEASURE_QUEUE_DEPTH,
	MEASURE_H2D,
	MEASURE_D2H,
	MEASURE_D2D,
	MEASURE_COUNTER,
};

/* The signal of one device or process, or the sum of those. */
struct series {
	size_t id;
	char *name;
	const char *unit;
	enum measure measure;
	const struct gpuprof_device *device;
	struct series *sum; /* NULL if it is one */
	VEC(struct series *) parts;
	bool selected;
	bool holding; /* it is among the set's `holders` */

	struct sketch sketch; /* of a part, during the main pass */
	const struct outline *outline; /* after it. A sum with one part has that part's */

	/* A counter's latest sample, which lasts at most until the next. */
	int64_t held_from_ns, held_to_ns;
	double held;
};

struct device_series {
	struct series *of[MEASURE_COUNTER];
};

struct series_set {
	VEC(struct series *) all; /* by id */
	VEC(struct device_series) devices; /* by id */
	struct map counters, sums; /* of pointers */
	int64_t longest_queued_ns;

	/* Under --range, a sample lasts only as long as selected spans are in progress. */
	bool follows_spans;
	int64_t spans_until_ns;
	VEC(struct series *) holders; /* the counters with a sample since the last gap */
};

/* `value` is added over [from_ns, to_ns). */
typedef void (*series_fn)(void *context, struct series *series, int64_t from_ns, int64_t to_ns,
			  double value);

struct series *series_add_measure(struct series_set *set, const struct gpuprof_device *device,
				  enum measure measure);
/* For the counters. Other signals come from actions. */
void series_take_records(struct series_set *set, const struct gpuprof_record *const *records,
			 size_t count, series_fn add, void *context);
/* Before another pass. */
void series_rewind(struct series_set *set);
/* Passes on what the counters hold up to `time_ns`. */
void series_release_held(struct series_set *set, int64_t time_ns, series_fn add, void *context);
void series_free(struct series_set *set);

/* export.c: the rows of the table `signals`, which takes a pass. */
int series_export(const struct analysis *analysis, struct series_set *set, gpuprof_row_fn each,
		  void *context);

static inline struct series *series_of(struct series_set *set, const struct device_series *known,
				       const struct gpuprof_device *device, enum measure measure)
{
	return UNLIKELY(!known->of[measure]) ? series_add_measure(set, device, measure)
					     : known->of[measure];
}

/* Always inlined, so that `add` can be too. */
__attribute__((always_inline)) static inline void series_take_action(struct series_set *set,
								     const struct action *action,
								     series_fn add, void *context)
{
	const struct gpuprof_record *span = action->span;
	const struct gpuprof_device *device = span->track->device;
	const int64_t start_ns = span->start_ns, end_ns = start_ns + span->duration_ns;

	if (action->role > IS_OTHER || span->flags & GPUPROF_UNTIMED)
		return;

	const struct device_series *known = vec_slot(&set->devices, device->id);

	add(context, series_of(set, known, device, MEASURE_BUSY), end_ns - action->busy_ns, end_ns,
	    1);
	add(context, series_of(set, known, device, MEASURE_CONCURRENCY), start_ns, end_ns, 1);
	if (action->asked) {
		set->longest_queued_ns = MAX(set->longest_queued_ns, start_ns - action->asked_ns);
		add(context, series_of(set, known, device, MEASURE_QUEUE_DEPTH), action->asked_ns,
		    start_ns, 1);
	}
	if (action->role >= IS_H2D && action->role <= IS_D2D && span->whole_ns)
		add(context, series_of(set, known, device, MEASURE_H2D + (action->role - IS_H2D)),
		    start_ns, end_ns, (double)span->bytes * 1e9 / (double)span->whole_ns);
}

#endif
