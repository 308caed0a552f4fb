/* How the probe, the sampler and the resolver name the files that hold machine code. */
#ifndef STACKS_LOCATIONS_H
#define STACKS_LOCATIONS_H

#include <fnmatch.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The module of code that no file holds, such as a just-in-time compiler's. */
#define NO_FILE "[generated code]"
#define LONGEST_BUILD_ID 32
#define BUILD_ID_TEXT (2 * LONGEST_BUILD_ID + 1)

static inline bool is_gpuprofs_module(const char *path)
{
	return fnmatch("*/libgpuprof-recorder.so", path, 0) == 0 ||
	       fnmatch("*-probe.so", path, 0) == 0;
}

static inline void build_id_text(const uint8_t *id, size_t size, char text[BUILD_ID_TEXT])
{
	for (size_t i = 0; i < 2 * size && size <= LONGEST_BUILD_ID; i++)
		*text++ = "0123456789abcdef"[id[i / 2] >> (i % 2 ? 0 : 4) & 15];
	*text = '\0';
}

#endif
