/*
 * The recorder: one library in each process, shared by all probes. Samplers use it too.
 *
 * Every function is thread-safe and keeps errno; none is for signal handlers. A record is safe
 * from a crash once its call returns. Ids are never 0 unless memory ran out, and stay valid in a
 * forked child. Making an id hashes its strings, so keep the ones that a hot path needs.
 *
 * Ids last as long as the process, so their memory is bounded: past 8 MiB of labels, or of texts,
 * new ones are named "(others)". A name that the program makes up, such as a range's, needs no id
 * and has no such bound: give it to range_push_named, or as an entry's `name`.
 */
#ifndef GPUPROF_RECORDER_H
#define GPUPROF_RECORDER_H

#include <dlfcn.h>
#include <gpuprof/plugin.h>
#include <gpuprof/record.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/auxv.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A call in progress. It lives on the caller's stack, and only the recorder reads it. */
struct gpuprof_call {
	uint64_t opaque[4];
};

/* Stands in arrays, so it never grows. */
struct gpuprof_entry_attribute {
	uint32_t key; /* from text() */
	uint32_t type; /* enum gpuprof_attribute_type */
	uint64_t value; /* the number's bits, or an id from text() */
};

/* A record to write; see struct gpuprof_record. Times are ns of CLOCK_MONOTONIC. */
struct gpuprof_entry {
	uint32_t size;
	uint16_t kind, flags;
	uint32_t label;
	uint32_t track; /* 0 for the calling thread */
	uint32_t status; /* from text() */
	uint32_t attribute_count;
	uint64_t range; /* from current_range(), when the work was asked for */
	int64_t start_ns, duration_ns, queued_ns, submit_ns;
	uint64_t bytes, correlation;
	double value;
	const char *text; /* copied, up to 64 KiB */
	const struct gpuprof_entry_attribute *attributes;
	const char *name; /* since ABI 1.2; if set, it takes the place of the label's own */
	uint64_t stack; /* since ABI 1.2; from call_stack() or stack() */
};

/*
 * Since ABI 1.2. Returns the id of the calling thread's stack, or 0. If the thread is doing the
 * work of another, which waits for it, *principal is set to the other's this_thread().
 */
typedef uint32_t (*gpuprof_stack_fn)(const void **principal);

struct gpuprof_recorder {
	uint32_t size;
	uint16_t abi_major, abi_minor;

	/* Ids. The same arguments give the same id. Strings are kept up to 16 KiB. */
	uint32_t (*text)(const char *text);
	uint32_t (*label)(const char *backend, const char *category, const char *name);
	uint32_t (*counter_label)(const char *backend, const char *name, const char *unit);
	/* `key` is the same in every process and backend that sees the device: best, its UUID. */
	uint32_t (*device)(const char *key, const char *name);
	uint32_t (*track)(uint32_t device, const char *name); /* device may be 0 */
	uint32_t (*thread_track)(int32_t tid);

	/*
	 * Times a call on this thread; calls nest. If call_begin returns true, end the call in one
	 * of the two ways. `details` gives label, status, bytes and attributes.
	 */
	bool (*call_begin)(struct gpuprof_call *call);
	void (*call_end)(const struct gpuprof_call *call, uint32_t label, uint32_t status);
	void (*call_end_with)(const struct gpuprof_call *call, const struct gpuprof_entry *details);
	/* The correlation id of this thread's current call, made on first use; 0 outside one. */
	uint64_t (*current_call)(void);
	/* An id for work whose call is not timed by call_begin. */
	uint64_t (*new_correlation)(void);

	/* Writes even while paused: work asked for earlier may be reported late. */
	void (*write)(const struct gpuprof_entry *entry);

	/* This thread's marked ranges. */
	void (*range_push)(uint32_t label);
	void (*range_pop)(void);
	uint64_t (*current_range)(void);

	/* False while the process is paused, or this thread is inside internal_begin. */
	bool (*recording)(void);
	void (*set_paused)(bool paused);
	/* Hides a probe's own calls on this thread from all probes. Nests. */
	void (*internal_begin)(void);
	void (*internal_end)(void);

	/* Every report of the run shows these. Equal warnings are shown once. */
	void (*warn)(const char *format, ...) GPUPROF_PRINTF(1, 2);
	void (*lose)(const char *cause, uint64_t records, uint64_t messages);

	/* A backend's option, or NULL. Numeric types come as decimal numbers. */
	const char *(*option)(const char *plugin, const char *name);

	/* Since ABI 1.1. --budget, as a share of the program's time: 0.02 for 2%, 0 for none. */
	double (*budget)(void);
	/*
	 * Since ABI 1.1. Tells the report of time that the probe has cost the program, beyond that
	 * of writing records. It is `avoidable` if a smaller budget would save it.
	 */
	void (*spend)(int64_t ns, bool avoidable);

	/* Since ABI 1.2. */
	/* A label for calls. `role` is an enum gpuprof_role, from which the analysis finds waits.
	 */
	uint32_t (*call_label)(const char *backend, const char *category, const char *name,
			       uint32_t role);
	/* As range_push, with `name` in the place of the label's own. */
	void (*range_push_named)(uint32_t label, const char *name);
	/* Ends the range that has `inner` others open inside it. Those end too, and begin again. */
	void (*range_pop_outer)(uint32_t inner);
	/*
	 * As range_push, with the label, name and attributes of `details`. A range that begins
	 * during a pause, or begins again, has no attributes. Their texts are kept up to 1 KiB.
	 */
	void (*range_push_with)(const struct gpuprof_entry *details);

	/*
	 * Takes this thread's stack for its current call, and returns its id for the call's
	 * commands. Call it after call_begin and before current_range, in launches, transfers,
	 * waits, allocations and builds. It costs about a microsecond, or returns 0 if stacks are
	 * off.
	 */
	uint32_t (*call_stack)(void);
	/* The rest is for the backend that takes stacks. Ids are 0 if there is no room for more. */
	void (*provide_stacks)(gpuprof_stack_fn take);
	const void *(*this_thread)(void);
	/* Of module, build_id and offset; or with GPUPROF_LOCATION_SCRIPT, of function, file and
	 * line. */
	uint32_t (*location)(const struct gpuprof_location *location);
	/* Of up to 1,024 locations, innermost first. */
	uint32_t (*stack)(const uint32_t *locations, size_t count);

	/*
	 * These let a report name what was in progress when the process ended or hung, as spans
	 * with GPUPROF_UNFINISHED. What does end leaves nothing of them in the capture.
	 */
	/* For a call that may block: after call_begin and call_stack. Ending the call undoes it. */
	void (*announce_call)(struct gpuprof_call *call, uint32_t label);
	/*
	 * Takes label, track, range, correlation, bytes and stack. With GPUPROF_UNTIMED the command
	 * was enqueued at start_ns, and without, it has been running since then. Returns a ticket,
	 * or 0 if 2,048 commands are announced already. One without a label is not shown: it says
	 * that there are commands which are neither written nor announced.
	 */
	uint64_t (*announce_command)(const struct gpuprof_entry *command);
	/* From any thread, before the command is written or announced anew. 0 is accepted. */
	void (*withdraw_command)(uint64_t ticket);

	/*
	 * Gives a device a property, best one of <gpuprof/vocabulary.h>. The name has no spaces. A
	 * device keeps up to 32, each with the first value that any process gives it.
	 */
	void (*describe_device)(uint32_t device, const char *property, uint64_t value);

	/* For a probe that switches its runtime's tracing off during a pause. */
	/* Unlike recording(), it gives the same answer inside internal_begin. */
	bool (*paused)(void);
	/*
	 * The function is called when a pause has ended, on the thread that ended it or that first
	 * noticed, from inside any of the recorder's functions. There is room for eight.
	 */
	void (*on_resume)(void (*resumed)(void));

	/* For a probe with a budget: a gap begins or ends. Threads are hardly sampled in one. */
	void (*note_gap)(bool begins);
	/* For the backend that takes stacks: each note_gap of the process goes to the function. */
	void (*on_gap)(void (*noted)(bool begins));
};

/* For a probe: the process's recorder, or NULL outside gpuprof. Call it once. */
static inline const struct gpuprof_recorder *gpuprof_recorder_attach(void)
{
	typedef const struct gpuprof_recorder *(*open_fn)(uint32_t abi_major);
	const char *path = getauxval(AT_SECURE) ? NULL : getenv("GPUPROF_RECORDER");
	void *library = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
	open_fn entry = library ? (open_fn)dlsym(library, "gpuprof_recorder_open") : NULL;

	return entry ? entry(GPUPROF_ABI_MAJOR) : NULL;
}

#ifdef __cplusplus
}
#endif

#endif
