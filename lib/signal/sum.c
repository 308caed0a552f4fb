/*
 * The k-way merge. A tournament tree over the inputs holds in each node the earliest next edge
 * below it and the sum of the values below it, so one walk from a leaf to the root renews both.
 */
#include "burst.h"

#define BATCH 256

struct node {
	int64_t edge_ns; /* INT64_MAX once all below have ended */
	size_t input; /* whose edge that is */
	double sum;
};

struct input {
	const struct gpuprof_burst *at, *end;
	bool inside; /* of *at */
};

struct merge {
	gpuprof_burst_reader reader;
	void *context;
	struct input *inputs;
	struct node *tree; /* the root is 1, and the leaves start at `leaves` */
	size_t leaves, inside;
	bool invalid;
};

/* Takes an input over its next edge, which is at `now_ns`. Returns its new leaf. */
static inline struct node cross(struct merge *merge, size_t index, int64_t now_ns)
{
	struct input *input = &merge->inputs[index];

	input->inside = !input->inside;
	if (input->inside) {
		merge->inside++;
		return (struct node){burst_end(input->at), index, input->at->value};
	}
	merge->inside--;
	if (!input->at || ++input->at == input->end) {
		const size_t count = merge->reader(merge->context, index, &input->at);

		if (!count)
			return (struct node){INT64_MAX, index, 0};
		input->end = input->at + count;
	}
	merge->invalid |= !burst_may_follow(input->at, now_ns);
	return (struct node){input->at->start_ns, index, 0};
}

/* Which side wins is unpredictable, so it is chosen without a branch. */
static inline struct node climb(struct node *tree, size_t place, struct node node)
{
	for (; place > 1; place /= 2) {
		const struct node *sibling = &tree[place ^ 1];
		const size_t wins = 0 - (size_t)(sibling->edge_ns < node.edge_ns);

		tree[place] = node;
		node.input ^= (node.input ^ sibling->input) & wins;
		node.edge_ns = sibling->edge_ns < node.edge_ns ? sibling->edge_ns : node.edge_ns;
		node.sum += sibling->sum;
	}
	return node;
}

static int run(struct merge merge, size_t inputs, gpuprof_burst_writer writer)
{
	struct gpuprof_burst batch[BATCH];
	struct node root = {INT64_MAX, 0, 0};
	size_t count = 0;
	int status = 0;

	for (size_t i = 0; i < 2 * merge.leaves; i++)
		merge.tree[i] = root;
	merge.inside = inputs;
	for (size_t i = 0; i < inputs; i++) {
		merge.inputs[i].inside = true;
		root = climb(merge.tree, merge.leaves + i, cross(&merge, i, INT64_MIN));
	}
	while (root.edge_ns < INT64_MAX && !merge.invalid && !status) {
		const int64_t now_ns = root.edge_ns;

		root = climb(merge.tree, merge.leaves + root.input,
			     cross(&merge, root.input, now_ns));
		batch[count] = (struct gpuprof_burst){
			now_ns, (int64_t)((uint64_t)root.edge_ns - (uint64_t)now_ns), root.sum};
		count += (size_t)((root.edge_ns > now_ns) & (merge.inside > 0));
		if (count == BATCH) {
			status = writer(merge.context, batch, count);
			count = 0;
		}
	}
	if (merge.invalid)
		return -EINVAL;
	return count ? writer(merge.context, batch, count) : status;
}

int gpuprof_signal_sum_streams(size_t inputs, gpuprof_burst_reader reader,
			       gpuprof_burst_writer writer, void *context)
{
	struct merge merge = {.reader = reader, .context = context, .leaves = 1};

	if (!reader || !writer || inputs > SIZE_MAX / 4)
		return -EINVAL;
	while (merge.leaves < inputs)
		merge.leaves *= 2;
	merge.inputs = calloc(merge.leaves, sizeof(*merge.inputs));
	merge.tree = calloc(2 * merge.leaves, sizeof(*merge.tree));

	const int status = merge.inputs && merge.tree ? run(merge, inputs, writer) : -ENOMEM;

	free(merge.inputs);
	free(merge.tree);
	return status;
}

struct whole {
	const struct gpuprof_signal *signals;
	bool *given;
	struct gpuprof_signal sum;
};

static size_t read_whole(void *context, size_t input, const struct gpuprof_burst **bursts)
{
	struct whole *whole = context;
	const size_t count = whole->given[input] ? 0 : whole->signals[input].count;

	whole->given[input] = true;
	*bursts = whole->signals[input].bursts;
	return count;
}

static int append_all(void *context, const struct gpuprof_burst *bursts, size_t count)
{
	struct whole *whole = context;
	int status = 0;

	for (size_t i = 0; i < count && !status; i++)
		status = gpuprof_signal_append(&whole->sum, bursts[i].start_ns,
					       bursts[i].duration_ns, bursts[i].value);
	return status;
}

int gpuprof_signal_sum(const struct gpuprof_signal *signals, size_t count,
		       struct gpuprof_signal *out)
{
	if ((count && !signals) || !out)
		return -EINVAL;

	struct whole whole = {signals, calloc(count + 1, sizeof(bool)), {0}};
	const int status =
		whole.given ? gpuprof_signal_sum_streams(count, read_whole, append_all, &whole)
			    : -ENOMEM;

	free(whole.given);
	return signal_deliver(&whole.sum, out, status);
}
