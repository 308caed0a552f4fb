/* Makes a capture of other tools' files, through the importers that recognise them. */
#ifndef IMPORT_IMPORT_H
#define IMPORT_IMPORT_H

#include "loader/registry.h"

/* Writes one capture of all the files to the empty `fd`. Returns 0, or -1 after saying why. */
int import_files(const plugin_vec *plugins, char *const *paths, size_t count, int fd);

/*
 * Gives each path the descriptor of a capture with no name if it is another tool's file, and
 * otherwise -1. The caller frees the array. Returns NULL after saying why.
 */
int *import_for_report(const plugin_vec *plugins, char *const *paths, size_t count);

#endif
