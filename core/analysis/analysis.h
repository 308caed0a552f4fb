/* The engine: one pass over the records feeds every analyser, and their results are tables. */
#ifndef ANALYSIS_ANALYSIS_H
#define ANALYSIS_ANALYSIS_H

#include "analysis/activity.h"
#include "analysis/stored.h"
#include "host/tables.h"
#include "pipeline/pipeline.h"

/* The length of the union of spans, which must come by start. */
struct coverage {
	int64_t total_ns, until_ns;
};

struct analysis;

/* Makes the rows when they are asked for, from its analyser's state. */
struct table {
	struct gpuprof_table public;
	int (*rows)(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		    void *context);
};

typedef void (*analyser_feed_fn)(void *state, const struct gpuprof_record *const *records,
				 size_t count);

/*
 * Its state starts as zeros. Every function is optional. With `follow` or `needs`, its feed and
 * follow may run on a second thread, and so touch only its own state and the activity.
 */
struct analyser {
	size_t state_size;
	void (*start)(const struct analysis *analysis, void *state);
	analyser_feed_fn feed;
	/*
	 * Gets every batch, on whichever thread has time. So it touches neither the activity nor
	 * any state that feed or follow does.
	 */
	analyser_feed_fn feed_apart;
	/* Comes after each feed, for the actions of that batch. */
	void (*follow)(void *state, const struct activity *activity);
	void (*finish)(const struct analysis *analysis, void *state);
	/* For a table whose columns depend on the run: changes this report's copy of it. */
	void (*adapt)(void *state, struct gpuprof_table *table);
	void (*free)(void *state);
	const struct table *tables;
	size_t table_count;
	/* If set, feed and follow get only the batches that hold one of these: enum rarity. */
	uint32_t needs;
	bool sums; /* if windows add up, it gets each span in only one of them, and whole */
	/* For a table that summaries cannot merge by its rows. `load` adds, before `finish`. */
	void (*store)(const void *state, byte_vec *out);
	void (*load)(void *state, struct stored *in);
};

struct bound_table {
	struct table table;
	void *state;
};

struct analysis {
	struct pipeline *pipeline;
	int64_t window_ns; /* the time that the figures cover */
	int64_t traced_ns; /* the part of it that is in no gap of a budget */
	struct coverage selection;
	period_vec selected_spells; /* the parts of that which a pause may touch */
	bool has_pauses; /* so far in the pass */
	uint64_t records;
	struct activity activity;
	const struct analyser *const *analysers; /* ends with NULL */
	struct relay *relay; /* during the pass */
	gpuprof_batch_fn tap;
	void *tap_context;
	VEC(struct gpuprof_record) unclipped;
	VEC(const struct gpuprof_record *) counted;
	VEC(void *) states;
	VEC(struct bound_table) bound;
	VEC(const struct gpuprof_table *) tables; /* ends with NULL */
};

/* `chosen` ends with NULL, and outlives the analysis. `tap`, if set, gets each batch too. */
void analysis_run(struct analysis *analysis, struct pipeline *pipeline,
		  const struct analyser *const *chosen, gpuprof_batch_fn tap, void *tap_context);
/* analysis_run without its pass. `step`, if set, is called after each analyser has finished. */
typedef void (*analysis_step_fn)(struct analysis *analysis, void *context);
void analysis_start(struct analysis *analysis, struct pipeline *pipeline,
		    const struct analyser *const *chosen);
void analysis_finish(struct analysis *analysis, analysis_step_fn step, void *context);
/* These two move the tables that it has, so `tables` must be read afresh. */
void analysis_insert_table(struct analysis *analysis, size_t place, const struct table *table,
			   void *state);
void analysis_add_tables(struct analysis *analysis, const struct table *tables, size_t count,
			 void *state);
/* The length of time that the cuts leave, outside that set. */
int64_t analysis_recorded_ns(const struct analysis *analysis, const period_vec *unrecorded);
/* NULL if there is none of that name. */
const struct gpuprof_table *analysis_table(const struct analysis *analysis, const char *name);
void *analysis_state(const struct analysis *analysis, const struct analyser *analyser);
int analysis_rows(const struct analysis *analysis, const struct gpuprof_table *table,
		  gpuprof_row_fn each, void *context);
void analysis_free(struct analysis *analysis);
#define TABLE(name_, title_, flags_, columns_, rows_) \
	{ \
		{sizeof(struct gpuprof_table), flags_, name_, title_, columns_, LENGTH(columns_)}, \
			rows_ \
	}
#define TABLES(array) .tables = (array), .table_count = LENGTH(array)

/* Under --match or --range, a gap between commands may hold others. */
static inline bool analysis_sees_all(const struct analysis *analysis)
{
	return !analysis->pipeline->cut.match && !analysis->pipeline->cut.range;
}

static inline void coverage_add(struct coverage *coverage, const struct gpuprof_record *span)
{
	const int64_t end_ns = span->start_ns + span->duration_ns;

	if (end_ns > coverage->until_ns) {
		coverage->total_ns += end_ns - MAX(span->start_ns, coverage->until_ns);
		coverage->until_ns = end_ns;
	}
}

#endif
