/* The host of sinks, struct gpuprof_report: analyses captures and writes each output. */
#include "report/report.h"

#include "analysis/iterations/iterations.h"
#include "analysis/signals/signals.h"
#include "base/log.h"
#include "import/import.h"
#include "report/builtin.h"
#include "report/job_report.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SCHEMA 1

static struct report *report_of(const struct gpuprof_report *public)
{
	return CONTAINER_OF(public, struct report, public);
}

static const struct gpuprof_table *find_table(const struct gpuprof_report *public, const char *name)
{
	return analysis_table(&report_of(public)->analysis, name);
}

static int read_rows(const struct gpuprof_report *public, const struct gpuprof_table *table,
		     gpuprof_row_fn each, void *context)
{
	report_of(public)->warnings_read |= strcmp(table->name, "warnings") == 0;
	return analysis_rows(&report_of(public)->analysis, table, each, context);
}

static int read_records(const struct gpuprof_report *public, int64_t from_ns, int64_t to_ns,
			gpuprof_batch_fn each, void *context)
{
	struct report *report = report_of(public);

	if (report->defers_to_events)
		report = job_events(report);
	return report ? pipeline_read(report->analysis.pipeline, from_ns, to_ns, each, context)
		      : -EIO;
}

static void describe_terminal(struct gpuprof_report *public)
{
	const char *no_colour = getenv("NO_COLOR"), *kind = getenv("TERM");
	struct winsize size = {0};

	public->terminal_width = public->terminal_height = 0;
	public->colour = false;
	if (!isatty(fileno(public->out)))
		return;
	ioctl(fileno(public->out), TIOCGWINSZ, &size);
	public->terminal_width = size.ws_col ? size.ws_col : 80;
	public->terminal_height = size.ws_row;
	public->colour = !(no_colour && *no_colour) && !(kind && strcmp(kind, "dumb") == 0);
}

/* A sink that adds windows up must not miss one because its file cannot be made just now. */
static void write_nowhere(struct report *report, const struct output *output)
{
	struct gpuprof_report *public = &report->public;

	public->path = NULL;
	public->out =
		output->stays_open && !output->siblings.count ? fopen("/dev/null", "we") : NULL;
	if (!public->out)
		return;
	describe_terminal(public);
	output->sink->sink.window(output->state, public);
	fclose(public->out);
}

static int write_output(struct report *report, struct output *output, int standard_fd)
{
	if (output_open(output, standard_fd) < 0) {
		write_nowhere(report, output);
		return -1;
	}
	output_lend(output, &report->public);
	describe_terminal(&report->public);
	/* Not for a pipe either: what reads it may be writing to the terminal. */
	if (output->target)
		progress_begin("writing");

	const struct gpuprof_sink *sink = &output->sink->sink;
	const int status = output->stays_open ? sink->window(output->state, &report->public)
					      : sink->write(&output->sink->host, &report->public);

	progress_end();
	return output_close(output, status);
}

struct source *report_open_source(const struct report_plan *plan, char *const *paths, size_t count)
{
	int *imported = import_for_report(plan->plugins, paths, count);
	struct source *source = imported ? source_open_with(paths, imported, count) : NULL;

	free(imported);
	return source;
}

static void begin(struct report *report, const struct report_plan *plan, struct source *source)
{
	*report = (struct report){.public = {.size = sizeof(report->public),
					     .schema = SCHEMA,
					     .table = find_table,
					     .rows = read_rows,
					     .records = read_records},
				  .source = source,
				  .plan = plan};
	if (source)
		source_limit_memory(source, plan->max_memory);
}

int report_analyse(struct report *report, const struct report_plan *plan, struct source *source,
		   const struct cut *cut)
{
	struct pipeline *pipeline = &report->pipeline;

	begin(report, plan, source);
	if (!source)
		return -1;
	if (pipeline_open(pipeline, report->source, cut) < 0 ||
	    (cut->first_iteration && iterations_cut(pipeline) < 0))
		return -1;
	analyser_host_start(&report->added, &plan->analysers);
	analysis_run(&report->analysis, pipeline, builtin_analysers, analyser_host_feed,
		     &report->added);
	analyser_host_finish(&report->added, &report->analysis, &report->public);
	if (plan->plugins)
		analyser_host_warn_of_missing(report->source, plan->plugins);
	/* What the user has named may come in another window. */
	if (cut->of_series)
		return 0;
	return iterations_check(&report->analysis) < 0 ? -1 : signals_check(&report->analysis);
}

int report_open_events(struct report *report, const struct report_plan *plan, char *const *captures,
		       size_t count)
{
	struct source *source = report_open_source(plan, captures, count);

	if (source)
		job_align(source, plan, captures);
	return report_analyse(report, plan, source, &plan->cut);
}

int report_open(struct report *report, const struct report_plan *plan, char *const *captures,
		size_t count)
{
	if (job_wants_summaries(plan, captures, count)) {
		begin(report, plan, source_open_brief(captures, count));
		report->paths = captures;

		const int status = report->source ? job_open_summaries(report) : -1;

		if (status <= 0)
			return status;
		report_close(report);
	}
	return report_open_events(report, plan, captures, count);
}

int report_deliver(struct report *report, struct report_plan *plan, int standard_fd)
{
	bool shown = false, missed = false;
	int status = 0;

	vec_each (output, &plan->outputs) {
		report->warnings_read = false;
		status |= write_output(report, output, standard_fd);
		shown |= report->warnings_read && !output->target;
		missed |= !report->warnings_read;
	}
	/* A format with no place for warnings must not hide that figures are missing. */
	vec_each (warning, &report->source->warnings.values) {
		if (missed && !shown)
			log_warning("%s", (const char *)map_key(*warning));
	}
	plan->warned = shown || missed;
	return status;
}

static void close_one(struct report *report)
{
	summaries_free(&report->summaries);
	analyser_host_free(&report->added);
	analysis_free(&report->analysis);
	pipeline_close(&report->pipeline);
	if (report->source)
		source_close(report->source);
}

void report_close(struct report *report)
{
	if (report->events)
		close_one(report->events);
	free(report->events);
	close_one(report);
}

int report_write(struct report_plan *plan, char *const *captures, size_t count, int standard_fd)
{
	struct report report;
	int status = report_open(&report, plan, captures, count);

	if (!status)
		status = report_deliver(&report, plan, standard_fd);
	report_close(&report);
	return status;
}
