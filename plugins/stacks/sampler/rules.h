/* For an address in another process: its location, and how to find its caller's frame (x86-64). */
#ifndef STACKS_SAMPLER_RULES_H
#define STACKS_SAMPLER_RULES_H

#include "host/map.h"

#include <gpuprof/recorder.h>
#include <sys/types.h>

enum base {
	BASE_NONE,
	BASE_SP,
	BASE_BP,
	BASE_FRAME, /* the canonical frame address */
};

struct place {
	enum base base;
	bool indirect; /* it is the word at that address */
	int64_t offset;
};

struct rule {
	struct place frame; /* without one, the caller cannot be found */
	struct place pc; /* where the return address is; the outermost frame has none */
	struct place bp; /* where the caller's is saved, if it is */
	struct Dwfl_Module *module; /* NULL for code that no file holds */
	uint64_t address;
	uint32_t location; /* 0 until it is asked for */
};

/* All zeros is one that has not been read yet. */
struct address_space {
	struct Dwfl *session;
	int64_t read_ns;
	struct map rules; /* by address */
	bool unloaded;
};

/* Reads the process's mappings again, if that is due. It may end the life of every rule. */
void address_space_update(struct address_space *space, pid_t pid);
void address_space_free(struct address_space *space);
bool address_space_holds(const struct address_space *space, uint64_t address);

struct rule *rule_at(struct address_space *space, uint64_t address);
uint32_t rule_location(struct rule *rule, const struct gpuprof_recorder *recorder);

#endif
