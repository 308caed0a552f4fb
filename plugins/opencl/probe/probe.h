/*
 * A call passes through these tables, each made of the one after it with some entries replaced:
 *
 *   entrance -> outer -> timed -> inner -> next (hooks, then the loader)
 *
 * `outer` collects finished commands after waits, outside the call's measured time.
 * `inner` changes what the runtime is asked and what it answers, to keep profiling unseen.
 */
#ifndef PROBE_PROBE_H
#define PROBE_PROBE_H

#include "calls.h"
#include "guest/budget.h"
#include "guest/clock.h"
#include "guest/macros.h"
#include "guest/threads.h"

#include <gpuprof/recorder.h>

#define TABLE_SLOTS (sizeof(cl_icd_dispatch) / sizeof(void *))

#pragma GCC visibility push(hidden)

extern const struct gpuprof_recorder *recorder;
extern cl_icd_dispatch outer, inner, next;
extern const cl_icd_dispatch timed;
/* Entries that fail as the function of a runtime without it would. */
extern const cl_icd_dispatch missing;
extern const char *const call_names[ALL_CALL_COUNT];
extern const uint8_t call_slots[CALL_COUNT];
/* Among a loader's functions; CALL_COUNT if there is none. */
enum call_number call_named(const char *name);

/*
 * chain.c. chain_load opens the recorder and the hooks, so call it with no lock held; it returns
 * false outside gpuprof. chain_connect sets the end of the chain, on one thread at a time.
 */
bool chain_load(void);
void chain_connect(const cl_icd_dispatch *runtime);
/* Gives `table` each entry of `from` that is not NULL, and otherwise that of `fallback`. */
void table_merge(cl_icd_dispatch *table, const cl_icd_dispatch *from,
		 const cl_icd_dispatch *fallback);

/* timed.c */
extern struct budget budget;
void timed_start(void);
/* waits.c and hide_profiling.c: the replaced entries. */
extern const cl_icd_dispatch outer_overrides, inner_overrides;
/* builds.c: these two of `outer` time the call themselves. */
cl_int build_program(cl_program program, cl_uint device_count, const cl_device_id *devices,
		     const char *options, program_fn notify, void *data);
cl_int compile_program(cl_program program, cl_uint device_count, const cl_device_id *devices,
		       const char *options, cl_uint header_count, const cl_program *headers,
		       const char **header_names, program_fn notify, void *data);
/* errors.c: the recorder's id for the error's name. */
uint32_t error_status(cl_int error);
/* The same for an event's status. The command is `gated` if its queue has had a wait list. */
uint32_t error_of_command(cl_int status, bool gated);
void error_note_cancellation(cl_int status);
bool error_any_cancellation(void);

#pragma GCC visibility pop

static inline void **table_slot(const cl_icd_dispatch *table, size_t slot)
{
	return (void **)table + slot;
}

#endif
