/* Finds which commands changed between two runs, and judges the gate. */
#include "analysis/diff/diff.h"
#include "analysis/tables/tables.h"

#include "analysis/stats/estimates.h"
#include "analysis/stats/histogram.h"

enum {
	OLD,
	NEW
};

/* Below this, a median differs between two runs of one program as often as not. */
#define LEAST_CHANGE_NS 1000
#define CLEAR_FACTOR 1.5
#define MAX_WEIGHT 1e9

struct side {
	uint64_t count, timed;
	uint64_t represented; /* `timed`, with each of a budget's picks counted by its weight */
	double total_ns;
	uint64_t min_ns, max_ns;
	struct histogram histogram;
};

struct change {
	const struct gpuprof_label *label;
	struct side sides[2];
	double spread_ns;
	bool significant, slower, regression;
};

struct reading {
	struct diff *diff;
	int side;
	VEC(struct change *) by_label;
};

static struct change *change_of(struct diff *diff, const struct gpuprof_label *label)
{
	char *key = xprintf("%s %s", label->category, label->name);
	struct change *change = map_get(&diff->changes, key, strlen(key), sizeof(*change), NULL);

	free(key);
	change->label = label;
	return change;
}

static int read_batch(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct reading *reading = context;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *span = records[i];

		if (!gpuprof_is_command(span))
			continue;

		struct change **change = vec_slot(&reading->by_label, span->label->id);

		if (!*change)
			*change = change_of(reading->diff, span->label);

		struct side *side = &(*change)->sides[reading->side];
		const uint64_t whole_ns = (uint64_t)span->whole_ns;
		const bool picked = span->flags & GPUPROF_ESTIMATE && span->value > 1;
		const uint64_t weight =
			picked ? (uint64_t)llround(MIN(span->value, MAX_WEIGHT)) : 1;

		side->count++;
		if (span->flags & GPUPROF_UNTIMED)
			continue;
		side->min_ns = side->timed++ ? MIN(side->min_ns, whole_ns) : whole_ns;
		side->max_ns = MAX(side->max_ns, whole_ns);
		side->total_ns += (double)span->duration_ns;
		reading->diff->totals_ns[reading->side] += (double)span->duration_ns;
		side->represented += weight;
		histogram_add_many(&side->histogram, whole_ns, weight);
	}
	return 0;
}

/* What a budget left untimed, as the run's own report has it. */
static void add_estimates(struct diff *diff, int side)
{
	vec_each (item, &tally_strata(side == OLD ? diff->old : diff->new)->values) {
		const struct stratum *stratum = *item;

		if (!stratum->device || !stratum->estimate.ns)
			continue;
		change_of(diff, stratum->label)->sides[side].total_ns += stratum->estimate.ns;
		diff->totals_ns[side] += stratum->estimate.ns;
	}
}

/* From 1. NAN if none was timed. */
static double ranked(const struct side *side, uint64_t rank)
{
	if (!side->timed)
		return NAN;
	if (rank <= 1 || rank >= side->represented)
		return (double)(rank <= 1 ? side->min_ns : side->max_ns);
	return (double)MIN(MAX(histogram_value(&side->histogram, rank), side->min_ns),
			   side->max_ns);
}

static double percentile(const struct side *side, uint64_t percent)
{
	return ranked(side, (side->represented * percent + 99) / 100);
}

/*
 * Half the interquartile range. A few samples show too little of their spread, so they are given
 * some: more for a transfer, whose time depends on whether its pages were touched before.
 */
static double spread_ns(const struct side *side, bool kernel)
{
	const double assumed = (kernel ? 0.2 : 1) * percentile(side, 50) / (double)side->timed;

	return MAX((percentile(side, 75) - percentile(side, 25)) / 2, assumed);
}

/* One kernel run on many sizes has a spread that hides any change, but its quartiles all move. */
static bool quartiles_moved(const struct side *faster, const struct side *slower)
{
	for (uint64_t percent = 25; percent < 100; percent += 25) {
		if (percentile(slower, percent) < CLEAR_FACTOR * percentile(faster, percent))
			return false;
	}
	return MIN(faster->timed, slower->timed) >= 20;
}

/* A busy machine stretches many launches, but the quickest still agree with each other. */
static bool floor_moved(const struct side *faster, const struct side *slower)
{
	const double ceiling_ns = ranked(faster, MAX(faster->represented / 10, 2));

	return MIN(faster->timed, slower->timed) >= 5 &&
	       ceiling_ns <= 1.1 * percentile(faster, 5) &&
	       percentile(slower, 5) >=
		       MAX(CLEAR_FACTOR * ceiling_ns, ceiling_ns + LEAST_CHANGE_NS);
}

static double mean_ns(const struct side *side)
{
	return side->total_ns / (double)side->count;
}

/*
 * The median misses a kernel whose time is in a few long launches, as a reduction's is. Unlike
 * stalls, those all grow alike, and the mean with them.
 */
static bool long_ones_moved(const struct side *faster, const struct side *slower)
{
	const double by_mean = mean_ns(slower) / mean_ns(faster);

	for (uint64_t percent = 90; percent <= 95; percent += 5) {
		if (fabs(percentile(slower, percent) / percentile(faster, percent) / by_mean - 1) >
		    0.1)
			return false;
	}
	return MIN(faster->timed, slower->timed) >= 20 && by_mean >= CLEAR_FACTOR &&
	       percentile(faster, 90) > 4 * percentile(faster, 50);
}

/* By what factor `slower` is slower, as far as noise does not explain it; otherwise 1. */
static double slowdown(const struct change *change, const struct side *faster,
		       const struct side *slower)
{
	const bool kernel = role_of(change->label) == IS_KERNEL;
	const double shift_ns = percentile(slower, 50) - percentile(faster, 50);
	const double by_median = percentile(slower, 50) / MAX(percentile(faster, 50), 1);
	const double by_floor = percentile(slower, 5) / MAX(percentile(faster, 5), 1);
	const bool beyond = shift_ns > MAX(change->spread_ns, LEAST_CHANGE_NS);

	if (beyond && shift_ns > 4 * change->spread_ns && MIN(faster->timed, slower->timed) >= 20)
		return by_median;
	if (!kernel)
		return beyond && percentile(slower, 5) > percentile(faster, 75) ? by_median : 1;

	const double least = floor_moved(faster, slower) ? by_floor : 1;

	if (beyond || (shift_ns > LEAST_CHANGE_NS && quartiles_moved(faster, slower)))
		return MAX(MIN(by_median, 2 * by_floor - 1), least);
	return least;
}

/* The same from the old run to the new. A change of under 2% is within the percentiles' error. */
static double factor_of(struct change *change)
{
	const struct side *old = &change->sides[OLD], *new = &change->sides[NEW];
	const bool kernel = role_of(change->label) == IS_KERNEL;

	change->spread_ns = spread_ns(old, kernel) + spread_ns(new, kernel);
	if (!old->timed || !new->timed)
		return 1;

	const double factor = slowdown(change, old, new) / slowdown(change, new, old);

	return fabs(factor - 1) < 0.02 ? 1 : factor;
}

/* A small share of the run still counts if it is a kernel, and the change is beyond any mood. */
static bool matters(const struct diff *diff, const struct change *change, double gain_ns)
{
	const struct side *new = &change->sides[NEW];
	const double each_ns = gain_ns / (double)new->count;

	if (gain_ns >= 0.05 * diff->totals_ns[OLD])
		return true;
	return role_of(change->label) == IS_KERNEL &&
	       (each_ns >= 20000 || (new->timed >= 20 && each_ns >= 5 * change->spread_ns));
}

static void judge(struct diff *diff, struct change *change, double added_ns)
{
	const struct side *old = &change->sides[OLD], *new = &change->sides[NEW];
	const double threshold = isnan(diff->fail_above) ? 0 : diff->fail_above;
	const bool by_mean = role_of(change->label) == IS_KERNEL &&
			     (long_ones_moved(old, new) || long_ones_moved(new, old));
	const double by_median = factor_of(change);
	const double factor = by_mean ? mean_ns(new) / mean_ns(old) : by_median;
	/* Otherwise totals go by the median, which a few stalled launches do not move. */
	const double typical_ns = by_mean ? mean_ns(old) : percentile(old->timed ? old : new, 50);
	const double before_ns = (double)old->count * typical_ns;
	const double gain_ns = (double)new->count *typical_ns *factor - before_ns;

	change->significant = factor != 1 || old->count != new->count;
	change->slower = isnan(gain_ns) ? new->count > old->count : gain_ns > 0;
	change->regression = matters(diff, change, gain_ns) &&
			     (old->count ? gain_ns > threshold * before_ns
					 : added_ns > threshold * diff->totals_ns[OLD]);
	diff->regressions += change->regression;
}

static double moved_ns(const struct change *change)
{
	return fabs(change->sides[NEW].total_ns - change->sides[OLD].total_ns);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->regression != b->regression)
		return b->regression - a->regression;
	return moved_ns(a) != moved_ns(b) ? COMPARE(moved_ns(b), moved_ns(a))
					  : strcmp(map_key(a), map_key(b));
}

void diff_run(struct diff *diff, const struct analysis *old, struct analysis *new,
	      double fail_above)
{
	double added_ns = 0; /* less what went, so that a renamed kernel is no regression */

	*diff = (struct diff){.old = old, .new = new, .fail_above = fail_above};
	for (int side = OLD; side <= NEW; side++) {
		struct reading reading = {diff, side, {0}};

		pipeline_read((side == OLD ? old : new)->pipeline, 0, INT64_MAX, read_batch,
			      &reading);
		vec_free(&reading.by_label);
		add_estimates(diff, side);
	}
	vec_each (item, &diff->changes.values) {
		const struct side *sides = ((const struct change *)*item)->sides;

		if (!sides[OLD].count || !sides[NEW].count)
			added_ns += sides[NEW].total_ns - sides[OLD].total_ns;
	}
	vec_each (change, &diff->changes.values)
		judge(diff, *change, added_ns);
	vec_sort(&diff->changes.values, compare_changes);
	analysis_add_tables(new, diff_tables, LENGTH(diff_tables), diff);
	line_diff_run(&diff->lines, old, new);
}

const char *diff_worst(const struct diff *diff)
{
	return ((const struct change *)diff->changes.values.at[0])->label->name;
}

bool diff_failed(const struct diff *diff)
{
	return !isnan(diff->fail_above) &&
	       (diff->regressions || !diff->totals_ns[OLD] || !diff->totals_ns[NEW]);
}

void diff_free(struct diff *diff)
{
	vec_each (item, &diff->changes.values) {
		struct change *change = *item;

		histogram_free(&change->sides[OLD].histogram);
		histogram_free(&change->sides[NEW].histogram);
	}
	map_free(&diff->changes);
	line_diff_free(&diff->lines);
}

static struct gpuprof_cell cell_ns(double ns)
{
	return cell_if(isfinite(ns), isfinite(ns) ? (uint64_t)llround(ns) : 0);
}

static int take_first_cell(void *cell, const struct gpuprof_cell *row)
{
	*(struct gpuprof_cell *)cell = row[0];
	return 0;
}

static struct gpuprof_cell cell_period(const struct analysis *analysis)
{
	struct gpuprof_cell period = {0};

	analysis_rows(analysis, analysis_table(analysis, "iterations"), take_first_cell, &period);
	return period;
}

static const struct gpuprof_column comparison_columns[] = {
	{"old", GPUPROF_TYPE_TEXT},	    {"new", GPUPROF_TYPE_TEXT},
	{"old_wall_ns", GPUPROF_TYPE_NS},   {"new_wall_ns", GPUPROF_TYPE_NS},
	{"old_device_ns", GPUPROF_TYPE_NS}, {"new_device_ns", GPUPROF_TYPE_NS},
	{"old_period_ns", GPUPROF_TYPE_NS}, {"new_period_ns", GPUPROF_TYPE_NS},
	{"fail_above", GPUPROF_TYPE_REAL},  {"regressions", GPUPROF_TYPE_COUNT},
	{"failed", GPUPROF_TYPE_BOOL},
};

static int comparison_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
			   void *context)
{
	const struct diff *diff = state;
	const struct source *old = diff->old->pipeline->source, *new = diff->new->pipeline->source;
	const struct gpuprof_cell cells[LENGTH(comparison_columns)] = {
		cell_text(old->captures.at[0]->path),
		cell_text(new->captures.at[0]->path),
		cell_number((uint64_t)diff->old->window_ns),
		cell_number((uint64_t)diff->new->window_ns),
		cell_ns(diff->totals_ns[OLD]),
		cell_ns(diff->totals_ns[NEW]),
		cell_period(diff->old),
		cell_period(diff->new),
		cell_real(diff->fail_above),
		cell_number(diff->regressions),
		cell_number(diff_failed(diff)),
	};

	return each(context, cells);
}

static const char *status_of(const struct change *change)
{
	if (!change->sides[OLD].count || !change->sides[NEW].count)
		return change->sides[NEW].count ? "added" : "removed";
	if (!change->significant)
		return "same";
	return change->slower ? "slower" : "faster";
}

static double total_ns(const struct side *side)
{
	return side->timed || !side->count ? side->total_ns : NAN;
}

static const struct gpuprof_column change_columns[] = {
	{"name", GPUPROF_TYPE_TEXT},	     {"category", GPUPROF_TYPE_TEXT},
	{"status", GPUPROF_TYPE_TEXT},	     {"old_count", GPUPROF_TYPE_COUNT},
	{"new_count", GPUPROF_TYPE_COUNT},   {"old_total_ns", GPUPROF_TYPE_NS},
	{"new_total_ns", GPUPROF_TYPE_NS},   {"old_p50_ns", GPUPROF_TYPE_NS},
	{"new_p50_ns", GPUPROF_TYPE_NS},     {"count_change", GPUPROF_TYPE_REAL},
	{"total_change", GPUPROF_TYPE_REAL}, {"p50_change", GPUPROF_TYPE_REAL},
	{"spread_ns", GPUPROF_TYPE_NS},	     {"significant", GPUPROF_TYPE_BOOL},
	{"regression", GPUPROF_TYPE_BOOL},   {"estimate", GPUPROF_TYPE_BOOL},
};

static int change_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		       void *context)
{
	const struct diff *diff = state;
	const bool sampled = diff->old->activity.sampled || diff->new->activity.sampled;
	int status = 0;

	for (size_t i = 0; i < diff->changes.values.count && !status; i++) {
		const struct change *change = diff->changes.values.at[i];
		const struct side *old = &change->sides[OLD], *new = &change->sides[NEW];
		const struct gpuprof_cell cells[LENGTH(change_columns)] = {
			cell_text(change->label->name),
			cell_text(change->label->category),
			cell_text(status_of(change)),
			cell_number(old->count),
			cell_number(new->count),
			cell_ns(total_ns(old)),
			cell_ns(total_ns(new)),
			cell_ns(percentile(old, 50)),
			cell_ns(percentile(new, 50)),
			cell_real((double)new->count / (double)old->count - 1),
			cell_real(total_ns(new) / total_ns(old) - 1),
			cell_real(percentile(new, 50) / percentile(old, 50) - 1),
			cell_ns(change->spread_ns),
			cell_number(change->significant),
			cell_number(change->regression),
			cell_number(sampled &&
				    (old->timed < old->count || new->timed < new->count)),
		};

		status = each(context, cells);
	}
	return status;
}

const struct table diff_tables[] = {
	TABLE("comparison", "Comparison", GPUPROF_TABLE_SINGLE, comparison_columns,
	      comparison_rows),
	TABLE("diff", "Changes by name", 0, change_columns, change_rows),
};
