/* The finding warm-up: compiling, autotuning and first use, before the steady step. */
#include "analysis/findings/judge.h"
#include "analysis/iterations/slow_causes.h"
#include "host/units.h"

#include <fnmatch.h>

#define LEAST_NS 100000000
/* A loop that starts later than this is not what the first records were preparing. */
#define MOST_RECORDS 300000

struct line_time {
	const struct gpuprof_stack *stack;
	double ns;
};

struct warm_up {
	const struct loop *loop;
	const struct gpuprof_process *process;
	int32_t tid; /* of the thread that drives the steps */
	struct gpuprof_record tuning; /* as a span, until it has been counted */
	struct coverage before; /* of the time before the loop */
	struct coverage compiling, in_steps; /* without builds: that time, and the first steps' */
	struct map lines; /* by site */
	struct line_time worst;
	size_t records;
	role_vec roles;
};

static bool names_compiling(const char *name)
{
	return name && (fnmatch("*compil*", name, FNM_CASEFOLD) == 0 ||
			fnmatch("*autotun*", name, FNM_CASEFOLD) == 0);
}

/* An interpreter compiles its own modules as it imports them. */
static bool is_compiling(const struct gpuprof_stack *stack)
{
	bool found = false;

	for (; stack; stack = stack->caller) {
		const struct gpuprof_location *frame = stack->location;

		if (frame->file && strstr(frame->file, "importlib"))
			found = false;
		else if (frame->flags & GPUPROF_LOCATION_SCRIPT)
			found |= names_compiling(frame->function);
	}
	return found;
}

static void blame(struct warm_up *warm_up, const struct gpuprof_stack *stack, double ns)
{
	struct line_time *line =
		map_get(&warm_up->lines, &stack->site, sizeof(void *), sizeof(*line), NULL);

	*line = (struct line_time){stack, line->ns + ns};
	warm_up->worst = line->ns > warm_up->worst.ns ? *line : warm_up->worst;
}

static void cover(struct warm_up *warm_up, const struct gpuprof_record *record, bool compiling)
{
	const struct gpuprof_record part = {
		.start_ns = record->start_ns,
		.duration_ns =
			MIN(record->duration_ns, warm_up->loop->start_ns - record->start_ns)};

	const int64_t from_ns = MAX(record->start_ns, warm_up->loop->start_ns);
	const int64_t to_ns = MIN(record->start_ns + record->duration_ns,
				  warm_up->loop->start_ns + warm_up->loop->warm_up_ns);

	if (compiling && to_ns > from_ns)
		coverage_add(&warm_up->in_steps,
			     &(struct gpuprof_record){.start_ns = from_ns,
						      .duration_ns = to_ns - from_ns});
	if (part.duration_ns <= 0)
		return;
	coverage_add(&warm_up->before, &part);
	if (compiling)
		coverage_add(&warm_up->compiling, &part);
}

static void take(struct warm_up *warm_up, const struct gpuprof_record *record)
{
	if (record->kind == GPUPROF_SAMPLE && record->stack && record->track->tid == warm_up->tid) {
		const bool compiling = is_compiling(record->stack);

		if (compiling)
			cover(warm_up, record, true);
		if (compiling || record->start_ns >= warm_up->loop->start_ns)
			blame(warm_up, record->stack, record->value);
	} else if (record->kind == GPUPROF_SPAN && record->track->process == warm_up->process &&
		   !record->track->device) {
		const enum role role = role_cached(&warm_up->roles, record->label);

		if (role == IS_BUILD && record->stack)
			blame(warm_up, record->stack, (double)record->duration_ns);
		/* A range that holds the loop too is the program's name for something else. */
		if (role == IS_BUILD ||
		    (role == IS_RANGE && names_compiling(record->label->name) &&
		     record->start_ns + record->duration_ns < warm_up->loop->end_ns))
			cover(warm_up, record, role == IS_RANGE);
	}
}

static int take_batch(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct warm_up *warm_up = context;

	for (size_t i = 0; i < count; i++) {
		if (warm_up->tuning.duration_ns &&
		    records[i]->start_ns >= warm_up->tuning.start_ns) {
			cover(warm_up, &warm_up->tuning, true);
			warm_up->tuning.duration_ns = 0;
		}
		take(warm_up, records[i]);
	}
	return (warm_up->records += count) > MOST_RECORDS;
}

static char *describe_compiling(int64_t ns, const struct tuning *tuning)
{
	const struct figure time = figure_time((double)ns);

	if (tuning->trials)
		return xprintf("Compiling and autotuning took %s at the start, with %s "
			       "timed trials.",
			       time.text, figure_count(tuning->trials).text);
	return xprintf("Compiling and loading kernels took %s at the start.", time.text);
}

static const struct iteration *slowest_of(const struct loop *loop)
{
	const struct iteration *slowest = loop->list.at;

	for (size_t i = 0; i < loop->warm_up; i++)
		slowest = loop->list.at[i].duration_ns > slowest->duration_ns ? &loop->list.at[i]
									      : slowest;
	return slowest;
}

/* Many slow steps, as when each has a size of its own, and not one with a few stragglers. */
static bool is_spread(const struct loop *loop)
{
	return loop->warm_up > 3 && slowest_of(loop)->duration_ns * 2 < loop->warm_up_ns;
}

/* Of many, the middle one shows what they have in common. */
static char *describe_steps(const struct judge *judge, const struct loop *loop, int64_t excess_ns)
{
	const struct iteration *example =
		is_spread(loop) ? &loop->list.at[loop->warm_up / 2] : slowest_of(loop);
	char *difference = slow_causes_describe(judge->analysis, example,
						&loop->list.at[loop->representative - 1],
						judge->model->iterations->device);
	char *steps = loop->warm_up > 1 ? xprintf("%s steps", figure_count(loop->warm_up).text)
					: xstrdup("step");
	char *text = xprintf("The first %s took %s more than steady ones; #%zu: %s.", steps,
			     figure_time((double)excess_ns).text,
			     (size_t)(example - loop->list.at) + 1, difference);

	free(difference);
	free(steps);
	return text;
}

/* Every program loads its kernels at their first use, so that alone must take much longer. */
static bool matters(const struct judge *judge, const struct warm_up *warm_up, int64_t cost_ns)
{
	const bool avoidable =
		(warm_up->compiling.total_ns + warm_up->in_steps.total_ns) * 2 >= cost_ns ||
		is_spread(warm_up->loop);

	return cost_ns >= LEAST_NS && cost_ns >= 2 * judge->start_up_ns &&
	       cost_ns >= judge->analysis->window_ns / (avoidable ? 10 : 3) &&
	       (double)cost_ns >= judge->model->steady_ns * judge->model->steady_count;
}

void judge_warm_up(const struct judge *judge)
{
	const struct step_model *model = judge->model;
	const struct loops *loops = &model->iterations->search.loops;
	const struct loop *loop = &loops->main;
	const struct node *call = model->graph.opener->call;
	const int64_t slow_ns =
		MAX(loop->warm_up_ns - (int64_t)(model->steady_ns * (double)loop->warm_up), 0);
	struct warm_up warm_up = {
		loop,
		model->iterations->process,
		call ? call->tid : 0,
		{.start_ns = loops->tuning.start_ns, .duration_ns = loops->tuning.total_ns}};

	pipeline_read_rank(judge->analysis->pipeline, warm_up.process, 0,
			   loop->start_ns + loop->warm_up_ns + 1, take_batch, &warm_up);
	map_free(&warm_up.lines);
	vec_free(&warm_up.roles);

	const int64_t excess_ns = MAX(slow_ns - warm_up.in_steps.total_ns, 0);
	const int64_t cost_ns = warm_up.before.total_ns + slow_ns, before_ns = cost_ns - excess_ns;

	if (!matters(judge, &warm_up, cost_ns))
		return;

	char *before = before_ns * 5 >= cost_ns ? describe_compiling(before_ns, &loops->tuning)
						: xstrdup("");
	char *steps = excess_ns * 5 >= cost_ns ? describe_steps(judge, loop, slow_ns) : xstrdup("");
	const bool shapes = is_spread(loop) && excess_ns > before_ns;

	findings_add(judge->analysis,
		     &(struct gpuprof_finding){
			     .id = "warm-up",
			     .text = findings_keep(judge->analysis,
						   xprintf("%s%s%s", before,
							   *before && *steps ? " " : "", steps)),
			     .advice = shapes ? "If each new size is compiled or planned for, pad "
						"to a few sizes. Leave these steps out of timings."
					      : "Keep the compiled kernels and tuning results from "
						"run to run, and leave this out of timings.",
			     .situation = shapes		 ? "steps"
					  : loops->tuning.trials ? "tuning"
								 : "compiling",
			     .cost_ns = cost_ns,
			     .name = model->graph.opener->label->name,
			     .start_ns = loops->tuning.trials && before_ns > excess_ns
						 ? loops->tuning.start_ns
						 : loop->start_ns,
			     .duration_ns =
				     loops->tuning.trials && before_ns > excess_ns
					     ? loops->tuning.total_ns
					     : MAX(loop->warm_up_ns, loop->list.at[0].duration_ns),
			     .device = model->iterations->device->name,
			     .stack = warm_up.worst.stack ? warm_up.worst.stack
							  : loops->tuning.example.stack,
		     });
	free(before);
	free(steps);
}
