/* Names the metrics, and reads their values from a report's tables. docs/live.md lists them. */
#include "metrics.h"

#include "host/tables.h"

/* The families of the groups that come from `tally`. */
enum {
	COUNT,
	TIME,
	LOW,
	HIGH,
	BYTES
};

#define BOUNDS(stem) \
	{stem "_low_seconds_total", "Sum of the lower 95% bounds of the estimated time."}, \
	{ \
		stem "_high_seconds_total", "Sum of the upper 95% bounds of the estimated time." \
	}

static const struct group groups[GROUPS] = {
	[RUN] = {{0},
		 {{"observed_seconds_total", "Time that the figures cover."},
		  {"lost_records_total", "Records that could not be recorded."},
		  {"traced_seconds_total",
		   "The part of the observed time that a budget has traced."}}},
	[KERNELS] = {{"kernel"},
		     {{"kernel_launches_total", "Launches of a kernel that have ended."},
		      {"kernel_seconds_total", "Time of a kernel on its devices."},
		      BOUNDS("kernel")}},
	[TRANSFERS] = {{"direction"},
		       {{"transfers_total", "Transfers that have ended."},
			{"transfer_seconds_total", "Time of transfers."},
			BOUNDS("transfer"),
			{"transfer_bytes_total", "Size of transfers."}}},
	[CALLS] = {{"call"},
		   {{"calls_total", "Calls to a runtime that have returned."},
		    {"call_seconds_total", "Time of calls to a runtime."},
		    BOUNDS("call")}},
	[RANGES] = {{"range"},
		    {{"ranges_total", "Marked ranges that have ended."},
		     {"range_seconds_total", "Time of marked ranges on the host."},
		     BOUNDS("range")}},
	[ERRORS] = {{"call", "error"}, {{"errors_total", "Calls and commands that failed."}}},
	[DEVICES] = {{"device", "key", "host"},
		     {{"device_busy_seconds_total", "Time in which a device ran a command."},
		      BOUNDS("device_busy")}},
	[LINES] = {{"line"},
		   {{"line_device_seconds_total", "Traced time of the work that a line gave."},
		    {"line_idle_seconds_total",
		     "Traced time for which a line kept devices idle."}}},
	[WINDOW] = {{0},
		    {{"window_seconds", "Length of the window that the gauges describe."},
		     {"running", "1 while the run goes on."},
		     {"paused", "1 while recording is paused."}}},
	[LOAD] = {{"device", "key", "host"},
		  {{"device_busy_ratio", "Share of the window in which a device ran a command."}}},
	[STEP] = {{0},
		  {{"step_seconds", "Duration of a steady step of the main loop."},
		   {"step_longest_seconds", "Duration of the window's longest step."},
		   {"step_busy_ratio", "Share of a usual step in which the device works."},
		   {"window_steps", "Steps in the window."},
		   {"window_slow_steps", "Steps in the window that were far slower than usual."}}},
	[FINDINGS] = {{"id", "line"},
		      {{"finding", "1 for each problem that the window shows."},
		       {"finding_step_cost_seconds", "What a problem costs in a steady step."}}},
	[SAMPLES] = {{"signal", "device", "key"},
		     {{"signal_value", "Mean of a sampled signal that has no base unit."},
		      {"signal_ratio", "Mean of a sampled share."},
		      {"signal_bytes", "Mean of a sampled size."},
		      {"signal_watts", "Mean of a sampled power."},
		      {"signal_hertz", "Mean of a sampled frequency."},
		      {"signal_celsius", "Mean of a sampled temperature."}}},
};

static const char *text_of(const struct gpuprof_cell *cell)
{
	return cell->present ? cell->as.text : "";
}

static bool is_true(const struct gpuprof_cell *cell)
{
	return cell->present && cell->as.integer;
}

/* The first cells of `row` are the values of the group's labels. */
static struct series *series_of(struct metrics *metrics, enum group_id id,
				const struct gpuprof_cell *row, bool estimate)
{
	const char *values[MOST_LABELS] = {0};

	for (size_t i = 0; i < MOST_LABELS && groups[id].labels[i]; i++)
		values[i] = text_of(&row[i]);
	return series_get(&metrics->sets[id], &groups[id], values, estimate,
			  groups[id].labels[0] && id != TRANSFERS ? metrics->most_names : SIZE_MAX);
}

/* Adds whole numbers to the families from `first` on. What was not measured stays absent. */
static void add_cells(struct series *series, size_t first, const struct gpuprof_cell *cells,
		      size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (cells[i].present)
			series_add(series, first + i, (double)MAX(cells[i].as.integer, 0));
	}
}

static int add_run(void *context, const struct gpuprof_cell *row)
{
	struct metrics *metrics = context;

	metrics->window_ns = (double)row[0].as.integer;
	add_cells(series_of(metrics, RUN, row, false), 0, row, 1);
	add_cells(series_of(metrics, RUN, row, false), 2, &row[row[1].present], 1);
	add_cells(series_of(metrics, WINDOW, row, false), 0, row, 1);
	return 0;
}

/* No cut applies to losses, so each report has those from the run's start. */
static int add_lost(void *context, const struct gpuprof_cell *row)
{
	struct series *series = series_of(context, RUN, row, false);

	series_add(series, 1, MAX((double)row[0].as.integer - series->values[1], 0));
	return 0;
}

static int add_tally(void *context, const struct gpuprof_cell *row)
{
	static const struct {
		const char *category;
		enum group_id id;
	} categories[] = {
		{GPUPROF_CATEGORY_KERNEL, KERNELS}, {GPUPROF_CATEGORY_API, CALLS},
		{GPUPROF_CATEGORY_HOST, RANGES},    {GPUPROF_CATEGORY_H2D, TRANSFERS},
		{GPUPROF_CATEGORY_D2H, TRANSFERS},  {GPUPROF_CATEGORY_D2D, TRANSFERS},
	};
	const bool estimate = is_true(&row[2]);

	for (size_t i = 0; i < LENGTH(categories); i++) {
		const enum group_id id = categories[i].id;

		if (strcmp(text_of(&row[1]), categories[i].category) != 0)
			continue;

		struct series *series = series_of(context, id, &row[id == TRANSFERS], estimate);

		add_cells(series, COUNT, &row[3], estimate ? HIGH + 1 : TIME + 1);
		add_cells(series, BYTES, &row[3 + BYTES], id == TRANSFERS);
	}
	return 0;
}

static int add_error(void *context, const struct gpuprof_cell *row)
{
	add_cells(series_of(context, ERRORS, row, false), 0, &row[2], 1);
	return 0;
}

static int add_device(void *context, const struct gpuprof_cell *row)
{
	struct metrics *metrics = context;
	const bool estimate = is_true(&row[3]);

	add_cells(series_of(metrics, DEVICES, row, estimate), 0, &row[4], estimate ? 3 : 1);
	add_cells(series_of(metrics, DEVICES, row, estimate), 0, &row[7], 1);
	if (row[4].present && metrics->window_ns > 0)
		series_add(series_of(metrics, LOAD, row, estimate), 0,
			   MIN((double)row[4].as.integer / metrics->window_ns, 1));
	return 0;
}

static int add_line(void *context, const struct gpuprof_cell *row)
{
	if (!is_true(&row[1]) && !is_true(&row[2]) && !is_true(&row[3]))
		return 0;

	struct series *series = series_of(context, LINES, row, false);

	add_cells(series, 0, &row[1], 1);
	add_cells(series, 0, &row[2], 2);
	return 0;
}

static int add_step(void *context, const struct gpuprof_cell *row)
{
	struct series *series = series_of(context, STEP, row, false);

	add_cells(series, 0, row, 2);
	add_cells(series, 3, &row[2], 2);
	if (row[4].present && is_true(&row[5]))
		series_add(series, 2, (double)row[4].as.integer / (double)row[5].as.integer);
	return 0;
}

static int add_finding(void *context, const struct gpuprof_cell *row)
{
	struct series *series = series_of(context, FINDINGS, row, false);

	series_add(series, 0, !series->present[0]);
	add_cells(series, 1, &row[2], 1);
	return 0;
}

/* Means do not add up, so those past the limit are left out. */
static int add_sample(void *context, const struct gpuprof_cell *row)
{
	static const struct {
		const char *unit;
		size_t family;
		double factor;
	} units[] = {{"%", 1, 0.01},  {"B", 2, 1}, {"W", 3, 1},
		     {"MHz", 4, 1e6}, {"C", 5, 1}, {NULL, 0, 1}};
	struct metrics *metrics = context;
	size_t i = 0;

	if (!row[5].present || metrics->sets[SAMPLES].names.values.count >= metrics->most_names)
		return 0;
	while (units[i].unit && strcmp(units[i].unit, text_of(&row[4])) != 0)
		i++;

	struct series *series = series_of(metrics, SAMPLES, row, is_true(&row[3]));

	if (!series->present[units[i].family])
		series_add(series, units[i].family, row[5].as.real * units[i].factor);
	return 0;
}

static int note_unfinished(void *context, const struct gpuprof_cell *row)
{
	((struct metrics *)context)->in_progress = true;
	return 0;
}

static const struct table_reader readers[] = {
	{"run", add_run, {"window_ns", "traced_ns"}},
	{"lost", add_lost, {"records"}},
	{"tally",
	 add_tally,
	 {"name", "category", "estimate", "count", "total_ns", "total_low_ns", "total_high_ns",
	  "bytes"}},
	{"errors", add_error, {"call", "error", "count"}},
	{"devices",
	 add_device,
	 {"name", "key", "host", "estimate", "busy_ns", "busy_low_ns", "busy_high_ns", "late_ns"}},
	{"code", add_line, {"place", "kernel_ns", "transfer_ns", "idle_ns"}},
	{"iterations",
	 add_step,
	 {"steady_ns", "max_ns", "count", "slow_count", "busy_ns", "period_ns"}},
	{"findings", add_finding, {"id", "place", "step_cost_ns"}},
	{"counters", add_sample, {"name", "device", "device_key", "estimate", "unit", "mean"}},
	{"unfinished", note_unfinished, {"name"}},
};

/* A device without a command in a window has no row, and was idle unless one is yet to come. */
static void add_idle_devices(struct metrics *metrics)
{
	struct map *loads = &metrics->sets[LOAD].series;

	vec_each (name, &metrics->sets[DEVICES].names.values) {
		const char *labels = map_key(*name);

		if (!map_find(&metrics->sets[LOAD].names, labels, strlen(labels)))
			series_add(
				map_get(loads, labels, strlen(labels), sizeof(struct series), NULL),
				0, 0);
	}
}

int metrics_add(struct metrics *metrics, const struct gpuprof_report *report)
{
	for (enum group_id id = WINDOW; id < GROUPS; id++)
		series_free(&metrics->sets[id]);
	metrics->in_progress = false;

	const int status = tables_read(report, readers, LENGTH(readers), metrics);
	struct series *window = series_of(metrics, WINDOW, NULL, false);

	series_add(window, 1, report->run_state != GPUPROF_RUN_OVER);
	series_add(window, 2, report->run_state == GPUPROF_RUN_PAUSED);
	if (report->run_state == GPUPROF_RUN_RECORDING && metrics->window_ns > 0 &&
	    !metrics->in_progress)
		add_idle_devices(metrics);
	return status;
}

void metrics_print(struct buffer *out, const struct metrics *metrics, const char *common_labels)
{
	for (enum group_id id = 0; id < GROUPS; id++)
		series_print(out, &metrics->sets[id], &groups[id], common_labels);
}

bool metrics_have_label(const char *name)
{
	for (enum group_id id = 0; id < GROUPS; id++) {
		for (size_t i = 0; i < MOST_LABELS && groups[id].labels[i]; i++) {
			if (strcmp(groups[id].labels[i], name) == 0)
				return true;
		}
	}
	return strcmp(name, "estimate") == 0;
}

void metrics_free(struct metrics *metrics)
{
	for (enum group_id id = 0; id < GROUPS; id++)
		series_free(&metrics->sets[id]);
}
