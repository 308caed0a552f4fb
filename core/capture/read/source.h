/* One or more captures, opened for reading as a single run. */
#ifndef CAPTURE_READ_SOURCE_H
#define CAPTURE_READ_SOURCE_H

#include "base/period.h"
#include "capture/format/decode.h"
#include "capture/format/scan.h"
#include "capture/write/writer.h"

struct source_block {
	struct block_header header;
	uint64_t offset;
	int64_t first_ns, last_ns; /* on the run's clock */
	struct source_capture *capture;
	struct source_process *process; /* NULL if it is of the whole capture */
	bool in_scratch, damaged;
};

typedef VEC(struct source_block) source_block_vec;

struct listed_block {
	struct block_header header;
	uint64_t offset;
};

/* The blocks of a file up to `size`, or those of them that are still wanted. */
struct block_list {
	VEC(struct listed_block) blocks;
	uint64_t size;
};

struct source_capture {
	const char *path;
	int stand_in; /* the capture that was made of the file at `path`, or -1 */
	uint64_t inode;
	int32_t rank; /* that of its gpuprof; -1 if it has none, or its processes have their own */
	int32_t job_size; /* 0 if it is not known */
	byte_vec facts; /* of its end block, or else its run block */
	byte_vec bounds; /* of its last bounds block */
	int64_t start_ns, end_ns; /* on its own clock */
	int64_t from_ns, until_ns; /* what was kept: 0 and TIME_LIMIT for all */
	uint64_t early_strays, late_strays; /* records outside that, in blocks that were kept */
	period_vec pauses; /* of the whole run, in order, on its own clock */
	int64_t shift_ns; /* from its clock to the run's */
	struct map processes; /* struct source_process, by number */
	size_t first_block, block_count; /* in the source's, until source_sort */
	bool ended, spooled; /* it has its end block; or else its spool was found */
	int spool_error; /* an errno if not all of that could be read */
	bool outdated; /* it lacks blocks that have left that spool: it is a copy, or was cut */
	bool live; /* its gpuprof is still writing it */
	bool overtaken; /* keep_last replaced the file while the spool was read */
	uint64_t run_size; /* where its end block, or else its last whole one, ends */
	source_block_vec range_blocks, stack_blocks, open_lists;
	bool ranges_added;
};

/* Was it made of another tool's trace? */
bool capture_is_imported(const struct source_capture *capture);

/* Where what it kept starts and ends, on the run's clock. */
static inline int64_t capture_kept_from_ns(const struct source_capture *capture)
{
	return MAX(capture->start_ns, capture->from_ns) + capture->shift_ns;
}

static inline int64_t capture_kept_until_ns(const struct source_capture *capture)
{
	return MIN(capture->end_ns, capture->until_ns) + capture->shift_ns;
}

struct source_process {
	struct gpuprof_process public;
	struct source_capture *capture;
	byte_vec facts;
	string_vec command;
	int64_t start_ns, end_ns; /* on the capture's clock */
	bool ended;
	bool running; /* this is a window of a run, and the process outlives it */
	bool has_samples, has_records; /* in blocks of only samples, and in others */
	bool is_sampler; /* a child of gpuprof, whose records are about others */
	bool left_out; /* by --rank or --process */
};

static inline const struct source_process *source_process_of(const struct gpuprof_process *process)
{
	return CONTAINER_OF(process, const struct source_process, public);
}

/* As the blocks of its capture have it. */
static inline uint32_t source_process_number(const struct source_process *process)
{
	uint32_t number = 0;

	memcpy(&number, map_key(process), sizeof(number));
	return number;
}

struct source_loss {
	uint64_t records, messages;
};

struct source {
	struct catalog catalog;
	VEC(struct source_capture *) captures;
	VEC(struct source_process *) processes; /* by id */
	VEC(struct source_block) blocks; /* by first_ns, after source_sort */
	int64_t wall_ns; /* the time that the records cover */
	int64_t run_ns; /* that, and what max_size or keep_last left out */
	int64_t alignment_ns; /* how far two hosts' clocks may be apart; -1 if nobody knows */
	size_t clock_count;
	const struct source_capture *unsynchronised; /* the first; may be NULL */
	bool by_collectives; /* they refined the alignment */
	bool summarised; /* a capture has a summary */
	bool brief; /* it has the captures' facts and none of their records */
	int32_t leading_rank; /* of a brief one: whose tables stand for those that do not add up */
	bool complete;
	struct map warnings; /* their text is the key */
	struct map losses; /* struct source_loss, by cause */
	struct map skipped; /* how many events importers left out: a uint64_t by kind */

	struct block_list *known; /* while source_open_known opens it */

	struct keeper keeper; /* if set, the records of a merge last for as long as it likes */

	/* One capture is open at a time, so that any number can be merged. */
	const struct source_capture *open_capture;
	int open_fd;
	/* Holds blocks that are in no capture: recovered ones, and derived ones. */
	int scratch_fd;
	struct writer *scratch;
	struct {
		uint64_t limit,
			before; /* the limit is on top of what was in use before; 0 for none */
		int64_t due_ns;
	} memory;
};

/* Returns NULL after saying why. `paths` must outlive the source. */
struct source *source_open(char *const *paths, size_t count);
/* The same, but it reads, and takes over, each descriptor that is not -1 in place of its path. */
struct source *source_open_with(char *const *paths, const int *stand_ins, size_t count);
/* The same for one. It takes the blocks in `known`, if set, as read, and adds those after them. */
struct source *source_open_known(char *path, int fd, struct block_list *known);
/* Opens captures that have summaries, and reads only their facts. */
struct source *source_open_brief(char *const *paths, size_t count);
void source_close(struct source *source);

void source_warn(struct source *source, const char *format, ...) GPUPROF_PRINTF(2, 3);
void source_lose(struct source *source, const char *cause, uint64_t records, uint64_t messages);

/*
 * blocks.c. The first three call block_read, decoder_open and decoder_next. A block that turns out
 * to be damaged is counted as lost, once, and gives false, NULL or 0.
 */
bool source_read(struct source *source, struct source_block *block, byte_vec *payload);
struct decoder *source_decode(struct source *source, struct source_block *block);
size_t source_next(struct source *source, struct source_block *block, struct decoder *decoder,
		   struct gpuprof_record **records);
/* Removes the records that are outside what their capture kept. Returns how many are left. */
size_t source_keep(const struct source_block *block, struct gpuprof_record *records, size_t count);
/* Readies the blocks for a merge. Returns 0, or -1 after saying why. */
int source_sort(struct source *source);
int source_descriptor(struct source *source, const struct source_capture *capture);
/* NULL after saying why. */
struct writer *source_scratch(struct source *source);
/* Returns 0, or -1 after saying why the scratch file failed. */
int source_scratch_status(const struct source *source);

/* index.c: lists a capture's blocks and processes. Returns 0, or -1 after saying why. */
int source_index(struct source *source, struct source_capture *capture, int fd);
/* Lists a block of the index of ranges. */
void source_add_range_block(struct source_capture *capture, const struct block_header *header,
			    uint64_t offset, bool in_scratch);

/* memory_limit.c. 0 gives a limit that grows with the captures' size. */
void source_limit_memory(struct source *source, uint64_t limit);
/* Ends gpuprof, after saying why, if it is past that. Reading a block calls this. */
void source_check_memory(struct source *source);

/* job_ranks.c */
void source_rank_processes(struct source_capture *capture);

/* align.c: puts all captures on one clock. */
void source_align(struct source *source);
/* After the captures' shifts were corrected by collectives, to within `error_ns`. */
void source_realign(struct source *source, int64_t error_ns);
void source_warn_of_clocks(struct source *source);
/* A name that is equal for captures whose times need no alignment. */
const char *source_clock(const struct source_capture *capture);

#endif
