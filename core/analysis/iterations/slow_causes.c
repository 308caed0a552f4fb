/* Compares a slow iteration with a usual one, by command and by cause of idleness. */
#include "analysis/iterations/slow_causes.h"

#include "host/text.h"
#include "host/units.h"

struct sum {
	const struct gpuprof_label *label;
	bool command;
	int64_t count, total_ns;
};

/* One iteration less another. */
struct balance {
	VEC(struct sum) sums; /* by label id */
	int64_t idle_ns[IDLE_CAUSES];
	const struct gpuprof_device *device;
	int64_t sign;
	struct activity activity;
};

static int weigh_batch(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct balance *balance = context;

	activity_feed(&balance->activity, records, count);
	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *span = records[i];
		const bool command = gpuprof_is_command(span);

		if (span->kind != GPUPROF_SPAN ||
		    (command && span->track->device != balance->device))
			continue;

		struct sum *sum = vec_slot(&balance->sums, span->label->id);

		*sum = (struct sum){span->label, command, sum->count + balance->sign,
				    sum->total_ns + balance->sign * span->duration_ns};
	}
	return 0;
}

static void weigh(struct balance *balance, const struct analysis *analysis,
		  const struct iteration *iteration, int64_t sign)
{
	struct activity *activity = &balance->activity;
	struct pipeline part;

	*activity = (struct activity){.process_count = analysis->activity.process_count};
	balance->sign = sign;
	pipeline_narrow(&part, analysis->pipeline, iteration->start_ns,
			iteration->start_ns + iteration->duration_ns);
	pipeline_read(&part, 0, INT64_MAX, weigh_batch, balance);
	activity_finish(activity, iteration->duration_ns);

	const struct device_time *time = *vec_slot(&activity->devices, balance->device->id);
	const bool known = time && analysis_sees_all(analysis);

	for (size_t cause = 0; known && cause < IDLE_CAUSES; cause++)
		balance->idle_ns[cause] += sign * time->idle_ns[cause];
	activity_free(activity);
	pipeline_close(&part);
}

/* What gained most time: of the commands, or else of the spans that have `role`. */
static struct sum largest(const struct balance *balance, bool command, enum role role)
{
	struct sum best = {0};

	vec_each (sum, &balance->sums) {
		if (sum->total_ns > best.total_ns && sum->command == command &&
		    (command || role_of(sum->label) == role))
			best = *sum;
	}
	return best;
}

static void describe_commands(const struct balance *balance, int64_t least_ns, uint32_t usual_count,
			      string_vec *parts)
{
	const struct sum top = largest(balance, true, IS_OTHER);
	int64_t count = 0, total_ns = 0;

	vec_each (sum, &balance->sums) {
		count += sum->command ? sum->count : 0;
		total_ns += sum->command ? sum->total_ns : 0;
	}
	/* A few brief commands more are worth naming only if nothing else is. */
	if (!top.label || (total_ns < least_ns && count * 10 <= (parts->count ? usual_count : 0)))
		return;

	const struct figure name = figure_name(top.label->name),
			    time = figure_time((double)top.total_ns);

	if (total_ns <= 0)
		strings_add(parts, xprintf("%s more command%s", figure_count((uint64_t)count).text,
					   count > 1 ? "s" : ""));
	else if (count > MAX(top.count, 0) || total_ns < least_ns)
		strings_add(parts,
			    xprintf("%s more command%s (+%s)", figure_count((uint64_t)count).text,
				    count > 1 ? "s" : "", figure_time((double)total_ns).text));
	else if (top.count > 0)
		strings_add(parts,
			    xprintf("%s more of %s (+%s)", figure_count((uint64_t)top.count).text,
				    name.text, time.text));
	else
		strings_add(parts, xprintf("%s took %s longer", name.text, time.text));
}

static char *describe_idle(const struct balance *balance, size_t cause)
{
	static const char *const places[IDLE_CAUSES] = {"builds", "runtime calls", "marked ranges",
							"the program's own code", "launch latency"};
	static const enum role roles[HOST_STATES] = {IS_BUILD, IS_CALL, IS_RANGE};
	const struct sum span =
		cause < HOST_STATES ? largest(balance, false, roles[cause]) : (struct sum){0};
	const bool named = span.label && span.total_ns >= balance->idle_ns[cause] / 2;

	return xprintf("idle %s longer in %s", figure_time((double)balance->idle_ns[cause]).text,
		       named ? figure_name(span.label->name).text : places[cause]);
}

char *slow_causes_describe(const struct analysis *analysis, const struct iteration *slow,
			   const struct iteration *usual, const struct gpuprof_device *device)
{
	const int64_t least_ns = MAX((slow->duration_ns - usual->duration_ns) / 4, 1);
	struct balance balance = {.device = device};
	string_vec parts = {0};

	if (analysis->activity.sampled)
		return xstrdup("the cause is not known, as a budget left commands untimed");
	weigh(&balance, analysis, slow, 1);
	weigh(&balance, analysis, usual, -1);
	for (size_t cause = 0; cause < IDLE_CAUSES; cause++) {
		if (balance.idle_ns[cause] >= least_ns)
			strings_add(&parts, describe_idle(&balance, cause));
	}
	describe_commands(&balance, least_ns, usual->commands, &parts);

	char *text = parts.count ? text_join((const char *const *)parts.at, "; ")
				 : xstrdup("nothing stands out");

	strings_free(&parts);
	vec_free(&balance.sums);
	return text;
}
