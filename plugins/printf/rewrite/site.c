/* Generates the writer for one call of printf. */
#include "site.h"

#include "../decode/format.h"
#include "../literal.h"
#include "functions.h"
#include "unit.h"

/* How one argument gets from the call into the record. */
struct passing {
	const char *before, *after; /* around the expression */
	const char *type; /* of the writer's parameter */
	const char *put; /* NULL if it is only evaluated */
	uint32_t size; /* 0 for a string that is copied */
};

struct site {
	struct arena *arena;
	token_list *code;
	const struct token *name;
	VEC(size_t) joints; /* the call's parentheses, and the commas between them */
	VEC(struct passing) passings;
	text_list strings; /* as the table spells them */
	size_t strings_size;
};

static _Noreturn void refuse(const struct site *site, const char *fault)
{
	arena_fail(site->arena, "%s: %s", token_place(site->arena, site->name), fault);
}

static void find_joints(struct site *site, size_t open)
{
	const struct token *tokens = site->code->at;

	*list_add(site->arena, &site->joints) = open;
	for (size_t at = open + 1; at < tokens[open].partner; at++) {
		if (token_is(&tokens[at], ","))
			*list_add(site->arena, &site->joints) = at;
		else if (tokens[at].partner)
			at = tokens[at].partner;
	}
	*list_add(site->arena, &site->joints) = tokens[open].partner;
}

static bool has_trigraph(const char *text)
{
	for (; (text = strstr(text, "??")); text++) {
		if (text[2] && strchr("=/'()!<>-", text[2]))
			return true;
	}
	return false;
}

/* If the argument is nothing but string literals, moves them from the call to the table. */
static const char *take_literal(struct site *site, size_t argument)
{
	struct token *tokens = site->code->at;
	const size_t begin = site->joints.at[argument] + 1, end = site->joints.at[argument + 1];
	size_t first = begin, last = end - 1;
	text_list bytes = {0};

	for (; first < last && token_is(&tokens[first], "(") && tokens[first].partner == last;
	     first++)
		last--;
	for (size_t at = first; at <= last; at++) {
		const struct token *token = &tokens[at];

		if (token_is(token, "__FILE__"))
			text_put(site->arena, &bytes, token->file ? token->file : OWN_FILE);
		else if (!literal_read(site->arena, &bytes, token->symbol->text))
			return NULL;
		if (has_trigraph(token->symbol->text))
			refuse(site, "a string has a trigraph, which compilers differ on");
	}
	if (!bytes.at)
		return NULL;
	for (size_t at = begin; at < end; at++)
		tokens[at].edit = "";
	text_put(site->arena, &site->strings, " ");
	literal_write(site->arena, &site->strings, bytes.at);
	site->strings_size += strlen(bytes.at) + 1;
	return bytes.at;
}

static struct passing pass_string(struct site *site, size_t argument)
{
	const size_t offset = site->strings_size;

	if (take_literal(site, argument))
		return (struct passing){arena_printf(site->arena, "%zu", offset), "", "ulong",
					"ulong", 8};
	return (struct passing){"", "", "__constant char *", "string", 0};
}

/* Vectors have no implicit conversions, so they go by their bits. */
static struct passing pass_vector(struct arena *arena, const struct piece *piece)
{
	static const char *const elements[] = {
		[1] = "uchar", [2] = "ushort", [4] = "uint", [8] = "ulong"};
	const uint32_t bytes = piece->length ? piece->length : 4;
	const char *type = arena_printf(arena, "%s%u", elements[bytes], piece->lanes);

	return (struct passing){arena_printf(arena, "as_%s((", type), "))", type, type,
				bytes * piece_slots(piece)};
}

static struct passing pass(struct site *site, const struct piece *piece, size_t argument)
{
	if (piece->kind == VALUE_STRING)
		return pass_string(site, argument);
	if (piece->kind == VALUE_POINTER)
		return (struct passing){"(size_t)(", ")", "ulong", "ulong", 8};
	if (piece->lanes > 1)
		return pass_vector(site->arena, piece);
	if (piece->kind == VALUE_REAL)
		return (struct passing){"", "", "gpuprof_real", "real", 8};
	if (piece->length == 8)
		return (struct passing){"", "", "long", "ulong", 8};
	return (struct passing){"", "", "int", "uint", 4};
}

static void plan(struct site *site)
{
	const size_t arguments = site->joints.count - 2;
	const char *format = take_literal(site, 0);
	piece_list pieces = {0};

	if (!format)
		refuse(site, "printf's format is not a string literal");

	const char *fault = format_parse(site->arena, format, &pieces);

	if (fault)
		refuse(site, fault);
	for (size_t i = 0; i < pieces.count; i++) {
		if (pieces.at[i].kind == VALUE_NONE)
			continue;
		if (site->passings.count == arguments)
			refuse(site, "printf has fewer arguments than its format takes");

		const struct passing passing = pass(site, &pieces.at[i], site->passings.count + 1);

		*list_add(site->arena, &site->passings) = passing;
	}
	while (site->passings.count < arguments)
		*list_add(site->arena, &site->passings) =
			(struct passing){"((void)(", "), 0)", .type = "int"};
}

/* Only the call's own punctuation changes, so an argument may hold other edits. */
static void edit_joints(const struct site *site)
{
	const size_t count = site->passings.count;
	const struct passing *passings = site->passings.at;

	site->code->at[site->joints.at[0]].edit = "(" BUFFER_NAME;
	for (size_t i = 0; i <= count; i++)
		site->code->at[site->joints.at[i + 1]].edit =
			arena_printf(site->arena, "%s%s%s", i ? passings[i - 1].after : "",
				     i < count ? ", " : ")", i < count ? passings[i].before : "");
}

static void add_writer(const struct site *site, uint32_t id, text_list *out)
{
	struct arena *arena = site->arena;
	const struct passing *passings = site->passings.at;
	const size_t count = site->passings.count;

	text_printf(arena, out, "static inline int gpuprof_printf_%u(" BUFFER_PARAMETER, id);
	for (size_t i = 0; i < count; i++)
		text_printf(arena, out, ", %s gpuprof_%zu", passings[i].type, i);
	text_printf(arena, out,
		    ")\n{\n\tif (!gpuprof_printf_wanted(" BUFFER_NAME "))\n\t\treturn 0;\n"
		    "\tgpuprof_printf_cursor gpuprof_at = gpuprof_printf_reserve(" BUFFER_NAME
		    ", %u, 0",
		    id);
	for (size_t i = 0; i < count && passings[i].put; i++) {
		if (passings[i].size)
			text_printf(arena, out, " + %u", (passings[i].size + 3) & ~3U);
		else
			text_printf(arena, out, " + gpuprof_string_size(gpuprof_%zu)", i);
	}
	text_put(arena, out, ");\n\tif (!gpuprof_at)\n\t\treturn -1;\n");
	for (size_t i = 0; i < count && passings[i].put; i++)
		text_printf(arena, out, "\tgpuprof_at = gpuprof_put_%s(gpuprof_at, gpuprof_%zu);\n",
			    passings[i].put, i);
	text_put(arena, out, "\treturn 0;\n}\n");
}

static void add_entry(const struct site *site, uint32_t id, text_list *table)
{
	struct arena *arena = site->arena;

	text_printf(arena, table, "%u", id);
	for (size_t i = 0; i < site->passings.count && site->passings.at[i].put; i++) {
		if (site->passings.at[i].size)
			text_printf(arena, table, " %u", site->passings.at[i].size);
		else
			text_put(arena, table, " i");
	}
	text_put(arena, table, site->strings.at);
	if (site->name->line)
		text_printf(arena, table, " at %u ", site->name->line);
	if (site->name->line && site->name->file)
		literal_write(arena, table, site->name->file);
	text_put(arena, table, "\n");
}

void site_rewrite(struct arena *arena, token_list *code, size_t name, uint32_t id,
		  text_list *writers, text_list *table)
{
	struct site site = {arena, code, .name = &code->at[name]};

	find_joints(&site, name + 1);
	plan(&site);
	code->at[name].edit = arena_printf(arena, "gpuprof_printf_%u", id);
	edit_joints(&site);
	add_writer(&site, id, writers);
	add_entry(&site, id, table);
}
