/* Why each device was idle, and what blocking calls waited for. activity.c works both out. */
#include "analysis/tables/tables.h"

static const struct gpuprof_column idle_columns[] = {
	{"device", GPUPROF_TYPE_TEXT},	{"busy_ns", GPUPROF_TYPE_NS},
	{"build_ns", GPUPROF_TYPE_NS},	{"call_ns", GPUPROF_TYPE_NS},
	{"range_ns", GPUPROF_TYPE_NS},	{"host_ns", GPUPROF_TYPE_NS},
	{"launch_ns", GPUPROF_TYPE_NS}, {"host", GPUPROF_TYPE_TEXT},
	{"key", GPUPROF_TYPE_TEXT},
};

static int idle_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		     void *context)
{
	const struct activity *activity = &analysis->activity;
	int status = 0;

	for (size_t i = 0; i < activity->devices.count && !status; i++) {
		const struct device_time *time = activity->devices.at[i];

		if (!time)
			continue;

		const bool known =
			analysis_sees_all(analysis) && activity_knows_gaps(activity, time);
		const struct gpuprof_cell cells[LENGTH(idle_columns)] = {
			cell_text(time->device->name),
			cell_if(known, (uint64_t)(time->busy_ns - time->unrecorded_busy_ns)),
			cell_if(known, (uint64_t)time->idle_ns[IDLE_BUILD]),
			cell_if(known, (uint64_t)time->idle_ns[IDLE_CALL]),
			cell_if(known, (uint64_t)time->idle_ns[IDLE_RANGE]),
			cell_if(known, (uint64_t)time->idle_ns[IDLE_HOST]),
			cell_if(known, (uint64_t)time->idle_ns[IDLE_LAUNCH]),
			cell_text(time->device->host),
			cell_text(time->device->key),
		};

		status = each(context, cells);
	}
	return status;
}

static const struct gpuprof_column wait_columns[] = {
	{"call", GPUPROF_TYPE_TEXT},	 {"waited_for", GPUPROF_TYPE_TEXT},
	{"category", GPUPROF_TYPE_TEXT}, {"count", GPUPROF_TYPE_COUNT},
	{"wait_ns", GPUPROF_TYPE_NS},
};

static int wait_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		     void *context)
{
	if (analysis->pipeline->cut.match || analysis->activity.sampled)
		return 0;

	wait_vec waits = waits_list(&analysis->activity.waits);
	int status = 0;

	for (size_t i = 0; i < waits.count && !status; i++) {
		const struct wait *wait = &waits.at[i];
		const struct gpuprof_cell cells[LENGTH(wait_columns)] = {
			cell_text(wait->call->name),
			cell_text(wait->command ? wait->command->name : NULL),
			cell_text(wait->command ? wait->command->category : NULL),
			cell_number(wait->count),
			cell_number((uint64_t)wait->total_ns),
		};

		status = each(context, cells);
	}
	vec_free(&waits);
	return status;
}

static const struct table tables[] = {
	TABLE("idle", "Why devices were idle", 0, idle_columns, idle_rows),
	TABLE("waits", "What blocking calls waited for", 0, wait_columns, wait_rows),
};

const struct analyser idle_analyser = {1, TABLES(tables)};
