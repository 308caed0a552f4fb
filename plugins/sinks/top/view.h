/* What top shows of a window, kept so that it can be laid out again for another size. */
#ifndef TOP_VIEW_H
#define TOP_VIEW_H

#include "host/memory.h"
#include "host/units.h"

#include <gpuprof/sink.h>

/* More than any screen has room for. */
#define MOST_ROWS 200

/* A row of a ranking. */
struct cost {
	char *name, *note;
	int64_t ns, count; /* -1 if it was not measured */
	int64_t mean_ns; /* of whole spans; 0 for none */
	bool estimate, count_is_estimate;
};

typedef VEC(struct cost) cost_vec;

struct finding {
	char *title, *place, *text;
};

struct view {
	char *command, *state;
	char *step; /* a sentence, or NULL */
	char *unfinished; /* the name of a call or command in progress, or NULL */
	int64_t wall_ns, window_ns;
	int64_t traced_ns; /* the part of the window that lines of code cover */
	bool paused, estimates;
	cost_vec devices; /* by their busy time */
	cost_vec commands, lines, idle_lines, calls; /* costliest first */
	VEC(struct finding) findings;
	string_vec warnings;
};

/* Replaces what the view held. Returns 0 or -errno. */
int view_read(struct view *view, const struct gpuprof_report *report);
void view_free(struct view *view);

#endif
