/* The tables of signals. The main pass keeps an outline of each; export.c gives them in full. */
#include "analysis/signals/signals.h"
#include "analysis/signals/series.h"
#include "base/log.h"
#include "host/text.h"

#include <fnmatch.h>
#include <math.h>

struct signals {
	const struct activity *activity;
	struct series_set set;
	int64_t from_ns, to_ns; /* what the outlines span */
	double bins_per_ns;
	struct sketch selection; /* under --range, covers the time that selected spans take */
};

static int widen(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct signals *signals = context;

	for (size_t i = 0; i < count; i++) {
		if (records[i]->kind != GPUPROF_SPAN)
			continue;
		signals->from_ns = MIN(signals->from_ns, records[i]->start_ns);
		signals->to_ns =
			MAX(signals->to_ns, records[i]->start_ns + records[i]->duration_ns);
	}
	return 0;
}

/* From the range's first span to its last, whichever names match. That takes a pass. */
static void span_the_range(struct signals *signals, const struct pipeline *whole)
{
	const int64_t window_ns = signals->to_ns;
	struct pipeline unmatched;

	pipeline_narrow(&unmatched, whole, 0, INT64_MAX);
	unmatched.cut.match = NULL;
	signals->from_ns = window_ns - 1;
	signals->to_ns = 0;
	pipeline_read(&unmatched, 0, INT64_MAX, widen, signals);
	pipeline_close(&unmatched);
	signals->to_ns = MAX(MIN(signals->to_ns, window_ns), signals->from_ns + 1);
}

static void start(const struct analysis *analysis, void *state)
{
	const struct cut *cut = &analysis->pipeline->cut;
	struct signals *signals = state;

	signals->activity = &analysis->activity;
	signals->to_ns = MAX(pipeline_window_ns(analysis->pipeline), 1);
	if (cut->range)
		span_the_range(signals, analysis->pipeline);
	signals->set.follows_spans = cut->range && !cut->match;
	/* A little less, so that the end is still in the last bin. */
	signals->bins_per_ns =
		OUTLINE_BINS * (1 - 1e-12) / (double)(signals->to_ns - signals->from_ns);
}

static inline double in_bins(const struct signals *signals, int64_t time_ns)
{
	const int64_t length_ns = signals->to_ns - signals->from_ns;
	int64_t ns = time_ns - signals->from_ns;

	if (UNLIKELY((uint64_t)ns > (uint64_t)length_ns))
		ns = ns < 0 ? 0 : length_ns;
	return (double)ns * signals->bins_per_ns;
}

static inline void add_area(void *signals, struct series *series, int64_t from_ns, int64_t to_ns,
			    double value)
{
	sketch_add_area(&series->sketch,
			(struct stroke){in_bins(signals, from_ns), in_bins(signals, to_ns), value});
}

static void add_sample(void *signals, struct series *series, int64_t from_ns, int64_t to_ns,
		       double value)
{
	sketch_add_sample(&series->sketch, (struct stroke){in_bins(signals, from_ns),
							   in_bins(signals, to_ns), value});
}

static void extend_selection(struct signals *signals, const struct gpuprof_record *const *records,
			     size_t count)
{
	int64_t until_ns = signals->set.spans_until_ns;

	for (size_t i = 0; i < count; i++) {
		const int64_t from_ns = MAX(records[i]->start_ns, until_ns);
		const int64_t to_ns = records[i]->start_ns + records[i]->duration_ns;

		if (records[i]->kind != GPUPROF_SPAN || to_ns <= from_ns)
			continue;
		sketch_add_sample(&signals->selection, (struct stroke){in_bins(signals, from_ns),
								       in_bins(signals, to_ns), 1});
		until_ns = to_ns;
	}
}

static void feed(void *state, const struct gpuprof_record *const *records, size_t count)
{
	struct signals *signals = state;

	if (signals->set.follows_spans)
		extend_selection(signals, records, count);
	if (signals->set.follows_spans || signals->activity->holds & HOLDS_COUNTER)
		series_take_records(&signals->set, records, count, add_sample, signals);
}

static void follow(void *state, const struct activity *activity)
{
	struct signals *signals = state;
	/* No store can change a copy, so a time that several signals share is converted once. */
	struct signals scale = {.from_ns = signals->from_ns,
				.to_ns = signals->to_ns,
				.bins_per_ns = signals->bins_per_ns};

	each_action (action, activity)
		series_take_action(&signals->set, action, add_area, &scale);
}

/* `bandwidth` stands for each direction, and only a pattern with an @ reaches the parts. */
static bool is_selected(const struct series *series, const char *pattern)
{
	if (!pattern)
		return !series->sum || series->sum->parts.count > 1;
	if (strcmp(pattern, series->name) == 0)
		return true;
	if (series->sum && !strchr(pattern, '@'))
		return false;

	const int stem = (int)strcspn(pattern, "@");
	char *family = xprintf("%.*s.*%s", stem, pattern, pattern + stem);
	const bool matches =
		fnmatch(pattern, series->name, 0) == 0 || fnmatch(family, series->name, 0) == 0;

	free(family);
	return matches;
}

static bool is_known(const struct analysis *analysis, const struct series *series)
{
	return series->measure == MEASURE_COUNTER || !activity_is_partial(&analysis->activity);
}

/* A command also waits while no selected span is in progress. */
static void cover(struct bins *bins, enum measure measure, const struct bins *selection)
{
	for (size_t bin = 0; measure != MEASURE_COUNTER && bin < OUTLINE_BINS; bin++)
		bins->covers[bin] =
			selection && measure != MEASURE_QUEUE_DEPTH ? selection->covers[bin] : 1;
}

/* The time that a mean is over, and the part of it that was recorded. */
struct extent {
	double whole_ns, recorded_ns;
};

/* All zeros if there are none. */
struct pauses {
	struct extent spanned, covered; /* by the outlines, and by the selection within those */
	bool fill[OUTLINE_BINS]; /* the bins that hold no recorded time */
};

static struct pauses find_pauses(const struct analysis *analysis, const struct signals *signals)
{
	const period_vec *unrecorded = &analysis->activity.unrecorded;
	const int64_t from_ns = signals->from_ns, whole_ns = signals->to_ns - from_ns;
	struct pauses pauses = {0};
	int64_t before_ns = 0;

	if (!unrecorded->count)
		return pauses;
	for (size_t bin = 0; bin < OUTLINE_BINS; bin++) {
		const int64_t ns = (int64_t)((double)whole_ns * (double)(bin + 1) / OUTLINE_BINS);
		const int64_t recorded_ns =
			ns - periods_within(unrecorded, (struct period){from_ns, from_ns + ns});

		pauses.fill[bin] = recorded_ns <= before_ns;
		before_ns = recorded_ns;
	}
	pauses.covered = pauses.spanned = (struct extent){(double)whole_ns, (double)before_ns};
	if (signals->set.follows_spans)
		pauses.covered = (struct extent){(double)analysis->selection.total_ns,
						 (double)analysis->window_ns};
	return pauses;
}

/*
 * What makes a mean over the whole into one over the recorded time. A command may run on into a
 * pause. `busy` leaves that part out, as the busy time does. The others take in its time too.
 * Where no time is left, there is no mean.
 */
static double scale_of(const struct analysis *analysis, const struct series *part,
		       const struct pauses *pauses)
{
	const struct extent over =
		part->measure == MEASURE_QUEUE_DEPTH ? pauses->spanned : pauses->covered;

	if (part->measure == MEASURE_COUNTER || !over.whole_ns)
		return 1;

	const struct device_time *time = activity_device(&analysis->activity, part->device);
	const double beyond_ns = time ? (double)time->unrecorded_busy_ns : 0;
	const bool of_busy = part->measure == MEASURE_BUSY;
	const double counted_ns = MIN(over.recorded_ns + (of_busy ? 0 : beyond_ns), over.whole_ns);
	const double kept =
		of_busy && time && beyond_ns ? 1 - beyond_ns / (double)time->busy_ns : 1;

	return counted_ns > 0 ? kept * over.whole_ns / counted_ns : NAN;
}

static struct outline *draw(const struct bins *bins, enum measure measure,
			    const struct pauses *pauses)
{
	struct outline *outline = bins_outline(bins);

	if (measure == MEASURE_COUNTER)
		return outline;
	for (size_t bin = 0; bin < OUTLINE_BINS; bin++) {
		if (pauses->fill[bin] && outline->shape[bin] == '0')
			outline->shape[bin] = ' ';
	}
	return outline;
}

static void draw_with_parts(const struct analysis *analysis, struct series *sum,
			    const struct bins *selection, const struct pauses *pauses)
{
	struct bins all = {0}, bins;
	double unscaled = 0, scaled = 0;

	vec_each (item, &sum->parts) {
		struct series *part = *item;

		sketch_take(&part->sketch, &bins);
		cover(&bins, part->measure, selection);
		bins_add(&all, &bins);

		struct outline *outline = draw(&bins, part->measure, pauses);

		unscaled += outline->mean;
		outline->mean *= scale_of(analysis, part, pauses);
		scaled += outline->mean;
		sum->outline = part->outline = outline;
	}
	if (sum->parts.count == 1)
		return;

	struct outline *outline = draw(&all, sum->measure, pauses);

	outline->mean *= unscaled > 0 ? scaled / unscaled : 1;
	sum->outline = outline;
}

static void finish(const struct analysis *analysis, void *state)
{
	struct signals *signals = state;
	const struct cut *cut = &analysis->pipeline->cut;
	const bool by_time = cut->from_ns || cut->to_ns < analysis->pipeline->source->wall_ns;
	const struct pauses pauses = find_pauses(analysis, signals);
	struct bins selection;

	series_release_held(&signals->set, signals->to_ns, add_sample, signals);
	sketch_take(&signals->selection, &selection);
	vec_each (item, &signals->set.all) {
		struct series *series = *item;

		if (!series->sum)
			draw_with_parts(analysis, series,
					signals->set.follows_spans ? &selection : NULL, &pauses);
		series->selected = is_selected(series, cut->signal) && is_known(analysis, series);
		if (by_time && cut->signal && series->selected &&
		    series->measure == MEASURE_QUEUE_DEPTH)
			source_warn(analysis->pipeline->source,
				    "queue_depth may be too low: it lacks commands that wait "
				    "across an end of the cut");
	}
}

int signals_check(const struct analysis *analysis)
{
	const struct signals *signals = analysis_state(analysis, &signal_analyser);
	const char *pattern = analysis->pipeline->cut.signal;
	VEC(const char *) names = {0};

	if (!pattern)
		return 0;
	vec_each (series, &signals->set.all) {
		if ((*series)->selected)
			return 0;
	}
	vec_each (series, &signals->set.all) {
		if (is_selected(*series, NULL) && is_known(analysis, *series))
			*vec_add(&names) = (*series)->name;
	}
	*vec_add(&names) = NULL;

	char *hint = names.count > 1 ? text_suggest(pattern, names.at) : xstrdup("it has none");

	log_error("the run has no signal named '%s'; %s%s", pattern, hint,
		  activity_is_partial(&analysis->activity) ? ", as a budget left commands untimed"
							   : "");
	free(hint);
	vec_free(&names);
	return -1;
}

static const struct gpuprof_column list_columns[] = {
	{"signal", GPUPROF_TYPE_TEXT},	  {"unit", GPUPROF_TYPE_TEXT},
	{"device", GPUPROF_TYPE_TEXT},	  {"mean", GPUPROF_TYPE_REAL},
	{"peak", GPUPROF_TYPE_REAL},	  {"shape", GPUPROF_TYPE_TEXT},
	{"host", GPUPROF_TYPE_TEXT},	  {"key", GPUPROF_TYPE_TEXT},
	{"asked_for", GPUPROF_TYPE_BOOL},
};

static int list_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		     void *context)
{
	const struct series_set *set = &((const struct signals *)state)->set;
	int status = 0;

	for (size_t i = 0; i < set->all.count && !status; i++) {
		const struct series *series = set->all.at[i];
		const struct gpuprof_device *device = series->device;
		const struct gpuprof_cell cells[LENGTH(list_columns)] = {
			cell_text(series->name),
			cell_text(series->unit),
			cell_text(device ? device->name : NULL),
			cell_real(series->outline->mean),
			cell_real(series->outline->peak),
			cell_text(series->outline->shape),
			cell_text(device ? device->host : NULL),
			cell_text(device ? device->key : NULL),
			cell_number(series->selected && analysis->pipeline->cut.signal),
		};

		status = is_known(analysis, series) ? each(context, cells) : 0;
	}
	return status;
}

static const struct gpuprof_column signal_columns[] = {
	{"signal", GPUPROF_TYPE_TEXT},	  {"start_ns", GPUPROF_TYPE_NS},
	{"duration_ns", GPUPROF_TYPE_NS}, {"value", GPUPROF_TYPE_REAL},
	{"unit", GPUPROF_TYPE_TEXT},	  {"device", GPUPROF_TYPE_TEXT},
};

static int signal_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		       void *context)
{
	return series_export(analysis, &((struct signals *)state)->set, each, context);
}

static void release(void *state)
{
	struct signals *signals = state;

	series_free(&signals->set);
	sketch_free(&signals->selection);
}

static const struct table tables[] = {
	TABLE("signal_list", "Signals", 0, list_columns, list_rows),
	TABLE("signals", "Signals in full", GPUPROF_TABLE_PER_RECORD, signal_columns, signal_rows),
};

const struct analyser signal_analyser = {
	sizeof(struct signals), .start = start,	 .feed = feed,	 .follow = follow,
	.finish = finish,	.free = release, TABLES(tables),
};
