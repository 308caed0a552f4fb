/* One step of check-plugin. It has a process to itself, since the plugin may do anything. */
#ifndef KIT_TRIAL_H
#define KIT_TRIAL_H

#include "run/recording.h"

struct subject {
	const plugin_vec *plugins;
	const char *recorder;
	const char *path;
	struct plugin *plugin; /* once it is known to load */
	char *const *program; /* the user's, or NULL; for an importer, a file */
	const char *folder; /* for scratch files */
};

struct trial {
	const char *title;
	void (*run)(const struct subject *subject);
	bool runs_program; /* which, if it is the user's, may print and take its time */
};

/* Prints the outcome, and returns it as an enum gpuprof_verdict. */
uint32_t trial_hold(const struct trial *trial, const struct subject *subject);
/* For the trial's own process. The first of the gravest counts. */
void trial_says(uint32_t verdict, const char *format, ...) GPUPROF_PRINTF(2, 3);
/* Judges what a callback returned, and the threads and children that it left. */
void trial_judge_return(const struct plugin *plugin, int status);
void trial_judge_leftovers(void);
/* Returns the capture's path, or NULL after a verdict. The caller frees it. */
char *trial_record(const struct subject *subject, const plugin_vec *backends, char *const *command);

/* trial_runs.c: the same, of a run without records, and of one with every kind. */
char *trial_record_empty(const struct subject *subject);
char *trial_record_awkward(const struct subject *subject);

/* Each is in the file of its kind of plugin. The lists end with zeros. */
extern const struct trial check_trial, run_trial, survey_trials[], sink_trials[], analyser_trials[],
	importer_trials[];

#endif
