/* Estimates the time of untimed commands from a budget's random sample. */
#include "analysis/stats/estimates.h"

#include "capture/format/facts.h"

/* With fewer, a stratum borrows from the others of its name. */
#define ENOUGH_PICKS 8
#define MAX_WEIGHT 1e9

struct stratum *estimates_stratum(struct estimates *estimates, const struct gpuprof_label *label,
				  const struct gpuprof_scope *scope,
				  const struct gpuprof_device *device)
{
	struct stratum *stratum = estimates->latest;
	const void *const key[] = {label, scope, device};

	if (stratum && stratum->label == key[0] && stratum->scope == key[1] &&
	    stratum->device == key[2])
		return stratum;
	stratum = map_get(&estimates->strata, key, sizeof(key), sizeof(*stratum), NULL);
	stratum->label = label;
	stratum->scope = scope;
	stratum->device = device;
	(void)vec_slot(&estimates->picks, label->id);
	return estimates->latest = stratum;
}

static void add_pick(struct picks *picks, double rest, double ns)
{
	picks->least = picks->rest ? MIN(picks->least, ns) : ns;
	picks->most = MAX(picks->most, ns);
	picks->rest += rest;
	picks->rest_squared += rest * rest;
	picks->mean += (ns - picks->mean) * rest / picks->rest;
	picks->spread[0] += rest * (rest + 1);
	picks->spread[1] += rest * (rest + 1) * ns;
	picks->spread[2] += rest * (rest + 1) * ns * ns;
}

static void add_to_window(struct estimate *estimate, double rest, const struct gpuprof_record *span)
{
	const double ns = (double)span->duration_ns;

	estimate->bytes += (uint64_t)rest * span->bytes;
	estimate->ns += rest * ns;
	estimate->variance += rest * (rest + 1) * ns * ns;
	estimate->up_ns = MAX(estimate->up_ns, rest * ns);
}

uint64_t estimates_add(struct estimates *estimates, const struct gpuprof_record *span)
{
	struct stratum *stratum =
		estimates_stratum(estimates, span->label, span->scope, span->track->device);
	const double weight = span->value > 1 ? MIN(span->value, MAX_WEIGHT) : 1;

	if (span->flags & GPUPROF_UNTIMED) {
		stratum->estimate.skipped++;
		stratum->estimate.bytes += span->bytes;
	} else if (weight > 1) {
		add_to_window(&stratum->in_window, weight - 1, span);
		add_pick(&stratum->picks, weight - 1, (double)span->whole_ns);
		add_pick(&estimates->picks.at[span->label->id], weight - 1, (double)span->whole_ns);
	}
	return (uint64_t)(weight + 0.5);
}

/* Picks of unequal weight tell as much as this many equal ones. */
static double effective_count(const struct picks *picks)
{
	return picks->rest ? picks->rest * picks->rest / picks->rest_squared : 0;
}

/* Of the mean of the commands that were not picked. It is widened as Student's t would. */
static double variance_of_mean(const struct picks *picks)
{
	const double count = effective_count(picks), mean = picks->mean;
	const double squares =
		picks->spread[2] - 2 * mean * picks->spread[1] + mean * mean * picks->spread[0];

	return MAX(squares, 0) / (picks->rest * picks->rest) * count / (count - 3.5);
}

/* Durations are skewed, so a sample tends to hold too few of the extremes. */
static void estimate_from(struct estimate *estimate, const struct picks *picks)
{
	const double skipped = (double)estimate->skipped;
	const double one_pick = skipped / effective_count(picks);

	estimate->ns = skipped * picks->mean;
	estimate->variance = skipped * skipped * variance_of_mean(picks);
	estimate->up_ns = one_pick * (picks->most - picks->mean);
	estimate->down_ns = one_pick * (picks->mean - picks->least);
}

/*
 * A range's commands may all be unlike the others of their name, and in the same way. So its own
 * picks give the mean, however few, and those of the name only say how far off that may be.
 */
static void borrow(struct estimate *estimate, const struct picks *own, const struct picks *of_name)
{
	const double skipped = (double)estimate->skipped;

	estimate_from(estimate, of_name);
	estimate->shared_ns = sqrt(estimate->variance) + estimate->up_ns / Z_95;
	estimate->variance *= effective_count(of_name);
	if (own->rest) {
		const double span_ns = skipped * (own->most - own->least);

		estimate->ns = skipped * own->mean;
		estimate->variance =
			(estimate->variance + span_ns * span_ns) / effective_count(own);
	}
	/* With these steps, margin() reaches the extremes of the name. */
	estimate->up_ns = MAX(skipped * of_name->most - estimate->ns, 0) / (1 + Z_95);
	estimate->down_ns = MAX(estimate->ns - skipped * of_name->least, 0) / (1 + Z_95);
}

/*
 * A skipped command lies at its call, and may have run long after. So in a window their number
 * means nothing, and the picks, which lie where they ran, must stand for them alone.
 */
static void estimate_window(struct stratum *stratum)
{
	struct estimate *estimate = &stratum->estimate;

	if (!estimate->skipped && !stratum->picks.rest)
		return;
	*estimate = stratum->in_window;
	estimate->skipped = (uint64_t)MAX(stratum->picks.rest + 0.5, 1);
	estimate->unknown = !stratum->picks.rest || !stratum->device;
}

bool estimates_are_due(const struct source *source)
{
	vec_each (capture, &source->captures) {
		if (facts_number(&(*capture)->facts, "budget_ppm", 0))
			return true;
	}
	return false;
}

void estimates_close(struct estimates *estimates, const struct pipeline *pipeline)
{
	struct source *source = pipeline->source;
	const bool cut = pipeline->cut.from_ns > 0 || pipeline->cut.to_ns != INT64_MAX;

	for (size_t i = 0; i < source->captures.count; i++) {
		const struct source_capture *capture = source->captures.at[i];

		estimates->windowed |= facts_number(&capture->facts, "budget_ppm", 0) &&
				       (cut || capture->from_ns || capture->until_ns != TIME_LIMIT);
	}
	if (estimates->windowed && !pipeline->narrowed && !pipeline->cut.of_series)
		source_warn(
			source,
			"in a part of a run with a budget, untimed commands count where they were "
			"asked for, not where they ran, and work with no timed command is missing");
}

/* The variance is the largest that these extremes and this mean allow. */
static void guess(struct estimate *estimate, struct measured measured)
{
	const double skipped = (double)estimate->skipped;
	const double mean = (double)measured.sum_ns / (double)measured.count;
	const double variance = ((double)measured.max_ns - mean) * (mean - (double)measured.min_ns);

	estimate->ns = skipped * mean;
	estimate->shared_ns = skipped * (measured.count < ENOUGH_PICKS ? (double)measured.max_ns
								       : sqrt(MAX(variance, 0)));
}

void estimates_settle(const struct estimates *estimates, struct stratum *stratum,
		      struct measured measured)
{
	const struct picks *of_name = &estimates->picks.at[stratum->label->id];
	struct estimate *estimate = &stratum->estimate;

	if (estimates->windowed)
		estimate_window(stratum);
	if (estimates->windowed || !estimate->skipped)
		return;
	/* Without a device it is a range's dual span, and those that were timed are no sample. */
	if (!measured.count || !stratum->device)
		estimate->unknown = true;
	else if (effective_count(&stratum->picks) >= ENOUGH_PICKS)
		estimate_from(estimate, &stratum->picks);
	else if (effective_count(of_name) >= ENOUGH_PICKS)
		borrow(estimate, &stratum->picks, of_name);
	else
		guess(estimate, measured);
}

void estimates_free(struct estimates *estimates)
{
	map_free(&estimates->strata);
	vec_free(&estimates->picks);
}

void estimate_merge(struct estimate *to, const struct estimate *from)
{
	to->skipped += from->skipped;
	to->bytes += from->bytes;
	to->unknown |= from->unknown;
	to->ns += from->ns;
	to->variance += from->variance;
	to->shared_ns += from->shared_ns;
	to->up_ns = MAX(to->up_ns, from->up_ns);
	to->down_ns = MAX(to->down_ns, from->down_ns);
	amount_add(&to->unseen, from->unseen);
	to->unseen_bytes += from->unseen_bytes;
	to->below_ns += from->below_ns;
	to->above_ns += from->above_ns;
}

void estimate_store(const struct estimate *estimate, byte_vec *out)
{
	const double reals[] = {
		estimate->ns,		estimate->variance,    estimate->shared_ns,
		estimate->up_ns,	estimate->down_ns,     estimate->unseen.usual,
		estimate->unseen.least, estimate->unseen.most, estimate->unseen_bytes,
		estimate->below_ns,	estimate->above_ns};

	store_number(out, estimate->skipped);
	store_number(out, estimate->bytes);
	store_number(out, estimate->unknown);
	for (size_t i = 0; i < LENGTH(reals); i++)
		store_real(out, reals[i]);
}

void estimate_load(struct estimate *estimate, struct stored *in)
{
	struct estimate more = {stored_number(in)};
	double *const reals[] = {&more.ns,	     &more.variance,	&more.shared_ns,
				 &more.up_ns,	     &more.down_ns,	&more.unseen.usual,
				 &more.unseen.least, &more.unseen.most, &more.unseen_bytes,
				 &more.below_ns,     &more.above_ns};

	more.bytes = stored_number(in);
	more.unknown = stored_number(in);
	for (size_t i = 0; i < LENGTH(reals); i++)
		*reals[i] = fabs(stored_real(in));
	estimate_merge(estimate, &more);
}

static double margin(const struct estimate *estimate, double step_ns)
{
	return step_ns + Z_95 * sqrt(estimate->variance + step_ns * step_ns +
				     estimate->shared_ns * estimate->shared_ns);
}

static struct gpuprof_cell cell_sum(bool present, uint64_t measured_ns, double estimated_ns)
{
	return cell_if(present, measured_ns + (uint64_t)(MIN(MAX(estimated_ns, 0), 0x1p62) + 0.5));
}

struct gpuprof_cell cell_total(bool present, uint64_t measured_ns, const struct estimate *estimate)
{
	return cell_sum(estimate->skipped ? !estimate->unknown : present, measured_ns,
			estimate->ns);
}

struct gpuprof_cell cell_low(uint64_t measured_ns, const struct estimate *estimate)
{
	return cell_sum(estimate->skipped && !estimate->unknown, measured_ns,
			estimate->ns - estimate->below_ns - margin(estimate, estimate->down_ns));
}

struct gpuprof_cell cell_high(uint64_t measured_ns, const struct estimate *estimate)
{
	return cell_sum(estimate->skipped && !estimate->unknown, measured_ns,
			estimate->ns + estimate->above_ns + margin(estimate, estimate->up_ns));
}

struct gpuprof_cell cell_count(uint64_t recorded, const struct estimate *estimate)
{
	return cell_sum(true, recorded, estimate->unseen.usual);
}

struct gpuprof_cell cell_bytes(uint64_t recorded, const struct estimate *estimate)
{
	return cell_sum(true, recorded, estimate->unseen_bytes);
}

struct gpuprof_cell cell_count_low(uint64_t recorded, const struct estimate *estimate)
{
	return cell_sum(estimate->unseen.most > 0, recorded, estimate->unseen.least);
}

struct gpuprof_cell cell_count_high(uint64_t recorded, const struct estimate *estimate)
{
	return cell_sum(estimate->unseen.most > 0, recorded, estimate->unseen.most);
}

struct gpuprof_cell cell_rate(uint64_t measured_bytes, uint64_t measured_ns,
			      const struct estimate *estimate)
{
	const struct gpuprof_cell time = cell_total(true, measured_ns, estimate);

	return cell_bandwidth(measured_bytes + estimate->bytes,
			      time.present ? (uint64_t)time.as.integer : 0);
}
