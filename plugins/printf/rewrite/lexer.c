/* The tokeniser of OpenCL C. */
#include "lexer.h"

struct lexer {
	struct symbols *symbols;
	const char *text;
	const char *at; /* never at a line continuation */
	const char *taken; /* the end of the last character that was taken */
	uint32_t line;
	text_list spelling;
};

struct symbols *symbols_new(struct arena *arena)
{
	struct symbols *symbols = arena_alloc(arena, sizeof(*symbols));

	symbols->arena = arena;
	return symbols;
}

struct symbol *symbol_of(struct symbols *symbols, const char *text)
{
	size_t hash = 0, length = 0;

	for (; text[length]; length++)
		hash = hash * 31 + (uint8_t)text[length];

	struct symbol **link = &symbols->buckets[hash % SYMBOL_BUCKETS];

	while (*link && strcmp((*link)->text, text) != 0)
		link = &(*link)->next;
	if (!*link) {
		*link = arena_alloc(symbols->arena, sizeof(**link) + length + 1);
		memcpy((*link)->text, text, length + 1);
	}
	return *link;
}

static void skip_continuations(struct lexer *lexer)
{
	while (*lexer->at == '\\') {
		/* Compilers forgive blanks after the backslash. */
		const char *end = lexer->at + 1 + strspn(lexer->at + 1, " \t\f\v");

		if (!line_break(end))
			return;
		lexer->at = end + line_break(end);
		lexer->line++;
	}
}

static void skip(struct lexer *lexer)
{
	const size_t length = line_break(lexer->at);

	lexer->line += length != 0;
	lexer->at += length ? length : *lexer->at != 0;
	lexer->taken = lexer->at;
	skip_continuations(lexer);
}

static void take(struct lexer *lexer)
{
	text_add(lexer->symbols->arena, &lexer->spelling, lexer->at, 1);
	skip(lexer);
}

static bool sees(const struct lexer *lexer, const char *text)
{
	if (*lexer->at != *text)
		return false;

	struct lexer ahead = *lexer;

	for (; *text && *ahead.at == *text; text++)
		skip(&ahead);
	return !*text;
}

static bool at_line_end(const struct lexer *lexer)
{
	return !*lexer->at || line_break(lexer->at);
}

static void skip_block_comment(struct lexer *lexer)
{
	skip(lexer);
	skip(lexer);
	while (*lexer->at && !sees(lexer, "*/"))
		skip(lexer);
	skip(lexer);
	skip(lexer);
}

/* Skips blanks and comments, up to a token or the end of the line. */
static bool skip_space(struct lexer *lexer)
{
	const char *start = lexer->at;

	while (!at_line_end(lexer)) {
		if (strchr(" \t\f\v", *lexer->at)) {
			skip(lexer);
		} else if (sees(lexer, "/*")) {
			skip_block_comment(lexer);
		} else if (sees(lexer, "//")) {
			while (!at_line_end(lexer))
				skip(lexer);
		} else {
			break;
		}
	}
	return lexer->at != start;
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static bool in_name(char character)
{
	return ((character | 0x20) >= 'a' && (character | 0x20) <= 'z') || is_digit(character) ||
	       character == '_' || character == '$' || (uint8_t)character > 0x7f;
}

/* One that is not closed ends with its line, as in the prose under an #if 0. */
static void take_quoted(struct lexer *lexer)
{
	const char quote = *lexer->at;

	take(lexer);
	for (bool escaped = false; !at_line_end(lexer);) {
		const char character = *lexer->at;

		take(lexer);
		if (character == quote && !escaped)
			return;
		escaped = character == '\\' && !escaped;
	}
}

static void take_number(struct lexer *lexer)
{
	for (char last = 0; in_name(*lexer->at) || *lexer->at == '.' ||
			    ((*lexer->at == '+' || *lexer->at == '-') &&
			     ((last | 0x20) == 'e' || (last | 0x20) == 'p'));) {
		last = *lexer->at;
		take(lexer);
	}
}

static void take_punctuator(struct lexer *lexer)
{
	static const char *const longer[] = {"...", "<<=", ">>=", "->", "++", "--", "<<", ">>",
					     "<=",  ">=",  "==",  "!=", "&&", "||", "+=", "-=",
					     "*=",  "/=",  "%=",  "&=", "|=", "^=", "##", "::"};
	size_t length = 1;

	for (size_t i = 0; length == 1 && i < LENGTH(longer); i++) {
		if (sees(lexer, longer[i]))
			length = strlen(longer[i]);
	}
	while (length--)
		take(lexer);
}

static enum token_kind take_token(struct lexer *lexer)
{
	const char first = *lexer->at;
	struct lexer ahead = *lexer;

	skip(&ahead);
	if (first == '"' || first == '\'') {
		take_quoted(lexer);
	} else if (is_digit(first) || (first == '.' && is_digit(*ahead.at))) {
		take_number(lexer);
	} else if (in_name(first)) {
		while (in_name(*lexer->at))
			take(lexer);
		return TOKEN_NAME;
	} else {
		take_punctuator(lexer);
	}
	return first == '"' ? TOKEN_STRING : TOKEN_OTHER;
}

static struct token next_token(struct lexer *lexer, bool after_space)
{
	struct token token = {.begin = (uint32_t)(lexer->at - lexer->text),
			      .line = lexer->line,
			      .kind = TOKEN_LINE_END,
			      .after_space = after_space};

	lexer->spelling.count = 0;
	text_put(lexer->symbols->arena, &lexer->spelling, "");
	if (at_line_end(lexer))
		skip(lexer);
	else
		token.kind = (uint8_t)take_token(lexer);
	token.end = (uint32_t)(lexer->taken - lexer->text);
	token.symbol = symbol_of(lexer->symbols, lexer->spelling.at);
	return token;
}

static void lex_line(struct lexer *lexer, token_list *tokens)
{
	const size_t first = tokens->count;

	for (bool directive = false;;) {
		const bool after_space = skip_space(lexer) || tokens->count == first;
		struct token token = next_token(lexer, after_space);

		if (tokens->count == first && token_is(&token, "#")) {
			token.kind = TOKEN_DIRECTIVE;
			directive = true;
		}
		if (directive || token.kind != TOKEN_LINE_END)
			*list_add(lexer->symbols->arena, tokens) = token;
		if (token.kind == TOKEN_LINE_END)
			return;
	}
}

token_list lex(struct symbols *symbols, const char *text)
{
	struct lexer lexer = {.symbols = symbols, .text = text, .at = text, .line = 1};
	token_list tokens = {0};

	list_reserve(symbols->arena, &tokens, 1);
	skip_continuations(&lexer);
	while (*lexer.at)
		lex_line(&lexer, &tokens);
	return tokens;
}

bool token_among(const struct token *token, const char *words)
{
	const char *text = token->symbol->text;

	for (const char *at = words; token->kind == TOKEN_NAME && (at = strstr(at, text)); at++) {
		if (at[-1] == ' ' && at[strlen(text)] == ' ')
			return true;
	}
	return false;
}

const struct token *directive_end(const struct token *token)
{
	while (token->kind != TOKEN_LINE_END)
		token++;
	return token;
}

const char *token_place(struct arena *arena, const struct token *token)
{
	return token->file ? arena_printf(arena, "%s:%u", token->file, token->line)
			   : arena_printf(arena, "line %u", token->line);
}
