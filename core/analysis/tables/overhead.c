/* What recording cost the program, as estimated from what was recorded. No cut applies. */
#include "analysis/tables/tables.h"
#include "capture/format/facts.h"

#define WORTH_SAYING_PERCENT 10

struct overhead {
	bool known;
	double budget_percent; /* 0 for none */
	double cost_ns, cost_percent, avoidable_percent;
};

/* Of several captures, the one that was slowed most speaks for the run. */
static void add_capture(struct overhead *overhead, const struct source_capture *capture)
{
	const byte_vec *facts = &capture->facts;
	const double spent_ns = (double)facts_number(facts, "spent_ns", -1);
	const double avoidable_ns = (double)facts_number(facts, "avoidable_ns", 0);
	const double wall_ns = (double)(capture->end_ns - capture->start_ns);
	const double cost_ns = spent_ns + avoidable_ns;
	/* Threads add up, so the cost can exceed the wall time. */
	const double bare_ns = MAX(wall_ns - cost_ns, wall_ns / 2);

	if (spent_ns < 0 || !wall_ns || 100 * cost_ns / bare_ns < overhead->cost_percent)
		return;
	overhead->known = true;
	overhead->cost_ns = cost_ns;
	overhead->cost_percent = 100 * cost_ns / bare_ns;
	overhead->avoidable_percent = 100 * avoidable_ns / bare_ns;
}

static bool has_traced(const struct source *source, const char *backend)
{
	vec_each (item, &source->catalog.labels.values) {
		const struct gpuprof_label *label = *item;

		if (strcmp(label->backend, backend) == 0 &&
		    (strcmp(label->category, GPUPROF_CATEGORY_API) == 0 ||
		     strcmp(label->category, GPUPROF_CATEGORY_KERNEL) == 0 ||
		     strcmp(label->category, "message") == 0))
			return true;
	}
	return false;
}

static void finish(const struct analysis *analysis, void *state)
{
	struct overhead *overhead = state;
	struct source *source = analysis->pipeline->source;
	bool unaccounted = false; /* a backend without a budget keeps no account of its costs */

	for (size_t i = 0; i < source->captures.count; i++) {
		const byte_vec *facts = &source->captures.at[i]->facts;
		const double budget_percent = (double)facts_number(facts, "budget_ppm", 0) / 1e4;

		add_capture(overhead, source->captures.at[i]);
		overhead->budget_percent = MAX(overhead->budget_percent, budget_percent);
		for (const char *name = NULL; (name = facts_next(facts, "unbudgeted", name));) {
			if (!has_traced(source, name))
				continue;
			unaccounted = true;
			if (budget_percent)
				source_warn(source,
					    "the %s backend cannot keep to a budget, and recorded "
					    "everything",
					    name);
		}
	}
	overhead->known &= !unaccounted;
}

static const char *advice(const struct overhead *overhead)
{
	const double unavoidable_percent = overhead->cost_percent - overhead->avoidable_percent;

	if (!overhead->known)
		return NULL;
	if (overhead->budget_percent)
		return unavoidable_percent > overhead->budget_percent
			       ? "calls and counts alone exceed the budget"
			       : NULL;
	if (overhead->cost_percent <= WORTH_SAYING_PERCENT)
		return NULL;
	return overhead->avoidable_percent >= overhead->cost_percent / 4
		       ? "--budget 2% would cut that"
		       : "pausing would cut that, and --budget would not";
}

static const struct gpuprof_column columns[] = {
	{"estimated_ns", GPUPROF_TYPE_NS},
	{"estimated_percent", GPUPROF_TYPE_REAL},
	{"budget_percent", GPUPROF_TYPE_REAL},
	{"advice", GPUPROF_TYPE_TEXT},
};

static int rows(const struct analysis *analysis, void *state, gpuprof_row_fn each, void *context)
{
	const struct overhead *overhead = state;
	const struct gpuprof_cell cells[LENGTH(columns)] = {
		cell_if(overhead->known, (uint64_t)MIN(MAX(overhead->cost_ns, 0), 0x1p62)),
		cell_real(overhead->known ? round(overhead->cost_percent * 10) / 10 : NAN),
		cell_real(overhead->budget_percent ? overhead->budget_percent : NAN),
		cell_text(advice(overhead)),
	};

	return each(context, cells);
}

static const struct table tables[] = {
	TABLE("overhead", "Cost of recording", GPUPROF_TABLE_SINGLE, columns, rows),
};

const struct analyser overhead_analyser = {sizeof(struct overhead), .finish = finish,
					   TABLES(tables)};
