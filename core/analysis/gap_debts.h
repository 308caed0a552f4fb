/*
 * Lets the windows of a run add up under a budget. One without a stretch cannot tell what its gaps'
 * commands were, and leaves them to the next. So does one that cannot take back all of an earlier
 * guess.
 */
#ifndef ANALYSIS_GAP_DEBTS_H
#define ANALYSIS_GAP_DEBTS_H

#include "analysis/gaps.h"

struct gap_debt {
	uint32_t process; /* its number in the capture */
	char *backend;
	double owed, doubt; /* as in struct gap_counts */
};

struct gap_debts {
	VEC(struct gap_debt) list;
};

/* Before the window's pass. The debts must outlive it. */
void gap_debts_hand_over(const struct gap_debts *debts, struct gaps *gaps);
/* Replaces them with what the window has left. `gaps` is then only fit to be freed. */
void gap_debts_renew(struct gap_debts *debts, const struct gaps *gaps);
void gap_debts_free(struct gap_debts *debts);

#endif
