/* Deals overlapping spans into lanes. */
#include "lanes.h"

#include <inttypes.h>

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

static bool takes(struct lane *lane, const struct gpuprof_record *record, bool may_nest)
{
	const int64_t end_ns = record->start_ns + span_ns(record);

	while (lane->ends.count && lane->ends.at[lane->ends.count - 1] <= record->start_ns)
		lane->ends.count--;
	if (lane->ends.count && (!may_nest || lane->ends.at[lane->ends.count - 1] < end_ns))
		return false;
	*vec_add(&lane->ends) = end_ns;
	return true;
}

uint32_t lanes_place(struct lanes *lanes, const struct gpuprof_record *record)
{
	if (record->kind == GPUPROF_COUNTER)
		return place_sample(lanes, record);

	const struct gpuprof_track *track = record->track;
	const enum family family = family_of(lanes, record);
	uint32_t *top = vec_slot(&lanes->tops, (size_t)track->id * FAMILY_COUNTER + family);

	if (!*top)
		*top = add_lane(lanes, (struct lane){track, family}) + 1;

	uint32_t number = *top - 1;

	while (!takes(&lanes->all.at[number], record, !lanes->flat && !track->device)) {
		if (!lanes->all.at[number].next) {
			const uint32_t next =
				add_lane(lanes, (struct lane){track, family,
							      lanes->all.at[number].depth + 1});

			lanes->all.at[number].next = next;
		}
		number = lanes->all.at[number].next;
	}
	return number;
}

void lanes_rewind(struct lanes *lanes)
{
	for (size_t i = 0; i < lanes->all.count; i++)
		lanes->all.at[i].ends.count = 0;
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
	free(lanes->tops.at);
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
