/* Applies the rules of the core's findings. They share what each has explained of the step. */
#ifndef ANALYSIS_FINDINGS_JUDGE_H
#define ANALYSIS_FINDINGS_JUDGE_H

#include "analysis/findings/findings.h"
#include "analysis/step/step.h"

#define LEAST_COST_NS 100000

struct judge {
	const struct analysis *analysis;
	const struct step_model *model; /* NULL without a steady step */
	bool starved, pageable, waits_always;
	int64_t starved_ns; /* the cost of starved-input in a step */
	int64_t explained_ns; /* the most that a finding about the host gains in a step */
	int64_t tiny_gain_ns;
	int64_t start_up_ns; /* what other findings than warm-up have claimed of it */
};

/* It comes after step_analyser. */
extern const struct analyser judge_analyser;

/*
 * Replays the step with the mend, and fills in the finding's step cost and prediction. Returns
 * whether that gains `percent` of a step, by itself or once the input no longer holds it up.
 */
bool judge_weigh(const struct judge *judge, struct gpuprof_finding *finding,
		 const struct mend *mend, int64_t percent);
/* What the mend would gain after starved-input has been mended. */
double judge_gain_once_fed_ns(const struct judge *judge, const struct mend *mend);
/* Can a cost that the steady step does not show be left unsaid? */
bool judge_is_all_loop(const struct judge *judge, const struct example *example, int64_t cost_ns);

/* input.c */
void judge_input(struct judge *judge);
/* stalls.c */
void judge_stalls(const struct judge *judge);
/* habits.c */
void judge_habits(struct judge *judge);
/* host_bound.c */
void judge_waits(struct judge *judge);
void judge_host(const struct judge *judge);
/* warm_up.c */
void judge_warm_up(const struct judge *judge);

#endif
