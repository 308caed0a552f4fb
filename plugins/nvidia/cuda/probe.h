/*
 * The CUDA probe. Calls are timed by the recorder, in CUPTI's callbacks, so they are safe at once
 * and know their ranges. Device work comes later, in CUPTI's buffers, and finds its call by id.
 */
#ifndef NVIDIA_CUDA_PROBE_H
#define NVIDIA_CUDA_PROBE_H

#include "../source.h"
#include "guest/origins.h"
#include "guest/threads.h"
#include "trace.h"

#include <gpuprof/recorder.h>

/*
 * CUPTI returns a buffer only when all of its work has finished, so a small one loses less in a
 * crash. This holds 300 kernels. Each buffer costs the launching thread about 70 us.
 */
#define BUFFER_SIZE (65536 - 64)

/* inject.c */
extern const struct gpuprof_recorder *recorder;
/* False before CUDA starts, and in a forked child, where CUDA does not work. */
extern _Atomic bool tracing;
/* Sets `recorder`. Another library's constructor may start CUDA before the probe's has run. */
bool probe_attach(void);

/* calls.c */
void CUPTIAPI calls_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
			     const void *data);
CUptiResult calls_enable(CUpti_SubscriberHandle subscriber, bool all);

/* activity_buffers.c: lends CUPTI its buffers, and empties them from a thread of its own. */
void CUPTIAPI buffers_lend(uint8_t **bytes, size_t *size, size_t *most_records);
void CUPTIAPI buffers_take_back(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
				size_t used);
bool buffers_start(void);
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

/* nccl.c */
bool nccl_is_kernel(const char *symbol);
/* From inside the launch of one of its kernels. NULL takes that back. */
void nccl_note_launch(const struct origin *origin);

/* pending.c. The first two are for any thread, and the rest for the one that empties the buffers.
 */
void pending_note_launch(struct origin *origin);
void pending_lend(const uint8_t *bytes);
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

/* A `forced` record was taken whether or not its work had finished. */
void work_record(const CUpti_Activity *record, bool forced);
/* Counts a record as lost if its times are impossible, and then returns false. */
bool work_check_times(uint64_t start, uint64_t end);
/* After each flush. */
void work_settle(void);

/* memory.c: likewise. */
void memory_note(const CUpti_ActivityMemory3 *record);
void memory_settle(void);

/* migrations.c: the first two are for any thread, and the rest likewise. */
/* Before the first managed memory, so that other programs pay nothing. Later calls do nothing. */
void migrations_start(void);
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

#endif
