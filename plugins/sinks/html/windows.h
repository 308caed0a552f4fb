/* The stretches of a large capture that the page holds event by event. */
#ifndef SINKS_HTML_WINDOWS_H
#define SINKS_HTML_WINDOWS_H

#include "../common/records.h"
#include "page.h"

#define MAX_WINDOWS 24

struct window {
	const char *reason;
	int64_t iteration; /* or 0 */
	int64_t start_ns, end_ns; /* of what it is there for */
	int64_t from_ns, to_ns; /* with a margin; `to_ns` moves back if the events run out */
	uint64_t events; /* those in it, and after windows_share those that it may still take */
};

struct windows {
	struct window all[MAX_WINDOWS]; /* the most wanted first */
	size_t count;
	int64_t quiet_until_ns; /* no record that ends before this is in a window */
};

/* The representative iteration, the slowest ones, and the findings' examples. */
int windows_choose(struct windows *windows, const struct gpuprof_report *run);
/* For speed: no record that is still to come starts before `now_ns`. */
void windows_advance(struct windows *windows, int64_t now_ns);
/* The first pass, the sharing out of `events`, and the second pass. */
void windows_survey(struct windows *windows, const struct gpuprof_record *record);
void windows_share(struct windows *windows, uint64_t events);
bool windows_take(struct windows *windows, const struct gpuprof_record *record);
/* Whether it touches a window that is there for an iteration or a finding. */
bool windows_mark(const struct windows *windows, const struct gpuprof_record *record);
void add_windows(struct buffer *json, const struct windows *windows, int64_t end_ns);

#endif
