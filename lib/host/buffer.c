/* Appends numbers, text and JSON to a buffer. */
#include "host/buffer.h"

#include "host/utf8.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>

#define EXACT_IN_DOUBLE (INT64_C(1) << 53)
#define MAX_DIGITS 20
#define ELLIPSIS "\xe2\x80\xa6"

/* Most of what the text formats write is numbers: in place, and two digits at a time. */
void buffer_unsigned(struct buffer *buffer, uint64_t value)
{
#define TEN(tens) \
	tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"
	static const char pairs[] = TEN("0") TEN("1") TEN("2") TEN("3") TEN("4") TEN("5") TEN("6")
		TEN("7") TEN("8") TEN("9");
	size_t length = 1;

	for (uint64_t limit = 10; length < MAX_DIGITS && value >= limit; limit *= 10)
		length++;
	vec_reserve(buffer, buffer->count + length);
	buffer->count += length;

	char *end = buffer->at + buffer->count;

	for (; value >= 10; value /= 100, length -= 2)
		memcpy(end -= 2, &pairs[2 * (value % 100)], 2);
	if (length)
		end[-1] = (char)('0' + value);
}

void buffer_integer(struct buffer *buffer, int64_t value)
{
	if (value < 0)
		buffer_add(buffer, "-");
	buffer_unsigned(buffer, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

/* gpuprof never calls setlocale, so the decimal mark is a point. */
void buffer_real(struct buffer *buffer, double value)
{
	char text[32] = "null";

	if (fabs(value) < 1e15 && value == (double)(int64_t)value) {
		buffer_integer(buffer, (int64_t)value);
		return;
	}
	for (int digits = 15; digits <= 17 && isfinite(value); digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if (strtod(text, NULL) == value)
			break;
	}
	buffer_add(buffer, text);
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
	va_list arguments, again;

	va_start(arguments, format);
	va_copy(again, arguments);

	const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;

	vec_reserve(buffer, buffer->count + size);
	vsnprintf(buffer->at + buffer->count, size, format, again);
	buffer->count += size - 1;
	va_end(again);
	va_end(arguments);
}

enum style {
	AS_TEXT,
	AS_LINE,
	AS_JSON,
};

static bool is_plain(char byte)
{
	return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

/* Returns the number of bytes that it took. */
static size_t add_character(struct buffer *buffer, const char *text, enum style style)
{
	const size_t length = utf8_length(text);

	if (!length)
		buffer_add(buffer, REPLACEMENT_CHARACTER);
	else if (style == AS_LINE && utf8_is_control(text))
		buffer_add(buffer, " ");
	else if (style == AS_JSON && utf8_is_control(text))
		buffer_format(buffer, "\\u%04x", (uint8_t)text[length - 1]);
	else if (style == AS_JSON && length == 1)
		buffer_bytes(buffer, (const char[]){'\\', *text}, 2);
	else
		buffer_bytes(buffer, text, length);
	return MAX(length, 1);
}

static void add_styled(struct buffer *buffer, const char *text, enum style style, size_t limit)
{
	size_t done = 0;

	while (text[done] && done < limit) {
		const size_t start = done;

		while (is_plain(text[done]) && done < limit)
			done++;
		buffer_bytes(buffer, text + start, done - start);
		if (text[done] && done < limit)
			done += add_character(buffer, text + done, style);
	}
	if (text[done])
		buffer_add(buffer, ELLIPSIS);
}

void buffer_text(struct buffer *buffer, const char *text)
{
	add_styled(buffer, text, AS_TEXT, SIZE_MAX);
}

void buffer_line(struct buffer *buffer, const char *text)
{
	add_styled(buffer, text, AS_LINE, SIZE_MAX);
}

void json_start(struct buffer *buffer, const char *text, size_t limit)
{
	if (!text) {
		buffer_add(buffer, "null");
		return;
	}
	buffer_add(buffer, "\"");
	add_styled(buffer, text, AS_JSON, limit);
	buffer_add(buffer, "\"");
}

void json_text(struct buffer *buffer, const char *text)
{
	json_start(buffer, text, SIZE_MAX);
}

void json_comma(struct buffer *buffer)
{
	if (buffer->at[buffer->count - 1] != '[' && buffer->at[buffer->count - 1] != '{')
		buffer_add(buffer, ",");
}

void json_list(struct buffer *buffer, const char *const *list)
{
	buffer_add(buffer, "[");
	for (; *list; list++) {
		json_comma(buffer);
		json_text(buffer, *list);
	}
	buffer_add(buffer, "]");
}

static void add_json_value(struct buffer *buffer, const struct gpuprof_attribute *attribute)
{
	if (attribute->type == GPUPROF_ATTRIBUTE_TEXT) {
		json_text(buffer, attribute->as.text);
		return;
	}
	if (attribute->type == GPUPROF_ATTRIBUTE_REAL) {
		buffer_real(buffer, attribute->as.real);
		return;
	}

	const bool negative = attribute->type == GPUPROF_ATTRIBUTE_INT && attribute->as.sint < 0;
	const uint64_t size = negative ? 0 - attribute->as.uint : attribute->as.uint;

	if (size > EXACT_IN_DOUBLE)
		buffer_add(buffer, "\"");
	if (negative)
		buffer_add(buffer, "-");
	buffer_unsigned(buffer, size);
	if (size > EXACT_IN_DOUBLE)
		buffer_add(buffer, "\"");
}

void json_attributes(struct buffer *buffer, const struct gpuprof_attribute *attributes,
		     size_t count)
{
	buffer_add(buffer, "{");
	for (size_t i = 0; i < count; i++) {
		json_comma(buffer);
		json_text(buffer, attributes[i].key);
		buffer_add(buffer, ":");
		add_json_value(buffer, &attributes[i]);
	}
	buffer_add(buffer, "}");
}

const char *buffer_take(struct buffer *buffer)
{
	buffer_bytes(buffer, "", 1);
	buffer->count = 0;
	return buffer->at;
}

int buffer_write(struct buffer *buffer, FILE *out)
{
	if (buffer->count)
		fwrite_unlocked(buffer->at, 1, buffer->count, out);
	buffer->count = 0;
	if (!ferror_unlocked(out))
		return 0;
	return errno ? -errno : -EIO;
}
