/* Picks the outermost loop that covers most, then goes inward while a loop holds the whole step. */
#include "analysis/iterations/choice.h"

#include "host/text.h"

/* No layer of a model is known to take this many commands. */
#define LONGER_THAN_A_LAYER 64
/* A set-up shares fewer kernels than this with the loop by chance. */
#define PROLOGUE_NAMES 4
#define LONGEST_SWEEP 8

/* The commands of a candidate's usual round. */
struct outline {
	VEC(bool) labels;
	size_t names, kernel_names, kernels, transfers, downloads, waits;
	bool within_call; /* the next round begins in the same call, as in a graph */
	/* If all have a stack: */
	bool stacks, several_lines;
	const struct gpuprof_stack *shared;
	size_t depth; /* the user's frames that they share; a forward pass counts as two */
};

const struct candidate *choice_heaviest(const candidate_vec *candidates)
{
	const struct candidate *best = NULL;

	vec_each (candidate, candidates)
		best = !best || candidate->weight > best->weight ? candidate : best;
	return best;
}

static bool overlap(const struct candidate *a, const struct candidate *b)
{
	return a->pattern.first < b->pattern.last && b->pattern.first < a->pattern.last;
}

static bool is_around(const struct candidate *outer, const struct candidate *inner)
{
	return outer->pattern.length * 2 >= inner->pattern.length * 3 && overlap(outer, inner);
}

static bool outranks(const struct candidate *outer, const struct candidate *inner)
{
	/* A few groups of uneven rounds can add up alike by chance. */
	const bool sure = outer->pattern.exact && outer->same * 4 >= outer->rounds * 3 &&
			  (outer->pattern.stride == 1 || inner->pattern.exact);

	return outer->rounds >= (sure ? 3 : 6);
}

static bool adds_only_others(const struct candidate *more, const struct candidate *fewer)
{
	return fewer->pattern.exact && more->rounds > fewer->rounds + 2 &&
	       MAX(more->same, more->as_long) <= fewer->rounds + 1;
}

/* Counting anchors can lose its place, or take its count from an odd round. A single one cannot. */
static bool is_surer(const struct candidate *single, const struct candidate *counted)
{
	return single->pattern.stride == 1 && counted->pattern.stride > 1 &&
	       (single->rounds == counted->rounds ||
		(overlap(single, counted) && single->pattern.length != counted->pattern.length &&
		 single->same * counted->rounds > counted->same * single->rounds));
}

static bool is_better(const struct candidate *a, const struct candidate *b)
{
	if (!a->pattern.mark != !b->pattern.mark)
		return a->pattern.mark;
	if (is_around(a, b))
		return outranks(a, b);
	if (is_around(b, a))
		return !outranks(b, a);
	if (a->pattern.exact != b->pattern.exact)
		return a->pattern.exact;
	/* Rounds that add nothing but other work, such as a validation's, are not steps. */
	if (a->pattern.content == b->pattern.content &&
	    (adds_only_others(a, b) || adds_only_others(b, a)))
		return adds_only_others(b, a);
	if (is_surer(a, b) || is_surer(b, a))
		return is_surer(a, b);
	if (a->weight > 1.02 * b->weight || b->weight > 1.02 * a->weight)
		return a->weight > b->weight;
	/* An anchor that some steps lack, or have twice, gives rounds that are not the usual one.
	 */
	return a->pattern.length == b->pattern.length &&
	       2 * a->same + b->rounds > 2 * b->same + a->rounds;
}

/* How many rounds of the inner loop a round of the outer one has. */
static size_t rounds_in(const struct step *steps, const struct candidate *outer,
			const struct candidate *inner)
{
	size_t count = 0;

	for (size_t i = 0; i < outer->pattern.length; i++)
		count += is_anchor(&inner->pattern, &steps[outer->example + i]);
	return count / inner->pattern.stride;
}

/* A caller's id is lower than its callees'. */
static const struct gpuprof_stack *shared_frames(const struct gpuprof_stack *a,
						 const struct gpuprof_stack *b)
{
	while (a && b && a != b) {
		if (a->id > b->id)
			a = a->caller;
		else
			b = b->caller;
	}
	return a == b ? a : NULL;
}

static bool is_forward(const struct gpuprof_stack *frame)
{
	return frame->location->function && text_ends_with(frame->location->function, "forward");
}

static struct outline outline_of(const struct step *steps, const struct candidate *loop)
{
	const struct step *first = &steps[loop->example], *end = first + loop->pattern.length;
	const struct gpuprof_stack *example = first->stack;
	struct outline outline = {.within_call = true, .stacks = true};

	for (const struct step *step = first; step < end && !stack_is_own(example); step++)
		example = stack_is_own(step->stack) ? step->stack : example;

	const struct gpuprof_stack *shared = example;

	for (const struct step *step = first; step < end; step++) {
		bool *seen = vec_slot(&outline.labels, step->label);

		outline.names += !*seen;
		outline.kernel_names += !*seen && step->kernel;
		*seen = true;
		outline.kernels += step->kernel;
		outline.transfers += step->transfer;
		outline.downloads += step->download;
		outline.waits += step->after_wait;
		outline.within_call &= step->continues;
		outline.stacks &= step->stack != NULL;
		/* A runtime's own thread shares no frame with the program's. */
		if (stack_is_own(example) && !stack_is_own(step->stack))
			continue;
		outline.several_lines |=
			step->stack && example && step->stack->site != example->site;
		shared = shared_frames(shared, step->stack);
	}
	for (outline.shared = shared; shared; shared = shared->caller)
		outline.depth += is_forward(shared)
					 ? 2
					 : (shared->location->flags & GPUPROF_LOCATION_OWN) != 0;
	return outline;
}

static bool has(const struct outline *outline, const struct step *step)
{
	return step->label < outline->labels.count && outline->labels.at[step->label];
}

/*
 * Layers come after an input or an embedding, the first time too. What is done every so many steps
 * comes only after some of them, or ends with a download. `at` is in the first inner round. The
 * first pass may use other kernels, as for a prompt, so several of the outer round's within its
 * length count too.
 */
static bool has_prologue(const struct step *steps, size_t at, size_t length,
			 const struct outline *outer, const struct outline *inner)
{
	uint64_t seen = 0;

	while (at && has(inner, &steps[at - 1]))
		at--;
	for (size_t i = at - MIN(at, length); i < at; i++)
		seen |= steps[i].kernel && has(outer, &steps[i]) && !has(inner, &steps[i])
				? step_bit(&steps[i])
				: 0;
	return (at && has(outer, &steps[at - 1]) && !steps[at - 1].download) ||
	       __builtin_popcountll(seen) >= PROLOGUE_NAMES;
}

/* Tells a step from a layer, when either would repeat `times` in a round of the outer loop. */
static bool is_like_a_step(const struct outline *outer, const struct outline *inner, size_t length,
			   size_t times, bool prologue)
{
	const bool lines = outer->stacks && outer->several_lines;

	if (!inner->kernels || inner->within_call)
		return false;
	/* It takes in or hands back data of its own. */
	if (inner->transfers || (length >= LONGER_THAN_A_LAYER && !prologue))
		return true;
	/* A loop that waits in each round may well begin with its rare part, as if (i % n == 0)
	 * does. */
	if (prologue)
		return inner->waits && inner->waits < length && outer->transfers <= 1 &&
		       outer->kernel_names < inner->kernel_names + PROLOGUE_NAMES;
	if (inner->waits)
		return inner->names > 1 || times >= 8 || lines;
	/* Sweeps of one kernel, whose result is now and then checked or saved. */
	if (inner->names == 1 && times >= 8 && outer->transfers == 1 && outer->downloads)
		return true;
	/* Layers run in functions that the step calls. */
	if (lines)
		return inner->depth <= outer->depth + 1;
	return (inner->names > 1 && times >= 8) || (length >= 20 && !outer->waits);
}

/* Do the inner loop's commands take half of the device's time in a round of the outer one? */
static bool has_most_work(const struct step *steps, const struct candidate *outer,
			  const struct outline *inner)
{
	int64_t lead_ns = 0;

	for (size_t i = 0; i < outer->pattern.length; i++) {
		const struct step *step = &steps[outer->example + i];

		lead_ns += (has(inner, step) ? 1 : -1) * (step->end_ns - step->start_ns);
	}
	return lead_ns >= 0;
}

static bool holds_the_step(const struct step *steps, const struct candidate *outer,
			   const struct candidate *inner)
{
	if (!is_around(outer, inner) || inner->covered.steps * 4 < outer->covered.steps * 3)
		return false;

	const size_t times = rounds_in(steps, outer, inner), length = inner->pattern.length;
	struct outline around = outline_of(steps, outer), inside = outline_of(steps, inner);
	const bool alike =
		(inner->pattern.exact && !inner->pattern.loose) ||
		(length >= LONGER_THAN_A_LAYER &&
		 (size_t)labs((long)(times * length - outer->pattern.length)) * 50 <= length);
	/* Two or three unlike rounds are the parts of one step. */
	const bool holds = times >= (alike ? 2U : 4U) && has_most_work(steps, outer, &inside) &&
			   is_like_a_step(&around, &inside, length, times,
					  has_prologue(steps, inner->pattern.first,
						       outer->pattern.length, &around, &inside));

	vec_free(&around.labels);
	vec_free(&inside.labels);
	return holds;
}

/* NULL if no loop inside it holds the step. */
static const struct candidate *step_inside(const struct step *steps,
					   const candidate_vec *candidates,
					   const struct candidate *outer)
{
	const struct candidate *best = NULL;

	vec_each (inner, candidates) {
		if ((!best || is_better(inner, best)) && holds_the_step(steps, outer, inner))
			best = inner;
	}
	return best;
}

static void note_inner(const struct step *steps, const candidate_vec *candidates,
		       struct candidate *outer)
{
	double weight = 0;

	vec_each (inner, candidates) {
		if (!is_around(outer, inner) || inner->same * 3 < inner->rounds * 2 ||
		    inner->weight <= weight || rounds_in(steps, outer, inner) < 2)
			continue;
		weight = inner->weight;
		outer->pattern.inner_ns = inner->pattern.typical_ns;
		outer->pattern.inner_count = rounds_in(steps, outer, inner);
	}
}

/* A loop with transfers of its own is a step even there. */
static bool is_in_one_marked_step(const struct step *steps, const struct candidate *loop)
{
	for (size_t i = 0; i < loop->pattern.length; i++) {
		if (steps[loop->example + i].transfer)
			return false;
	}
	for (size_t i = loop->pattern.first + 1; i <= loop->pattern.last; i++) {
		if (!steps[i].mark || steps[i].opens)
			return false;
	}
	return true;
}

/* Where a run has a single step, its layers are all that repeats. */
static bool is_layer(const struct step *steps, const struct candidate *loop)
{
	struct outline outline = outline_of(steps, loop);
	const struct gpuprof_stack *frame = outline.shared;
	size_t at = loop->pattern.first;

	while (at && has(&outline, &steps[at]))
		at--;
	vec_free(&outline.labels);
	if (outline.transfers || outline.waits || at == loop->pattern.first || loop->pattern.mark)
		return false;
	for (frame = shared_frames(frame, steps[at].stack); frame; frame = frame->caller) {
		if (is_forward(frame))
			return true;
	}
	return false;
}

static bool is_sweep(const struct step *steps, const struct candidate *loop)
{
	struct outline outline = outline_of(steps, loop);

	vec_free(&outline.labels);
	return loop->pattern.length <= LONGEST_SWEEP && !outline.transfers && !outline.waits;
}

struct candidate choice_make(const struct step *steps, const candidate_vec *candidates)
{
	const struct candidate *heavy = choice_heaviest(candidates), *best = NULL;

	vec_each (candidate, candidates) {
		/* Stalls take from a loop's share of the time, but not from that of the commands.
		 */
		const bool ample = candidate->weight >= 0.8 * heavy->weight ||
				   (candidate->pattern.mark &&
				    candidate->covered.steps * 5 >= heavy->covered.steps * 4);

		if (ample && (!best || is_better(candidate, best)))
			best = candidate;
	}
	best = best ? best : heavy;
	for (const struct candidate *inner = best; inner && !inner->pattern.mark;
	     inner = step_inside(steps, candidates, best))
		best = inner;

	struct candidate chosen = *best;

	note_inner(steps, candidates, &chosen);
	chosen.pattern.layer = is_layer(steps, &chosen);
	chosen.pattern.sweep = is_sweep(steps, &chosen);
	chosen.pattern.in_one_step = is_in_one_marked_step(steps, &chosen);
	return chosen;
}
