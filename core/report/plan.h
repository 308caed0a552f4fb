/* What a report is to hold and where it goes, settled before there is a capture. */
#ifndef REPORT_PLAN_H
#define REPORT_PLAN_H

#include "pipeline/pipeline.h"
#include "report/output.h"

typedef VEC(const char *) format_vec;

struct report_settings {
	const plugin_vec *plugins;
	const struct section *core, *pipeline;
	const format_vec *formats; /* the values of -f */
};

/* In the order of the setting's choices. */
enum summary_use {
	SUMMARIES_IF_LARGE,
	SUMMARIES_ALWAYS,
	SUMMARIES_NEVER,
};

struct report_plan {
	struct cut cut;
	uint64_t max_memory; /* 0 for the default */
	enum summary_use summaries;
	bool of_one_rank; /* `run` or `record`, which other ranks of a job may be doing too */
	const plugin_vec *plugins; /* all that are installed */
	plugin_vec analysers;
	VEC(struct output) outputs;
	string_vec paths; /* of the outputs, with their fields and the rank filled in */
	bool warned; /* the run's warnings have gone to the user, and not only into files */
};

/* Checks all that can be checked before there is a capture. Returns 0 or an exit status. */
int report_plan(struct report_plan *plan, const struct report_settings *settings,
		char *const *captures, size_t count);
/* The part of that which an analysis without cuts and outputs needs. */
int report_plan_analysis(struct report_plan *plan, const struct report_settings *settings);
/* Has the sinks check their options, before a recording. Returns 0, or -1 after saying why. */
int report_plan_check_sinks(const struct report_plan *plan);
void report_plan_free(struct report_plan *plan);

#endif
