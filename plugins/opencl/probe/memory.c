/* Tracks mappings and shared memory, for the size and direction of transfers. */
#include "memory.h"

#include "probe.h"

#include <pthread.h>
#include <search.h>

struct extent {
	uintptr_t start;
	uint64_t size;
	struct extent *earlier; /* a pointer can be mapped several times */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *mappings, *allocations; /* trees of struct extent */

uint64_t region_bytes(const size_t *region)
{
	return region ? (uint64_t)region[0] * region[1] * region[2] : 0;
}

uint64_t image_bytes(cl_mem image, const size_t *region)
{
	size_t element = 0;

	next.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof(element), &element, NULL);
	return element * region_bytes(region);
}

uint64_t objects_bytes(cl_uint count, const cl_mem *objects)
{
	uint64_t total = 0;

	for (cl_uint i = 0; objects && i < count; i++) {
		size_t size = 0;

		next.clGetMemObjectInfo(objects[i], CL_MEM_SIZE, sizeof(size), &size, NULL);
		total += size;
	}
	return total;
}

static int by_start(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* `left` is the key, a single address. */
static int by_containment(const void *left, const void *right)
{
	const struct extent *key = left, *extent = right;

	return key->start - extent->start < extent->size ? 0 : by_start(left, right);
}

static void add_extent(void **tree, const void *pointer, uint64_t size)
{
	struct extent *extent = malloc(sizeof(*extent));

	if (!extent)
		return;
	*extent = (struct extent){(uintptr_t)pointer, size, NULL};
	pthread_mutex_lock(&lock);

	struct extent **found = tsearch(extent, tree, by_start);

	if (found && *found != extent) {
		extent->earlier = *found;
		*found = extent;
	}
	pthread_mutex_unlock(&lock);
	if (!found)
		free(extent);
}

static uint64_t remove_extent(void **tree, const void *pointer)
{
	const struct extent key = {.start = (uintptr_t)pointer};

	pthread_mutex_lock(&lock);

	struct extent **found = tfind(&key, tree, by_start);
	struct extent *extent = found ? *found : NULL;
	const uint64_t size = extent ? extent->size : 0;

	if (extent && extent->earlier)
		*found = extent->earlier;
	else if (extent)
		tdelete(&key, tree, by_start);
	pthread_mutex_unlock(&lock);
	free(extent);
	return size;
}

uint64_t mapping_add(const void *pointer, uint64_t size)
{
	add_extent(&mappings, pointer, size);
	return size;
}

uint64_t mapping_remove(const void *pointer)
{
	return remove_extent(&mappings, pointer);
}

void svm_add(const void *pointer, uint64_t size)
{
	add_extent(&allocations, pointer, size);
}

uint64_t svm_remove(const void *pointer)
{
	return remove_extent(&allocations, pointer);
}

uint64_t svm_remove_all(cl_uint count, void *const *pointers, svm_free_fn callback)
{
	for (cl_uint i = 0; pointers && !callback && i < count; i++)
		svm_remove(pointers[i]);
	return 0;
}

/* Of the allocation that `pointer` is in; 0 if it is in none. */
static uint64_t allocation_size(const void *pointer)
{
	const struct extent key = {.start = (uintptr_t)pointer};

	pthread_mutex_lock(&lock);

	struct extent *const *found = tfind(&key, &allocations, by_containment);
	const uint64_t size = found ? (*found)->size : 0;

	pthread_mutex_unlock(&lock);
	return size;
}

uint64_t svm_bytes(cl_uint count, const void *const *pointers, const size_t *sizes)
{
	uint64_t total = 0;

	for (cl_uint i = 0; pointers && i < count; i++)
		total += sizes && sizes[i] ? sizes[i] : allocation_size(pointers[i]);
	return total;
}

enum work_kind svm_direction(const void *to, const void *from)
{
	if (allocation_size(to))
		return allocation_size(from) ? WORK_D2D : WORK_H2D;
	return allocation_size(from) ? WORK_D2H : WORK_H2H;
}

/* Another thread may have been changing the trees. */
void memory_after_fork(void)
{
	pthread_mutex_init(&lock, NULL);
	mappings = allocations = NULL;
}
