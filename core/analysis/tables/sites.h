#ifndef ANALYSIS_TABLES_SITES_H
#define ANALYSIS_TABLES_SITES_H

#include <gpuprof/record.h>

/* The call that printed a message, from its attributes. What it does not say is NULL or 0. */
struct call_site {
	const char *file, *format;
	uint64_t line;
};

struct call_site call_site_of(const struct gpuprof_record *message);

#endif
