/* Turns one call of printf into a call of a writer made for it. */
#ifndef PRINTF_SITE_H
#define PRINTF_SITE_H

#include "lexer.h"

/* Adds the writer's definition to `writers`, and its line of the format table to `table`. */
void site_rewrite(struct arena *arena, token_list *code, size_t name, uint32_t id,
		  text_list *writers, text_list *table);

#endif
