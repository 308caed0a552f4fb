/* Keeps the attributes of ranges until their spans are made. Most of them go to a file. */
#ifndef PIPELINE_RANGE_ATTRIBUTES_H
#define PIPELINE_RANGE_ATTRIBUTES_H

#include "capture/format/catalog.h"

/* All zeros is an empty one. */
struct range_attributes {
	byte_vec unsaved, loaded;
	uint64_t saved_size;
	int fd; /* once something is saved */
	int status; /* 0, or the -errno of the first failure to use the file */
};

struct attributes_place {
	uint64_t offset;
	uint32_t size, count;
};

struct attributes_place range_attributes_keep(struct range_attributes *kept,
					      struct catalog *catalog,
					      const struct gpuprof_record *edge);
/* Gives them to `span`, until the next call. */
void range_attributes_restore(struct range_attributes *kept, struct attributes_place place,
			      struct gpuprof_record *span);
void range_attributes_free(struct range_attributes *kept);

#endif
