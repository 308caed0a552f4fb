/* The table of chipsets that have a known counter unit. */
#include "chipset.h"

#include <stddef.h>
#include <strings.h>

/* C51 (0x4E) is of this age too, and has no counter unit. */
static const struct chipset chipsets[] = {
	{"NV40", 0x40, 5, false},  {"NV41", 0x41, 5, false},  {"NV42", 0x42, 5, false},
	{"NV43", 0x43, 5, false},  {"NV44", 0x44, 4, false},  {"NV45", 0x45, 5, false},
	{"G72", 0x46, 4, false},   {"G70", 0x47, 5, false},   {"G71", 0x49, 5, false},
	{"NV44A", 0x4A, 5, false}, {"G73", 0x4B, 5, false},   {"MCP61", 0x4C, 4, false},
	{"MCP73", 0x63, 4, false}, {"MCP67", 0x67, 4, false}, {"MCP68", 0x68, 4, false},
	{"G80", 0x50, 5, false},   {"G84", 0x84, 8, true},    {"G86", 0x86, 8, true},
	{"G92", 0x92, 8, true},	   {"G94", 0x94, 8, true},    {"G96", 0x96, 8, true},
	{"G98", 0x98, 8, true},	   {"G200", 0xA0, 8, true},   {"MCP77", 0xAA, 7, true},
	{"MCP79", 0xAC, 7, true},  {"GT215", 0xA3, 8, true},  {"GT216", 0xA5, 8, true},
	{"GT218", 0xA8, 8, true},  {"MCP89", 0xAF, 8, true},  {0},
};

const struct chipset *chipset_by_id(uint32_t id)
{
	for (const struct chipset *chipset = chipsets; chipset->name; chipset++) {
		if (chipset->id == id)
			return chipset;
	}
	return NULL;
}

const struct chipset *chipset_by_name(const char *name)
{
	for (const struct chipset *chipset = chipsets; chipset->name; chipset++) {
		if (strcasecmp(chipset->name, name) == 0)
			return chipset;
	}
	return NULL;
}
