/* [core] own_code, which both the packer and a report apply. */
#ifndef CAPTURE_FORMAT_OWN_CODE_H
#define CAPTURE_FORMAT_OWN_CODE_H

#include <gpuprof/record.h>

/* The location's flags, with GPUPROF_LOCATION_OWN as `paths` has it. NULL leaves the guess. */
uint32_t own_code_flags(const struct gpuprof_location *location, const char *paths);

#endif
