/* Picks the odd iterations after the warm-up, and tests whether they are evenly spaced. */
#include "analysis/iterations/recurrence.h"

static bool is_odd(const struct loop *loop, enum recurring kind, const struct iteration *iteration,
		   int64_t slow_ns)
{
	if (kind == RECURRING_SLOW)
		return iteration->duration_ns > slow_ns;
	return iteration->duration_ns <= loop->slow_ns &&
	       iteration->commands > loop->list.at[loop->representative - 1].commands;
}

/*
 * What is set off by a timer or by a full heap comes a little early or late. But three or four are
 * often about evenly spaced.
 */
static size_t spacing(int64_t *distances, size_t count, size_t span)
{
	const int64_t usual = count >= 2 ? quantile(distances, count, 0.5) : 0;
	size_t near = 0;

	for (size_t i = 0; i < count; i++)
		near += llabs(distances[i] - usual) <= (count > 3 ? usual / 6 : 0);
	return usual >= 2 && near >= MIN(count, 3) && near * 3 >= count * 2 &&
			       (near + 2) * (size_t)usual * 3 >= span * 2
		       ? (size_t)usual
		       : 0;
}

static void compare(const struct loop *loop, enum recurring kind, int64_t slow_ns, size_t end,
		    struct recurrence *found)
{
	const struct iteration *list = loop->list.at;
	int64_t ns[2] = {0}, busy_ns[2] = {0}, counts[2] = {0};

	for (size_t i = loop->warm_up; i < end; i++) {
		const bool odd = is_odd(loop, kind, &list[i], slow_ns);

		if (list[i].duration_ns > (odd ? loop->once_ns : loop->slow_ns))
			continue;
		ns[odd] += list[i].duration_ns;
		busy_ns[odd] += list[i].busy_ns;
		counts[odd]++;
	}

	const int64_t mean_ns = ns[1] / MAX(counts[1], 1);

	found->excess_ns = mean_ns - ns[0] / MAX(counts[0], 1);
	found->busy_excess_ns = busy_ns[1] / MAX(counts[1], 1) - busy_ns[0] / MAX(counts[0], 1);
	for (size_t i = loop->warm_up; i < end; i++) {
		if (is_odd(loop, kind, &list[i], slow_ns) &&
		    llabs(list[i].duration_ns - mean_ns) <
			    llabs(list[found->example].duration_ns - mean_ns))
			found->example = i;
	}
}

static struct recurrence try_limit(const struct loop *loop, enum recurring kind, int64_t slow_ns)
{
	const size_t end = MIN(loop->list.count, loop->measured);
	VEC(int64_t) distances = {0};
	struct recurrence found = {.over_ns = slow_ns};

	for (size_t i = loop->warm_up; i < end; i++) {
		if (!is_odd(loop, kind, &loop->list.at[i], slow_ns))
			continue;
		if (found.count++)
			*vec_add(&distances) = (int64_t)(i - found.example);
		found.example = i;
	}
	found.every = spacing(distances.at, distances.count, end - loop->warm_up);
	vec_free(&distances);
	if (found.every)
		compare(loop, kind, slow_ns, end, &found);
	return found;
}

static int64_t total_excess_ns(const struct recurrence *found)
{
	return found->excess_ns * (int64_t)found->count;
}

/*
 * A busy machine adds short stalls of its own, and a program may have two kinds. So the longer ones
 * are also tried alone, and stand if they have most of the time.
 */
struct recurrence recurrence_find(const struct loop *loop, enum recurring kind)
{
	struct recurrence found =
		try_limit(loop, kind, MIN(loop->slow_ns, loop->median_ns * 3 / 2));

	for (struct recurrence longer = found;
	     kind == RECURRING_SLOW && longer.count > 3 && longer.over_ns > 0;) {
		longer = try_limit(loop, kind, longer.over_ns + longer.over_ns / 2 + 1);
		if (!found.every || (longer.every > found.every &&
				     total_excess_ns(&longer) * 3 >= total_excess_ns(&found) * 2))
			found = longer;
	}
	return found;
}
