/* Command buffers, and what has been recorded into them. */
#ifndef PROBE_RECORDING_H
#define PROBE_RECORDING_H

#include "timers.h"

#define NO_TIMER UINT32_MAX

struct command {
	uint32_t label, stack;
	uint32_t timer; /* the number of its first query, counted through the recording's blocks */
	uint32_t grid[3], block[3]; /* of a dispatch; zeros where they are not known */
	bool pinned; /* a transfer to or from the host */
	bool in_pause; /* it was recorded during one, and so has no stack of its own */
	uint64_t bytes;
	struct ticket ticket;
};

/* Where a debug label begins or ends. */
struct label_edge {
	size_t before; /* the number of the next command */
	char *name; /* NULL for an end */
};

/* The commands of one name and about one size, in a buffer that is used again. */
struct series {
	uint32_t label, octave;
	uint32_t count;
	uint32_t group, left, chosen; /* one of each group is timed, when `left` comes to that */
};

/*
 * It is fixed once its buffer has ended, and executions share it. So the buffer can be reset or
 * freed before they have been collected.
 */
struct recording {
	_Atomic uint32_t references;
	VEC(struct command) commands;
	VEC(struct label_edge) edges;
	VEC(struct block *) blocks;
	VEC(const struct block *) copied_blocks; /* of overlapping secondary buffers; not held */
	VEC(struct series) series; /* only under a budget */
	bool sampled; /* a budget has left some command out */
	bool overlapping; /* it may be submitted again before it has finished */
	bool suspends; /* it begins or resumes a render pass in parts */
	bool suspended; /* it ends in a suspended render pass, which nothing may follow */
	_Atomic uint32_t submits;
	/* If it is overlapping, and under the device's lock: */
	struct queue *queue; /* of its latest execution */
	uint32_t executions; /* that have not been collected */
	bool contested; /* they are on several queues, and may overwrite each other's queries */
};

struct buffer {
	VkCommandBuffer handle;
	struct device *device;
	struct buffer *next, **place; /* in its pool's list */
	uint32_t family;
	bool protected;

	struct recording *recording; /* NULL before it has begun, or without memory */
	enum readback readback;
	uint64_t begun; /* how many times */
	bool once; /* it is likely to be submitted only once */
	bool passed_over; /* it began during a pause, and gets no timestamps */
	struct block *block; /* the one that is being filled */
	uint32_t block_number, copied;
	bool adjoining; /* its last timestamp ended a command, and can begin the next */
	bool needs_barrier; /* results have been copied since the last one */
	uint32_t unfenced; /* the label of its last command, if that is a dispatch with no barrier
			      yet */

	uint32_t kernel, kernel_block[3]; /* the label and the size of the compute pipeline */
	uint32_t drawing; /* the label of the graphics pipeline */
	size_t pass; /* the render pass in progress, as 1 plus the number of its command */
	bool pass_named;
};

#pragma GCC visibility push(hidden)

/* buffers.c. NULL if there was no memory for it. */
struct buffer *buffer_of(VkCommandBuffer handle);

/* commands.c: the buffer draws with the pipeline of that label. */
void pass_note_pipeline(struct buffer *buffer, uint32_t label);

/* sampling.c. The first is only for a run with a budget. */
struct ticket sampling_draw(struct buffer *buffer, const struct command *command);
/* What timing it costs at each run. The `first` timer of a buffer also pays for the reading. */
int64_t sampling_cost(bool first);
/* Before a recording runs once more. Warns if that repeats a sample. */
void sampling_note_run(const struct recording *recording);
void sampling_learn(const struct command *command, int64_t duration_ns);

/* recording.c */
void recording_begin(struct buffer *buffer, VkCommandBufferUsageFlags usage);
/* Makes all timestamps so far reach the host. Not within a render pass. */
void recording_flush(struct buffer *buffer);
/* Both accept NULL. */
struct recording *recording_hold(struct recording *recording);
void recording_release(struct recording *recording);
void recording_add_edge(struct recording *recording, size_t before, const char *name);
/*
 * Adds all of `other`, which has just run as far as the buffer is concerned. The results of an
 * overlapping one are copied to blocks of the buffer's own, before its next run replaces them.
 */
void recording_append(struct buffer *buffer, const struct recording *other);

/* Call these around the command. The first returns what the second needs. */
size_t command_begin(struct buffer *buffer, struct call *call, const struct command *command,
		     bool timeable);
void command_end(struct buffer *buffer, size_t number);

#pragma GCC visibility pop

/* The body of a hook, for the command `name` whose arguments start with `handle`. */
#define RECORD_COMMAND(name, description, handle, ...) \
	do { \
		struct buffer *const buffer = buffer_of(handle); \
		struct device *const device = buffer ? buffer->device : device_of(handle); \
		const struct command command = description; \
		struct call call; \
\
		call_begin(&call, CALL_##name); \
\
		const size_t number = command_begin(buffer, &call, &command, true); \
\
		device->next.name(handle, __VA_ARGS__); \
		command_end(buffer, number); \
		call_end(&call, VK_SUCCESS); \
	} while (0)

#endif
