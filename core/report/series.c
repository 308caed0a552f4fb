/* Opens and closes the sinks that stay open, and makes a report of each window. */
#include "report/series.h"

#include "base/log.h"

int series_open(struct report_plan *plan, const struct gpuprof_series *series)
{
	vec_each (output, &plan->outputs) {
		struct plugin *plugin = output->sink;

		if (!plugin->sink.open)
			continue;
		plugin_forget_failure(plugin);

		const int status = plugin->sink.open(&plugin->host, series, &output->state);

		if (status)
			return log_error("%s: %s", plugin->name, plugin_failure(plugin, status));
		output->stays_open = true;
	}
	return 0;
}

/* Analyses a window, whose source it takes. Close the report either way. */
static int series_analyse(struct report *report, const struct report_plan *plan,
			  const struct window *window, const struct gap_debts *debts)
{
	struct cut cut = plan->cut;

	cut.from_ns = window->from_ns;
	cut.to_ns = window->to_ns;
	cut.last_ns = 0;
	cut.first_iteration = 0;
	cut.of_series = true;
	cut.adds_up = debts != NULL;
	cut.debts = debts;

	const int status = report_analyse(report, plan, window->source, &cut);

	if (window->to_ns != INT64_MAX)
		report->public.run_state =
			window->paused ? GPUPROF_RUN_PAUSED : GPUPROF_RUN_RECORDING;
	return status;
}

int series_write(struct report_plan *plan, const struct window *window, struct gap_debts *debts,
		 int standard_fd)
{
	struct report report;
	int status = series_analyse(&report, plan, window, debts);

	if (!status) {
		status = report_deliver(&report, plan, standard_fd);
		if (debts)
			gap_debts_renew(debts, &report.analysis.activity.gaps);
	}
	report_close(&report);
	return status;
}

void series_close(struct report_plan *plan)
{
	vec_each (output, &plan->outputs) {
		if (output->stays_open)
			output->sink->sink.close(output->state);
		output->stays_open = false;
	}
}
