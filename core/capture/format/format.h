/* The capture file's structures and numbers. docs/capture-format.md describes them. */
#ifndef CAPTURE_FORMAT_FORMAT_H
#define CAPTURE_FORMAT_FORMAT_H

#include <gpuprof/record.h>
#include <stddef.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "captures are read and written in place, as little-endian"
#endif

#define CAPTURE_MAGIC "\x89GPUPROF"
#define CAPTURE_VERSION 1U
#define BLOCK_MAGIC 0x4b4c42e7U

#define BLOCK_MAX_SIZE (32U << 20)
#define BLOCK_MAX_RECORDS 65536U
#define STRING_MAX_LENGTH (64U << 10)
/* The decoder may load this far past the end of a payload. */
#define PAYLOAD_SLACK sizeof(uint64_t)
#define SEQUENCE_PART_SHIFT 48
/* Times are below this, so that sums and differences of a few cannot overflow. */
#define TIME_LIMIT (INT64_C(1) << 61)

struct preamble {
	char magic[8];
	uint32_t version, inverted_version;
};

enum block_type {
	BLOCK_RUN = 1,
	BLOCK_PROCESS = 2,
	BLOCK_RECORDS = 3,
	BLOCK_END = 4,
	BLOCK_BOUNDS = 5, /* the part of the run that was kept */
	/* The index of ranges, which follows the end block: */
	BLOCK_RANGE_SPANS = 6,
	BLOCK_RANGE_SCOPES = 7,
	BLOCK_SCOPE_NAMES = 8,
	BLOCK_STACKS = 9, /* some of a process's stacks and locations, as facts */
	/* A summary, which ends the file: */
	BLOCK_SUMMARY = 10,
	BLOCK_SUMMARY_END = 11,
	BLOCK_OPEN_RANGES = 12, /* those of a process that its earlier blocks leave open */
};

/* Each is a block, so that a report reads only those that it needs. */
enum summary_piece {
	SUMMARY_BLOCKS, /* where the capture's facts are */
	SUMMARY_PARTS, /* its collectives */
	SUMMARY_SUMS, /* what adds up over ranks */
	SUMMARY_OWN, /* the tables that do not */
	SUMMARY_PIECES,
};

#define BLOCK_HAS_RANGES 1U /* holds a range's edge, or a command enqueued in a range */
#define BLOCK_CARRIED 2U /* holds the edges of ranges that outlive what keep_last dropped */
#define BLOCK_ONLY_SAMPLES 4U /* holds nothing but samples of threads */
#define BLOCK_HAS_COLLECTIVES 8U
#define BLOCK_HAS_STRETCHES 16U
#define SCOPES_PER_BLOCK 4096U

struct block_header {
	uint32_t magic;
	uint16_t type, flags;
	uint32_t packed_size, size;
	uint32_t process, count;
	uint64_t sequence;
	int64_t first_ns, last_ns; /* earliest start and latest end */
	int32_t pid;
	uint32_t check;
};
_Static_assert(sizeof(struct block_header) == 56, "the header has no padding");

/*
 * Kinds that only the spool and the capture have: the pipeline makes spans of them.
 * `range` is the range's own number, and `correlation` that of the range around it.
 */
enum {
	RECORD_RANGE_BEGIN = 16,
	RECORD_RANGE_END = 17,
};

enum field {
	FIELD_START = 1,
	FIELD_DURATION = 2,
	FIELD_QUEUED = 3,
	FIELD_SUBMIT = 4,
	FIELD_BYTES = 5,
	FIELD_CORRELATION = 6,
	FIELD_RANGE = 7,
	FIELD_VALUE = 8,
	FIELD_TEXT = 9,
	FIELD_ATTRIBUTE = 10,
	FIELD_ROLE = 11, /* of the label, and so the same in every record */
	FIELD_STACK = 12,
};

/* What a column's values are stored relative to. */
enum predictor {
	FROM_ZERO = 0,
	FROM_PREVIOUS = 1, /* the column's previous value */
	FROM_START = 2, /* this record's start */
	FROM_QUEUED = 3, /* this record's queued time */
	FROM_TRACK_END = 4, /* the end of the previous record on this track */
	FROM_LAST_START = 5, /* the start of the previous record in the block */
	PREDICTOR_COUNT,
};

static inline uint64_t zigzag(uint64_t value)
{
	return value << 1 ^ (0 - (value >> 63));
}

static inline uint64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ (0 - (value & 1));
}

/* The bytes that say which shape a record has. */
static inline uint32_t order_width(size_t shapes)
{
	return shapes > 256 ? 2 : shapes > 1;
}

/* Until the pipeline looks it up, a record's `stack` holds the stack's number in its process. */
static inline uint64_t stack_number(const struct gpuprof_record *record)
{
	return (uintptr_t)record->stack;
}

static inline void set_stack_number(struct gpuprof_record *record, uint64_t number)
{
	record->stack = (const struct gpuprof_stack *)(uintptr_t)number;
}

/* Where a struct gpuprof_record keeps FIELD_STACK, or a field up to FIELD_VALUE. Each is 8 bytes.
 */
size_t field_offset(enum field field);
uint32_t block_header_check(const struct block_header *header);

#endif
