/* Each device's busy time, and the most commands that it ran at once. */
#include "analysis/collectives/collectives.h"
#include "analysis/stats/estimates.h"
#include "analysis/tables/tables.h"
#include "capture/read/late_work.h"
#include "host/heap.h"

static inline bool is_earlier(const int64_t *a, const int64_t *b)
{
	return *a < *b;
}

DEFINE_HEAP(time_heap, int64_t, is_earlier)

struct usage {
	const struct gpuprof_device *device;
	uint64_t commands, timed;
	struct coverage busy;
	struct time_heap ends; /* of the commands in progress */
	size_t peak;
	const struct gpuprof_track *track;
	bool several_tracks;
	uint32_t lowest_rank, highest_rank; /* plus 1; 0 for none */
	struct estimate estimate;
};

struct devices {
	VEC(struct usage) usage; /* by device id */
};

static void add_running(struct usage *usage, const struct gpuprof_record *span)
{
	/* Most commands follow one that has ended. */
	if (usage->ends.count == 1 && usage->ends.at[0] <= span->start_ns) {
		usage->ends.at[0] = span->start_ns + span->duration_ns;
		return;
	}
	while (usage->ends.count && usage->ends.at[0] <= span->start_ns)
		time_heap_pop(&usage->ends);
	time_heap_push(&usage->ends, span->start_ns + span->duration_ns);
	usage->peak = MAX(usage->peak, usage->ends.count);
}

/* Returns the usage of the track's device. */
static struct usage *note_track(struct devices *devices, const struct gpuprof_track *track)
{
	struct usage *usage = vec_slot(&devices->usage, track->device->id);
	const uint32_t rank = (uint32_t)track->process->rank + 1;

	usage->device = track->device;
	usage->several_tracks |= usage->track && usage->track != track;
	usage->track = track;
	if (rank && (!usage->lowest_rank || rank < usage->lowest_rank))
		usage->lowest_rank = rank;
	usage->highest_rank = MAX(usage->highest_rank, rank);
	return usage;
}

static void feed(void *state, const struct gpuprof_record *const *records, size_t count)
{
	struct usage *usage = NULL;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *span = records[i];

		if (!gpuprof_is_command(span))
			continue;
		if (!usage || usage->track != span->track)
			usage = note_track(state, span->track);
		usage->commands++;
		if (span->flags & GPUPROF_UNTIMED)
			continue;
		usage->timed++;
		coverage_add(&usage->busy, span);
		if (span->duration_ns)
			add_running(usage, span);
	}
}

static int compare_usage(const void *left, const void *right)
{
	const struct usage *a = left, *b = right;

	if (!a->device || !b->device)
		return !a->device - !b->device;
	return a->lowest_rank != b->lowest_rank ? COMPARE(a->lowest_rank, b->lowest_rank)
						: COMPARE(a->device->id, b->device->id);
}

static void finish(const struct analysis *analysis, void *state)
{
	struct devices *devices = state;

	vec_each (item, &tally_strata(analysis)->values) {
		const struct stratum *stratum = *item;

		if (stratum->device)
			estimate_merge(&vec_slot(&devices->usage, stratum->device->id)->estimate,
				       &stratum->estimate);
	}
	/* Times add up to the busy time only if commands never overlap, which a sample cannot show.
	 */
	vec_each (usage, &devices->usage) {
		const struct estimate *unseen =
			usage->device ? tally_unseen_work(analysis, usage->device) : NULL;

		usage->estimate.unknown |= usage->several_tracks || usage->peak > 1;
		if (unseen && usage->timed == usage->commands)
			usage->estimate = *unseen;
	}
	vec_sort(&devices->usage, compare_usage);
}

static const struct gpuprof_column columns[] = {
	{"name", GPUPROF_TYPE_TEXT},	  {"busy_ns", GPUPROF_TYPE_NS},
	{"idle_ns", GPUPROF_TYPE_NS},	  {"peak_concurrency", GPUPROF_TYPE_COUNT},
	{"commands", GPUPROF_TYPE_COUNT}, {"host", GPUPROF_TYPE_TEXT},
	{"key", GPUPROF_TYPE_TEXT},	  {"estimate", GPUPROF_TYPE_BOOL},
	{"busy_low_ns", GPUPROF_TYPE_NS}, {"busy_high_ns", GPUPROF_TYPE_NS},
	{"waiting_ns", GPUPROF_TYPE_NS},  {"ranks", GPUPROF_TYPE_TEXT},
	{"late_ns", GPUPROF_TYPE_NS},
};

/* "3", or "0-7". */
static struct figure ranks_of(const struct usage *usage)
{
	struct figure ranks = {""};

	if (usage->lowest_rank < usage->highest_rank)
		snprintf(ranks.text, sizeof(ranks.text), "%u-%u", usage->lowest_rank - 1,
			 usage->highest_rank - 1);
	else if (usage->lowest_rank)
		snprintf(ranks.text, sizeof(ranks.text), "%u", usage->lowest_rank - 1);
	return ranks;
}

/* The time that a device was recorded for, and how long its commands ran outside that. */
struct recorded {
	int64_t length_ns, outside_ns;
};

/* The processes of other devices may have been paused for a different time. */
static struct recorded recorded_of(const struct analysis *analysis,
				   const struct gpuprof_device *device)
{
	const struct device_time *time = activity_device(&analysis->activity, device);

	if (!time)
		return (struct recorded){analysis->window_ns};
	return (struct recorded){analysis_recorded_ns(analysis, &time->unrecorded),
				 time->unrecorded_busy_ns};
}

/* An estimate may come out longer than the time that there was. */
static struct gpuprof_cell within(struct recorded recorded, struct gpuprof_cell busy)
{
	busy.as.integer = MIN(MAX(busy.as.integer - recorded.outside_ns, 0), recorded.length_ns);
	return busy;
}

/* It is of all measured commands, so it cannot go with a selection or an estimate. */
static struct gpuprof_cell late_of(const struct pipeline *pipeline, const struct usage *usage)
{
	const struct cut *cut = &pipeline->cut;

	if (!cut->adds_up || cut->match || cut->range || usage->estimate.skipped)
		return cell_if(false, 0);
	return cell_number(
		(uint64_t)late_work_ns(&pipeline->source->captures.at[0]->facts, usage->device));
}

static int rows(const struct analysis *analysis, void *state, gpuprof_row_fn each, void *context)
{
	const struct devices *devices = state;
	int status = 0;

	for (size_t i = 0; i < devices->usage.count && !status; i++) {
		const struct usage *usage = &devices->usage.at[i];

		if (!usage->device)
			continue;

		const uint64_t measured_ns = (uint64_t)usage->busy.total_ns;
		const struct recorded recorded = recorded_of(analysis, usage->device);
		const struct gpuprof_cell busy =
			within(recorded, cell_total(usage->timed, measured_ns, &usage->estimate));
		const struct gpuprof_cell waiting =
			collectives_waiting(analysis, usage->device->host, usage->device->key);
		const int64_t timed_ns = within(recorded, cell_number(measured_ns)).as.integer;
		const struct figure ranks = ranks_of(usage);
		const struct gpuprof_cell cells[LENGTH(columns)] = {
			cell_text(usage->device->name),
			busy,
			/* Commands that do not match kept it busy too. */
			cell_if(busy.present && !analysis->pipeline->cut.match,
				(uint64_t)(recorded.length_ns - busy.as.integer)),
			cell_if(usage->timed && !usage->estimate.skipped, usage->peak),
			cell_count(usage->commands, &usage->estimate),
			cell_text(usage->device->host),
			cell_text(usage->device->key),
			cell_number(usage->estimate.skipped > 0),
			within(recorded, cell_low(measured_ns, &usage->estimate)),
			within(recorded, cell_high(measured_ns, &usage->estimate)),
			cell_if(waiting.present, (uint64_t)MIN(waiting.as.integer, timed_ns)),
			cell_text(*ranks.text ? ranks.text : NULL),
			late_of(analysis->pipeline, usage),
		};

		status = each(context, cells);
	}
	return status;
}

static void release(void *state)
{
	struct devices *devices = state;

	vec_each (usage, &devices->usage)
		vec_free(&usage->ends);
	vec_free(&devices->usage);
}

static const struct table tables[] = {TABLE("devices", "Devices", 0, columns, rows)};

const struct analyser device_analyser = {
	sizeof(struct devices), .feed_apart = feed, .finish = finish,
	.free = release,	TABLES(tables),
};
