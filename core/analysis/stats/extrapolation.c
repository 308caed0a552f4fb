/* A ratio estimator: a gap is taken to hold, for each of its commands, what its stretch does. */
#include "analysis/stats/extrapolation.h"

/* One stretch tells nothing of how stretches differ. */
#define ERROR_OF_ONE 0.25

enum measure {
	COUNT,
	TIME,
	BYTES,
	MEASURES
};

struct series_key {
	const struct sampling *sampling;
	const struct gpuprof_label *label; /* NULL for the device's busy time */
	const struct gpuprof_device *device;
};

struct series {
	struct series_key key;
	size_t stretch; /* the one that `open` is of */
	double open[MEASURES];
	struct moments moments[MEASURES];
	/* What would change if gaps were like the stretches that stand for none. */
	double otherwise[MEASURES];
};

/*
 * The stretch before the first of some gaps stands for none, since it is often the set-up. But the
 * gap after it may have been like it. Returns the weight that a stretch would then gain.
 */
static double doubt_of(const struct sampling *sampling, size_t number)
{
	const struct traced_stretch *stretch = &sampling->stretches.at[number];

	if (!stretch->before)
		return number + 1 < sampling->stretches.count ? stretch[1].before : 0;
	return number && !stretch[-1].before ? -stretch->before : 0;
}

void moments_add(struct moments *moments, double rate, struct amount weight)
{
	amount_add(&moments->sum,
		   (struct amount){rate * weight.usual, rate * weight.least, rate * weight.most});
	moments->by_square[0] += weight.usual * weight.usual * rate;
	moments->by_square[1] += weight.usual * weight.usual * rate * rate;
}

/* By now its weight is final, since a later stretch has begun or the run has ended. */
static void close_stretch(struct series *series)
{
	const struct traced_stretch *stretch = &series->key.sampling->stretches.at[series->stretch];
	const double doubt = doubt_of(series->key.sampling, series->stretch);

	for (size_t i = 0; i < MEASURES; i++) {
		const double rate = series->open[i] / stretch->commands;

		moments_add(&series->moments[i], rate, stretch->weight);
		series->otherwise[i] += doubt * rate;
		series->open[i] = 0;
	}
}

static void add(struct extrapolation *extrapolation, struct series_key key,
		const struct traced_stretch *stretch, int64_t ns, uint64_t bytes)
{
	struct series *series =
		map_get(&extrapolation->series, &key, sizeof(key), sizeof(*series), NULL);
	const size_t number = (size_t)(stretch - key.sampling->stretches.at);

	series->key = key;
	if (series->stretch != number)
		close_stretch(series);
	series->stretch = number;
	series->open[COUNT]++;
	series->open[TIME] += (double)ns;
	series->open[BYTES] += (double)bytes;
}

const struct sampling *extrapolation_sampling(const struct gaps *gaps,
					      const struct gpuprof_record *span)
{
	const struct sampling *sampling =
		gaps_sampling(gaps_of(gaps, span->track->process), span->label->backend);

	return sampling && !sampling->counted ? sampling : NULL;
}

/* A backend's other spans on threads, such as ranges, are recorded in its gaps too. */
static bool is_call(const struct gpuprof_record *record)
{
	return record->kind == GPUPROF_SPAN && !record->track->device &&
	       (strcmp(record->label->category, GPUPROF_CATEGORY_API) == 0 ||
		strcmp(record->label->category, GPUPROF_CATEGORY_COLLECTIVE) == 0);
}

void extrapolation_feed(struct extrapolation *extrapolation,
			const struct gpuprof_record *const *records, size_t count)
{
	for (size_t i = 0; extrapolation->gaps->has_stretches && i < count; i++) {
		const struct gpuprof_record *call = records[i];
		const struct sampling *sampling =
			is_call(call) ? extrapolation_sampling(extrapolation->gaps, call) : NULL;
		const struct traced_stretch *stretch =
			sampling_stretch_at(sampling, call->start_ns);

		if (sampling && stretch)
			add(extrapolation, (struct series_key){sampling, call->label}, stretch,
			    call->duration_ns, call->bytes);
	}
}

/* Under --match its call is not known, and it may well start after its stretch has ended. */
const struct traced_stretch *extrapolation_stretch(const struct gaps *gaps,
						   const struct sampling *sampling,
						   const struct action *action)
{
	const struct process_gaps *process = gaps_of(gaps, action->span->track->process);

	if (!sampling || action->span->flags & GPUPROF_CONTINUES)
		return NULL;
	if (!action->asked && gaps_hold(process, sampling->backend, action->asked_ns))
		return sampling_stretch_by(sampling, action->asked_ns);
	return sampling_stretch_at(sampling, action->asked_ns);
}

void extrapolation_follow(struct extrapolation *extrapolation, const struct activity *activity)
{
	if (!extrapolation->gaps->has_stretches)
		return;
	each_action (action, activity) {
		const struct gpuprof_record *span = action->span;
		const struct sampling *sampling =
			action->role <= IS_OTHER ? extrapolation_sampling(extrapolation->gaps, span)
						 : NULL;
		const struct traced_stretch *stretch =
			extrapolation_stretch(extrapolation->gaps, sampling, action);
		const struct gpuprof_device *device = span->track->device;

		if (!sampling || !stretch)
			continue;
		add(extrapolation, (struct series_key){sampling, span->label, device}, stretch,
		    span->duration_ns, span->bytes);
		add(extrapolation, (struct series_key){sampling, .device = device}, stretch,
		    action->busy_ns, 0);
	}
}

int64_t budget_gap_ns(const struct process_gaps *process, const char *backend, struct period time)
{
	return gaps_overlap(process, backend, time, true).total_ns -
	       gaps_overlap(process, backend, time, false).total_ns;
}

static struct weights weights_of(const struct sampling *sampling)
{
	struct weights weights = {0};

	vec_each (stretch, &sampling->stretches) {
		weights.sum += stretch->weight.usual;
		weights.squares += stretch->weight.usual * stretch->weight.usual;
	}
	return weights;
}

/* From how the stretches differ, widened about as Student's t would. */
double moments_variance(const struct moments *moments, struct weights weights)
{
	const double count = weights.sum * weights.sum / weights.squares;
	const double mean = moments->sum.usual / weights.sum;
	const double spread = moments->by_square[1] - 2 * mean * moments->by_square[0] +
			      mean * mean * weights.squares;
	const double freedom = MAX(count - 1, 1),
		     widening = 1 + 1.3 / freedom + 4 / pow(freedom, 3);
	const double unseen = ERROR_OF_ONE * moments->sum.usual * MAX(1 - (count - 1) / 2, 0);

	return MAX(spread, 0) * count / freedom * widening * widening + unseen * unseen;
}

static struct estimate estimate_of(const struct series *series, struct weights weights)
{
	const struct amount *count = &series->moments[COUNT].sum, *ns = &series->moments[TIME].sum;
	const double margin = Z_95 * sqrt(moments_variance(&series->moments[COUNT], weights));
	const double more = series->otherwise[COUNT], more_ns = series->otherwise[TIME];
	const double bytes = series->moments[BYTES].sum.usual;

	return (struct estimate){
		.skipped = (uint64_t)MIN(MAX(count->usual + 0.5, 1), 0x1p62),
		.bytes = (uint64_t)MIN(bytes, 0x1p62),
		.ns = ns->usual,
		.variance = moments_variance(&series->moments[TIME], weights),
		.shared_ns = SYSTEMATIC_ERROR * ns->usual,
		.below_ns = ns->usual - ns->least - MIN(more_ns, 0),
		.above_ns = ns->most - ns->usual + MAX(more_ns, 0),
		.unseen = {count->usual, MAX(count->least - margin + MIN(more, 0), 0),
			   count->most + margin + MAX(more, 0)},
		.unseen_bytes = bytes,
	};
}

/* `from` is a part of `all_ns`, which becomes `work`. The errors of both count. */
static struct estimate scaled(struct estimate from, double all_ns, const struct estimate *work)
{
	const struct amount by = {work->ns / all_ns, (double)cell_low(0, work).as.integer / all_ns,
				  (double)cell_high(0, work).as.integer / all_ns};
	const struct amount count = {from.unseen.usual * by.usual, from.unseen.least * by.least,
				     from.unseen.most * by.most};

	return (struct estimate){
		.skipped = (uint64_t)MIN(MAX(count.usual + 0.5, 1), 0x1p62),
		.bytes = (uint64_t)MIN(from.unseen_bytes * by.usual, 0x1p62),
		.ns = from.ns * by.usual,
		.variance = from.variance * by.usual * by.usual,
		.below_ns = from.below_ns * by.usual + from.ns * MAX(by.usual - by.least, 0),
		.above_ns = from.above_ns * by.usual + from.ns * MAX(by.most - by.usual, 0),
		.unseen = count,
		.unseen_bytes = from.unseen_bytes * by.usual,
	};
}

/* The time of the commands that the weights of the stretches would put into the gaps. */
static double close_all(struct extrapolation *extrapolation)
{
	double ns = 0;

	vec_each (item, &extrapolation->series.values) {
		struct series *series = *item;

		close_stretch(series);
		if (series->key.label && series->key.device && role_of(series->key.label) <= IS_D2D)
			ns += series->moments[TIME].sum.usual;
	}
	return ns;
}

bool extrapolation_finish(struct extrapolation *extrapolation, struct estimates *estimates,
			  const struct estimate *work)
{
	const double ns = close_all(extrapolation);
	const bool known = !work || (!work->unknown && work->ns > 0 && ns > 0);
	const struct sampling *weighed = NULL;
	struct weights weights = {0};

	vec_each (item, &extrapolation->series.values) {
		const struct series *series = *item;
		const struct series_key *key = &series->key;

		if (!weighed || key->sampling != weighed)
			weights = weights_of(weighed = key->sampling);
		if (known && !series->moments[COUNT].sum.usual && !series->otherwise[COUNT])
			continue;

		struct estimate estimate = known ? estimate_of(series, weights) : NO_ESTIMATE;

		if (known && work)
			estimate = scaled(estimate, ns, work);
		estimate_merge(
			key->label ? &estimates_stratum(estimates, key->label, NULL, key->device)
					      ->estimate
				   : vec_slot(&extrapolation->busy, key->device->id),
			&estimate);
	}
	return known;
}

void extrapolation_free(struct extrapolation *extrapolation)
{
	map_free(&extrapolation->series);
	vec_free(&extrapolation->busy);
}
