/* Strings, and suggestions for a misspelt word. */
#ifndef HOST_TEXT_H
#define HOST_TEXT_H

#include "host/memory.h"

#include <stdbool.h>

/* These three work in place. */
char *text_trim(char *text);
char *text_lower(char *text);
/* Replaces what a terminal would act on with '?'. */
char *text_defuse(char *text);

bool text_ends_with(const char *text, const char *end);
/* Adds the trimmed, non-empty pieces between any of `separators`. */
void text_split(const char *text, const char *separators, string_vec *pieces);
/* `words` ends with NULL. The caller frees the result. */
char *text_join(const char *const *words, const char *separator);

/* The index of `word` in `words`, whatever its case, or -1. */
int text_find(const char *word, const char *const *words);
/* The choice that takes the fewest edits to reach, or NULL if there is none. */
const char *text_nearest(const char *word, const char *const *choices);
/* Could `word` be a slip of the hand for `choice`? */
bool text_resembles(const char *word, const char *choice);
/* "did you mean 'x'? (choices: x, y)". The caller frees it. */
char *text_suggest(const char *word, const char *const *choices);

#endif
