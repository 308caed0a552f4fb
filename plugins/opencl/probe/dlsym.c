/*
 * Stands in for dlsym.
 *
 * A program that opens the loader with dlopen looks its functions up on the handle, and would go
 * past a preloaded library. This dlsym hands it ours instead. Handles stay the real ones, and a
 * function that the loader lacks stays missing.
 */
#include "guest/next_dlsym.h"

#include "entrance.h"

#include <errno.h>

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

NOINLINE static void *find_call(void *handle, const char *name, const void *caller)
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
