/* The table of chipsets that have a known counter unit. */
#include "chipset.h"

#include <stddef.h>
#include <strings.h>

/* ZERO is the first of the trailer, the signals that every domain ends with. */
static const uint8_t g84[] = {0x4C, 0xEC, 0x8C, 0x2C, 0x4C, 0x4C, 0xAC, 0xEC};
static const uint8_t g86[] = {0x4C, 0xEC, 0x8C, 0x2C, 0x4C, 0x4C, 0xAC, 0xCC};
static const uint8_t g98[] = {0x4C, 0xEC, 0x8C, 0x2C, 0x4C, 0x6C, 0xAC, 0xAC};
static const uint8_t g200[] = {0x6C, 0xEC, 0xEC, 0x2C, 0x6C, 0x6C, 0xAC, 0x8C};
static const uint8_t mcp77[] = {0x8C, 0xEC, 0xEC, 0x2C, 0x0C, 0xAC, 0xAC};
static const uint8_t gt215[] = {0xEC, 0xEC, 0xCC, 0x2C, 0x6C, 0x6C, 0xCC, 0xEC};
static const uint8_t gt218[] = {0xEC, 0xEC, 0xCC, 0x2C, 0x6C, 0x6C, 0xCC, 0xCC};
static const uint8_t mcp89[] = {0x8C, 0xEC, 0xCC, 0x2C, 0xEC, 0x6C, 0xEC, 0xEC};

/* C51 (0x4E) is of this age too, and has no counter unit. */
static const struct chipset chipsets[] = {
	{"NV40", 0x40, 5},	   {"NV41", 0x41, 5},	      {"NV42", 0x42, 5},
	{"NV43", 0x43, 5},	   {"NV44", 0x44, 4},	      {"NV45", 0x45, 5},
	{"G72", 0x46, 4},	   {"G70", 0x47, 5},	      {"G71", 0x49, 5},
	{"NV44A", 0x4A, 5},	   {"G73", 0x4B, 5},	      {"MCP61", 0x4C, 4},
	{"MCP73", 0x63, 4},	   {"MCP67", 0x67, 4},	      {"MCP68", 0x68, 4},
	{"G80", 0x50, 5},	   {"G84", 0x84, 8, g84},     {"G86", 0x86, 8, g86},
	{"G92", 0x92, 8, g84},	   {"G94", 0x94, 8, g84},     {"G96", 0x96, 8, g84},
	{"G98", 0x98, 8, g98},	   {"G200", 0xA0, 8, g200},   {"MCP77", 0xAA, 7, mcp77},
	{"MCP79", 0xAC, 7, mcp77}, {"GT215", 0xA3, 8, gt215}, {"GT216", 0xA5, 8, gt215},
	{"GT218", 0xA8, 8, gt218}, {"MCP89", 0xAF, 8, mcp89}, {0},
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
