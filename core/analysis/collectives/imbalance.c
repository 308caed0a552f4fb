/* Names a rank that gives its device much more work than the others. It needs no collectives. */
#include "analysis/collectives/verdicts.h"
#include "guest/clock.h"

#define LEAST_COST_NS (100 * NS_PER_US)
#define LEAST_PERCENT_OF_ITS_WORK 15

/* A rank that ran no command, such as one that only directs the others, is left out. */
struct verdict verdict_on_imbalance(const part_vec *parts, int64_t window_ns)
{
	const struct part *most = NULL, *previous = NULL;
	int64_t ranks = 0, rank_ns = 0, most_ns = 0, total_ns = 0;

	vec_each (part, parts) {
		if (!part->busy_ns || part->rank < 0)
			continue;

		const bool first = !previous || previous->rank != part->rank;

		ranks += first;
		rank_ns = part->busy_ns + (first ? 0 : rank_ns);
		total_ns += part->busy_ns;
		most = rank_ns > most_ns ? part : most;
		most_ns = MAX(most_ns, rank_ns);
		previous = part;
	}

	const int64_t mean_ns = total_ns / MAX(ranks, 1), cost_ns = most_ns - mean_ns;

	if (!most || cost_ns < MAX(LEAST_COST_NS, window_ns / 100) ||
	    cost_ns < most_ns / 100 * LEAST_PERCENT_OF_ITS_WORK)
		return (struct verdict){0};
	return (struct verdict){
		{
			.id = "rank-imbalance",
			.advice = "Share the work out more evenly: the other ranks wait for this "
				  "one.",
			.cost_ns = cost_ns,
			.name = most->longest.name,
			.start_ns = most->longest_start_ns,
			.duration_ns = most->longest.ns,
		},
		xprintf("Rank %d kept its device busy for %s; the mean of %s ranks is %s.",
			most->rank, figure_time((double)most_ns).text,
			figure_count((uint64_t)ranks).text, figure_time((double)mean_ns).text),
		most->longest.site,
	};
}
