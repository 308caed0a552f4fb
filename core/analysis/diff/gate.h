/* What the gate judges of two runs as wholes: their steps, and how the new one ended. */
#ifndef ANALYSIS_DIFF_GATE_H
#define ANALYSIS_DIFF_GATE_H

#include "analysis/analysis.h"

enum {
	OLD,
	NEW
};

enum gate_part {
	GATE_KERNELS = 1,
	GATE_STEP = 2,
};

struct gate {
	double fail_above; /* a fraction; NAN if nothing is to fail */
	unsigned parts;
};

/* A run's main loop, and all its work. `steps` is 0 if it has no loop. */
struct course {
	const struct analysis *analysis;
	double steps, period_ns, steady_ns, spread, busy_ns; /* the last is of a step */
	bool knows_busy; /* not if a budget left commands untimed */
	int64_t start_ns, end_ns;
	double commands, device_ns;
	double exposed_ns; /* of a rank's collectives; NAN if that is not known */
};

/* The words that name the parts, by bit; it ends with NULL. */
extern const char *const gate_part_names[];

/* Leaves `commands` and `device_ns` to the caller. */
struct course course_read(const struct analysis *analysis);
/* False if a cut by time or a limit of the capture leaves some of the run out. */
bool course_is_whole(const struct course *course);
/* Was the new run asked to do the same, and yet took fewer steps? */
bool gate_has_fewer_steps(const struct course courses[2]);
/* If the new run crashed or ended early, says how. The caller frees it. */
char *gate_bad_ending(const struct course courses[2]);

struct step_verdict {
	double change; /* 0.25 for a quarter slower; NAN unless both runs have steps */
	bool regression;
	const char *reason; /* why a slower step is none; or NULL */
};

/* With `regrouped`, the runs did the same work, and it was only cut into steps differently. */
struct step_verdict gate_judge_step(const struct gate *gate, const struct course courses[2],
				    bool regrouped);

#endif
