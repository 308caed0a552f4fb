/* The built-in register sets. */
#ifndef I915_OA_SETS_H
#define I915_OA_SETS_H

#include <stdbool.h>
#include <stdint.h>

#define OA_FLEX_REGISTERS 7
#define EU_PERF_CNTL0 0xe458

/* As the kernel takes it. */
struct oa_register {
	uint32_t address, value;
};

enum oa_list {
	OA_MUX,
	OA_BOOLEAN,
	OA_FLEX,
	OA_LISTS,
};

struct oa_set {
	const char *name; /* Intel's */
	bool in_quarters; /* an EU event takes four counters, whose sum it is */
	struct {
		const struct oa_register *at;
		uint32_t count;
	} lists[OA_LISTS];
};

extern const struct oa_set oa_set_haswell, oa_set_broadwell, oa_set_cherryview, oa_set_skylake,
	oa_set_broxton, oa_set_cannon_lake, oa_set_ice_lake, oa_set_elkhart_lake, oa_set_gen12,
	oa_set_dg2;

/* Which of EU_PERF_CNTL0 to 6 is at this address, or -1. */
int oa_flex_index(uint32_t address);

#endif
