/* Finds which commands changed between two runs, and judges the gate. */
#include "analysis/diff/diff.h"
#include "analysis/tables/tables.h"

#include "analysis/diff/change.h"
#include "analysis/stats/estimates.h"
#include "host/units.h"

#define MAX_WEIGHT 1e9
/* Of an estimated count, beyond its interval, which one in twenty misses. */
#define COUNT_SLACK 0.01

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
	struct course *course = &reading->diff->courses[reading->side];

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
		course->commands++;
		if (span->start_ns >= course->start_ns && span->start_ns < course->end_ns) {
			side->first_ns = side->looped++ ? side->first_ns : span->start_ns;
			side->last_ns = span->start_ns;
		}
		if (span->flags & GPUPROF_UNTIMED)
			continue;
		side->min_ns = side->timed++ ? MIN(side->min_ns, whole_ns) : whole_ns;
		side->max_ns = MAX(side->max_ns, whole_ns);
		side->total_ns += (double)span->duration_ns;
		course->device_ns += (double)span->duration_ns;
		side->represented += weight;
		histogram_add_many(&side->histogram, whole_ns, weight);
	}
	return 0;
}

/* Commands that have no record are taken to be in the loop as often as the others. */
static void add_unseen(struct course *course, struct side *side, struct amount unseen)
{
	const uint64_t more = (uint64_t)MIN(unseen.usual + 0.5, 0x1p52);

	side->looped +=
		(uint64_t)((double)more * (double)side->looped / MAX((double)side->count, 1));
	side->count += more;
	side->count_error += MAX(unseen.most - unseen.usual, unseen.usual - unseen.least) +
			     COUNT_SLACK * unseen.usual;
	course->commands += (double)more;
}

/* What a budget left untimed, as the run's own report has it. */
static void add_estimates(struct diff *diff, int side)
{
	vec_each (item, &tally_strata(diff->courses[side].analysis)->values) {
		const struct stratum *stratum = *item;

		if (!stratum->device || !(stratum->estimate.ns || stratum->estimate.unseen.most))
			continue;

		struct side *own = &change_of(diff, stratum->label)->sides[side];

		own->total_ns += stratum->estimate.ns;
		add_unseen(&diff->courses[side], own, stratum->estimate.unseen);
		diff->courses[side].device_ns += stratum->estimate.ns;
	}
}

/* A small share of the run still counts if it is a kernel, and the change is beyond any mood. */
static bool matters(const struct diff *diff, const struct change *change, double gain_ns)
{
	const struct side *new = &change->sides[NEW];
	const double each_ns = gain_ns / (double)new->count;

	if (gain_ns >= 0.05 * diff->expected_ns)
		return true;
	return role_of(change->label) == IS_KERNEL &&
	       (each_ns >= 20000 || (new->timed >= 20 && each_ns >= 5 * change->spread_ns));
}

/* What ran in only a few steps, as in the first, would not run more often in more of them. */
static double scaled_count(const struct course *course, const struct side *side, double scale)
{
	const bool recurs =
		2 * (side->last_ns - side->first_ns) >= course->end_ns - course->start_ns;

	return (double)side->count + (recurs ? (double)side->looped * (scale - 1) : 0);
}

/* The time of the commands by which the new run's counts miss the old run's, so scaled. */
static double mismatch_ns(const struct diff *diff, double scale)
{
	double ns = 0;

	vec_each (item, &diff->changes.values) {
		const struct change *change = *item;
		const struct side *old = &change->sides[OLD], *new = &change->sides[NEW];

		if (old->timed && new->count)
			ns += change->typical_ns *
			      fabs((double)new->count -
				   scaled_count(&diff->courses[OLD], old, scale));
	}
	return ns;
}

/* A streak of one command, beside larger work, is no step of the program. */
static bool is_one_phase_of_many(const struct diff *diff)
{
	const struct course *old = &diff->courses[OLD];
	size_t names = 0;

	vec_each (change, &diff->changes.values)
		names += (double)((const struct change *)*change)->sides[OLD].looped >=
			 old->steps / 2;
	return names < 2 && old->steps * old->busy_ns < old->device_ns / 2;
}

/*
 * Runs are compared per step if that explains their counts. If the counts agree better as they are,
 * the runs did the same work, and this returns whether its steps were of different sizes. A
 * program that takes fewer steps by its own choice may have made them larger, so its totals count.
 */
static bool choose_scale(struct diff *diff)
{
	const double scale = diff->courses[NEW].steps / diff->courses[OLD].steps;

	diff->scale = 1;
	if (!isnormal(scale) || scale == 1 || is_one_phase_of_many(diff))
		return false;

	const double scaled_ns = mismatch_ns(diff, scale), plain_ns = mismatch_ns(diff, 1);

	if (scaled_ns < plain_ns && (diff->bad_ending || !gate_has_fewer_steps(diff->courses)))
		diff->scale = scale;
	return plain_ns < scaled_ns / 4 && fabs(log(scale)) > log(1.25);
}

/* A loop's first and last steps are often partial, and rarer work may fall on either side. */
static bool count_differs(const struct diff *diff, const struct change *change)
{
	const struct side *old = &change->sides[OLD];
	const struct side *new = &change->sides[NEW];
	const double gap = fabs((double)new->count - change->expected) - new->count_error -
			   old->count_error * diff->scale;

	if (!old->count || !new->count)
		return (double)new->count != change->expected;
	if (change->expected == (double)old->count)
		return gap > 0;
	return gap > MAX((double)old->looped / diff->courses[OLD].steps, 1) * (1 + diff->scale);
}

static double expected_ns(const struct change *change)
{
	const struct side *old = &change->sides[OLD];

	return old->count ? old->total_ns * change->expected / (double)old->count : 0;
}

static void judge(struct diff *diff, struct change *change, double added_ns)
{
	const struct side *old = &change->sides[OLD], *new = &change->sides[NEW];
	const double threshold = isnan(diff->gate.fail_above) ? 0 : diff->gate.fail_above;
	const bool recounted = count_differs(diff, change);
	const double before = recounted ? change->expected : (double)new->count;
	const double before_ns = before * change->typical_ns;
	const double gain_ns = (double)new->count * change->typical_ns * change->factor - before_ns;

	change->significant = change->factor != 1 || recounted;
	change->slower = isnan(gain_ns) ? (double)new->count > before : gain_ns > 0;
	if (!change->slower)
		return;
	if (isnan(gain_ns))
		change->reason = "it was not timed";
	else if (!old->count && added_ns <= threshold * diff->expected_ns)
		change->reason = "the added rows, less the removed ones, are within the threshold";
	else if (old->count && gain_ns <= threshold * before_ns)
		change->reason = "its growth is within the threshold";
	else if (!matters(diff, change, gain_ns))
		change->reason = "its growth is under 5% of all device time";
	else if (!(diff->gate.parts & GATE_KERNELS))
		change->reason = "the gate is on the step alone";
	change->regression = !change->reason;
	diff->regressions += change->regression;
}

static double moved_ns(const struct change *change)
{
	return fabs(change->sides[NEW].total_ns - expected_ns(change));
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->regression != b->regression)
		return b->regression - a->regression;
	return moved_ns(a) != moved_ns(b) ? COMPARE(moved_ns(b), moved_ns(a))
					  : strcmp(map_key(a), map_key(b));
}

/* A gate that has nothing to compare must not stay open. */
static char *find_failure(const struct diff *diff)
{
	const struct course *old = &diff->courses[OLD], *new = &diff->courses[NEW];
	const double percent = 100 * diff->gate.fail_above;

	if (diff->bad_ending)
		return xstrdup(diff->bad_ending);
	if (diff->step.regression)
		return xprintf("the step is %.0f%% slower, which is more than %g%%",
			       100 * diff->step.change, percent);
	if (diff->regressions) {
		const struct change *worst = diff->changes.values.at[0];

		return xprintf("%s%s regressed by more than %g%%",
			       figure_name(worst->label->name).text,
			       diff->regressions > 1 ? " and others" : "", percent);
	}
	if (diff->gate.parts & GATE_STEP && isnan(diff->step.change))
		return xprintf("--gate step has nothing to judge: no step was found in the %s run",
			       old->period_ns ? "new" : "old");
	if (diff->gate.parts & GATE_KERNELS && (!old->device_ns || !new->device_ns))
		return xprintf("--fail-above has nothing to judge: the %s run has no timed command",
			       old->device_ns ? "new" : "old");
	return NULL;
}

static void judge_rows(struct diff *diff)
{
	double added_ns = 0; /* less what went, so that a renamed kernel is no regression */

	vec_each (item, &diff->changes.values) {
		struct change *change = *item;
		const struct side *sides = change->sides;

		change->expected = scaled_count(&diff->courses[OLD], &sides[OLD], diff->scale);
		/* A count that misses only by the loop's ends is no change, in the total either. */
		if (!count_differs(diff, change))
			change->expected = (double)sides[NEW].count;
		diff->expected_ns += expected_ns(change);
		if (!sides[OLD].count || !sides[NEW].count)
			added_ns += sides[NEW].total_ns - expected_ns(change);
	}
	vec_each (change, &diff->changes.values)
		judge(diff, *change, added_ns);
	vec_sort(&diff->changes.values, compare_changes);
}

void diff_run(struct diff *diff, const struct analysis *old, struct analysis *new,
	      const struct gate *gate)
{
	*diff = (struct diff){*gate, {course_read(old), course_read(new)}};
	for (int side = OLD; side <= NEW; side++) {
		struct reading reading = {diff, side, {0}};

		pipeline_read(diff->courses[side].analysis->pipeline, 0, INT64_MAX, read_batch,
			      &reading);
		vec_free(&reading.by_label);
		add_estimates(diff, side);
	}
	vec_each (change, &diff->changes.values)
		change_measure(*change);
	diff->bad_ending = gate_bad_ending(diff->courses);
	diff->step = gate_judge_step(gate, diff->courses, choose_scale(diff));
	judge_rows(diff);
	diff->failure = isnan(gate->fail_above) ? NULL : find_failure(diff);
	analysis_add_tables(new, diff_tables, LENGTH(diff_tables), diff);
	line_diff_run(&diff->lines, old, new, diff->scale);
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
	free(diff->bad_ending);
	free(diff->failure);
}

static struct gpuprof_cell cell_ns(double ns)
{
	return cell_if(isfinite(ns), isfinite(ns) ? (uint64_t)llround(ns) : 0);
}

static double step_idle_ns(const struct course *course)
{
	return course->knows_busy ? MAX(course->period_ns - course->busy_ns, 0) : NAN;
}

static const struct gpuprof_column comparison_columns[] = {
	{"old", GPUPROF_TYPE_TEXT},
	{"new", GPUPROF_TYPE_TEXT},
	{"old_wall_ns", GPUPROF_TYPE_NS},
	{"new_wall_ns", GPUPROF_TYPE_NS},
	{"old_device_ns", GPUPROF_TYPE_NS},
	{"new_device_ns", GPUPROF_TYPE_NS},
	{"old_period_ns", GPUPROF_TYPE_NS},
	{"new_period_ns", GPUPROF_TYPE_NS},
	{"fail_above", GPUPROF_TYPE_REAL},
	{"regressions", GPUPROF_TYPE_COUNT},
	{"failed", GPUPROF_TYPE_BOOL},
	{"failure", GPUPROF_TYPE_TEXT},
	{"bad_ending", GPUPROF_TYPE_TEXT},
	{"old_steps", GPUPROF_TYPE_COUNT},
	{"new_steps", GPUPROF_TYPE_COUNT},
	{"per_step", GPUPROF_TYPE_BOOL},
	{"step_change", GPUPROF_TYPE_REAL},
	{"step_regression", GPUPROF_TYPE_BOOL},
	{"step_reason", GPUPROF_TYPE_TEXT},
	{"cut", GPUPROF_TYPE_BOOL},
	{"old_step_busy_ns", GPUPROF_TYPE_NS},
	{"new_step_busy_ns", GPUPROF_TYPE_NS},
	{"old_step_idle_ns", GPUPROF_TYPE_NS},
	{"new_step_idle_ns", GPUPROF_TYPE_NS},
	{"old_exposed_ns", GPUPROF_TYPE_NS},
	{"new_exposed_ns", GPUPROF_TYPE_NS},
};

static int comparison_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
			   void *context)
{
	const struct diff *diff = state;
	const struct course *old = &diff->courses[OLD], *new = &diff->courses[NEW];
	const struct gpuprof_cell cells[LENGTH(comparison_columns)] = {
		cell_text(old->analysis->pipeline->source->captures.at[0]->path),
		cell_text(new->analysis->pipeline->source->captures.at[0]->path),
		cell_number((uint64_t)old->analysis->window_ns),
		cell_number((uint64_t) new->analysis->window_ns),
		cell_ns(old->device_ns),
		cell_ns(new->device_ns),
		cell_ns(old->steps ? old->period_ns : NAN),
		cell_ns(new->steps ? new->period_ns : NAN),
		cell_real(diff->gate.fail_above),
		cell_number(diff->regressions + diff->step.regression),
		cell_number(diff->failure != NULL),
		cell_text(diff->failure),
		cell_text(diff->bad_ending),
		cell_if(old->steps > 0, (uint64_t)old->steps),
		cell_if(new->steps > 0, (uint64_t) new->steps),
		cell_number(diff->scale != 1),
		cell_real(diff->step.change),
		cell_number(diff->step.regression),
		cell_text(diff->step.reason),
		cell_number(!course_is_whole(old) || !course_is_whole(new)),
		cell_ns(old->knows_busy ? old->busy_ns : NAN),
		cell_ns(new->knows_busy ? new->busy_ns : NAN),
		cell_ns(step_idle_ns(old)),
		cell_ns(step_idle_ns(new)),
		cell_ns(old->exposed_ns),
		cell_ns(new->exposed_ns),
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
	{"name", GPUPROF_TYPE_TEXT},
	{"category", GPUPROF_TYPE_TEXT},
	{"status", GPUPROF_TYPE_TEXT},
	{"old_count", GPUPROF_TYPE_COUNT},
	{"new_count", GPUPROF_TYPE_COUNT},
	{"old_total_ns", GPUPROF_TYPE_NS},
	{"new_total_ns", GPUPROF_TYPE_NS},
	{"old_p50_ns", GPUPROF_TYPE_NS},
	{"new_p50_ns", GPUPROF_TYPE_NS},
	{"count_change", GPUPROF_TYPE_REAL},
	{"total_change", GPUPROF_TYPE_REAL},
	{"p50_change", GPUPROF_TYPE_REAL},
	{"spread_ns", GPUPROF_TYPE_NS},
	{"significant", GPUPROF_TYPE_BOOL},
	{"regression", GPUPROF_TYPE_BOOL},
	{"estimate", GPUPROF_TYPE_BOOL},
	{"step_total_change", GPUPROF_TYPE_REAL},
	{"reason", GPUPROF_TYPE_TEXT},
};

static int change_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		       void *context)
{
	const struct diff *diff = state;
	const bool sampled = activity_is_partial(&diff->courses[OLD].analysis->activity) ||
			     activity_is_partial(&diff->courses[NEW].analysis->activity);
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
			cell_ns(side_percentile(old, 50)),
			cell_ns(side_percentile(new, 50)),
			cell_real((double)new->count / (double)old->count - 1),
			cell_real(total_ns(new) / total_ns(old) - 1),
			cell_real(side_percentile(new, 50) / side_percentile(old, 50) - 1),
			cell_ns(change->spread_ns),
			cell_number(change->significant),
			cell_number(change->regression),
			cell_number(sampled &&
				    (old->timed < old->count || new->timed < new->count)),
			cell_real(isnan(total_ns(old)) ? NAN
						       : total_ns(new) / expected_ns(change) - 1),
			cell_text(change->reason),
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
