/* Keeps the statistics of one loop's iterations. */
#include "analysis/iterations/loop_stats.h"

#include <math.h>

/* Five standard deviations, in median absolute deviations. */
#define SLOW_DEVIATIONS 7.4

/* By quickselect. */
int64_t quantile(int64_t *values, size_t count, double share)
{
	const ptrdiff_t wanted = (ptrdiff_t)((double)(count - 1) * share);

	for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
		const int64_t pivot = values[wanted];
		ptrdiff_t left = low, right = high;

		while (left <= right) {
			while (values[left] < pivot)
				left++;
			while (values[right] > pivot)
				right--;
			if (left > right)
				break;

			const int64_t moved = values[left];

			values[left++] = values[right];
			values[right--] = moved;
		}
		low = right < wanted ? left : low;
		high = left > wanted ? right : high;
	}
	return values[wanted];
}

static void note_slow(struct loop *loop, struct numbered_iteration slow)
{
	loop->slow++;
	loop->slow_total_ns += slow.iteration.duration_ns;
	for (size_t i = 0; i < LOOP_SLOWEST; i++) {
		const struct numbered_iteration other = loop->slowest[i];

		if (slow.iteration.duration_ns > other.iteration.duration_ns) {
			loop->slowest[i] = slow;
			slow = other;
		}
	}
}

static void measure(struct loop *loop, const struct iteration *iteration)
{
	const int64_t duration_ns = iteration->duration_ns;
	const double difference = (double)(duration_ns - loop->median_ns);

	loop->min_ns = loop->measured++ ? MIN(loop->min_ns, duration_ns) : duration_ns;
	loop->max_ns = MAX(loop->max_ns, duration_ns);
	loop->total_ns += duration_ns;
	loop->usual += iteration->usual;
	loop->agreements += (uint64_t)(iteration->usual + is_timely(&loop->pattern, duration_ns));
	if (duration_ns > loop->slow_ns) {
		note_slow(loop, (struct numbered_iteration){loop->measured, *iteration});
		return;
	}
	loop->busy_ns += iteration->busy_ns;
	loop->squares += difference * difference;
}

static bool represents_better(const struct loop *loop, const struct iteration *a,
			      const struct iteration *b)
{
	if (a->usual != b->usual && loop->pattern.exact)
		return a->usual;
	return llabs(a->duration_ns - loop->median_ns) < llabs(b->duration_ns - loop->median_ns);
}

/* Of the iterations from `first` on that are longer than `over_ns`. Returns how many there are. */
static size_t take_durations(const struct loop *loop, size_t first, int64_t over_ns,
			     int64_t *values)
{
	size_t count = 0;

	for (size_t i = first; i < loop->list.count; i++) {
		if (loop->list.at[i].duration_ns > over_ns)
			values[count++] = loop->list.at[i].duration_ns;
	}
	return count;
}

static int64_t slow_limit_ns(int64_t *values, size_t count)
{
	const int64_t median_ns = quantile(values, count, 0.5);

	for (size_t i = 0; i < count; i++)
		values[i] = llabs(values[i] - median_ns);
	return median_ns + MAX((int64_t)(SLOW_DEVIATIONS * (double)quantile(values, count, 0.5)),
			       median_ns / 2);
}

/* Long iterations that keep coming, one in four or more, are the loop's own pace. */
static void set_slow_limit(struct loop *loop, int64_t *values)
{
	const size_t count = loop->list.count, half = count / 2;

	take_durations(loop, 0, 0, values);
	if (loop->pattern.drifts) {
		loop->slow_ns = 2 * quantile(values, count, 0.9);
		return;
	}
	loop->slow_ns = slow_limit_ns(values, count);

	const size_t all = take_durations(loop, 0, loop->slow_ns, values);
	const size_t late = take_durations(loop, half, loop->slow_ns, values);

	if (late >= 2 && late * 9 >= (count - half) * 2 && (all - late) * 9 >= half * 2)
		loop->slow_ns = slow_limit_ns(values, late);
}

/* It ends where the slow iterations lead the others by most. */
static void find_warm_up(struct loop *loop)
{
	uint64_t slow = 0;
	int64_t total_ns = 0, slow_ns = 0, lead = 0;

	for (size_t i = 0; i < loop->list.count / 2 + 1 && i + 1 < loop->list.count; i++) {
		const int64_t duration_ns = loop->list.at[i].duration_ns;

		total_ns += duration_ns;
		if (duration_ns <= loop->slow_ns)
			continue;
		slow_ns += duration_ns;
		/* A compiler may wait for the second or third step. */
		if ((int64_t)(2 * ++slow) - (int64_t)i + 1 >= lead) {
			lead = MAX((int64_t)(2 * slow) - (int64_t)i + 1, 0);
			loop->warm_up = i + 1;
			loop->warm_up_slow = slow;
			loop->warm_up_ns = total_ns;
			loop->warm_up_slow_ns = slow_ns;
		}
		lead = i < 2 ? 0 : lead;
	}
}

static void find_one_offs(struct loop *loop, int64_t *values)
{
	const size_t count = take_durations(loop, loop->warm_up, loop->slow_ns, values);
	const int64_t usual_ns = count >= 3 ? quantile(values, count, 0.5) : 0;
	const int64_t limit_ns = usual_ns + 4 * (usual_ns - loop->median_ns);
	const size_t over = usual_ns ? take_durations(loop, loop->warm_up, limit_ns, values) : 0;

	loop->once_ns = over && over <= 2 ? limit_ns : INT64_MAX;
	for (size_t i = 0; over <= 2 && i < over; i++)
		loop->once_excess_ns += values[i] - usual_ns;
}

/* Decides what is typical and what is slow, from the iterations so far. */
static void settle(struct loop *loop)
{
	const struct iteration *list = loop->list.at;
	const size_t count = loop->list.count;
	int64_t *values = xcalloc(count, sizeof(*values));
	size_t best = 0;

	loop->median_ns = quantile(values, take_durations(loop, 0, 0, values), 0.5);
	set_slow_limit(loop, values);
	find_warm_up(loop);
	find_one_offs(loop, values);
	for (size_t i = 0; i < count; i++) {
		measure(loop, &list[i]);
		best = represents_better(loop, &list[i], &list[best]) ? i : best;
	}
	loop->representative = best + 1;
	free(values);
}

static void append(struct loop *loop, const struct iteration *iteration)
{
	if (!loop->count++)
		loop->start_ns = iteration->start_ns;
	loop->end_ns = iteration->start_ns + iteration->duration_ns;
	if (loop->count == loop->wanted_first)
		loop->wanted_from_ns = iteration->start_ns;
	if (loop->count == loop->wanted_last)
		loop->wanted_to_ns = loop->end_ns;
	if (loop->count <= LOOP_LISTED)
		*vec_add(&loop->list) = *iteration;
}

void loop_add(struct loop *loop, const struct iteration *iteration)
{
	append(loop, iteration);
	if (loop->count == LOOP_LISTED)
		settle(loop);
	else if (loop->count > LOOP_LISTED)
		measure(loop, iteration);
}

void loop_end(struct loop *loop, const struct iteration *last)
{
	if (loop->count && !loop->measured)
		settle(loop);
	if (last)
		append(loop, last);
}

double loop_period_ns(const struct loop *loop)
{
	return (double)(loop->total_ns - loop->slow_total_ns) /
	       (double)(loop->measured - loop->slow);
}

bool loop_stalls_recur(const struct loop *loop)
{
	return loop->slow - loop->warm_up_slow >= 3;
}

double loop_steady_ns(const struct loop *loop)
{
	if (!loop_stalls_recur(loop))
		return loop_period_ns(loop);
	return (double)(loop->total_ns - loop->warm_up_ns - loop->once_excess_ns) /
	       (double)(loop->measured - loop->warm_up);
}

double loop_spread(const struct loop *loop)
{
	const double period_ns = loop_period_ns(loop), offset = period_ns - (double)loop->median_ns;
	const double variance = loop->squares / (double)(loop->measured - loop->slow);

	return sqrt(MAX(variance - offset * offset, 0)) / period_ns;
}

/* Each iteration can agree in two ways. The extra 1 keeps a short loop from being certain. */
double loop_confidence(const struct loop *loop)
{
	return (double)loop->agreements / (double)(2 * loop->measured + 1);
}
