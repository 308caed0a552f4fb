/* Puts a source and its headers into one text, keeping each line's origin. */
#include "../literal.h"
#include "unit.h"

#include <stdlib.h>

#define MAX_NESTING 32

struct flattener {
	struct arena *arena;
	struct symbols *symbols;
	const struct input *input;
	struct options options;
	text_list out;
	struct unit unit;
	uint32_t conditions; /* how many are open */
	VEC(const char *) once; /* the texts of headers with #pragma once */
};

struct file {
	const struct file *outer;
	const char *name, *text; /* the program's own source has no name */
	const char *shown; /* its name, or what #line has made of that */
	uint32_t line_shift;
	size_t copied;
};

bool line_directive(struct arena *arena, const struct token *hash, uint32_t *line,
		    const char **file)
{
	const struct token *number = hash + 1 + token_is(hash + 1, "line");
	const char *digits = number->symbol->text;
	text_list name = {0};

	if (!*digits || digits[strspn(digits, "0123456789")])
		return false;
	*line = (uint32_t)strtoul(digits, NULL, 10);
	if (literal_read(arena, &name, number[1].symbol->text))
		*file = strcmp(name.at, OWN_FILE) == 0 ? NULL : name.at;
	return true;
}

const char *place_of_line(struct arena *arena, const char *text, uint32_t line)
{
	const token_list tokens = lex(symbols_new(arena), text);
	struct token place = {.line = line};

	for (size_t i = 0; i < tokens.count && tokens.at[i].line < line; i++) {
		const struct token *token = &tokens.at[i];

		if (token->kind == TOKEN_DIRECTIVE &&
		    line_directive(arena, token, &place.line, &place.file))
			place.line += line - (directive_end(token)->line + 1);
	}
	return token_place(arena, &place);
}

static void copy_until(struct flattener *flattener, struct file *file, size_t end)
{
	text_add(flattener->arena, &flattener->out, file->text + file->copied, end - file->copied);
	file->copied = end;
}

/* Without `name`, the file stays as it is. */
static void set_line(struct flattener *flattener, uint32_t line, const char *name)
{
	text_printf(flattener->arena, &flattener->out, "\n#line %u ", line);
	if (name)
		literal_write(flattener->arena, &flattener->out, name);
	text_put(flattener->arena, &flattener->out, "\n");
}

static void mark_branch(struct flattener *flattener)
{
	text_printf(flattener->arena, &flattener->out, "\n#define " BRANCH_MARK "%u 1\n",
		    flattener->unit.branches++);
}

/* A guarded header may come round to itself once, and its guard then ends the matter. */
static bool may_enter(const struct file *file, const char *text)
{
	size_t depth = 0, same = 0;

	for (; file; file = file->outer, depth++)
		same += strcmp(file->text, text) == 0;
	return depth < MAX_NESTING && same < 2;
}

static struct header included(struct flattener *flattener, const struct file *file,
			      const struct token *hash)
{
	const char *opening = file->text + hash[2].begin;
	const bool quoted = *opening == '"';

	if (!quoted && *opening != '<')
		return (struct header){0};

	const char *name = arena_copy(flattener->arena, opening + 1,
				      strcspn(opening + 1, quoted ? "\"\r\n" : ">\r\n"));
	const struct header header =
		header_find(flattener->arena, flattener->input, &flattener->options, name,
			    quoted ? file->name : NULL);

	return header.text && may_enter(file, after_bom(header.text)) ? header : (struct header){0};
}

static bool is_pragma_once(const struct token *token)
{
	return token->kind == TOKEN_DIRECTIVE && token_is(token + 1, "pragma") &&
	       token_is(token + 2, "once");
}

/* Turns #pragma once into a guard. Returns whether the file has it. */
static bool open_guard(struct flattener *flattener, const char *text, const token_list *tokens)
{
	size_t at = 0, number = 0;

	while (at < tokens->count && !is_pragma_once(&tokens->at[at]))
		at++;
	if (at == tokens->count)
		return false;
	while (number < flattener->once.count && strcmp(flattener->once.at[number], text) != 0)
		number++;
	if (number == flattener->once.count)
		*list_add(flattener->arena, &flattener->once) = text;
	text_printf(flattener->arena, &flattener->out,
		    "\n#ifndef gpuprof_once_%zu\n#define gpuprof_once_%zu", number, number);
	mark_branch(flattener);
	return true;
}

static void add_file(struct flattener *flattener, const struct file *outer, struct header header);

// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it
static void add_include(struct flattener *flattener, struct file *file, const struct token *hash)
{
	const struct token *end = directive_end(hash);
	const struct header header = token_is(hash + 1, "include") ? included(flattener, file, hash)
								   : (struct header){0};
	const struct token place = {.file = file->shown, .line = hash->line + file->line_shift};

	if (!header.text) {
		if (!flattener->conditions && !flattener->unit.unseen)
			flattener->unit.unseen = token_place(flattener->arena, &place);
		return;
	}
	copy_until(flattener, file, hash->begin);
	file->copied = end->end;
	add_file(flattener, file, header);
	set_line(flattener, end->line + 1 + file->line_shift, file->shown ? file->shown : OWN_FILE);
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it
static void add_directive(struct flattener *flattener, struct file *file, const struct token *hash)
{
	const struct token *name = hash + 1, *end = directive_end(hash);
	const bool closes = token_is(name, "endif");
	uint32_t line = 0;

	if (token_among(name, INCLUDE_DIRECTIVES)) {
		add_include(flattener, file, hash);
	} else if (line_directive(flattener->arena, hash, &line, &file->shown)) {
		file->line_shift = line - (end->line + 1);
	} else if (closes || token_among(name, BRANCH_DIRECTIVES)) {
		flattener->conditions += (uint32_t)(*name->symbol->text == 'i') - closes;
		copy_until(flattener, file, end->end);
		if (!closes)
			mark_branch(flattener);
		set_line(flattener, end->line + 1 + file->line_shift, NULL);
	}
}

static bool names_printf(const token_list *tokens)
{
	for (size_t i = 0; i < tokens->count; i++) {
		if (token_is(&tokens->at[i], "printf"))
			return true;
	}
	return false;
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it
static void add_file(struct flattener *flattener, const struct file *outer, struct header header)
{
	struct file file = {outer, header.name, after_bom(header.text), .shown = header.name};
	const token_list tokens = lex(flattener->symbols, file.text);
	const bool guarded = open_guard(flattener, file.text, &tokens);

	flattener->unit.names_printf |= names_printf(&tokens);
	set_line(flattener, 1, file.name);
	for (size_t i = 0; i < tokens.count; i++) {
		if (tokens.at[i].kind == TOKEN_DIRECTIVE)
			add_directive(flattener, &file, &tokens.at[i]);
	}
	copy_until(flattener, &file, strlen(file.text));
	/* Two line breaks, as the text may end in a backslash. */
	text_put(flattener->arena, &flattener->out, guarded ? "\n\n#endif\n" : "\n\n");
}

struct unit unit_flatten(struct arena *arena, const struct input *input)
{
	struct flattener flattener = {arena, symbols_new(arena), input,
				      .options = options_parse(arena, input->options)};
	const token_list plain = lex(flattener.symbols, flattener.options.directives.at);
	const token_list quoted = lex(flattener.symbols, flattener.options.quoted.at);

	if (names_printf(&quoted))
		arena_fail(arena, "a -D option names printf and has quotes or a backslash, which "
				  "runtimes differ on");
	flattener.unit.names_printf = names_printf(&plain);
	add_file(&flattener, NULL, (struct header){NULL, input->source});
	flattener.unit.text = flattener.out.at;
	flattener.unit.options = input->options;
	return flattener.unit;
}
