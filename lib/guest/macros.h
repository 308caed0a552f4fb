/* Small macros that probes, plugins and the core all use. */
#ifndef GUEST_MACROS_H
#define GUEST_MACROS_H

#include <stddef.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define NOINLINE __attribute__((noinline))
#define NEVER_NULL __attribute__((returns_nonnull))
/* Reaching it never allocates, or takes the dynamic linker's lock. Keep such variables small. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* For x86-64 in general, the compiler's own only fetches a line for reading. */
#ifdef __x86_64__
#define PREFETCH_FOR_WRITING(address) __asm__("prefetchw (%0)" : : "r"(address))
#else
#define PREFETCH_FOR_WRITING(address) __builtin_prefetch((const void *)(address), 1)
#endif

/* The exit status of a subcommand that was used wrongly. */
#define EXIT_USAGE 2

/*
 * A growing array; all zeros is an empty one. host/memory.h grows it on the heap, and guest/arena.h
 * in an arena. These macros and theirs evaluate `vec` more than once.
 */
#define VEC(type) \
	struct { \
		__typeof__(type) *at; \
		size_t count, room; \
	}

#define vec_each(item, vec) \
	for (__typeof__(*(vec)->at) *(item) = (vec)->at; \
	     (item) && (item) < (vec)->at + (vec)->count; (item)++)

#endif
