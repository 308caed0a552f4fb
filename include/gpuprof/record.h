/*
 * The record model, as sinks read it. Probes and samplers write it through <gpuprof/recorder.h>.
 *
 * Labels, tracks, devices, processes, scopes and stacks are interned: equal ones have one address
 * and a dense `id` from 0, and live as long as the report. Only the core allocates these structs
 * and records, so they may grow at their ends: test host->abi_minor before using a member newer
 * than ABI 1.0. Strings come from the program and may hold any byte.
 */
#ifndef GPUPROF_RECORD_H
#define GPUPROF_RECORD_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Skip a kind that you do not know. */
enum gpuprof_kind {
	GPUPROF_SPAN = 1,
	GPUPROF_COUNTER = 2, /* `value` over [start, start + duration), or at start */
	GPUPROF_MESSAGE = 3, /* `text` */
	/*
	 * Since ABI 1.2. The program's thread `track->tid` had `stack`, and did what the label's
	 * name says, at each look from start to start + duration. Those looks stand for `value` ns.
	 */
	GPUPROF_SAMPLE = 4,
	/*
	 * Since ABI 1.2. Probes write these two, and sinks get the table `unrecorded` in their
	 * place.
	 *
	 * In a gap, the label's backend did not trace the process, and the label's name says why.
	 * One gap may come in adjoining pieces. Under GPUPROF_GAP_BUDGET, `value` is how many
	 * commands were asked for meanwhile, and with GPUPROF_UNTIMED those have records of their
	 * own. With GPUPROF_ESTIMATE it is a guess, which a record with bounds that covers its time
	 * replaces.
	 */
	GPUPROF_GAP = 5,
	/* A traced time with `value` commands, chosen at random. It stands for the gaps before it.
	 */
	GPUPROF_STRETCH = 6,
};

/* Since ABI 1.2. Names of gaps, and the unsigned attributes that bound an estimated `value`. */
#define GPUPROF_GAP_PAUSED "paused"
#define GPUPROF_GAP_BUDGET "budget"
#define GPUPROF_GAP_LEAST "least"
#define GPUPROF_GAP_MOST "most"
#define GPUPROF_GAP_GUESSED "guessed" /* the sum of the guesses that the record replaces */

/* Since ABI 1.2. A sample's name starts so if its thread waited for another thread or process. */
#define GPUPROF_SAMPLE_WAITING "waiting"
#define GPUPROF_SAMPLE_SLEEPING "sleeping"
#define GPUPROF_SAMPLE_COLLECTING "collecting garbage"
#define GPUPROF_SAMPLE_WRITING "writing a file"
#define GPUPROF_SAMPLE_UNKNOWN "computing or waiting" /* where the source does not tell */

/* The span happened, and its duration was not measured. */
#define GPUPROF_UNTIMED 1U
/*
 * Of a counter. Since ABI 1.1, also of a span under a budget: with GPUPROF_UNTIMED it was left
 * out, and otherwise it was picked with a chance of 1 in `value`.
 */
#define GPUPROF_ESTIMATE 2U
/* queued_ns and submit_ns are known. */
#define GPUPROF_QUEUED 4U
/*
 * It was still in progress when its process ended, or when the report was made, and lasts until
 * then. Before ABI 1.2 only a range could be. With GPUPROF_UNTIMED, it was not seen to start.
 */
#define GPUPROF_UNFINISHED 8U
/* The span is a state of its device, such as throttling, and not work. */
#define GPUPROF_STATE 16U
/*
 * Since ABI 1.1. The counter is a rate or a share that measures its device's work over its
 * interval. The tally gets a column of its name, with its mean while each kernel ran.
 */
#define GPUPROF_JOINED 32U
/* Since ABI 1.2. It goes on after this window of a series, and a later one counts it. */
#define GPUPROF_CONTINUES 256U

#define GPUPROF_MAX_ATTRIBUTES 32

/* Categories are open-ended. The analysis gives a meaning to these. */
#define GPUPROF_CATEGORY_KERNEL "kernel"
#define GPUPROF_CATEGORY_H2D "h2d"
#define GPUPROF_CATEGORY_D2H "d2h"
#define GPUPROF_CATEGORY_D2D "d2d"
#define GPUPROF_CATEGORY_HOST "host"
#define GPUPROF_CATEGORY_DUAL "dual"
#define GPUPROF_CATEGORY_API "api"
#define GPUPROF_CATEGORY_THROTTLE "throttle" /* with GPUPROF_STATE */
/* Since ABI 1.2. A framework's operator on a thread. They nest, and hold calls. */
#define GPUPROF_CATEGORY_OPERATOR "operator"
#define GPUPROF_CATEGORY_COLLECTIVE "collective" /* since ABI 1.2; on a thread */

/* Since ABI 1.2. What a span on a thread does. Treat a role that you do not know as a call. */
enum gpuprof_role {
	GPUPROF_ROLE_UNSTATED = 0, /* the analysis goes by its category, and guesses by its name */
	GPUPROF_ROLE_CALL = 1, /* into a runtime or a driver, and none of those below */
	GPUPROF_ROLE_WAIT = 2, /* it does nothing but wait for a device */
	GPUPROF_ROLE_BUILD = 3, /* it compiles, links or loads device code */
	GPUPROF_ROLE_ALLOCATION =
		4, /* a call whose bytes are reserved or mapped, and do not move */
	/* Of a command too: an operation that ranks do together. The attributes below describe it.
	 */
	GPUPROF_ROLE_COLLECTIVE = 5,
};

/*
 * Since ABI 1.2. A collective's attributes, all optional. They and `bytes` are on its command, or
 * on a span of GPUPROF_CATEGORY_COLLECTIVE that has the command's correlation id. See
 * docs/plugins.md.
 */
#define GPUPROF_COLLECTIVE_OPERATION "operation" /* text: "AllReduce", "Broadcast"... */
#define GPUPROF_COLLECTIVE_COMMUNICATOR "communicator" /* text, the same on every member */
#define GPUPROF_COLLECTIVE_SEQUENCE "sequence" /* unsigned, the same on every member */
#define GPUPROF_COLLECTIVE_RANKS "ranks" /* unsigned: the number of members */
#define GPUPROF_COLLECTIVE_MEMBER "member" /* unsigned: this rank's number among them */
#define GPUPROF_COLLECTIVE_ALGORITHM "algorithm" /* text */

struct gpuprof_label {
	uint32_t id;
	const char *name, *category, *backend;
	const char *unit; /* of a counter; otherwise empty */
	uint32_t role; /* since ABI 1.2: enum gpuprof_role */
};

/* A process has one of these for each image that it executes. */
struct gpuprof_process {
	uint32_t id;
	int32_t pid;
	int32_t rank; /* -1 outside a cluster job */
	const char *host;
	const char *const *command; /* ends with NULL */
};

struct gpuprof_device {
	uint32_t id;
	const char *name, *host;
	const char *key; /* tells the devices of a host apart */
	/* Since ABI 1.2. Unsigned numbers, such as those of <gpuprof/vocabulary.h>. No cut applies.
	 */
	const struct gpuprof_attribute *properties;
	uint32_t property_count;
};

/* A thread, a device's queue, or any other row of a timeline. */
struct gpuprof_track {
	uint32_t id;
	int32_t tid; /* 0 unless it is a thread */
	const char *name;
	const struct gpuprof_process *process;
	const struct gpuprof_device *device; /* may be NULL */
};

/* The names of the marked ranges around a record, innermost first. */
struct gpuprof_scope {
	uint32_t id;
	const char *name;
	const struct gpuprof_scope *outer;
};

#define GPUPROF_LOCATION_SCRIPT 1U /* an interpreter's frame, and not machine code */
#define GPUPROF_LOCATION_OWN 2U /* in the user's own code */
#define GPUPROF_LOCATION_GENERATED 4U /* a compiler's glue or runtime, and so nobody's own */

/* Since ABI 1.2. A place in the program. What is not known is NULL or 0. */
struct gpuprof_location {
	uint32_t size;
	uint32_t id; /* set by the core; equal locations have one address */
	uint32_t flags;
	uint32_t line;
	const char *function; /* demangled, and without its parameters */
	const char *file;
	const char *text; /* of the line, trimmed; only the user's own lines have it */
	/* Of machine code: its ELF file, that file's build id in hex, and an address in the file.
	 */
	const char *module, *build_id;
	uint64_t offset;
};

/* Since ABI 1.2. A call stack, innermost frame first. An inlined call has a frame of its own. */
struct gpuprof_stack {
	uint32_t id;
	const struct gpuprof_location *location;
	const struct gpuprof_stack *caller; /* NULL in the outermost */
	/* The innermost location in the user's own code, or else the best one in a library. */
	const struct gpuprof_location *site;
};

enum gpuprof_attribute_type {
	GPUPROF_ATTRIBUTE_UINT = 0,
	GPUPROF_ATTRIBUTE_INT = 1,
	GPUPROF_ATTRIBUTE_REAL = 2,
	GPUPROF_ATTRIBUTE_TEXT = 3,
};

/* Stands in arrays, so it never grows. */
struct gpuprof_attribute {
	const char *key;
	uint32_t type;
	union {
		uint64_t uint;
		int64_t sint;
		double real;
		const char *text;
	} as;
};

struct gpuprof_record {
	uint16_t kind, flags;
	uint32_t attribute_count;
	int64_t start_ns; /* from the start of the run, or of the cut */
	int64_t duration_ns; /* clipped to the cut */
	int64_t whole_ns; /* not clipped */
	int64_t queued_ns, submit_ns; /* on the clock of start_ns; not clipped */
	const struct gpuprof_label *label;
	const struct gpuprof_track *track;
	uint64_t bytes;
	uint64_t correlation; /* links a call to what it caused, within a process; 0 for none */
	uint64_t
		range; /* the innermost range's number in its process; a range's span has its own */
	const struct gpuprof_scope *scope; /* of `range`; NULL outside any */
	double value;
	const char *status; /* the error's symbolic name; NULL for success */
	const char *text;
	const struct gpuprof_attribute *attributes;
	/* Since ABI 1.2. Of a call, or of the call that enqueued a command; may be NULL. */
	const struct gpuprof_stack *stack;
};

/* Commands are what makes a device busy. */
static inline bool gpuprof_is_command(const struct gpuprof_record *record)
{
	return record->kind == GPUPROF_SPAN && record->track->device &&
	       !(record->flags & GPUPROF_STATE);
}

#ifdef __cplusplus
}
#endif

#endif
