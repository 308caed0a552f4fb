/*
 * Memory that is kept for good. A thread's first malloc has glibc reserve 64 MiB of address space,
 * which a program under `ulimit -v` may need for itself.
 */
#include "recorder/internal.h"

#include <errno.h>
#include <sys/mman.h>

#define BLOCK_SIZE (64U << 10)

static uint8_t *block;
static size_t used = BLOCK_SIZE;

static void *map(size_t size)
{
	const int saved = errno;
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	errno = saved;
	return memory == MAP_FAILED ? NULL : memory;
}

void *pool_take(size_t size, size_t alignment)
{
	size = (size + alignment - 1) / alignment * alignment;
	if (size > BLOCK_SIZE / 4)
		return map(size);
	used = (used + alignment - 1) / alignment * alignment;
	if (used + size > BLOCK_SIZE) {
		uint8_t *fresh = map(BLOCK_SIZE);

		if (!fresh)
			return NULL;
		block = fresh;
		used = 0;
	}
	used += size;
	return block + used - size;
}
