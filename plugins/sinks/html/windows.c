/* Chooses the stretches that the page shows in detail. */
#include "windows.h"

#include <inttypes.h>

#define MOST_SLOW 8
/* Jumping to a place shows a little more on each side, and a short one needs its surroundings. */
#define MARGIN_SHARE 8
#define LEAST_MARGIN_NS 1000000

enum column {
	START,
	DURATION,
	ITERATION,
	REPRESENTATIVE,
};

static const char *const columns[] = {"start_ns", "duration_ns", "iteration", "representative",
				      NULL};

static void add_window(struct windows *windows, const char *reason, const struct gpuprof_cell *row)
{
	const int64_t start_ns = row[START].as.integer, length_ns = row[DURATION].as.integer;
	const int64_t margin_ns = MAX(length_ns / MARGIN_SHARE, LEAST_MARGIN_NS);

	if (!row[START].present || windows->count == MAX_WINDOWS - 1)
		return;
	windows->all[windows->count++] = (struct window){
		.reason = reason,
		.iteration = row[ITERATION].as.integer,
		.start_ns = start_ns,
		.end_ns = start_ns + length_ns,
		.from_ns = MAX(start_ns - margin_ns, 0),
		.to_ns = start_ns + length_ns + margin_ns,
	};
}

struct listing {
	struct windows *windows;
	struct gpuprof_cell slowest[REPRESENTATIVE];
};

static int add_if_representative(void *context, const struct gpuprof_cell *row)
{
	struct listing *listing = context;

	if (row[REPRESENTATIVE].as.integer)
		add_window(listing->windows, "representative", row);
	else if (row[DURATION].as.integer > listing->slowest[DURATION].as.integer)
		memcpy(listing->slowest, row, sizeof(listing->slowest));
	return 0;
}

static int add_slow(void *context, const struct gpuprof_cell *row)
{
	struct windows *windows = context;

	if (windows->count <= MOST_SLOW)
		add_window(windows, "slow", row);
	return 0;
}

static int add_finding(void *windows, const struct gpuprof_cell *row)
{
	add_window(windows, "finding", row);
	return 0;
}

int windows_choose(struct windows *windows, const struct gpuprof_report *run)
{
	struct listing listing = {windows};
	int status = table_read(run, "iterations_list", columns, add_if_representative, &listing);

	if (!status)
		status = table_read(run, "iterations_slow", columns, add_slow, windows);
	/* None was slow enough to be called so. */
	if (windows->count == 1 &&
	    listing.slowest[DURATION].as.integer > windows->all->end_ns - windows->all->start_ns)
		add_window(windows, "slowest", listing.slowest);
	if (!status)
		status = table_read(run, "findings", columns, add_finding, windows);
	return status;
}

void windows_advance(struct windows *windows, int64_t now_ns)
{
	windows->quiet_until_ns = INT64_MAX;
	for (size_t i = 0; i < windows->count; i++) {
		if (windows->all[i].to_ns > now_ns &&
		    windows->all[i].from_ns < windows->quiet_until_ns)
			windows->quiet_until_ns = windows->all[i].from_ns;
	}
}

static bool touches(const struct window *window, const struct gpuprof_record *record)
{
	return record->start_ns < window->to_ns &&
	       record->start_ns + span_ns(record) >= window->from_ns;
}

static bool is_quiet(const struct windows *windows, const struct gpuprof_record *record)
{
	return record->start_ns + span_ns(record) < windows->quiet_until_ns;
}

void windows_survey(struct windows *windows, const struct gpuprof_record *record)
{
	if (is_quiet(windows, record))
		return;
	for (size_t i = 0; i < windows->count; i++)
		windows->all[i].events += touches(&windows->all[i], record);
}

/* None takes more than half of what is left, and the run's start takes the rest. */
void windows_share(struct windows *windows, uint64_t events)
{
	for (size_t i = 0; i < windows->count; i++) {
		windows->all[i].events = MIN(windows->all[i].events, events / 2);
		events -= windows->all[i].events;
	}
	windows->all[windows->count++] = (struct window){
		.reason = "start", .end_ns = INT64_MAX, .to_ns = INT64_MAX, .events = events};
}

bool windows_take(struct windows *windows, const struct gpuprof_record *record)
{
	bool taken = false;

	if (is_quiet(windows, record))
		return false;
	for (size_t i = 0; i < windows->count; i++) {
		struct window *window = &windows->all[i];

		if (!touches(window, record))
			continue;
		if (window->events) {
			window->events--;
			taken = true;
		} else {
			window->to_ns = record->start_ns;
		}
	}
	return taken;
}

bool windows_mark(const struct windows *windows, const struct gpuprof_record *record)
{
	for (size_t i = 0; i + 1 < windows->count; i++) {
		if (touches(&windows->all[i], record))
			return true;
	}
	return false;
}

void add_windows(struct buffer *json, const struct windows *windows, int64_t end_ns)
{
	buffer_add(json, "[");
	for (const struct window *window = windows->all; window < windows->all + windows->count;
	     window++) {
		if (window->to_ns <= window->from_ns)
			continue;
		json_comma(json);
		buffer_format(json,
			      "{\"reason\":\"%s\",\"iteration\":%" PRId64 ",\"start\":%" PRId64
			      ",\"end\":%" PRId64 ",\"from\":%" PRId64 ",\"to\":%" PRId64 "}",
			      window->reason, window->iteration, window->start_ns,
			      MIN(window->end_ns, end_ns), window->from_ns,
			      MIN(window->to_ns, end_ns));
	}
	buffer_add(json, "]");
}
