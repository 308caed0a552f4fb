/* Fills blocks of records, and defines each stack in its process before its first use. */
#include "import/blocks.h"

#include "capture/format/facts.h"

#include <inttypes.h>

#define RECORDS_PER_BLOCK 32768U
#define STACK_BLOCK_SIZE (1U << 20)
#define MOST_STACK_BYTES (256U << 20)
#define MOST_FRAMES 1024U

/* Stacks and locations share a process's numbers. */
#define LOCATION_NUMBER(id) (2 * (uint64_t)(id))
#define STACK_NUMBER(id) (2 * (uint64_t)(id) + 1)

static void write_stacks(struct import_blocks *blocks)
{
	struct block_header header = {
		.type = BLOCK_STACKS, .process = blocks->origin.process, .pid = blocks->origin.pid};

	if (blocks->stacks.count)
		writer_facts(blocks->writer, &header, &blocks->stacks);
	blocks->stacks_size += blocks->stacks.count;
	blocks->stacks.count = 0;
}

static void flush(struct import_blocks *blocks)
{
	write_stacks(blocks);
	if (blocks->count)
		writer_end(blocks->writer);
	blocks->count = 0;
	blocks->origin.sequence++;
}

static void define_location(struct import_blocks *blocks, uint32_t id)
{
	const struct gpuprof_location *location = intake_at(&blocks->intake->locations, id);
	uint32_t *owner = vec_slot(&blocks->location_owners, id);

	if (*owner == blocks->origin.process)
		return;
	*owner = blocks->origin.process;
	facts_add(&blocks->stacks, "frame", "%" PRIx64 " %" PRIx32 " %" PRIu32 " 0",
		  LOCATION_NUMBER(id), location->flags, location->line);
	if (location->function)
		facts_add(&blocks->stacks, "function", "%s", location->function);
	if (location->file)
		facts_add(&blocks->stacks, "file", "%s", location->file);
	if (location->module)
		facts_add(&blocks->stacks, "module", "%s", location->module);
	if (blocks->stacks.count >= STACK_BLOCK_SIZE)
		write_stacks(blocks);
}

/* There are too many of these for printf. Returns the end. */
static char *put_hex(char *out, uint64_t number)
{
	for (int shift = (63 - __builtin_clzll(number | 1)) & ~3; shift >= 0; shift -= 4)
		*out++ = "0123456789abcdef"[number >> shift & 15];
	*out++ = ' ';
	return out;
}

/* False if there is no room for it. */
static bool define_stack(struct import_blocks *blocks, uint32_t id)
{
	const struct map *stacks = &blocks->intake->stacks;
	uint32_t *owner = vec_slot(&blocks->stack_owners, id);
	char fact[(MOST_FRAMES + 2) * sizeof("1ffffffff")];
	size_t depth = 0;

	if (*owner == blocks->origin.process)
		return true;
	if (blocks->stacks_size >= MOST_STACK_BYTES) {
		blocks->intake->public.skip(&blocks->intake->public, "stack past 256 MiB of them",
					    1);
		return false;
	}
	*owner = blocks->origin.process;

	char *end = put_hex(stpcpy(fact, "stack="), STACK_NUMBER(id));

	for (const struct intake_stack *frame = intake_at(stacks, id);
	     frame && depth++ < MOST_FRAMES; frame = intake_at(stacks, frame->callers)) {
		define_location(blocks, frame->location);
		end = put_hex(end, LOCATION_NUMBER(frame->location));
	}
	end[-1] = '\0';
	bytes_add(&blocks->stacks, fact, (size_t)(end - fact));
	if (blocks->stacks.count >= STACK_BLOCK_SIZE)
		write_stacks(blocks);
	return true;
}

void import_blocks_add(struct import_blocks *blocks, struct gpuprof_record *record, uint32_t stack)
{
	const struct gpuprof_process *process = record->track->process;
	const uint32_t number = blocks->first_process + process->id;

	if (number != blocks->origin.process || blocks->count == RECORDS_PER_BLOCK)
		flush(blocks);
	blocks->origin.process = number;
	blocks->origin.pid = process->pid;
	if (stack && define_stack(blocks, stack))
		set_stack_number(record, STACK_NUMBER(stack));
	if (!blocks->count++)
		writer_begin(blocks->writer, &blocks->origin);
	record->start_ns += blocks->shift_ns;
	writer_add(blocks->writer, record, 1);
}

void import_blocks_finish(struct import_blocks *blocks)
{
	flush(blocks);
	vec_free(&blocks->stacks);
	vec_free(&blocks->stack_owners);
	vec_free(&blocks->location_owners);
}
