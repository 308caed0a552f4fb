/* One JSON trace while it is imported. */
#ifndef KINETO_TRACE_H
#define KINETO_TRACE_H

#include "../common/torch.h"
#include "fields.h"

/* The members that events of every phase share. */
struct trace_event {
	char phase;
	const char *category, *name; /* never NULL */
	const struct json_field *pid, *tid;
	struct json_fields members, args;
	int64_t start_ns, duration_ns;
};

/* A pid or a tid is a number, or a name that has been given one. */
struct identity {
	int64_t pid, tid;
};

/* chrome.c's spans that have not ended yet, innermost last. */
struct begun_spans {
	struct begun **at;
	size_t count, room;
};

struct trace_thread {
	uint32_t process, track;
	int32_t tid;
	struct begun_spans begun;
};

struct trace {
	const struct gpuprof_host *host;
	const struct gpuprof_import *import;
	struct torch torch;
	struct draft draft;
	size_t strangers; /* items in a row that are no events */
	struct map processes; /* their ids, by pid */
	struct map threads; /* struct trace_thread, by identity */
	struct map names; /* of processes and threads, by identity; they often come last */
	struct map numbers; /* for the names that stand for a pid or a tid */
	uint32_t main_process; /* commands name their device and no process, and go to this one */
	bool main_came_first, main_has_pid; /* a command made it; and Kineto's pid is known */

	/* kineto.c's: */
	struct meanings calls, kernels;
	bool has_other_callers, has_collective_operators;
	int64_t rank;
	/* devices.c's: */
	struct meanings queues;
	struct map devices;
	/* chrome.c's: */
	struct map operations; /* asynchronous ones that have not ended yet */
	size_t kept_operations, begun_size;
};

/* trace.c */
int trace_import(const struct gpuprof_host *host, const struct gpuprof_import *import);
/* Past the core's limit on threads its track is 0, and writing to that ends the import. */
struct trace_thread *trace_thread_of(struct trace *trace, const struct trace_event *event,
				     bool of_kineto);
uint32_t trace_process_of(struct trace *trace, const struct trace_event *event, bool of_kineto);
uint32_t trace_main_process(struct trace *trace);
/* Writes the draft, with the event's times. */
int trace_write(struct trace *trace, const struct trace_event *event, uint32_t track);
/* Returns 0. */
int trace_skip(const struct trace *trace, const char *kind);

/* kineto.c. Does the event only say again what others do? */
bool kineto_repeats(const struct trace_event *event);
/* False if the event is not of one of Kineto's kinds. */
bool kineto_event(struct trace *trace, const struct trace_event *event, int *status);
void kineto_member(void *context, const char *key, const struct json_item *item);
extern const char *const kineto_keys[];
void kineto_finish(struct trace *trace);

/* devices.c. The track of a device's stream; 0 past the core's limits. */
uint32_t devices_queue(struct trace *trace, int64_t number, int64_t stream);
int devices_read_memory(struct trace *trace, const struct trace_event *event);
/* Of one item of "deviceProperties". */
void devices_read_listed(struct trace *trace, struct json_fields members);
/* Names and describes them all. */
void devices_finish(struct trace *trace);

/* chrome.c */
int chrome_event(struct trace *trace, const struct trace_event *event);
/* Ends what is still open, or with a `status` only frees it. */
int chrome_finish(struct trace *trace, int status);

#endif
