/* Reads the summaries of a job's captures into an analysis that has seen no records. */
#include "summary/summary.h"

#include "analysis/collectives/collectives.h"
#include "analysis/collectives/store.h"
#include "analysis/findings/job.h"
#include "capture/read/summary_blocks.h"
#include "summary/tables.h"

#define UNREADABLE "a summary is damaged"
#define MOST_WARNINGS 20

struct rank_warning {
	int32_t first_rank;
	size_t captures;
};

struct piece {
	byte_vec bytes;
	struct stored in;
};

static struct stored *open_piece(struct piece *piece, struct source *source,
				 const struct source_capture *capture, enum summary_piece which)
{
	const bool read =
		summary_read_piece(source_descriptor(source, capture), which, &piece->bytes);

	piece->in = (struct stored){.catalog = &source->catalog, .failed = !read};
	if (read) {
		piece->in.at = piece->bytes.at;
		piece->in.end = piece->bytes.at + piece->bytes.count;
	}
	source_check_memory(source);
	return &piece->in;
}

bool summaries_read_parts(struct source *source, part_vec *parts)
{
	struct piece piece = {0};

	for (size_t i = 0; i < source->captures.count && !piece.in.failed; i++) {
		const struct source_capture *capture = source->captures.at[i];

		parts_load(open_piece(&piece, source, capture, SUMMARY_PARTS), parts,
			   source_clock(capture), capture_kept_from_ns(capture));
	}
	vec_free(&piece.bytes);
	if (piece.in.failed)
		parts_free(parts);
	parts_sort(parts);
	return !piece.in.failed;
}

static uint32_t lowest_rank(const struct source_capture *capture)
{
	uint32_t lowest = (uint32_t)capture->rank;

	vec_each (process, &capture->processes.values)
		lowest = MIN(lowest,
			     (uint32_t)((const struct source_process *)*process)->public.rank);
	return lowest;
}

static int compare_captures(const void *left, const void *right)
{
	const struct source_capture *a = *(void *const *)left, *b = *(void *const *)right;

	return lowest_rank(a) != lowest_rank(b) ? COMPARE(lowest_rank(a), lowest_rank(b))
						: strcmp(a->path, b->path);
}

static void load_sums(struct summaries *summaries, struct analysis *analysis, struct stored *in,
		      const struct placing *placing, int32_t rank)
{
	analysis->activity.sampled |= stored_number(in) != 0;
	for (size_t i = 0; analysis->analysers[i]; i++) {
		if (analysis->analysers[i]->load)
			analysis->analysers[i]->load(analysis->states.at[i], in);
	}
	tables_load(in, &summaries->tables, placing);
	for (const char *text; (text = stored_text(in));) {
		struct rank_warning *warning =
			map_get(&summaries->warnings, text, strlen(text), sizeof(*warning), NULL);

		if (!warning->captures++)
			warning->first_rank = rank;
	}
}

/* By rank, so that the order of the files makes no difference. */
void summaries_feed(struct summaries *summaries, struct analysis *analysis)
{
	struct source *source = analysis->pipeline->source;
	VEC(const void *) captures = {0};
	struct piece piece = {.in.failed =
				      !summaries_read_parts(source, collectives_parts(analysis))};

	vec_each (capture, &source->captures)
		*vec_add(&captures) = *capture;
	vec_sort(&captures, compare_captures);
	for (size_t i = 0; i < captures.count && !piece.in.failed; i++) {
		const struct source_capture *capture = captures.at[i];
		const int64_t from_ns = capture_kept_from_ns(capture);
		const struct placing placing = {
			from_ns, source->wall_ns - (capture_kept_until_ns(capture) - from_ns), !i};

		piece.in.failed = !capture->ended;
		if (piece.in.failed)
			break;
		if (i && lowest_rank(capture) == lowest_rank(captures.at[i - 1]))
			summaries->obstacle = "two captures are of the same rank";
		load_sums(summaries, analysis, open_piece(&piece, source, capture, SUMMARY_SUMS),
			  &placing, (int32_t)lowest_rank(capture));
		if (i || piece.in.failed)
			continue;
		source->leading_rank = (int32_t)lowest_rank(capture);
		tables_load(open_piece(&piece, source, capture, SUMMARY_OWN), &summaries->tables,
			    &placing);
	}
	if (piece.in.failed)
		summaries->obstacle = UNREADABLE;
	vec_free(&piece.bytes);
	vec_free(&captures);
}

static int merged_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		       void *context)
{
	const struct merged_table *table = state;
	int status = 0;

	for (size_t i = 0; i < table->rows.values.count && !status; i++) {
		const struct merged_row *row = table->rows.values.at[i];

		status = row->left_out ? 0 : each(context, row->cells);
	}
	return status;
}

/* The stored table may have more, for the hardware counters that its records held. */
static bool has_columns(const struct gpuprof_table *stored, const struct gpuprof_table *own)
{
	bool has = stored->column_count >= own->column_count;

	for (size_t i = 0; has && i < stored->column_count; i++) {
		const struct gpuprof_column *column = &stored->columns[i];

		if (i < own->column_count)
			has = column->type == own->columns[i].type &&
			      strcmp(column->name, own->columns[i].name) == 0;
		else
			has = table_column(stored, column->name) == i &&
			      (column->type == GPUPROF_TYPE_REAL ||
			       column->type == GPUPROF_TYPE_BYTES_PER_S);
	}
	return has;
}

/* No rank alone knows how long it waited. */
static void add_waiting(const struct analysis *analysis, const struct merged_table *devices)
{
	vec_each (item, &devices->rows.values) {
		struct gpuprof_cell *row = ((struct merged_row *)*item)->cells;
		const struct gpuprof_cell *host =
			merged_cell(devices, row, "host", GPUPROF_TYPE_TEXT);
		const struct gpuprof_cell *key =
			merged_cell(devices, row, "key", GPUPROF_TYPE_TEXT);
		const struct gpuprof_cell *busy =
			merged_cell(devices, row, "busy_ns", GPUPROF_TYPE_INTEGER);
		const struct gpuprof_cell waiting =
			collectives_waiting(analysis, host->as.text, key->as.text);

		*merged_cell(devices, row, "waiting_ns", GPUPROF_TYPE_INTEGER) =
			cell_if(waiting.present && busy->present,
				(uint64_t)MIN(waiting.as.integer, busy->as.integer));
	}
}

static struct gpuprof_cell *text_in(const struct merged_table *table, void *row, const char *column)
{
	return merged_cell(table, ((struct merged_row *)row)->cells, column, GPUPROF_TYPE_TEXT);
}

/* A line shows the state of its largest cause of idle time, which only the job's sums can tell. */
static void add_states(const struct merged_table *code, const struct merged_table *blame)
{
	struct map causes = {0};

	vec_each (row, &blame->rows.values) {
		void **first = map_get(&causes, &text_in(blame, *row, "place")->as.text,
				       sizeof(void *), sizeof(*first), NULL);

		*first = *first ? *first : *row;
	}
	vec_each (row, &code->rows.values) {
		void **cause =
			map_find(&causes, &text_in(code, *row, "place")->as.text, sizeof(void *));

		if (!cause)
			continue;
		*text_in(code, *row, "state") = *text_in(blame, *cause, "state");
		*text_in(code, *row, "after") = *text_in(blame, *cause, "after");
	}
	map_free(&causes);
}

struct adoption {
	struct merged_table *findings;
	struct catalog *catalog;
};

static int adopt_finding(void *context, const struct gpuprof_cell *row)
{
	const struct adoption *adoption = context;
	struct merged_table *table = adoption->findings;
	struct gpuprof_cell *copy = xcalloc(table->columns.count, sizeof(*copy));

	for (size_t i = 0; i < table->columns.count; i++) {
		const bool text = table->columns.at[i].type == GPUPROF_TYPE_TEXT && row[i].present;

		copy[i] =
			text ? cell_text(catalog_text(adoption->catalog, row[i].as.text)) : row[i];
	}
	merged_add(table, copy, true);
	free(copy);
	return 0;
}

/* The findings that compare ranks join those of the single ranks. */
static void add_job_findings(const struct analysis *analysis, const struct gpuprof_table *own,
			     struct merged_table *findings)
{
	vec_each (item, &findings->rows.values) {
		struct merged_row *row = *item;

		row->left_out = job_explains(analysis, row->cells);
	}
	analysis_rows(analysis, own, adopt_finding,
		      &(struct adoption){findings, &analysis->pipeline->source->catalog});
}

static void fill(struct summaries *summaries, struct analysis *analysis, struct bound_table *bound)
{
	struct gpuprof_table *table = &bound->table.public;
	const size_t givers = treatment_of(table->name, table->flags) == TREAT_LEAD
				      ? 1
				      : analysis->pipeline->source->captures.count;
	struct merged_table *merged =
		map_find(&summaries->tables, table->name, strlen(table->name));

	if (!merged || merged->givers != givers || !has_columns(&merged->public, table)) {
		summaries->obstacle = "they were made with other analysers";
		return;
	}
	if (merged->combined)
		source_warn(analysis->pipeline->source,
			    "ranks with separate captures share a device, so its busy time is an "
			    "estimate, and each rank's lines count the others' work as idle time; "
			    "core.summaries=no gives exact figures");
	if (strcmp(table->name, "devices") == 0)
		add_waiting(analysis, merged);
	if (strcmp(table->name, "findings") == 0 && merged->columns.count == table->column_count)
		add_job_findings(analysis, table, merged);
	if (merged->rule->needs_all_timed && analysis->activity.sampled) {
		vec_each (row, &merged->rows.values)
			((struct merged_row *)*row)->left_out = true;
	}
	merged_sort(merged);
	table->columns = merged->public.columns;
	table->column_count = merged->public.column_count;
	bound->table.rows = merged_rows;
	bound->state = merged;
}

static void fill_all(struct summaries *summaries, struct analysis *analysis, bool last)
{
	vec_each (bound, &analysis->bound) {
		const struct gpuprof_table *table = &bound->table.public;
		const enum treatment treatment = treatment_of(table->name, table->flags);

		if (treatment >= TREAT_MERGE && bound->table.rows != merged_rows &&
		    !summaries->obstacle && (last || strcmp(table->name, "findings") != 0))
			fill(summaries, analysis, bound);
	}
}

void summaries_fill(struct analysis *analysis, void *summaries)
{
	fill_all(summaries, analysis, false);
}

/* The figures in one are a single capture's, so it says whose. */
static void add_warnings(const struct map *warnings, struct source *source)
{
	size_t count = 0;

	vec_each (item, &warnings->values) {
		const struct rank_warning *warning = *item;
		const char *text = map_key(warning);

		if (map_find(&source->warnings, text, strlen(text)) || ++count > MOST_WARNINGS)
			continue;
		if (warning->captures > 1)
			source_warn(source, "in each of %zu captures: %s", warning->captures, text);
		else
			source_warn(source, "in the capture of rank %d: %s", warning->first_rank,
				    text);
	}
	if (count > MOST_WARNINGS)
		source_warn(source,
			    "the ranks have %zu more warnings; report on one to see its own",
			    count - MOST_WARNINGS);
}

void summaries_finish(struct summaries *summaries, struct analysis *analysis)
{
	add_warnings(&summaries->warnings, analysis->pipeline->source);
	fill_all(summaries, analysis, true);
	if (!summaries->obstacle && !analysis->activity.sampled)
		add_states(map_find(&summaries->tables, "code", strlen("code")),
			   map_find(&summaries->tables, "blame", strlen("blame")));
}

void summaries_free(struct summaries *summaries)
{
	tables_free(&summaries->tables);
	map_free(&summaries->warnings);
}
