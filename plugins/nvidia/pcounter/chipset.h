/* The chipsets whose counter unit we know. Their ids do not follow their generations. */
#ifndef PCOUNTER_CHIPSET_H
#define PCOUNTER_CHIPSET_H

#include <stdbool.h>
#include <stdint.h>

struct chipset {
	const char *name;
	uint32_t id, domains;
	/* From G84: for each domain, the signal that is never set. Otherwise NULL. */
	const uint8_t *zeros;
};

/* Otherwise only PGRAPH can end a counting period. */
static inline bool chipset_swaps_by_pre_op(const struct chipset *chipset)
{
	return chipset->zeros;
}

/* NULL for any other. */
const struct chipset *chipset_by_id(uint32_t id);
const struct chipset *chipset_by_name(const char *name);

#endif
