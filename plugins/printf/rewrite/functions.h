/* Finds the functions that print, and hands the buffer down to them. */
#ifndef PRINTF_FUNCTIONS_H
#define PRINTF_FUNCTIONS_H

#include "lexer.h"

#define BUFFER_NAME "gpuprof_buffer"
#define BUFFER_PARAMETER "gpuprof_printf_buffer " BUFFER_NAME

/* A definition or a prototype. These are indexes of tokens; a prototype has an empty body. */
struct function {
	size_t name, body, end;
};

typedef VEC(struct function) function_list;

/* Also pairs the code's brackets. */
function_list functions_find(struct arena *arena, token_list *code);
/* Marks those that call printf or a marked function. Returns whether any mark is new. */
bool functions_mark(const token_list *code, const function_list *functions);
/* Gives marked functions a last parameter, and their calls a last argument. */
void functions_edit(struct arena *arena, token_list *code, const function_list *functions);

static inline bool is_call(const token_list *code, size_t at)
{
	return code->at[at].kind == TOKEN_NAME && at + 1 < code->count &&
	       token_is(&code->at[at + 1], "(");
}

#endif
