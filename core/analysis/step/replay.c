/* Gives each node the earliest times that its dependencies allow, in the recorded order. */
#include "analysis/step/replay.h"

struct replayed {
	struct timing timing;
	int64_t start_ns, end_ns;
	/* What decided its start, and a call's end; NULL for nothing but its own time. */
	const struct node *started_by, *ended_by;
};

struct run {
	const struct graph *graph;
	struct replayed *all;
};

static struct replayed *of(const struct run *run, const struct node *node)
{
	return &run->all[node - run->graph->nodes.at];
}

static void hold(struct replayed *self, const struct node *cause, int64_t until_ns)
{
	if (!self->started_by || until_ns > self->start_ns) {
		self->start_ns = until_ns;
		self->started_by = cause;
	}
}

static void start_command(const struct run *run, const struct node *node)
{
	struct replayed *self = of(run, node);

	if (node->before)
		hold(self, node->before, of(run, node->before)->end_ns + self->timing.gap_ns);
	if (node->event)
		hold(self, node->event,
		     of(run, node->event)->end_ns + node->start_ns - node->event->end_ns);
	if (node->call)
		hold(self, node->call, of(run, node->call)->start_ns + self->timing.lag_ns);
	self->end_ns = self->start_ns + self->timing.own_ns;
}

static void start_call(const struct run *run, const struct node *node)
{
	struct replayed *self = of(run, node);

	if (node->before)
		hold(self, node->before, of(run, node->before)->end_ns + self->timing.gap_ns);
	if (node->drained)
		hold(self, node->drained, of(run, node->drained)->end_ns + self->timing.gap_ns);
	if (self->timing.paced)
		self->start_ns = MAX(self->start_ns, node->start_ns);
}

static void end_call(const struct run *run, const struct node *node)
{
	struct replayed *self = of(run, node);

	self->end_ns = self->start_ns + self->timing.own_ns;
	if (!self->timing.waits)
		return;

	const struct node *last =
		node->beside && of(run, node->beside)->end_ns > of(run, node->awaited)->end_ns
			? node->beside
			: node->awaited;

	if (of(run, last)->end_ns + self->timing.lag_ns > self->end_ns) {
		self->end_ns = of(run, last)->end_ns + self->timing.lag_ns;
		self->ended_by = last;
	}
}

static void apply(const struct mend *mend, const struct node *node, struct timing *timing)
{
	for (; mend; mend = mend->also)
		mend->change(node, timing, mend->context);
}

static struct run run_graph(const struct graph *graph, const struct mend *mend)
{
	const struct run run = {graph, xrealloc(NULL, graph->nodes.count, sizeof(*run.all))};

	vec_each (node, &graph->nodes) {
		*of(&run, node) = (struct replayed){node->timing, node->start_ns, node->end_ns};
		apply(mend, node, &of(&run, node)->timing);
	}
	vec_each (moment, &graph->moments) {
		const struct node *node = &graph->nodes.at[moment->node];

		if (moment->kind == COMMAND_STARTS)
			start_command(&run, node);
		else if (moment->kind == CALL_STARTS)
			start_call(&run, node);
		else
			end_call(&run, node);
	}
	return run;
}

/* Waits between queues show only where they held a command up, so the graph may lack some. */
static double least_busy_ns(const struct run *run)
{
	const struct graph *graph = run->graph;
	double busy_ns = 0, old_ns = 1, new_ns = 0;

	for (size_t i = 0; i < graph->steps; i++)
		busy_ns += (double)graph->first[i].busy_ns;
	for (const struct node *node = graph->opener; node < graph->closer; node++) {
		if (node_is_command(node) && node->track->device == graph->opener->track->device) {
			old_ns += (double)node->timing.own_ns;
			new_ns += (double)of(run, node)->timing.own_ns;
		}
	}
	return busy_ns - MAX(old_ns - new_ns, 0);
}

/* A host that is ahead at first hides for a while that it has become the slower of the two. */
double replay(const struct graph *graph, const struct mend *mend)
{
	const struct run run = run_graph(graph, mend);
	const struct node *first = graph->opener, *last = graph->closer;
	int64_t span_ns = of(&run, last)->start_ns - of(&run, first)->start_ns;

	if (first->call && last->call)
		span_ns = MAX(span_ns,
			      of(&run, last->call)->start_ns - of(&run, first->call)->start_ns);

	const double length_ns = MAX((double)span_ns, least_busy_ns(&run));

	free(run.all);
	return MAX(length_ns, 1) / (double)graph->steps;
}

/* Adds what lies after the first step's start. */
static void charge(int64_t *sum_ns, int64_t from_ns, int64_t to_ns, int64_t first_ns)
{
	*sum_ns += MAX(to_ns, first_ns) - MAX(from_ns, first_ns);
}

struct critical *replay_critical_path(const struct graph *graph)
{
	const struct run run = run_graph(graph, NULL);
	const int64_t first_ns = of(&run, graph->opener)->start_ns;
	struct critical *path = xcalloc(graph->nodes.count, sizeof(*path));
	bool at_end = false;

	for (const struct node *node = graph->closer; node;) {
		const struct replayed *self = of(&run, node);
		struct critical *critical = &path[node - graph->nodes.at];
		const struct node *cause =
			at_end && self->ended_by ? self->ended_by : self->started_by;

		if (at_end && self->ended_by) {
			charge(&critical->own_ns, of(&run, cause)->end_ns, self->end_ns, first_ns);
			node = cause;
			continue;
		}
		if (at_end)
			charge(&critical->own_ns, self->start_ns, self->end_ns, first_ns);
		at_end = cause != node->call;
		if (cause)
			charge(&critical->gap_ns,
			       at_end ? of(&run, cause)->end_ns : of(&run, cause)->start_ns,
			       self->start_ns, first_ns);
		/* A kernel may start before the one ahead of it has ended. */
		if (cause && critical->gap_ns < 0) {
			path[cause - graph->nodes.at].own_ns += critical->gap_ns;
			critical->gap_ns = 0;
		}
		node = self->start_ns > first_ns ? cause : NULL;
	}
	free(run.all);
	return path;
}
