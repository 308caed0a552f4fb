/* Each row of the tally over the ranks of a job. */
#include "analysis/tables/tables.h"

#include "analysis/stats/estimates.h"

struct rank {
	int32_t number;
	size_t captures;
	const struct source_capture *latest;
	struct estimates estimates;
};

/* One name on one rank. */
struct part {
	const struct gpuprof_label *label;
	struct rank *rank;
	uint64_t total_ns;
	struct measured measured;
	struct estimate estimate;
};

struct row {
	const struct gpuprof_label *label;
	uint64_t ranks, sum_ns, min_ns, max_ns;
	int32_t slowest;
	bool unknown, estimate;
};

struct ranks {
	struct map ranks, parts;
	bool wanted;
	VEC(struct row) rows; /* by label id, until they are sorted */
};

static void warn_of_gaps(struct source *source, const struct map *ranks, int64_t size)
{
	int32_t missing = 0;

	vec_each (item, &ranks->values) {
		const struct rank *rank = *item;

		if (rank->captures > 1) {
			source_warn(source,
				    "%zu captures are of rank %d, and its figures are their sums: "
				    "do the names match those of another job too?",
				    rank->captures, rank->number);
			break;
		}
	}
	while (map_find(ranks, &missing, sizeof(missing)))
		missing++;
	if (missing < size)
		source_warn(source,
			    "the captures are of %zu of the job's %lld ranks; the first that is "
			    "missing is %d",
			    ranks->values.count, (long long)size, missing);
}

static void add_rank(struct ranks *all, int32_t number, const struct source_capture *capture)
{
	if (number < 0)
		return;

	struct rank *rank = map_get(&all->ranks, &number, sizeof(number), sizeof(*rank), NULL);

	rank->number = number;
	rank->captures += rank->latest != capture;
	rank->latest = capture;
}

static void start(const struct analysis *analysis, void *state)
{
	struct source *source = analysis->pipeline->source;
	const bool cut = members_are_cut(&analysis->pipeline->cut.members);
	struct ranks *all = state;
	int64_t size = 0;

	vec_each (item, &source->captures) {
		const struct source_capture *capture = *item;

		/* It is a rank even if it recorded nothing. */
		if (!cut)
			add_rank(all, capture->rank, capture);
		vec_each (member, &capture->processes.values) {
			const struct source_process *process = *member;

			if (!process->left_out)
				add_rank(all, process->public.rank, capture);
		}
		size = MAX(size, capture->job_size);
	}
	all->wanted = all->ranks.values.count > 1 || analysis->pipeline->cut.for_summary;
	if (size > 1 && source->captures.count > 1 && !cut)
		warn_of_gaps(source, &all->ranks, size);
}

/* NULL for a process that is of no rank. */
static struct part *part_of(struct ranks *all, const struct gpuprof_label *label, int32_t number)
{
	const uint32_t key[] = {label->id, (uint32_t)number};
	struct part *part = map_find(&all->parts, key, sizeof(key));
	struct rank *rank = part ? NULL : map_find(&all->ranks, &number, sizeof(number));

	if (rank) {
		part = map_get(&all->parts, key, sizeof(key), sizeof(*part), NULL);
		*part = (struct part){label, rank};
	}
	return part;
}

static void add_span(struct part *part, const struct gpuprof_record *span)
{
	struct measured *measured = &part->measured;
	const uint64_t whole_ns = (uint64_t)span->whole_ns;

	if (span->flags & GPUPROF_ESTIMATE)
		estimates_add(&part->rank->estimates, span);
	if (span->flags & GPUPROF_UNTIMED)
		return;
	part->total_ns += (uint64_t)span->duration_ns;
	measured->min_ns = measured->count++ ? MIN(measured->min_ns, whole_ns) : whole_ns;
	measured->max_ns = MAX(measured->max_ns, whole_ns);
	measured->sum_ns += whole_ns;
}

static void feed(void *state, const struct gpuprof_record *const *records, size_t count)
{
	struct ranks *all = state;

	if (!all->wanted)
		return;
	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *span = records[i];
		struct part *part = span->kind == GPUPROF_SPAN
					    ? part_of(all, span->label, span->track->process->rank)
					    : NULL;

		if (part)
			add_span(part, span);
	}
}

static void settle(struct ranks *all, const struct rank *rank)
{
	vec_each (item, &rank->estimates.strata.values) {
		struct stratum *stratum = *item;
		struct part *part = part_of(all, stratum->label, rank->number);

		estimates_settle(&rank->estimates, stratum, part->measured);
		estimate_merge(&part->estimate, &stratum->estimate);
	}
}

static void merge(struct row *row, const struct row *more)
{
	if (!row->ranks || more->max_ns > row->max_ns ||
	    (more->max_ns == row->max_ns && more->slowest < row->slowest))
		row->slowest = more->slowest;
	row->label = more->label;
	row->min_ns = row->ranks ? MIN(row->min_ns, more->min_ns) : more->min_ns;
	row->max_ns = MAX(row->max_ns, more->max_ns);
	row->ranks += more->ranks;
	row->sum_ns += more->sum_ns;
	row->unknown |= more->unknown;
	row->estimate |= more->estimate;
}

static void add_part(struct row *row, const struct part *part)
{
	const struct gpuprof_cell total =
		cell_total(part->measured.count > 0, part->total_ns, &part->estimate);
	const uint64_t ns = (uint64_t)total.as.integer;

	merge(row, &(struct row){part->label, 1, ns, ns, ns, part->rank->number, !total.present,
				 part->estimate.skipped > 0});
}

static void store(const void *state, byte_vec *out)
{
	vec_each (row, &((const struct ranks *)state)->rows) {
		if (!row->label)
			break;
		store_number(out, row->ranks);
		store_label(out, row->label);
		store_number(out, row->sum_ns);
		store_number(out, row->min_ns);
		store_number(out, row->max_ns);
		store_signed(out, row->slowest);
		store_number(out, row->unknown);
		store_number(out, row->estimate);
	}
	store_number(out, 0);
}

static void load(void *state, struct stored *in)
{
	struct ranks *all = state;

	for (struct row row = {0}; (row.ranks = stored_number(in));) {
		row.label = stored_label(in);
		row.sum_ns = stored_number(in);
		row.min_ns = stored_number(in);
		row.max_ns = stored_number(in);
		row.slowest = (int32_t)stored_signed(in);
		row.unknown = stored_number(in);
		row.estimate = stored_number(in);
		if (all->wanted)
			merge(vec_slot(&all->rows, row.label->id), &row);
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (!a->label || !b->label)
		return !a->label - !b->label;
	if (a->max_ns != b->max_ns)
		return COMPARE(b->max_ns, a->max_ns);

	const int by_name = strcmp(a->label->name, b->label->name);

	return by_name ? by_name : strcmp(a->label->category, b->label->category);
}

static void finish(const struct analysis *analysis, void *state)
{
	struct ranks *all = state;

	vec_each (rank, &all->ranks.values)
		settle(all, *rank);
	vec_each (item, &all->parts.values) {
		const struct part *part = *item;

		add_part(vec_slot(&all->rows, part->label->id), part);
	}
	vec_sort(&all->rows, compare_rows);
}

static const struct gpuprof_column columns[] = {
	{"name", GPUPROF_TYPE_TEXT},	 {"category", GPUPROF_TYPE_TEXT},
	{"backend", GPUPROF_TYPE_TEXT},	 {"ranks", GPUPROF_TYPE_COUNT},
	{"min_ns", GPUPROF_TYPE_NS},	 {"mean_ns", GPUPROF_TYPE_NS},
	{"max_ns", GPUPROF_TYPE_NS},	 {"slowest_rank", GPUPROF_TYPE_INTEGER},
	{"estimate", GPUPROF_TYPE_BOOL},
};

static int rows(const struct analysis *analysis, void *state, gpuprof_row_fn each, void *context)
{
	const struct ranks *all = state;
	const uint64_t count = all->ranks.values.count;
	int status = 0;

	for (size_t i = 0; i < all->rows.count && all->rows.at[i].label && !status; i++) {
		const struct row *row = &all->rows.at[i];
		const struct gpuprof_cell cells[LENGTH(columns)] = {
			cell_text(row->label->name),
			cell_text(row->label->category),
			cell_text(row->label->backend),
			cell_number(row->ranks),
			/* A rank that never ran it spent no time in it. */
			cell_if(!row->unknown, row->ranks < count ? 0 : row->min_ns),
			cell_if(!row->unknown, (row->sum_ns + count / 2) / count),
			cell_if(!row->unknown, row->max_ns),
			cell_if(!row->unknown, (uint64_t)row->slowest),
			cell_number(row->estimate),
		};

		status = each(context, cells);
	}
	return status;
}

static void release(void *state)
{
	struct ranks *all = state;

	vec_each (rank, &all->ranks.values)
		estimates_free(&((struct rank *)*rank)->estimates);
	map_free(&all->ranks);
	map_free(&all->parts);
	vec_free(&all->rows);
}

static const struct table tables[] = {TABLE("ranks", "Time by name, over ranks", 0, columns, rows)};

const struct analyser rank_analyser = {
	sizeof(struct ranks), .start = start, .feed_apart = feed, .finish = finish,
	.free = release,      TABLES(tables), .store = store,	  .load = load,
};
