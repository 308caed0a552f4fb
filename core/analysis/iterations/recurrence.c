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

/* What is set off by a timer or by a full heap comes a little early or late. */
static size_t spacing(int64_t *distances, size_t count, size_t span)
{
	const int64_t usual = count >= 2 ? quantile(distances, count, 0.5) : 0;
	size_t near = 0;

	for (size_t i = 0; i < count; i++)
		near += llabs(distances[i] - usual) <= usual / 6;
	return usual >= 2 && near >= 2 && near * 3 >= count * 2 &&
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
	struct recurrence found = {0};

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

/* A busy machine adds short stalls of its own, so the longer ones are also tried alone. */
struct recurrence recurrence_find(const struct loop *loop, enum recurring kind)
{
	int64_t slow_ns = MIN(loop->slow_ns, loop->median_ns * 3 / 2);
	struct recurrence found = try_limit(loop, kind, slow_ns);

	while (kind == RECURRING_SLOW && !found.every && found.count > 3 && slow_ns > 0) {
		slow_ns += slow_ns / 2 + 1;
		found = try_limit(loop, kind, slow_ns);
	}
	return found;
}
