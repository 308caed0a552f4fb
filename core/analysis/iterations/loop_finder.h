/*
 * Finds a run's loops in one pass. Commands gather in a buffer, which is searched when it is
 * full; a loop that reaches its end is then followed as more come. All zeros is a new one.
 */
#ifndef ANALYSIS_ITERATIONS_LOOP_FINDER_H
#define ANALYSIS_ITERATIONS_LOOP_FINDER_H

#include "analysis/iterations/joins.h"
#include "analysis/iterations/loop_stats.h"
#include "analysis/iterations/tuning.h"

#define LOOPS_BUFFER 131072

/* Which commands are looked at. */
struct sieve {
	uint32_t pairing, track;
	bool one_track;
};

/* What is kept of every loop. */
struct phase {
	int64_t start_ns, end_ns;
	double period_ns;
	uint64_t count;
	struct extent covered;
	uint32_t pairing;
};

struct loops {
	uint64_t wanted_first, wanted_last; /* see struct loop */
	bool only_marks; /* the user has named the loop */
	VEC(uint32_t) ranks; /* by pairing; a process without one has the highest */
	VEC(struct joins) joins; /* by pairing; the times of steps are without the gaps */
	bool disordered; /* steps do not come by time */

	struct loop main; /* after loops_finish, its count is 0 if the run is not periodic */
	VEC(struct phase) phases; /* by time */
	struct tuning tuning;

	step_vec steps;
	size_t limit; /* how many to gather */
	struct extent whole; /* without the buffer */
	int64_t first_ns, last_ns;
	size_t failures, to_skip;

	bool following;
	struct sieve sieve;
	struct loop current;
	size_t opening, anchor; /* of the current iteration, in `steps` */
	bool after_gap; /* an iteration was left out since the last one */
	int64_t pause_ns; /* after the previous iteration's last command */
};

void loops_digest(struct loops *loops);
void loops_finish(struct loops *loops, int64_t end_ns);
void loops_free(struct loops *loops);

static inline bool sieve_passes(const struct sieve *sieve, const struct step *step)
{
	return step->pairing == sieve->pairing &&
	       (!sieve->one_track || step->track == sieve->track);
}

/* To be filled in place, and then added. */
static inline struct step *loops_next_step(struct loops *loops)
{
	vec_reserve(&loops->steps, loops->steps.count + 1);
	return &loops->steps.at[loops->steps.count];
}

static inline void loops_add_step(struct loops *loops)
{
	if (loops->following && !sieve_passes(&loops->sieve, &loops->steps.at[loops->steps.count]))
		return;
	if (++loops->steps.count >= (loops->following ? loops->limit : LOOPS_BUFFER))
		loops_digest(loops);
}

#endif
