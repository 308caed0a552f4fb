/* Tells input from stalls and from other work. */
#include "analysis/step/host_profile.h"

/* Only a gap of this share of a step is looked at by itself. */
#define NOTABLE_SHARE 0.02
/* How long a thread takes to wake up and go on, after a wait that no call shows. */
#define WAKE_NS INT64_C(400000)
#define LEAST_INPUT_BYTES 1024

/* Shares of one gap. */
struct makeup {
	double sampled, loader, waiting, housekeeping;
	double results; /* on the lines after a download */
};

/* Do they part in one function, where `a` is on a later line? A caller's id is lower than its
 * callees'. */
static bool is_further_down(const struct gpuprof_stack *a, const struct gpuprof_stack *b)
{
	const struct gpuprof_location *one = NULL, *other = NULL;

	while (a != b) {
		if (!b || (a && a->id > b->id)) {
			one = a->location;
			a = a->caller;
		} else {
			other = b->location;
			b = b->caller;
		}
	}
	if (!one || !other)
		return false;

	return one->flags & other->flags & GPUPROF_LOCATION_OWN && one->function &&
	       other->function && strcmp(one->function, other->function) == 0 && other->line &&
	       one->line > other->line;
}

/* The call that last asked for a command before this one, if that downloads more than a few values.
 */
static const struct node *download_before(const struct node *call)
{
	do {
		call = call->before;
	} while (call && !call->command);
	return call && call->command->role == IS_D2H && call->command->bytes >= LEAST_INPUT_BYTES
		       ? call
		       : NULL;
}

static struct makeup makeup_of(const struct graph *graph, const struct node *call,
			       struct interval gap)
{
	const struct node *download = download_before(call);
	const double length_ns = (double)MAX(gap.to_ns - gap.from_ns, 1);
	struct makeup makeup = {0};

	vec_each (sample, &graph->samples) {
		const double share = sample->track->tid == gap.tid
					     ? glimpse_weight_in(sample, &gap) / length_ns
					     : 0;

		if (share <= 0)
			continue;
		makeup.sampled += share;
		makeup.loader += sample->in_loader ? share : 0;
		makeup.results +=
			download && is_further_down(sample->stack, download->stack) ? share : 0;
		makeup.waiting += glimpse_is_waiting(sample) ? share : 0;
		makeup.housekeeping +=
			strcmp(sample->name, GPUPROF_SAMPLE_COLLECTING) == 0 ||
					strcmp(sample->name, GPUPROF_SAMPLE_WRITING) == 0
				? share
				: 0;
	}
	vec_each (range, &graph->input_ranges)
		makeup.loader += (double)MAX(MIN(range->end_ns, gap.to_ns) -
						     MAX(range->start_ns, gap.from_ns),
					     0) /
				 length_ns;
	return makeup;
}

/* Is the next thing that the host asks of the device to upload more than a few constants? */
static bool leads_to_upload(const struct graph *graph, const struct node *call)
{
	uint64_t bytes = 0;

	for (; call < graph->nodes.at + graph->nodes.count && bytes < LEAST_INPUT_BYTES; call++) {
		if (call->command && call->command->role != IS_H2D)
			break;
		bytes += call->command ? call->command->bytes : 0;
	}
	return bytes >= LEAST_INPUT_BYTES;
}

/* Is the gap a good part of what makes its step slow? Jitter is not, which is brief and irregular.
 */
static bool is_stall(const struct graph *graph, const struct loop *loop, const struct node *call,
		     size_t every, int64_t slow_ns)
{
	const struct iteration *usual = &loop->list.at[loop->representative - 1];
	const int64_t gap_ns = call->timing.gap_ns, idle_ns = usual->duration_ns - usual->busy_ns;

	if (!every && gap_ns - idle_ns < loop->median_ns)
		return false;
	for (size_t i = 0; i < graph->steps; i++) {
		const struct iteration *step = &graph->first[i];

		if (call->start_ns > step->start_ns &&
		    call->start_ns <= step->start_ns + step->duration_ns)
			return step->duration_ns > slow_ns &&
			       (gap_ns * 10 >= step->duration_ns - loop->median_ns ||
				gap_ns > idle_ns);
	}
	return false;
}

static bool is_that_call(const struct node *call, const void *context)
{
	return call == context;
}

/* Workers that start together deliver together, and the wait comes once for each round of them. */
static bool is_burst(const struct graph *graph, const struct node *call, size_t every)
{
	return !every || every <= host_profile_of(graph, is_that_call, call).workers + 1;
}

static bool waited_for_device(const struct graph *graph, const struct node *call, bool sampled)
{
	struct interval busy = gap_of(call);
	const int64_t after_ns = call->start_ns - call->drained->end_ns;

	busy.to_ns = call->drained->end_ns;
	if (sampled && busy.to_ns - busy.from_ns >= WAKE_NS)
		return makeup_of(graph, call, busy).waiting >= 0.5;
	return after_ns <= WAKE_NS && busy.to_ns - busy.from_ns >= 3 * WAKE_NS;
}

static void classify(const struct graph *graph, const struct iterations *iterations,
		     struct node *call)
{
	const struct loop *loop = &iterations->search.loops.main;
	const struct recurrence *slow = &iterations->recurrences[RECURRING_SLOW];
	const size_t every = slow->every;
	const struct makeup makeup = makeup_of(graph, call, gap_of(call));
	const bool loader = makeup.loader >= 0.5, sampled = makeup.sampled >= 0.25;

	if (call->drained && !loader && waited_for_device(graph, call, sampled))
		call->timing.gap_ns = call->start_ns - call->drained->end_ns;
	else
		call->drained = NULL;

	const bool input =
		loader || (makeup.housekeeping < 0.5 && makeup.results < 0.5 &&
			   leads_to_upload(graph, call) &&
			   (double)call->timing.gap_ns >= NOTABLE_SHARE * (double)loop->median_ns);
	/* Input that comes in bursts every few steps is the loop's own pace. */
	const int64_t slow_ns = every && !input ? MIN(slow->over_ns, loop->slow_ns) : loop->slow_ns;

	if (is_stall(graph, loop, call, every, slow_ns) &&
	    !(loader && is_burst(graph, call, every)))
		call->work = HOST_STALL;
	else if (input)
		call->work = HOST_INPUT;
	/* Without samples, only their bursts show that there are workers. */
	call->timing.paced =
		call->work == HOST_INPUT && (sampled ? makeup.waiting >= 0.5 : every > 0);
}

/* A runtime's thread with none of the user's code, such as XLA's uploader, acts for the main one.
 */
static void assign_threads(struct graph *graph, const struct gpuprof_process *process)
{
	struct map own = {0}; /* by tid */

	vec_each (node, &graph->nodes) {
		if (!node_is_command(node) && stack_is_own(node->stack))
			map_get(&own, &node->track->tid, sizeof(int32_t), 0, NULL);
	}
	vec_each (sample, &graph->samples) {
		if (stack_is_own(sample->stack))
			map_get(&own, &sample->track->tid, sizeof(int32_t), 0, NULL);
	}

	const int32_t first = process->pid;
	const bool leads = map_find(&own, &first, sizeof(first));

	vec_each (node, &graph->nodes)
		node->tid = leads && !map_find(&own, &node->track->tid, sizeof(int32_t))
				    ? first
				    : node->track->tid;
	map_free(&own);
}

/* A brief wait now and then, as for a lock, does not show that a producer sets the pace. */
static void forget_chance_waits(struct graph *graph)
{
	const double length_ns = (double)(graph_end_ns(graph) - graph->first->start_ns);
	double waited_ns = 0;

	vec_each (node, &graph->nodes)
		waited_ns += node->timing.paced ? (double)node->timing.gap_ns : 0;
	vec_each (node, &graph->nodes)
		node->timing.paced &= waited_ns >= NOTABLE_SHARE * length_ns;
}

void graph_classify(struct graph *graph, const struct iterations *iterations)
{
	const double least_ns = NOTABLE_SHARE * (double)iterations->search.loops.main.median_ns;

	assign_threads(graph, iterations->process);
	vec_each (node, &graph->nodes) {
		if (!node_is_command(node) && (double)node->timing.gap_ns >= MAX(least_ns, 20000))
			classify(graph, iterations, node);
		else
			node->drained = NULL;
	}
	forget_chance_waits(graph);
}
