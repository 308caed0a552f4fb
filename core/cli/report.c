#include "cli/report.h"

#include "analysis/analysis.h"
#include "base/log.h"
#include "base/text.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SCHEMA 1

struct report {
	struct gpuprof_report public;
	struct analysis analysis;
	bool warnings_read; /* by the sink that is writing */
};

static int add_output(struct report_plan *plan, const struct context *context, const char *name,
		      const char *origin)
{
	struct plugin *sink = registry_require(&context->plugins, ROLE_SINK, name, origin);

	if (!sink)
		return -1;
	*vec_add(&plan->outputs) =
		(struct output){.sink = sink, .path = section_value(sink->section, "path")->text};
	return 0;
}

static int choose_outputs(struct report_plan *plan, const struct context *context)
{
	const struct value *sinks = section_value(context->core, "sinks");
	string_vec names = {0};
	int status = 0;

	vec_each (format, &context->arguments.formats)
		status |= output_choose(vec_add(&plan->outputs), &context->plugins, *format);
	if (context->arguments.formats.count)
		return status ? EXIT_USAGE : 0;
	text_split(sinks->text, NAME_SEPARATORS, &names);
	vec_each (name, &names) {
		if (strcasecmp(*name, "none") != 0)
			status |= add_output(plan, context, *name, sinks->origin);
	}
	strings_free(&names);
	if (!status)
		return 0;
	return sinks->from_flag ? EXIT_USAGE : EXIT_FAILURE;
}

static int check_output(const struct report_plan *plan, struct output *output,
			char *const *captures, size_t count)
{
	if (output_check(output) < 0)
		return -1;
	for (size_t i = 0; i < count; i++) {
		if (output_collides(output, captures[i]))
			return log_error("the %s report would overwrite the capture %s",
					 output->sink->name, captures[i]);
	}
	for (const struct output *other = plan->outputs.at; other < output; other++) {
		if ((other->target && output_collides(output, other->target)) ||
		    (output->target && output_collides(other, output->target)))
			return log_error("two reports would be written to %s", output->path);
	}
	return 0;
}

int report_plan(struct report_plan *plan, const struct context *context, char *const *captures,
		size_t count)
{
	const struct value *from = section_value(context->pipeline, "from");
	const struct value *to = section_value(context->pipeline, "to");

	plan->cut = (struct cut){
		.from_ns = from->number,
		.to_ns = to->text ? to->number : INT64_MAX,
		.range = section_value(context->pipeline, "range")->text,
		.match = section_value(context->pipeline, "match")->text,
	};
	if (plan->cut.from_ns >= plan->cut.to_ns) {
		log_error("%s: the cut ends at %s, which is not after its start at %s", to->origin,
			  to->text, from->text ? from->text : "0");
		return EXIT_USAGE;
	}

	int status = choose_outputs(plan, context);

	for (size_t i = 0; i < plan->outputs.count && !status; i++)
		status = check_output(plan, &plan->outputs.at[i], captures, count) ? EXIT_FAILURE
										   : 0;
	return status;
}

static struct report *report_of(const struct gpuprof_report *public)
{
	return CONTAINER_OF(public, struct report, public);
}

static const struct gpuprof_table *find_table(const struct gpuprof_report *public, const char *name)
{
	const struct gpuprof_table *const *table = public->tables;

	while (*table && strcmp((*table)->name, name) != 0)
		table++;
	return *table;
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
	return pipeline_read(report_of(public)->analysis.pipeline, from_ns, to_ns, each, context);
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

static int write_output(struct report *report, struct output *output, int standard_fd)
{
	if (output_open(output, standard_fd) < 0)
		return -1;
	output_lend(output, &report->public);
	describe_terminal(&report->public);
	/* Not for a pipe either: what reads it may be writing to the terminal. */
	if (output->target)
		progress_begin("writing");

	const int status = output->sink->sink.write(&output->sink->host, &report->public);

	progress_end();
	return output_close(output, status);
}

static int write_outputs(struct report_plan *plan, struct pipeline *pipeline, int standard_fd)
{
	struct report report = {.public = {.size = sizeof(report.public),
					   .schema = SCHEMA,
					   .table = find_table,
					   .rows = read_rows,
					   .records = read_records}};
	bool shown = false, missed = false;
	int status = 0;

	analysis_run(&report.analysis, pipeline);
	report.public.tables = report.analysis.tables.at;
	vec_each (output, &plan->outputs) {
		report.warnings_read = false;
		status |= write_output(&report, output, standard_fd);
		shown |= report.warnings_read && !output->target;
		missed |= !report.warnings_read;
	}
	/* A format with no place for warnings must not hide that figures are missing. */
	vec_each (warning, &pipeline->source->warnings.values) {
		if (missed && !shown)
			log_warning("%s", (const char *)map_key(*warning));
	}
	plan->warned = shown || missed;
	analysis_free(&report.analysis);
	return status;
}

int report_write(struct report_plan *plan, char *const *captures, size_t count, int standard_fd)
{
	struct source *source = source_open(captures, count);
	struct pipeline pipeline;

	if (!source)
		return -1;

	int status = pipeline_open(&pipeline, source, &plan->cut);

	if (!status)
		status = write_outputs(plan, &pipeline, standard_fd);
	pipeline_close(&pipeline);
	source_close(source);
	return status;
}

void report_plan_free(struct report_plan *plan)
{
	vec_each (output, &plan->outputs)
		output_free(output);
	vec_free(&plan->outputs);
}

int command_report(struct context *context)
{
	const struct arguments *arguments = &context->arguments;
	struct report_plan plan = {0};

	if (!arguments->operand_count) {
		log_error("report needs a capture: gpuprof report FILE.gpuprof");
		return EXIT_USAGE;
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	registry_warn_of_failures(&context->plugins);

	int status = report_plan(&plan, context, arguments->operands, arguments->operand_count);

	if (!status &&
	    report_write(&plan, arguments->operands, arguments->operand_count, STDOUT_FILENO) < 0)
		status = EXIT_FAILURE;
	report_plan_free(&plan);
	return status;
}
