/* Each counter's extremes and mean, on each device. Samples are weighted by their intervals. */
#include "analysis/tables/tables.h"

struct counter {
	const struct gpuprof_label *label;
	const struct gpuprof_device *device;
	uint64_t samples, finite;
	double min, max;
	double sum, weighted_sum, weight;
	bool estimate;
};

static void feed(void *state, const struct gpuprof_record *const *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *sample = records[i];

		if (sample->kind != GPUPROF_COUNTER)
			continue;

		const void *const key[] = {sample->label, sample->track->device};
		struct counter *counter = map_get(state, key, sizeof(key), sizeof(*counter), NULL);

		counter->label = sample->label;
		counter->device = sample->track->device;
		counter->samples++;
		counter->estimate |= (sample->flags & GPUPROF_ESTIMATE) != 0;
		if (!isfinite(sample->value))
			continue;
		counter->min = counter->finite ? MIN(counter->min, sample->value) : sample->value;
		counter->max = counter->finite ? MAX(counter->max, sample->value) : sample->value;
		counter->finite++;
		counter->sum += sample->value;
		counter->weighted_sum += sample->value * (double)sample->duration_ns;
		counter->weight += (double)sample->duration_ns;
	}
}

static double mean(const struct counter *counter)
{
	if (counter->weight > 0)
		return counter->weighted_sum / counter->weight;
	return counter->finite ? counter->sum / (double)counter->finite : NAN;
}

static const struct gpuprof_column columns[] = {
	{"name", GPUPROF_TYPE_TEXT},	   {"unit", GPUPROF_TYPE_TEXT},
	{"samples", GPUPROF_TYPE_COUNT},   {"min", GPUPROF_TYPE_REAL},
	{"mean", GPUPROF_TYPE_REAL},	   {"max", GPUPROF_TYPE_REAL},
	{"estimate", GPUPROF_TYPE_BOOL},   {"device", GPUPROF_TYPE_TEXT},
	{"device_key", GPUPROF_TYPE_TEXT}, {"host", GPUPROF_TYPE_TEXT},
};

static int rows(const struct analysis *analysis, void *state, gpuprof_row_fn each, void *context)
{
	const struct map *counters = state;
	int status = 0;

	for (size_t i = 0; i < counters->values.count && !status; i++) {
		const struct counter *counter = counters->values.at[i];
		const struct gpuprof_device *device = counter->device;
		const struct gpuprof_cell cells[LENGTH(columns)] = {
			cell_text(counter->label->name),
			cell_text(counter->label->unit),
			cell_number(counter->samples),
			cell_real(counter->finite ? counter->min : NAN),
			cell_real(mean(counter)),
			cell_real(counter->finite ? counter->max : NAN),
			cell_number(counter->estimate),
			cell_text(device ? device->name : NULL),
			cell_text(device ? device->key : NULL),
			cell_text(device ? device->host : NULL),
		};

		status = each(context, cells);
	}
	return status;
}

static void release(void *state)
{
	map_free(state);
}

static const struct table tables[] = {TABLE("counters", "Counters", 0, columns, rows)};

const struct analyser counter_analyser = {
	sizeof(struct map), .feed = feed, .free = release, TABLES(tables), .needs = HOLDS_COUNTER,
};
