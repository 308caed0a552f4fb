/* Averages hardware counters over the commands that they fall inside. */
#include "analysis/stats/kernel_counters.h"

#include <math.h>

/* No sampler's interval is shorter, and most commands are. */
#define SHORTEST_NS 1000
#define MAX_COLUMNS 256

struct mean {
	double sum, weight;
};

static void drop_ended(running_vec *commands, int64_t time_ns)
{
	size_t kept = 0;

	vec_each (command, commands) {
		if (command->end_ns > time_ns)
			commands->at[kept++] = *command;
	}
	commands->count = kept;
}

static void add_command(running_vec *commands, const struct gpuprof_record *span)
{
	if (commands->count == commands->room) {
		drop_ended(commands, span->start_ns);
		vec_reserve(commands, 2 * commands->count + 64);
	}
	*vec_add(commands) = (struct running){span->label->id, span->start_ns + span->duration_ns};
}

/* Counters of one name share a column, whichever backend or process wrote them. */
static uint32_t column_of(struct joined *joined, const struct gpuprof_label *label)
{
	uint32_t *number = vec_slot(&joined->column_numbers, label->id);

	for (uint32_t i = 0; !*number && i < joined->columns.count; i++) {
		if (strcmp(joined->columns.at[i].name, label->name) == 0)
			*number = i + 1;
	}
	if (!*number && joined->columns.count < MAX_COLUMNS) {
		*vec_add(&joined->columns) = (struct gpuprof_column){
			label->name, strcmp(label->unit, "B/s") == 0 ? GPUPROF_TYPE_BYTES_PER_S
								     : GPUPROF_TYPE_REAL};
		*number = (uint32_t)joined->columns.count;
	}
	return *number;
}

static __attribute__((noinline)) void add_sample(struct joined *joined, running_vec *commands,
						 const struct gpuprof_record *sample)
{
	const uint32_t number = column_of(joined, sample->label);

	drop_ended(commands, sample->start_ns);
	/* One that the cut has clipped began or ended at an unknown place. */
	if (!number || !isfinite(sample->value) || sample->duration_ns != sample->whole_ns)
		return;
	vec_each (command, commands) {
		if (command->end_ns < sample->start_ns + sample->duration_ns)
			continue;

		const uint32_t key[] = {command->label, number};
		struct mean *mean = map_get(&joined->means, key, sizeof(key), sizeof(*mean), NULL);

		mean->sum += sample->value * (double)sample->duration_ns;
		mean->weight += (double)sample->duration_ns;
	}
}

void joined_add(struct joined *joined, const struct gpuprof_record *record)
{
	const struct gpuprof_device *device = record->track->device;

	if (gpuprof_is_command(record) && record->duration_ns >= SHORTEST_NS)
		add_command(vec_slot(&joined->devices, device->id), record);
	else if (device && record->kind == GPUPROF_COUNTER && (record->flags & GPUPROF_JOINED))
		add_sample(joined, vec_slot(&joined->devices, device->id), record);
}

double joined_mean(const struct joined *joined, const struct gpuprof_label *label, size_t column)
{
	const uint32_t key[] = {label->id, (uint32_t)column + 1};
	const struct mean *mean = map_find(&joined->means, key, sizeof(key));

	return mean && mean->weight > 0 ? mean->sum / mean->weight : NAN;
}

void joined_free(struct joined *joined)
{
	vec_each (commands, &joined->devices)
		vec_free(commands);
	vec_free(&joined->devices);
	vec_free(&joined->column_numbers);
	vec_free(&joined->columns);
	map_free(&joined->means);
}
