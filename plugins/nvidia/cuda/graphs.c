/*
 * The stack of the call that made each node of a graph. Instantiating a graph clones its nodes, and
 * a record of work names the clone.
 *
 * Records name nodes that CUPTI has called destroyed, so this is a cache: the nodes that were made
 * or run most recently stay.
 */
#include "guest/hash.h"
#include "probe.h"

#include <pthread.h>
#include <string.h>

#define SETS 65536
#define WAYS 8
/* For a graph that was made out of sight. */
#define GUESSED_NODES 100

struct node {
	uint64_t id;
	uint32_t stack;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct node (*sets)[WAYS];

static _Atomic uint64_t nodes_made, nodes_run, launches_run;

/* Moves the node to the front of its set, and gives it `stack` unless that is 0. */
static uint32_t touch(uint64_t id, uint32_t stack)
{
	/* A graph's nodes have consecutive ids, and so touch few pages. */
	struct node *set = sets[(hash_word(0, id >> 32) + id) % SETS];
	size_t way = 0;

	while (way < WAYS - 1 && set[way].id != id)
		way++;
	if (!stack && set[way].id == id)
		stack = set[way].stack;
	if (stack) {
		memmove(set + 1, set, way * sizeof(*set));
		set[0] = (struct node){id, stack};
	}
	return stack;
}

uint32_t graphs_stack_of(uint64_t node)
{
	pthread_mutex_lock(&lock);

	const uint32_t stack = sets ? touch(node, 0) : 0;

	pthread_mutex_unlock(&lock);
	return stack;
}

static uint64_t id_of(CUgraphNode node)
{
	uint64_t id = 0;

	return node && cupti.cuptiGetGraphNodeId(node, &id) == CUPTI_SUCCESS ? id : 0;
}

void graphs_note_node(const CUpti_GraphData *data, uint32_t stack)
{
	const uint64_t id = stack ? id_of(data->node) : 0;

	if (!id)
		return;
	pthread_mutex_lock(&lock);
	if (!sets)
		sets = calloc(SETS, sizeof(*sets));
	if (sets)
		touch(id, stack);
	pthread_mutex_unlock(&lock);
}

void graphs_note_clone(const CUpti_GraphData *data)
{
	graphs_note_node(data, graphs_stack_of(id_of(data->originalNode)));
}

void graphs_count_node(void)
{
	nodes_made++;
}

void graphs_count_record(uint32_t launch)
{
	static uint32_t latest;

	nodes_run++;
	if (launch != latest)
		launches_run++;
	latest = launch;
}

int64_t graphs_usual_nodes(void)
{
	const uint64_t launches = launches_run;

	return (int64_t)(launches ? nodes_run / launches : nodes_made ? nodes_made : GUESSED_NODES);
}
