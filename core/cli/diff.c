/* `gpuprof diff`: a report of the new run, with the old one beside it. */
#include "analysis/diff/diff.h"
#include "cli/cli.h"

#include "base/log.h"
#include "host/text.h"
#include "report/report.h"

#include <signal.h>
#include <unistd.h>

#define DEFAULT_THRESHOLD 0.10

/* Gives NAN if it is unset. Returns 0 or an exit status. */
static int read_threshold(const struct value *value, double *fraction)
{
	char *end = NULL;

	*fraction = value->text ? strtod(value->text, &end) / 100 : NAN;
	if (!end)
		return 0;

	const char *rest = end + strspn(end, " ");

	if (end > value->text && isfinite(*fraction) && *fraction >= 0 && !rest[*rest == '%'])
		return 0;
	log_error("%s: '%s' is not a percentage, such as 10%%", value->origin, value->text);
	return value->from_flag ? EXIT_USAGE : EXIT_FAILURE;
}

/* Whoever names the gate's parts wants it shut, so that brings a threshold with it. */
static int read_parts(const struct value *value, struct gate *gate)
{
	string_vec words = {0};
	int found = 0;

	if (!value->text)
		return 0;
	gate->parts = 0;
	text_split(value->text, ", ", &words);
	for (size_t i = 0; i < words.count && found >= 0; i++) {
		found = text_find(words.at[i], gate_part_names);
		gate->parts |= found >= 0 ? 1U << found : 0;
	}
	strings_free(&words);
	if (isnan(gate->fail_above))
		gate->fail_above = DEFAULT_THRESHOLD;
	if (found >= 0 && gate->parts)
		return 0;
	log_error("%s: '%s' is not a gate; give kernels, step, or kernels,step", value->origin,
		  value->text);
	return value->from_flag ? EXIT_USAGE : EXIT_FAILURE;
}

/* Both runs' warnings go into the new one's, which sinks show. */
static void gather_warnings(const struct report *old, struct report *new)
{
	vec_each (warning, &old->source->warnings.values)
		source_warn(new->source, "in the old run: %s", (const char *)map_key(*warning));
	if (old->source->complete != new->source->complete)
		source_warn(new->source, "the %s run is incomplete, so counts may differ",
			    old->source->complete ? "new" : "old");
}

static int compare(struct report_plan *plan, struct report *old, struct report *new,
		   const struct gate *gate)
{
	struct diff diff;

	diff_run(&diff, &old->analysis, &new->analysis, gate);
	gather_warnings(old, new);
	new->public.tables = new->analysis.tables.at;
	new->public.baseline = &old->public;

	int status = report_deliver(new, plan, STDOUT_FILENO);

	if (diff.failure)
		status = log_error("%s", diff.failure);
	diff_free(&diff);
	return status;
}

int subcommand_diff(struct context *context)
{
	char *const *paths = context->arguments.operands;
	struct report_plan plan = {0};
	struct report old = {0}, new = {0};
	struct gate gate = {NAN, GATE_KERNELS};

	if (context->arguments.operand_count != 2) {
		log_error("diff needs two captures: gpuprof diff OLD.gpuprof NEW.gpuprof");
		return EXIT_USAGE;
	}
	signal(SIGXFSZ, SIG_IGN);
	registry_warn_of_failures(&context->plugins);

	int status = read_threshold(section_value(context->core, "fail_above"), &gate.fail_above);

	if (!status)
		status = read_parts(section_value(context->core, "gate"), &gate);
	if (!status)
		status = report_plan(&plan, &context->reporting, paths, 2);
	if (!status &&
	    (report_open(&old, &plan, &paths[0], 1) < 0 ||
	     report_open(&new, &plan, &paths[1], 1) < 0 || compare(&plan, &old, &new, &gate) < 0))
		status = EXIT_FAILURE;
	report_close(&old);
	report_close(&new);
	report_plan_free(&plan);
	return status;
}
