/* The offsets of CPython 3.10 to 3.14 on 64-bit Linux. */
#include "layout.h"

#include "guest/macros.h"

#include <stdlib.h>
#include <string.h>

#define OLDEST 10
#define FIRST_WITH_TABLE 13
#define TABLE_COOKIE "xdebugpy"
#define TABLE_FREE_THREADED 16

/* clang-format off */
static const struct python_offsets known[] = {
	{.interpreters = 32, .threads = 8, .collecting = 816,
	 .next = 8, .pthread = 176, .frame = 24,
	 .previous = 24, .code = 32, .instruction = 96,
	 .file = 104, .name = 112, .first_line = 40, .lines = 120,
	 .ascii_text = 48, .compact_text = 72},
	{.interpreters = 40, .threads = 16, .collecting = 848,
	 .next = 8, .pthread = 152, .frame = 56, .has_cframe = true, .frame_in_cframe = 8,
	 .previous = 48, .code = 32, .instruction = 56, .owner = 69,
	 .bytecode = 184, .file = 112, .name = 128, .first_line = 72, .lines = 136,
	 .ascii_text = 48, .compact_text = 72},
	{.interpreters = 40, .threads = 72, .collecting = 312,
	 .next = 8, .pthread = 136, .frame = 56, .has_cframe = true,
	 .previous = 8, .code = 0, .instruction = 56, .owner = 70,
	 .bytecode = 192, .file = 112, .name = 128, .first_line = 68, .lines = 136, .version = 92,
	 .ascii_text = 40, .compact_text = 56},
	/* The rest comes from the interpreter's own table. */
	{.version = 92},
	{.version = 92},
};

/* Where that table, _Py_DebugOffsets, has each offset in 3.13 and in 3.14. */
static const struct {
	size_t member;
	uint16_t places[2];
} published[] = {
	{offsetof(struct python_offsets, interpreters), {40, 40}},
	{offsetof(struct python_offsets, threads), {72, 72}},
	{offsetof(struct python_offsets, next), {168, 192}},
	{offsetof(struct python_offsets, frame), {184, 208}},
	{offsetof(struct python_offsets, pthread), {192, 216}},
	{offsetof(struct python_offsets, previous), {232, 256}},
	{offsetof(struct python_offsets, code), {240, 264}},
	{offsetof(struct python_offsets, instruction), {248, 272}},
	{offsetof(struct python_offsets, owner), {264, 288}},
	{offsetof(struct python_offsets, file), {280, 320}},
	{offsetof(struct python_offsets, name), {296, 336}},
	{offsetof(struct python_offsets, lines), {304, 344}},
	{offsetof(struct python_offsets, first_line), {312, 352}},
	{offsetof(struct python_offsets, bytecode), {344, 384}},
	{offsetof(struct python_offsets, ascii_text), {560, 640}},
};
static const uint16_t collector_places[] = {80, 88}, collecting_places[] = {576, 656};
/* clang-format on */

static uint32_t entry(const void *table, size_t place)
{
	return (uint32_t)((const uint64_t *)table)[place / sizeof(uint64_t)];
}

static bool read_table(const void *table, size_t column, struct python_offsets *offsets)
{
	if (memcmp(table, TABLE_COOKIE, strlen(TABLE_COOKIE)) != 0 ||
	    entry(table, TABLE_FREE_THREADED))
		return false;
	for (size_t i = 0; i < LENGTH(published); i++)
		*(uint32_t *)((char *)offsets + published[i].member) =
			entry(table, published[i].places[column]);
	offsets->collecting =
		entry(table, collector_places[column]) + entry(table, collecting_places[column]);
	offsets->compact_text = offsets->ascii_text + 16;
	return true;
}

bool python_offsets_for(const char *version, const void *runtime, struct python_offsets *offsets)
{
	char *rest = NULL;

	if (strncmp(version, "3.", 2) != 0)
		return false;

	const unsigned long minor = strtoul(version + 2, &rest, 10);

	rest += strspn(rest, ".0123456789");
	/* Layouts change until the first release candidate. */
	if (minor < OLDEST || minor - OLDEST >= LENGTH(known) || *rest == 'a' || *rest == 'b')
		return false;
	*offsets = known[minor - OLDEST];
	return minor < FIRST_WITH_TABLE || read_table(runtime, minor - FIRST_WITH_TABLE, offsets);
}
