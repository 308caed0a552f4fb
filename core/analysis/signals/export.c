/*
 * Signals in full, a stretch of time at once so that memory stays bounded. Each part is swept
 * from its edges, which may come late and overlap; the signal library then sums and resamples.
 */
#include "analysis/signals/series.h"
#include "base/log.h"

#include <errno.h>
#include <gpuprof/signal.h>

#define STRETCH_EDGES 131072

struct edge {
	int64_t time_ns;
	double change;
	int64_t opens; /* 1 or -1 */
};

struct stream {
	VEC(struct edge) edges; /* still to be swept */
	int64_t swept_ns, open;
	long double level;
	struct gpuprof_signal stretch;
	struct gpuprof_burst row; /* written once a different value follows */
	double *areas, *covers; /* for each point */
};

struct export
{
	struct series_set *set;
	struct stream *streams; /* by series id */
	struct activity activity;
	int64_t window_ns;
	int64_t lag_ns; /* how late an edge can come */
	size_t points, edges, most_edges;
	gpuprof_row_fn each;
	void *context;
	int status;
};

/* The edges are in order and the values finite, unless their sum is too large for a double. */
static void check(int status)
{
	if (status == -ENOMEM)
		log_fatal("out of memory");
}

static void add_edges(void *context, struct series *part, int64_t from_ns, int64_t to_ns,
		      double value)
{
	struct export *export = context;
	struct stream *stream = &export->streams[part->id];

	if (from_ns >= to_ns || !(part->selected || part->sum->selected))
		return;
	*vec_add(&stream->edges) = (struct edge){from_ns, value, 1};
	*vec_add(&stream->edges) = (struct edge){to_ns, -value, -1};
	export->edges += 2;
}

/* Ends come first, so that the level is exactly 0 again between two bursts that touch. */
static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
					: COMPARE(a->opens, b->opens);
}

static void sweep_to(struct stream *stream, int64_t time_ns)
{
	if (stream->open && time_ns > stream->swept_ns)
		check(gpuprof_signal_append(&stream->stretch, stream->swept_ns,
					    time_ns - stream->swept_ns, (double)stream->level));
	stream->swept_ns = MAX(stream->swept_ns, time_ns);
}

static void sweep(struct stream *stream, int64_t to_ns)
{
	size_t used = 0;

	vec_sort(&stream->edges, compare_edges);
	for (; used < stream->edges.count && stream->edges.at[used].time_ns < to_ns; used++) {
		const struct edge *edge = &stream->edges.at[used];

		sweep_to(stream, edge->time_ns);
		stream->open += edge->opens;
		stream->level = stream->open ? stream->level + edge->change : 0;
	}
	sweep_to(stream, to_ns);
	stream->edges.count -= used;
	if (used)
		memmove(stream->edges.at, stream->edges.at + used,
			stream->edges.count * sizeof(struct edge));
}

static void add_up(struct export *export, const struct series *sum)
{
	struct gpuprof_signal *parts = xcalloc(sum->parts.count, sizeof(*parts));

	for (size_t i = 0; i < sum->parts.count; i++)
		parts[i] = export->streams[sum->parts.at[i]->id].stretch;
	check(gpuprof_signal_sum(parts, sum->parts.count, &export->streams[sum->id].stretch));
	free(parts);
}

static void put_row(struct export *export, const struct series *series,
		    const struct gpuprof_burst *row)
{
	const struct gpuprof_cell cells[] = {
		cell_text(series->name),
		cell_number((uint64_t)row->start_ns),
		cell_number((uint64_t)row->duration_ns),
		cell_real(row->value),
		cell_text(series->unit),
		cell_text(series->device ? series->device->name : NULL),
	};

	if (!export->status)
		export->status = export->each(export->context, cells);
}

static void extend_row(struct export *export, const struct series *series,
		       struct gpuprof_burst burst)
{
	struct gpuprof_burst *row = &export->streams[series->id].row;

	if (row->start_ns + row->duration_ns == burst.start_ns && row->value == burst.value) {
		row->duration_ns += burst.duration_ns;
		return;
	}
	if (row->duration_ns)
		put_row(export, series, row);
	*row = burst;
}

/* A counter's gaps were not measured, so they get no row. Those of other signals are zeros. */
static void fill_to(struct export *export, const struct series *series, int64_t time_ns)
{
	const struct gpuprof_burst *row = &export->streams[series->id].row;
	const int64_t end_ns = row->start_ns + row->duration_ns;

	if (series->measure != MEASURE_COUNTER && end_ns < time_ns)
		extend_row(export, series, (struct gpuprof_burst){end_ns, time_ns - end_ns, 0});
}

static void put_stretch(struct export *export, const struct series *series, bool last)
{
	const struct stream *stream = &export->streams[series->id];

	for (size_t i = 0; i < stream->stretch.count; i++) {
		fill_to(export, series, stream->stretch.bursts[i].start_ns);
		extend_row(export, series, stream->stretch.bursts[i]);
	}
	if (last)
		fill_to(export, series, export->window_ns);
	if (last && stream->row.duration_ns)
		put_row(export, series, &stream->row);
}

static void add_means(const struct export *export, const struct gpuprof_signal *stretch,
		      double **sums)
{
	double *means = xcalloc(export->points, sizeof(*means));

	if (!*sums)
		*sums = xcalloc(export->points, sizeof(**sums));
	check(gpuprof_signal_resample(stretch, 0, export->window_ns, GPUPROF_RESAMPLE_MEAN, means,
				      export->points));
	for (size_t i = 0; i < export->points; i++)
		(*sums)[i] += means[i];
	free(means);
}

static void resample_stretch(struct export *export, const struct series *series, bool last)
{
	struct stream *stream = &export->streams[series->id];
	const bool counter = series->measure == MEASURE_COUNTER;

	add_means(export, &stream->stretch, &stream->areas);
	if (counter) {
		for (size_t i = 0; i < stream->stretch.count; i++)
			stream->stretch.bursts[i].value = 1;
		add_means(export, &stream->stretch, &stream->covers);
	}
	for (size_t i = 0; last && i < export->points; i++) {
		const int64_t from_ns =
			gpuprof_signal_point_ns(0, export->window_ns, i, export->points);
		const int64_t to_ns =
			gpuprof_signal_point_ns(0, export->window_ns, i + 1, export->points);

		put_row(export, series,
			&(struct gpuprof_burst){from_ns, to_ns - from_ns,
						stream->areas[i] /
							(counter ? stream->covers[i] : 1)});
	}
}

static void take_stretch(struct export *export, int64_t to_ns, bool last)
{
	series_release_held(export->set, to_ns, add_edges, export);
	export->edges = 0;
	vec_each (series, &export->set->all) {
		sweep(&export->streams[(*series)->id], to_ns);
		export->edges += export->streams[(*series)->id].edges.count;
	}
	/* A sum comes before its parts, which resampling changes. */
	vec_each (item, &export->set->all) {
		const struct series *series = *item;

		if (series->selected && !series->sum)
			add_up(export, series);
		if (series->selected)
			(export->points ? resample_stretch : put_stretch)(export, series, last);
		export->streams[series->id].stretch.count = 0;
	}
	export->most_edges = 2 * export->edges + STRETCH_EDGES;
}

static int take_batch(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct export *export = context;
	const int64_t settled_ns = records[count - 1]->start_ns - export->lag_ns;

	activity_feed(&export->activity, records, count);
	vec_each (action, &export->activity.actions)
		series_take_action(export->set, action, add_edges, export);
	series_take_records(export->set, records, count, add_edges, export);
	if (export->edges >= export->most_edges && settled_ns > 0)
		take_stretch(export, MIN(settled_ns, export->window_ns), false);
	return export->status;
}

int series_export(const struct analysis *analysis, struct series_set *set, gpuprof_row_fn each,
		  void *context)
{
	struct export export = {
		.activity.process_count = analysis->activity.process_count,
		.set = set,
		.streams = xcalloc(set->all.count, sizeof(struct stream)),
		.window_ns = pipeline_window_ns(analysis->pipeline),
		.points = analysis->pipeline->cut.points,
		.most_edges = STRETCH_EDGES,
		.each = each,
		.context = context,
	};

	series_rewind(set);
	vec_each (series, &set->all) {
		if ((*series)->selected && (*series)->measure == MEASURE_QUEUE_DEPTH)
			export.lag_ns = set->longest_queued_ns;
	}
	if (export.window_ns &&
	    !pipeline_read(analysis->pipeline, 0, INT64_MAX, take_batch, &export))
		take_stretch(&export, export.window_ns, true);
	for (size_t i = 0; i < set->all.count; i++) {
		vec_free(&export.streams[i].edges);
		gpuprof_signal_free(&export.streams[i].stretch);
		free(export.streams[i].areas);
		free(export.streams[i].covers);
	}
	free(export.streams);
	activity_free(&export.activity);
	return export.status;
}
