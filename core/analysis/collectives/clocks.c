/*
 * One clock is the reference. Each other is moved by the median difference between its ends and
 * those of a clock that is already placed, in the largest communicator that has both.
 */
#include "analysis/collectives/clocks.h"

#include "analysis/collectives/groups.h"

#define LEAST_MATCHED 5
#define COVERED_PERCENT 95

struct clock {
	bool placed;
	int64_t correction_ns, error_ns;
};

static struct clock *clock_of(struct map *clocks, const char *name)
{
	return map_get(clocks, name, strlen(name), sizeof(struct clock), NULL);
}

static bool place_by(struct clock *clock, const struct clock *reference, const struct seat *own,
		     const struct seat *theirs, const struct group *whole)
{
	struct seat seats[] = {*own, *theirs};
	struct group pair = *whole;
	time_vec gaps = {0};

	pair.seats.at = seats;
	pair.seats.count = LENGTH(seats);
	for (bool usable = group_begin(&pair); usable && group_next(&pair);)
		*vec_add(&gaps) = visit_end_ns(seats[1].visit) - visit_end_ns(seats[0].visit);
	if (gaps.count >= LEAST_MATCHED) {
		vec_sort(&gaps, compare_times);

		const int64_t median_ns = gaps.at[gaps.count / 2];

		vec_each (gap, &gaps)
			*gap = llabs(*gap - median_ns);
		vec_sort(&gaps, compare_times);
		*clock = (struct clock){true, reference->correction_ns + median_ns,
					reference->error_ns +
						gaps.at[gaps.count * COVERED_PERCENT / 100]};
	}
	vec_free(&gaps);
	return clock->placed;
}

/* Returns whether it placed any. */
static bool place_members(struct map *clocks, const struct group *group)
{
	const struct seat *anchor = NULL;
	const struct clock *reference = NULL;
	bool any = false;

	vec_each (seat, &group->seats) {
		const struct clock *clock = clock_of(clocks, seat->part->clock);

		if (clock->placed && (!reference || clock->error_ns < reference->error_ns)) {
			reference = clock;
			anchor = seat;
		}
	}
	vec_each (seat, &group->seats) {
		struct clock *clock = clock_of(clocks, seat->part->clock);

		if (anchor && !clock->placed)
			any |= place_by(clock, reference, seat, anchor, group);
	}
	return any;
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->seats.count != b->seats.count)
		return COMPARE(b->seats.count, a->seats.count);
	return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(map_key(a), map_key(b));
}

static bool is_usable(const struct group *group)
{
	return group->meeting == MEETING_FULL && !group->one_clock;
}

static void place_clocks(struct map *clocks, const part_vec *parts)
{
	struct map groups = groups_of(parts);
	bool started = false;

	vec_sort(&groups.values, compare_groups);
	for (bool more = true; more;) {
		more = false;
		vec_each (item, &groups.values) {
			const struct group *group = *item;

			if (!is_usable(group))
				continue;
			if (!started)
				started = clock_of(clocks, group->seats.at[0].part->clock)->placed =
					true;
			more |= place_members(clocks, group);
		}
	}
	groups_free(&groups);
}

void clocks_refine(struct source *source, const part_vec *parts)
{
	struct map clocks = {0};
	int64_t worst_ns = 0, second_ns = 0;
	bool all = true;

	place_clocks(&clocks, parts);
	vec_each (capture, &source->captures)
		all &= clock_of(&clocks, source_clock(*capture))->placed;
	vec_each (item, &clocks.values) {
		const struct clock *clock = *item;

		second_ns = MAX(second_ns, MIN(worst_ns, clock->error_ns));
		worst_ns = MAX(worst_ns, clock->error_ns);
	}
	/* Clocks that PTP holds together may already be better than this. */
	if (all && (source->alignment_ns < 0 || worst_ns + second_ns < source->alignment_ns)) {
		vec_each (capture, &source->captures)
			(*capture)->shift_ns +=
				clock_of(&clocks, source_clock(*capture))->correction_ns;
		source_realign(source, worst_ns + second_ns);
	}
	map_free(&clocks);
}
