/*
 * Since ABI 1.2. An analyser reads a run's records, and adds tables and findings to its report.
 * Every sink that shows tables or findings shows these too.
 *
 * It runs wherever a capture is read, so it must work without its device and its runtime. It is
 * used once for each report, and twice in a diff. The user's cuts apply to all that it reads.
 */
#ifndef GPUPROF_ANALYSER_H
#define GPUPROF_ANALYSER_H

#include <gpuprof/sink.h>

#ifdef __cplusplus
extern "C" {
#endif

struct gpuprof_finding {
	uint64_t size;
	const char *id; /* such as "small-transfers"; users and scripts know it by this */
	const char *text; /* the evidence, in whole sentences */
	const char *advice; /* may be NULL */
	int64_t cost_ns; /* in the whole run; 0 if it is not known */
	/* An example to look at: a span's name and time. Without `name` there is none. */
	const char *name;
	int64_t start_ns, duration_ns;
	const char *device; /* its name; may be NULL */
	const struct gpuprof_stack
		*stack; /* a record's, which gives the line to mend; may be NULL */
	/*
	 * Its cost in a steady step. Findings are ranked by this, and then by cost_ns. If it is 0
	 * and the example lies among the steady steps, the core spreads cost_ns over them.
	 */
	int64_t step_cost_ns;
	int64_t predicted_period_ns; /* of the step once it is mended; 0 if it is not known */
	const char *situation; /* a word for the case at hand, if the id has several; may be NULL */
	/* The ids of findings that are only its symptoms, which are then left out. Ends with NULL.
	 */
	const char *const *explains;
};

/* Gives the duration that a command of the steady step would have after some change. */
typedef int64_t (*gpuprof_duration_fn)(void *context, const struct gpuprof_record *command);

/* What `finish` works with. The core copies all that it is given, strings too. */
struct gpuprof_analysis {
	uint32_t size;
	/* --match or --range left records out, so a gap between two may hold others. */
	bool filtered;
	int64_t window_ns; /* the time that the report covers */
	/* For the core's tables, and for more passes over the records. It has no `out`. */
	const struct gpuprof_report *report;
	/* Every label that a record had, by id; and perhaps some that none in the cut had. */
	const struct gpuprof_label *const *labels;
	size_t label_count;

	/* `table` is one of the analyser's own, and `row` has a cell for each of its columns. */
	void (*add_row)(const struct gpuprof_analysis *analysis, const struct gpuprof_table *table,
			const struct gpuprof_cell *row);
	void (*add_finding)(const struct gpuprof_analysis *analysis,
			    const struct gpuprof_finding *finding);
	/* Adds to the report's warnings. */
	void (*warn)(const struct gpuprof_analysis *analysis, const char *format, ...)
		GPUPROF_PRINTF(2, 3);

	int64_t step_ns; /* the steady step's mean; 0 if the run has none that can be replayed */
	/*
	 * Replays the steady step with other durations, and returns its predicted length, or 0 if
	 * step_ns is. Of a command, `duration` gets label, track, stack, times, bytes and
	 * correlation.
	 */
	int64_t (*replay)(const struct gpuprof_analysis *analysis, gpuprof_duration_fn duration,
			  void *context);
	/* Replaces the advice of the core's findings of that id, as with a framework's own terms.
	 */
	void (*advise)(const struct gpuprof_analysis *analysis, const char *id, const char *advice);
};

/*
 * `feed` and `finish` return 0, or what host->fail returned. A failure becomes a warning, and the
 * report goes on without the analyser's tables and findings. Only `finish` is required.
 */
struct gpuprof_analyser {
	uint32_t size;
	uint32_t state_size; /* the core makes a state for each report, all zeros */

	/* The lists end with NULL, and may be NULL. */
	/* A name is of a-z, 0-9 and _, and no other table has it: start it with the plugin's. */
	const struct gpuprof_table *const *tables;
	/*
	 * A capture with records of one of these categories needs this analyser, and says so where
	 * it is not installed. By default, so does one with records of the plugin's own backend.
	 */
	const char *const *categories;
	const char *after; /* the table that its own follow in a report; by default "errors" */

	/* Gets all records, by start, in the core's own pass. They are borrowed for the call. */
	int (*feed)(const struct gpuprof_host *host, void *state,
		    const struct gpuprof_record *const *records, size_t count);
	int (*finish)(const struct gpuprof_host *host, void *state,
		      const struct gpuprof_analysis *analysis);
	/* Frees what the state points to, also after a failure. */
	void (*release)(void *state);
};

#ifdef __cplusplus
}
#endif

#endif
