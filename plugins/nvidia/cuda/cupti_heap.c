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
#include <string.h>

/* glibc's blocks have a whole number of units, and can use the next one's first word too. */
#define UNIT 16
#define OVERHANG 8
/* The sizes of the shelves double in this many steps. */
#define STEPS 8
#define DOUBLINGS 16
#define LARGEST_BLOCK ((size_t)UNIT * STEPS << DOUBLINGS)
#define LARGEST_SMALL_BLOCK 4096
/* For small blocks, and again for large ones, of which CUPTI 13.0 has 15 MB. */
#define MOST_KEPT_BYTES (20 << 20)

struct shelf {
	void *first; /* each block begins with the address of the next */
	size_t room; /* for as many as were asked for, so that others' blocks do not pile up */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct shelf shelves[(DOUBLINGS + 1) * STEPS + 1];
static size_t kept_bytes[2];

static size_t size_of_shelf(size_t number)
{
	const size_t doublings = MAX(number / STEPS, 1) - 1;

	return ((number - doublings * STEPS) << doublings) * UNIT + OVERHANG;
}

/* The last whose size is at most this, which is at least OVERHANG. */
static size_t shelf_within(size_t size)
{
	const size_t units = (size - OVERHANG) / UNIT;
	const size_t doublings = (size_t)(63 - __builtin_clzll(MAX(units / STEPS, 1)));

	return doublings * STEPS + (units >> doublings);
}

static size_t *kept_bytes_for(size_t size)
{
	return &kept_bytes[size > LARGEST_SMALL_BLOCK];
}

/* Returns NULL if none is kept. It raises `size` to what a new block needs to be kept later. */
static void *take(size_t *size)
{
	if (*size > LARGEST_BLOCK || pthread_mutex_trylock(&lock) != 0)
		return NULL;

	const size_t number = shelf_within(MAX(*size, UNIT) - 1) + 1;
	struct shelf *shelf = &shelves[number];
	void **block = shelf->first;

	*size = size_of_shelf(number);
	shelf->room++;
	if (block) {
		shelf->first = *block;
		*kept_bytes_for(*size) -= *size;
	}
	pthread_mutex_unlock(&lock);
	return block;
}

static bool keep(void **block)
{
	const size_t number = shelf_within(malloc_usable_size(block));

	if (number >= LENGTH(shelves) || pthread_mutex_trylock(&lock) != 0)
		return false;

	struct shelf *shelf = &shelves[number];
	const size_t size = size_of_shelf(number);
	const bool keeps = shelf->room && *kept_bytes_for(size) + size <= MOST_KEPT_BYTES;

	shelf->room -= shelf->room > 0;
	if (keeps) {
		*block = shelf->first;
		shelf->first = block;
		*kept_bytes_for(size) += size;
	}
	pthread_mutex_unlock(&lock);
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

/* Its address would not tell: in Python, that is a stub of the executable's. */
static int find_our_malloc(struct dl_phdr_info *library, size_t size, void *called)
{
	if (library_holds(library, shelves))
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
