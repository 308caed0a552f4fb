/* What a CUDA call does, from its name: callback numbers and their spellings vary by release. */
#ifndef NVIDIA_CUDA_CALL_KINDS_H
#define NVIDIA_CUDA_CALL_KINDS_H

#include <stddef.h>
#include <stdint.h>

enum role {
	ROLE_MAIN = 1, /* recorded by default */
	ROLE_ENQUEUES = 2,
	ROLE_LAUNCHES = 4,
	ROLE_SIZED = 8, /* its second parameter is a number of bytes */
	ROLE_NO_STATUS = 16, /* what it returns is not its own outcome */
	ROLE_RESUMES = 32,
	ROLE_PAUSES = 64,
};

/* The length of a name without suffixes such as _v2, _ptsz and _v7000. */
size_t role_name_length(const char *name);
uint8_t role_of(const char *name);
/* NULL for a code that is not a common one. */
const char *role_runtime_error(int code);

#endif
