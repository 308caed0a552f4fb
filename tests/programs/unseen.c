/* Prints what a program could notice a profiler by. It must be the same with and without one. */
#include "scenarios.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

static void platforms(void)
{
	cl_platform_id all[16];
	cl_uint count = 0;
	char name[256];

	OK(clGetPlatformIDs(16, all, &count));
	for (cl_uint i = 0; i < count; i++) {
		OK(clGetPlatformInfo(all[i], CL_PLATFORM_NAME, sizeof(name), name, NULL));
		printf("platform %u: %s\n", i, name);
	}
}

static void properties(cl_command_queue queue)
{
	cl_queue_properties list[8] = {0};
	cl_command_queue_properties flags = 0;
	size_t size = 99;

	OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL));
	printf("flags %" PRIu64 "\n", flags);

	const cl_int error =
		clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof(list), list, &size);

	printf("array %d, size %zu: %" PRIx64 " %" PRIx64 " %" PRIx64 "\n", error, size, list[0],
	       list[1], list[2]);
	printf("into too little room %d\n",
	       clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 1, list, NULL));
}

static void counts(const char *when, const struct rig *rig, cl_command_queue queue, cl_event event)
{
	cl_uint events = 0, queues = 0, contexts = 0;

	/* The runtime's own threads let go of a command a little after it has ended. */
	usleep(30000);
	OK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof(events), &events, NULL));
	OK(clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, sizeof(queues), &queues, NULL));
	OK(clGetContextInfo(rig->context, CL_CONTEXT_REFERENCE_COUNT, sizeof(contexts), &contexts,
			    NULL));
	printf("%s: references to the event %u, queue %u, context %u\n", when, events, queues,
	       contexts);
}

static void use(const struct rig *rig, const char *title, cl_command_queue queue)
{
	cl_event gate = MADE(clCreateUserEvent(rig->context, &error)), event = NULL, marker = NULL;
	cl_ulong time = 0;

	puts(title);
	properties(queue);
	rig_launch(queue, rig->tick, gate, &event);
	rig_launch(queue, rig->tick, gate, NULL);
	counts("pending", rig, queue, event);
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker));
	OK(clFinish(queue));
	counts("finished", rig, queue, event);
	printf("marker's times %d\n", clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END,
							      sizeof(time), &time, NULL));
	OK(clReleaseCommandQueue(queue));
	printf("times after the queue's release %d\n",
	       clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(time), &time, NULL));
	OK(clReleaseEvent(event));
	OK(clReleaseEvent(marker));
	OK(clReleaseEvent(gate));
}

static void mistakes(const struct rig *rig)
{
	static const cl_queue_properties nonsense[] = {0x7777, 1, 0};
	cl_event event = (cl_event)&event;
	cl_int error = 0;
	char byte = 0;

	clCreateCommandQueueWithProperties(rig->context, rig->device, nonsense, &error);
	printf("unknown property %d\n", error);
	clCreateCommandQueue(rig->context, NULL, 0, &error);
	printf("no device %d\n", error);
	printf("no queue %d\n", clFinish(NULL));
	printf("no region %d\n", clEnqueueCopyBufferRect(rig->queue, rig->buffer, rig->buffer, NULL,
							 NULL, NULL, 0, 0, 0, 0, 0, NULL, NULL));
	error = clEnqueueReadBuffer(rig->queue, rig->buffer, CL_TRUE, RIG_BUFFER_SIZE, 1, &byte, 0,
				    NULL, &event);
	printf("past the end %d, event untouched %d\n", error, event == (cl_event)&event);
	errno = ENOTTY;
	printf("bad argument %d", clSetKernelArg(rig->tick, 9, 1, &byte));
	/* Enough calls to fill a chunk, which takes the recorder through system calls. */
	errno = ENOTTY;
	for (int i = 0; i < 20000; i++)
		OK(clSetKernelArg(rig->tick, 0, sizeof(cl_mem), &rig->buffer));
	printf(", errno %d\n", errno);
}

void scenario_unseen(char **words)
{
	static const cl_queue_properties lists[][3] = {
		{0},
		{CL_QUEUE_PROPERTIES, 0, 0},
		{CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0},
		{CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0},
	};
	const struct rig rig = rig_open(0);

	platforms();
	use(&rig, "the old call", rig_queue(&rig, 0));
	use(&rig, "the old call, with profiling", rig_queue(&rig, CL_QUEUE_PROFILING_ENABLE));
	use(&rig, "no list",
	    MADE(clCreateCommandQueueWithProperties(rig.context, rig.device, NULL, &error)));
	for (size_t i = 0; i < sizeof(lists) / sizeof(lists[0]); i++)
		use(&rig, "a list",
		    MADE(clCreateCommandQueueWithProperties(rig.context, rig.device, lists[i],
							    &error)));
	mistakes(&rig);
}
