/* Macro definitions, and what a use of one is replaced with. */
#ifndef PRINTF_MACRO_H
#define PRINTF_MACRO_H

#include "lexer.h"

struct macro {
	bool has_parameters, variadic;
	bool busy; /* its expansion is being read */
	VEC(struct symbol *) parameters;
	const struct token *body, *end;
};

struct argument {
	token_list written, expanded;
};

/* `name` is in a #define. */
void macro_define(struct symbols *symbols, const struct token *name);
/* `close` is the last token of the use. There is an argument for each parameter. */
token_list macro_replace(struct symbols *symbols, const struct macro *macro,
			 const struct token *name, const struct token *close,
			 const struct argument *arguments);
/* Does the body have this parameter anywhere but beside # or ##? */
bool macro_expands(const struct macro *macro, size_t parameter);

#endif
