/* Splits OpenCL C into preprocessing tokens. */
#ifndef PRINTF_LEXER_H
#define PRINTF_LEXER_H

#include "guest/arena.h"

#define SYMBOL_BUCKETS 4096

struct macro;

/* A spelling, without line continuations. Equal spellings have one symbol. */
struct symbol {
	struct symbol *next;
	struct macro *macro; /* its definition at the point that has been reached */
	bool prints; /* a function of this name calls printf, or calls one that prints */
	char text[];
};

struct symbols {
	struct arena *arena;
	struct symbol *buckets[SYMBOL_BUCKETS];
};

enum token_kind {
	TOKEN_NAME,
	TOKEN_STRING,
	TOKEN_OTHER,
	TOKEN_DIRECTIVE, /* the # that starts one */
	TOKEN_LINE_END, /* of a directive; each has one */
};

struct token {
	struct symbol *symbol;
	const char *file; /* NULL for the program's own source */
	const char *edit; /* what is to stand in its place; NULL for itself */
	uint32_t begin, end; /* in the text */
	uint32_t line;
	uint32_t last_line; /* of the macro use that it came from: what __LINE__ gives */
	/* One more than the index of the source token with which that use starts; 0 for no code. */
	uint32_t use;
	uint32_t partner; /* of an opening bracket, the closing one's index */
	uint8_t kind; /* enum token_kind */
	bool after_space;
	bool painted; /* it names a macro, and was met inside that macro's own expansion */
};

typedef VEC(struct token) token_list;

struct symbols *symbols_new(struct arena *arena);
struct symbol *symbol_of(struct symbols *symbols, const char *text);
token_list lex(struct symbols *symbols, const char *text);

/* The length of the line break at `text`, or 0. */
static inline size_t line_break(const char *text)
{
	return *text == '\r' ? 1U + (text[1] == '\n') : *text == '\n';
}

static inline bool token_is(const struct token *token, const char *text)
{
	return *token->symbol->text == *text && strcmp(token->symbol->text, text) == 0;
}

/* `words` has a space before and after each. */
bool token_among(const struct token *token, const char *words);
/* The TOKEN_LINE_END of the directive that `token` is in. */
const struct token *directive_end(const struct token *token);
/* "line 3", or "FILE:3". */
const char *token_place(struct arena *arena, const struct token *token);

#endif
