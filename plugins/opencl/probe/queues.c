/* Keeps an entry and a track for each command queue. */
#include "queues.h"

#include "collect.h"
#include "guest/handles.h"
#include "poller.h"
#include "probe.h"

#include <stdio.h>

struct queue *_Atomic queues;

static struct handles by_handle;

struct queue *queue_find(cl_command_queue handle)
{
	return (struct queue *)handles_get(&by_handle, handle);
}

static void reset_lists(struct queue *queue)
{
	pthread_mutex_init(&queue->list_lock, NULL);
	pthread_mutex_init(&queue->sweep_lock, NULL);
	queue->incoming = queue->waiting = queue->spare = (struct pending_list){0};
	queue->removed = queue->added;
}

static struct queue *new_entry(cl_command_queue handle, struct device *device)
{
	struct queue *queue = calloc(1, sizeof(*queue));

	if (!queue)
		return NULL;
	reset_lists(queue);
	queue->device = device;
	queue->older = queues;
	while (!atomic_compare_exchange_weak(&queues, &queue->older, queue))
		;
	handles_set(&by_handle, handle, (uintptr_t)queue);
	return queue;
}

struct queue *queue_created(cl_command_queue handle, struct device *device, bool out_of_order)
{
	struct queue *queue = queue_find(handle);

	if (queue)
		sweep_after_wait(queue, NULL, 0);
	else
		queue = new_entry(handle, device);
	if (!queue)
		return NULL;
	queue->device = device;
	queue->track = 0;
	queue->out_of_order = out_of_order;
	queue->profiling_added = false;
	queue->create = NULL;
	return queue;
}

struct queue *queue_adopt(cl_command_queue handle)
{
	struct queue *queue = queue_find(handle);
	cl_command_queue_properties properties = 0;
	cl_device_id device_handle = NULL;

	if (queue)
		return queue;
	next.clGetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device_handle,
				   NULL);
	next.clGetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof(properties), &properties,
				   NULL);

	struct device *device = device_of(device_handle);

	if (device && device->chosen && !(properties & CL_QUEUE_PROFILING_ENABLE) &&
	    !atomic_exchange(&device->warned, true))
		recorder->warn(
			"a queue on %s was made out of the probe's sight, so its commands may "
			"not be timed; the constructor of a module opened with RTLD_DEEPBIND can "
			"do that",
			device->identity.name);
	return device ? queue_created(handle, device,
				      properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
		      : NULL;
}

void queues_end(void)
{
	static _Atomic bool ended;

	if (atomic_exchange(&ended, true))
		return;
	fork_catch_up();
	poller_stop();
	sweep_at_exit();
}

uint32_t queue_track(struct queue *queue)
{
	static _Atomic uint32_t numbered;
	uint32_t track = queue->track, none = 0;
	char name[32];

	if (track)
		return track;

	const uint32_t number = ++numbered;

	/* Registered after the runtime's own exit handlers, so that it runs before them. */
	if (number == 1)
		atexit(queues_end);
	snprintf(name, sizeof(name), "queue %u", number);
	track = recorder->track(queue->device->id, name);
	return atomic_compare_exchange_strong(&queue->track, &none, track) ? track : none;
}

/* The commands are the parent's to record, and the runtime's threads are gone. */
void queues_after_fork(void)
{
	handles_after_fork();
	for (struct queue *queue = queues; queue; queue = queue->older)
		reset_lists(queue);
}
