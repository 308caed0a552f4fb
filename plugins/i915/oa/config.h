/* The registers of an OA config: a built-in set, with the lists of the INI file in its place. */
#ifndef I915_OA_CONFIG_H
#define I915_OA_CONFIG_H

#include "../i915.h"
#include "sets.h"

#define OA_MAX_REGISTERS 2048
#define OA_UUID_SIZE 37

struct oa_config {
	uint32_t counts[OA_LISTS];
	struct oa_register lists[OA_LISTS][OA_MAX_REGISTERS];
};

/* `set` may be NULL, to check the options alone. */
int oa_config_read(struct oa_config *config, const struct oa_set *set,
		   const struct gpuprof_host *host, struct fault *fault);

/* The kernel takes configs with one UUID for equal, so it depends on every byte. */
void oa_config_uuid(const struct oa_config *config, char uuid[OA_UUID_SIZE]);

#endif
