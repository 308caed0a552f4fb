/* Averages hardware counters over the commands that they fall inside. */
#include "analysis/stats/kernel_counters.h"

#include <math.h>

/* No sampler's interval is shorter, and most commands are. */
#define SHORTEST_NS 1000
#define MAX_COLUMNS 256
/* The most idle time before a command, as a share of its own, that leaves a streak whole. */
#define STREAK_GAP_PERCENT 5

struct running {
	uint32_t label;
	int64_t end_ns;
};

typedef VEC(struct running) running_vec;

/* A sample that began in the streak, and counts if the streak lasts until its end. */
struct awaited {
	uint32_t number;
	int64_t end_ns, duration_ns;
	double value;
};

struct joined_device {
	running_vec commands;
	struct running streak;
	VEC(struct awaited) awaited;
};

struct mean {
	double sum, weight;
};

struct means {
	struct mean inside, in_streaks;
};

static struct means *means_of(struct joined *joined, uint32_t label, uint32_t number)
{
	const uint32_t key[] = {label, number};

	return map_get(&joined->means, key, sizeof(key), sizeof(struct means), NULL);
}

static void add_value(struct mean *mean, double value, int64_t duration_ns)
{
	mean->sum += value * (double)duration_ns;
	mean->weight += (double)duration_ns;
}

/* Before the command becomes the streak's latest. */
NOINLINE static void settle_awaited(struct joined *joined, struct joined_device *device,
				    const struct gpuprof_record *span)
{
	const struct running next = {span->label->id, span->start_ns + span->duration_ns};
	const bool continues = next.label == device->streak.label &&
			       span->start_ns - device->streak.end_ns <=
				       span->duration_ns / 100 * STREAK_GAP_PERCENT;
	size_t kept = 0;

	vec_each (sample, &device->awaited) {
		if (continues && sample->end_ns > next.end_ns)
			device->awaited.at[kept++] = *sample;
		else if (continues)
			add_value(&means_of(joined, next.label, sample->number)->in_streaks,
				  sample->value, sample->duration_ns);
	}
	device->awaited.count = kept;
}

static void drop_ended(running_vec *commands, int64_t time_ns)
{
	size_t kept = 0;

	vec_each (command, commands) {
		if (command->end_ns > time_ns)
			commands->at[kept++] = *command;
	}
	commands->count = kept;
}

static inline void add_command(struct joined *joined, struct joined_device *device,
			       const struct gpuprof_record *span)
{
	const struct running command = {span->label->id, span->start_ns + span->duration_ns};
	running_vec *commands = &device->commands;

	if (UNLIKELY(device->awaited.count))
		settle_awaited(joined, device, span);
	device->streak = command;
	joined->until_ns = MAX(joined->until_ns, command.end_ns);
	if (commands->count == commands->room) {
		drop_ended(commands, span->start_ns);
		vec_reserve(commands, 2 * commands->count + 64);
	}
	*vec_add(commands) = command;
}

/* Counters of one name share a column, whichever backend or process wrote them. 0 for none. */
static uint32_t column_named(struct joined *joined, const char *name, bool is_rate)
{
	for (uint32_t i = 0; i < joined->columns.count; i++) {
		if (strcmp(joined->columns.at[i].name, name) == 0)
			return i + 1;
	}
	if (joined->columns.count == MAX_COLUMNS)
		return 0;
	*vec_add(&joined->columns) = (struct gpuprof_column){
		name, is_rate ? GPUPROF_TYPE_BYTES_PER_S : GPUPROF_TYPE_REAL};
	return (uint32_t)joined->columns.count;
}

static uint32_t column_of(struct joined *joined, const struct gpuprof_label *label)
{
	uint32_t *number = vec_slot(&joined->column_numbers, label->id);

	if (!*number)
		*number = column_named(joined, label->name, strcmp(label->unit, "B/s") == 0);
	return *number;
}

NOINLINE static void add_sample(struct joined *joined, struct joined_device *device,
				const struct gpuprof_record *sample)
{
	const uint32_t number = column_of(joined, sample->label);
	const int64_t end_ns = sample->start_ns + sample->duration_ns;

	drop_ended(&device->commands, sample->start_ns);
	/* One that the cut has clipped began or ended at an unknown place. */
	if (!number || !isfinite(sample->value) || sample->duration_ns != sample->whole_ns)
		return;
	vec_each (command, &device->commands) {
		if (command->end_ns >= end_ns)
			add_value(&means_of(joined, command->label, number)->inside, sample->value,
				  sample->duration_ns);
	}
	if (sample->start_ns < device->streak.end_ns && end_ns > device->streak.end_ns)
		*vec_add(&device->awaited) =
			(struct awaited){number, end_ns, sample->duration_ns, sample->value};
}

/*
 * Most runs have no such counter. Until one comes, the commands that are over by the end of their
 * batch cannot hold a sample. Returns the first record that may matter.
 */
static size_t first_of_use(const struct joined *joined, const struct gpuprof_record *const *records,
			   size_t count)
{
	const int64_t last_ns = count ? records[count - 1]->start_ns : 0;
	size_t first = count;

	if (joined->columns.count || joined->until_ns > last_ns)
		return 0;
	for (size_t i = count; i-- > 0;) {
		const struct gpuprof_record *record = records[i];

		if (record->flags & GPUPROF_JOINED)
			return 0;
		if (UNLIKELY(record->start_ns + record->duration_ns > last_ns) &&
		    record->track->device)
			first = i;
	}
	return first;
}

void joined_feed(struct joined *joined, const struct gpuprof_record *const *records, size_t count)
{
	for (size_t i = first_of_use(joined, records, count); i < count; i++) {
		const struct gpuprof_record *record = records[i];

		if (!record->track->device)
			continue;

		struct joined_device *device =
			vec_slot(&joined->devices, record->track->device->id);

		if (gpuprof_is_command(record) && record->duration_ns >= SHORTEST_NS)
			add_command(joined, device, record);
		else if (record->kind == GPUPROF_COUNTER && (record->flags & GPUPROF_JOINED))
			add_sample(joined, device, record);
	}
}

double joined_mean(const struct joined *joined, const struct gpuprof_label *label, size_t column)
{
	const uint32_t key[] = {label->id, (uint32_t)column + 1};
	const struct means *means = map_find(&joined->means, key, sizeof(key));

	if (!means)
		return NAN;

	const struct mean *mean = means->inside.weight > 0 ? &means->inside : &means->in_streaks;

	return mean->weight > 0 ? mean->sum / mean->weight : NAN;
}

void joined_store(const struct joined *joined, const struct gpuprof_label *label, byte_vec *out)
{
	store_number(out, joined->columns.count);
	for (uint32_t i = 0; i < joined->columns.count; i++) {
		const uint32_t key[] = {label->id, i + 1};
		const struct means *found = map_find(&joined->means, key, sizeof(key));
		const struct means means = found ? *found : (struct means){0};

		store_text(out, joined->columns.at[i].name);
		store_number(out, joined->columns.at[i].type == GPUPROF_TYPE_BYTES_PER_S);
		store_real(out, means.inside.sum);
		store_real(out, means.inside.weight);
		store_real(out, means.in_streaks.sum);
		store_real(out, means.in_streaks.weight);
	}
}

void joined_load(struct joined *joined, const struct gpuprof_label *label, struct stored *in)
{
	for (size_t count = stored_count(in); count && !in->failed; count--) {
		const char *name = stored_name(in);
		struct means *means =
			means_of(joined, label->id, column_named(joined, name, stored_number(in)));

		means->inside.sum += stored_real(in);
		means->inside.weight += stored_real(in);
		means->in_streaks.sum += stored_real(in);
		means->in_streaks.weight += stored_real(in);
	}
}

void joined_free(struct joined *joined)
{
	vec_each (device, &joined->devices) {
		vec_free(&device->commands);
		vec_free(&device->awaited);
	}
	vec_free(&joined->devices);
	vec_free(&joined->column_numbers);
	vec_free(&joined->columns);
	map_free(&joined->means);
}
