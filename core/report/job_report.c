/* Chooses between a job's summaries and its events, and gets the collectives for its clocks. */
#include "report/job_report.h"

#include "analysis/collectives/clocks.h"
#include "analysis/collectives/gather.h"
#include "base/log.h"
#include "capture/read/summary_blocks.h"
#include "report/builtin.h"
#include "summary/tables.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Up to these, the events take a few seconds, and give every rank's signals. */
#define FEW_CAPTURES 32
#define FEW_RECORDS 10000000

static bool holds_collectives(const struct source *source)
{
	vec_each (block, &source->blocks) {
		if (block->header.flags & BLOCK_HAS_COLLECTIVES)
			return true;
	}
	return false;
}

/* From a source of its own, since a source that has been read can no longer be moved. */
static void align_by_events(struct source *source, const struct report_plan *plan,
			    char *const *paths)
{
	struct source *twin = report_open_source(plan, paths, source->captures.count);
	struct pipeline pipeline = {0};
	part_vec parts = {0};

	if (!twin)
		return;
	source_limit_memory(twin, plan->max_memory);
	if (pipeline_open(&pipeline, twin, &(struct cut){.to_ns = INT64_MAX}) == 0) {
		struct gatherer *gatherer = gather_start(&pipeline);

		progress_begin("aligning hosts");
		pipeline_read(&pipeline, 0, INT64_MAX, gather_feed, gatherer);
		progress_end();
		gather_finish(gatherer, &parts);
		clocks_refine(source, &parts);
	}
	parts_free(&parts);
	pipeline_close(&pipeline);
	source_close(twin);
}

void job_align(struct source *source, const struct report_plan *plan, char *const *paths)
{
	part_vec parts = {0};

	if (source->clock_count < 2)
		return;
	if (plan->summaries != SUMMARIES_NEVER && summaries_read_parts(source, &parts))
		clocks_refine(source, &parts);
	else if (holds_collectives(source))
		align_by_events(source, plan, paths);
	parts_free(&parts);
	source_warn_of_clocks(source);
}

static bool is_whole(const struct cut *cut)
{
	return !cut->from_ns && !cut->last_ns && cut->to_ns == INT64_MAX && !cut->range &&
	       !cut->match && !cut->first_iteration && !cut->loop && !cut->signal && !cut->points &&
	       !cut->own_code && !members_are_cut(&cut->members);
}

bool job_wants_summaries(const struct report_plan *plan, char *const *paths, size_t count)
{
	int64_t all = 0;

	if (plan->summaries == SUMMARIES_NEVER || count < 2 || !is_whole(&plan->cut))
		return false;
	for (size_t i = 0; i < count; i++) {
		const int fd = open(paths[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		const int64_t records = summary_records(fd);

		if (fd >= 0)
			close(fd);
		if (records < 0 && fd >= 0 &&
		    (plan->summaries == SUMMARIES_ALWAYS || count > FEW_CAPTURES))
			log_note("%s has no summary, so all events are read; `gpuprof pack` may "
				 "add one",
				 paths[i]);
		if (records < 0)
			return false;
		all += MIN(records, FEW_RECORDS + 1);
	}
	return plan->summaries == SUMMARIES_ALWAYS || count > FEW_CAPTURES || all > FEW_RECORDS;
}

struct report *job_events(struct report *report)
{
	if (!report->events) {
		report->events = xcalloc(1, sizeof(*report->events));
		report->events_failed =
			report_open_events(report->events, report->plan, report->paths,
					   report->source->captures.count) < 0;
	}
	return report->events_failed ? NULL : report->events;
}

/* `name` is the table's. */
static int rows_from_events(const struct analysis *analysis, void *name, gpuprof_row_fn each,
			    void *context)
{
	const struct report *events = job_events(CONTAINER_OF(analysis, struct report, analysis));

	return events ? analysis_rows(&events->analysis, analysis_table(&events->analysis, name),
				      each, context)
		      : -EIO;
}

int job_open_summaries(struct report *report)
{
	const struct report_plan *plan = report->plan;
	struct analysis *analysis = &report->analysis;

	job_align(report->source, plan, report->paths);
	if (pipeline_open(&report->pipeline, report->source, &plan->cut) < 0)
		return -1;
	analyser_host_start(&report->added, &plan->analysers);
	analysis_start(analysis, &report->pipeline, builtin_analysers);
	summaries_feed(&report->summaries, analysis);
	analysis_finish(analysis, summaries_fill, &report->summaries);
	analyser_host_finish(&report->added, analysis, &report->public);
	analyser_host_warn_of_missing(report->source, plan->plugins);
	summaries_finish(&report->summaries, analysis);
	report->defers_to_events = true;
	vec_each (bound, &analysis->bound) {
		const struct gpuprof_table *table = &bound->table.public;

		if (treatment_of(table->name, table->flags) == TREAT_READ)
			*bound = (struct bound_table){{*table, rows_from_events},
						      (void *)table->name};
	}
	if (report->summaries.obstacle)
		log_note("all events are read, since the summaries will not do: %s",
			 report->summaries.obstacle);
	return report->summaries.obstacle != NULL;
}

static bool is_part_of_job(const struct source_capture *capture)
{
	struct map ranks = {0};

	vec_each (item, &capture->processes.values) {
		const int32_t rank = ((const struct source_process *)*item)->public.rank;

		if (rank >= 0)
			map_get(&ranks, &rank, sizeof(rank), 0, NULL);
	}

	const size_t count = MAX(ranks.values.count, (size_t)(capture->rank >= 0));

	map_free(&ranks);
	return count && count != (size_t)capture->job_size;
}

void job_summarise(const struct report_plan *plan, char *path, uint64_t max_size)
{
	const struct cut whole = {.to_ns = INT64_MAX, .for_summary = true};
	struct source *source = plan->summaries == SUMMARIES_NEVER ? NULL : source_open(&path, 1);
	struct report report;

	if (!source)
		return;
	if (!is_part_of_job(source->captures.at[0])) {
		source_close(source);
		return;
	}

	const size_t known_warnings = source->warnings.values.count;

	if (report_analyse(&report, plan, source, &whole) == 0)
		summary_write(&report.analysis, known_warnings, max_size);
	report_close(&report);
}
