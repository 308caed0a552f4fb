/* Converts the processor's ticks to ns. */
#include "spool/timebase.h"

#include "capture/format/format.h"

#define MAX_PAIRS 16384

/* How many pairs are at or before `ticks`. */
static size_t rank_of(const struct timebase *timebase, int64_t ticks)
{
	size_t low = 0, high = timebase->pairs.count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (timebase->pairs.at[middle].ticks <= ticks)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Drops every second pair of the older half: few records are left to convert there. */
static void thin(struct timebase *timebase)
{
	size_t kept = 0;

	for (size_t i = 0; i < timebase->pairs.count; i++) {
		if (i % 2 == 0 || i >= MAX_PAIRS / 2)
			timebase->pairs.at[kept++] = timebase->pairs.at[i];
	}
	timebase->pairs.count = kept;
}

void timebase_add(struct timebase *timebase, struct clock_pair pair)
{
	if (timebase->pairs.count == MAX_PAIRS)
		thin(timebase);
	vec_reserve(&timebase->pairs, timebase->pairs.count + 1);
	timebase->low = timebase->high = 0;

	struct clock_pair *pairs = timebase->pairs.at;
	const size_t count = timebase->pairs.count, place = rank_of(timebase, pair.ticks);

	if (pair.ticks < 0 || pair.ticks >= 2 * TIME_LIMIT || pair.ns < 0 ||
	    pair.ns >= TIME_LIMIT ||
	    (place && (pairs[place - 1].ticks == pair.ticks || pairs[place - 1].ns >= pair.ns)) ||
	    (place < count && pairs[place].ns <= pair.ns))
		return;
	memmove(pairs + place + 1, pairs + place, (count - place) * sizeof(*pairs));
	pairs[place] = pair;
	timebase->pairs.count++;
}

bool timebase_seek(struct timebase *timebase, int64_t ticks)
{
	const struct clock_pair *pairs = timebase->pairs.at;
	const size_t count = timebase->pairs.count, place = rank_of(timebase, ticks);
	/* Outside the pairs, the rate over all of them is the best that is known. */
	const bool inside = place && place < count;
	const struct clock_pair from = pairs[inside ? place - 1 : 0];
	const struct clock_pair to = pairs[inside ? place : count - 1];

	timebase->origin = pairs[place ? place - 1 : 0];
	timebase->ns_per_tick =
		count > 1 ? (double)(to.ns - from.ns) / (double)(to.ticks - from.ticks) : 1;

	/* Outside them, the line ends before its arithmetic could overflow. */
	const int64_t reach = (int64_t)(1e18 / MAX(timebase->ns_per_tick, 1));

	timebase->low = timebase->origin.ticks - (place ? 0 : reach);
	timebase->high = place < count ? pairs[place].ticks : timebase->origin.ticks + reach;
	return ticks >= timebase->low && ticks < timebase->high;
}

void timebase_free(struct timebase *timebase)
{
	vec_free(&timebase->pairs);
}
