/* Infers from the recorded times what each call and command had to wait for. */
#include "analysis/step/graph.h"

#include "host/heap.h"

/* A device's clock can be this far off the host's. */
#define SKEW_NS 5000
/* What follows a command's end within this time is taken to have waited for it. */
#define PROMPT_NS INT64_C(30000)
/* Where the steps show no pair of commands that follow each other at once. */
#define USUAL_PAUSE_NS 1000
#define USUAL_LATENCY_NS 5000

#define ENDS_SOONER(a, b) ((*(a))->end_ns < (*(b))->end_ns)
typedef const struct node *node_pointer;
DEFINE_HEAP(running, node_pointer, ENDS_SOONER)

struct lane_state {
	struct node *last;
	bool launches, waits;
};

struct linker {
	struct graph *graph;
	VEC(struct lane_state) lanes; /* by track id */
	int64_t pause_ns, latency_ns; /* the usual ones */
	struct running running;
	const struct node *ended, *beside; /* the command that ended last, and of another queue */
	const struct node *last_launcher, *last_wait; /* the calls that did, of any thread */
};

static struct lane_state *lane_of(struct linker *linker, const struct node *node)
{
	return vec_slot(&linker->lanes, node->track->id);
}

/* A command's call may seem to begin a little after it. */
static void join_calls(struct linker *linker)
{
	struct map calls = {0};

	vec_each (node, &linker->graph->nodes) {
		if (node_is_command(node))
			continue;
		lane_of(linker, node)->waits |= node->role == IS_WAIT;
		if (node->correlation)
			*(struct node **)map_get(&calls, &node->correlation,
						 sizeof(node->correlation), sizeof(struct node *),
						 NULL) = node;
	}
	vec_each (node, &linker->graph->nodes) {
		struct node *const *call =
			node_is_command(node)
				? map_find(&calls, &node->correlation, sizeof(node->correlation))
				: NULL;

		if (!call)
			continue;
		node->call = *call;
		lane_of(linker, *call)->launches = true;
		if (!(*call)->command)
			(*call)->command = node;
		else
			node->in_graph =
				linker->graph->nodes.at[(*call)->command - linker->graph->nodes.at]
					.in_graph = true;
	}
	map_free(&calls);
}

static int by_moment(const void *left, const void *right)
{
	const struct moment *a = left, *b = right;

	return a->ns != b->ns	    ? COMPARE(a->ns, b->ns)
	       : a->kind != b->kind ? COMPARE(a->kind, b->kind)
				    : COMPARE(a->node, b->node);
}

/* Threads that neither launch nor wait, such as one that pins memory, hold nothing up. */
static void order_moments(struct linker *linker)
{
	struct graph *graph = linker->graph;

	vec_each (node, &graph->nodes) {
		const uint32_t index = (uint32_t)(node - graph->nodes.at);
		const struct lane_state *lane = lane_of(linker, node);

		if (node_is_command(node)) {
			*vec_add(&graph->moments) = (struct moment){
				MAX(node->start_ns, node->call ? node->call->start_ns : 0),
				COMMAND_STARTS, index};
		} else if (lane->launches || lane->waits) {
			*vec_add(&graph->moments) =
				(struct moment){node->start_ns, CALL_STARTS, index};
			*vec_add(&graph->moments) = (struct moment){node->end_ns, CALL_ENDS, index};
		}
	}
	vec_sort(&graph->moments, by_moment);
}

/* A blocking copy's call outlasts both. It has enqueued the copy if it began long enough before. */
static bool was_queued_behind(const struct node *command, const struct node *other)
{
	const struct node *call = command->call;

	return !call || call->end_ns <= other->end_ns ||
	       (node_is_transfer(command) &&
		other->end_ns - call->start_ns > MAX(command->start_ns - other->end_ns, 0));
}

static bool was_queued(const struct node *command)
{
	return command->before && was_queued_behind(command, command->before);
}

static void link_queues(struct linker *linker)
{
	VEC(int64_t) pauses = {0}, latencies = {0};

	vec_each (moment, &linker->graph->moments) {
		struct node *node = &linker->graph->nodes.at[moment->node];

		if (moment->kind != COMMAND_STARTS)
			continue;
		node->before = lane_of(linker, node)->last;
		lane_of(linker, node)->last = node;
		if (was_queued(node))
			*vec_add(&pauses) = node->start_ns - node->before->end_ns;
		else if (node->call)
			*vec_add(&latencies) = node->start_ns - node->call->start_ns;
	}
	linker->pause_ns =
		pauses.count ? MAX(quantile(pauses.at, pauses.count, 0.5), 0) : USUAL_PAUSE_NS;
	linker->latency_ns = latencies.count ? MAX(quantile(latencies.at, latencies.count, 0.5), 0)
					     : USUAL_LATENCY_NS;
	vec_free(&pauses);
	vec_free(&latencies);
}

static const struct node *ended_by(struct linker *linker, int64_t ns)
{
	while (linker->running.count && linker->running.at[0]->end_ns <= ns) {
		const struct node *next = linker->running.at[0], *last = linker->ended;

		if (!last || next->end_ns >= last->end_ns) {
			linker->beside = last && last->track != next->track ? last : linker->beside;
			linker->ended = next;
		}
		running_pop(&linker->running);
	}
	return linker->ended;
}

/* Only the constraint that bound it was measured. The others get their usual values. */
static void link_command(struct linker *linker, struct node *node)
{
	const struct node *ended = ended_by(linker, node->start_ns);
	const int64_t pause_ns = node->before ? node->start_ns - node->before->end_ns : INT64_MAX;
	const int64_t latency_ns = node->call ? node->start_ns - node->call->start_ns : INT64_MAX;
	struct timing *timing = &node->timing;

	*timing = (struct timing){MIN(pause_ns, linker->pause_ns), node->end_ns - node->start_ns,
				  MIN(latency_ns, linker->latency_ns)};
	if (ended && ended->track != node->track &&
	    node->start_ns - ended->end_ns < MIN(pause_ns, PROMPT_NS) &&
	    was_queued_behind(node, ended))
		node->event = ended;
	else if (was_queued(node))
		timing->gap_ns = pause_ns;
	else if (node->call)
		timing->lag_ns = latency_ns;
	running_push(&linker->running, node);
}

/*
 * Threads hand the work on, as to autograd's, so a call follows the latest of any thread that
 * launches. It follows another thread's wait only if that took most of its own thread's pause.
 */
static void start_call(struct linker *linker, struct node *call)
{
	const struct node *own = lane_of(linker, call)->last, *wait = linker->last_wait;
	const struct node *ended = ended_by(linker, call->start_ns);

	call->before = own;
	if (linker->last_launcher && (!own || linker->last_launcher->end_ns > own->end_ns))
		call->before = linker->last_launcher;
	if (wait && call->before && wait->end_ns > call->before->end_ns &&
	    (wait->end_ns - wait->start_ns) * 2 >= call->start_ns - call->before->end_ns)
		call->before = wait;
	if (call->before && call->before->end_ns > call->start_ns)
		call->before = NULL;
	if (!call->before)
		return;
	call->timing.gap_ns = call->start_ns - call->before->end_ns;
	if (ended && !linker->running.count && ended->end_ns > call->before->end_ns)
		call->drained = ended;
}

/* A call that is no wait blocks on its own copy, or if it returns just as a command ends. */
static void end_call(struct linker *linker, struct node *call, int64_t now_ns)
{
	const struct node *ended =
		ended_by(linker, call->end_ns + (call->role == IS_WAIT ? SKEW_NS : 0));
	const struct node *own = call->command;
	const int64_t duration_ns = call->end_ns - call->start_ns;
	struct lane_state *lane = lane_of(linker, call);

	if (node_is_transfer(own) && own->start_ns < now_ns &&
	    (own->start_ns + own->end_ns) / 2 <= call->end_ns)
		call->awaited = own;
	else if (call->role == IS_WAIT ||
		 (ended && duration_ns >= 2 * PROMPT_NS + 2 * linker->latency_ns && ended != own &&
		  ended->end_ns > call->start_ns &&
		  call->end_ns - ended->end_ns <= MAX(PROMPT_NS, duration_ns / 10)))
		call->awaited = ended;
	if (call->role == IS_WAIT && linker->beside && linker->beside->end_ns > call->start_ns)
		call->beside = linker->beside;
	call->timing.own_ns = duration_ns;
	call->timing.waits = call->awaited != NULL;
	if (call->awaited) {
		const bool blocked = call->awaited->end_ns > call->start_ns;

		call->timing.lag_ns =
			blocked ? call->end_ns - call->awaited->end_ns : MIN(duration_ns, SKEW_NS);
		call->timing.own_ns = blocked ? MIN(duration_ns, linker->latency_ns) : duration_ns;
	}
	lane->last = call;
	if (lane->launches)
		linker->last_launcher = call;
	else if (call->role == IS_WAIT)
		linker->last_wait = call;
}

void graph_link(struct graph *graph)
{
	struct linker linker = {graph};

	join_calls(&linker);
	order_moments(&linker);
	link_queues(&linker);
	vec_each (moment, &graph->moments) {
		struct node *node = &graph->nodes.at[moment->node];

		if (moment->kind == COMMAND_STARTS)
			link_command(&linker, node);
		else if (moment->kind == CALL_STARTS)
			start_call(&linker, node);
		else
			end_call(&linker, node, moment->ns);
	}
	vec_free(&linker.lanes);
	vec_free(&linker.running);
}
