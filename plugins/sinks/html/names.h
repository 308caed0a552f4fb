/* The labels that the page knows by name: those with the most time, each with a histogram. */
#ifndef SINKS_HTML_NAMES_H
#define SINKS_HTML_NAMES_H

#include "../common/records.h"
#include "host/map.h"
#include "page.h"

struct name {
	const struct gpuprof_label *label;
	char *symbol; /* of its first span that ran on a device, or NULL */
	uint64_t total_ns, timed;
	int64_t min_ns, max_ns;
	uint32_t number; /* on the page */
	uint32_t category; /* equal for equal categories */
	float log_min, bins_per_log;
	double *histogram; /* NULL if it is not known by name, or its spans are all alike */
};

struct names {
	VEC(struct name) by_id;
	VEC(const struct name *) named;
	struct map categories; /* of the rest, which share a label for each */
};

/* The first pass, the choice, and the second pass. */
void names_survey(struct names *names, const struct gpuprof_record *record);
void names_choose(struct names *names, uint32_t runs);
const struct name *names_count(struct names *names, const struct gpuprof_record *record);
void add_names(struct buffer *json, const struct names *names);
/* The symbols of the costliest names, demangled. */
void add_full_names(struct buffer *json, const struct names *names, uint32_t runs);
void names_free(struct names *names);

#endif
