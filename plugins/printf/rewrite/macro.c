/* Parses macro definitions, and substitutes their arguments. */
#include "macro.h"

#define NO_PARAMETER SIZE_MAX

struct replacement {
	struct symbols *symbols;
	const struct macro *macro;
	const struct token *name, *close;
	const struct argument *arguments;
	token_list out;
	bool pasting; /* the next operand follows a ## */
	bool left_empty; /* the operand before that had no tokens */
};

void macro_define(struct symbols *symbols, const struct token *name)
{
	struct macro *macro = arena_alloc(symbols->arena, sizeof(*macro));
	const struct token *at = name + 1;

	macro->end = directive_end(name);
	macro->has_parameters = token_is(at, "(") && !at->after_space;
	for (; macro->has_parameters && at < macro->end && !token_is(at, ")"); at++) {
		if (at->kind == TOKEN_NAME)
			*list_add(symbols->arena, &macro->parameters) = at->symbol;
		if (!token_is(at, "..."))
			continue;
		macro->variadic = true;
		if (at[-1].kind != TOKEN_NAME)
			*list_add(symbols->arena, &macro->parameters) =
				symbol_of(symbols, "__VA_ARGS__");
	}
	macro->body = at + (macro->has_parameters && at < macro->end);
	name->symbol->macro = macro;
}

static size_t parameter_of(const struct macro *macro, const struct token *token)
{
	for (size_t i = 0; token->kind == TOKEN_NAME && i < macro->parameters.count; i++) {
		if (macro->parameters.at[i] == token->symbol)
			return i;
	}
	return NO_PARAMETER;
}

static bool stays_as_written(const struct token *token)
{
	return token_is(token - 1, "#") || token_is(token - 1, "##") || token_is(token + 1, "##");
}

bool macro_expands(const struct macro *macro, size_t parameter)
{
	for (const struct token *at = macro->body; at < macro->end; at++) {
		if (at->symbol == macro->parameters.at[parameter] && !stays_as_written(at))
			return true;
	}
	return false;
}

/* A token of the body, at the place of the macro's use. */
static struct token placed(const struct replacement *replacement, struct token token)
{
	token.file = replacement->name->file;
	token.line = replacement->name->line;
	token.last_line = replacement->close->last_line;
	return token;
}

static struct token stringified(const struct replacement *replacement, struct token hash,
				const token_list *tokens)
{
	struct arena *arena = replacement->symbols->arena;
	text_list text = {0};

	text_put(arena, &text, "\"");
	for (size_t i = 0; i < tokens->count; i++) {
		const char *spelling = tokens->at[i].symbol->text;
		const bool quoted = *spelling == '"' || *spelling == '\'';

		text_put(arena, &text, i && tokens->at[i].after_space ? " " : "");
		for (; *spelling; spelling++) {
			if (quoted && (*spelling == '"' || *spelling == '\\'))
				text_put(arena, &text, "\\");
			text_add(arena, &text, spelling, 1);
		}
	}
	text_put(arena, &text, "\"");
	hash.kind = TOKEN_STRING;
	hash.symbol = symbol_of(replacement->symbols, text.at);
	return placed(replacement, hash);
}

static void paste(struct symbols *symbols, struct token *left, const struct token *right)
{
	const char *text =
		arena_printf(symbols->arena, "%s%s", left->symbol->text, right->symbol->text);
	const token_list joined = lex(symbols, text);

	if (joined.count != 1)
		arena_fail(symbols->arena, "%s: a macro pastes %.40s, which is not one token",
			   token_place(symbols->arena, left), text);
	left->symbol = joined.at->symbol;
	left->kind = joined.at->kind;
	left->painted = false;
}

static void add_operand(struct replacement *replacement, const struct token *tokens, size_t count,
			bool after_space)
{
	token_list *out = &replacement->out;
	const bool pastes = replacement->pasting && !replacement->left_empty && out->count;

	for (size_t i = 0; i < count; i++) {
		struct token token = tokens[i];

		token.after_space = i ? token.after_space : after_space;
		if (!i && pastes)
			paste(replacement->symbols, &out->at[out->count - 1], &token);
		else
			*list_add(replacement->symbols->arena, out) = token;
	}
	replacement->left_empty = !count && !pastes;
	replacement->pasting = false;
}

static void add_argument(struct replacement *replacement, const struct token *at, size_t parameter)
{
	const struct macro *macro = replacement->macro;
	const struct argument *argument = &replacement->arguments[parameter];
	const token_list *tokens = stays_as_written(at) ? &argument->written : &argument->expanded;
	token_list *out = &replacement->out;

	/* In `, ## __VA_ARGS__` nothing is pasted, and the comma goes if nothing follows it. */
	if (replacement->pasting && macro->variadic && parameter + 1 == macro->parameters.count &&
	    out->count && token_is(&out->at[out->count - 1], ",")) {
		replacement->pasting = false;
		out->count -= !tokens->count;
	}
	add_operand(replacement, tokens->at, tokens->count, at->after_space);
}

static const struct token *closing(const struct token *at, const struct token *end)
{
	for (size_t depth = 0; at < end; at++) {
		depth += token_is(at, "(");
		if (token_is(at, ")") && !--depth)
			break;
	}
	return at;
}

/* Adds what starts at `at`, and returns its last token. */
static const struct token *add_next(struct replacement *replacement, const struct token *at)
{
	const struct macro *macro = replacement->macro;
	const size_t parameter = parameter_of(macro, at);
	const size_t quoted = token_is(at, "#") ? parameter_of(macro, at + 1) : NO_PARAMETER;

	if (token_is(at, "##")) {
		replacement->pasting = true;
	} else if (parameter != NO_PARAMETER) {
		add_argument(replacement, at, parameter);
	} else {
		const struct token token =
			quoted == NO_PARAMETER
				? placed(replacement, *at)
				: stringified(replacement, *at,
					      &replacement->arguments[quoted].written);

		add_operand(replacement, &token, 1, at->after_space);
	}
	return at + (quoted != NO_PARAMETER);
}

token_list macro_replace(struct symbols *symbols, const struct macro *macro,
			 const struct token *name, const struct token *close,
			 const struct argument *arguments)
{
	struct replacement replacement = {symbols, macro, name, close, .arguments = arguments};
	const struct token *option_end = NULL;

	for (const struct token *at = macro->body; at < macro->end; at++) {
		if (macro->variadic && token_is(at, "__VA_OPT__") && token_is(at + 1, "(")) {
			option_end = closing(++at, macro->end);
			if (!arguments[macro->parameters.count - 1].written.count)
				at = option_end;
		} else if (at != option_end) {
			at = add_next(&replacement, at);
		}
	}
	if (replacement.out.count)
		replacement.out.at->after_space = name->after_space;
	return replacement.out;
}
