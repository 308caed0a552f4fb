/* Gathers the parts, matches them, and shows the result. */
#include "analysis/collectives/collectives.h"

#include "analysis/collectives/gather.h"

/* A launcher's variable can say anything, and a hang lists the ranks up to it. */
#define LARGEST_JOB (1 << 24)

struct row {
	const struct group *group;
	uint64_t bytes;
	bool timed, sized;
	double total_ns, transfer_ns, exposed_ns; /* means over the members */
	const struct seat *latest;
};

struct collectives {
	struct gatherer *gatherer;
	part_vec parts;
	struct match match;
	VEC(struct row) rows;
	struct verdict hang;
};

static struct collectives *state_of(const struct analysis *analysis)
{
	return analysis_state(analysis, &collective_analyser);
}

static void start(const struct analysis *analysis, void *state)
{
	((struct collectives *)state)->gatherer = gather_start(analysis->pipeline);
}

static void feed(void *state, const struct gpuprof_record *const *records, size_t count)
{
	gather_feed(((struct collectives *)state)->gatherer, records, count);
}

static struct row row_of(const struct group *group)
{
	const double members = (double)group->seats.count;
	struct row row = {group, .timed = true, .sized = true};
	uint64_t bytes = 0;

	vec_each (seat, &group->seats) {
		const struct series *series = seat->series;

		row.timed &= series->timed == series->count && series->total_ns;
		row.sized &= series->sized > 0;
		row.bytes = MAX(row.bytes, series->bytes);
		bytes += series->bytes;
		row.total_ns += (double)series->total_ns / members;
		row.transfer_ns += (double)seat->transfer_ns / members;
		row.exposed_ns += (double)series->exposed_ns / members;
		if (seat->late_ns > (row.latest ? row.latest->late_ns : 0))
			row.latest = seat;
	}
	/* Each of these is an operation of its own. */
	if (group->meeting == MEETING_PAIRS)
		row.bytes = bytes;
	return row;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns)
					  : strcmp(map_key(a->group), map_key(b->group));
}

static void finish(const struct analysis *analysis, void *state)
{
	struct collectives *all = state;
	const struct pipeline *pipeline = analysis->pipeline;
	int32_t job_size = 0;

	gather_finish(all->gatherer, &all->parts);
	all->gatherer = NULL;
	match_parts(&all->match, &all->parts);
	vec_each (group, &all->match.groups.values)
		*vec_add(&all->rows) = row_of(*group);
	vec_sort(&all->rows, compare_rows);
	vec_each (capture, &pipeline->source->captures)
		job_size = MAX(job_size, (*capture)->job_size);
	/* Under a cut, a rank may have entered it unseen. */
	if (analysis_sees_all(analysis) && !members_are_cut(&pipeline->cut.members) &&
	    !pipeline->cut.from_ns)
		all->hang = verdict_on_hang(&all->parts, job_size <= LARGEST_JOB ? job_size : 0);
}

part_vec *collectives_parts(const struct analysis *analysis)
{
	return &state_of(analysis)->parts;
}

const struct match *collectives_match(const struct analysis *analysis)
{
	return &state_of(analysis)->match;
}

const struct verdict *collectives_hang(const struct analysis *analysis)
{
	return &state_of(analysis)->hang;
}

struct gpuprof_cell collectives_waiting(const struct analysis *analysis, const char *host,
					const char *key)
{
	struct gpuprof_cell cell = {0};

	vec_each (standing, &state_of(analysis)->match.standings) {
		if (standing->matched && same_text(standing->part->device_key, key) &&
		    same_text(standing->part->host, host) && analysis_sees_all(analysis))
			cell = cell_number((uint64_t)(cell.as.integer + standing->exposed_wait_ns));
	}
	return cell;
}

static const struct gpuprof_column columns[] = {
	{"operation", GPUPROF_TYPE_TEXT},
	{"count", GPUPROF_TYPE_COUNT},
	{"bytes", GPUPROF_TYPE_BYTES},
	{"transfer_ns", GPUPROF_TYPE_NS},
	{"wait_ns", GPUPROF_TYPE_NS},
	{"exposed_ns", GPUPROF_TYPE_NS},
	{"late_rank", GPUPROF_TYPE_INTEGER},
	{"total_ns", GPUPROF_TYPE_NS},
	{"bus_bytes_per_s", GPUPROF_TYPE_BYTES_PER_S},
	{"communicator", GPUPROF_TYPE_TEXT},
	{"ranks", GPUPROF_TYPE_COUNT},
	{"algorithm", GPUPROF_TYPE_TEXT},
	{"late_pid", GPUPROF_TYPE_INTEGER},
	{"late_ns", GPUPROF_TYPE_NS},
	{"matched", GPUPROF_TYPE_COUNT},
	{"estimate", GPUPROF_TYPE_BOOL},
};

static struct gpuprof_cell cell_time(bool present, double ns)
{
	return cell_if(present, (uint64_t)llround(ns));
}

static uint64_t count_of(const struct group *group)
{
	uint64_t sum = 0;

	vec_each (seat, &group->seats)
		sum += seat->series->count;
	return group->meeting == MEETING_PAIRS ? sum : group->count;
}

static int rows(const struct analysis *analysis, void *state, gpuprof_row_fn each, void *context)
{
	const struct collectives *all = state;
	int status = 0;

	for (size_t i = 0; i < all->rows.count && !status; i++) {
		const struct row *row = &all->rows.at[i];
		const struct group *group = row->group;
		const struct part *late =
			row->latest ? row->latest->part : &(const struct part){.rank = -1};
		const bool split = row->timed && group->matched;
		const uint64_t ranks = group->ranks	? group->ranks
				       : group->matched ? group->seats.count
							: 0;
		const double traffic =
			(double)row->bytes * operation_bus_factor(group->operation, ranks);
		const struct gpuprof_cell cells[LENGTH(columns)] = {
			cell_text(group->operation),
			cell_number(count_of(group)),
			cell_if(row->sized, row->bytes),
			cell_time(split, row->transfer_ns),
			cell_if(split,
				(uint64_t)(llround(row->total_ns) - llround(row->transfer_ns))),
			cell_time(row->timed && analysis_sees_all(analysis), row->exposed_ns),
			cell_if(late->rank >= 0, (uint64_t)late->rank),
			cell_time(row->timed, row->total_ns),
			cell_real(split && row->sized ? traffic * 1e9 / row->transfer_ns : NAN),
			cell_text(group->communicator),
			cell_if(ranks, ranks),
			cell_text(group->seats.at[0].series->algorithm),
			cell_if(row->latest, (uint64_t)late->pid),
			cell_if(row->latest, row->latest ? (uint64_t)row->latest->late_ns : 0),
			cell_number(group->matched),
			cell_number(split &&
				    (group->matched < group->count || group->seats.count < ranks)),
		};

		status = each(context, cells);
	}
	return status;
}

static void release(void *state)
{
	struct collectives *all = state;

	if (all->gatherer)
		gather_finish(all->gatherer, &all->parts);
	free(all->hang.text);
	vec_free(&all->rows);
	match_free(&all->match);
	parts_free(&all->parts);
}

static const struct table tables[] = {TABLE("collectives", "Collectives", 0, columns, rows)};

const struct analyser collective_analyser = {
	sizeof(struct collectives), .start = start,  .feed = feed,
	.finish = finish,	    .free = release, TABLES(tables),
};
