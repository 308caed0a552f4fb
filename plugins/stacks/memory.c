/* Copies memory through process_vm_readv, which fails where a load would fault. */
#include "memory.h"

#include "guest/macros.h"

#include <sys/uio.h>

static const uint8_t *block_at(struct memory *memory, uint64_t start)
{
	for (uint32_t i = 0; i < MIN(memory->count, MEMORY_BLOCKS); i++) {
		if (memory->starts[i] == start)
			return memory->blocks[i];
	}

	const uint32_t slot = memory->count % MEMORY_BLOCKS;
	const struct iovec here = {memory->blocks[slot], MEMORY_BLOCK_SIZE};
	const struct iovec there = {(void *)(uintptr_t)start, MEMORY_BLOCK_SIZE};

	/* A block lies within a page, so a failure leaves the slot as it was. */
	if (!start || process_vm_readv(memory->pid, &here, 1, &there, 1, 0) != MEMORY_BLOCK_SIZE)
		return NULL;
	memory->starts[slot] = start;
	memory->count++;
	return memory->blocks[slot];
}

bool memory_copy(struct memory *memory, uint64_t address, void *into, size_t size)
{
	for (size_t done = 0, part = 0; done < size; done += part) {
		const size_t offset = (address + done) % MEMORY_BLOCK_SIZE;
		const uint8_t *block = block_at(memory, address + done - offset);

		if (!block)
			return false;
		part = MIN(size - done, MEMORY_BLOCK_SIZE - offset);
		memcpy((uint8_t *)into + done, block + offset, part);
	}
	return true;
}
