/* Deals overlapping spans into lanes. */
#include "lanes.h"

#include <inttypes.h>

#define MOST_OVERLAP_NS 50000

static enum family family_of(const struct lanes *lanes, const struct gpuprof_record *record)
{
	const char *category = record->label->category;

	if (record->kind == GPUPROF_MESSAGE)
		return FAMILY_MESSAGES;
	if (record->flags & GPUPROF_STATE)
		return FAMILY_STATES;
	if (*category == *GPUPROF_CATEGORY_DUAL && strcmp(category, GPUPROF_CATEGORY_DUAL) == 0)
		return FAMILY_DUAL;
	if (*category == *GPUPROF_CATEGORY_HOST && strcmp(category, GPUPROF_CATEGORY_HOST) == 0)
		return lanes->flat ? FAMILY_RANGES : FAMILY_SPANS;
	return FAMILY_SPANS;
}

static uint32_t add_lane(struct lanes *lanes, struct lane lane)
{
	*vec_add(&lanes->all) = lane;
	return (uint32_t)lanes->all.count - 1;
}

static uint32_t place_sample(struct lanes *lanes, const struct gpuprof_record *sample)
{
	const bool estimate = sample->flags & GPUPROF_ESTIMATE;
	const uint64_t key[] = {sample->track->id, (uint64_t)sample->label->id << 1 | estimate};
	bool added = false;
	const uint32_t counter = map_number(&lanes->counters, key, sizeof(key), &added);

	if (added) {
		const uint32_t number = add_lane(lanes, (struct lane){sample->track, FAMILY_COUNTER,
								      .counter = sample->label,
								      .estimate = estimate});

		*vec_add(&lanes->counter_lanes) = number;
	}
	return lanes->counter_lanes.at[counter];
}

/* What a span asks of a lane. */
struct claim {
	int64_t from_ns, to_ns;
	bool may_nest;
};

/* A kernel often starts while the one before it drains. That is no reason for another row. */
static struct claim claim_of(const struct lanes *lanes, const struct gpuprof_record *record)
{
	const int64_t length_ns = span_ns(record);
	const int64_t overlap_ns = lanes->lenient && gpuprof_is_command(record)
					   ? MIN(length_ns - length_ns / 4, MOST_OVERLAP_NS)
					   : 0;

	return (struct claim){record->start_ns + overlap_ns, record->start_ns + length_ns,
			      !lanes->flat && !record->track->device};
}

static bool takes(struct lane *lane, const struct claim *claim)
{
	while (lane->ends.count && lane->ends.at[lane->ends.count - 1] <= claim->from_ns)
		lane->ends.count--;
	if (lane->ends.count &&
	    (!claim->may_nest || lane->ends.at[lane->ends.count - 1] < claim->to_ns))
		return false;
	*vec_add(&lane->ends) = claim->to_ns;
	return true;
}

static void set_reach(struct pile *pile, size_t depth, int64_t end_ns)
{
	struct reach *tree = pile->tree;
	size_t node = pile->leaves + depth;

	tree[node] = (struct reach){end_ns, end_ns};
	while (node /= 2) {
		const struct reach *left = &tree[2 * node], *right = left + 1;

		tree[node] = (struct reach){MIN(left->earliest_ns, right->earliest_ns),
					    MAX(left->latest_ns, right->latest_ns)};
	}
}

static int64_t innermost_end(const struct lane *lane)
{
	return lane->ends.count ? lane->ends.at[lane->ends.count - 1] : INT64_MIN;
}

static void build_tree(const struct lanes *lanes, struct pile *pile, size_t leaves)
{
	pile->leaves = leaves;
	pile->tree = xrealloc(pile->tree, 2 * leaves, sizeof(*pile->tree));
	for (size_t node = 0; node < 2 * leaves; node++)
		pile->tree[node] = (struct reach){INT64_MIN, INT64_MIN};
	for (size_t depth = 0; depth < pile->numbers.count; depth++)
		set_reach(pile, depth, innermost_end(&lanes->all.at[pile->numbers.at[depth]]));
}

static bool may_take(const struct reach *reach, const struct claim *claim)
{
	return reach->earliest_ns <= claim->from_ns ||
	       (claim->may_nest && reach->latest_ns >= claim->to_ns);
}

/* The first depth whose innermost span has ended or would enclose the span, or a new one. */
static size_t first_candidate(const struct pile *pile, const struct claim *claim)
{
	size_t node = 1;

	if (!pile->leaves || !may_take(&pile->tree[node], claim))
		return pile->leaves;
	while (node < pile->leaves)
		node = 2 * node + !may_take(&pile->tree[2 * node], claim);
	return node - pile->leaves;
}

static struct pile *pile_of(struct lanes *lanes, const struct gpuprof_track *track,
			    enum family family)
{
	uint32_t *number =
		vec_slot(&lanes->pile_numbers, (size_t)track->id * FAMILY_COUNTER + family);

	if (!*number) {
		*vec_add(&lanes->piles) = (struct pile){0};
		*number = (uint32_t)lanes->piles.count;
	}
	return &lanes->piles.at[*number - 1];
}

/* A candidate that refuses has dropped a span that ended, so there are no more tries than spans. */
uint32_t lanes_place(struct lanes *lanes, const struct gpuprof_record *record)
{
	if (record->kind == GPUPROF_COUNTER)
		return place_sample(lanes, record);

	const struct gpuprof_track *track = record->track;
	const enum family family = family_of(lanes, record);
	const struct claim claim = claim_of(lanes, record);
	struct pile *pile = pile_of(lanes, track, family);

	for (;;) {
		const size_t depth = first_candidate(pile, &claim);

		if (depth == pile->leaves)
			build_tree(lanes, pile, MAX(2 * pile->leaves, 1));
		if (depth == pile->numbers.count)
			*vec_add(&pile->numbers) =
				add_lane(lanes, (struct lane){track, family, (uint32_t)depth});

		struct lane *lane = &lanes->all.at[pile->numbers.at[depth]];
		const bool taken = takes(lane, &claim);

		set_reach(pile, depth, innermost_end(lane));
		if (taken)
			return pile->numbers.at[depth];
	}
}

void lanes_rewind(struct lanes *lanes)
{
	for (size_t i = 0; i < lanes->all.count; i++)
		lanes->all.at[i].ends.count = 0;
	vec_each (pile, &lanes->piles)
		build_tree(lanes, pile, pile->leaves);
}

static int compare_lanes(const void *left, const void *right, void *all)
{
	const struct lane *a = (const struct lane *)all + *(const uint32_t *)left;
	const struct lane *b = (const struct lane *)all + *(const uint32_t *)right;
	const struct gpuprof_track *s = a->track, *t = b->track;
	const int orders[] = {
		COMPARE(s->process->id, t->process->id),
		COMPARE(s->device ? s->device->id + 1 : 0, t->device ? t->device->id + 1 : 0),
		COMPARE(a->family == FAMILY_COUNTER, b->family == FAMILY_COUNTER),
		COMPARE((uint32_t)s->tid - 1, (uint32_t)t->tid - 1),
		strverscmp(s->name, t->name),
		COMPARE(s->id, t->id),
		COMPARE(a->family, b->family),
	};

	for (size_t i = 0; i < LENGTH(orders); i++) {
		if (orders[i])
			return orders[i];
	}
	return COMPARE(a, b);
}

uint32_t *lanes_in_order(const struct lanes *lanes)
{
	uint32_t *order = xcalloc(lanes->all.count, sizeof(*order));

	for (uint32_t i = 0; i < lanes->all.count; i++)
		order[i] = i;
	qsort_r(order, lanes->all.count, sizeof(*order), compare_lanes, lanes->all.at);
	return order;
}

void lanes_free(struct lanes *lanes)
{
	for (size_t i = 0; i < lanes->all.count; i++)
		free(lanes->all.at[i].ends.at);
	free(lanes->all.at);
	vec_each (pile, &lanes->piles) {
		free(pile->numbers.at);
		free(pile->tree);
	}
	free(lanes->piles.at);
	free(lanes->pile_numbers.at);
	free(lanes->counter_lanes.at);
	map_free(&lanes->counters);
}

/* The cards of a machine tend to have one name. */
void add_device_name(struct buffer *buffer, const struct gpuprof_device *device)
{
	buffer_add(buffer, device->name);
	if (device->id)
		buffer_format(buffer, " #%" PRIu32, device->id);
}

void add_lane_name(struct buffer *buffer, const struct lane *lane)
{
	static const char *const suffixes[FAMILY_COUNTER] = {
		[FAMILY_RANGES] = " ranges",
		[FAMILY_SPANS] = "",
		[FAMILY_DUAL] = " ranges on the device",
		[FAMILY_STATES] = " states",
		[FAMILY_MESSAGES] = " messages",
	};

	if (lane->track->device) {
		add_device_name(buffer, lane->track->device);
		buffer_add(buffer, ": ");
	}
	if (lane->family != FAMILY_COUNTER) {
		buffer_format(buffer, "%s%s", lane->track->name, suffixes[lane->family]);
		return;
	}
	buffer_add(buffer, lane->counter->name);
	if (*lane->counter->unit)
		buffer_format(buffer, " (%s)", lane->counter->unit);
	if (lane->estimate)
		buffer_add(buffer, " (estimate)");
}

void add_process_name(struct buffer *buffer, const struct gpuprof_process *process)
{
	buffer_add(buffer, process->command[0] ? basename(process->command[0]) : "process");
	if (process->rank >= 0)
		buffer_format(buffer, ", rank %" PRId32 " on %s", process->rank, process->host);
}
