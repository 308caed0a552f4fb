/*
 * A process beside the packer, at a low priority, for work on a run that is going on. It only reads
 * the capture and the spool, so nothing that it does can hold up the packer.
 */
#ifndef RUN_COMPANION_H
#define RUN_COMPANION_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct recording_plan;

struct companion {
	const char *name; /* of the process, at most 15 bytes */
	const char *job; /* "the process that ...", for messages */
	/* The process's life. It returns 0, or -1 after saying why. */
	int (*work)(struct companion *companion);
	struct companion *next; /* of the same recording */
	pid_t pid;
	int channel;
	/* In the process, after companion_await_start: */
	int64_t start_ns;
	char capture[PATH_MAX];
};

/* For gpuprof. Returns once the process awaits the start: 0, or -1 after saying why. */
int companion_start(struct companion *companion, struct recording_plan *recording);
void companion_tell_start(const struct companion *companion, const char *capture, int64_t start_ns);
/* Waits for its end. `ran` says that there is a capture. Returns 0, or -1 if it failed. */
int companion_finish(struct companion *companion, bool ran);

/* For the process. Each gives false if what it waits for will not come. */
bool companion_await_start(struct companion *companion);
/* False, early, at the run's end. */
bool companion_sleep_until(const struct companion *companion, int64_t deadline_ns);
bool companion_await_end(const struct companion *companion);

#endif
