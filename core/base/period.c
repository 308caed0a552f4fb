/* Sets of periods. */
#include "base/period.h"

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct period *)left)->start_ns,
		       ((const struct period *)right)->start_ns);
}

void periods_add(period_vec *periods, int64_t start_ns, int64_t end_ns)
{
	if (start_ns < end_ns)
		*vec_add(periods) = (struct period){start_ns, end_ns};
}

void periods_join(period_vec *periods)
{
	size_t count = 0;

	vec_sort(periods, by_start);
	vec_each (period, periods) {
		struct period *last = count ? &periods->at[count - 1] : NULL;

		if (last && period->start_ns <= last->end_ns)
			last->end_ns = MAX(last->end_ns, period->end_ns);
		else
			periods->at[count++] = *period;
	}
	periods->count = count;
}

void periods_add_outside(period_vec *periods, struct period time, const period_vec *set)
{
	const size_t begun = COUNT_BEFORE(set, time.start_ns);

	for (size_t i = begun ? begun - 1 : 0; i < set->count && set->at[i].start_ns < time.end_ns;
	     i++) {
		periods_add(periods, time.start_ns, set->at[i].start_ns);
		time.start_ns = MAX(time.start_ns, set->at[i].end_ns);
	}
	periods_add(periods, time.start_ns, time.end_ns);
}

int64_t periods_within(const period_vec *set, struct period time)
{
	const size_t begun = COUNT_BEFORE(set, time.start_ns);
	int64_t total_ns = 0;

	for (size_t i = begun ? begun - 1 : 0; i < set->count && set->at[i].start_ns < time.end_ns;
	     i++)
		total_ns += MAX(MIN(set->at[i].end_ns, time.end_ns) -
					MAX(set->at[i].start_ns, time.start_ns),
				0);
	return total_ns;
}
