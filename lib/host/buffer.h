/* Puts text and JSON together in memory. The program's strings become valid UTF-8 on the way. */
#ifndef HOST_BUFFER_H
#define HOST_BUFFER_H

#include "host/memory.h"

#include <gpuprof/sink.h>

struct buffer {
	char *at;
	size_t count, room;
};

static inline void buffer_bytes(struct buffer *buffer, const void *bytes, size_t size)
{
	vec_reserve(buffer, buffer->count + size);
	memcpy(buffer->at + buffer->count, bytes, size);
	buffer->count += size;
}

/* For our own text, which needs no care. */
static inline void buffer_add(struct buffer *buffer, const char *text)
{
	buffer_bytes(buffer, text, strlen(text));
}

void buffer_unsigned(struct buffer *buffer, uint64_t value);
void buffer_integer(struct buffer *buffer, int64_t value);
/* With the fewest digits that read back the same; null if it is not finite. */
void buffer_real(struct buffer *buffer, double value);
void buffer_format(struct buffer *buffer, const char *format, ...) GPUPROF_PRINTF(2, 3);

void buffer_text(struct buffer *buffer, const char *text);
/* With a space for each control character. */
void buffer_line(struct buffer *buffer, const char *text);

/* NULL gives null. */
void json_text(struct buffer *buffer, const char *text);
/* Text past `limit` bytes gives way to an ellipsis. */
void json_start(struct buffer *buffer, const char *text, size_t limit);
void json_list(struct buffer *buffer, const char *const *list);
/* An object. Integers that a double cannot hold are strings. */
void json_attributes(struct buffer *buffer, const struct gpuprof_attribute *attributes,
		     size_t count);
/* Adds a comma, unless an array or an object has only just begun. */
void json_comma(struct buffer *buffer);

/* Empties the buffer, and returns what it held as a string, good until it is next added to. */
const char *buffer_take(struct buffer *buffer);
/* Empties the buffer into `out`. Returns 0 or -errno. */
int buffer_write(struct buffer *buffer, FILE *out);

#endif
