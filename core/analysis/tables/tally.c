/* Spans by name, category and backend. The catalog's hash table has given each of those an id. */
#include "analysis/stats/extrapolation.h"
#include "analysis/stats/histogram.h"
#include "analysis/stats/kernel_counters.h"
#include "analysis/stats/range_estimates.h"
#include "analysis/tables/tables.h"

struct row {
	const struct gpuprof_label *label;
	uint64_t count, timed, total_ns, bytes;
	/* Of timed spans, whole: */
	uint64_t whole_ns, min_ns, max_ns, timed_bytes;
	uint64_t represented; /* `timed`, with each pick counted by its weight */
	struct histogram histogram;
	struct estimate estimate;
};

struct tally {
	VEC(struct row) rows; /* by label id, until they are sorted */
	struct estimates estimates;
	struct extrapolation extrapolation;
	struct joined joined;
	VEC(struct gpuprof_column) columns; /* the fixed ones, then the joined counters */
	VEC(size_t) counters; /* which of the joined columns those are */
};

static void start(const struct analysis *analysis, void *state)
{
	((struct tally *)state)->extrapolation.gaps = &analysis->activity.gaps;
}

static void follow(void *state, const struct activity *activity)
{
	extrapolation_follow(&((struct tally *)state)->extrapolation, activity);
}

static void feed(void *state, const struct gpuprof_record *const *records, size_t count)
{
	extrapolation_feed(&((struct tally *)state)->extrapolation, records, count);
}

static inline void add_timed(struct row *row, const struct gpuprof_record *span, uint64_t weight)
{
	const uint64_t whole_ns = (uint64_t)span->whole_ns;

	if (UNLIKELY(!row->timed++ || whole_ns < row->min_ns))
		row->min_ns = whole_ns;
	row->max_ns = MAX(row->max_ns, whole_ns);
	row->total_ns += (uint64_t)span->duration_ns;
	row->whole_ns += whole_ns;
	row->timed_bytes += span->bytes;
	row->represented += weight;
	histogram_add_many(&row->histogram, whole_ns, weight);
}

static void add_sampled(struct tally *tally, struct row *row, const struct gpuprof_record *span)
{
	const uint64_t weight =
		span->flags & GPUPROF_ESTIMATE ? estimates_add(&tally->estimates, span) : 1;

	if (!(span->flags & GPUPROF_UNTIMED))
		add_timed(row, span, weight);
}

static void add_up(void *state, const struct gpuprof_record *const *records, size_t count)
{
	struct tally *tally = state;

	joined_feed(&tally->joined, records, count);
	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *span = records[i];

		if (span->kind != GPUPROF_SPAN)
			continue;

		struct row *row = vec_slot(&tally->rows, span->label->id);

		row->label = span->label;
		row->count++;
		row->bytes += span->bytes;
		if (UNLIKELY(span->flags & (GPUPROF_ESTIMATE | GPUPROF_UNTIMED)))
			add_sampled(tally, row, span);
		else
			add_timed(row, span, 1);
	}
}

static int64_t total_of(const struct row *row)
{
	return cell_total(true, row->total_ns, &row->estimate).as.integer;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (!a->label || !b->label)
		return !a->label - !b->label;
	if (total_of(a) != total_of(b))
		return COMPARE(total_of(b), total_of(a));

	const int by_name = strcmp(a->label->name, b->label->name);

	return by_name ? by_name : strcmp(a->label->category, b->label->category);
}

/* Under --range, a gap is not like its stretch: the range may have had more or less of it. */
static void extrapolate(const struct analysis *analysis, struct tally *tally)
{
	const struct cut *cut = &analysis->pipeline->cut;
	const bool scales = cut->range && ranges_are_estimated(analysis);
	const struct range_work *work = scales ? range_unseen_work(analysis, cut->range) : NULL;
	struct estimate all = {0};

	if (scales && !work)
		return;
	for (size_t kind = 0; work && kind < WORK_KINDS; kind++)
		estimate_merge(&all, &work->of[kind]);
	if (extrapolation_finish(&tally->extrapolation, &tally->estimates, work ? &all : NULL))
		return;
	source_warn(analysis->pipeline->source,
		    "%s the range '%s', so any work of it in the gaps is missing; %s",
		    cut->match ? "--match hides how much the budget traced of"
			       : "the budget traced too little of",
		    cut->range, cut->match ? "leave out --match" : "take a larger budget");
}

/* A range without a record of its commands has no dual span. */
static bool lacks_dual_spans(const struct analysis *analysis, const struct gpuprof_label *label)
{
	return label && ranges_are_estimated(analysis) &&
	       strcmp(label->category, GPUPROF_CATEGORY_DUAL) == 0 &&
	       range_unseen_work(analysis, label->name);
}

static void finish(const struct analysis *analysis, void *state)
{
	struct tally *tally = state;

	estimates_close(&tally->estimates, analysis->pipeline);
	vec_each (item, &tally->estimates.strata.values) {
		struct stratum *stratum = *item;
		const struct row *row = &tally->rows.at[stratum->label->id];

		estimates_settle(
			&tally->estimates, stratum,
			(struct measured){row->timed, row->whole_ns, row->min_ns, row->max_ns});
	}
	extrapolate(analysis, tally);
	vec_each (item, &tally->estimates.strata.values) {
		const struct stratum *stratum = *item;

		estimate_merge(&tally->rows.at[stratum->label->id].estimate, &stratum->estimate);
	}
	vec_each (row, &tally->rows) {
		if (lacks_dual_spans(analysis, row->label))
			row->estimate = NO_ESTIMATE;
	}
	vec_sort(&tally->rows, compare_rows);
	while (tally->rows.count && !tally->rows.at[tally->rows.count - 1].label)
		tally->rows.count--;
}

/* By nearest rank. */
static uint64_t percentile(const struct row *row, uint64_t percent)
{
	const uint64_t rank = (row->represented * percent + 99) / 100;

	if (rank <= 1 || rank >= row->represented)
		return rank <= 1 ? row->min_ns : row->max_ns;

	const uint64_t value = histogram_value(&row->histogram, rank);

	return MIN(MAX(value, row->min_ns), row->max_ns);
}

static struct gpuprof_cell cell_mean(const struct row *row)
{
	const uint64_t count = (uint64_t)cell_count(row->timed, &row->estimate).as.integer +
			       (row->estimate.unseen.most > 0 ? 0 : row->estimate.skipped);
	const struct gpuprof_cell sum = cell_total(row->timed, row->whole_ns, &row->estimate);

	return cell_if(sum.present, count ? ((uint64_t)sum.as.integer + count / 2) / count : 0);
}

static const struct gpuprof_column columns[] = {
	{"name", GPUPROF_TYPE_TEXT},
	{"category", GPUPROF_TYPE_TEXT},
	{"backend", GPUPROF_TYPE_TEXT},
	{"count", GPUPROF_TYPE_COUNT},
	{"timed", GPUPROF_TYPE_COUNT},
	{"total_ns", GPUPROF_TYPE_NS},
	{"min_ns", GPUPROF_TYPE_NS},
	{"mean_ns", GPUPROF_TYPE_NS},
	{"p50_ns", GPUPROF_TYPE_NS},
	{"p99_ns", GPUPROF_TYPE_NS},
	{"max_ns", GPUPROF_TYPE_NS},
	{"bytes", GPUPROF_TYPE_BYTES},
	{"bytes_per_s", GPUPROF_TYPE_BYTES_PER_S},
	{"estimate", GPUPROF_TYPE_BOOL},
	{"total_low_ns", GPUPROF_TYPE_NS},
	{"total_high_ns", GPUPROF_TYPE_NS},
	{"count_low", GPUPROF_TYPE_COUNT},
	{"count_high", GPUPROF_TYPE_COUNT},
};

static bool is_fixed(const char *name)
{
	for (size_t i = 0; i < LENGTH(columns); i++) {
		if (strcmp(columns[i].name, name) == 0)
			return true;
	}
	return false;
}

static void adapt(void *state, struct gpuprof_table *table)
{
	struct tally *tally = state;

	for (size_t i = 0; i < LENGTH(columns); i++)
		*vec_add(&tally->columns) = columns[i];
	for (size_t i = 0; i < tally->joined.columns.count; i++) {
		if (is_fixed(tally->joined.columns.at[i].name))
			continue;
		*vec_add(&tally->columns) = tally->joined.columns.at[i];
		*vec_add(&tally->counters) = i;
	}
	table->columns = tally->columns.at;
	table->column_count = tally->columns.count;
}

static int rows(const struct analysis *analysis, void *state, gpuprof_row_fn each, void *context)
{
	const struct tally *tally = state;
	struct gpuprof_cell *all = xcalloc(tally->columns.count, sizeof(*all));
	int status = 0;

	for (size_t i = 0; i < tally->rows.count && !status; i++) {
		const struct row *row = &tally->rows.at[i];
		const bool timed = row->timed > 0;
		const struct gpuprof_cell cells[LENGTH(columns)] = {
			cell_text(row->label->name),
			cell_text(row->label->category),
			cell_text(row->label->backend),
			cell_count(row->count, &row->estimate),
			cell_number(row->timed),
			cell_total(timed, row->total_ns, &row->estimate),
			cell_if(timed, row->min_ns),
			cell_mean(row),
			cell_if(timed, percentile(row, 50)),
			cell_if(timed, percentile(row, 99)),
			cell_if(timed, row->max_ns),
			cell_bytes(row->bytes, &row->estimate),
			row->label->role == GPUPROF_ROLE_ALLOCATION
				? cell_real(NAN)
				: cell_rate(row->timed_bytes, row->whole_ns, &row->estimate),
			cell_number(row->estimate.skipped > 0),
			cell_low(row->total_ns, &row->estimate),
			cell_high(row->total_ns, &row->estimate),
			cell_count_low(row->count, &row->estimate),
			cell_count_high(row->count, &row->estimate),
		};

		memcpy(all, cells, sizeof(cells));
		for (size_t j = 0; j < tally->counters.count; j++)
			all[LENGTH(columns) + j] = cell_real(
				joined_mean(&tally->joined, row->label, tally->counters.at[j]));
		status = each(context, all);
	}
	free(all);
	return status;
}

static void release(void *state)
{
	struct tally *tally = state;

	vec_each (row, &tally->rows)
		histogram_free(&row->histogram);
	vec_free(&tally->rows);
	vec_free(&tally->columns);
	vec_free(&tally->counters);
	estimates_free(&tally->estimates);
	extrapolation_free(&tally->extrapolation);
	joined_free(&tally->joined);
}

static void store(const void *state, byte_vec *out)
{
	const struct tally *tally = state;

	store_number(out, tally->rows.count);
	vec_each (row, &tally->rows) {
		const uint64_t figures[] = {row->min_ns,   row->max_ns,	     row->timed,
					    row->count,	   row->total_ns,    row->bytes,
					    row->whole_ns, row->timed_bytes, row->represented};

		store_label(out, row->label);
		for (size_t i = 0; i < LENGTH(figures); i++)
			store_number(out, figures[i]);
		histogram_store(&row->histogram, out);
		estimate_store(&row->estimate, out);
		joined_store(&tally->joined, row->label, out);
	}
}

static void load(void *state, struct stored *in)
{
	struct tally *tally = state;

	for (size_t count = stored_count(in); count && !in->failed; count--) {
		const struct gpuprof_label *label = stored_label(in);
		struct row *row = vec_slot(&tally->rows, label->id);
		uint64_t *const sums[] = {&row->count,	  &row->total_ns,    &row->bytes,
					  &row->whole_ns, &row->timed_bytes, &row->represented};
		const uint64_t min_ns = stored_number(in), max_ns = stored_number(in),
			       timed = stored_number(in);

		row->label = label;
		if (timed && (!row->timed || min_ns < row->min_ns))
			row->min_ns = min_ns;
		row->max_ns = MAX(row->max_ns, max_ns);
		row->timed += timed;
		for (size_t i = 0; i < LENGTH(sums); i++)
			*sums[i] += stored_number(in);
		histogram_load(&row->histogram, in);
		estimate_load(&row->estimate, in);
		joined_load(&tally->joined, label, in);
	}
}

static const struct table tables[] = {TABLE("tally", "Time by name", 0, columns, rows)};

static const struct tally *tally_of(const struct analysis *analysis)
{
	const struct bound_table *bound = analysis->bound.at;

	while (bound->table.rows != rows)
		bound++;
	return bound->state;
}

const struct map *tally_strata(const struct analysis *analysis)
{
	return &tally_of(analysis)->estimates.strata;
}

const struct estimate *tally_unseen_work(const struct analysis *analysis,
					 const struct gpuprof_device *device)
{
	const struct extrapolation *extrapolation = &tally_of(analysis)->extrapolation;
	const struct estimate *busy =
		device->id < extrapolation->busy.count ? &extrapolation->busy.at[device->id] : NULL;

	return busy && busy->skipped ? busy : NULL;
}

const struct analyser tally_analyser = {
	sizeof(struct tally), .start = start,	.feed = feed,	.feed_apart = add_up,
	.follow = follow,     .finish = finish, .adapt = adapt, .free = release,
	TABLES(tables),	      .store = store,	.load = load,	.sums = true,
};
