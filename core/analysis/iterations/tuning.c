/*
 * An autotuner loads a candidate, times it, and loads the next. So its trials are stretches between
 * builds with a wait and a few names, and they share a kernel of the tuner's own that then stops:
 * one that flushes the cache or checks the result.
 */
#include "analysis/iterations/tuning.h"

#define LEAST_TRIALS 4
#define MOST_NAMES 12
#define LEAST_KERNELS_AFTER 16
/* A trial ends within so many commands of the tuner's own kernel. */
#define TAIL 32

struct use {
	size_t stretch; /* the latest that has it, by its end */
	size_t last, trials;
};

typedef VEC(struct use) use_vec; /* by label */

static size_t next_build(const step_vec *steps, size_t first)
{
	while (++first < steps->count && !steps->at[first].after_build)
		;
	return first;
}

static void count_stretch(const step_vec *steps, size_t first, size_t end, use_vec *uses)
{
	uint32_t kernels[MOST_NAMES];
	size_t names = 0, kernel_names = 0;
	bool waits = false;

	for (size_t i = first; i < end; i++) {
		const struct step *step = &steps->at[i];
		struct use *use = vec_slot(uses, step->label);

		waits |= i > first && step->after_wait;
		if (use->stretch != end && ++names <= MOST_NAMES && step->kernel)
			kernels[kernel_names++] = step->label;
		use->stretch = end;
		use->last = i;
	}
	for (size_t i = 0; waits && names <= MOST_NAMES && i < kernel_names; i++)
		uses->at[kernels[i]].trials++;
}

/* Of the kernels that most trials have, the one that stops first. SIZE_MAX if there is none. */
static size_t last_of_tuners_own(const step_vec *steps)
{
	use_vec uses = {0};
	size_t most = 0, last = SIZE_MAX, after = 0;

	for (size_t first = 0, end = 0; first < steps->count; first = end) {
		end = next_build(steps, first);
		if (end - first == steps->count)
			break;
		count_stretch(steps, first, end, &uses);
	}
	vec_each (use, &uses)
		most = MAX(most, use->trials);
	vec_each (use, &uses) {
		if (use->trials >= LEAST_TRIALS && use->trials * 4 >= most * 3)
			last = MIN(last, use->last);
	}
	vec_free(&uses);
	for (size_t i = last; i < steps->count; i++)
		after += steps->at[i].kernel;
	return after > LEAST_KERNELS_AFTER ? last : SIZE_MAX;
}

/* Where the trial in a stretch ends: at `first` if it has none. */
static size_t trial_end(const step_vec *steps, size_t first, size_t end, uint32_t own)
{
	size_t after = end;

	while (after > first && steps->at[after - 1].label != own)
		after--;
	return after > first && end - after <= TAIL && end < steps->count ? end : after;
}

struct tuning tuning_set_aside(const step_vec *steps, step_vec *rest)
{
	const size_t last = last_of_tuners_own(steps);
	struct tuning tuning = {0};
	bool in_trials = false;

	for (size_t first = 0, end = 0; last != SIZE_MAX && first < steps->count; first = end) {
		end = next_build(steps, first);

		const size_t kept = trial_end(steps, first, end, steps->at[last].label);

		if (kept > first) {
			const int64_t from_ns =
				in_trials ? steps->at[first - 1].end_ns : steps->at[first].time_ns;

			tuning.start_ns = tuning.trials++ ? tuning.start_ns : from_ns;
			tuning.commands += kept - first;
			tuning.total_ns += steps->at[kept - 1].end_ns - from_ns;
			tuning.example = steps->at[last];
		}
		in_trials = kept == end;
		for (size_t i = kept; i < end; i++)
			*vec_add(rest) = steps->at[i];
	}
	return tuning;
}
