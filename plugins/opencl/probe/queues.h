/* The program's command queues, each with the commands that have not been recorded yet. */
#ifndef PROBE_QUEUES_H
#define PROBE_QUEUES_H

#include "device.h"
#include "guest/budget.h"
#include "work.h"

#include <pthread.h>

#define MAX_PROPERTIES 32

typedef cl_command_queue (*create_fn)(cl_context, cl_device_id, const cl_queue_properties *,
				      cl_int *);

struct pending {
	struct pending *next;
	cl_event event; /* we hold a reference */
	cl_event start_marker; /* ours, or NULL: it ends when the command starts */
	struct work work;
	struct device *device;
	struct ticket ticket;
	uint64_t serial, correlation, range;
	uint32_t track, stack;
	int64_t called_ns, returned_ns;
	int64_t running_ns; /* when it was first seen to run, or 0 */
	uint64_t announcement; /* the recorder's ticket */
	bool finished; /* its call waited for it */
};

struct pending_list {
	struct pending *first, *last;
};

/* An entry outlives its queue, as the queue's events do, and is reused with its handle. */
struct queue {
	struct queue *older;
	struct device *device;
	_Atomic uint32_t track; /* 0 until it is used */
	bool out_of_order;
	bool profiling_added; /* the program did not ask for it, and must not see it */
	/* If we changed its list of properties: how the program had asked for it. */
	create_fn create;
	bool had_list;
	cl_queue_properties properties[MAX_PROPERTIES];

	_Atomic bool
		depends; /* it has had a wait list, so waiting for it may end others' commands */
	_Atomic bool shared; /* by threads, so `waiting` may be a little out of order */
	_Atomic uint64_t added, removed;
	_Atomic uint64_t next_sweep; /* of `added` */

	pthread_mutex_t list_lock; /* guards these; never held over a call to the runtime */
	struct pending_list incoming, spare;
	pthread_t first_thread;

	pthread_mutex_t sweep_lock; /* guards these */
	struct pending_list waiting;
	cl_ulong last_device_end;
	int64_t last_host_end_ns;
};

#pragma GCC visibility push(hidden)

/* The list of all entries, newest first. */
extern struct queue *_Atomic queues;

/* For a queue that the runtime has just made. NULL without memory. */
struct queue *queue_created(cl_command_queue handle, struct device *device, bool out_of_order);
struct queue *queue_find(cl_command_queue handle);
/* Also describes a queue that was made out of our sight. `handle` must be valid. */
struct queue *queue_adopt(cl_command_queue handle);
uint32_t queue_track(struct queue *queue);
/* The last sweep, before the runtime ends. Only the first call does anything. */
void queues_end(void);
void queues_after_fork(void);

#pragma GCC visibility pop

/* `queue` may be NULL. It is read first, so that threads do not keep writing a shared line. */
static inline void queue_note_wait_list(struct queue *queue, cl_uint wait_count)
{
	if (queue && wait_count && !queue->depends)
		queue->depends = true;
}

/* Moves all of `from` to the end of `to`. */
static inline void pending_splice(struct pending_list *to, struct pending_list *from)
{
	if (!from->first)
		return;
	*(to->first ? &to->last->next : &to->first) = from->first;
	to->last = from->last;
	*from = (struct pending_list){0};
}

static inline void pending_append(struct pending_list *list, struct pending *command)
{
	command->next = NULL;
	pending_splice(list, &(struct pending_list){command, command});
}

#endif
