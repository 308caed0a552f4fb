/* Checks an option's value against its type. */
#ifndef CONFIG_VALUE_H
#define CONFIG_VALUE_H

#include <gpuprof/plugin.h>
#include <stdbool.h>

struct value {
	char *text; /* NULL if unset */
	int64_t number;
	const char *origin;
	bool from_flag;
};

/*
 * Fills in `text` and `number`. Relative paths are taken from `folder`, or the current one.
 * Returns NULL, or what is wrong and what would be right, which the caller frees.
 */
char *value_parse(const struct gpuprof_option *option, const char *text, const char *folder,
		  struct value *value);
/* How `list options` describes the type. The caller frees it. */
char *value_syntax(const struct gpuprof_option *option);

#endif
