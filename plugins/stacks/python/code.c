/* Decodes CPython's strings, and its two formats of line tables. */
#include "code.h"

#include "guest/hash.h"
#include "guest/macros.h"

/* In both strings and bytes objects: */
#define OBJECT_LENGTH 16
#define STRING_STATE 32
#define STATE_COMPACT 0x20U
#define STATE_ASCII 0x40U
#define BYTES_DATA 32
#define LARGEST_TABLE (1U << 22)
#define LONGEST_HASHED 4096

/* The kinds of entries in the table of 3.11 and later. Below the first, the line stays. */
#define ENTRY_ONE_LINE 10
#define ENTRY_NO_COLUMNS 13
#define ENTRY_NO_LOCATION 15
#define ENTRY_START 0x80U
/* In that of 3.10: */
#define NO_LINE (-128)

struct string {
	uint64_t data, length;
	size_t width; /* of a character; 0 if it is no string that can be read */
};

static struct string string_at(const struct python *python, struct memory *memory, uint64_t member)
{
	const uint64_t object = memory_word(memory, member);
	const uint64_t state = object ? memory_number(memory, object + STRING_STATE, 1) : 0;
	const size_t width = state >> 2 & 7;

	if (!(state & STATE_COMPACT) || (width != 1 && width != 2 && width != 4))
		return (struct string){0};
	return (struct string){
		object + (state & STATE_ASCII ? python->at.ascii_text : python->at.compact_text),
		memory_word(memory, object + OBJECT_LENGTH), width};
}

/* Of its size and both its ends, which is quick whatever its length. */
static uint64_t hash_ends(uint64_t hash, struct memory *memory, uint64_t data, uint64_t size)
{
	const size_t part = MIN(size, sizeof(uint64_t));

	hash = hash_word(hash, size ^ memory_number(memory, data, part));
	return hash_word(hash, memory_number(memory, data + size - part, part));
}

static uint64_t hash_string(uint64_t hash, struct memory *memory, struct string string)
{
	const uint64_t size = MIN(string.length * string.width, LONGEST_HASHED);
	const uint64_t tail = MIN(size, 32);

	/* Generated files differ near the end of their paths. */
	return hash_ends(hash_ends(hash, memory, string.data + size - tail, tail), memory,
			 string.data + size - tail + tail / 4, tail / 2) ^
	       size;
}

uint64_t code_identity(const struct python *python, struct memory *memory, uint64_t code)
{
	const struct python_offsets *at = &python->at;

	if (at->version)
		return memory_number(memory, code + at->version, sizeof(uint32_t));

	const uint64_t table = memory_word(memory, code + at->lines);
	uint64_t hash = memory_number(memory, code + at->first_line, sizeof(int32_t));

	hash = hash_string(hash, memory, string_at(python, memory, code + at->file));
	hash = hash_string(hash, memory, string_at(python, memory, code + at->name));
	return hash_ends(hash, memory, table + BYTES_DATA,
			 memory_word(memory, table + OBJECT_LENGTH));
}

static char *put_utf8(char *at, uint32_t point)
{
	/* Python keeps a byte of a path that is not UTF-8 as one of these. */
	if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
		*at++ = (char)point;
		return at;
	}

	uint32_t more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;

	*at++ = (char)(0xff80U >> more | point >> 6 * more);
	while (more--)
		*at++ = (char)(0x80 | (point >> 6 * more & 0x3f));
	return at;
}

bool code_text(const struct python *python, struct memory *memory, uint64_t member, char *text,
	       size_t room)
{
	const struct string string = string_at(python, memory, member);
	char *at = text;

	for (uint64_t i = 0; i < string.length && at + 4 < text + room; i++)
		at = put_utf8(at, (uint32_t)memory_number(memory, string.data + i * string.width,
							  string.width));
	*at = '\0';
	return string.width != 0;
}

struct table {
	struct memory *memory;
	uint64_t at, end;
};

static uint32_t next_byte(struct table *table)
{
	return table->at < table->end ? (uint32_t)memory_number(table->memory, table->at++, 1) : 0;
}

/* Six bits a byte, lowest first, with the sign in the lowest of all. */
static int64_t next_signed(struct table *table)
{
	uint64_t bits = 0;

	for (uint32_t shift = 0, byte = 0x40; byte & 0x40 && shift < 36; shift += 6) {
		byte = next_byte(table);
		bits |= (uint64_t)(byte & 0x3f) << shift;
	}
	return bits & 1 ? -(int64_t)(bits >> 1) : (int64_t)(bits >> 1);
}

/* Both add the entry's step to *line, and return the bytes of code that it covers. */
static int64_t next_entry(struct table *table, int64_t *line)
{
	const uint32_t first = next_byte(table), kind = first >> 3 & 15;

	/* The rest of an entry holds columns. */
	if (!(first & ENTRY_START))
		return 0;
	if (kind >= ENTRY_ONE_LINE && kind < ENTRY_NO_COLUMNS)
		*line += kind - ENTRY_ONE_LINE;
	else if (kind >= ENTRY_NO_COLUMNS && kind < ENTRY_NO_LOCATION)
		*line += next_signed(table);
	return 2 * (int64_t)((first & 7) + 1);
}

static int64_t next_pair(struct table *table, int64_t *line)
{
	const uint32_t size = next_byte(table);
	const int8_t step = (int8_t)next_byte(table);

	*line += step == NO_LINE ? 0 : step;
	return size;
}

uint32_t code_line(const struct python *python, struct memory *memory, uint64_t code,
		   int64_t offset)
{
	const uint64_t object = memory_word(memory, code + python->at.lines);
	const uint64_t size = MIN(memory_word(memory, object + OBJECT_LENGTH), LARGEST_TABLE);
	struct table table = {memory, object + BYTES_DATA, object + BYTES_DATA + size};
	int64_t line =
		(int64_t)memory_number(memory, code + python->at.first_line, sizeof(int32_t));

	for (int64_t end = 0; end <= offset && table.at < table.end;)
		end += python->at.bytecode ? next_entry(&table, &line) : next_pair(&table, &line);
	return (uint32_t)MAX(line, 0);
}
