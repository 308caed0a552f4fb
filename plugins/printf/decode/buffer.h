/* Reads the records of a printf buffer. Nothing in the buffer is trusted. */
#ifndef PRINTF_BUFFER_H
#define PRINTF_BUFFER_H

#include "table.h"

#include <endian.h>

#define BUFFER_MAGIC 0x31465047U
#define DIMENSIONS 3

struct item_range {
	uint64_t first, last;
};

/* gpuprof's own layout, as <gpuprof/printf-device.h> writes it. */
struct buffer_header {
	uint32_t next; /* the first free byte; it passes `capacity` on overflow */
	uint32_t magic;
	uint32_t capacity, unused;
	uint32_t lost_low, lost_high;
	struct item_range wanted[DIMENSIONS];
};

/* What stands between a record's id and its arguments in that layout: a group and a global id. */
#define ORIGIN_SIZE (sizeof(uint32_t) + DIMENSIONS * sizeof(uint64_t))

enum byte_order {
	ORDER_GUESS,
	ORDER_LITTLE,
	ORDER_BIG,
};

struct reader {
	const struct table *table;
	const uint8_t *data;
	size_t at, end;
	bool big_endian;
	bool own_layout;
	bool overflowed;
	uint64_t lost; /* only gpuprof's layout counts them */
	const char *fault; /* what is wrong at `at`; NULL if nothing is */
};

struct printed {
	const struct format *format;
	const uint8_t *arguments;
	uint32_t group;
	uint64_t item[DIMENSIONS];
};

/* `mesa_header` is the header's size, 4 or 8, unless the buffer has gpuprof's layout. */
struct reader reader_open(const struct table *table, const void *data, size_t size,
			  size_t mesa_header, enum byte_order order);
/* Checks the next record in full. Returns false at the end, or with `fault` set. */
bool reader_next(struct reader *reader, struct printed *printed);

/* `size` is 1, 2, 4 or 8. */
static inline uint64_t read_unsigned(const uint8_t *at, size_t size, bool big_endian)
{
	uint32_t word = 0;
	uint64_t wide = 0;

	if (size == sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		return big_endian ? be32toh(word) : le32toh(word);
	}
	if (size == sizeof(wide)) {
		memcpy(&wide, at, sizeof(wide));
		return big_endian ? be64toh(wide) : le64toh(wide);
	}
	return size == 1 ? *at : (uint64_t)at[!big_endian] << 8 | at[big_endian];
}

/* The bytes that an argument takes in its record. An open-ended string must have its NUL. */
static inline size_t argument_room(const struct piece *piece, const uint8_t *argument)
{
	const size_t size =
		piece->is_inline && !piece->size ? strlen((const char *)argument) + 1 : piece->size;

	return (size + 3) & ~(size_t)3;
}

#endif
