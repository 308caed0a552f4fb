/* Chooses the steps for the graph, and reads their calls, commands and samples. */
#include "analysis/step/graph.h"
#include "analysis/step/host_profile.h"
#include "host/tables.h"

#include <gpuprof/vocabulary.h>

/* Each replay visits them all. */
#define USUAL_COMMANDS 12000
#define MOST_COMMANDS ((size_t)100000)
#define USUAL_NS INT64_C(10000000000)
#define MOST_STEPS 256
#define MOST_GLIMPSES 100000
#define LARGE_BYTES (1 << 20)

struct reader {
	struct graph *graph;
	const struct iterations *iterations;
	VEC(int64_t) call_ends; /* by track id */
	role_vec roles;
	byte_vec loaders; /* for stack_is_in_loader */
	size_t calls, early_commands;
	uint64_t pinned_bytes;
	int64_t pinned_ns;
};

/* The longest stretch after the warm-up, without any slow step unless those recur. */
static void choose_steps(struct graph *graph, const struct iterations *iterations)
{
	const struct loop *loop = &iterations->search.loops.main;
	const size_t end = loop->list.count - 1, length = MAX(loop->pattern.length, 1);
	const size_t slow = iterations->recurrences[RECURRING_SLOW].every;
	size_t cycle = slow ? slow : MAX(iterations->recurrences[RECURRING_WORK].every, 1);
	size_t best = 0, count = 0;

	for (size_t first = loop->warm_up, i = first; i < end; i++) {
		if (loop->list.at[i + 1].after_gap ||
		    loop->list.at[i].duration_ns >
			    (loop_stalls_recur(loop) ? loop->once_ns : loop->slow_ns)) {
			first = i + 1;
		} else if (i + 1 - first > count) {
			best = first;
			count = i + 1 - first;
		}
	}
	cycle = cycle > count || cycle * length > MOST_COMMANDS ? 1 : cycle;

	const size_t brief = (size_t)(USUAL_NS / MAX(loop->median_ns, 1));
	const size_t usual = MIN(MAX(MIN(USUAL_COMMANDS / length, brief), 4), MOST_STEPS);

	graph->steps = MIN(MAX(usual, cycle), count) / cycle * cycle;
	graph->first = &loop->list.at[best + (count - graph->steps) * 3 / 4];
}

static void add_node(struct graph *graph, const struct gpuprof_record *span, enum role role)
{
	*vec_add(&graph->nodes) = (struct node){
		.label = span->label,
		.track = span->track,
		.stack = span->stack,
		.role = role,
		.start_ns = span->start_ns,
		.end_ns = span->start_ns + MAX(span->duration_ns, 1),
		.bytes = span->bytes,
		.correlation = span->correlation,
	};
}

static void take_command(struct reader *reader, const struct gpuprof_record *span, enum role role)
{
	struct graph *graph = reader->graph;

	/* A host that runs ahead may wait for those of earlier steps. */
	if (span->flags & GPUPROF_UNTIMED || graph->nodes.count > 4 * MOST_COMMANDS ||
	    (span->start_ns < graph->first->start_ns && reader->early_commands++ >= USUAL_COMMANDS))
		return;
	add_node(graph, span, MIN(role, IS_OTHER));

	struct node *node = &graph->nodes.at[graph->nodes.count - 1];
	const struct gpuprof_attribute *memory =
		node_is_transfer(node) ? record_attribute(span, GPUPROF_TRANSFER_HOST_MEMORY,
							  GPUPROF_ATTRIBUTE_TEXT)
				       : NULL;

	graph->kernel_ns += role == IS_KERNEL ? span->duration_ns : 0;
	graph->transfer_ns += node_is_transfer(node) ? span->duration_ns : 0;
	node->pageable = memory && strcmp(memory->as.text, "pageable") == 0;
	if (memory && !node->pageable && span->bytes >= LARGE_BYTES) {
		reader->pinned_bytes += span->bytes;
		reader->pinned_ns += span->duration_ns;
	}
}

/* Only the outermost calls count. */
static void take_call(struct reader *reader, const struct gpuprof_record *span, enum role role)
{
	struct graph *graph = reader->graph;
	int64_t *end_ns = vec_slot(&reader->call_ends, span->track->id);

	if (span->start_ns < *end_ns || span->start_ns > graph->first[graph->steps].asked_ns ||
	    reader->calls++ >= 2 * MOST_COMMANDS)
		return;
	*end_ns = span->start_ns + span->duration_ns;
	add_node(graph, span, role);
}

static void add_glimpse(glimpse_vec *glimpses, const struct gpuprof_record *record, bool in_loader)
{
	const double in_cut = record_part_in_cut(record);

	if (glimpses->count < MOST_GLIMPSES && record->value >= 0 &&
	    record->value < (double)INT64_MAX)
		*vec_add(glimpses) = (struct glimpse){record->track,
						      record->stack,
						      record->label->name,
						      record->start_ns,
						      record->start_ns + record->duration_ns,
						      record->value * in_cut,
						      in_loader};
}

static int take_batch(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct reader *reader = context;
	const struct gpuprof_process *process = reader->iterations->process;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *record = records[i];

		if (record->kind == GPUPROF_SAMPLE && record->stack &&
		    strcmp(record->track->process->host, process->host) == 0)
			add_glimpse(&reader->graph->samples, record,
				    stack_is_in_loader(record->stack, &reader->loaders));
		if (record->kind != GPUPROF_SPAN || record->track->process != process)
			continue;

		const enum role role = role_cached(&reader->roles, record->label);

		if (gpuprof_is_command(record))
			take_command(reader, record, role);
		else if (!record->track->device && role > IS_RANGE)
			take_call(reader, record, role);
		else if (role == IS_RANGE && names_input(record->label->name))
			add_glimpse(&reader->graph->input_ranges, record, false);
	}
	return 0;
}

static const struct node *opener_of(const struct graph *graph, const struct iteration *iteration,
				    const struct iterations *iterations)
{
	const struct loops *loops = &iterations->search.loops;

	vec_each (node, &graph->nodes) {
		if (node_is_command(node) && node->start_ns >= iteration->start_ns &&
		    node->track->device == iterations->device &&
		    (!loops->sieve.one_track || node->track->id == loops->main.track))
			return node;
	}
	return NULL;
}

bool graph_build(struct graph *graph, const struct analysis *analysis,
		 const struct iterations *iterations)
{
	struct reader reader = {graph, iterations};

	if (!graph->first)
		choose_steps(graph, iterations);
	if (!graph->steps)
		return false;

	const struct iteration *next = &graph->first[graph->steps];

	pipeline_read_rank(analysis->pipeline, iterations->process,
			   MIN(graph->first->asked_ns, graph->first->start_ns),
			   next->start_ns + next->duration_ns, take_batch, &reader);
	vec_free(&reader.call_ends);
	vec_free(&reader.roles);
	vec_free(&reader.loaders);
	graph->pinned_bytes_per_ns = (double)reader.pinned_bytes / (double)MAX(reader.pinned_ns, 1);
	graph->opener = opener_of(graph, graph->first, iterations);
	graph->closer = opener_of(graph, next, iterations);
	if (!graph->opener || graph->closer <= graph->opener)
		return false;
	while (graph->nodes.at[graph->nodes.count - 1].start_ns > graph->closer->start_ns)
		graph->nodes.count--;
	graph_link(graph);
	graph_classify(graph, iterations);
	return true;
}

void graph_free(struct graph *graph)
{
	vec_free(&graph->nodes);
	vec_free(&graph->moments);
	vec_free(&graph->samples);
	vec_free(&graph->input_ranges);
}
