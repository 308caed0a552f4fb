/* Sums the costs of stacks by their line of code. All zeros is an empty one. */
#ifndef ANALYSIS_CODE_LINES_H
#define ANALYSIS_CODE_LINES_H

#include "analysis/code/blame.h"
#include "analysis/code/costs.h"

struct line {
	const struct gpuprof_location *site;
	char *place;
	struct cost cost;
	const struct cause *cause; /* the largest, or NULL */
};

/* The idle time of one line in one state. */
struct cause {
	const struct line *line, *after;
	const char *state;
	int64_t idle_ns, startup_ns;
	const char *inside; /* the innermost function of its costliest stack */
	double inside_ns;
};

/* One function that other threads ran while a line waited. */
struct work {
	const struct line *waiter;
	const struct gpuprof_location *site; /* its costliest */
	char *place;
	double ns, site_ns;
	const double *all_ns; /* of every function, for that line */
};

/* The values of each map are sorted, costliest first. */
struct lines {
	struct map lines, causes, works, totals;
};

/* It adds the charges to `costs` first. */
void lines_sum(struct lines *lines, cost_vec *costs, const struct blame *blame);
void lines_free(struct lines *lines);

#endif
