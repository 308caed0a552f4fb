/*
 * The configuration: settings from files and flags, and the sections that they belong to.
 *
 * Settings are gathered first and checked later, a section at a time: the keys of most sections
 * are known only once [core] plugin_path has been read and the plugins are loaded.
 * Functions that return int give 0, or -1 after saying why.
 */
#ifndef CONFIG_CONFIG_H
#define CONFIG_CONFIG_H

#include "config/value.h"
#include "host/memory.h"

#include <stdbool.h>

#define CONFIG_MAX_MISTAKES 20 /* that are shown */

struct setting {
	char *section; /* NULL for every section: `key` then names the options of type table */
	char *key, *text;
	char *origin; /* "FILE:LINE", or the flag */
	char *folder; /* of the file; NULL for a flag */
};

struct section {
	char *name;
	VEC(struct gpuprof_option) options;
	struct value *values; /* one for each option */
};

struct config {
	VEC(struct setting) settings; /* later ones win */
	VEC(struct section *) sections;
	size_t mistakes;
	bool flag_at_fault; /* an error was in a flag rather than a file */
};

/* Copies the strings. */
void config_set(struct config *config, const char *section, const char *key, const char *text,
		const char *origin, const char *folder);
/* "SECTION.KEY=VALUE" */
int config_assign(struct config *config, const char *assignment);
/* Says what is wrong at `origin`, and frees `problem`. Returns -1. */
int config_reject(struct config *config, const char *origin, char *problem);
/* ini.c. A missing file is fine if it is `optional`. */
int config_read_file(struct config *config, const char *path, bool optional);

/* Declares a section and applies its settings. NULL after saying why. */
const struct section *config_add_section(struct config *config, const char *name,
					 const struct gpuprof_option *options, size_t count);
/* Looks at the settings of sections that were never declared. `excused` ends with NULL. */
int config_check_leftovers(struct config *config, const char *const *excused);
/* An unset value if the section has no such option. */
const struct value *section_value(const struct section *section, const char *key);
void config_free(struct config *config);

#endif
