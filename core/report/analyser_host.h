/* Runs the analysers that are plugins, and puts what they make into the analysis. */
#ifndef REPORT_ANALYSER_HOST_H
#define REPORT_ANALYSER_HOST_H

#include "analysis/analysis.h"
#include "loader/registry.h"

struct hosted;

/* All zeros is one without analysers. It must outlive the last use of their tables. */
struct analyser_host {
	VEC(struct hosted *) all;
};

void analyser_host_start(struct analyser_host *host, const plugin_vec *analysers);
/* A gpuprof_batch_fn. It never fails: an analyser that does is left out from then on. */
int analyser_host_feed(void *host, const struct gpuprof_record *const *records, size_t count);
/* Once the core's own analysers have finished. It leaves `report->tables` up to date. */
void analyser_host_finish(struct analyser_host *host, struct analysis *analysis,
			  struct gpuprof_report *report);
void analyser_host_free(struct analyser_host *host);

/* missing_analysers.c: warns of those that the records read so far need, and `plugins` lacks. */
void analyser_host_warn_of_missing(struct source *source, const plugin_vec *plugins);

#endif
