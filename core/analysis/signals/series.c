/* Lists a capture's signals, and turns records into their edges. */
#include "analysis/signals/series.h"

static struct series *add_series(struct series_set *set, char *name, const char *unit,
				 enum measure measure)
{
	struct series *series = xcalloc(1, sizeof(*series));

	series->id = set->all.count;
	series->name = name;
	series->unit = unit;
	series->measure = measure;
	*vec_add(&set->all) = series;
	return series;
}

/* A counter that a program named like a derived signal keeps its name, and is not added to it. */
static struct series *add_part(struct series_set *set, const char *name, const char *unit,
			       enum measure measure, const struct gpuprof_device *device,
			       uint32_t process)
{
	char *key = xprintf("%d %s %s", measure, unit, name);
	struct series **sum = map_get(&set->sums, key, strlen(key), sizeof(*sum), NULL);

	free(key);
	if (!*sum)
		*sum = add_series(set, xstrdup(name), unit, measure);

	struct series *part = add_series(
		set, xprintf("%s@%s%u", name, device ? "" : "p", device ? device->id : process),
		unit, measure);

	part->device = device;
	part->sum = *sum;
	*vec_add(&(*sum)->parts) = part;
	return part;
}

struct series *series_add_measure(struct series_set *set, const struct gpuprof_device *device,
				  enum measure measure)
{
	static const char *const words[MEASURE_COUNTER][2] = {
		{"busy", "devices"},	  {"concurrency", "commands"}, {"queue_depth", "commands"},
		{"bandwidth.h2d", "B/s"}, {"bandwidth.d2h", "B/s"},    {"bandwidth.d2d", "B/s"},
	};
	struct series *series =
		add_part(set, words[measure][0], words[measure][1], measure, device, 0);

	vec_slot(&set->devices, device->id)->of[measure] = series;
	return series;
}

static void release(struct series *series, int64_t time_ns, series_fn add, void *context)
{
	const int64_t to_ns = MIN(series->held_to_ns, time_ns);

	if (to_ns > series->held_from_ns) {
		add(context, series, series->held_from_ns, to_ns, series->held);
		series->held_from_ns = to_ns;
	}
}

static void take_sample(struct series_set *set, const struct gpuprof_record *sample, series_fn add,
			void *context)
{
	const struct gpuprof_track *track = sample->track;
	const void *const key[] = {sample->label,
				   track->device ? (const void *)track->device : track->process};
	struct series **found = map_get(&set->counters, key, sizeof(key), sizeof(*found), NULL);

	if (!*found)
		*found = add_part(set, sample->label->name, sample->label->unit, MEASURE_COUNTER,
				  track->device, track->process->id);

	struct series *series = *found;

	release(series, sample->start_ns, add, context);
	series->held = sample->value;
	series->held_from_ns = sample->start_ns;
	series->held_to_ns = sample->whole_ns ? sample->start_ns + sample->duration_ns : INT64_MAX;
	if (!isfinite(sample->value))
		series->held_to_ns = 0;
	if (set->follows_spans && !series->holding)
		*vec_add(&set->holders) = series;
	series->holding = true;
}

static void end_holds(struct series_set *set, int64_t time_ns)
{
	vec_each (holder, &set->holders) {
		(*holder)->held_to_ns = MIN((*holder)->held_to_ns, time_ns);
		(*holder)->holding = false;
	}
	set->holders.count = 0;
}

void series_take_records(struct series_set *set, const struct gpuprof_record *const *records,
			 size_t count, series_fn add, void *context)
{
	const bool follows_spans = set->follows_spans;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *record = records[i];

		if (follows_spans && record->start_ns > set->spans_until_ns)
			end_holds(set, set->spans_until_ns);
		if (follows_spans && record->kind == GPUPROF_SPAN)
			set->spans_until_ns =
				MAX(set->spans_until_ns, record->start_ns + record->duration_ns);
		if (record->kind == GPUPROF_COUNTER)
			take_sample(set, record, add, context);
	}
}

void series_rewind(struct series_set *set)
{
	end_holds(set, 0);
	set->spans_until_ns = 0;
	vec_each (series, &set->all)
		(*series)->held_to_ns = 0;
}

void series_release_held(struct series_set *set, int64_t time_ns, series_fn add, void *context)
{
	if (set->follows_spans)
		time_ns = MIN(time_ns, set->spans_until_ns);
	vec_each (series, &set->all)
		release(*series, time_ns, add, context);
}

void series_free(struct series_set *set)
{
	vec_each (series, &set->all) {
		free((*series)->name);
		if ((*series)->parts.count != 1)
			free((void *)(*series)->outline);
		sketch_free(&(*series)->sketch);
		vec_free(&(*series)->parts);
		free(*series);
	}
	vec_free(&set->all);
	vec_free(&set->devices);
	vec_free(&set->holders);
	map_free(&set->counters);
	map_free(&set->sums);
}
