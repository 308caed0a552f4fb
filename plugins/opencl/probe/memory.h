/* How many bytes a command moves, and in which direction. */
#ifndef PROBE_MEMORY_H
#define PROBE_MEMORY_H

#include "work.h"

#pragma GCC visibility push(hidden)

uint64_t region_bytes(const size_t *region);
uint64_t image_bytes(cl_mem image, const size_t *region);
uint64_t objects_bytes(cl_uint count, const cl_mem *objects);

/* An unmap is given only the pointer. Both return the mapping's size. */
uint64_t mapping_add(const void *pointer, uint64_t size);
uint64_t mapping_remove(const void *pointer);

/* Memory from clSVMAlloc counts as the device's, and so does Intel's device and shared memory. */
void svm_add(const void *pointer, uint64_t size);
uint64_t svm_remove(const void *pointer);
/* For clEnqueueSVMFree, which leaves the freeing to `callback` if there is one. Returns 0 bytes. */
uint64_t svm_remove_all(cl_uint count, void *const *pointers, svm_free_fn callback);
uint64_t svm_bytes(cl_uint count, const void *const *pointers, const size_t *sizes);
enum work_kind svm_direction(const void *to, const void *from);

void memory_after_fork(void);

#pragma GCC visibility pop

#endif
