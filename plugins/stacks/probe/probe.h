/* Shared by the files of the probe, which takes the stacks of calls inside the program. */
#ifndef STACKS_PROBE_PROBE_H
#define STACKS_PROBE_PROBE_H

#include "../mode.h"
#include "../python/frames.h"
#include "guest/macros.h"

#define MOST_NATIVE_FRAMES 256

/* A return address, and where it lies on the stack. */
struct slot {
	void *address;
	void *const *place;
};

/* The native frames of a stack, innermost first. */
struct natives {
	const struct slot *slots;
	size_t count;
	uint64_t hash;
};

/* What a thread of autograd knows of the thread that it works for. */
struct principal {
	const void *recorder_thread; /* NULL if there is none, or it has made no call itself */
	uint64_t python_thread;
	uint64_t hash; /* of the trail */
	int64_t seen_ns;
	struct python_trail trail;
	struct memory memory;
};

/* On the heap, since the program's threads may have small stacks. It is never freed, but reused. */
struct caller {
	struct caller *older;
	_Atomic uint64_t pthread; /* 0 once its thread has ended */
	const void *_Atomic recorder_thread;
	bool busy, enrolled;
	struct principal *principal; /* only a thread of autograd has one */
	size_t python_count;
	void *addresses[MOST_NATIVE_FRAMES];
	struct slot slots[MOST_NATIVE_FRAMES];
	struct python_frame frames[PYTHON_MOST_FRAMES];
	uint32_t locations[MOST_NATIVE_FRAMES + 2 * PYTHON_MOST_FRAMES];
	struct python_line line;
};

#pragma GCC visibility push(hidden)

extern const struct gpuprof_recorder *recorder;
extern struct python python;

/* callers.c. The calling thread's own, or NULL without memory. */
struct caller *caller_get(void);
const void *caller_recorder_thread(uint64_t pthread);
void callers_start(void);
void callers_after_fork(void);

/* enrol.c. Has the sampler look at the calling thread. */
void enrol(bool launches, bool autograd);
/* These tell the sampler when it may doze under a budget. */
void enrol_note_stack(void);
void enrol_note_gap(bool begins);

/* interpreter.c. Sets `python`, if the process has one that is known. */
void interpreter_find(bool warn);
/* The calling thread's state, or 0. */
uint64_t interpreter_thread(void);
bool interpreter_has(const void *address);
struct python_reader interpreter_reader(struct caller *caller, struct memory *memory);
void principal_update(struct caller *caller);

/* modules.c */
struct span {
	uintptr_t start, end;
};

/* Changes when code that a stack has held is unloaded, and with it the meaning of addresses. */
uint32_t modules_era(void);
/* The id of a return address's location. *runtime says that it is gpuprof's or a GPU runtime's. */
uint32_t modules_locate(const void *address, bool *runtime);
struct span modules_span(const void *address);

/* traces.c. With `to_interpreter`, it ends at the first frame that is Python's. */
struct natives traces_take(struct caller *caller, uint32_t era, bool to_interpreter);

/* unwinder.c */
struct unwinding {
	const void *base; /* the frames below this address are the unwinder's own */
	uint32_t era;
	bool to_interpreter;
	bool with_places; /* which is many times slower */
};

bool unwinder_start(void);
/* Returns how many of the caller's slots it filled. */
size_t unwinder_trace(struct caller *caller, const struct unwinding *how);

#pragma GCC visibility pop

#endif
