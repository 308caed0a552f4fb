/* Each counter's extremes and mean. Samples that cover intervals are weighted by them. */
#include "analysis/analysis.h"

struct counter {
	const struct gpuprof_label *label;
	uint64_t samples, finite;
	double min, max;
	long double sum, weighted_sum, weight;
	bool estimate;
};

struct counters {
	VEC(struct counter) all; /* by label id */
};

static void feed(void *state, const struct gpuprof_record *const *records, size_t count)
{
	struct counters *counters = state;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *sample = records[i];

		if (sample->kind != GPUPROF_COUNTER)
			continue;

		struct counter *counter = vec_slot(&counters->all, sample->label->id);

		counter->label = sample->label;
		counter->samples++;
		counter->estimate |= (sample->flags & GPUPROF_ESTIMATE) != 0;
		if (!isfinite(sample->value))
			continue;
		counter->min = counter->finite ? MIN(counter->min, sample->value) : sample->value;
		counter->max = counter->finite ? MAX(counter->max, sample->value) : sample->value;
		counter->finite++;
		counter->sum += sample->value;
		counter->weighted_sum += sample->value * (long double)sample->duration_ns;
		counter->weight += (long double)sample->duration_ns;
	}
}

static double mean(const struct counter *counter)
{
	if (counter->weight > 0)
		return (double)(counter->weighted_sum / counter->weight);
	return counter->finite ? (double)(counter->sum / counter->finite) : NAN;
}

static const struct gpuprof_column columns[] = {
	{"name", GPUPROF_TYPE_TEXT},	 {"unit", GPUPROF_TYPE_TEXT},
	{"samples", GPUPROF_TYPE_COUNT}, {"min", GPUPROF_TYPE_REAL},
	{"mean", GPUPROF_TYPE_REAL},	 {"max", GPUPROF_TYPE_REAL},
	{"estimate", GPUPROF_TYPE_BOOL},
};

static int rows(const struct analysis *analysis, void *state, gpuprof_row_fn each, void *context)
{
	const struct counters *counters = state;
	int status = 0;

	for (size_t i = 0; i < counters->all.count && !status; i++) {
		const struct counter *counter = &counters->all.at[i];

		if (!counter->label)
			continue;

		const struct gpuprof_cell cells[LENGTH(columns)] = {
			cell_text(counter->label->name),
			cell_text(counter->label->unit),
			cell_number(counter->samples),
			cell_real(counter->finite ? counter->min : NAN),
			cell_real(mean(counter)),
			cell_real(counter->finite ? counter->max : NAN),
			cell_number(counter->estimate),
		};

		status = each(context, cells);
	}
	return status;
}

static void release(void *state)
{
	vec_free(&((struct counters *)state)->all);
}

static const struct table tables[] = {TABLE("counters", "Counters", 0, columns, rows)};

const struct analyser counter_analyser = {
	sizeof(struct counters),
	.feed = feed,
	.free = release,
	TABLES(tables),
};
