/* The tables of signals. The main pass keeps an outline of each; export.c gives them in full. */
#include "analysis/signals/signals.h"
#include "analysis/signals/series.h"
#include "base/log.h"
#include "host/text.h"

#include <fnmatch.h>

struct signals {
	struct series_set set;
	int64_t window_ns;
	double bins_per_ns;
};

static void start(const struct analysis *analysis, void *state)
{
	struct signals *signals = state;

	signals->window_ns = MAX(pipeline_window_ns(analysis->pipeline), 1);
	/* A little less, so that the window's end is still in the last bin. */
	signals->bins_per_ns = SERIES_BINS * (1 - 1e-12) / (double)signals->window_ns;
}

static inline void add_area(void *context, struct series *series, int64_t from_ns, int64_t to_ns,
			    double value)
{
	const struct signals *signals = context;
	const double from = (double)MIN(from_ns, signals->window_ns) * signals->bins_per_ns;
	const double to = (double)MIN(to_ns, signals->window_ns) * signals->bins_per_ns;
	const int first = (int)from, last = (int)to;

	if (first >= last) {
		series->areas[first] += value * (to - from);
		return;
	}
	series->areas[first] += value * (first + 1 - from);
	series->areas[last] += value * (to - last);
	series->slopes[first + 1] += value;
	series->slopes[last] -= value;
}

/* A counter's samples do not overlap, so this loop is short but for a few of them. */
static void add_sample(void *context, struct series *series, int64_t from_ns, int64_t to_ns,
		       double value)
{
	const struct signals *signals = context;
	const double from = (double)MIN(from_ns, signals->window_ns) * signals->bins_per_ns;
	const double to = (double)MIN(to_ns, signals->window_ns) * signals->bins_per_ns;

	for (int bin = (int)from; bin <= (int)to; bin++) {
		const double share = MIN(to, bin + 1) - MAX(from, bin);

		series->areas[bin] += value * share;
		series->covers[bin] += share;
	}
}

static void feed(void *state, const struct gpuprof_record *const *records, size_t count)
{
	struct signals *signals = state;

	for (size_t i = 0; i < count; i++) {
		if (records[i]->kind == GPUPROF_COUNTER)
			series_take_sample(&signals->set, records[i], add_sample, signals);
	}
}

static void follow(void *state, const struct activity *activity)
{
	struct signals *signals = state;

	vec_each (action, &activity->actions)
		series_take_action(&signals->set, action, add_area, signals);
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
	return series->measure == MEASURE_COUNTER || !analysis->activity.sampled;
}

static void complete_part(struct series *part)
{
	double slope = 0;

	for (size_t bin = 0; bin < SERIES_BINS; bin++) {
		slope += part->slopes[bin];
		part->areas[bin] += slope;
		if (part->measure != MEASURE_COUNTER)
			part->covers[bin] = 1;
		part->sum->areas[bin] += part->areas[bin];
		part->sum->covers[bin] = MAX(part->sum->covers[bin], part->covers[bin]);
	}
}

static struct outline outline_of(const struct series *series)
{
	struct outline outline = {.peak = -INFINITY};
	double floor = 0, area = 0, cover = 0;

	for (size_t bin = 0; bin < SERIES_BINS; bin++) {
		if (series->covers[bin] <= 0)
			continue;
		outline.peak = fmax(outline.peak, series->areas[bin] / series->covers[bin]);
		floor = fmin(floor, series->areas[bin] / series->covers[bin]);
		area += series->areas[bin];
		cover += series->covers[bin];
	}
	outline.mean = area / cover;
	for (size_t bin = 0; bin < SERIES_BINS; bin++) {
		const double share =
			(series->areas[bin] / series->covers[bin] - floor) / (outline.peak - floor);
		const int digit = share > 1e-9 ? (int)MAX(lround(9 * MIN(share, 1)), 1) : 0;

		outline.shape[bin] = (char)(series->covers[bin] > 0 ? '0' + digit : ' ');
	}
	return outline;
}

static void finish(const struct analysis *analysis, void *state)
{
	struct signals *signals = state;
	const struct cut *cut = &analysis->pipeline->cut;
	const bool by_time = cut->from_ns || cut->to_ns < analysis->pipeline->source->wall_ns;

	series_release_held(&signals->set, signals->window_ns, add_sample, signals);
	vec_each (series, &signals->set.all) {
		if ((*series)->sum)
			complete_part(*series);
	}
	vec_each (item, &signals->set.all) {
		struct series *series = *item;

		series->outline = outline_of(series);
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
		  analysis->activity.sampled ? ", as a budget left commands untimed" : "");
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
			cell_real(series->outline.mean),
			cell_real(series->outline.peak),
			cell_text(series->outline.shape),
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
	series_free(&((struct signals *)state)->set);
}

static const struct table tables[] = {
	TABLE("signal_list", "Signals", 0, list_columns, list_rows),
	TABLE("signals", "Signals in full", GPUPROF_TABLE_PER_RECORD, signal_columns, signal_rows),
};

const struct analyser signal_analyser = {
	sizeof(struct signals), .start = start,	 .feed = feed,	 .follow = follow,
	.finish = finish,	.free = release, TABLES(tables),
};
