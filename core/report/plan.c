/* Turns the settings into a cut, analysers and outputs, and checks them. */
#include "report/plan.h"

#include "base/log.h"
#include "host/text.h"
#include "report/rank_files.h"

#include <ctype.h>
#include <errno.h>

#define MOST_POINTS 1000000

static int add_output(struct report_plan *plan, const struct report_settings *settings,
		      const char *name, const char *origin)
{
	struct plugin *sink = registry_require(settings->plugins, KIND_SINK, name, origin);

	if (!sink)
		return -1;
	*vec_add(&plan->outputs) =
		(struct output){.sink = sink, .path = section_value(sink->section, "path")->text};
	return 0;
}

static int choose_outputs(struct report_plan *plan, const struct report_settings *settings)
{
	const struct value *sinks = section_value(settings->core, "sinks");
	string_vec names = {0};
	int status = 0;

	vec_each (format, settings->formats)
		status |= output_choose(vec_add(&plan->outputs), settings->plugins, *format);
	if (settings->formats->count)
		return status ? EXIT_USAGE : 0;
	text_split(sinks->text, NAME_SEPARATORS, &names);
	vec_each (name, &names) {
		if (strcasecmp(*name, "none") != 0)
			status |= add_output(plan, settings, *name, sinks->origin);
	}
	strings_free(&names);
	if (!status)
		return 0;
	return sinks->from_flag ? EXIT_USAGE : EXIT_FAILURE;
}

static bool is_chosen(const struct report_plan *plan, const struct plugin *sink)
{
	vec_each (output, &plan->outputs) {
		if (output->sink == sink)
			return true;
	}
	return false;
}

/* A file has settings for many commands, but a flag is meant for this one. --table is for all. */
static void warn_of_idle_flags(const struct report_plan *plan, const struct plugin *plugin)
{
	const struct section *section = plugin->section;

	if (!section || !plugin_is(plugin, KIND_SINK) || plugin_is(plugin, KIND_BACKEND) ||
	    plugin_is(plugin, KIND_ANALYSER) || plugin_is(plugin, KIND_IMPORTER) ||
	    is_chosen(plan, plugin))
		return;
	for (size_t i = 0; i < section->options.count; i++) {
		const struct value *value = &section->values[i];

		if (value->from_flag && section->options.at[i].type != GPUPROF_OPTION_TABLE)
			log_warning("%s has no effect without -f %s", value->origin, plugin->name);
	}
}

int report_plan_analysis(struct report_plan *plan, const struct report_settings *settings)
{
	const struct value *wanted = section_value(settings->core, "analysers");

	plan->max_memory = (uint64_t)section_value(settings->core, "max_memory")->number;
	plan->summaries = (enum summary_use)section_value(settings->core, "summaries")->number;
	plan->plugins = settings->plugins;
	if (registry_choose_analysers(settings->plugins, wanted, &plan->analysers) == 0)
		return 0;
	return wanted->from_flag ? EXIT_USAGE : EXIT_FAILURE;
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

/* Reads a rank. -1 if there is none. */
static int32_t take_rank(const char **text)
{
	const bool is_number = isdigit((unsigned char)(*text)[strspn(*text, " ")]);
	const uint64_t number = take_number(text);

	return is_number && !errno && number <= INT32_MAX ? (int32_t)number : -1;
}

static int plan_members(struct member_cut *cut, const struct section *pipeline)
{
	const struct value *rank = section_value(pipeline, "rank");
	const struct value *process = section_value(pipeline, "process");
	const char *text = rank->text;

	if (process->text && (process->number < 1 || process->number > INT32_MAX)) {
		log_error("%s: %s is not a pid", process->origin, process->text);
		return process->from_flag ? EXIT_USAGE : EXIT_FAILURE;
	}
	cut->pid = (int32_t)process->number;
	if (!text)
		return 0;
	cut->by_rank = true;
	cut->first_rank = cut->last_rank = take_rank(&text);
	if (*text == '-') {
		text++;
		cut->last_rank = take_rank(&text);
	}
	if (!*text && cut->first_rank >= 0 && cut->first_rank <= cut->last_rank)
		return 0;
	log_error("%s: '%s' is not a rank; give N or N-M, from 0, such as 3 or 0-7", rank->origin,
		  rank->text);
	return rank->from_flag ? EXIT_USAGE : EXIT_FAILURE;
}

static int plan_last(struct cut *cut, const struct section *pipeline)
{
	const struct value *last = section_value(pipeline, "last");
	const struct value *from = section_value(pipeline, "from");

	cut->last_ns = last->number;
	if (!last->text || (last->number && !from->text))
		return 0;
	if (from->text)
		log_error("%s and %s both say where the cut starts; give one", from->origin,
			  last->origin);
	else
		log_error("%s: a window must be longer than 0", last->origin);
	return last->from_flag ? EXIT_USAGE : EXIT_FAILURE;
}

static int plan_cut(struct report_plan *plan, const struct report_settings *settings)
{
	const struct value *from = section_value(settings->pipeline, "from");
	const struct value *to = section_value(settings->pipeline, "to");
	const struct value *points = section_value(settings->pipeline, "points");

	plan->cut = (struct cut){
		.from_ns = from->number,
		.to_ns = to->text ? to->number : INT64_MAX,
		.range = section_value(settings->pipeline, "range")->text,
		.match = section_value(settings->pipeline, "match")->text,
		.loop = section_value(settings->pipeline, "loop")->text,
		.signal = section_value(settings->pipeline, "signal")->text,
		.points = (size_t)points->number,
		.own_code = section_value(settings->core, "own_code")->text,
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
	return plan_iterations(&plan->cut, section_value(settings->pipeline, "iteration"));
}

int report_plan(struct report_plan *plan, const struct report_settings *settings,
		char *const *captures, size_t count)
{
	int status = plan_cut(plan, settings);

	if (!status)
		status = plan_last(&plan->cut, settings->pipeline);
	if (!status)
		status = plan_members(&plan->cut.members, settings->pipeline);
	if (!status)
		status = report_plan_analysis(plan, settings);
	if (!status)
		status = choose_outputs(plan, settings);
	if (!status)
		rank_outputs(plan, settings);
	for (size_t i = 0; i < settings->plugins->count && !status; i++)
		warn_of_idle_flags(plan, settings->plugins->at[i]);
	for (size_t i = 0; i < plan->outputs.count && !status; i++)
		status = check_output(plan, &plan->outputs.at[i], captures, count) ? EXIT_FAILURE
										   : 0;
	return status;
}

int report_plan_check_sinks(const struct report_plan *plan)
{
	vec_each (output, &plan->outputs) {
		if (output_check_options(output) < 0)
			return -1;
	}
	return 0;
}

void report_plan_free(struct report_plan *plan)
{
	vec_each (output, &plan->outputs)
		output_free(output);
	vec_free(&plan->outputs);
	vec_free(&plan->analysers);
	strings_free(&plan->paths);
}
