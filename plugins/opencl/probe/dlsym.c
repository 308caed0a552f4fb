/*
 * Stands in for dlsym.
 *
 * A program that opens the loader with dlopen looks its functions up on the handle, and would go
 * past a preloaded library. This dlsym hands it ours instead. Handles stay the real ones, and a
 * function that the loader lacks stays missing.
 *
 * RTLD_NEXT and RTLD_DEFAULT depend on the caller's return address, so lookups that are not ours
 * must leave through a tail call, whatever the optimisation level.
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

	for (size_t i = 0; !found && i < LENGTH(versions); i++)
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

void *libc_dlsym_address(void)
{
	return (void *)libc_dlsym;
}

static void *redirect(enum call_number call, void *address)
{
	const int saved = errno;

	address = entrance_redirect(call, address);
	dlerror();
	errno = saved;
	return address;
}

/* The rest of these return NULL for what is not a loader's function. */
static void *find_in_handle(void *handle, enum call_number call)
{
	void *address = next_dlsym(handle, call_names[call]);

	return address && is_in_loader(address) ? address : NULL;
}

/* If the global scope and the caller's own differ, only the linker knows which comes first. */
static void *find_by_default(const void *caller, enum call_number call)
{
	void *own = find_own_loader(caller, call);
	void *first = real_dlsym(RTLD_DEFAULT, call_names[call]);

	if (!first)
		return own;
	return (!own || own == first) && first == find_function(RTLD_NEXT, call_names[call]) ? first
											     : NULL;
}

/* From any other library, the call has been through us already. */
static void *find_next(const void *caller, enum call_number call)
{
	return is_in_executable(caller) ? find_function(RTLD_NEXT, call_names[call]) : NULL;
}

__attribute__((noinline)) static void *find_call(void *handle, const char *name, const void *caller)
{
	const enum call_number call = call_named(name);

	if (call == CALL_COUNT)
		return NULL;

	void *address = handle == RTLD_DEFAULT ? find_by_default(caller, call)
			: handle == RTLD_NEXT  ? find_next(caller, call)
					       : find_in_handle(handle, call);

	return address ? redirect(call, address) : NULL;
}

EARLY static void *own_dlsym(void *handle, const char *name)
{
	if (!next_dlsym)
		find_dlsym();
	if (handle != RTLD_NEXT && handle != RTLD_DEFAULT)
		rebind_new_libraries();

	void *ours =
		is_call_name(name) ? find_call(handle, name, __builtin_return_address(0)) : NULL;
	const dlsym_fn other = next_dlsym;

	if (ours)
		return ours;
	TAIL_CALL return other(handle, name);
}

GPUPROF_EXPORT void *dlsym(void *handle, const char *name) __attribute__((alias("own_dlsym")));

void *own_dlsym_address(void)
{
	return (void *)own_dlsym;
}
