#include "report/report.h"

#include "analysis/iterations/iterations.h"
#include "base/log.h"
#include "host/text.h"
#include "report/rank_files.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SCHEMA 1
#define MOST_POINTS 1000000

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

/* Reads a whole number and the blanks around it. 0 if there is none. */
static uint64_t take_number(const char **text)
{
	char *end = NULL;

	*text += strspn(*text, " ");
	if (!isdigit((unsigned char)**text))
		return 0;
	errno = 0;

	const uint64_t number = strtoull(*text, &end, 10);

	*text = end + strspn(end, " ");
	return errno ? 0 : number;
}

static int plan_iterations(struct cut *cut, const struct value *value)
{
	const char *text = value->text;

	if (!text)
		return 0;
	cut->first_iteration = cut->last_iteration = take_number(&text);
	if (*text == '-') {
		text++;
		cut->last_iteration = take_number(&text);
	}
	if (!*text && cut->first_iteration && cut->first_iteration <= cut->last_iteration)
		return 0;
	log_error("%s: '%s' is not an iteration; give N or N-M, from 1, such as 5 or 5-8",
		  value->origin, value->text);
	return value->from_flag ? EXIT_USAGE : EXIT_FAILURE;
}

static int plan_cut(struct report_plan *plan, const struct context *context)
{
	const struct value *from = section_value(context->pipeline, "from");
	const struct value *to = section_value(context->pipeline, "to");
	const struct value *points = section_value(context->pipeline, "points");

	plan->cut = (struct cut){
		.from_ns = from->number,
		.to_ns = to->text ? to->number : INT64_MAX,
		.range = section_value(context->pipeline, "range")->text,
		.match = section_value(context->pipeline, "match")->text,
		.signal = section_value(context->pipeline, "signal")->text,
		.points = (size_t)points->number,
	};
	if (plan->cut.from_ns >= plan->cut.to_ns) {
		log_error("%s: the cut ends at %s, which is not after its start at %s", to->origin,
			  to->text, from->text ? from->text : "0");
		return EXIT_USAGE;
	}
	if (points->text && (points->number < 1 || points->number > MOST_POINTS)) {
		log_error("%s: %s points are not possible; give 1 to %d", points->origin,
			  points->text, MOST_POINTS);
		return points->from_flag ? EXIT_USAGE : EXIT_FAILURE;
	}
	return plan_iterations(&plan->cut, section_value(context->pipeline, "iteration"));
}

int report_plan(struct report_plan *plan, const struct context *context, char *const *captures,
		size_t count)
{
	int status = plan_cut(plan, context);

	if (!status)
		status = choose_outputs(plan, context);
	if (!status && plan->of_one_rank && share_outputs(plan, context, &plan->paths) < 0)
		status = EXIT_USAGE;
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

int report_open(struct report *report, const struct cut *cut, char *const *captures, size_t count)
{
	struct pipeline *pipeline = &report->pipeline;

	*report = (struct report){.public = {.size = sizeof(report->public),
					     .schema = SCHEMA,
					     .table = find_table,
					     .rows = read_rows,
					     .records = read_records},
				  .source = source_open(captures, count)};
	if (!report->source || pipeline_open(pipeline, report->source, cut) < 0 ||
	    (cut->first_iteration && iterations_cut(pipeline) < 0))
		return -1;
	analysis_run(&report->analysis, pipeline);
	report->public.tables = report->analysis.tables.at;
	return signals_check(&report->analysis);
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

void report_close(struct report *report)
{
	analysis_free(&report->analysis);
	pipeline_close(&report->pipeline);
	if (report->source)
		source_close(report->source);
}

int report_write(struct report_plan *plan, char *const *captures, size_t count, int standard_fd)
{
	struct report report;
	int status = report_open(&report, &plan->cut, captures, count);

	if (!status)
		status = report_deliver(&report, plan, standard_fd);
	report_close(&report);
	return status;
}

void report_plan_free(struct report_plan *plan)
{
	vec_each (output, &plan->outputs)
		output_free(output);
	vec_free(&plan->outputs);
	strings_free(&plan->paths);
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
