/*
 * Keeps the blocks that CUPTI frees for its own next allocations. It frees thousands when it is
 * detached, and as holes in the heap they would slow the program's malloc from then on.
 *
 * Each is an ordinary block of malloc's, since CUPTI gives some to its callers to free. So any call
 * may also be passed on, and none waits for the lock, which a fork or a signal may have left held.
 */
#include "guest/imports.h"
#include "probe.h"

#include <gnu/lib-names.h>
#include <malloc.h>
#include <stdatomic.h>
#include <string.h>

/* The usable size of a block of glibc's is a multiple of UNIT, plus EXTRA. */
#define UNIT 16
#define EXTRA 8
/* There are this many size classes for each power of two. */
#define STEPS 8
#define DOUBLINGS 16
#define LARGEST_BLOCK ((size_t)UNIT * STEPS << DOUBLINGS)
/* Each class under 1 KiB has its own limit. The rest share one, and need 15 MB in CUPTI 13.0. */
#define SMALL_CLASSES 32
#define SMALL_LIMIT (1 << 20)
#define LARGE_LIMIT (20 << 20)

struct free_list {
	void *first; /* each block begins with the address of the next */
	size_t lent; /* it takes no more blocks back than this, so that others' do not pile up */
};

static atomic_flag lock = ATOMIC_FLAG_INIT;
static struct free_list lists[(DOUBLINGS + 1) * STEPS + 1];
static size_t kept_bytes[SMALL_CLASSES + 1];

static bool try_lock(void)
{
	return !atomic_flag_test_and_set_explicit(&lock, memory_order_acquire);
}

static void unlock(void)
{
	atomic_flag_clear_explicit(&lock, memory_order_release);
}

static size_t size_of_class(size_t index)
{
	const size_t doublings = MAX(index / STEPS, 1) - 1;

	return ((index - doublings * STEPS) << doublings) * UNIT + EXTRA;
}

/* The largest size class that fits in `size`, which must be at least EXTRA. */
static size_t class_within(size_t size)
{
	const size_t units = (size - EXTRA) / UNIT;
	const size_t doublings = (size_t)(63 - __builtin_clzll(MAX(units / STEPS, 1)));

	return doublings * STEPS + (units >> doublings);
}

/* Returns NULL if none is kept. It raises `size` to what a new block needs to be kept later. */
static void *take(size_t *size)
{
	if (*size > LARGEST_BLOCK || !try_lock())
		return NULL;

	const size_t index = class_within(MAX(*size, UNIT) - 1) + 1;
	struct free_list *list = &lists[index];
	void **block = list->first;

	*size = size_of_class(index);
	list->lent++;
	if (block) {
		list->first = *block;
		kept_bytes[MIN(index, SMALL_CLASSES)] -= *size;
		/* Each launch takes a small block, and the next was freed on another processor. */
		PREFETCH_FOR_WRITING(list->first);
		PREFETCH_FOR_WRITING((uintptr_t)list->first + *size - 1);
	}
	unlock();
	return block;
}

static bool keep(void **block)
{
	size_t index = class_within(malloc_usable_size(block));

	if (index >= LENGTH(lists) || !try_lock())
		return false;
	/* malloc gives a unit too many where the rest of a hole would be useless. */
	if (index && index <= (size_t)2 * STEPS && !lists[index].lent)
		index--;

	struct free_list *list = &lists[index];
	size_t *kept = &kept_bytes[MIN(index, SMALL_CLASSES)];
	const size_t with_it = *kept + size_of_class(index);
	const bool keeps =
		list->lent && with_it <= (index < SMALL_CLASSES ? SMALL_LIMIT : LARGE_LIMIT);

	list->lent -= list->lent > 0;
	if (keeps) {
		*block = list->first;
		list->first = block;
		*kept = with_it;
	}
	unlock();
	return keeps;
}

static void *our_malloc(size_t size)
{
	void *block = take(&size);

	return block ? block : malloc(size);
}

static void *our_calloc(size_t count, size_t each)
{
	size_t size = 0;

	if (__builtin_mul_overflow(count, each, &size))
		return calloc(count, each);

	void *block = take(&size);

	return block ? memset(block, 0, count * each) : calloc(1, size);
}

static char *our_strdup(const char *text)
{
	const size_t size = strlen(text) + 1;
	char *copy = our_malloc(size);

	return copy ? memcpy(copy, text, size) : NULL;
}

static void our_free(void *block)
{
	if (block && !keep(block))
		free(block);
}

static void replace(const struct import *import, void *context)
{
	static const struct {
		const char *name;
		void *function;
	} ours[] = {{"malloc", our_malloc},
		    {"calloc", our_calloc},
		    {"strdup", our_strdup},
		    {"free", our_free}};

	for (size_t i = 0; i < LENGTH(ours); i++) {
		if (strcmp(import->name, ours[i].name) == 0)
			import_replace(import, *import->slot, ours[i].function);
	}
}

static int replace_in_cupti(struct dl_phdr_info *library, size_t size, void *context)
{
	if (library_holds(library, (const void *)cupti.cuptiGetVersion))
		imports_each(library, replace, NULL);
	return 0;
}

static void note_malloc(const struct import *import, void *called)
{
	if (strcmp(import->name, "malloc") == 0)
		*(void **)called = *import->slot;
}

/* `&malloc` can be a stub in the executable, as in Python. Our import has the real function. */
static int find_our_malloc(struct dl_phdr_info *library, size_t size, void *called)
{
	if (library_holds(library, lists))
		imports_each(library, note_malloc, called);
	return 0;
}

void cupti_heap_start(void)
{
	void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), *called = NULL;

	dl_iterate_phdr(find_our_malloc, &called);
	/* Another allocator has other sizes, and may lack malloc_usable_size. */
	if (libc && called == dlsym(libc, "malloc"))
		dl_iterate_phdr(replace_in_cupti, NULL);
}
