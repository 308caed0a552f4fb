/*
 * The CUDA probe. Calls are timed by the recorder, in CUPTI's callbacks, so they are safe at once
 * and know their ranges. Device work comes later, in CUPTI's buffers, and finds its call by id.
 */
#ifndef NVIDIA_CUDA_PROBE_H
#define NVIDIA_CUDA_PROBE_H

#include "../source.h"
#include "guest/origins.h"
#include "guest/stretches.h"
#include "guest/threads.h"
#include "trace.h"

#include <gpuprof/recorder.h>

/*
 * CUPTI returns a buffer only when all of its work has finished, so a small one loses less in a
 * crash. But each costs the launching thread about 70 us. These hold 300 and 4,800 kernels.
 */
#define BUFFER_SLACK 64
#define SMALLEST_BUFFER ((64 << 10) - BUFFER_SLACK)
#define LARGEST_BUFFER ((1 << 20) - BUFFER_SLACK)
#define MAX_CALLBACKS 2048

/* This spares the hot path the loads through the global offset table. */
#pragma GCC visibility push(hidden)

/* The last two take records whether or not their work has finished. */
enum flush_kind {
	FLUSH_USUAL,
	FLUSH_LAST,
	FLUSH_HANDOVER, /* to the program's own profiler */
};

/* inject.c */
extern const struct gpuprof_recorder *recorder;
/* False before CUDA starts, and in a forked child, where CUDA does not work. */
extern _Atomic bool tracing;
/* Sets `recorder`. Another library's constructor may start CUDA before the probe's has run. */
bool probe_attach(void);
/* Is this a child of the process that started CUDA? */
bool probe_is_forked(void);

/* attachment.c */
extern struct stretches stretches;
extern _Atomic bool records_on;
extern _Atomic uint32_t detachments;
/* Finds CUPTI's functions, once. */
bool attachment_open(void);
/* Returns NULL, or why it failed. */
const char *attachment_start(void);
/* From the callback at the end of an outermost call. */
void attachment_after_call(bool timed);
/* From the flushing thread, after each flush. Returns whether to flush again very soon. */
bool attachment_tend(void);
void attachment_finish(void);
/* Attaches CUPTI, but leaves the records of work off. */
void attachment_wake(void);
/* Does CUPTI have our clock and buffers? */
bool attachment_is_ready(void);
bool attachment_is_aside(void);
/* Did the latest time without records take any of this? */
bool attachment_was_off(int64_t from_ns, int64_t to_ns);
/* The last four need the lock. */
void attachment_lock(void);
void attachment_unlock(void);
CUptiResult attachment_subscriber(CUpti_SubscriberHandle *subscriber);
void attachment_switch_wrappers(bool on);
void attachment_step_aside(void);
void attachment_come_back(void);

static inline bool attachment_traces(void)
{
	return records_on && stretches_trace(&stretches);
}

/* cupti_heap.c: once CUPTI's functions have been found. */
void cupti_heap_start(void);

/* habits.c */
void habits_start(uint32_t version);
/* `kind` is an enum call_kind of a driver's call. */
void habits_note_launch(uint16_t kind, const CUpti_CallbackData *data);
/* Charges its cost too. Like commands have equal keys. */
void habits_note_command(bool timed, int64_t graph_ns, uint64_t key);
/* Of one that may last, and so could be cut off by detaching. */
void habits_note_timed_call(bool begins);
void habits_forbid_detaching(void);
bool habits_allow_detaching(void);
/* These need the attachment's lock. The share of time that CUPTI has taken with its records off. */
void habits_begin_count(void);
double habits_idle_cost(void);
/* What that was last worked out from. */
double habits_commands_per_ns(void);

/* peers.c. The first switches all records of work, and needs the attachment's lock. */
CUptiResult peers_switch_work(bool on);
/* Before a call by which the card may reach another's memory. */
void peers_note_others(void);

/* watchdog.c: around what waits for the card. They need the attachment's lock. */
void watchdog_start(void);
void watchdog_stop(void);

/* costs.c. The first is for the outermost call of one traced command in COSTS_EVERY. */
#define COSTS_EVERY 17 /* a prime, so that it keeps in step with no loop */
void costs_note_call(int64_t ns);
int64_t costs_of_command(void);
/* With CUPTI attached, and its records off. */
int64_t costs_of_untraced(void);

enum replay {
	REPLAY_TRACED,
	REPLAY_AFTER_WAIT, /* the card waits for its launch */
	REPLAY_QUEUED,
};

/* On top of its command's. */
int64_t costs_of_graph(enum replay replay);

/* dormancy.c. The first is for inside cuInit. */
void dormancy_listen(void);
/* Does the entrance tell of all that it should? */
bool dormancy_is_listening(void);
/* Can a call have gone past both the entrance and CUPTI? */
bool dormancy_may_have_missed(void);
/* Returns whether CUPTI can wait. */
bool dormancy_begin(void);
bool dormancy_holds(void);
/* Has CUPTI attached now, though the pause goes on. */
void dormancy_wake(void);
void dormancy_tend(void);
/* CUPTI has been attached, for the first time or again. Needs the lock of attachment.c. */
void dormancy_end(void);
/* What is left of the memory that was allocated meanwhile. */
uint64_t dormancy_allocated(uint32_t ordinal);
/* Returns whether any of it was in that range. */
bool dormancy_forget(uint64_t address, uint64_t bytes);

/* What the probe knows of the program's commands. */
enum sight {
	SIGHT_COUNTED,
	SIGHT_BLIND,
	SIGHT_LEFT_OUT, /* they are no part of the report */
};

/* unseen.c: for a budget's gap from when CUPTI is detached. The notes are of each record. */
void unseen_begin(void);
void unseen_pass_time(enum sight sight);
void unseen_end(void);
void unseen_note_kernel(int64_t grid); /* 0 in a graph */
void unseen_note_copy(void);
void unseen_finish(enum sight sight);

/* share.c */
extern _Atomic(CUpti_CallbackFunc) their_callback;
void share_pass_on(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
void share_tend(void);

/* calls.c */
void CUPTIAPI calls_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
			     const void *data);

/* call_table.c */
CUptiResult call_table_fill(void);
bool call_table_has(CUpti_CallbackDomain domain, CUpti_CallbackId id);
/* Unless `all` is set, only those that rule out detaching, as cudaProfilerStart does. */
CUptiResult call_table_enable(CUpti_SubscriberHandle subscriber, bool all);
/* The callbacks of the runtime's launches of kernels. */
void call_table_switch_wrappers(CUpti_SubscriberHandle subscriber, bool on);

/* storms.c. The notes are of a thread's first launch, each traced one, and each label. */
void storms_note_thread(void);
void storms_note_launch(bool failed);
void storms_note_kernel(uint32_t label);
void storms_end(void);
void storms_forbid(void);

/* activity_buffers.c: lends CUPTI its buffers, and empties them from a thread of its own. */
void CUPTIAPI buffers_lend(uint8_t **bytes, size_t *size, size_t *most_records);
void CUPTIAPI buffers_take_back(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
				size_t used);
bool buffers_start(void);
/* Has the thread flush now. */
void buffers_hurry(void);
/* If CUPTI has none of ours and all have been read, holds flushes off until buffers_unlock. */
bool buffers_lock_if_empty(void);
void buffers_unlock(void);
/* Takes all buffers back, on this thread. */
void buffers_hand_over(void);
/* Tells of a launch, so that one which CUPTI never reports is noticed. */
void buffers_expect_work(void);
/* Takes all that CUPTI has, and waits for that. Safe in a signal handler. */
void buffers_finish(void);
/* After a call that may have waited: takes the work of exit handlers that run after ours. */
void buffers_catch_up(void);
/* At the very end: warns if launches are missing. */
void buffers_check(void);

/* graphs.c: `stack` is that of the call which made the node, or 0. */
void graphs_note_node(const CUpti_GraphData *data, uint32_t stack);
void graphs_note_clone(const CUpti_GraphData *data);
/* 0 if it is not known. */
uint32_t graphs_stack_of(uint64_t node);
/* From the nodes that are made, and the records of each launch, the nodes of a usual launch. */
void graphs_count_node(void);
void graphs_count_record(uint32_t launch);
int64_t graphs_usual_nodes(void);

/* replays.c */
void replays_note_launch(uint32_t id, bool timed);
void replays_note_return(uint32_t id);
/* These two are for the thread that empties the buffers: each record of a graph, and each flush. */
void replays_note_record(uint32_t id);
void replays_settle(void);
/* Must the records stay on for now? The first time that is asked, the wait begins. */
bool replays_are_awaited(void);
bool replays_hold_records_on(void);
/* Has a graph been traced that was launched with the records off? It tells of each only once. */
bool replays_take_strays(void);

/* kernel_cache.c */
struct known_kernel {
	CUfunction function;
	const char *symbol;
	uint32_t loads;
	uint32_t label; /* 0 until somebody needs it */
	bool is_nccl;
};

/* For a driver's launch of that enum call_kind. It is valid until the thread's next. */
struct known_kernel *kernel_cache_find(uint16_t kind, const CUpti_CallbackData *data);
void kernel_cache_forget(void);

/* nccl.c */
bool nccl_is_kernel(const char *symbol);
/* From inside the launch of one of its kernels. NULL takes that back. */
void nccl_note_launch(const struct origin *origin);

/* pending.c. The first four are for any thread, and the rest for the one that reads buffers. */
void pending_note_launch(struct origin *origin);
void pending_lend(const uint8_t *bytes, size_t size);
bool pending_has_loans(void);
/* It changes as each flush begins. */
uint32_t pending_flushes(void);
/* Once it has been read. */
void pending_take_back(const uint8_t *bytes);
/* Before finished work is written. */
void pending_note_record(uint32_t id, bool in_graph);
/* For work that will not finish: gives it the flags and times of its launch, if that is announced.
 */
bool pending_take_over(uint32_t id, struct gpuprof_entry *entry);
void pending_before_flush(void);
void pending_after_flush(void);

/* work.c: the first is for any thread, and the rest for the one that empties the buffers. */
uint32_t work_kernel_label(const char *symbol);
/* Gives the id of its call, unless it is no record of work. It follows none of its pointers. */
bool work_identify(const CUpti_Activity *record, uint32_t *id, bool *in_graph);

void work_record(const CUpti_Activity *record, enum flush_kind flush);
/* Counts a record as lost if its times are impossible, and then returns false. */
bool work_check_times(uint64_t start, uint64_t end);
/* After each flush. */
void work_settle(void);

/* memory.c: likewise. */
void memory_note(const CUpti_ActivityMemory3 *record);
void memory_settle(void);

/* migrations.c: the first three are for any thread, and the rest likewise. */
/* Before the first managed memory, so that other programs pay nothing. Later calls do nothing. */
void migrations_start(void);
/* Once they have been started. */
void migrations_switch(bool on);
/* Looks whether recording is paused. */
void migrations_note_pause(void);
void migrations_note(const CUpti_ActivityUnifiedMemoryCounter2 *record);
void migrations_settle(void);

/* tracks.c: likewise. */
uint32_t track_of_stream(uint32_t ordinal, uint32_t context, uint32_t stream);
/* For a launch whose record, and so whose stream, has not come. */
uint32_t track_of_launches(uint32_t ordinal);
uint32_t track_of_memory(uint32_t ordinal);
uint32_t track_device(uint32_t ordinal);
/* The id of the text of the card's key. */
uint32_t track_device_key(uint32_t ordinal);

#pragma GCC visibility pop

#endif
