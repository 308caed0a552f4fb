/* Chooses the commands that are timed under --budget, as they are recorded. */
#include "recording.h"

#include "guest/hash.h"

/* A buffer that is used again times this many commands of each name, and then ever fewer. */
#define ALWAYS_TIMED 4
#define MAX_WEIGHT 256

/* By label. Kernels that share an entry are at worst sampled too sparsely. */
static struct kernel {
	_Atomic bool concurrent; /* it has stood next to a dispatch, with no barrier between */
	_Atomic int64_t duration_ns; /* the latest */
} kernels[4096];

static struct kernel *kernel_of(uint32_t label)
{
	return &kernels[label % LENGTH(kernels)];
}

/* Timestamps make a dispatch run alone. If it would not have, that can cost its whole time. */
static int64_t cost_of(uint32_t label)
{
	const struct kernel *kernel = kernel_of(label);

	return timing_cost_ns + (kernel->concurrent ? kernel->duration_ns : 0);
}

static void note_neighbours(struct buffer *buffer, const struct command *command)
{
	const bool dispatch = command->label == buffer->kernel;

	if (dispatch && buffer->unfenced) {
		kernel_of(buffer->unfenced)->concurrent = true;
		kernel_of(command->label)->concurrent = true;
	}
	buffer->unfenced = dispatch ? command->label : 0;
}

/* Such a buffer pays for its timestamps at each submit, which no credit can foresee. */
static struct ticket draw_for_reuse(struct buffer *buffer, const struct command *command)
{
	uint16_t *count = &buffer->namesakes[command->label % LENGTH(buffer->namesakes)];
	const uint32_t weight = 1U + *count / ALWAYS_TIMED;

	*count = (uint16_t)MIN(*count + 1, (MAX_WEIGHT - 1) * ALWAYS_TIMED);
	return (struct ticket){NULL, hash_word((uint64_t)clock_ns(), *count) % weight ? 0 : weight};
}

struct ticket sampling_draw(struct buffer *buffer, const struct command *command)
{
	const uint64_t groups = (uint64_t)command->grid[0] * command->grid[1] * command->grid[2];

	if (!buffer->once)
		return draw_for_reuse(buffer, command);
	note_neighbours(buffer, command);
	return budget_draw(&budget,
			   &(struct budget_command){buffer->device->id, command->label,
						    command->bytes + groups,
						    cost_of(command->label), timing_cost_ns},
			   clock_ns());
}

void sampling_learn(const struct command *command, int64_t duration_ns)
{
	if (!command->ticket.family)
		return;
	kernel_of(command->label)->duration_ns = duration_ns;
	budget_learn(&budget, command->ticket, cost_of(command->label), duration_ns);
}
