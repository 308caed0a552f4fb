/* Locations in the program, as people write them. */
#ifndef HOST_PLACES_H
#define HOST_PLACES_H

#include "host/memory.h"

#include <gpuprof/record.h>

/* "train.py:35", or else "solve (libfoo.so)", or else "app+0x11d4". The caller frees it. */
NEVER_NULL char *location_place(const struct gpuprof_location *location);
/* With its function too: "step (train.py:35)". */
NEVER_NULL char *location_title(const struct gpuprof_location *location);

#endif
