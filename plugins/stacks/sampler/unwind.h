/* Unwinds a thread of another process, which goes on running. */
#ifndef STACKS_SAMPLER_UNWIND_H
#define STACKS_SAMPLER_UNWIND_H

#include "../memory.h"
#include "rules.h"

struct registers {
	uint64_t pc, sp;
	uint64_t bp; /* 0 if it is not known */
};

/* A thread at one moment: its registers, and the bytes from its stack pointer up. */
struct snapshot {
	struct registers registers;
	const uint8_t *stack;
	size_t size;
};

struct stack_word {
	uint64_t address, value;
};

/* A blocked thread's latest stack, and all that it was worked out from. */
struct unwind_memo {
	uint64_t pc, sp;
	VEC(struct stack_word) words;
	uint32_t stack;
};

/* Both return the recorder's id of the stack. */
uint32_t unwind_running(struct address_space *space, const struct gpuprof_recorder *recorder,
			struct memory *memory, const struct snapshot *snapshot);
uint32_t unwind_blocked(struct address_space *space, const struct gpuprof_recorder *recorder,
			struct memory *memory, uint64_t pc, uint64_t sp, struct unwind_memo *memo);

#endif
