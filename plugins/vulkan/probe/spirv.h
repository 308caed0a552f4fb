/* What a shader's SPIR-V says of its name and of the size of its work-groups. */
#ifndef PROBE_SPIRV_H
#define PROBE_SPIRV_H

#include "../backend.h"

#define NOT_SPECIALISED UINT32_MAX

struct shader {
	uint64_t hash;
	char file[64]; /* of its source, without the folder; empty if it was compiled without -g */
	uint32_t block[3]; /* zeros if it is not known, as with several entry points */
	uint32_t block_ids[3]; /* of the constants that can replace those, or NOT_SPECIALISED */
};

#pragma GCC visibility push(hidden)

/* The code may be anything. */
struct shader shader_read(const uint32_t *code, size_t bytes);
void shader_block(const struct shader *shader, const VkSpecializationInfo *constants,
		  uint32_t block[3]);

#pragma GCC visibility pop

#endif
