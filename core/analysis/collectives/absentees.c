/* For a collective that hangs: the ranks that never entered it, and where they are. */
#include "analysis/collectives/verdicts.h"
#include "guest/clock.h"
#include "host/buffer.h"
#include "host/places.h"

#include <inttypes.h>

/* As for any other hang: this long, and over twice the longest that ended. */
#define LEAST_WAIT_NS (NS_PER_S / 2)
#define NAMED 3

struct roll_call {
	const struct part *waiter;
	size_t waiting;
	uint64_t ranks;
	VEC(const struct part *) absent;
	VEC(int32_t) unknown; /* ranks of the job that have no records */
};

static bool is_overdue(const struct stuck *stuck)
{
	return stuck->operation && stuck->duration_ns >= LEAST_WAIT_NS &&
	       stuck->duration_ns > 2 * stuck->longest_ns;
}

/* Sets *member if the part has ever used that communicator. */
static bool has_entered(const struct part *part, const struct stuck *stuck, bool *member,
			uint64_t *ranks)
{
	bool entered = false;

	vec_each (series, &part->series) {
		if (!same_text(series->communicator, stuck->communicator))
			continue;
		*member = true;
		*ranks = MAX(*ranks, series->ranks);
		entered |= same_text(series->operation, stuck->operation) &&
			   series->entered > stuck->sequence;
	}
	return entered;
}

/* Of the processes of a rank, such as a trainer and its loaders, the first speaks for it. */
static void call_strangers(struct roll_call *roll, const part_vec *parts, int32_t job_size,
			   const bool *seen)
{
	const struct part *part = parts->at, *end = parts->at + parts->count;

	for (int32_t rank = 0; rank < job_size; rank++) {
		while (part < end && part->rank >= 0 && part->rank < rank)
			part++;
		if (seen[rank])
			continue;
		if (part < end && part->rank == rank)
			*vec_add(&roll->absent) = part;
		else
			*vec_add(&roll->unknown) = rank;
	}
}

static struct roll_call call_roll(const part_vec *parts, const struct part *waiter,
				  int32_t job_size)
{
	struct roll_call roll = {waiter};
	bool *seen = xcalloc((size_t)job_size + 1, sizeof(*seen));

	vec_each (part, parts) {
		bool member = false;
		const bool entered = has_entered(part, &waiter->stuck, &member, &roll.ranks);

		roll.waiting += entered;
		if (member && !entered)
			*vec_add(&roll.absent) = part;
		if (member && part->rank >= 0 && part->rank < job_size)
			seen[part->rank] = true;
	}
	/* Only in the communicator of the whole job is it known who else belongs. */
	if (roll.ranks == (uint64_t)job_size || !roll.ranks)
		call_strangers(&roll, parts, job_size, seen);
	free(seen);
	return roll;
}

static void roll_free(struct roll_call *roll)
{
	vec_free(&roll->absent);
	vec_free(&roll->unknown);
}

/* One that is stuck elsewhere is only a victim, if another is not. */
static int blame(const struct roll_call *roll)
{
	int most = roll->unknown.count ? 2 : 0;

	vec_each (part, &roll->absent)
		most = MAX(most, (*part)->stuck.operation ? 1 : 3);
	return most;
}

static struct gpuprof_location say_where(struct buffer *text, const struct part *part,
					 const struct stuck *stuck)
{
	const bool ended = part->end_ns + LEAST_WAIT_NS / 2 < stuck->start_ns + stuck->duration_ns;
	const struct gpuprof_location site =
		part->stuck.operation ? part->stuck.site : part->whereabouts.site;

	/* One that was killed well into the hang had caused it by being elsewhere. */
	if (ended && (part->end_ns < stuck->start_ns + LEAST_WAIT_NS ||
		      (!part->stuck.operation && !part->whereabouts.name))) {
		buffer_format(text, ": it had ended at %s", figure_time((double)part->end_ns).text);
		return (struct gpuprof_location){0};
	}
	if (part->stuck.operation)
		buffer_format(text, ": it was stuck in %s #%" PRIu64 "%s",
			      figure_name(part->stuck.operation).text, part->stuck.sequence,
			      same_text(part->stuck.communicator, stuck->communicator)
				      ? ""
				      : " of another communicator");
	else if (part->whereabouts.name)
		buffer_format(text, ": it was %s", figure_name(part->whereabouts.name).text);
	if (site_is_known(&site)) {
		char *place = location_place(&site);

		buffer_format(text, " at %s", place);
		free(place);
	}
	if (ended)
		buffer_format(text, " when it ended, at %s",
			      figure_time((double)part->end_ns).text);
	return site;
}

static void say_absent(struct buffer *text, struct verdict *verdict, const part_vec *parts,
		       const struct roll_call *roll)
{
	for (size_t i = 0; i < MIN(roll->absent.count, NAMED); i++) {
		const struct part *part = roll->absent.at[i];
		struct figure name = part_name(parts, part);

		name.text[0] = part->rank >= 0 ? 'R' : 'P';
		buffer_format(text, " %s never entered it", name.text);

		const struct gpuprof_location site = say_where(text, part, &roll->waiter->stuck);

		if (!i && site_is_known(&site))
			verdict->site = site;
		buffer_add(text, ".");
	}
	if (roll->absent.count > NAMED)
		buffer_format(text, " Nor did %s more.",
			      figure_count(roll->absent.count - NAMED).text);
	if (roll->unknown.count)
		buffer_format(text, " There are no records of rank %d", roll->unknown.at[0]);
	if (roll->unknown.count > 1)
		buffer_format(text, " and %s more", figure_count(roll->unknown.count - 1).text);
	if (roll->unknown.count)
		buffer_add(text, ".");
}

static struct verdict describe(const part_vec *parts, const struct roll_call *roll)
{
	const struct stuck *stuck = &roll->waiter->stuck;
	const bool all_came = roll->ranks && roll->waiting >= roll->ranks;
	struct buffer text = {0};
	struct verdict verdict = {
		{
			.id = "hang",
			.advice = all_came ? "Check the network, and that every rank passes the "
					     "same sizes."
					   : "Every rank must make the same collectives in the "
					     "same order: "
					     "look for a branch, an error or a loop that differs "
					     "between them.",
			.cost_ns = stuck->duration_ns,
			.name = stuck->operation,
			.start_ns = stuck->start_ns,
			.duration_ns = stuck->duration_ns,
			.device = roll->waiter->device_name,
		},
		.site = stuck->site,
	};

	buffer_format(&text, "%s #%" PRIu64 " had been running for at least %s on %s",
		      figure_name(stuck->operation).text, stuck->sequence,
		      figure_time((double)stuck->duration_ns).text,
		      part_name(parts, roll->waiter).text);
	if (all_came)
		buffer_format(&text, ", though all %s ranks had entered it",
			      figure_count(roll->ranks).text);
	else if (roll->waiting > 1)
		buffer_format(&text, ", and %s more had entered it",
			      figure_count(roll->waiting - 1).text);
	buffer_add(&text, ".");
	say_absent(&text, &verdict, parts, roll);
	verdict.text = xstrdup(buffer_take(&text));
	vec_free(&text);
	return verdict;
}

struct verdict verdict_on_hang(const part_vec *parts, int32_t job_size)
{
	struct roll_call best = {0};
	struct verdict verdict = {0};
	struct map called = {0};

	vec_each (part, parts) {
		const struct stuck *stuck = &part->stuck;

		if (!is_overdue(stuck) || operation_meeting(stuck->operation) == MEETING_PAIRS)
			continue;

		char *key = xprintf("%" PRIu64 " %s %s", stuck->sequence, stuck->operation,
				    stuck->communicator ? stuck->communicator : "");
		bool added = false;

		map_get(&called, key, strlen(key), 0, &added);
		free(key);
		if (!added)
			continue;

		struct roll_call roll = call_roll(parts, part, job_size);
		const bool better = !best.waiter || blame(&roll) > blame(&best);

		roll_free(better ? &best : &roll);
		best = better ? roll : best;
	}
	if (best.waiter)
		verdict = describe(parts, &best);
	roll_free(&best);
	map_free(&called);
	return verdict;
}
