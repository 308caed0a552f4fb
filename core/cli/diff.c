/* `gpuprof diff`: a report of the new run, with the old one beside it. */
#include "analysis/diff/diff.h"
#include "cli/cli.h"

#include "base/log.h"
#include "host/units.h"
#include "report/report.h"

#include <signal.h>
#include <unistd.h>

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
		   double fail_above)
{
	struct diff diff;

	diff_run(&diff, &old->analysis, &new->analysis, fail_above);
	gather_warnings(old, new);
	new->public.tables = new->analysis.tables.at;
	new->public.baseline = &old->public;

	int status = report_deliver(new, plan, STDOUT_FILENO);

	if (diff_failed(&diff) && diff.regressions)
		status = log_error("%s%s regressed by more than %g%%",
				   figure_name(diff_worst(&diff)).text,
				   diff.regressions > 1 ? " and others" : "", 100 * fail_above);
	else if (diff_failed(&diff))
		status = log_error(
			"--fail-above has nothing to judge: the %s run has no timed command",
			diff.totals_ns[0] ? "new" : "old");
	diff_free(&diff);
	return status;
}

int subcommand_diff(struct context *context)
{
	char *const *paths = context->arguments.operands;
	struct report_plan plan = {0};
	struct report old = {0}, new = {0};
	double fail_above = NAN;

	if (context->arguments.operand_count != 2) {
		log_error("diff needs two captures: gpuprof diff OLD.gpuprof NEW.gpuprof");
		return EXIT_USAGE;
	}
	signal(SIGXFSZ, SIG_IGN);
	registry_warn_of_failures(&context->plugins);

	int status = read_threshold(section_value(context->core, "fail_above"), &fail_above);

	if (!status)
		status = report_plan(&plan, &context->reporting, paths, 2);
	if (!status && (report_open(&old, &plan, &paths[0], 1) < 0 ||
			report_open(&new, &plan, &paths[1], 1) < 0 ||
			compare(&plan, &old, &new, fail_above) < 0))
		status = EXIT_FAILURE;
	report_close(&old);
	report_close(&new);
	report_plan_free(&plan);
	return status;
}
