/* Reviews a plugin's descriptor, for new-plugin and check-plugin. */
#ifndef KIT_DESCRIPTOR_H
#define KIT_DESCRIPTOR_H

#include "loader/survey.h"

bool kit_name_is_reserved(const char *name);
/* Prints what is wrong with a plugin that the loader accepts. Returns false on a problem. */
bool kit_review_descriptor(const struct plugin *plugin);

#endif
