/* Lists the core's analysers. To add one, write a struct analyser and list it here. */
#include "report/builtin.h"

#include "analysis/code/code.h"
#include "analysis/collectives/collectives.h"
#include "analysis/diff/diff.h"
#include "analysis/findings/findings.h"
#include "analysis/findings/hang.h"
#include "analysis/findings/job.h"
#include "analysis/findings/judge.h"
#include "analysis/iterations/iterations.h"
#include "analysis/signals/signals.h"
#include "analysis/stats/range_estimates.h"
#include "analysis/step/step.h"
#include "analysis/tables/tables.h"

/* In the order in which their tables are shown. The losses come late, to have every warning. */
const struct analyser *const builtin_analysers[] = {
	&range_estimator, /* it has no table, and must be the first */
	&run_analyser,
	&tally_analyser,
	&rank_analyser,
	&collective_analyser,
	&total_analyser,
	&device_analyser,
	&idle_analyser,
	&finding_analyser,
	&code_analyser,
	&hang_analyser,
	&counter_analyser,
	&signal_analyser,
	&error_analyser,
	&overhead_analyser,
	&iteration_analyser,
	&step_analyser,
	&judge_analyser,
	&property_analyser,
	&job_analyser,
	&unrecorded_analyser,
	&loss_analyser,
	&event_analyser,
	NULL,
};

const char *const *builtin_table_names(void)
{
	static VEC(const char *) names;

	if (!names.count) {
		for (size_t i = 0; builtin_analysers[i]; i++) {
			for (size_t j = 0; j < builtin_analysers[i]->table_count; j++)
				*vec_add(&names) = builtin_analysers[i]->tables[j].public.name;
		}
		for (size_t i = 0; i < LENGTH(diff_tables); i++)
			*vec_add(&names) = diff_tables[i].public.name;
		*vec_add(&names) = line_diff_table.public.name;
		*vec_add(&names) = NULL;
	}
	return names.at;
}
