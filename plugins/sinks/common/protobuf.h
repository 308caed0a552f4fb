/* The few pieces of the protobuf wire format that a writer needs. */
#ifndef SINKS_COMMON_PROTOBUF_H
#define SINKS_COMMON_PROTOBUF_H

#include "host/buffer.h"

#define MAX_VARINT 10

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_SIZED = 2,
};

static inline size_t encode_varint(char *out, uint64_t value)
{
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		out[size++] = (char)(value | 0x80);
	out[size++] = (char)value;
	return size;
}

/* Leaves room for one number after the key. */
static inline void proto_key(struct buffer *buffer, uint32_t field, enum wire_type type)
{
	vec_reserve(buffer, buffer->count + MAX_VARINT + MAX_VARINT);
	buffer->count += encode_varint(buffer->at + buffer->count, field << 3 | type);
}

static inline void proto_number(struct buffer *buffer, uint32_t field, uint64_t value)
{
	proto_key(buffer, field, WIRE_VARINT);
	buffer->count += encode_varint(buffer->at + buffer->count, value);
}

static inline void proto_fixed(struct buffer *buffer, uint32_t field, uint64_t value)
{
	const uint64_t little = htole64(value);

	proto_key(buffer, field, WIRE_FIXED64);
	buffer_bytes(buffer, &little, sizeof(little));
}

static inline void proto_double(struct buffer *buffer, uint32_t field, double value)
{
	uint64_t bits = 0;

	memcpy(&bits, &value, sizeof(bits));
	proto_fixed(buffer, field, bits);
}

/* Begins a message or a string. Returns what proto_end takes. */
static inline size_t proto_begin(struct buffer *buffer, uint32_t field)
{
	proto_key(buffer, field, WIRE_SIZED);
	return ++buffer->count;
}

/* One byte was left for the length, which is enough for most. */
static inline void proto_end(struct buffer *buffer, size_t start)
{
	const size_t size = buffer->count - start;
	char length[MAX_VARINT];

	if (size < 0x80) {
		buffer->at[start - 1] = (char)size;
		return;
	}

	const size_t more = encode_varint(length, size) - 1;

	vec_reserve(buffer, buffer->count + more);
	memmove(buffer->at + start + more, buffer->at + start, size);
	memcpy(buffer->at + start - 1, length, more + 1);
	buffer->count += more;
}

static inline void proto_text(struct buffer *buffer, uint32_t field, const char *text)
{
	const size_t start = proto_begin(buffer, field);

	buffer_text(buffer, text);
	proto_end(buffer, start);
}

#endif
