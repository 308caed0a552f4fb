/* Judges what running collectives beside computation would gain. */
#include "analysis/collectives/verdicts.h"
#include "guest/clock.h"

#define LEAST_GAIN_NS (100 * NS_PER_US)
#define LEAST_PERCENT 5

static int64_t exposed_ns(const struct standing *standing)
{
	return standing->exposed_transfer_ns + standing->exposed_unsplit_ns;
}

/* Only computation that has nothing beside it yet can hide more. */
static int64_t gain_ns(const struct standing *standing)
{
	return MIN(exposed_ns(standing), standing->part->bare_compute_ns);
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
		if (standing->part->series.count && standing->part->device_key)
			*vec_add(&all) = standing;
	}
	if (!all.count)
		return NULL;
	qsort(all.at, all.count, sizeof(void *), compare_gains);

	const struct standing *median = all.at[(all.count - 1) / 2];

	vec_free(&all);
	return median;
}

static const struct series *most_exposed(const struct match *match, const struct part *part)
{
	const struct series *most = NULL;
	int64_t most_ns = 0;

	vec_each (item, &match->groups.values) {
		const struct group *group = *item;

		vec_each (seat, &group->seats) {
			const int64_t ns = group->matched ? seat->exposed_transfer_ns
							  : seat->series->exposed_ns;

			if (seat->part == part && seat->series->visits.count && ns > most_ns) {
				most = seat->series;
				most_ns = ns;
			}
		}
	}
	return most;
}

struct verdict verdict_on_exposure(const struct match *match, const struct job_loop *loop)
{
	const struct standing *standing = median_standing(match);
	const struct series *series = standing ? most_exposed(match, standing->part) : NULL;

	if (!series)
		return (struct verdict){0};

	const struct part *part = standing->part;
	const int64_t whole_ns =
		loop->count ? loop->period_ns * loop->count : part->last_ns - part->first_ns;
	const double steps = loop->count ? (double)loop->count : 1;
	const int64_t step_gain_ns =
		loop->count ? MIN(gain_ns(standing), whole_ns) / loop->count : 0;
	const struct visit *example = &series->visits.at[series->visits.count / 2];
	/* Overlap does not hide a late rank, so a gain that may be waiting predicts nothing. */
	const bool sure = standing->exposed_transfer_ns >= gain_ns(standing) / 10 * 9;

	if (gain_ns(standing) < MAX(LEAST_GAIN_NS, whole_ns / 100 * LEAST_PERCENT))
		return (struct verdict){0};
	return (struct verdict){
		{
			.id = "exposed-communication",
			.advice = "Start each collective as soon as its data is ready, on a stream "
				  "of its own, and wait for it only where its result is needed.",
			.cost_ns = gain_ns(standing),
			.name = series->operation,
			.start_ns = example->start_ns,
			.duration_ns = example->duration_ns,
			.device = part->device_name,
			.step_cost_ns = step_gain_ns,
			.predicted_period_ns = sure ? loop->period_ns - step_gain_ns : 0,
		},
		xprintf("%s (most of all %s) %s for %s%s with no kernel running, and kernels ran "
			"alone for %s. Overlap would save at most %s.%s",
			match->parts->count > 1 ? "On a typical rank, collectives" : "Collectives",
			figure_name(series->operation).text, sure ? "moved data" : "ran",
			figure_time((double)exposed_ns(standing) / steps).text,
			loop->count ? " a step" : "",
			figure_time((double)part->bare_compute_ns / steps).text,
			figure_time((double)gain_ns(standing) / steps).text,
			sure ? ""
			     : " Some of that time may be waiting for another rank, since they "
			       "could not be matched across all ranks."),
		series->site,
	};
}
