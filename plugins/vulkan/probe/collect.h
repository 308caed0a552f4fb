/* Executions, which are single runs of a recording, and the writing of their commands. */
#ifndef PROBE_COLLECT_H
#define PROBE_COLLECT_H

#include "recording.h"

struct execution {
	struct execution *next;
	struct recording *recording; /* the program's, or a courier's copy */
	struct recording *original; /* the program's, if it is a copy */
	bool untimed; /* it needed a courier, and has none */
	uint64_t serial, correlation;
	uint32_t stack; /* the submit's, for commands that were recorded during a pause */
	int64_t submit_ns;
	size_t done; /* the number of the first command that has not been written */
	int64_t running_ns; /* when that one started, if it has been seen to */
	struct {
		uint64_t range, announcement;
	} each[];
};

/* A command's time on the host's clock. */
struct interval {
	int64_t start_ns, duration_ns;
};

#pragma GCC visibility push(hidden)

void execution_free(struct execution *execution);

/* Before the recording is submitted: collects its last run, and empties its timers. */
void collect_make_way(struct queue *queue, const struct recording *recording, uint64_t serial);
/* Takes a list of executions that the driver has accepted. */
void collect_submitted(struct queue *queue, struct execution *list);
/* Writes what has finished, after a call that gave `result`. None of these waits for the device. */
VkResult collect_finished(struct device *device, VkResult result);
/* All that was submitted before `since_ns` has ended, on the `idle` queue or with NULL on any. */
void collect_idle(struct device *device, const struct queue *idle, int64_t since_ns);
/* Also notes which commands are running. */
void collect_and_watch(struct device *device);
/* At the process's end. It does not call the driver, which may be gone. */
void collect_unfinished(struct device *device);

/* clocks.c. These need the device's lock. The first does nothing if it last ran within `age_ns`. */
void clocks_calibrate(struct device *device, int64_t age_ns);
/* Returns false if the timestamps make no sense. The command had ended by `now_ns`. */
bool clocks_place(struct queue *queue, uint64_t start, uint64_t end, int64_t submit_ns,
		  int64_t now_ns, struct interval *interval);

#pragma GCC visibility pop

#endif
