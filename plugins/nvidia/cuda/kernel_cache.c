/*
 * Remembers what a thread has launched, so that a launch need not read its kernel's long symbol.
 * The addresses of a kernel and its symbol can come to mean another, but only once more code is
 * loaded.
 */
#include "call_kinds.h"
#include "guest/hash.h"
#include "probe.h"

#define ROOM 64 /* each thread of the program gets this room */

static _Atomic uint32_t loads = 1;

void kernel_cache_forget(void)
{
	loads++;
}

static CUfunction function_of(uint16_t kind, const void *parameters)
{
	if (!parameters || !(kind & CALL_PLAIN_LAUNCH))
		return NULL;
	return kind & CALL_CONFIGURED ? ((const cuLaunchKernelEx_params *)parameters)->f
				      : ((const cuLaunchKernel_params *)parameters)->f;
}

NOINLINE static struct known_kernel *learn(struct known_kernel *known, CUfunction function,
					   const char *symbol)
{
	*known =
		(struct known_kernel){function, symbol, loads, 0, symbol && nccl_is_kernel(symbol)};
	return known;
}

struct known_kernel *kernel_cache_find(uint16_t kind, const CUpti_CallbackData *data)
{
	static THREAD_LOCAL struct known_kernel cache[ROOM];
	CUfunction function = function_of(kind, data->functionParams);
	const char *symbol = data->symbolName;
	struct known_kernel *known = &cache[hash_word(0, (uintptr_t)function) % ROOM];

	if (!function || known->function != function || known->symbol != symbol ||
	    known->loads != loads)
		return learn(known, function, symbol);
	return known;
}
