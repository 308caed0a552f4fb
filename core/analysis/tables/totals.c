/* Time by category: for each marked range, and for the whole run. */
#include "analysis/stats/range_estimates.h"
#include "analysis/tables/tables.h"

/* Stored in place of a count of 0, if there is an estimate of work without a record of any. */
#define ONLY_ESTIMATED UINT64_MAX

enum part {
	UNJUDGED,
	KERNEL,
	H2D,
	D2H,
	D2D,
	HOST,
	DUAL,
	OTHER_COMMAND,
	PARTS,
	IGNORED = PARTS,
};

static const char *const categories[PARTS] = {
	[KERNEL] = GPUPROF_CATEGORY_KERNEL, [H2D] = GPUPROF_CATEGORY_H2D,
	[D2H] = GPUPROF_CATEGORY_D2H,	    [D2D] = GPUPROF_CATEGORY_D2D,
	[HOST] = GPUPROF_CATEGORY_HOST,	    [DUAL] = GPUPROF_CATEGORY_DUAL,
	[OTHER_COMMAND] = "other",
};

struct sum {
	uint64_t count, timed, total_ns, bytes;
	uint64_t whole_ns, timed_bytes;
	struct estimate estimate;
};

struct sums {
	const char *name;
	uint64_t weight; /* of a row, for sorting */
	/* NULL until it is needed: most of a million names have one or two. */
	struct sum *of[PARTS];
};

struct breakdown {
	VEC(uint8_t) parts; /* by label id */
	VEC(struct sums) scopes; /* by scope id + 1; the first is for unmarked work */
	struct map by_name; /* of struct sums */
	VEC(struct sums *) ranges;
	struct sums run;
};

static const struct sum *sum_of(const struct sums *sums, enum part part)
{
	static const struct sum nothing;

	return sums->of[part] ? sums->of[part] : &nothing;
}

static inline struct sum *open_sum(struct sums *sums, enum part part)
{
	if (!sums->of[part])
		sums->of[part] = xcalloc(1, sizeof(struct sum));
	return sums->of[part];
}

static void empty(struct sums *sums)
{
	for (enum part part = KERNEL; part < PARTS; part++)
		free(sums->of[part]);
	*sums = (struct sums){0};
}

NOINLINE static enum part judge(struct breakdown *breakdown, const struct gpuprof_label *label)
{
	enum part part = KERNEL;

	while (part < OTHER_COMMAND && strcmp(label->category, categories[part]) != 0)
		part++;
	*vec_slot(&breakdown->parts, label->id) = (uint8_t)part;
	return part;
}

static inline enum part part_of(struct breakdown *breakdown, const struct gpuprof_record *span)
{
	const uint32_t id = span->label->id;
	enum part part = id < breakdown->parts.count ? breakdown->parts.at[id] : UNJUDGED;

	if (UNLIKELY(part == UNJUDGED))
		part = judge(breakdown, span->label);
	return part == OTHER_COMMAND && !gpuprof_is_command(span) ? IGNORED : part;
}

static void feed(void *state, const struct gpuprof_record *const *records, size_t count)
{
	struct breakdown *breakdown = state;
	/* Spans come in runs of one scope and part. */
	const struct gpuprof_scope *scope = NULL;
	enum part latest = UNJUDGED;
	struct sum *sum = NULL;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *span = records[i];
		const enum part part =
			span->kind == GPUPROF_SPAN ? part_of(breakdown, span) : IGNORED;

		if (part == IGNORED)
			continue;
		if (!sum || part != latest || span->scope != scope) {
			const size_t index = span->scope ? span->scope->id + 1 : 0;

			sum = open_sum(vec_slot(&breakdown->scopes, index), part);
			scope = span->scope;
			latest = part;
		}

		/* A collective's bytes say nothing about the time of all kernels. */
		const uint64_t bytes =
			span->label->role == GPUPROF_ROLE_COLLECTIVE ? 0 : span->bytes;

		sum->count++;
		sum->bytes += bytes;
		if (span->flags & GPUPROF_UNTIMED)
			continue;
		sum->timed++;
		sum->total_ns += (uint64_t)span->duration_ns;
		sum->whole_ns += (uint64_t)span->whole_ns;
		sum->timed_bytes += bytes;
	}
}

static void add_sum(struct sum *to, const struct sum *from)
{
	to->count += from->count;
	to->timed += from->timed;
	to->total_ns += from->total_ns;
	to->bytes += from->bytes;
	to->whole_ns += from->whole_ns;
	to->timed_bytes += from->timed_bytes;
	estimate_merge(&to->estimate, &from->estimate);
}

static void add_part(struct sums *to, const struct sums *from, enum part part)
{
	if (from->of[part])
		add_sum(open_sum(to, part), from->of[part]);
}

static void add_commands(struct sums *to, const struct sums *from)
{
	for (enum part part = KERNEL; part < PARTS; part++) {
		if (part != HOST && part != DUAL)
			add_part(to, from, part);
	}
}

static void add_marks(struct sums *to, const struct sums *from)
{
	add_part(to, from, HOST);
	add_part(to, from, DUAL);
}

static bool is_empty(const struct sums *sums)
{
	for (enum part part = KERNEL; part < PARTS; part++) {
		if (sum_of(sums, part)->count)
			return false;
	}
	return true;
}

/* No occurrence takes no time. Occurrences that were not timed take an unknown time. */
static struct gpuprof_cell cell_time(const struct sum *sum)
{
	return cell_total(sum->timed || !sum->count, sum->total_ns, &sum->estimate);
}

static bool has_skipped(const struct sums *sums)
{
	for (enum part part = KERNEL; part < PARTS; part++) {
		if (sum_of(sums, part)->estimate.skipped)
			return true;
	}
	return false;
}

static uint64_t weight(const struct sums *sums)
{
	uint64_t commands_ns = 0;

	for (enum part part = KERNEL; part <= D2D; part++)
		commands_ns += (uint64_t)cell_time(sum_of(sums, part)).as.integer;
	if (!sum_of(sums, HOST)->count)
		return commands_ns;
	return MAX(sum_of(sums, HOST)->total_ns,
		   has_skipped(sums) ? commands_ns : sum_of(sums, DUAL)->total_ns);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct sums *a = *(const struct sums *const *)left,
			  *b = *(const struct sums *const *)right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->name, b->name);
}

/*
 * A command counts for every range around it. A name that encloses itself counts no time twice.
 * The run's host and dual totals are of the outermost ranges, so that no time counts twice.
 */
static void add_scope(struct breakdown *breakdown, const struct gpuprof_scope *scope)
{
	struct sums *sums = &breakdown->scopes.at[scope->id + 1];
	struct sums *row =
		map_get(&breakdown->by_name, scope->name, strlen(scope->name), sizeof(*row), NULL);
	bool outermost = true, repeated = false;

	for (const struct gpuprof_scope *outer = scope->outer; outer; outer = outer->outer) {
		const struct sums *around = &breakdown->scopes.at[outer->id + 1];

		repeated |= outer->name == scope->name;
		outermost &= !sum_of(around, HOST)->count && !sum_of(around, DUAL)->count;
	}
	row->name = scope->name;
	if (repeated) {
		open_sum(row, HOST)->count += sum_of(sums, HOST)->count;
	} else {
		add_marks(row, sums);
		add_commands(row, sums);
	}
	if (outermost)
		add_marks(&breakdown->run, sums);
	add_commands(scope->outer ? &breakdown->scopes.at[scope->outer->id + 1] : &breakdown->run,
		     sums);
	empty(sums);
}

/* Where there are ranges, the gaps without records are estimated apart for them and the run. */
static void add_estimates(struct breakdown *breakdown, const struct analysis *analysis)
{
	vec_each (item, &tally_strata(analysis)->values) {
		const struct stratum *stratum = *item;
		const enum part part = breakdown->parts.at[stratum->label->id];
		const size_t index = stratum->scope ? stratum->scope->id + 1 : 0;
		struct sums *sums =
			stratum->estimate.unseen.most > 0 && ranges_are_estimated(analysis)
				? &breakdown->run
				: &breakdown->scopes.at[index];

		if (part != OTHER_COMMAND || stratum->device)
			estimate_merge(&open_sum(sums, part)->estimate, &stratum->estimate);
	}
}

static bool may_take_time(const struct estimate *estimate)
{
	return cell_high(0, estimate).as.integer > 0;
}

static void add_unseen_work(struct breakdown *breakdown, const struct analysis *analysis,
			    struct sums *row)
{
	const struct range_work *work = range_unseen_work(analysis, row->name);
	uint64_t commands = 0;

	if (!work)
		return;
	for (enum part part = KERNEL; part <= D2D; part++)
		commands += sum_of(row, part)->count;
	for (enum part part = KERNEL; part <= D2D; part++) {
		const struct estimate *estimate = &work->of[part - KERNEL];

		/* That others had none of a kind says nothing of a range without any record. */
		estimate_merge(&open_sum(row, part)->estimate,
			       commands || may_take_time(estimate) ? estimate : &NO_ESTIMATE);
	}
	/* A range without a record of its commands has no dual span. */
	if (*row->name)
		estimate_merge(&open_sum(&breakdown->run, DUAL)->estimate, &NO_ESTIMATE);
}

/* Was more time outside all ranges in the gaps than in the stretches? */
static bool may_hide_unmarked_work(const struct analysis *analysis)
{
	const struct cut *cut = &analysis->pipeline->cut;
	const struct range_work *work =
		cut->range || cut->match ? NULL : range_unseen_work(analysis, "");

	for (size_t kind = 0; work && kind < WORK_KINDS; kind++) {
		if (may_take_time(&work->of[kind]))
			return true;
	}
	return false;
}

/* Under --range, the tally may have no estimate of what the range did in the gaps. */
static void doubt_totals(struct sums *run, const struct analysis *analysis)
{
	const char *range = analysis->pipeline->cut.range;

	if (!range || !range_unseen_work(analysis, range))
		return;
	for (enum part part = KERNEL; part <= D2D; part++) {
		if (sum_of(run, part)->estimate.unseen.most > 0)
			return;
	}
	for (enum part part = KERNEL; part <= D2D; part++)
		estimate_merge(&open_sum(run, part)->estimate, &NO_ESTIMATE);
}

static void finish(const struct analysis *analysis, void *state)
{
	struct breakdown *breakdown = state;
	const struct map *scopes = ranges_scopes(analysis->pipeline->ranges);

	(void)vec_slot(&breakdown->scopes, scopes->values.count);
	add_estimates(breakdown, analysis);
	for (size_t i = scopes->values.count; i > 0; i--)
		add_scope(breakdown, scopes->values.at[i - 1]);
	vec_each (row, &breakdown->by_name.values) {
		if (!is_empty(*row) || has_skipped(*row))
			*vec_add(&breakdown->ranges) = *row;
	}

	struct sums *unmarked = &breakdown->scopes.at[0];

	unmarked->name = "";
	add_commands(&breakdown->run, unmarked);
	add_marks(&breakdown->run, unmarked);
	doubt_totals(&breakdown->run, analysis);
	if (!is_empty(unmarked) || may_hide_unmarked_work(analysis))
		*vec_add(&breakdown->ranges) = unmarked;
	vec_each (row, &breakdown->ranges) {
		add_unseen_work(breakdown, analysis, *row);
		(*row)->weight = weight(*row);
	}
	vec_sort(&breakdown->ranges, compare_ranges);
}

#define INTERVAL(sum) \
	cell_low((sum)->total_ns, &(sum)->estimate), cell_high((sum)->total_ns, &(sum)->estimate)

static const struct gpuprof_column range_columns[] = {
	{"name", GPUPROF_TYPE_TEXT},	     {"count", GPUPROF_TYPE_COUNT},
	{"host_ns", GPUPROF_TYPE_NS},	     {"dual_ns", GPUPROF_TYPE_NS},
	{"kernel_ns", GPUPROF_TYPE_NS},	     {"h2d_ns", GPUPROF_TYPE_NS},
	{"d2h_ns", GPUPROF_TYPE_NS},	     {"d2d_ns", GPUPROF_TYPE_NS},
	{"estimate", GPUPROF_TYPE_BOOL},     {"kernel_low_ns", GPUPROF_TYPE_NS},
	{"kernel_high_ns", GPUPROF_TYPE_NS}, {"h2d_low_ns", GPUPROF_TYPE_NS},
	{"h2d_high_ns", GPUPROF_TYPE_NS},    {"d2h_low_ns", GPUPROF_TYPE_NS},
	{"d2h_high_ns", GPUPROF_TYPE_NS},    {"d2d_low_ns", GPUPROF_TYPE_NS},
	{"d2d_high_ns", GPUPROF_TYPE_NS},
};

/* The cut may have taken the range's own spans, or its commands may all be untimed. */
static bool is_dual_known(const struct sums *row)
{
	if (*row->name && has_skipped(row))
		return false;
	if (!*row->name || sum_of(row, DUAL)->count)
		return true;
	for (enum part part = KERNEL; part < PARTS; part++) {
		if (part != HOST && sum_of(row, part)->count)
			return false;
	}
	return true;
}

static int range_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		      void *context)
{
	const struct breakdown *breakdown = state;
	int status = 0;

	for (size_t i = 0; i < breakdown->ranges.count && !status; i++) {
		const struct sums *row = breakdown->ranges.at[i];
		const struct gpuprof_cell cells[LENGTH(range_columns)] = {
			cell_text(row->name),
			cell_number(sum_of(row, HOST)->count),
			cell_if(sum_of(row, HOST)->timed || !*row->name,
				sum_of(row, HOST)->total_ns),
			cell_if(is_dual_known(row), sum_of(row, DUAL)->total_ns),
			cell_time(sum_of(row, KERNEL)),
			cell_time(sum_of(row, H2D)),
			cell_time(sum_of(row, D2H)),
			cell_time(sum_of(row, D2D)),
			cell_number(has_skipped(row)),
			INTERVAL(sum_of(row, KERNEL)),
			INTERVAL(sum_of(row, H2D)),
			INTERVAL(sum_of(row, D2H)),
			INTERVAL(sum_of(row, D2D)),
		};

		status = each(context, cells);
	}
	return status;
}

static const struct gpuprof_column total_columns[] = {
	{"category", GPUPROF_TYPE_TEXT},    {"count", GPUPROF_TYPE_COUNT},
	{"timed", GPUPROF_TYPE_COUNT},	    {"total_ns", GPUPROF_TYPE_NS},
	{"bytes", GPUPROF_TYPE_BYTES},	    {"bytes_per_s", GPUPROF_TYPE_BYTES_PER_S},
	{"estimate", GPUPROF_TYPE_BOOL},    {"total_low_ns", GPUPROF_TYPE_NS},
	{"total_high_ns", GPUPROF_TYPE_NS}, {"count_low", GPUPROF_TYPE_COUNT},
	{"count_high", GPUPROF_TYPE_COUNT},
};

static int total_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		      void *context)
{
	const struct breakdown *breakdown = state;
	int status = 0;

	for (enum part part = KERNEL; part < PARTS && !status; part++) {
		const struct sum *sum = sum_of(&breakdown->run, part);
		const struct gpuprof_cell cells[LENGTH(total_columns)] = {
			cell_text(categories[part]),
			cell_count(sum->count, &sum->estimate),
			cell_number(sum->timed),
			cell_time(sum),
			cell_bytes(sum->bytes, &sum->estimate),
			cell_rate(sum->timed_bytes, sum->whole_ns, &sum->estimate),
			cell_number(sum->estimate.skipped > 0),
			INTERVAL(sum),
			cell_count_low(sum->count, &sum->estimate),
			cell_count_high(sum->count, &sum->estimate),
		};

		status = each(context, cells);
	}
	return status;
}

static void release(void *state)
{
	struct breakdown *breakdown = state;

	vec_each (sums, &breakdown->scopes)
		empty(sums);
	vec_each (row, &breakdown->by_name.values)
		empty(*row);
	empty(&breakdown->run);
	map_free(&breakdown->by_name);
	vec_free(&breakdown->parts);
	vec_free(&breakdown->scopes);
	vec_free(&breakdown->ranges);
}

static void store_sums(const struct sums *sums, byte_vec *out)
{
	for (enum part part = KERNEL; part < PARTS; part++) {
		const struct sum *sum = sum_of(sums, part);
		const uint64_t figures[] = {sum->timed, sum->total_ns, sum->bytes, sum->whole_ns,
					    sum->timed_bytes};

		store_number(out,
			     !sum->count && sum->estimate.skipped ? ONLY_ESTIMATED : sum->count);
		if (!sum->count && !sum->estimate.skipped)
			continue;
		for (size_t i = 0; i < LENGTH(figures); i++)
			store_number(out, figures[i]);
		estimate_store(&sum->estimate, out);
	}
}

static void load_sums(struct sums *sums, struct stored *in)
{
	for (enum part part = KERNEL; part < PARTS; part++) {
		struct sum more = {stored_number(in)};
		uint64_t *const figures[] = {&more.timed, &more.total_ns, &more.bytes,
					     &more.whole_ns, &more.timed_bytes};

		if (!more.count)
			continue;
		more.count = more.count == ONLY_ESTIMATED ? 0 : more.count;
		for (size_t i = 0; i < LENGTH(figures); i++)
			*figures[i] = stored_number(in);
		estimate_load(&more.estimate, in);
		add_sum(open_sum(sums, part), &more);
	}
}

static void store(const void *state, byte_vec *out)
{
	const struct breakdown *breakdown = state;

	store_sums(&breakdown->run, out);
	vec_each (row, &breakdown->ranges) {
		store_text(out, (*row)->name);
		store_sums(*row, out);
	}
	store_text(out, NULL);
}

/* Unmarked work is already in the run's sums, so it is loaded as any range is. */
static void load(void *state, struct stored *in)
{
	struct breakdown *breakdown = state;

	load_sums(&breakdown->run, in);
	for (const char *name; (name = stored_text(in));) {
		struct sums *row =
			map_get(&breakdown->by_name, name, strlen(name), sizeof(*row), NULL);

		row->name = name;
		load_sums(row, in);
	}
}

static const struct table tables[] = {
	TABLE("totals", "Time by category", 0, total_columns, total_rows),
	TABLE("ranges", "Marked ranges", 0, range_columns, range_rows),
};

const struct analyser total_analyser = {
	sizeof(struct breakdown), .feed_apart = feed, .finish = finish, .free = release,
	TABLES(tables),		  .store = store,     .load = load,	.sums = true,
};
