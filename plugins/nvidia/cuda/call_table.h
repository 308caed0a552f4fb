/* The calls of the driver and the runtime that are recorded, by CUPTI's numbers. */
#ifndef NVIDIA_CUDA_CALL_TABLE_H
#define NVIDIA_CUDA_CALL_TABLE_H

#include "call_kinds.h"
#include "probe.h"

struct call {
	const char *name; /* NULL if it is not recorded */
	struct call *_Atomic wrapper; /* of a driver's launch: the runtime's that has made it */
	_Atomic uint32_t label; /* made on first use */
	uint16_t kind;
	bool is_drivers;
	bool is_kernel; /* its kind is CALL_KERNEL, in any form */
	bool lets_card_wait; /* such a call is heard even if it is not recorded */
	bool reaches_peers;
};

#pragma GCC visibility push(hidden)

/* Of the driver, and of the runtime. */
extern struct call call_table[2][MAX_CALLBACKS];

/* storms.c. The first is for a driver's launch that is made inside that of the runtime. */
void storms_note_wrapper(struct call *launch, struct call *wrapper);
/* For one that is inside no call that was heard. Returns the call to record it as. */
struct call *storms_note_bare_launch(struct call *launch);

#pragma GCC visibility pop

static inline bool call_table_lets_card_wait(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
	return domain == CUPTI_CB_DOMAIN_DRIVER_API && id < MAX_CALLBACKS &&
	       call_table[0][id].lets_card_wait;
}

static inline struct call *call_table_find(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
	const size_t row = domain - CUPTI_CB_DOMAIN_DRIVER_API;

	_Static_assert(CUPTI_CB_DOMAIN_RUNTIME_API == CUPTI_CB_DOMAIN_DRIVER_API + 1, "the rows");
	return row < LENGTH(call_table) && id < MAX_CALLBACKS && call_table[row][id].name
		       ? &call_table[row][id]
		       : NULL;
}

#endif
