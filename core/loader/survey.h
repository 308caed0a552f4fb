/* Asks a backend for `list devices` or `doctor`, and prints what it says. */
#ifndef LOADER_SURVEY_H
#define LOADER_SURVEY_H

#include "loader/plugin.h"

/* Runs a backend's list_devices or doctor in a child. Returns false on a problem. */
bool survey_run(struct plugin *plugin,
		int (*ask)(const struct gpuprof_host *host, const struct gpuprof_survey *survey));
/* Prints one line of `doctor`. Returns false for a problem. */
bool survey_print(uint32_t verdict, const char *format, ...) GPUPROF_PRINTF(2, 3);

#endif
