/* Shared by the recorder's files. It is a guest in the program: see docs/architecture.md. */
#ifndef RECORDER_INTERNAL_H
#define RECORDER_INTERNAL_H

#include "guest/macros.h"
#include "spool/layout.h"

#include <gpuprof/recorder.h>

enum {
	OFF_PAUSED = 1,
	OFF_FOR_GOOD = 2,
};

enum ownership {
	INHERITED, /* the recorder's state is still the parent's */
	CLAIMING,
	OWNED,
};

/* The kernel zeroes this page in every child, also one made by _Fork or clone, without handlers. */
struct fork_page {
	_Atomic uint32_t ownership;
	_Atomic bool fast; /* it is owned, and ticks are the time-stamp counter's */
};

struct process {
	struct fork_page *page;
	_Atomic uint32_t off;
	_Atomic uint32_t switches; /* the session's, when it was last followed */
	bool tsc;
	bool is_sampler;
	struct session *session;
	const char *folder;
	struct spool_header *_Atomic header; /* NULL until something is recorded */
	uint64_t correlations;
	int64_t start_ns, followed_ns, paused_ns, paused_since_ns; /* as in the header */
	_Atomic int64_t resumed_ticks; /* ranges that were open by then begin here */
};

struct open_range {
	uint64_t number;
	uint32_t label;
	char *name; /* a copy, if the dictionary had no room for it */
};

struct thread {
	uint8_t *cursor, *limit; /* both NULL without a chunk */
	struct spool_chunk *chunk;
	uint32_t chunk_index;
	uint32_t track; /* 0 until the thread first records */
	uint64_t range; /* the innermost one that is written */
	uint32_t internal;
	uint32_t stack; /* of the current call, or 0 */
	const struct thread *principal; /* whose work it did in its latest call with a stack */
	uint64_t call; /* the current call's correlation id, 0 outside one, or CALL_WITHOUT_ID */
	const struct gpuprof_call *announced; /* the call that `slot` holds, or NULL */
	struct spool_slot *slot; /* NULL until it first announces a call */
	uint64_t announcements, ticket; /* the latest for a call, and for a command */
	uint64_t next_correlation, last_correlation;
	struct open_range *ranges;
	uint32_t depth, written, room; /* ranges[written..depth) were pushed while paused */
	uint32_t overflow; /* pushes that found no memory */
	/* Not yet added to the session's spent_ns: */
	uint32_t records;
	int64_t spent_ns[2];
	struct thread *next_spare, *older;
};

/* What a struct gpuprof_call holds. */
enum {
	CALL_START,
	CALL_OUTER,
	CALL_OUTER_STACK,
};

#define CALL_WITHOUT_ID UINT64_MAX

#pragma GCC visibility push(hidden)

extern struct process process;
extern THREAD_LOCAL struct thread *current_thread;

/* process.c. The lock guards all slow paths; taking it saves errno and releasing it restores it. */
bool process_start(void);
void process_claim(void);
void process_lock(void);
void process_unlock(void);
const char *process_option(const char *plugin, const char *name);

/* pausing.c */
bool pause_map_switches(void); /* returns whether it could; it comes before the others */
void pause_join(void);
void pause_publish(struct spool_header *header); /* needs the lock */
void pause_set(bool paused);
void pause_follow_switches(void);
bool pause_holds(void);
void pause_add_listener(void (*resumed)(void));

/* spool.c. All but spool_seal and spool_count_full need the lock. */
void spool_mark_predecessor(void);
struct spool_chunk *spool_claim(enum chunk_state state, uint32_t *index);
void spool_seal(uint32_t index);
void spool_count_full(bool message);
void spool_count_loss(const char *cause, uint64_t records, uint64_t messages);
void spool_forget(void);

/* dictionary.c. The last two need the lock. Missing strings are empty. */
uint32_t dictionary_intern(enum definition_kind kind, uint32_t number,
			   const char *const strings[DEFINITION_STRINGS]);
/* The id of `label` under another name, or 0 if there is no room for more such. */
uint32_t dictionary_rename(uint32_t label, const char *name);
void dictionary_flush(void);
void dictionary_forget_spool(void);

/* pool.c. Zeros, or NULL. It needs the process's lock. */
void *pool_take(size_t size, size_t alignment);
#define CACHE_LINES 128 /* the alignment of what a thread writes at every call */

/* thread.c */
bool threads_start(void);
struct thread *thread_adopt(void);
bool thread_refill(struct thread *thread);
/* Adds what the thread has spent to the session's sum. */
void thread_settle(struct thread *thread);
uint64_t thread_new_correlation(struct thread *thread);
void threads_after_fork(void);

/* ranges.c */
void range_push(uint32_t label);
void range_push_named(uint32_t label, const char *name);
void range_push_with(const struct gpuprof_entry *details);
void range_pop(void);
void range_pop_outer(uint32_t inner);
void ranges_catch_up(struct thread *thread);

/* stacks.c */
uint32_t stacks_take(void);
void stacks_provide(gpuprof_stack_fn take);
void stacks_note_gap(bool begins);
void stacks_listen_for_gaps(void (*noted)(bool begins));
const void *stacks_this_thread(void);
uint32_t stacks_define_location(const struct gpuprof_location *location);
uint32_t stacks_define(const uint32_t *locations, size_t count);

/* announce.c */
void announce_call(struct gpuprof_call *call, uint32_t label);
uint64_t announce_command(const struct gpuprof_entry *command);
void announce_withdraw(uint64_t ticket);
void announce_forget_spool(void);

/* api.c */
extern const struct gpuprof_recorder recorder_api;
void record_write(struct thread *thread, const struct gpuprof_entry *entry, uint8_t parts);

#pragma GCC visibility pop

/* Comes before any use of a chunk or of the spool. */
static inline void process_notice_fork(void)
{
	if (UNLIKELY(atomic_load_explicit(&process.page->ownership, memory_order_acquire) != OWNED))
		process_claim();
}

/* If so, there is no fork to notice. */
static inline bool is_fast(void)
{
	return atomic_load_explicit(&process.page->fast, memory_order_acquire);
}

/* NULL if there is no memory for it. */
static inline struct thread *thread_get(void)
{
	struct thread *thread = current_thread;

	process_notice_fork();
	return UNLIKELY(!thread) ? thread_adopt() : thread;
}

/* Its principal waits for it, and so is not changing its own. */
static inline uint64_t thread_range(const struct thread *thread)
{
	return thread->range || !thread->principal ? thread->range : thread->principal->range;
}

static inline void thread_withdraw_call(struct thread *thread, const struct gpuprof_call *call)
{
	if (thread->announced == call) {
		atomic_store_explicit(&thread->slot->ticket, 0, memory_order_relaxed);
		thread->announced = NULL;
	}
}

static inline bool process_has_switched(void)
{
	return atomic_load_explicit(&process.session->switches, memory_order_relaxed) !=
	       atomic_load_explicit(&process.switches, memory_order_relaxed);
}

static inline bool thread_is_on(const struct thread *thread)
{
	return !(atomic_load_explicit(&process.off, memory_order_relaxed) | thread->internal);
}

static inline bool thread_is_recording(const struct thread *thread)
{
	if (UNLIKELY(thread && process_has_switched()))
		pause_follow_switches();
	return thread && thread_is_on(thread);
}

#endif
