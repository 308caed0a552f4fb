/* Judges what running collectives beside computation would gain. */
#include "analysis/collectives/verdicts.h"
#include "guest/clock.h"

#define LEAST_GAIN_NS (100 * NS_PER_US)
#define LEAST_PERCENT 5

/* Only computation that has nothing beside it yet can hide more. */
static int64_t gain_ns(const struct standing *standing)
{
	return MIN(standing->exposed_transfer_ns, standing->part->bare_compute_ns);
}

static int compare_gains(const void *left, const void *right)
{
	const struct standing *const *a = left, *const *b = right;

	return gain_ns(*a) != gain_ns(*b) ? COMPARE(gain_ns(*a), gain_ns(*b)) : COMPARE(*a, *b);
}

static const struct standing *median_standing(const struct match *match)
{
	VEC(const struct standing *) all = {0};

	vec_each (standing, &match->standings) {
		if (standing->matched && standing->part->device_key)
			*vec_add(&all) = standing;
	}
	if (!all.count)
		return NULL;
	qsort(all.at, all.count, sizeof(void *), compare_gains);

	const struct standing *median = all.at[(all.count - 1) / 2];

	vec_free(&all);
	return median;
}

static const struct seat *most_exposed(const struct match *match, const struct part *part)
{
	const struct seat *most = NULL;

	vec_each (group, &match->groups.values) {
		vec_each (seat, &((const struct group *)*group)->seats) {
			if (seat->part == part &&
			    seat->exposed_transfer_ns > (most ? most->exposed_transfer_ns : 0))
				most = seat;
		}
	}
	return most;
}

struct verdict verdict_on_exposure(const struct match *match, const struct job_loop *loop)
{
	const struct standing *standing = median_standing(match);
	const struct seat *seat = standing ? most_exposed(match, standing->part) : NULL;

	if (!seat)
		return (struct verdict){0};

	const struct part *part = standing->part;
	const int64_t whole_ns =
		loop->count ? loop->period_ns * loop->count : part->last_ns - part->first_ns;
	const double steps = loop->count ? (double)loop->count : 1;
	const int64_t step_gain_ns =
		loop->count ? MIN(gain_ns(standing), whole_ns) / loop->count : 0;
	const struct visit *example = &seat->series->visits.at[seat->series->visits.count / 2];

	if (gain_ns(standing) < MAX(LEAST_GAIN_NS, whole_ns / 100 * LEAST_PERCENT))
		return (struct verdict){0};
	return (struct verdict){
		{
			.id = "exposed-communication",
			.advice = "Start each collective as soon as its data is ready, on a stream "
				  "of "
				  "its own, and wait for it only where its result is needed.",
			.cost_ns = gain_ns(standing),
			.name = seat->series->operation,
			.start_ns = example->start_ns,
			.duration_ns = example->duration_ns,
			.device = part->device_name,
			.step_cost_ns = step_gain_ns,
			.predicted_period_ns = loop->period_ns - step_gain_ns,
		},
		xprintf("On a typical rank, collectives (most of all %s) moved data for %s%s with "
			"no "
			"kernel running, and kernels ran alone for %s. Overlap would save at most "
			"%s.",
			figure_name(seat->series->operation).text,
			figure_time((double)standing->exposed_transfer_ns / steps).text,
			loop->count ? " a step" : "",
			figure_time((double)part->bare_compute_ns / steps).text,
			figure_time((double)gain_ns(standing) / steps).text),
		seat->series->site,
	};
}
