/*
 * How many commands a budget's gaps had within the cut. A probe that is blind in a gap guesses as
 * it goes, and counts the whole time later. That count is then shared out as the guesses were.
 */
#ifndef ANALYSIS_GAP_COUNTS_H
#define ANALYSIS_GAP_COUNTS_H

#include <gpuprof/record.h>
#include <stdbool.h>

struct amount {
	double usual, least, most;
};

static inline void amount_add(struct amount *to, struct amount more)
{
	*to = (struct amount){to->usual + more.usual, to->least + more.least, to->most + more.most};
}

/* How much faster than in a gap as a whole, or beside it, the program may run in a part of it. */
#define SPREAD_OF_PACE 2

/* Of one backend in one process. */
struct gap_counts {
	struct amount whole; /* the latest count */
	double guessed; /* for the same time */
	double part; /* of it that the cut has had so far */
	int64_t until_ns; /* its end, in the cut */
	bool follows_guesses;
	/* For windows that add up: what earlier ones lack, or have too much of, and how much more.
	 */
	double owed, doubt;
};

/* Of a gap or a stretch, taken to be spread evenly. */
struct amount commands_in_cut(const struct gpuprof_record *record);
/* What a record adds to its gap. They must come in the order of their starts. */
struct amount gap_counts_take(struct gap_counts *counts, const struct gpuprof_record *gap,
			      bool adds_up);
/* Adds what is owed. It takes back at most half, so that a busy window does not look idle. */
void gap_counts_settle(struct gap_counts *counts, struct amount *commands);

#endif
