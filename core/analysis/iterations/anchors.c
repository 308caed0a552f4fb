/* Tries each command as the anchor of a loop, and keeps those that are beyond chance. */
#include "analysis/iterations/choice.h"
#include "analysis/iterations/periodicity.h"

#include <math.h>

#define SAMPLES 127
/* Labels that occur equally often are nearly always in the same loop. This bounds the tries. */
#define MOST_PLACES_TRIED 1024
#define LEAST_LOOSE_LENGTH 16
#define LEAST_WEIGHT 0.1
#define AMPLE_WEIGHT 1.6

struct search {
	const struct step *steps;
	size_t count;
	const struct extent *whole;
	uint64_t *contents; /* the sum of step_hash before each step */
	uint32_t *kernels; /* the same for the number of kernels */
	VEC(uint32_t) after_gaps; /* the steps that follow one */
	VEC(uint32_t) occurrences; /* by label */
	VEC(uint32_t) labels; /* by first occurrence */
	uint32_t *places; /* of each label in turn */
	struct region region; /* where the usual round is learnt from */
	candidate_vec candidates;
};

/* Every `stride`th of an anchor's places. */
struct rounds {
	const uint32_t *places;
	size_t count, stride;
};

struct round {
	size_t first, end;
	uint64_t content;
	int64_t duration_ns;
};

static inline struct round round_at(const struct search *search, const struct rounds *rounds,
				    size_t index)
{
	const size_t first = rounds->places[index * rounds->stride];
	const size_t end = rounds->places[(index + 1) * rounds->stride];

	return (struct round){first, end, search->contents[end] - search->contents[first],
			      search->steps[end].time_ns - search->steps[first].time_ns};
}

/* The rounds that lie in the region. */
static struct rounds regional(const struct search *search, struct rounds rounds)
{
	for (; rounds.count && rounds.places[0] < search->region.first; rounds.count--)
		rounds.places += rounds.stride;
	while (rounds.count && rounds.places[rounds.count * rounds.stride] >= search->region.end)
		rounds.count--;
	return rounds;
}

static int by_content(const void *left, const void *right)
{
	return COMPARE(((const struct round *)left)->content,
		       ((const struct round *)right)->content);
}

static int by_duration(const void *left, const void *right)
{
	return COMPARE(((const struct round *)left)->duration_ns,
		       ((const struct round *)right)->duration_ns);
}

static int by_length(const void *left, const void *right)
{
	const struct round *a = left, *b = right;

	return COMPARE(a->end - a->first, b->end - b->first);
}

/* Moves those of about the median length to the front, and counts them. */
static size_t of_usual_length(struct round *samples, size_t count)
{
	size_t kept = 0;

	qsort(samples, count, sizeof(*samples), by_length);

	const size_t usual = samples[count / 2].end - samples[count / 2].first;

	for (size_t i = 0; i < count && usual >= LEAST_LOOSE_LENGTH; i++) {
		const struct round round = samples[i];

		if (is_about_as_long(round.end - round.first, usual)) {
			samples[i] = samples[kept];
			samples[kept++] = round;
		}
	}
	return kept;
}

/* Takes the commonest content and the median duration from a sample of the rounds. */
static void learn(const struct search *search, const struct rounds *rounds,
		  struct candidate *candidate)
{
	struct round samples[SAMPLES], *usual = samples;
	size_t count = MIN(rounds->count, SAMPLES), most = 0;

	/* Not evenly spaced, so as not to fall in step with an outer loop. */
	for (size_t i = 0; i < count; i++)
		samples[i] = round_at(search, rounds,
				      i * rounds->count / count +
					      hash_word(i, 1) % (rounds->count / count));
	qsort(samples, count, sizeof(*samples), by_content);
	for (size_t first = 0, i = 0; i < count; i++) {
		first = samples[i].content == samples[first].content ? first : i;
		if (i - first + 1 > most) {
			most = i - first + 1;
			usual = &samples[first];
		}
	}
	candidate->pattern.exact = most >= 2 && most * 5 >= count * 3;
	if (!candidate->pattern.exact) {
		/* Sums of many rounds have much the same length in any case. */
		most = rounds->stride <= 4 ? of_usual_length(samples, count) : 0;
		candidate->pattern.exact = candidate->pattern.loose =
			most >= 4 && most * 4 >= count * 3;
		usual = samples;
		most = candidate->pattern.loose ? most : count;
	}
	qsort(usual, most, sizeof(*usual), by_duration);
	usual += most / 2;
	candidate->example = usual->first;
	candidate->pattern.content = usual->content;
	candidate->pattern.length = usual->end - usual->first;
	candidate->pattern.typical_ns = usual->duration_ns;
}

static struct rounds best_stretch(const struct search *search, const struct rounds *rounds,
				  const struct pattern *pattern)
{
	struct rounds best = {rounds->places, 0, rounds->stride};
	int64_t total = 0, highest = 0;

	for (size_t first = 0, i = 0; i < rounds->count; i++) {
		const struct round round = round_at(search, rounds, i);

		total += round_score(pattern,
				     is_usual(pattern, round.content, round.end - round.first),
				     round.duration_ns);
		if (total < 0) {
			total = 0;
			first = i + 1;
		} else if (total >= highest && total) {
			highest = total;
			best.places = rounds->places + first * rounds->stride;
			best.count = i + 1 - first;
		}
	}
	return best;
}

/* The last iteration has no round. It is a usual one, as far as there are commands left for it. */
static struct extent last_iteration(const struct search *search, const struct pattern *pattern,
				    uint64_t kernels)
{
	const size_t steps = MIN(search->count - (pattern->last - pattern->first), pattern->length);
	const double share = (double)steps / (double)pattern->length;

	return (struct extent){llround(share * (double)pattern->typical_ns), steps,
			       kernels * steps / pattern->length};
}

/* What a round has beyond the usual is not the loop's. */
static void measure(const struct search *search, const struct rounds *rounds,
		    struct candidate *candidate)
{
	const struct pattern *pattern = &candidate->pattern;
	const double unit = 1 / (double)pattern->typical_ns;
	const size_t most_steps = pattern->exact ? pattern->length : 2 * pattern->length;
	const uint32_t *example = &search->kernels[candidate->example];
	const uint64_t kernels = example[pattern->length] - example[0];
	const uint64_t most_kernels = pattern->exact ? kernels : most_steps;

	candidate->pattern.first = rounds->places[0];
	candidate->pattern.last = rounds->places[rounds->count * rounds->stride];

	struct extent covered = last_iteration(search, pattern, kernels);

	for (size_t i = 0; i < rounds->count; i++) {
		const struct round round = round_at(search, rounds, i);
		const double deviation = (double)round.duration_ns * unit - 1;
		const bool timely = is_timely(pattern, round.duration_ns);

		candidate->same += is_usual(pattern, round.content, round.end - round.first);
		candidate->as_long += pattern->length >= LEAST_LOOSE_LENGTH &&
				      is_about_as_long(round.end - round.first, pattern->length);
		candidate->timely += timely;
		candidate->hasty += !timely && deviation < 0;
		candidate->squares += timely ? deviation * deviation : 0;
		covered.span_ns += round_span_ns(pattern, round.duration_ns);
		covered.steps += MIN(round.end - round.first, most_steps);
		covered.kernels += MIN(search->kernels[round.end] - search->kernels[round.first],
				       most_kernels);
	}
	candidate->rounds = rounds->count;
	candidate->covered = covered;
	candidate->weight = extent_weight(&covered, search->whole);
	candidate->pattern.steady = candidate->same * 10 >= rounds->count * 9;
}

/* How unlikely the usual round is among commands drawn at random, in bits. Fills in `labels`. */
static double order_bits(const struct search *search, struct candidate *candidate)
{
	struct pattern *pattern = &candidate->pattern;
	double bits = 0;

	for (size_t i = 0; i < pattern->length; i++) {
		const struct step *step = &search->steps[candidate->example + i];

		pattern->labels |= step_bit(step);
		if (bits < 100)
			bits += log2((double)search->count / search->occurrences.at[step->label]);
	}
	if (pattern->loose)
		return 2.5;
	/* Content says nothing of the order within a round, and a wait says where it ends. */
	return MIN(bits,
		   __builtin_popcountll(pattern->labels) * log2((double)pattern->length + 1)) /
		       2 +
	       (pattern->after_wait ? log2((double)pattern->length) / 2 : 0);
}

/* The same for its rounds' times. A busy machine makes rounds long, but never short. */
static double timing_bits(const struct candidate *candidate)
{
	const double timely = (double)candidate->timely, hasty = (double)candidate->hasty;
	const double spread = sqrt(candidate->squares / MAX(timely - 1, 1));

	return (timely - 1) * log2(0.66 / MAX(spread, 0.03)) -
	       2 * ((double)candidate->rounds - timely) - 3 * hasty;
}

/* The more ways there were to pick its rounds, the more it takes. */
static double needed_bits(const struct search *search, const struct candidate *candidate)
{
	const struct pattern *pattern = &candidate->pattern;
	const size_t outside = search->count - MIN(candidate->covered.steps, search->count);

	return 3 + log2(1 + (double)outside / (double)pattern->length) +
	       4.5 * log2((double)MAX(candidate->left_out, 1)) + 3 * log2((double)pattern->stride);
}

/* Weighs the rounds against commands that come in random order at random times. */
static bool is_beyond_chance(const struct search *search, struct candidate *candidate)
{
	const struct pattern *pattern = &candidate->pattern;
	const double rounds = (double)candidate->rounds, timely = (double)candidate->timely;
	const double order = order_bits(search, candidate) * ((double)candidate->same - 1);
	const double timing = timing_bits(candidate), needed = needed_bits(search, candidate);
	const int64_t span_ns =
		search->steps[pattern->last].time_ns - search->steps[pattern->first].time_ns;

	/* Three commands that keep their order are a loop, however long its iterations take. */
	if (pattern->exact && __builtin_popcountll(pattern->labels) >= 3 && order >= needed + 12)
		return true;
	if (pattern->drifts)
		return true;
	/* Bursts with long pauses between them. */
	if (timely < 0.98 * rounds - 2 && candidate->covered.span_ns < span_ns / 5)
		return false;
	if (!pattern->exact)
		return timely >= 0.75 * rounds && timing >= needed + 14;
	return MIN(timely, (double)candidate->same) >= 0.6 * rounds && order + timing >= needed;
}

/* After how many rounds their contents repeat, or else their pauses. 0 if neither does. */
static size_t find_cycle(const struct search *search, struct rounds rounds, bool by_time)
{
	const size_t count = MIN(rounds.count, RHYTHM_VALUES), first = (rounds.count - count) / 2;
	double values[RHYTHM_VALUES];

	for (size_t i = 0; i < count; i++) {
		const struct round round = round_at(search, &rounds, first + i);

		values[i] = by_time ? log((double)MAX(round.duration_ns, 1))
				    : (double)(hash_word(round.content, 0) >> 40);
	}
	return by_time ? rhythm_pauses(values, count) : rhythm_lag(values, count);
}

/* In their time, or else in their number of commands. */
static bool drifts(const struct search *search, const struct rounds *rounds, bool in_time)
{
	const size_t count = MIN(rounds->count, TREND_VALUES);
	double sizes[TREND_VALUES];

	for (size_t i = 0; i < count; i++) {
		const struct round round = round_at(search, rounds, i * rounds->count / count);

		sizes[i] = in_time ? (double)round.duration_ns : (double)(round.end - round.first);
	}
	return rhythm_drifts(sizes, count);
}

/* Gaps that come at even intervals, as a budget's do, make a cycle that is not the program's. */
static bool is_made_by_gaps(const struct search *search, const struct rounds *rounds)
{
	size_t cut = 0, gap = 0;

	for (size_t i = 0; i < rounds->count && gap < search->after_gaps.count; i++) {
		const struct round round = round_at(search, rounds, i);
		bool holds = false;

		for (; gap < search->after_gaps.count && search->after_gaps.at[gap] <= round.end;
		     gap++)
			holds |= search->after_gaps.at[gap] > round.first;
		cut += holds;
	}
	return cut * 2 >= rounds->count;
}

enum evidence {
	BY_CONTENT,
	BY_TIME,
	BY_GROUPS, /* the rounds are known to repeat in groups, between pauses */
};

/* Takes the rounds `cycle` at a time. */
static bool try_rounds(struct search *search, struct pattern pattern, const struct rounds *single,
		       size_t cycle, enum evidence evidence)
{
	const struct rounds rounds = {single->places, single->count / cycle,
				      single->stride * cycle};
	const struct rounds local = regional(search, rounds);
	struct candidate candidate = {.pattern = pattern};

	if (local.count < 2)
		return false;
	candidate.pattern.stride = rounds.stride;
	learn(search, &local, &candidate);
	if (candidate.pattern.typical_ns <= 0)
		return false;
	candidate.pattern.drifts = cycle == 1 && drifts(search, &rounds, candidate.pattern.exact);

	const struct rounds best = best_stretch(search, &rounds, &candidate.pattern);
	const struct rounds inside = {best.places, best.count * cycle, single->stride};

	if (best.count < 2 || (cycle > 1 && is_made_by_gaps(search, &best)))
		return false;
	measure(search, &best, &candidate);
	candidate.left_out = rounds.count - best.count;
	if (candidate.weight < LEAST_WEIGHT ||
	    !(is_beyond_chance(search, &candidate) ||
	      (evidence == BY_GROUPS && candidate.pattern.steady && candidate.pattern.length > 1)))
		return false;
	/* Any rounds look regular when enough are taken together, so the loop must show the cycle.
	 */
	if (cycle > 1 && (candidate.same < best.count - best.count / 5 ||
			  find_cycle(search, inside, evidence == BY_TIME) != cycle))
		return false;
	*vec_add(&search->candidates) = candidate;
	return true;
}

static bool try_anchor(struct search *search, struct pattern pattern, const uint32_t *places,
		       size_t count)
{
	struct rounds rounds = {places, count - 1, 1};
	bool found = try_rounds(search, pattern, &rounds, 1, BY_CONTENT);

	for (int by_time = 0; by_time <= 1; by_time++) {
		const size_t cycle = find_cycle(search, regional(search, rounds), by_time);

		if (cycle &&
		    try_rounds(search, pattern, &rounds, cycle, by_time ? BY_TIME : BY_CONTENT)) {
			if (by_time && !found)
				try_rounds(search, pattern, &rounds, 1, BY_GROUPS);
			rounds = (struct rounds){places, rounds.count / cycle,
						 rounds.stride * cycle};
			found = true;
		}
	}
	return found;
}

static bool try_label(struct search *search, uint32_t label, const uint32_t *places, size_t count)
{
	uint32_t *waited = xcalloc(count, sizeof(*waited));
	size_t waits = 0;
	bool found = try_anchor(search, (struct pattern){.anchor = label}, places, count);

	for (size_t i = 0; i < count; i++) {
		if (search->steps[places[i]].after_wait)
			waited[waits++] = places[i];
	}
	if (waits >= 3 && waits <= count / 2 + 1)
		found |= try_anchor(search, (struct pattern){.anchor = label, .after_wait = true},
				    waited, waits);
	free(waited);
	return found;
}

static void try_region(struct search *search, struct region region)
{
	VEC(uint32_t) tried = {0}; /* places, by how often their label occurs */
	const uint32_t *places = search->places;

	search->region = region;
	vec_each (label, &search->labels) {
		const uint32_t count = search->occurrences.at[*label];
		uint32_t *spent = vec_slot(&tried, count);

		if (count >= 3 && *spent < MOST_PLACES_TRIED)
			*spent += try_label(search, *label, places, count) ? MOST_PLACES_TRIED / 2
									   : MIN(count, 256);
		places += count;
	}
	vec_free(&tried);
}

static void try_commands(struct search *search)
{
	struct region regions[RHYTHM_REGIONS];

	try_region(search, (struct region){0, search->count});
	if (search->candidates.count &&
	    choice_heaviest(&search->candidates)->weight >= AMPLE_WEIGHT)
		return;
	for (size_t i = rhythm_regions(search->steps, search->count, regions); i-- > 0;)
		try_region(search, regions[i]);
}

/* A marked range that holds little of the work, such as an optimiser's, is only part of a step. */
static void try_mark(struct search *search, uint16_t mark, bool trusted)
{
	struct candidate candidate = {.pattern = {.mark = mark, .stride = 1}};
	VEC(uint32_t) places = {0};
	size_t inside = 0;

	for (uint32_t i = 0; i < search->count; i++) {
		inside += search->steps[i].mark == mark;
		if (is_anchor(&candidate.pattern, &search->steps[i]))
			*vec_add(&places) = i;
	}
	if (places.count >= 2 &&
	    (trusted || inside * 5 >= (size_t)(places.at[places.count - 1] - places.at[0]) * 3)) {
		const struct rounds rounds = {places.at, places.count - 1, 1};

		learn(search, &rounds, &candidate);
		candidate.pattern.typical_ns = MAX(candidate.pattern.typical_ns, 1);
		candidate.pattern.drifts = drifts(search, &rounds, true);
		measure(search, &rounds, &candidate);
		order_bits(search, &candidate);
		if (trusted || candidate.weight >= LEAST_WEIGHT)
			*vec_add(&search->candidates) = candidate;
	}
	vec_free(&places);
}

static void try_marks(struct search *search, bool trusted)
{
	bool tried[MOST_MARKS + 1] = {true};

	for (size_t i = 0; i < search->count; i++) {
		const uint16_t mark = search->steps[i].mark;

		if (!tried[mark])
			try_mark(search, mark, trusted);
		tried[mark] = true;
	}
}

static void index_steps(struct search *search)
{
	search->contents = xcalloc(search->count + 1, sizeof(*search->contents));
	search->kernels = xcalloc(search->count + 1, sizeof(*search->kernels));
	search->places = xcalloc(search->count, sizeof(*search->places));
	for (size_t i = 0; i < search->count; i++) {
		const struct step *step = &search->steps[i];

		search->contents[i + 1] = search->contents[i] + step_hash(step);
		search->kernels[i + 1] = search->kernels[i] + step->kernel;
		if (step->after_gap)
			*vec_add(&search->after_gaps) = (uint32_t)i;
		if (!(*vec_slot(&search->occurrences, step->label))++)
			*vec_add(&search->labels) = step->label;
	}

	uint32_t *next = xcalloc(search->occurrences.count, sizeof(*next)), used = 0;

	vec_each (label, &search->labels) {
		next[*label] = used;
		used += search->occurrences.at[*label];
	}
	for (uint32_t i = 0; i < search->count; i++)
		search->places[next[search->steps[i].label]++] = i;
	free(next);
}

/* How many steps from `from` on, in one direction, are those of the usual round. */
static size_t matching(const struct search *search, const struct candidate *loop, size_t from,
		       bool backward)
{
	const size_t length = loop->pattern.length, room = backward ? from : search->count - from;
	size_t count = 0;

	for (; count < room; count++) {
		const size_t phase = backward ? length - 1 - count % length : count % length;

		if (search->steps[backward ? from - 1 - count : from + count].label !=
		    search->steps[loop->example + phase].label)
			break;
	}
	return count;
}

/*
 * Any command of a round could open the iteration. The signs are that the loop starts there, that
 * it ends there, that a wait comes before it, and that the device idles before it.
 */
static size_t find_opening(const struct search *search, const struct candidate *loop)
{
	const size_t length = loop->pattern.length;
	const struct step *round = &search->steps[loop->example];
	const size_t start =
		(length - matching(search, loop, loop->pattern.first, true) % length) % length;
	const size_t end = matching(search, loop, loop->pattern.last, false) % length;
	size_t best = 0;
	double highest = 0;

	if (start == end && loop->pattern.labels & (loop->pattern.labels - 1))
		return start;
	for (size_t i = 0; i < length; i++) {
		const struct step *step = &round[i ? i : length];
		const double pause = (double)MAX(step->time_ns - step[-1].end_ns, 0) /
				     (double)loop->pattern.typical_ns;
		const double score =
			0.6 * (i == start) + 0.8 * (i == end) + step->after_wait + 2 * pause;

		best = score > highest ? i : best;
		highest = MAX(highest, score);
	}
	return best;
}

bool pattern_find(const struct step *steps, size_t count, const struct extent *whole,
		  bool only_marks, struct pattern *found)
{
	struct search search = {.steps = steps, .count = count, .whole = whole};

	if (count < 2)
		return false;
	index_steps(&search);
	if (!only_marks && count >= 3)
		try_commands(&search);
	try_marks(&search, only_marks);

	const bool any = search.candidates.count > 0;

	if (any) {
		const struct candidate loop = choice_make(steps, &search.candidates);
		const size_t opening =
			loop.pattern.exact && !loop.pattern.mark ? find_opening(&search, &loop) : 0;

		*found = loop.pattern;
		found->lead = opening ? found->length - opening : 0;
		found->opener = steps[loop.example + opening].label;
	}
	free(search.contents);
	free(search.kernels);
	free(search.places);
	vec_free(&search.after_gaps);
	vec_free(&search.occurrences);
	vec_free(&search.labels);
	vec_free(&search.candidates);
	return any;
}
