/* Chooses the commands that are timed under --budget, as they are recorded. */
#include "recording.h"

#include "guest/hash.h"
#include "guest/vec.h"

/* A buffer that is used again times the first of a series, and then one of ever larger groups. */
#define ALWAYS_TIMED 4
#define GROWTH 4
#define LARGEST_GROUP 1024

/* In commands that are timed. Resetting and reading a buffer's queries costs the other three. */
#define FIRST_TIMER_COSTS 4
#define COMMANDS_A_CLOCK_READING 16

/* By label. Kernels that share an entry are at worst sampled too sparsely. */
static struct kernel {
	_Atomic bool concurrent; /* it has stood next to a dispatch, with no barrier between */
	_Atomic int64_t duration_ns; /* the latest */
} kernels[4096];

static struct kernel *kernel_of(uint32_t label)
{
	return &kernels[label % LENGTH(kernels)];
}

int64_t sampling_cost(bool first)
{
	return first ? FIRST_TIMER_COSTS * timing_cost_ns : timing_cost_ns;
}

/* Timestamps make a dispatch run alone. If it would not have, that can cost its whole time. */
static int64_t cost_of(uint32_t label, bool first)
{
	const struct kernel *kernel = kernel_of(label);

	return sampling_cost(first) + (kernel->concurrent ? kernel->duration_ns : 0);
}

static void note_concurrent(uint32_t label)
{
	if (!kernel_of(label)->concurrent)
		kernel_of(label)->concurrent = true;
}

/* Returns whether it is a dispatch that follows another with no barrier between. */
static bool note_neighbours(struct buffer *buffer, const struct command *command)
{
	const bool dispatch = command->label == buffer->kernel;
	const bool concurrent = dispatch && buffer->unfenced;

	if (concurrent) {
		note_concurrent(buffer->unfenced);
		note_concurrent(command->label);
	}
	buffer->unfenced = dispatch ? command->label : 0;
	return concurrent;
}

/* NULL without memory. */
static struct series *series_of(struct recording *recording, uint32_t label, uint64_t size)
{
	const uint32_t octave = size ? 64 - (uint32_t)__builtin_clzll(size) : 0;

	vec_each (series, &recording->series) {
		if (series->label == label && series->octave == octave)
			return series;
	}

	struct series *added = vec_try_add(&recording->series);

	if (added)
		*added = (struct series){label, octave, .group = 1};
	return added;
}

/*
 * Such a buffer pays for its timestamps at each submit, which no credit can foresee. Exactly one
 * of each group is timed: independent draws would need far more to stand for the series as well.
 */
static uint32_t draw_for_reuse(struct series *series, bool concurrent)
{
	if (!series->left) {
		if (series->count >= (concurrent ? 1 : ALWAYS_TIMED))
			series->group = MIN(series->group * GROWTH, LARGEST_GROUP);
		series->left = series->group;
		series->chosen =
			(uint32_t)(hash_word((uint64_t)clock_ns(), series->count) % series->group);
	}
	series->count++;
	return --series->left == series->chosen ? series->group : 0;
}

struct ticket sampling_draw(struct buffer *buffer, const struct command *command)
{
	const uint64_t size =
		command->bytes + (uint64_t)command->grid[0] * command->grid[1] * command->grid[2];
	const bool concurrent = note_neighbours(buffer, command);

	if (!buffer->once) {
		struct series *series = series_of(buffer->recording, command->label, size);

		return (struct ticket){NULL, series ? draw_for_reuse(series, concurrent) : 1};
	}

	const struct budget_command drawn = {buffer->device->id, command->label, size,
					     cost_of(command->label, !buffer->block),
					     sampling_cost(true)};
	const bool reads_clock = buffer->recording->commands.count % COMMANDS_A_CLOCK_READING == 1;

	return budget_draw(&budget, &drawn, reads_clock ? clock_ns() : budget.credited_until_ns);
}

void sampling_note_run(const struct recording *recording)
{
	static _Atomic bool warned;

	if (!recording->sampled || !recording->submits || warned)
		return;
	warned = true;
	recorder->warn(
		"a Vulkan command buffer that is submitted again times the same few commands "
		"each time, so estimates can be off by more than their intervals say; "
		"run without --budget to time them all");
}

void sampling_learn(const struct command *command, int64_t duration_ns)
{
	if (!command->ticket.family)
		return;
	kernel_of(command->label)->duration_ns = duration_ns;
	budget_learn(&budget, command->ticket, cost_of(command->label, command->timer == 0),
		     duration_ns);
}
