/*
 * Stands in for dlsym.
 *
 * A program that opens the loader with dlopen looks its functions up on the handle, and would go
 * past a preloaded library. This dlsym hands it ours instead. Handles stay the real ones, and a
 * function that the loader lacks stays missing.
 *
 * RTLD_NEXT and RTLD_DEFAULT depend on the caller's return address, so all other lookups must
 * leave through a tail call, whatever the optimisation level.
 */
#if defined(__has_attribute) && __has_attribute(musttail)
#define TAIL_CALL __attribute__((musttail))
#else
#define TAIL_CALL
#pragma GCC optimize("O2", "optimize-sibling-calls")
#endif

#include "entrance.h"

#include <errno.h>

/* A sanitizer's runtime calls dlsym before it has set itself up. */
#define EARLY __attribute__((no_sanitize("address", "thread", "undefined")))

typedef void *(*dlsym_fn)(void *handle, const char *name);

static dlsym_fn _Atomic libc_dlsym, next_dlsym;

EARLY __attribute__((noinline)) static void find_dlsym(void)
{
	static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17",
					       "GLIBC_2.0"};
	dlsym_fn found = NULL;

	for (size_t i = 0; !found && i < sizeof(versions) / sizeof(versions[0]); i++)
		found = (dlsym_fn)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
	if (!found)
		abort();
	libc_dlsym = found;
	/* One of the user's own preloads may stand in front of it too. */
	next_dlsym = (dlsym_fn)found(RTLD_NEXT, "dlsym");
}

void *real_dlsym(void *handle, const char *name)
{
	if (!next_dlsym)
		find_dlsym();
	return libc_dlsym(handle, name);
}

__attribute__((noinline)) static void *find_in_handle(void *handle, const char *name)
{
	void *address = next_dlsym(handle, name);
	const enum call_number call = call_named(name);

	if (!address || call == CALL_COUNT || !is_in_loader(address))
		return address;

	const int saved = errno;

	address = entrance_redirect(call, address);
	dlerror();
	errno = saved;
	return address;
}

EARLY GPUPROF_EXPORT void *dlsym(void *handle, const char *name)
{
	if (!next_dlsym)
		find_dlsym();

	const bool ours =
		handle != RTLD_NEXT && handle != RTLD_DEFAULT && name[0] == 'c' && name[1] == 'l';
	const dlsym_fn chosen = ours ? find_in_handle : next_dlsym;

	TAIL_CALL return chosen(handle, name);
}
