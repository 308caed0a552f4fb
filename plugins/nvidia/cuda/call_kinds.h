/* What a CUDA call does, from its name: callback numbers and their spellings vary by release. */
#ifndef NVIDIA_CUDA_CALL_KINDS_H
#define NVIDIA_CUDA_CALL_KINDS_H

#include <gpuprof/record.h>
#include <stdbool.h>
#include <stddef.h>

enum call_kind {
	CALL_MAIN = 1, /* recorded by default */
	CALL_ENQUEUES = 2,
	CALL_LAUNCHES = 4,
	CALL_SIZED = 8, /* its second parameter is a number of bytes */
	CALL_NO_STATUS = 16, /* what it returns is not its own outcome */
	CALL_RESUMES = 32,
	CALL_PAUSES = 64,
	CALL_CHEAP = 128, /* not worth a stack */
	CALL_MAKES_NODE = 256, /* in a graph: always, or while its stream is captured */
	CALL_MANAGES = 512, /* it allocates managed memory */
	CALL_COMMAND = 1024, /* a launch, a copy or a fill */
	CALL_LOADS = 16384, /* code or a context, whose kernels may take the addresses of others */
	CALL_WAITS = 32768,
	/* Of the driver's launches: */
	CALL_PLAIN_LAUNCH = 2048, /* it has the parameters of cuLaunchKernel */
	CALL_CONFIGURED = 4096, /* or with this too, those of cuLaunchKernelEx */
	CALL_PER_THREAD = 8192, /* its default stream is its thread's own */
};

#define CALL_KERNEL (CALL_MAIN | CALL_ENQUEUES | CALL_COMMAND | CALL_LAUNCHES | CALL_MAKES_NODE)
#define CALL_FORMS (CALL_PLAIN_LAUNCH | CALL_CONFIGURED | CALL_PER_THREAD)

/* The length of a name without suffixes such as _v2, _ptsz and _v7000. */
size_t call_name_length(const char *name);
uint16_t call_kind_of(const char *name);
/* After it, the card may wait for the host, another card or another process. */
bool call_lets_card_wait(const char *name);
/* Those of them by which it may reach the memory of another card. */
bool call_reaches_peers(const char *name);
enum gpuprof_role call_role_of(const char *name);
/* NULL for a code that is not a common one. */
const char *call_runtime_error(int code);

#endif
