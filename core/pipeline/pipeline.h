/* read -> merge -> cut: a source's records, as the user selected them, any number of times. */
#ifndef PIPELINE_PIPELINE_H
#define PIPELINE_PIPELINE_H

#include "pipeline/members.h"
#include "pipeline/ranges.h"
#include "pipeline/stacks.h"

#include <gpuprof/sink.h>

struct cut {
	int64_t from_ns, to_ns; /* 0 and INT64_MAX for the whole run */
	int64_t last_ns; /* 0 for all; pipeline_open turns it into from_ns */
	const char *range, *match; /* NULL for all */
	/* From 1; 0 for all. iterations_cut turns them into times. */
	uint64_t first_iteration, last_iteration;
	const char *loop; /* the range or kernel that marks a step; NULL to find it */
	const char *signal; /* NULL for all */
	size_t points; /* 0 for exact signals */
	const char *own_code; /* paths joined by ':'; NULL for the capture's own guess */
	struct member_cut members;
	/* For a closer look at one rank: leaves out the other ranks' records. May be NULL. */
	const struct gpuprof_process *peer_of;
	bool of_series; /* a window of a run that is going on */
	bool adds_up; /* with the other windows: tables of sums take spans whole, and only once */
	const struct gap_debts *debts; /* what the windows before have left to it; may be NULL */
	bool by_calls; /* where a budget's gaps have records, follow those and not the stretches */
	bool for_summary; /* other ranks will be added to the results */
};

struct pipeline {
	struct source *source;
	struct ranges *ranges;
	struct stacks *stacks;
	struct members *members;
	struct cut cut;
	VEC(bool) scope_selected; /* by id */
	VEC(uint8_t) label_verdicts; /* by id */
	/* If set, it gets each gap and stretch, no later than the records that follow it. */
	void (*on_gap)(void *context, const struct gpuprof_record *record);
	void *gap_context;
	bool narrowed; /* `ranges`, `stacks`, `members` and `scope_selected` are another's */
};

/* Returns 0, or -1 after saying why. Close it either way. */
int pipeline_open(struct pipeline *pipeline, struct source *source, const struct cut *cut);
/* Opens one for [from_ns, to_ns) of another, which must outlive it. */
void pipeline_narrow(struct pipeline *part, const struct pipeline *whole, int64_t from_ns,
		     int64_t to_ns);
/* Like struct gpuprof_report's `records`. */
int pipeline_read(struct pipeline *pipeline, int64_t from_ns, int64_t to_ns, gpuprof_batch_fn each,
		  void *context);
/* The same without the ranks other than that process's. */
int pipeline_read_rank(const struct pipeline *pipeline, const struct gpuprof_process *process,
		       int64_t from_ns, int64_t to_ns, gpuprof_batch_fn each, void *context);
/* How much of the run the cut by time leaves. */
int64_t pipeline_window_ns(const struct pipeline *pipeline);
void pipeline_close(struct pipeline *pipeline);

#endif
