/* Ratio estimators: a range's work in the stretches, for each occurrence or for each command. */
#include "analysis/stats/range_estimates.h"

#include "analysis/stats/extrapolation.h"

/* With fewer, a scope takes the rates of its family, unless most of those are its own. */
#define ENOUGH_SAMPLES 3
/* A range that was open for fewer traced commands has shown nothing. */
#define LEAST_COMMANDS 16
/* Occurrences that last this many times as long as the traced ones are not like those. */
#define MOST_LENGTHENING 4
/* Nor are those that must have had this many times as many commands. */
#define MOST_GROWTH 1.25

struct range_rates {
	struct weights weights[RANGE_UNITS];
	struct moments of[RANGE_UNITS][WORK_KINDS];
	double time_ns[RANGE_UNITS], whole_commands;
	size_t samples;
};

struct scope_work {
	struct range_work work;
	bool traced; /* some of it has rates of its own or of its family */
};

struct range_estimates {
	struct range_samples samples;
	struct map by_name; /* of struct scope_work */
};

static void add_sample(const struct range_sample *sample)
{
	struct range_use *use = sample->use;
	struct range_rates *rates = use->rates ? use->rates : xcalloc(1, sizeof(*rates));

	use->rates = rates;
	rates->samples++;
	rates->whole_commands += sample->whole_commands;
	for (size_t unit = 0; unit < RANGE_UNITS; unit++) {
		const double size = sample->size[unit];

		rates->weights[unit].sum += size;
		rates->weights[unit].squares += size * size;
		rates->time_ns[unit] += sample->time_ns[unit];
		for (size_t kind = 0; size > 0 && kind < WORK_KINDS; kind++)
			moments_add(&rates->of[unit][kind], sample->work_ns[unit][kind] / size,
				    (struct amount){size});
	}
}

static bool has_rates(const struct range_use *use, enum range_unit unit)
{
	return use->rates &&
	       use->rates->weights[unit].sum >= (unit == PER_COMMAND ? LEAST_COMMANDS : 1);
}

/* The set-up counts only where nothing else was traced. */
static void find_rates(const struct range_samples *samples)
{
	vec_each (item, &samples->samples.values) {
		if (((const struct range_sample *)*item)->number != SET_UP_SAMPLE)
			add_sample(*item);
	}
	vec_each (item, &samples->samples.values) {
		const struct range_sample *sample = *item;

		if (sample->number == SET_UP_SAMPLE && !has_rates(sample->use, PER_OCCURRENCE) &&
		    !has_rates(sample->use, PER_COMMAND))
			add_sample(sample);
	}
}

static double mean_gap_ns(const struct range_use *use)
{
	return use->gap_ns / use->occurrences;
}

/*
 * The commands that a scope had in the gaps, if its occurrences were like the lender's traced ones.
 * Unlike their time, this does not change if tracing slows the whole step.
 */
static double expected_commands(const struct range_use *use, const struct range_use *lender)
{
	return use->occurrences * lender->rates->whole_commands /
	       lender->rates->weights[PER_OCCURRENCE].sum;
}

/* Tracing slows some parts of a step more than others, so to count is better where it can be. */
static enum range_unit unit_of(const struct range_use *family)
{
	if (!family->occurrences || !has_rates(family, PER_OCCURRENCE))
		return PER_COMMAND;
	/* The pace of the set-up says little. */
	if (family->traced_ns &&
	    family->commands.least > MOST_GROWTH * expected_commands(family, family))
		return PER_COMMAND;

	const double *time_ns = family->rates->time_ns;
	const double traced_ns =
		time_ns[PER_OCCURRENCE] / family->rates->weights[PER_OCCURRENCE].sum;

	return 2 * time_ns[PER_OCCURRENCE] >= time_ns[PER_COMMAND] &&
			       mean_gap_ns(family) <= MOST_LENGTHENING * traced_ns
		       ? PER_OCCURRENCE
		       : PER_COMMAND;
}

/* Whose rates a scope goes by. NULL if there are none. */
static const struct range_use *lender_of(const struct range_use *use, enum range_unit unit)
{
	const struct range_use *family = use->family;

	/* The family of the whole process has other work too. */
	if (!use->key.scope)
		return has_rates(use, unit) ? use : NULL;
	if (!has_rates(family, unit))
		return NULL;
	return has_rates(use, unit) && (use->rates->samples >= ENOUGH_SAMPLES ||
					2 * use->rates->samples > family->rates->samples)
		       ? use
		       : family;
}

static double square(double value)
{
	return value * value;
}

/*
 * How far the work of `size` units may stray from the lender's mean, as a multiple of that mean's
 * variance. A scope that borrows may differ from the others as a whole stretch does.
 */
static double straying(const struct range_use *use, const struct range_use *lender,
		       enum range_unit unit, double size)
{
	const double traced = lender->rates->weights[unit].sum;
	const size_t turns = use->key.sampling->stretches.count / RANGE_SAMPLES + 1;
	const double of_stretch = traced / (double)(lender->rates->samples * turns);

	return size * traced * (lender == use ? 1 : MAX(size / of_stretch, 1));
}

static double rate_of(const struct range_use *lender, enum range_unit unit, size_t kind)
{
	return lender->rates->of[unit][kind].sum.usual / lender->rates->weights[unit].sum;
}

static struct estimate estimate_of(const struct range_use *use, const struct range_use *lender,
				   enum range_unit unit, size_t kind)
{
	const struct weights weights = lender->rates->weights[unit];
	const struct moments *moments = &lender->rates->of[unit][kind];
	const double rate = rate_of(lender, unit, kind);
	const double variance = moments_variance(moments, weights) / square(weights.sum);
	const double size = unit == PER_COMMAND ? use->commands.usual : use->occurrences;
	struct estimate estimate = {
		.skipped = 1,
		.ns = rate * size,
		.variance = variance * straying(use, lender, unit, size),
		.shared_ns = size * sqrt(variance + square(SYSTEMATIC_ERROR * rate)),
	};

	if (unit == PER_COMMAND) {
		estimate.below_ns = rate * MAX(size - use->commands.least, 0);
		estimate.above_ns = rate * MAX(use->commands.most - size, 0);
		return estimate;
	}
	/* A cut one may have done its work on either side, and a longer one may have done more. */
	estimate.variance +=
		use->cut * square(rate / Z_95) +
		square(estimate.ns * (mean_gap_ns(use) / mean_gap_ns(lender) - 1) / Z_95);
	return estimate;
}

/* For the ranges around one that was never traced: it may have done nothing, or what others do. */
static struct estimate guess(const struct range_use *use, const struct range_use *all, size_t kind)
{
	const struct estimate estimate = estimate_of(use, all, PER_COMMAND, kind);

	return (struct estimate){.skipped = 1,
				 .ns = estimate.ns,
				 .shared_ns = estimate.shared_ns,
				 .below_ns = estimate.ns,
				 .above_ns = estimate.above_ns};
}

/* The share of a scope's time or commands that was outside inner ranges. */
static double own_share(double inner, double all)
{
	return all ? MAX(1 - inner / all, 0) : 0;
}

/* Only short occurrences fit in a stretch. These are the commands that longer ones may have had. */
static double surplus(const struct range_use *use, const struct range_use *lender)
{
	return has_rates(lender, PER_OCCURRENCE)
		       ? MAX(use->commands.usual - expected_commands(use, lender), 0)
		       : 0;
}

/* The inner ranges have the rest, which the ranges around both must not count twice. */
static struct estimate cut_to_own(struct estimate estimate, double usual_share, double least_share)
{
	const double least_ns = least_share * MAX(estimate.ns - estimate.below_ns, 0);

	estimate.above_ns += (1 - usual_share) * estimate.ns;
	estimate.ns *= usual_share;
	estimate.below_ns = estimate.ns - least_ns;
	return estimate;
}

static struct estimate estimate_kind(const struct range_use *use, const struct range_use *all,
				     size_t kind)
{
	const enum range_unit unit = unit_of(use->family);
	const struct range_use *lender = lender_of(use, unit);
	const struct estimate usual = guess(use, all, kind);
	/* Commands are shared out gap by gap, so an inner range that only waits takes few. */
	const double own_commands = own_share(use->inner_commands, use->commands.usual);

	if (!lender)
		return cut_to_own(usual, own_commands, 0);

	struct estimate estimate = estimate_of(use, lender, unit, kind);
	const double seen = own_share(lender->inner_traced_ns, lender->traced_ns);
	const double unseen = own_share(use->inner_gap_ns, use->gap_ns);
	const double in_rates =
		lender->traced_ns ? seen : own_share(lender->inner_set_up_ns, lender->set_up_ns);

	/* It may have had a phase of its own that no stretch has seen, or that only they have. */
	if (unit == PER_COMMAND && unseen > seen)
		estimate.above_ns += SPREAD_OF_PACE * (unseen - seen) * usual.ns;
	if (unit == PER_COMMAND && unseen < in_rates) {
		const double share = MAX(own_commands, unseen) / in_rates;

		/* Tracing shifts the shares of time, so a small difference says nothing. */
		estimate = cut_to_own(estimate, MIN(SPREAD_OF_PACE * share, 1), unseen / in_rates);
	}
	estimate.above_ns +=
		SPREAD_OF_PACE * surplus(use, lender) *
		MAX(rate_of(all, PER_COMMAND, kind),
		    has_rates(lender, PER_COMMAND) ? rate_of(lender, PER_COMMAND, kind) : 0);
	return estimate;
}

static void add_work(struct scope_work *to, const struct scope_work *from)
{
	to->traced |= from->traced;
	for (size_t kind = 0; kind < WORK_KINDS; kind++)
		estimate_merge(&to->work.of[kind], &from->work.of[kind]);
}

/* A scope that is far longer than those that it borrows from is as good as never traced. */
static bool is_traced(const struct range_use *use)
{
	const enum range_unit unit = unit_of(use->family);
	const struct range_use *lender = lender_of(use, unit);

	return lender && (lender == use || unit == PER_COMMAND ||
			  mean_gap_ns(use) <= MOST_LENGTHENING * mean_gap_ns(lender) ||
			  use->commands.usual <= MOST_LENGTHENING * expected_commands(use, lender));
}

static struct scope_work work_of(struct range_samples *samples, const struct range_use *use)
{
	const struct range_use *all = range_samples_all(samples, use);
	struct scope_work found = {.traced = is_traced(use)};

	for (size_t kind = 0; kind < WORK_KINDS; kind++)
		found.work.of[kind] =
			has_rates(all, PER_COMMAND) ? estimate_kind(use, all, kind) : NO_ESTIMATE;
	return found;
}

static struct scope_work *named(struct range_estimates *estimates, const char *name)
{
	return map_get(&estimates->by_name, name, strlen(name), sizeof(struct scope_work), NULL);
}

static bool is_repeated(const struct gpuprof_scope *scope)
{
	for (const struct gpuprof_scope *outer = scope->outer; outer; outer = outer->outer) {
		if (outer->name == scope->name)
			return true;
	}
	return false;
}

/* Work counts for every range around it, but only once for a name that encloses itself. */
static void share_out(struct range_estimates *estimates, const struct gpuprof_scope *scope,
		      const struct scope_work *work)
{
	if (!scope)
		add_work(named(estimates, ""), work);
	for (; scope; scope = scope->outer) {
		if (!is_repeated(scope))
			add_work(named(estimates, scope->name), work);
	}
}

static void start(const struct analysis *analysis, void *state)
{
	range_samples_start(&((struct range_estimates *)state)->samples, &analysis->activity.gaps,
			    analysis->pipeline);
}

static void feed(void *state, const struct gpuprof_record *const *records, size_t count)
{
	range_samples_feed(&((struct range_estimates *)state)->samples, records, count);
}

static void follow(void *state, const struct activity *activity)
{
	range_samples_follow(&((struct range_estimates *)state)->samples, activity);
}

static void finish(const struct analysis *analysis, void *state)
{
	struct range_estimates *estimates = state;
	struct range_samples *samples = &estimates->samples;

	range_samples_finish(samples, pipeline_window_ns(analysis->pipeline));
	find_rates(samples);
	vec_each (item, &samples->uses.values) {
		const struct range_use *use = *item;

		if (!use->family || use->commands.most <= 0)
			continue;

		const struct scope_work work = work_of(samples, use);

		share_out(estimates, use->key.scope, &work);
	}
	vec_each (item, &estimates->by_name.values) {
		struct scope_work *row = *item;

		for (size_t kind = 0; kind < WORK_KINDS; kind++)
			row->work.of[kind].unknown |= !row->traced;
	}
}

static void release(void *state)
{
	struct range_estimates *estimates = state;

	range_samples_free(&estimates->samples);
	map_free(&estimates->by_name);
}

const struct analyser range_estimator = {
	sizeof(struct range_estimates),
	.start = start,
	.feed = feed,
	.follow = follow,
	.finish = finish,
	.free = release,
};

static const struct range_estimates *estimates_of(const struct analysis *analysis)
{
	return analysis->analysers[0] == &range_estimator ? analysis->states.at[0] : NULL;
}

bool ranges_are_estimated(const struct analysis *analysis)
{
	const struct range_estimates *estimates = estimates_of(analysis);

	return estimates && estimates->by_name.values.count;
}

const struct range_work *range_unseen_work(const struct analysis *analysis, const char *name)
{
	static const struct range_work unknown = {
		{[0 ... WORK_KINDS - 1] = {.skipped = 1, .unknown = true}}};

	if (!ranges_are_estimated(analysis))
		return NULL;
	/* The cut takes the ranges' own spans, and so their times are not known. */
	if (*name && analysis->pipeline->cut.match)
		return &unknown;

	const struct scope_work *found =
		map_find(&estimates_of(analysis)->by_name, name, strlen(name));

	return found ? &found->work : NULL;
}
