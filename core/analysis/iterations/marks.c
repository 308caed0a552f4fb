/* Keeps the marking ranges until the commands that were asked for in them have come. */
#include "analysis/iterations/marks.h"

#include <fnmatch.h>

/* A process that is further ahead of its device than this loses its oldest. */
#define MOST_PENDING 65536

struct marked_range {
	int64_t start_ns, end_ns;
	uint16_t mark;
	bool opened;
};

/* By time. Of nested ones, the outermost counts. */
struct marked_ranges {
	VEC(struct marked_range) all;
	size_t current;
};

static bool names_a_step(const struct marks *marks, const char *name)
{
	static const char *const endings[] = {"*step", "*iteration", "*iter", "*batch", "*frame"};

	if (marks->wanted)
		return strcmp(marks->wanted, name) == 0 || fnmatch(marks->wanted, name, 0) == 0;
	for (size_t i = 0; i < LENGTH(endings); i++) {
		if (fnmatch(endings[i], name, FNM_CASEFOLD) == 0)
			return true;
	}
	return false;
}

void marks_start(struct marks *marks, const struct pipeline *pipeline)
{
	*marks = (struct marks){.wanted = pipeline->cut.loop};
	vec_each (scope, &ranges_scopes(pipeline->ranges)->values)
		marks->ranges |= names_a_step(marks, ((const struct gpuprof_scope *)*scope)->name);
	marks->matched = marks->ranges;
}

/* All the names that --loop matches are one mark, so that "step *" finds "step 1" and "step 2". */
static uint16_t mark_of(struct marks *marks, const struct gpuprof_label *label, bool command)
{
	uint8_t *known = vec_slot(&marks->by_label, label->id);

	if (!*known) {
		const bool marks_steps = (command || role_of(label) == IS_RANGE) &&
					 marks->count < MOST_MARKS &&
					 names_a_step(marks, label->name);

		*known = (uint8_t)(1 + (!marks_steps ? 0 : marks->wanted ? 1 : ++marks->count));
	}
	return (uint16_t)(*known - 1);
}

static void add_range(struct marked_ranges *ranges, const struct gpuprof_record *span,
		      uint16_t mark)
{
	size_t *count = &ranges->all.count;

	if (*count && span->start_ns < ranges->all.at[*count - 1].end_ns)
		return;
	if (*count == MOST_PENDING) {
		const size_t dropped = MAX(ranges->current, MOST_PENDING / 2);

		*count -= dropped;
		memmove(ranges->all.at, ranges->all.at + dropped, *count * sizeof(*ranges->all.at));
		ranges->current = 0;
	}
	*vec_add(&ranges->all) =
		(struct marked_range){span->start_ns, span->start_ns + span->duration_ns, mark};
}

void marks_feed(struct marks *marks, const struct gpuprof_record *const *records, size_t count)
{
	for (size_t i = 0; marks->ranges && i < count; i++) {
		const struct gpuprof_record *span = records[i];
		const uint16_t mark = span->kind == GPUPROF_SPAN && !span->track->device
					      ? mark_of(marks, span->label, false)
					      : 0;

		if (mark)
			add_range(vec_slot(&marks->processes, span->track->process->id), span,
				  mark);
	}
}

void marks_apply(struct marks *marks, const struct action *action, struct step *step)
{
	if (!marks->ranges) {
		step->mark = mark_of(marks, action->span->label, true);
		step->opens = step->mark;
		marks->matched |= step->opens;
		return;
	}

	struct marked_ranges *ranges =
		vec_slot(&marks->processes, action->span->track->process->id);
	struct marked_range *all = ranges->all.at;

	while (ranges->current + 1 < ranges->all.count &&
	       all[ranges->current + 1].start_ns <= action->asked_ns)
		ranges->current++;
	if (!ranges->all.count)
		return;

	struct marked_range *range = &all[ranges->current];

	if (action->asked_ns >= range->start_ns && action->asked_ns <= range->end_ns) {
		step->mark = range->mark;
		step->opens = !range->opened;
		range->opened = true;
	}
}

void marks_free(struct marks *marks)
{
	vec_each (ranges, &marks->processes)
		vec_free(&ranges->all);
	vec_free(&marks->processes);
	vec_free(&marks->by_label);
}
