/* The commands for authors of plugins. They get a context that has not been loaded. */
#ifndef KIT_KIT_H
#define KIT_KIT_H

#include "cli/cli.h"

int command_new_plugin(struct context *context);
int command_check_plugin(struct context *context);

/* descriptor.c */
bool kit_name_is_reserved(const char *name);
/* Prints what is wrong with a plugin that the loader accepts. Returns false on a problem. */
bool kit_review_descriptor(const struct plugin *plugin);

#endif
