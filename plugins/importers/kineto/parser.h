/* Parses a batch of JSON objects with simdjson, and lays out their members for C. */
#ifndef KINETO_PARSER_H
#define KINETO_PARSER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An object keeps this many members, and as many of its "args". */
#define JSON_MOST_FIELDS 128

enum json_type {
	JSON_BARE, /* a number, true, false or null, as it was written */
	JSON_TEXT, /* without its quotes and escapes, and followed by a NUL */
	JSON_NESTED, /* an array or an object, as it was written */
};

struct json_field {
	const char *key; /* followed by a NUL */
	const char *text;
	uint32_t key_length, length;
	enum json_type type;
};

struct json_fields {
	const struct json_field *at;
	size_t count;
};

/* What is not an object has no members. */
struct json_item {
	struct json_fields members, args;
};

struct json_batch {
	const struct json_item *at;
	size_t count;
};

struct json_parser;

struct json_parser *json_parser_new(void);
/*
 * Parses values with commas between them, all or none. Bytes that are not UTF-8 become '?'. The
 * batch is good until the next call. Returns NULL, or what is wrong.
 */
const char *json_parse(struct json_parser *parser, const char *text, size_t size,
		       struct json_batch *batch);
void json_parser_free(struct json_parser *parser);

#ifdef __cplusplus
}
#endif

#endif
