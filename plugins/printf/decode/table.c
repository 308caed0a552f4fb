/* Reads and writes format tables. */
#include "table.h"

#include "../literal.h"

#include <errno.h>
#include <stdlib.h>

#define BLANKS " \t\r"
#define MAX_ARGUMENT 65536

struct parser {
	struct arena *arena;
	const char *name, *at;
	uint32_t line;
};

static _Noreturn void refuse(const struct parser *parser, const char *fault)
{
	arena_fail(parser->arena, "%s:%u: %s", parser->name, parser->line, fault);
}

static char peek(struct parser *parser)
{
	parser->at += strspn(parser->at, BLANKS);
	return *parser->at;
}

static bool at_end(struct parser *parser)
{
	return !peek(parser) || *parser->at == '\n' || *parser->at == '#';
}

static bool take(struct parser *parser, const char *word)
{
	if (!peek(parser) || strncmp(parser->at, word, strlen(word)) != 0)
		return false;
	parser->at += strlen(word);
	return true;
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static uint32_t read_number(struct parser *parser, const char *what, uint32_t most)
{
	const bool digit = is_digit(peek(parser));
	const int base = strncasecmp(parser->at, "0x", 2) == 0 ? 16 : 10;
	char *end = NULL;
	const uint64_t number = digit ? strtoull(parser->at, &end, base) : 0;

	if (!number || number > most)
		refuse(parser, arena_printf(parser->arena, "expected %s from 1 to %u", what, most));
	parser->at = end;
	return (uint32_t)number;
}

static void read_string(struct parser *parser, text_list *strings)
{
	if (peek(parser) != '"')
		refuse(parser, "expected a string in double quotes");
	parser->at = literal_read(parser->arena, strings, parser->at);
	if (!parser->at)
		refuse(parser, "a string is not closed, or has a bad escape");
	text_add(parser->arena, strings, "", 1);
}

static void read_sizes(struct parser *parser, piece_list *arguments)
{
	while (is_digit(peek(parser)) || *parser->at == 'i') {
		struct piece argument = {.text = "", .kind = VALUE_SURPLUS};

		argument.is_inline = take(parser, "i");
		if (!argument.is_inline || is_digit(*parser->at))
			argument.size = read_number(parser, "a size", MAX_ARGUMENT);
		*list_add(parser->arena, arguments) = argument;
		take(parser, ",");
	}
}

static bool size_suits(const struct piece *piece)
{
	const uint32_t lane = piece->size / piece_slots(piece);

	if (piece->is_inline)
		return piece->kind == VALUE_STRING;
	if (piece->kind == VALUE_STRING || piece->kind == VALUE_POINTER)
		return piece->size == 4 || piece->size == 8;
	if (piece->size % piece_slots(piece) ||
	    (piece->lanes > 1 && piece->length && piece->length != lane))
		return false;
	return (lane == 1 && piece->kind != VALUE_REAL) || lane == 2 || lane == 4 || lane == 8;
}

static void match_sizes(struct parser *parser, piece_list *pieces, const piece_list *arguments)
{
	size_t used = 0;

	for (size_t i = 0; i < pieces->count; i++) {
		struct piece *piece = &pieces->at[i];

		if (piece->kind == VALUE_NONE)
			continue;
		if (used == arguments->count)
			refuse(parser, "the format has more conversions than there are sizes");
		piece->size = arguments->at[used].size;
		piece->is_inline = arguments->at[used++].is_inline;
		if (!size_suits(piece))
			refuse(parser,
			       arena_printf(parser->arena,
					    "the size of argument %zu does not suit its %%%c", used,
					    piece->letter));
	}
	while (used < arguments->count)
		*list_add(parser->arena, pieces) = arguments->at[used++];
}

static struct format read_format(struct parser *parser)
{
	struct format format = {.id = read_number(parser, "an id", UINT32_MAX)};
	piece_list arguments = {0};
	text_list file = {0};

	read_sizes(parser, &arguments);
	do
		read_string(parser, &format.strings);
	while (peek(parser) == '"');
	if (take(parser, "at"))
		format.line = read_number(parser, "a line", UINT32_MAX);
	if (format.line && !at_end(parser))
		read_string(parser, &file);
	format.file = file.at;

	const char *fault = format_parse(parser->arena, format.strings.at, &format.pieces);

	if (fault)
		refuse(parser, fault);
	match_sizes(parser, &format.pieces, &arguments);
	return format;
}

static const char *read_kernel(struct parser *parser)
{
	if (at_end(parser))
		refuse(parser, "expected a kernel's name");

	const char *name = parser->at;

	parser->at += strcspn(name, BLANKS "\n#");
	return arena_copy(parser->arena, name, (size_t)(parser->at - name));
}

static int compare_ids(const void *left, const void *right)
{
	const struct format *a = left, *b = right;

	return (a->id > b->id) - (a->id < b->id);
}

void table_parse(struct arena *arena, struct table *table, const char *name, const char *text)
{
	struct parser parser = {arena, name, after_bom(text), 1};

	for (; *parser.at; parser.line++) {
		if (take(&parser, "kernel"))
			*list_add(arena, &table->kernels) = read_kernel(&parser);
		else if (!at_end(&parser))
			*list_add(arena, &table->formats) = read_format(&parser);
		if (!at_end(&parser))
			refuse(&parser, "expected the end of the line");
		parser.at = strchrnul(parser.at, '\n');
		parser.at += *parser.at != 0;
	}
	if (table->formats.count)
		qsort(table->formats.at, table->formats.count, sizeof(struct format), compare_ids);
	for (size_t i = 1; i < table->formats.count; i++) {
		if (table->formats.at[i].id == table->formats.at[i - 1].id)
			arena_fail(arena, "%s: two formats have the id %u", name,
				   table->formats.at[i].id);
	}
}

void table_load(struct arena *arena, struct table *table, const char *path)
{
	text_list text = {0};

	if (!text_load(arena, &text, path))
		arena_fail(arena, "cannot read %s: %s", path, strerror(errno));
	if (strlen(text.at) != text.count)
		arena_fail(arena, "%s has a NUL byte; a format table is text, in UTF-8", path);
	table_parse(arena, table, path, text.at);
}

const struct format *table_find(const struct table *table, uint32_t id)
{
	const struct format key = {.id = id}, *formats = table->formats.at;
	const size_t count = table->formats.count;

	if (id - 1 < count && formats[id - 1].id == id)
		return &formats[id - 1];
	return count ? bsearch(&key, formats, count, sizeof(key), compare_ids) : NULL;
}
