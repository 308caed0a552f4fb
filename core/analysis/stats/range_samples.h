/*
 * What marked ranges did in a budget's stretches, and how much of them lay in its gaps, which have
 * no records of commands. All zeros is a run without a budget.
 */
#ifndef ANALYSIS_STATS_RANGE_SAMPLES_H
#define ANALYSIS_STATS_RANGE_SAMPLES_H

#include "analysis/activity.h"

/* Kernels and the three kinds of transfer, from IS_KERNEL on. */
#define WORK_KINDS (IS_D2D - IS_KERNEL + 1)
/* Stretches take turns in this many samples, which bounds memory. */
#define RANGE_SAMPLES 32
/* The number of one more, for those that follow no gap, and so are often the set-up. */
#define SET_UP_SAMPLE RANGE_SAMPLES

/* What a range's work is taken to grow with. */
enum range_unit {
	PER_OCCURRENCE, /* only those that lie wholly in a stretch are sampled */
	PER_COMMAND, /* all that the process asks for while the range is open */
	RANGE_UNITS
};

struct range_key {
	const struct sampling *sampling;
	const struct gpuprof_scope *scope; /* NULL for the whole process */
	uintptr_t is_family;
};

/*
 * A scope's work is that outside its inner ranges. A family has the scopes whose names differ only
 * in their numbers. That of the whole process has all work.
 */
struct range_use {
	struct range_key key;
	const struct process_gaps *process;
	struct range_use *family; /* NULL for a family */
	struct range_sample *latest;
	struct range_rates *rates; /* for range_estimates.c; one block of memory */
	double traced_ns, inner_traced_ns; /* without the set-up; and that of its inner ranges */
	double set_up_ns, inner_set_up_ns;
	/* In the gaps: */
	double gap_ns, inner_gap_ns, occurrences, inner_commands;
	double cut; /* occurrences that are partly outside them */
	struct amount commands;
	size_t open_gap; /* the number of the stretch after the gap that open_ns is of */
	int64_t open_ns;
};

struct range_sample {
	struct range_use *use;
	size_t number;
	double size[RANGE_UNITS], time_ns[RANGE_UNITS], work_ns[RANGE_UNITS][WORK_KINDS];
	double whole_commands; /* the share, by time, of the occurrences within its stretches */
	struct period whole; /* from the first to the last occurrence within its latest stretch */
};

struct open_range {
	struct period time;
	int64_t whole_ns;
	const struct gpuprof_scope *scope;
	const struct gpuprof_process *process;
};

struct range_samples {
	const struct gaps *gaps; /* NULL unless the run has a budget and ranges */
	VEC(const struct gpuprof_scope *) families; /* by scope id: the first of its family */
	struct map uses, samples;
	VEC(struct open_range) open; /* the gaps that they reach into may be still to come */
	size_t sweep_at;
	role_vec roles;
};

void range_samples_start(struct range_samples *samples, const struct gaps *gaps,
			 const struct pipeline *pipeline);
void range_samples_feed(struct range_samples *samples, const struct gpuprof_record *const *records,
			size_t count);
void range_samples_follow(struct range_samples *samples, const struct activity *activity);
void range_samples_finish(struct range_samples *samples, int64_t end_ns);
/* The family of the whole process, for the same backend as `use`. */
struct range_use *range_samples_all(struct range_samples *samples, const struct range_use *use);
void range_samples_free(struct range_samples *samples);

#endif
