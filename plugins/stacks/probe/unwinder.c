/*
 * Native stacks, through libunwind. It is loaded locally, since it also defines the functions that
 * throw C++ exceptions, and would otherwise take those over.
 */
#include "probe.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#define PAGE_MASK (~(uintptr_t)4095)
#define KERNEL_SIGSET_SIZE 8
/* A frame that seems larger lies on another stack, which may be gone by the next call. */
#define LARGEST_FRAME (1U << 20)

/* The header's names are macros for those that the library exports. */
#define QUOTE(name) #name
#define FIND(member, name) (unwind.member = dlsym(library, QUOTE(name)))

static struct {
	__typeof__(unw_backtrace) *backtrace;
	__typeof__(unw_tdep_getcontext) *get_context;
	__typeof__(unw_init_local) *begin;
	__typeof__(unw_step) *step;
	__typeof__(unw_get_reg) *get_register;
	__typeof__(unw_flush_cache) *flush;
	__typeof__(unw_get_accessors) *accessors;
	unw_addr_space_t *space;
	unw_accessors_t original;
} unwind;

static THREAD_LOCAL bool inside;
static THREAD_LOCAL uintptr_t readable_page;
static int (*next_pipe2)(int ends[2], int flags);

__attribute__((constructor)) static void find_pipe2(void)
{
	next_pipe2 = dlsym(RTLD_NEXT, "pipe2");
}

/*
 * libunwind tests addresses by writing them to a pipe, which it keeps open. The program would see
 * two more descriptors, and could close them and get those bytes in its own files.
 */
GPUPROF_EXPORT int pipe2(int ends[2], int flags)
{
	if (inside) {
		errno = EMFILE;
		return -1;
	}
	return next_pipe2 ? next_pipe2(ends, flags) : (int)syscall(SYS_pipe2, ends, flags);
}

/* The kernel reads the set before it refuses the operation, so this changes nothing. */
static bool is_readable(uintptr_t address)
{
	return address > ~PAGE_MASK &&
	       syscall(SYS_rt_sigprocmask, -1, address, NULL, KERNEL_SIGSET_SIZE) != 0 &&
	       errno == EINVAL;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
			 void *context)
{
	const bool known = (address & PAGE_MASK) == readable_page && address % sizeof(*value) == 0;

	/* The program may use the library too, even in a signal handler. */
	if (!inside || write)
		return unwind.original.access_mem(space, address, value, write, context);
	if (!(known && readable_page) && !is_readable(address))
		return -UNW_EINVAL;
	readable_page = address & PAGE_MASK;
	memcpy(value, (const void *)(uintptr_t)address, sizeof(*value));
	return 0;
}

bool unwinder_start(void)
{
	void *library = dlopen(UNWINDER, RTLD_NOW | RTLD_LOCAL);
	unw_context_t context;
	unw_cursor_t cursor;

	if (!library || !FIND(backtrace, unw_backtrace) ||
	    !FIND(get_context, unw_tdep_getcontext) || !FIND(begin, unw_init_local) ||
	    !FIND(step, unw_step) || !FIND(get_register, unw_get_reg) ||
	    !FIND(flush, unw_flush_cache) || !FIND(accessors, unw_get_accessors) ||
	    !FIND(space, unw_local_addr_space)) {
		recorder->warn("stacks have no native frames: %s", dlerror());
		return false;
	}
	inside = true;
	unwind.get_context(&context);
	unwind.begin(&cursor, &context);

	unw_accessors_t *accessors = unwind.accessors(*unwind.space);

	/* A child that was forked during set-up repeats it. */
	if (accessors->access_mem != access_memory)
		unwind.original = *accessors;
	__atomic_store_n(&accessors->access_mem, access_memory, __ATOMIC_RELEASE);
	inside = false;
	return true;
}

static bool is_last(const struct unwinding *how, const struct slot *slots, size_t count)
{
	return count == MOST_NATIVE_FRAMES ||
	       (count && how->to_interpreter && interpreter_has(slots[count - 1].address));
}

NOINLINE static size_t trace_by_steps(struct slot *slots, const struct unwinding *how)
{
	static _Atomic uint32_t flushed;
	static void *const nothing;
	unw_context_t context;
	unw_cursor_t cursor;
	unw_word_t address = 0, below = (uintptr_t)how->base, top = 0;
	size_t count = 0;

	if (flushed != how->era) {
		unwind.flush(*unwind.space, 0, 0);
		flushed = how->era;
	}
	if (unwind.get_context(&context) != 0 || unwind.begin(&cursor, &context) != 0)
		return 0;
	while (!is_last(how, slots, count) && unwind.step(&cursor) > 0 &&
	       unwind.get_register(&cursor, UNW_REG_IP, &address) == 0 && address &&
	       unwind.get_register(&cursor, UNW_REG_SP, &top) == 0) {
		/* A call leaves its return address just below the caller's frame. */
		const bool near = top - below - 1 < LARGEST_FRAME;

		if (!count && !near)
			continue;
		slots[count++] = (struct slot){(void *)(uintptr_t)address,
					       near ? (void *const *)(uintptr_t)top - 1 : &nothing};
		below = top;
	}
	return count;
}

static size_t trace_quickly(struct caller *caller, const struct unwinding *how)
{
	const size_t found = (size_t)unwind.backtrace(caller->addresses, MOST_NATIVE_FRAMES);
	size_t count = 0;

	for (; count < found && !is_last(how, caller->slots, count); count++)
		caller->slots[count].address = caller->addresses[count];
	/* libunwind now knows the outer frames too, so the end of their code must be noticed. */
	for (size_t i = count; i < found; i++)
		modules_locate(caller->addresses[i], &(bool){false});
	return count;
}

/* The quick way keeps each frame's size by its address for good, so unloading code ends its use. */
size_t unwinder_trace(struct caller *caller, const struct unwinding *how)
{
	inside = true;
	readable_page = 0;

	const size_t count = how->era || how->with_places ? trace_by_steps(caller->slots, how)
							  : trace_quickly(caller, how);

	inside = false;
	return count;
}
