/* The name and the attributes of a range. */
#ifndef NVIDIA_CUDA_RANGE_NAMES_H
#define NVIDIA_CUDA_RANGE_NAMES_H

#include "guest/name_fields.h"

#include <gpuprof/recorder.h>

#define RANGE_NAME_SIZE 1024

struct range_name {
	struct gpuprof_entry entry; /* with its name and attributes, which may point in here */
	struct gpuprof_entry_attribute attributes[NAME_FIELDS];
	char text[RANGE_NAME_SIZE];
};

/* Makes "DOMAIN:MESSAGE", with a framework's suffix moved to attributes. Either may be NULL. */
void range_name_make(struct range_name *name, const char *domain, const char *message);

#endif
