/* Walks and checks the records of a printf buffer. */
#include "buffer.h"

#define WORD sizeof(uint32_t)

static uint32_t word_at(const struct reader *reader, size_t offset)
{
	return (uint32_t)read_unsigned(reader->data + offset, WORD, reader->big_endian);
}

static bool has_magic(const struct reader *reader, size_t size)
{
	return size >= 2 * WORD &&
	       word_at(reader, offsetof(struct buffer_header, magic)) == BUFFER_MAGIC;
}

/* How much of the buffer's start makes sense in the reader's byte order. */
static int sense(const struct reader *reader, size_t size, size_t header)
{
	const bool known =
		size >= header + WORD && table_find(reader->table, word_at(reader, header));

	return 4 * has_magic(reader, size) + 2 * known +
	       (size >= WORD && word_at(reader, 0) <= size);
}

#define FIELD(reader, name) word_at(reader, offsetof(struct buffer_header, name))

struct reader reader_open(const struct table *table, const void *data, size_t size,
			  size_t mesa_header, enum byte_order order)
{
	const struct reader little = {table, data}, big = {table, data, .big_endian = true};
	const bool looks_big = sense(&big, size, mesa_header) > sense(&little, size, mesa_header);
	struct reader reader =
		(order == ORDER_GUESS ? looks_big : order == ORDER_BIG) ? big : little;

	reader.own_layout = has_magic(&reader, size);

	const size_t header = reader.own_layout ? sizeof(struct buffer_header) : mesa_header;

	if (size < header) {
		reader.fault = "the buffer is shorter than its header";
		return reader;
	}

	const size_t next = FIELD(&reader, next);
	const size_t capacity = reader.own_layout ? FIELD(&reader, capacity) : size;

	if (next < header || capacity < header) {
		reader.fault = "the header says that the records end inside it";
		return reader;
	}
	if (reader.own_layout)
		reader.lost = (uint64_t)FIELD(&reader, lost_high) << 32 | FIELD(&reader, lost_low);
	reader.overflowed = next > capacity;
	reader.at = header;
	reader.end = reader.overflowed ? capacity : next;
	if (reader.end > size) {
		reader.at = 0;
		reader.fault = "the header says that the records go on past the buffer's end";
	}
	return reader;
}

static const char cut_short[] = "a record goes on past the end";

static const char *check_argument(const struct reader *reader, const struct format *format,
				  const struct piece *piece, size_t *at)
{
	const uint8_t *argument = reader->data + *at;
	const size_t left = reader->end - *at;

	if (piece->size > left)
		return cut_short;
	if (piece->is_inline && !memchr(argument, 0, piece->size ? piece->size : left))
		return "an inline string has no NUL";
	if (piece->kind == VALUE_STRING && !piece->is_inline &&
	    read_unsigned(argument, piece->size, reader->big_endian) >= format->strings.count)
		return "a string's offset is outside its format's strings";
	*at += argument_room(piece, argument);
	return *at > reader->end ? cut_short : NULL;
}

static const char *read_record(struct reader *reader, struct printed *printed)
{
	const struct format *format = table_find(reader->table, word_at(reader, reader->at));
	const size_t origin = reader->at + WORD;
	size_t at = origin + (reader->own_layout ? ORIGIN_SIZE : 0);

	if (!format)
		return "a record's id is not in the format table";
	if (at > reader->end)
		return cut_short;
	*printed = (struct printed){.format = format, .arguments = reader->data + at};
	if (reader->own_layout) {
		printed->group = word_at(reader, origin);
		for (size_t i = 0; i < DIMENSIONS; i++)
			printed->item[i] =
				read_unsigned(reader->data + origin + WORD + i * sizeof(uint64_t),
					      sizeof(uint64_t), reader->big_endian);
	}
	for (size_t i = 0; i < format->pieces.count; i++) {
		const char *fault = check_argument(reader, format, &format->pieces.at[i], &at);

		if (fault)
			return fault;
	}
	reader->at = at;
	return NULL;
}

bool reader_next(struct reader *reader, struct printed *printed)
{
	if (reader->fault || reader->at == reader->end)
		return false;

	const bool has_id = reader->end - reader->at >= WORD;

	/* Id 0 marks where the first call was refused. Mesa's writers leave zeros there, at best.
	 */
	if (has_id && !word_at(reader, reader->at) && (reader->overflowed || !reader->own_layout)) {
		reader->overflowed = true;
		return false;
	}

	const char *fault = has_id ? read_record(reader, printed) : cut_short;

	if (fault != cut_short || !reader->overflowed)
		reader->fault = fault;
	return !fault;
}
