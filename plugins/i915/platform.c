/* The table of Intel GPUs by PCI device id. */
#include "platform.h"

#include "i915.h"

static const struct {
	uint16_t ranges[4][2]; /* of PCI device ids, first and last */
	struct platform platform;
} platforms[] = {
	{{{0x0102, 0x0126}}, {"Sandy Bridge", "6", OA_LAYOUT_NONE, 0, 12500000, NULL}},
	{{{0x0152, 0x016a}}, {"Ivy Bridge", "7", OA_LAYOUT_NONE, 0, 12500000, NULL}},
	{{{0x0f30, 0x0f33}}, {"Bay Trail", "7", OA_LAYOUT_NONE, 0, 12500000, NULL}},
	{{{0x0402, 0x042e}, {0x0a02, 0x0a2e}, {0x0c02, 0x0c2e}, {0x0d02, 0x0d2e}},
	 {"Haswell", "7.5", OA_LAYOUT_HASWELL, 7, 12500000, &oa_set_haswell}},
	{{{0x1602, 0x163e}}, {"Broadwell", "8", OA_LAYOUT_GEN8, 7, 12500000, &oa_set_broadwell}},
	{{{0x22b0, 0x22b3}}, {"Cherryview", "8", OA_LAYOUT_GEN8, 7, 12500000, &oa_set_cherryview}},
	{{{0x1902, 0x193d}}, {"Skylake", "9", OA_LAYOUT_GEN8, 7, 12000000, &oa_set_skylake}},
	{{{0x0a84, 0x0a84}, {0x1a84, 0x1a85}, {0x5a84, 0x5a85}},
	 {"Broxton", "9", OA_LAYOUT_GEN8, 6, 19200000, &oa_set_broxton}},
	{{{0x3184, 0x3185}}, {"Gemini Lake", "9", OA_LAYOUT_GEN8, 6, 19200000, &oa_set_broadwell}},
	{{{0x5902, 0x593b}, {0x87c0, 0x87c0}},
	 {"Kaby Lake", "9", OA_LAYOUT_GEN8, 7, 12000000, &oa_set_skylake}},
	{{{0x3e90, 0x3ea9}, {0x87ca, 0x87ca}},
	 {"Coffee Lake", "9", OA_LAYOUT_GEN8, 7, 12000000, &oa_set_skylake}},
	{{{0x9b21, 0x9bf6}}, {"Comet Lake", "9", OA_LAYOUT_GEN8, 7, 12000000, &oa_set_skylake}},
	{{{0x5a40, 0x5a5c}}, {"Cannon Lake", "10", OA_LAYOUT_GEN8, 7, 0, &oa_set_cannon_lake}},
	{{{0x8a50, 0x8a71}}, {"Ice Lake", "11", OA_LAYOUT_GEN8, 7, 0, &oa_set_ice_lake}},
	{{{0x4541, 0x4571}}, {"Elkhart Lake", "11", OA_LAYOUT_GEN8, 7, 0, &oa_set_elkhart_lake}},
	{{{0x4e51, 0x4e71}}, {"Jasper Lake", "11", OA_LAYOUT_GEN8, 7, 0, &oa_set_elkhart_lake}},
	{{{0x9a40, 0x9af8}}, {"Tiger Lake", "12", OA_LAYOUT_GEN8, 7, 0, &oa_set_gen12}},
	{{{0x4c80, 0x4c9a}}, {"Rocket Lake", "12", OA_LAYOUT_GEN8, 7, 0, &oa_set_gen12}},
	{{{0x4905, 0x4909}}, {"DG1", "12", OA_LAYOUT_GEN8, 7, 0, &oa_set_gen12}},
	{{{0x4626, 0x46d4}}, {"Alder Lake", "12", OA_LAYOUT_GEN8, 7, 0, &oa_set_gen12}},
	{{{0xa720, 0xa7ad}}, {"Raptor Lake", "12", OA_LAYOUT_GEN8, 7, 0, &oa_set_gen12}},
	{{{0x5690, 0x56c2}}, {"DG2", "12.55", OA_LAYOUT_DG2, 8, 0, &oa_set_dg2}},
	{{{0x0b69, 0x0be5}}, {"Ponte Vecchio", "12.6", OA_LAYOUT_NONE, 0, 0, NULL}},
	{{{0x7d41, 0x7d41}, {0x7d51, 0x7d51}, {0x7d67, 0x7d67}, {0x7dd1, 0x7dd1}},
	 {"Arrow Lake", "12.7", OA_LAYOUT_DG2, 8, 0, &oa_set_dg2}},
	{{{0xb640, 0xb640}}, {"Arrow Lake", "12.7", OA_LAYOUT_DG2, 8, 0, &oa_set_dg2}},
	{{{0x7d40, 0x7dd5}}, {"Meteor Lake", "12.7", OA_LAYOUT_DG2, 8, 0, &oa_set_dg2}},
	{{{0x6420, 0x64b0}}, {"Lunar Lake", "20", OA_LAYOUT_NONE, 0, 0, NULL}},
	{{{0xe202, 0xe223}}, {"Battlemage", "20", OA_LAYOUT_NONE, 0, 0, NULL}},
	{{{0xb080, 0xb0b0}}, {"Panther Lake", "30", OA_LAYOUT_NONE, 0, 0, NULL}},
	{{{0xfd80, 0xfd81}}, {"Wildcat Lake", "30", OA_LAYOUT_NONE, 0, 0, NULL}},
};

const struct platform *platform_of(uint32_t chip)
{
	for (size_t i = 0; chip && i < LENGTH(platforms); i++) {
		for (size_t j = 0; j < LENGTH(platforms[i].ranges); j++) {
			if (chip >= platforms[i].ranges[j][0] && chip <= platforms[i].ranges[j][1])
				return &platforms[i].platform;
		}
	}
	return NULL;
}
