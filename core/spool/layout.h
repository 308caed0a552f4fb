/*
 * The spool: a private folder that recorders write and the packer reads, through shared mappings.
 *
 *   session     struct session, written by gpuprof
 *   switches    the times of the whole run's latest pauses and resumes: a ring of int64_t
 *   N.spool     struct spool_header and then chunks, one file for each process image
 *   PID.last    a link to that pid's latest spool, by which a new image finds the one it replaced
 *   others      gpuprof's checkpoint and its facts for `ctl`, and files of plugins
 *
 * A thread claims a free chunk, appends records, and publishes each by storing `used`. It seals
 * the chunk when it is full. The packer writes a sealed chunk to the capture and only then frees
 * it, so that at every moment each record is in one of the two, or in both under one sequence.
 *
 * One chunk holds slots, for the calls and commands in progress. A slot is emptied before its
 * record is written, and the packer reads the slots once, after all records, so none counts twice.
 *
 * A process holds flock() on its spool through the header's mapping, with no descriptor. The lock
 * goes when the image does, by exit, death or exec.
 */
#ifndef SPOOL_LAYOUT_H
#define SPOOL_LAYOUT_H

#include "capture/format/format.h"
#include "guest/clock.h"

#include <fcntl.h>
#include <gpuprof/record.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The last byte of each is the layout's version. */
#define SESSION_MAGIC UINT64_C(0x6770736573736e01)
#define SPOOL_MAGIC UINT64_C(0x677073706f6f6c01)

#define SESSION_VARIABLE "GPUPROF_SPOOL"
#define SAMPLER_VARIABLE "GPUPROF_SAMPLER" /* set in those children of gpuprof */
#define SESSION_FILE "session"
#define SWITCHES_FILE "switches"
#define SPOOL_SUFFIX ".spool"
#define SPOOL_LINK_SUFFIX ".last"

enum {
	SPOOL_HEADER_SIZE = 64 << 10, /* a multiple of every page size */
	SPOOL_CHUNK_SIZE = 256 << 10,
	SPOOL_MAX_CHUNKS = 16384,
	SPOOL_MAX_LOSSES = 32,
	SPOOL_MAX_COMMAND = 32 << 10,
	SPOOL_MAX_NAME = 16 << 10,
	SPOOL_MAX_TEXT = 64 << 10,
	SPOOL_MAX_FRAMES = 1024,
	SPOOL_MAX_SWITCHES = 1 << 18, /* so that their facts fit in a block */
	SPOOL_COMMAND_SLOTS = 2048,
	SPOOL_CALL_SLOTS = 2047, /* after those, one for each thread */
};

struct session {
	uint64_t magic;
	uint64_t run_id;
	uint32_t tsc; /* ticks are the time-stamp counter's */
	uint32_t start_paused;
	struct clock_pair first, latest; /* for a reader that finds gpuprof gone */
	_Atomic uint32_t closed;
	_Atomic uint32_t bell; /* a futex; counts sealed chunks and signals */
	_Atomic uint32_t packer_asleep;
	_Atomic uint32_t numbered; /* spools begun */
	_Atomic uint32_t announced; /* spools ready to read */
	_Atomic uint32_t failed; /* processes that could not make one */
	_Atomic int32_t failure; /* the errno of the latest of those */
	_Atomic uint32_t switches; /* each reverses start_paused, and is in their file first */
	_Atomic int64_t switched_ns, switched_ticks; /* of the latest */
	_Atomic int64_t spent_ns[2]; /* by probes; the second is what a budget could save */
	_Atomic uint64_t lost_records, lost_messages; /* by processes without a spool */
	uint32_t budget_ppm;
	uint32_t record_ns; /* about what one costs */
	uint32_t options_size;
	_Atomic int32_t growth_failure; /* the errno of the latest spool that could not grow */
	_Atomic uint32_t untimed; /* the time of a switch could not be written */
	_Atomic uint32_t self_resumed; /* a process has ended a pause on its own */
	_Atomic uint32_t sampler_bell; /* a futex; counts what may end a sampler's rest */
	char options[]; /* "plugin.key=value", each ended by a NUL */
};
_Static_assert(offsetof(struct session, switches) == 84,
	       "later releases read a crashed run's session up to here, so add fields at the end");

static inline bool session_is_paused(const struct session *session, uint32_t switches)
{
	return (session->start_paused + switches) % 2;
}

static inline void session_wake_packer(struct session *session)
{
	session->bell++;
	if (atomic_exchange(&session->packer_asleep, 0))
		syscall(SYS_futex, &session->bell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static inline void session_wake_samplers(struct session *session)
{
	session->sampler_bell++;
	syscall(SYS_futex, &session->sampler_bell, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

/* Returns a descriptor, or -1. */
static inline int switches_open(const char *folder, int how)
{
	const int parent = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (parent < 0)
		return -1;

	const int fd =
		openat(parent, SWITCHES_FILE, how | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);

	close(parent);
	return fd;
}

/* Its place in that file. They are numbered from 1. */
static inline size_t switches_slot(uint32_t number)
{
	return (number - 1) % SPOOL_MAX_SWITCHES;
}

enum spool_ending {
	SPOOL_RUNNING, /* once the process is gone: it ended abruptly */
	SPOOL_EXITED,
	SPOOL_REPLACED, /* by exec */
};

enum chunk_state {
	CHUNK_FREE,
	CHUNK_OPEN,
	CHUNK_SEALED,
	CHUNK_DICTIONARY, /* never freed */
	CHUNK_SLOTS, /* nor is this */
};

struct spool_loss {
	char cause[48];
	_Atomic uint64_t records, messages;
};

struct spool_header {
	_Atomic uint64_t magic; /* stored last */
	int32_t pid;
	uint32_t command_size;
	_Atomic uint32_t ending;
	_Atomic uint32_t chunk_count, free_count;
	_Atomic uint32_t first_dictionary; /* a chunk's index + 1 */
	_Atomic uint32_t loss_count;
	_Atomic int64_t end_ns;
	_Atomic int64_t paused_ns, paused_since_ns; /* the second is 0 while recording */
	_Atomic uint64_t correlations; /* ids given out; the next image goes on from here */
	struct spool_loss losses[SPOOL_MAX_LOSSES]; /* the first is for a full spool */
	_Atomic uint8_t states[SPOOL_MAX_CHUNKS];
	char command[SPOOL_MAX_COMMAND]; /* arguments, each ended by a NUL */
	uint32_t launcher; /* enum launcher, or 0 */
	int32_t rank, job_size;
	/* By the packer: the capture has the stacks and locations among this many definitions. */
	_Atomic uint32_t described;
	int64_t start_ns; /* when it joined the session, or was forked */
	_Atomic int64_t followed_ns; /* the latest switch that its gaps and paused_ns take in */
};
_Static_assert(sizeof(struct spool_header) <= SPOOL_HEADER_SIZE, "the header must fit");

struct spool_chunk {
	_Atomic uint32_t used; /* bytes of data */
	_Atomic uint32_t next_dictionary; /* a chunk's index + 1 */
	_Atomic uint64_t sequence; /* from 1 in each spool; 0 while free */
	struct clock_pair opened;
	uint64_t data[];
};
#define SPOOL_CHUNK_ROOM (SPOOL_CHUNK_SIZE - sizeof(struct spool_chunk))

/* What follows a spool_record, in this order. */
enum {
	HAS_CORRELATION = 1, /* a word */
	HAS_BYTES = 2, /* a word */
	HAS_QUEUED = 4, /* two words */
	HAS_VALUE = 8, /* a word */
	HAS_STATUS = 16, /* a word: a text's id */
	HAS_ATTRIBUTES = 32, /* a word with their count, and two for each */
	HAS_TEXT = 64, /* a word with its length, then it and a NUL, padded to a word */
	IN_TICKS = 128, /* start and end are ticks */
};

/* In the byte of the kind. These follow all of the above. */
enum {
	KIND_MASK = 31,
	HAS_STACK = 32, /* a word: its id */
	HAS_WIDE_RANGE = 64, /* a word: the range's number, which the head is too narrow for */
	HAS_NAME = 128, /* like HAS_TEXT: a name to take the place of the label's */
};

struct spool_record {
	uint8_t kind, parts;
	uint16_t flags;
	uint32_t label, track, range;
	int64_t start, end;
};

#define SLOT_FILLING UINT64_MAX

/* After the ticket comes a record, as in any chunk. */
struct spool_slot {
	_Atomic uint64_t ticket; /* 0 while it is empty; another at each use */
	struct spool_record record;
	uint64_t correlation, bytes, stack;
};
_Static_assert((1 + SPOOL_COMMAND_SLOTS + SPOOL_CALL_SLOTS) * sizeof(struct spool_slot) ==
		       SPOOL_CHUNK_SIZE,
	       "the chunk's head takes the place of one slot, so that each has a cache line");

static inline struct spool_slot *spool_slots(struct spool_chunk *chunk)
{
	return (struct spool_slot *)chunk + 1;
}

enum definition_kind {
	DEFINE_TEXT,
	DEFINE_LABEL, /* name, category, backend, unit; `number` is its role */
	DEFINE_DEVICE, /* name, key */
	DEFINE_TRACK, /* name; `number` is its device's id */
	DEFINE_THREAD, /* `number` is the tid */
	DEFINE_WARNING,
	DEFINE_NAME, /* name; the rest is as in the label whose id is `number` */
	DEFINE_ADDRESS, /* the offset in hex, module, build id */
	DEFINE_LINE, /* function, file; `number` is the line of a script */
	DEFINE_STACK, /* the ids of its locations in hex, innermost first, parted by spaces */
	DEFINE_PROPERTY, /* name, the value in decimal; `number` is its device's id */
	DEFINITION_KINDS,
};

#define DEFINITION_STRINGS 4

/* An item of the dictionary. Its id is its position, from 1. */
struct definition {
	uint32_t size; /* with this head and padding to a word */
	uint32_t kind, number;
	char strings[]; /* DEFINITION_STRINGS of them, each ended by a NUL */
};

#endif
