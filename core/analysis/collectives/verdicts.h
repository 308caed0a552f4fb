/* The findings about a job's collectives. docs/collectives.md lists their thresholds. */
#ifndef ANALYSIS_COLLECTIVES_VERDICTS_H
#define ANALYSIS_COLLECTIVES_VERDICTS_H

#include "analysis/collectives/match.h"

#include <gpuprof/analyser.h>

/* The main loop. All zeros if there is none. */
struct job_loop {
	int64_t period_ns, count, start_ns, end_ns;
};

/* Without `text` there is nothing to say. The caller frees that. */
struct verdict {
	struct gpuprof_finding finding;
	char *text;
	struct gpuprof_location site;
};

struct verdict verdict_on_straggler(const struct match *match, const struct job_loop *main_loop);
struct verdict verdict_on_exposure(const struct match *match, const struct job_loop *loop);
struct verdict verdict_on_imbalance(const part_vec *parts, int64_t window_ns);
/* `job_size` is 0 if it is not known. */
struct verdict verdict_on_hang(const part_vec *parts, int32_t job_size);

#endif
