/* Takes a program through the steps of the rewriter. */
#include "rewrite.h"

#include "expand.h"
#include "functions.h"
#include "site.h"

struct part {
	struct expansion tokens;
	function_list functions;
	text_list out;
};

static void rewrite_sites(struct arena *arena, struct part *part, uint32_t *sites, text_list *table)
{
	token_list *code = &part->tokens.code;
	const struct function *function = part->functions.at;
	size_t left = part->functions.count;

	for (size_t at = 0; at < code->count; at++) {
		if (!token_is(&code->at[at], "printf"))
			continue;
		for (; left && function->end <= at; left--)
			function++;
		if (left && at == function->name && function->body == function->end)
			continue;
		if (!left || at < function->body || !is_call(code, at))
			arena_fail(arena, "%s: printf is not simply called, inside a function",
				   token_place(arena, &code->at[at]));
		site_rewrite(arena, code, at, ++*sites, &part->out, table);
	}
}

static void add_use(struct arena *arena, text_list *out, const struct token *token,
		    const struct token *end)
{
	for (; token < end; token++) {
		/* The compiler would expand these a second time. */
		if (!token->edit && (token->painted || token_is(token, "__COUNTER__")))
			arena_fail(arena, "%s: a macro that prints also uses %.80s, which %s",
				   token_place(arena, token), token->symbol->text,
				   token->painted ? "is defined by itself" : "counts its uses");
		text_printf(arena, out, " %s ", token->edit ? token->edit : token->symbol->text);
	}
}

/* Keeps the line continuations of a token that is left out. */
static void add_continuations(struct arena *arena, text_list *out, const char *text,
			      const struct token *token)
{
	for (size_t at = token->begin; at < token->end; at++) {
		if (line_break(text + at) == 1)
			text_put(arena, out, "\\\n");
	}
}

static void add_text(struct arena *arena, struct part *part, const char *text)
{
	const token_list *source = &part->tokens.source, *code = &part->tokens.code;
	bool *edited = arena_alloc(arena, (source->count + 1) * sizeof(*edited));
	size_t copied = 0, next = 0;

	for (size_t i = 0; i < code->count; i++)
		edited[code->at[i].use] |= code->at[i].edit != NULL;
	for (size_t i = 0; i < source->count; i++) {
		const struct token *token = &source->at[i];
		const size_t first = next;

		while (next < code->count && code->at[next].use == i + 1)
			next++;
		if (!edited[token->use])
			continue;
		text_add(arena, &part->out, text + copied, token->begin - copied);
		add_use(arena, &part->out, code->at + first, code->at + next);
		add_continuations(arena, &part->out, text, token);
		copied = token->end;
	}
	text_put(arena, &part->out, text + copied);
}

static void mark_functions(struct part *parts, size_t count)
{
	for (bool more = true; more;) {
		more = false;
		for (size_t i = 0; i < count; i++)
			more |= functions_mark(&parts[i].tokens.code, &parts[i].functions);
	}
}

struct rewritten rewrite(struct arena *arena, const struct unit *units, const bool *const *taken,
			 size_t count, const char *prelude)
{
	struct symbols *symbols = symbols_new(arena);
	struct part *parts = arena_alloc(arena, count * sizeof(*parts));
	const char **sources = arena_alloc(arena, count * sizeof(*sources));
	text_list table = {0};
	uint32_t sites = 0;

	for (size_t i = 0; i < count; i++) {
		parts[i].tokens = expand(symbols, &units[i], taken[i]);
		parts[i].functions = functions_find(arena, &parts[i].tokens.code);
		text_put(arena, &parts[i].out, prelude);
		rewrite_sites(arena, &parts[i], &sites, &table);
	}
	if (!sites)
		return (struct rewritten){0};
	mark_functions(parts, count);
	for (size_t i = 0; i < count; i++) {
		functions_edit(arena, &parts[i].tokens.code, &parts[i].functions);
		add_text(arena, &parts[i], units[i].text);
		branches_assert(arena, &parts[i].out, &units[i], taken[i]);
		sources[i] = parts[i].out.at;
	}
	return (struct rewritten){sources, table.at};
}
