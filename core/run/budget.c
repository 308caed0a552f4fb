/* Parses --budget, and records what recording cost. */
#include "run/budget.h"

#include "base/log.h"
#include "capture/format/facts.h"

#include <ctype.h>
#include <inttypes.h>

/* What a traced call costs beside its two readings of the clock; docs/budget.md has the source. */
#define WRAPPER_NS 10

int32_t budget_parse(const struct value *setting)
{
	if (!setting->text)
		return 0;

	char *end = NULL;
	const double percent = strtod(setting->text, &end);

	end += strspn(end, " \t");
	if (!(isdigit((unsigned char)*setting->text) || *setting->text == '.') ||
	    (*end && strcmp(end, "%") != 0) || !(percent >= 0.01 && percent <= 100))
		return log_error("%s: '%s' is not a percentage from 0.01 to 100, such as 2%%",
				 setting->origin, setting->text);
	return (int32_t)(percent * 1e4 + 0.5);
}

static int64_t record_cost_ns(bool tsc)
{
	const int64_t records = 32;
	int64_t least_ns = INT64_MAX;

	for (int round = 0; round < 4; round++) {
		const int64_t start_ns = clock_ns();

		for (int64_t i = 0; i < 2 * records; i++)
			clock_ticks(tsc);

		const int64_t taken_ns = clock_ns() - start_ns;

		least_ns = MIN(least_ns, taken_ns);
	}
	return least_ns / records + WRAPPER_NS;
}

void budget_apply(struct session *session, int32_t ppm)
{
	session->budget_ppm = (uint32_t)ppm;
	session->record_ns = (uint32_t)record_cost_ns(session->tsc);
}

void budget_describe_start(byte_vec *facts, const struct session *session, const plugin_vec *probed)
{
	if (session->budget_ppm)
		facts_add(facts, "budget_ppm", "%u", session->budget_ppm);
	vec_each (plugin, probed) {
		if (!((*plugin)->backend.flags & GPUPROF_BACKEND_BUDGET))
			facts_add(facts, "unbudgeted", "%s", (*plugin)->name);
	}
}

void budget_describe_end(byte_vec *facts, const struct session *session)
{
	facts_add(facts, "spent_ns", "%" PRId64, session->spent_ns[false]);
	facts_add(facts, "avoidable_ns", "%" PRId64, session->spent_ns[true]);
}
