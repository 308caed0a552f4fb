/*
 * An analyser: finds data that is read from a device and then written back to it, with no kernel
 * in between. It adds a table and a finding, and uses the support library (gpuprof-host.pc).
 */
#include <gpuprof/analyser.h>
#include <host/map.h>
#include <host/tables.h>
#include <host/units.h>

/* The round trips of one size. */
struct trips {
	uint64_t bytes, count;
	int64_t total_ns;
	/* The first is the example. */
	const struct gpuprof_label *label;
	const struct gpuprof_device *device;
	int64_t start_ns, duration_ns;
};

struct download {
	uint64_t bytes; /* 0 if the device's latest command was none */
	int64_t start_ns, duration_ns;
};

struct state {
	VEC(struct download) latest; /* by device id */
	struct map trips; /* by size */
};

static void add_trip(struct state *state, const struct download *download,
		     const struct gpuprof_record *upload)
{
	struct trips *trips =
		map_get(&state->trips, &upload->bytes, sizeof(upload->bytes), sizeof(*trips), NULL);

	if (!trips->count)
		*trips = (struct trips){
			.bytes = upload->bytes,
			.label = upload->label,
			.device = upload->track->device,
			.start_ns = download->start_ns,
			.duration_ns = upload->start_ns + upload->duration_ns - download->start_ns,
		};
	trips->count++;
	trips->total_ns += download->duration_ns + upload->duration_ns;
}

static int feed(const struct gpuprof_host *host, void *context,
		const struct gpuprof_record *const *records, size_t count)
{
	struct state *state = context;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *span = records[i];

		if (!gpuprof_is_command(span))
			continue;

		struct download *latest = vec_slot(&state->latest, span->track->device->id);
		const char *category = span->label->category;

		if (span->bytes && span->bytes == latest->bytes &&
		    strcmp(category, GPUPROF_CATEGORY_H2D) == 0)
			add_trip(state, latest, span);
		*latest = (struct download){0};
		if (strcmp(category, GPUPROF_CATEGORY_D2H) == 0)
			*latest = (struct download){span->bytes, span->start_ns, span->duration_ns};
	}
	return 0;
}

static const struct gpuprof_column columns[] = {
	{"bytes", GPUPROF_TYPE_BYTES},
	{"count", GPUPROF_TYPE_COUNT},
	{"total_ns", GPUPROF_TYPE_NS},
};

static const struct gpuprof_heading headings[] = {
	{"bytes", "Round trip of"},
	{"count", "Count"},
	{"total_ns", "Time"},
};

static const struct gpuprof_table table = {
	.size = sizeof(table),
	.name = "roundtrips",
	.title = "Round trips through the host",
	.columns = columns,
	.column_count = LENGTH(columns),
	.headings = headings,
	.heading_count = LENGTH(headings),
};

static int compare_trips(const void *left, const void *right)
{
	const struct trips *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->total_ns, a->total_ns);
}

static void add_finding(const struct gpuprof_analysis *analysis, const struct trips *worst)
{
	char *text =
		xprintf("%s went to the host and straight back, %s times.",
			figure_bytes((double)worst->bytes).text, figure_count(worst->count).text);
	const struct gpuprof_finding finding = {
		.size = sizeof(finding),
		.id = "round-trips",
		.text = text,
		.advice = "Keep the data on the device, and do the host's step in a kernel.",
		.cost_ns = worst->total_ns,
		.name = worst->label->name,
		.start_ns = worst->start_ns,
		.duration_ns = worst->duration_ns,
		.device = worst->device->name,
	};

	analysis->add_finding(analysis, &finding);
	free(text);
}

static int finish(const struct gpuprof_host *host, void *context,
		  const struct gpuprof_analysis *analysis)
{
	struct map *all = &((struct state *)context)->trips;

	/* A kernel between two copies may have been left out. */
	if (analysis->filtered || !all->values.count)
		return 0;
	vec_sort(&all->values, compare_trips);
	vec_each (item, &all->values) {
		const struct trips *trips = *item;
		const struct gpuprof_cell row[] = {cell_number(trips->bytes),
						   cell_number(trips->count),
						   cell_number((uint64_t)trips->total_ns)};

		analysis->add_row(analysis, &table, row);
	}

	const struct trips *worst = all->values.at[0];

	if (worst->count > 1 && worst->total_ns >= analysis->window_ns / 20)
		add_finding(analysis, worst);
	return 0;
}

static void release(void *context)
{
	struct state *state = context;

	vec_free(&state->latest);
	map_free(&state->trips);
}

static const struct gpuprof_analyser analyser = {
	.size = sizeof(analyser),
	.state_size = sizeof(struct state),
	.tables = (const struct gpuprof_table *const[]){&table, NULL},
	.feed = feed,
	.finish = finish,
	.release = release,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "roundtrip",
	.summary = "data that goes to the host and straight back",
	.analyser = &analyser,
};
