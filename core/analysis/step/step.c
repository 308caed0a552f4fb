/* Builds the model of the steady step, and makes the table `critical_path`. */
#include "analysis/step/step.h"

#include "analysis/step/host_profile.h"
#include "host/places.h"

/* A loop with less of the kernels than this does not speak for the program. */
#define LEAST_SHARE 0.25
/* So many of the costliest commands are replayed at twice their speed. */
#define HALVED 8

enum part_kind {
	PART_COMMAND,
	PART_CALL,
	PART_LATENCY,
	PART_HOST, /* plus enum host_work */
};

/* All the nodes' time of one kind and name. */
struct part {
	enum part_kind kind;
	const struct gpuprof_label *label; /* of a command or a call */
	const struct node *longest;
	int64_t total_ns, critical_ns;
};

/* Many brief kernels may be only its set-up. */
static bool speaks_for_the_program(const struct iterations *iterations,
				   const struct device_time *device)
{
	const struct loops *loops = &iterations->search.loops;

	return loops->only_marks || iterations_share(iterations) >= LEAST_SHARE ||
	       (loops->main.covered.kernels && loops->main.busy_ns >= device->busy_ns / 2);
}

static void finish(const struct analysis *analysis, void *state)
{
	struct step_model *model = state;
	struct iterations *iterations = analysis_state(analysis, &iteration_analyser);
	const struct loop *loop = &iterations->search.loops.main;
	const struct activity *activity = &analysis->activity;

	model->iterations = iterations;
	model->known =
		loop->count && analysis_sees_all(analysis) &&
		activity_knows_gaps(activity, activity->devices.at[iterations->device->id]) &&
		speaks_for_the_program(iterations, activity->devices.at[iterations->device->id]) &&
		graph_build(&model->graph, analysis, iterations);
	if (!model->known)
		return;
	model->path = replay_critical_path(&model->graph);
	for (size_t i = 0; i < model->graph.nodes.count; i++)
		model->path_ns += (double)(model->path[i].gap_ns + model->path[i].own_ns);
	model->steady_ns = loop_steady_ns(loop);
	model->replayed_ns = replay(&model->graph, NULL);
	model->steady_count = (double)(loop->count - loop->warm_up);
}

/* The graph's steps may be a little slower or faster than the loop's mean. */
static double scaled(const struct step_model *model, double ns)
{
	const double ratio = model->steady_ns / model->replayed_ns;

	return ns * (ratio < 1.25 ? ratio : 1);
}

double step_gain_ns(const struct step_model *model, const struct mend *mend)
{
	return scaled(model, model->replayed_ns - replay(&model->graph, mend));
}

int64_t step_spread_ns(const struct step_model *model, int64_t example_ns, int64_t cost_ns)
{
	const struct loop *loop = model->known ? &model->iterations->search.loops.main : NULL;

	if (!loop || example_ns < loop->start_ns + loop->warm_up_ns || example_ns >= loop->end_ns)
		return 0;
	return llround(MIN((double)cost_ns / model->steady_count, model->steady_ns));
}

static void add_part(struct map *parts, struct part add)
{
	const uintptr_t key[] = {add.kind, (uintptr_t)add.label};
	struct part *part = map_get(parts, key, sizeof(key), sizeof(*part), NULL);
	const struct node *old = part->longest;

	add.total_ns += part->total_ns;
	add.critical_ns += part->critical_ns;
	if (old && old->timing.own_ns >= add.longest->timing.own_ns)
		add.longest = old;
	*part = add;
}

static int by_time(const void *left, const void *right)
{
	const struct part *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->critical_ns != b->critical_ns)
		return COMPARE(b->critical_ns, a->critical_ns);
	return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns)
					  : COMPARE(a->longest, b->longest);
}

static struct map parts_of(const struct step_model *model)
{
	const struct graph *graph = &model->graph;
	struct map parts = {0};

	vec_each (node, &graph->nodes) {
		const struct critical *critical = step_critical(model, node);

		if (!node_is_command(node)) {
			add_part(&parts,
				 (struct part){PART_CALL, node->label, node, 0, critical->own_ns});
			add_part(&parts, (struct part){PART_HOST + node->work, NULL, node, 0,
						       critical->gap_ns});
		} else if (node >= graph->opener) {
			const int64_t own_ns = node < graph->closer ? node->timing.own_ns : 0;

			add_part(&parts, (struct part){PART_COMMAND, node->label, node, own_ns,
						       critical->own_ns});
			add_part(&parts,
				 (struct part){PART_LATENCY, NULL, node, 0, critical->gap_ns});
		}
	}
	vec_sort(&parts.values, by_time);
	return parts;
}

static void halve(const struct node *node, struct timing *timing, const void *label)
{
	if (node->label == label && node_is_command(node))
		timing->own_ns /= 2;
}

/* A collective's time may be that of waiting for another rank, which no faster kernel shortens. */
static bool is_worth_halving(const struct map *parts, const struct part *part)
{
	size_t costlier = 0;

	if (part->kind != PART_COMMAND || role_is_collective(part->label))
		return false;
	for (size_t i = 0; i < parts->values.count && costlier < HALVED; i++)
		costlier += ((const struct part *)parts->values.at[i])->total_ns > part->total_ns;
	return part->total_ns > 0 && costlier < HALVED;
}

struct host_part {
	const struct step_model *model;
	enum host_work work;
};

static bool is_critical_work(const struct node *call, const void *context)
{
	const struct host_part *part = context;

	return call->work == part->work && step_critical(part->model, call)->gap_ns > 0;
}

static const struct gpuprof_stack *stack_of(const struct step_model *model, const struct part *part)
{
	const struct host_part host = {model, part->kind - PART_HOST};

	if (part->kind >= PART_HOST)
		return host_profile_of(&model->graph, is_critical_work, &host).stack;
	return part->label ? part->longest->stack : NULL;
}

static const struct gpuprof_column columns[] = {
	{"category", GPUPROF_TYPE_TEXT},  {"name", GPUPROF_TYPE_TEXT},
	{"critical_ns", GPUPROF_TYPE_NS}, {"share", GPUPROF_TYPE_REAL},
	{"device_ns", GPUPROF_TYPE_NS},	  {"gain_if_halved_ns", GPUPROF_TYPE_NS},
	{"place", GPUPROF_TYPE_TEXT},
};

static const char *category_of(const struct part *part)
{
	if (!part->label)
		return part->kind == PART_LATENCY ? "latency" : GPUPROF_CATEGORY_HOST;
	return part->kind == PART_COMMAND && role_is_collective(part->label)
		       ? GPUPROF_CATEGORY_COLLECTIVE
		       : part->label->category;
}

/* Each takes a replay, and sinks read the table more than once. */
static double gain_if_halved_ns(struct step_model *model, const struct gpuprof_label *label)
{
	bool added = false;
	double *gain_ns =
		map_get(&model->gains, &label->id, sizeof(label->id), sizeof(*gain_ns), &added);

	if (added)
		*gain_ns = step_gain_ns(model, &(struct mend){halve, label});
	return *gain_ns;
}

static int part_row(struct step_model *model, const struct part *part, bool halved,
		    gpuprof_row_fn each, void *context)
{
	static const char *const names[] = {NULL,	NULL,	 "launch latency",
					    "own code", "input", "stalls"};
	const double steps = (double)model->graph.steps;
	const double share = (double)MAX(part->critical_ns, 0) / MAX(model->path_ns, 1);
	const double gain_ns = halved ? gain_if_halved_ns(model, part->label) : 0;
	const struct gpuprof_stack *stack = stack_of(model, part);
	char *place = stack ? location_place(stack->site) : NULL;
	const struct gpuprof_cell cells[LENGTH(columns)] = {
		cell_text(category_of(part)),
		cell_text(part->label ? part->label->name : names[part->kind]),
		cell_number((uint64_t)llround(scaled(model, share * model->replayed_ns))),
		cell_real(share),
		cell_if(part->kind == PART_COMMAND, (uint64_t)((double)part->total_ns / steps)),
		cell_if(halved, (uint64_t)MAX(gain_ns, 0)),
		cell_text(place),
	};
	const int status = each(context, cells);

	free(place);
	return status;
}

static int rows(const struct analysis *analysis, void *state, gpuprof_row_fn each, void *context)
{
	struct step_model *model = state;
	struct map parts = model->known ? parts_of(model) : (struct map){0};
	int status = 0;

	for (size_t i = 0; i < parts.values.count && !status; i++) {
		const struct part *part = parts.values.at[i];

		if (part->critical_ns > 0 || part->total_ns > 0)
			status = part_row(model, part, is_worth_halving(&parts, part), each,
					  context);
	}
	map_free(&parts);
	return status;
}

static void release(void *state)
{
	struct step_model *model = state;

	graph_free(&model->graph);
	free(model->path);
	map_free(&model->gains);
}

static const struct table tables[] = {
	TABLE("critical_path", "The critical path of a steady step", 0, columns, rows),
};

const struct analyser step_analyser = {sizeof(struct step_model), .finish = finish, .free = release,
				       TABLES(tables)};
