/* Splits each collective into waiting for the last rank and moving data. */
#include "analysis/collectives/match.h"

#include "guest/clock.h"

#include <math.h>

/* Launches differ by about this much anyway. */
#define LEAST_LATE_NS (20 * NS_PER_US)
/* How far apart two ranks' spans may be and still count as overlapping. */
#define SLACK_NS (100 * NS_PER_US)
#define SLACK_BETWEEN_HOSTS_NS NS_PER_MS

/* Where ranks end together, their durations tell when each came, whatever their clocks say. */
static int64_t arrival_ns(const struct group *group, const struct visit *visit)
{
	return group->meeting == MEETING_FULL && !group->one_clock ? -visit->duration_ns
								   : visit->start_ns;
}

/* A rank cannot have waited for one that came after it had left. */
static int64_t wait_ns(const struct group *group, const struct visit *visit,
		       const time_vec *arrivals)
{
	const int64_t own_ns = arrival_ns(group, visit);
	size_t low = 0, high = arrivals->count;

	if (group->meeting == MEETING_FULL)
		return MIN(arrivals->at[high - 1] - own_ns, visit->duration_ns);
	while (high - low > 1) {
		const size_t middle = low + (high - low) / 2;

		*(arrivals->at[middle] <= visit_end_ns(visit) ? &low : &high) = middle;
	}
	return arrivals->at[low] - own_ns;
}

static void split_one(struct match *match, struct group *group, time_vec *arrivals)
{
	int64_t longest_wait_ns = 0, shortest_ns = INT64_MAX;

	arrivals->count = 0;
	vec_each (seat, &group->seats)
		*vec_add(arrivals) = arrival_ns(group, seat->visit);
	if (!arrivals->count)
		return;
	vec_sort(arrivals, compare_times);
	vec_each (seat, &group->seats) {
		const int64_t waited_ns = wait_ns(group, seat->visit, arrivals);
		const int64_t transfer_ns = seat->visit->duration_ns - waited_ns;

		seat->transfer_ns += transfer_ns;
		/* Computation is taken to hide the wait first, since that comes first. */
		seat->exposed_transfer_ns += MIN(transfer_ns, seat->visit->exposed_ns);
		longest_wait_ns = MAX(longest_wait_ns, waited_ns);
		shortest_ns = MIN(shortest_ns, seat->visit->duration_ns);
	}

	/* Ranks on one device take turns, so one is always a time slice behind. */
	const int64_t least_ns = MAX(LEAST_LATE_NS, group->shares_devices ? shortest_ns : 0);
	const int64_t median_ns = arrivals->at[(arrivals->count - 1) / 2];

	vec_each (seat, &group->seats) {
		const int64_t late_ns =
			MIN(arrival_ns(group, seat->visit) - median_ns, longest_wait_ns);
		struct standing *standing = &match->standings.at[seat->part - match->parts->at];

		if (late_ns < least_ns)
			continue;
		seat->late_ns += late_ns;
		*vec_add(&standing->late) = (struct lateness){seat->visit, group, late_ns};
	}
}

/* Names alone may mix several communicators, whose collectives then do not meet in time. */
static bool counting_holds(struct group *group)
{
	const int64_t slack_ns = group->one_clock ? SLACK_NS : SLACK_BETWEEN_HOSTS_NS;
	uint64_t all = 0, apart = 0;

	while (group->meeting == MEETING_FULL && group_next(group)) {
		int64_t last_start_ns = INT64_MIN, first_end_ns = INT64_MAX;

		vec_each (seat, &group->seats) {
			last_start_ns = MAX(last_start_ns, seat->visit->start_ns);
			first_end_ns = MIN(first_end_ns, visit_end_ns(seat->visit));
		}
		all++;
		apart += last_start_ns > first_end_ns + slack_ns;
	}
	return apart * 10 <= all && group_begin(group);
}

/* Moving data takes much the same time in each, so that is scaled up, and the rest is waiting. */
static void scale_up(struct match *match, const struct group *group, struct seat *seat)
{
	struct standing *standing = &match->standings.at[seat->part - match->parts->at];
	const struct series *series = seat->series;
	const double listed = series->level ? (double)series->timed : (double)series->visits.count;
	const double weight = listed / (double)group->matched;

	seat->transfer_ns =
		llround(fmin((double)seat->transfer_ns * weight, (double)series->total_ns));
	seat->exposed_transfer_ns = llround(
		fmin((double)seat->exposed_transfer_ns * weight, (double)series->exposed_ns));
	seat->late_ns = llround((double)seat->late_ns * weight);
	standing->matched = true;
	standing->late_ns += seat->late_ns;
	standing->wait_ns += series->total_ns - seat->transfer_ns;
	*(group_is_whole(group) ? &standing->exposed_transfer_ns : &standing->exposed_unsplit_ns) +=
		seat->exposed_transfer_ns;
	standing->exposed_wait_ns += series->exposed_ns - seat->exposed_transfer_ns;
}

static void split_group(struct match *match, struct group *group)
{
	time_vec arrivals = {0};

	if (!group_begin(group) || (!group->seats.at[0].series->numbered && !counting_holds(group)))
		return;
	for (; group_next(group); group->matched++)
		split_one(match, group, &arrivals);
	vec_free(&arrivals);
	vec_each (seat, &group->seats) {
		if (group->matched)
			scale_up(match, group, seat);
	}
}

static int compare_lateness(const void *left, const void *right)
{
	const struct lateness *a = left, *b = right;

	return a->visit->start_ns != b->visit->start_ns
		       ? COMPARE(a->visit->start_ns, b->visit->start_ns)
		       : COMPARE(a->ns, b->ns);
}

void match_parts(struct match *match, const part_vec *parts)
{
	*match = (struct match){parts, groups_of(parts)};
	vec_each (part, parts)
		*vec_add(&match->standings) = (struct standing){part};
	vec_each (item, &match->groups.values) {
		struct group *group = *item;

		split_group(match, group);
		vec_each (seat, &group->seats)
			match->standings.at[seat->part - parts->at].exposed_unsplit_ns +=
				group->matched ? 0 : seat->series->exposed_ns;
	}
	vec_each (standing, &match->standings)
		vec_sort(&standing->late, compare_lateness);
}

void match_free(struct match *match)
{
	vec_each (standing, &match->standings)
		vec_free(&standing->late);
	vec_free(&match->standings);
	groups_free(&match->groups);
}
