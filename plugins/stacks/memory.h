/* Reads memory that may change or vanish under the reader: another thread's, or another process's.
 */
#ifndef STACKS_MEMORY_H
#define STACKS_MEMORY_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

#define MEMORY_BLOCKS 8
#define MEMORY_BLOCK_SIZE 2048U

/* What was read lately, so that neighbouring words take one system call. */
struct memory {
	pid_t pid;
	uint32_t count;
	uint64_t starts[MEMORY_BLOCKS];
	uint8_t blocks[MEMORY_BLOCKS][MEMORY_BLOCK_SIZE];
};

/* Later reads are of `pid`, as it is now. */
static inline void memory_turn_to(struct memory *memory, pid_t pid)
{
	memory->pid = pid;
	memory->count = 0;
}

bool memory_copy(struct memory *memory, uint64_t address, void *into, size_t size);

/* With NULL for `memory`, these are plain loads, for what the calling thread itself keeps alive. */
static inline bool memory_read(struct memory *memory, uint64_t address, void *into, size_t size)
{
	if (memory)
		return memory_copy(memory, address, into, size);
	if (address)
		memcpy(into, (const void *)(uintptr_t)address, size);
	return address != 0;
}

/* A little-endian number of up to 8 bytes; 0 if it cannot be read. */
static inline uint64_t memory_number(struct memory *memory, uint64_t address, size_t size)
{
	uint64_t number = 0;

	return memory_read(memory, address, &number, size) ? number : 0;
}

static inline uint64_t memory_word(struct memory *memory, uint64_t address)
{
	return memory_number(memory, address, sizeof(uint64_t));
}

#endif
