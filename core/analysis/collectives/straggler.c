/* Names the rank that the others wait for, and what it does that they do not. */
#include "analysis/collectives/verdicts.h"
#include "guest/clock.h"
#include "host/buffer.h"

#include <ctype.h>
#include <math.h>

#define LEAST_DELAY_NS (100 * NS_PER_US)
#define LEAST_PERCENT_OF_STEP 5
#define LEAST_STEPS 3
#define LEAST_PERCENT_OF_STEPS 10

/* A rank's lateness in one step; without a loop, at one collective. */
struct delay {
	const struct lateness *worst;
	int64_t ns;
};

struct record {
	const struct standing *standing;
	double steps; /* in which it was late */
	double watched_steps; /* those after the first collective, which its doings cover */
	struct delay typical;
	double total_ns; /* at the typical delay, so that start-up does not count */
};

static int compare_delays(const void *left, const void *right)
{
	const struct delay *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(a->ns, b->ns) : COMPARE(a->worst, b->worst);
}

static int64_t collectives_of(const struct part *part)
{
	uint64_t count = 0;

	vec_each (series, &part->series)
		count += series->count;
	return (int64_t)count;
}

/* Without a loop, each collective is a step. */
static struct job_loop steps_of(const struct part *part, const struct job_loop *loop)
{
	const int64_t made = collectives_of(part), count = MAX(made, 1);

	return loop->count ? *loop
			   : (struct job_loop){(part->last_ns - part->first_ns) / count, count,
					       part->first_ns, part->last_ns};
}

static struct record record_of(const struct standing *standing, const struct job_loop *loop)
{
	const struct job_loop steps = steps_of(standing->part, loop);
	const int64_t least_ns = MAX(LEAST_DELAY_NS, steps.period_ns / 100 * LEAST_PERCENT_OF_STEP);
	const int64_t reach_ns = loop->count ? steps.period_ns - steps.period_ns / 4 : 0;
	const struct lateness *end =
		standing->late.count ? standing->late.at + standing->late.count : standing->late.at;
	VEC(struct delay) delays = {0};
	struct record record = {standing};

	for (const struct lateness *at = standing->late.at; at < end;) {
		const int64_t start_ns = at->visit->start_ns;
		struct delay delay = {at};

		for (; at < end && at->visit->start_ns - start_ns <= reach_ns; at++) {
			delay.ns += at->ns;
			delay.worst = at->ns > delay.worst->ns ? at : delay.worst;
		}
		if (delay.ns < least_ns || start_ns < steps.start_ns - steps.period_ns ||
		    start_ns > steps.end_ns + steps.period_ns)
			continue;
		*vec_add(&delays) = delay;
		record.steps += group_weight(delay.worst->group);
		record.watched_steps -= start_ns <= standing->part->first_ns;
	}
	vec_sort(&delays, compare_delays);
	if (delays.count)
		record.typical = delays.at[(delays.count - 1) / 2];
	record.steps = fmin(round(record.steps), (double)steps.count);
	record.watched_steps = fmax(record.watched_steps + record.steps, 1);
	record.total_ns = record.steps * (double)record.typical.ns;
	vec_free(&delays);
	return record;
}

static int compare_records(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return a->total_ns != b->total_ns ? COMPARE(a->total_ns, b->total_ns)
					  : COMPARE(b->standing, a->standing);
}

/* Some rank is last in every step. A straggler is so far more than the median rank. */
static bool straggles(const struct record *record, const struct record *median,
		      const struct job_loop *loop)
{
	const double steps = (double)steps_of(record->standing->part, loop).count;

	return record->steps >= LEAST_STEPS &&
	       record->steps * 100 >= steps * LEAST_PERCENT_OF_STEPS &&
	       record->total_ns > 3 * median->total_ns;
}

/* A rank that is late because it has waited in another communicator only passes the delay on. */
static bool is_more_to_blame(const struct record *a, const struct record *b)
{
	return !b || a->total_ns - (double)a->standing->wait_ns >=
			     b->total_ns - (double)b->standing->wait_ns;
}

static bool same_doing(const struct doing *a, const struct doing *b)
{
	return a->kind == b->kind && a->site.line == b->site.line && same_text(a->name, b->name) &&
	       same_text(a->site.file, b->site.file) &&
	       same_text(a->site.function, b->site.function);
}

/* The doing of that kind in which the part most exceeds its peer. `ns` is the excess. */
static struct doing largest_excess(const struct part *part, const struct part *peer, uint32_t kind)
{
	struct doing largest = {0};

	vec_each (doing, &part->doings) {
		struct doing excess = *doing;

		vec_each (other, &peer->doings)
			excess.ns = same_doing(doing, other) ? MIN(excess.ns, doing->ns - other->ns)
							     : excess.ns;
		if (doing->kind == kind && excess.ns > largest.ns)
			largest = excess;
	}
	return largest;
}

static void say_cause(struct buffer *text, struct verdict *verdict, const struct record *late,
		      const struct part *peer)
{
	const struct part *part = late->standing->part;
	const double more_work_ns = (double)(part->work_ns - peer->work_ns);
	const bool on_device = more_work_ns >= late->total_ns / 2;
	struct doing cause = largest_excess(part, peer, on_device ? DOING_COMMAND : DOING_SAMPLE);

	if (!on_device && (double)cause.ns < late->total_ns / 4)
		cause = largest_excess(part, peer, DOING_RANGE);
	if (on_device) {
		buffer_format(text, " Its device worked for %s longer each time",
			      figure_time(more_work_ns / late->watched_steps).text);
		if (cause.name)
			buffer_format(text, ", most of all in %s", figure_name(cause.name).text);
		verdict->finding.advice = "Share the work out more evenly, or check that device's "
					  "clocks and temperature.";
	} else if ((double)cause.ns >= late->total_ns / 4) {
		buffer_format(text, " Each time it spent %s more than the others %s%s",
			      figure_time((double)cause.ns / late->watched_steps).text,
			      cause.kind == DOING_RANGE ? "in the range " : "",
			      figure_name(cause.name).text);
	} else {
		buffer_add(text,
			   " Its device had no more work than the others', so its host held it up");
		verdict->finding.advice = "Report on it alone, with --rank or --process, to see "
					  "where its GPU is idle.";
		cause.site = (struct gpuprof_location){0};
	}
	buffer_add(text, ".");
	verdict->site = cause.site;
}

static struct verdict describe(const struct match *match, const struct job_loop *loop,
			       const struct record *late, const struct part *peer, size_t others)
{
	const struct part *part = late->standing->part;
	const struct lateness *example = late->typical.worst;
	const double steps = (double)steps_of(part, loop).count;
	const bool steady = loop->count && late->steps * 2 > steps;
	struct buffer text = {0};
	struct verdict verdict = {{
		.id = "straggler",
		.advice = "Take that work off this rank, or overlap it: every rank waits for it.",
		.cost_ns = llround(late->total_ns),
		.name = example->group->operation,
		.start_ns = example->visit->start_ns,
		.duration_ns = example->visit->duration_ns,
		.device = part->device_name,
		.step_cost_ns = steady ? MIN(late->typical.ns, loop->period_ns) : 0,
		.predicted_period_ns = steady ? MAX(loop->period_ns - late->typical.ns, 0) : 0,
	}};

	buffer_format(&text, "%s came %s late to %s in %s%s of %s %s, and the others waited.",
		      part_name(match->parts, part).text,
		      figure_time((double)late->typical.ns).text,
		      figure_name(example->group->operation).text,
		      group_weight(example->group) > 1.1 ? "an estimated " : "",
		      figure_count((uint64_t)late->steps).text, figure_count((uint64_t)steps).text,
		      loop->count ? "steps" : "collectives");
	text.at[0] = (char)toupper((unsigned char)text.at[0]);
	say_cause(&text, &verdict, late, peer);
	if (others)
		buffer_format(&text, " %s more %s at least half as late.",
			      figure_count(others).text, others == 1 ? "rank was" : "ranks were");
	verdict.text = xstrdup(buffer_take(&text));
	vec_free(&text);
	return verdict;
}

/* A loop most of whose rounds have no collective, as of micro-batches, is not the job's step. */
static bool is_step_of_job(const struct match *match, const struct job_loop *loop)
{
	vec_each (part, match->parts) {
		if (collectives_of(part) * 2 >= loop->count)
			return true;
	}
	return false;
}

struct verdict verdict_on_straggler(const struct match *match, const struct job_loop *main_loop)
{
	const struct job_loop *loop =
		is_step_of_job(match, main_loop) ? main_loop : &(const struct job_loop){0};
	VEC(struct record) records = {0};
	const struct record *worst = NULL;
	struct verdict verdict = {0};
	size_t others = 0;

	vec_each (standing, &match->standings) {
		if (standing->matched)
			*vec_add(&records) = record_of(standing, loop);
	}
	if (!records.count)
		return verdict;
	vec_sort(&records, compare_records);

	const struct record *median = &records.at[(records.count - 1) / 2];

	vec_each (record, &records) {
		if (straggles(record, median, loop) && is_more_to_blame(record, worst))
			worst = record;
	}
	vec_each (record, &records)
		others += worst && record != worst && record->total_ns * 2 >= worst->total_ns;
	if (worst)
		verdict = describe(match, loop, worst, median->standing->part, others);
	vec_free(&records);
	return verdict;
}
