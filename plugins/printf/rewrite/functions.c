/* Adds the buffer to the parameters and calls of functions that print. */
#include "functions.h"

#define ATTRIBUTES " __attribute__ __attribute __asm__ __asm _Pragma "

static void pair_brackets(struct arena *arena, token_list *code)
{
	VEC(size_t) open = {0};

	for (size_t i = 0; i < code->count; i++) {
		const char *text = code->at[i].symbol->text;
		const char *closer = strchr(")]}", *text);

		if (strchr("([{", *text)) {
			*list_add(arena, &open) = i;
		} else if (closer && open.count) {
			code->at[open.at[--open.count]].partner = (uint32_t)i;
		} else if (closer) {
			arena_fail(arena, "%s: a bracket closes nothing",
				   token_place(arena, &code->at[i]));
		}
	}
	if (open.count)
		arena_fail(arena, "%s: a bracket is not closed",
			   token_place(arena, &code->at[open.at[0]]));
}

static size_t after_attributes(const token_list *code, size_t at)
{
	while (at < code->count && is_call(code, at) && token_among(&code->at[at], ATTRIBUTES))
		at = code->at[at + 1].partner + 1;
	return at;
}

function_list functions_find(struct arena *arena, token_list *code)
{
	function_list functions = {0};

	pair_brackets(arena, code);
	for (size_t at = 0; at < code->count; at++) {
		if (is_call(code, at) && !token_among(&code->at[at], ATTRIBUTES)) {
			const size_t body = after_attributes(code, code->at[at + 1].partner + 1);
			const bool defined = body < code->count && token_is(&code->at[body], "{");

			*list_add(arena, &functions) = (struct function){
				at, body, defined ? code->at[body].partner : body};
		} else if (code->at[at].partner) {
			at = code->at[at].partner;
		}
	}
	return functions;
}

bool functions_mark(const token_list *code, const function_list *functions)
{
	bool any = false;

	for (size_t i = 0; i < functions->count; i++) {
		const struct function *function = &functions->at[i];
		struct symbol *name = code->at[function->name].symbol;

		for (size_t at = function->body; !name->prints && at < function->end; at++) {
			const struct token *token = &code->at[at];

			if (is_call(code, at) &&
			    (token->symbol->prints || token_is(token, "printf")))
				any = name->prints = true;
		}
	}
	return any;
}

static void append(struct arena *arena, token_list *code, size_t name, const char *last)
{
	struct token *first = &code->at[name + 2], *close = &code->at[code->at[name + 1].partner];
	const bool only_void = first + 1 == close && token_is(first, "void");

	if (only_void)
		first->edit = "";
	close->edit = arena_printf(arena, "%s%s)", first == close || only_void ? "" : ", ", last);
}

/* A prototype inside a function has a type before the name. */
static bool is_declared_at(const token_list *code, size_t at)
{
	const struct token *before = &code->at[at - 1];

	return before->kind == TOKEN_NAME &&
	       !token_among(before, " return else do sizeof __extension__ ");
}

void functions_edit(struct arena *arena, token_list *code, const function_list *functions)
{
	for (size_t i = 0; i < functions->count; i++) {
		const struct function *function = &functions->at[i];

		if (!code->at[function->name].symbol->prints)
			continue;
		append(arena, code, function->name, BUFFER_PARAMETER);
		for (size_t at = function->body; at < function->end; at++) {
			if (code->at[at].symbol->prints && is_call(code, at))
				append(arena, code, at,
				       is_declared_at(code, at) ? BUFFER_PARAMETER : BUFFER_NAME);
		}
	}
}
