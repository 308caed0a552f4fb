/* What a thread is doing, from its files under /proc. */
#ifndef STACKS_SAMPLER_STATES_H
#define STACKS_SAMPLER_STATES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum state {
	COMPUTING,
	COLLECTING,
	READING,
	WRITING,
	SLEEPING,
	IN_DRIVER,
	IN_KERNEL,
	/* For another thread or process: */
	FIRST_WAIT,
	WAITING_FOR_LOCK = FIRST_WAIT,
	WAITING_FOR_GIL,
	WAITING_FOR_INPUT,
	WAITING_TO_WRITE,
	WAITING_FOR_CHILD,
	STATES,
};

struct state_files {
	pid_t pid;
	int syscall, io, schedule;
	uint64_t switches;
	uint64_t bytes_read, bytes_written; /* by counted_ns */
	int64_t counted_ns;
};

struct glimpse {
	enum state state;
	bool blocked;
	uint64_t pc, sp; /* if it is blocked */
	uint64_t lock; /* the address of the one that it waits for */
};

const char *state_name(enum state state);
bool states_open(struct state_files *files, pid_t pid, pid_t tid);
/* Returns false once the thread has ended. */
bool states_read(struct state_files *files, int64_t now_ns, struct glimpse *seen);
/* How often it has been given a processor since the last call; 0 if the kernel does not say. */
uint64_t states_switches(struct state_files *files);
/* Did a probe start it? */
bool states_is_gpuprofs(pid_t pid, pid_t tid);
void states_close(const struct state_files *files);

#endif
