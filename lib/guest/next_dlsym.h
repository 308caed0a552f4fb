/*
 * For a library that stands in for dlsym. RTLD_NEXT and RTLD_DEFAULT depend on the caller's return
 * address, so lookups that are not its own must leave through a tail call, whatever the
 * optimisation level. Include this first.
 */
#ifndef GUEST_NEXT_DLSYM_H
#define GUEST_NEXT_DLSYM_H

#if defined(__has_attribute) && __has_attribute(musttail)
#define TAIL_CALL __attribute__((musttail))
#else
#define TAIL_CALL
#pragma GCC optimize("O2", "optimize-sibling-calls")
#endif

#include "guest/macros.h"

#include <dlfcn.h>
#include <stdlib.h>

/* A sanitizer's runtime calls dlsym before it has set itself up. */
#define EARLY __attribute__((no_sanitize("address", "thread", "undefined")))

typedef void *(*dlsym_fn)(void *handle, const char *name);

/* Another preloaded library may stand in front of libc's too. */
static dlsym_fn _Atomic libc_dlsym, next_dlsym;

EARLY __attribute__((noinline, unused)) static void find_dlsym(void)
{
	static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17",
					       "GLIBC_2.0"};
	dlsym_fn found = NULL;

	for (size_t i = 0; !found && i < LENGTH(versions); i++)
		found = (dlsym_fn)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
	if (!found)
		abort();
	libc_dlsym = found;
	next_dlsym = (dlsym_fn)found(RTLD_NEXT, "dlsym");
}

#endif
