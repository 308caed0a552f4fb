/* Runs the preprocessor's directives, and expands macros. */
#include "expand.h"

#include "macro.h"

#define MAX_NESTING 64

/* The source, with its directives obeyed as they come. */
struct source {
	struct token *at, *end;
	const bool *taken;
	size_t branches, branch;
	bool dead;
	VEC(bool) outer_dead;
	const char *file;
	uint32_t line_shift;
	uint32_t use;
};

/* Tokens that are read before the rest: a macro's replacement, or an argument. */
struct frame {
	token_list tokens;
	size_t next;
	struct macro *macro;
};

struct expander {
	struct arena *arena;
	struct symbols *symbols;
	struct source *source; /* NULL while an argument is expanded */
	VEC(struct frame) frames;
	size_t nesting;
};

static void follow_condition(struct arena *arena, struct source *source, const struct token *name)
{
	if (*name->symbol->text == 'i')
		*list_add(arena, &source->outer_dead) = source->dead;
	if (!source->outer_dead.count ||
	    (!token_is(name, "endif") && source->branch == source->branches))
		arena_fail(arena, "its #if and #endif do not pair up");
	if (token_is(name, "endif"))
		source->dead = source->outer_dead.at[--source->outer_dead.count];
	else
		source->dead = !source->taken[source->branch++];
}

static struct token located(const struct source *source, struct token token)
{
	token.file = source->file;
	token.line += source->line_shift;
	token.last_line = token.line;
	return token;
}

static void obey(struct symbols *symbols, struct source *source, const struct token *hash)
{
	struct arena *arena = symbols->arena;
	const struct token *name = hash + 1, place = located(source, *hash);
	uint32_t line = 0;

	if (token_among(name, BRANCH_DIRECTIVES "endif "))
		follow_condition(arena, source, name);
	else if (source->dead)
		return;
	else if (token_is(name, "define") && name[1].kind == TOKEN_NAME)
		macro_define(symbols, name + 1);
	else if (token_is(name, "undef"))
		name[1].symbol->macro = NULL;
	else if (line_directive(arena, hash, &line, &source->file))
		source->line_shift = line - (directive_end(hash)->line + 1);
	else if (token_among(name, INCLUDE_DIRECTIVES))
		arena_fail(arena, "%s: " UNSEEN_HEADER, token_place(arena, &place));
	else if (token_is(name, "pragma") && token_is(name + 1, "pop_macro"))
		arena_fail(arena, "%s: it uses #pragma pop_macro", token_place(arena, &place));
}

/* The next token of code, or NULL. It is not taken. */
static struct token *source_peek(struct symbols *symbols, struct source *source)
{
	for (; source->at < source->end; source->at++) {
		struct token *token = source->at;

		if (token->kind == TOKEN_DIRECTIVE) {
			obey(symbols, source, token);
			source->at += directive_end(token) - token;
		} else if (!source->dead) {
			return token;
		}
	}
	return NULL;
}

/* The innermost frame that has a token left, or NULL. */
static struct frame *open_frame(struct expander *expander)
{
	for (; expander->frames.count; expander->frames.count--) {
		struct frame *frame = &expander->frames.at[expander->frames.count - 1];

		if (frame->next < frame->tokens.count)
			return frame;
		if (frame->macro)
			frame->macro->busy = false;
	}
	return NULL;
}

static bool take(struct expander *expander, struct token *token)
{
	struct frame *frame = open_frame(expander);
	struct source *source = expander->source;

	if (frame) {
		*token = frame->tokens.at[frame->next++];
	} else if (source && source_peek(expander->symbols, source)) {
		source->at->use = source->use;
		*token = located(source, *source->at++);
	} else {
		return false;
	}
	token->painted |= token->symbol->macro && token->symbol->macro->busy;
	return true;
}

static bool parenthesis_follows(struct expander *expander)
{
	const struct frame *frame = open_frame(expander);
	const struct source *source = expander->source;

	if (frame)
		return token_is(&frame->tokens.at[frame->next], "(");
	return source && source->at < source->end && token_is(source->at, "(");
}

static struct argument *take_arguments(struct expander *expander, const struct macro *macro,
				       const struct token *name, struct token *close)
{
	const size_t count = macro->parameters.count;
	struct argument *arguments = arena_alloc(expander->arena, (count + 1) * sizeof(*arguments));
	size_t depth = 1, index = 0;

	take(expander, close);
	while (index <= count && take(expander, close)) {
		depth += token_is(close, "(");
		if (token_is(close, ")") && !--depth)
			return arguments;
		if (depth == 1 && token_is(close, ",") && !(macro->variadic && index + 1 == count))
			index++;
		else
			*list_add(expander->arena, &arguments[index].written) = *close;
	}
	arena_fail(expander->arena, "%s: the arguments of the macro %.80s do not fit it",
		   token_place(expander->arena, name), name->symbol->text);
}

static void expand_one(struct expander *expander, token_list *out);

// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it
static void expand_argument(const struct expander *outer, struct argument *argument)
{
	struct expander inner = {outer->arena, outer->symbols, .nesting = outer->nesting + 1};

	if (inner.nesting > MAX_NESTING)
		arena_fail(inner.arena, "its macros nest more than %d deep", MAX_NESTING);
	*list_add(inner.arena, &inner.frames) = (struct frame){.tokens = argument->written};
	while (open_frame(&inner))
		expand_one(&inner, &argument->expanded);
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it
static void enter(struct expander *expander, struct macro *macro, const struct token *name)
{
	struct token close = *name;
	struct argument *arguments =
		macro->has_parameters ? take_arguments(expander, macro, name, &close) : NULL;

	for (size_t i = 0; arguments && i < macro->parameters.count; i++) {
		if (macro_expands(macro, i))
			expand_argument(expander, &arguments[i]);
	}
	*list_add(expander->arena, &expander->frames) = (struct frame){
		macro_replace(expander->symbols, macro, name, &close, arguments), .macro = macro};
	macro->busy = true;
}

/* Takes a token, and either passes it on or starts its replacement. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it
static void expand_one(struct expander *expander, token_list *out)
{
	struct token token;

	if (!take(expander, &token))
		return;

	struct macro *macro = token.painted ? NULL : token.symbol->macro;

	if (macro && (!macro->has_parameters || parenthesis_follows(expander))) {
		enter(expander, macro, &token);
		return;
	}
	if (token_is(&token, "__LINE__")) {
		token.kind = TOKEN_OTHER;
		token.symbol = symbol_of(expander->symbols,
					 arena_printf(expander->arena, "%u", token.last_line));
	}
	token.use = expander->source ? expander->source->use : 0;
	*list_add(expander->arena, out) = token;
}

static void define_options(struct symbols *symbols, const char *options)
{
	const token_list tokens =
		lex(symbols, options_parse(symbols->arena, options).directives.at);
	struct source source = {.at = tokens.at, .end = tokens.at + tokens.count};

	for (size_t i = 0; i < SYMBOL_BUCKETS; i++) {
		for (struct symbol *symbol = symbols->buckets[i]; symbol; symbol = symbol->next)
			symbol->macro = NULL;
	}
	source_peek(symbols, &source);
}

struct expansion expand(struct symbols *symbols, const struct unit *unit, const bool *taken)
{
	struct expansion result = {.source = lex(symbols, unit->text)};
	struct source source = {result.source.at, result.source.at + result.source.count, taken,
				.branches = unit->branches};
	struct expander expander = {symbols->arena, symbols, .source = &source};

	define_options(symbols, unit->options);
	while (source_peek(symbols, &source)) {
		source.use = (uint32_t)(source.at - result.source.at) + 1;
		do
			expand_one(&expander, &result.code);
		while (open_frame(&expander));
	}
	return result;
}
