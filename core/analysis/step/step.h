/* The model of the steady step: its critical path, and what it would take after a change. */
#ifndef ANALYSIS_STEP_STEP_H
#define ANALYSIS_STEP_STEP_H

#include "analysis/step/replay.h"

/* The analyser's state. */
struct step_model {
	struct iterations *iterations;
	bool known; /* the rest is, too */
	struct graph graph;
	struct critical *path; /* by node */
	double path_ns; /* their sum */
	double steady_ns; /* the loop's own figure */
	double replayed_ns; /* the graph's, with nothing changed */
	double steady_count; /* the iterations after the warm-up */
	struct map gains; /* of halving a command, by label id: those that were asked for */
};

/* It comes after iteration_analyser. */
extern const struct analyser step_analyser;

/* By how much the steady step would be shorter. */
double step_gain_ns(const struct step_model *model, const struct mend *mend);
/* A whole run's cost in one step, or 0 unless its example, at that time, is among the steps. */
int64_t step_spread_ns(const struct step_model *model, int64_t example_ns, int64_t cost_ns);

static inline const struct critical *step_critical(const struct step_model *model,
						   const struct node *node)
{
	return &model->path[node - model->graph.nodes.at];
}

#endif
