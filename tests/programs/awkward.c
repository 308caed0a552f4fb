/* awkward WAY [NUMBER]: things that programs do, and that a profiler could get in the way of. */
#include "scenarios.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static struct rig rig;

static cl_int fill(cl_command_queue queue, cl_event gate, cl_event *event)
{
	static const cl_int pattern = 7;

	return clEnqueueFillBuffer(queue, rig.buffer, &pattern, sizeof(pattern), 0, 64,
				   gate != NULL, gate ? &gate : NULL, event);
}

static void fills(size_t count)
{
	for (size_t i = 0; i < count; i++)
		OK(fill(rig.queue, NULL, NULL));
	OK(clFinish(rig.queue));
}

/* Enough calls to need new chunks, with errno set before each. */
static void keeps_errno(size_t count)
{
	size_t changed = 0, size = 0;

	for (size_t i = 0; i < count; i++) {
		errno = EDOM;
		clGetMemObjectInfo(rig.buffer, i % 2 ? CL_MEM_SIZE : 0, sizeof(size), &size, NULL);
		changed += errno != EDOM;
	}
	printf("%zu changed\n", changed);
}

/* Its new files get the lowest numbers, and must hold only what it wrote. */
static void closes_all(size_t count)
{
	const int out = fcntl(STDOUT_FILENO, F_DUPFD, 200);
	int files[3];

	for (int fd = 0; fd < out; fd++)
		close(fd);
	for (size_t i = 0; i < 3; i++)
		files[i] = open(".", O_TMPFILE | O_RDWR, 0600);
	OK(chdir("/"));
	fills(count);
	for (size_t i = 0; i < 3; i++)
		dprintf(out, "%d has %ld bytes\n", files[i], (long)lseek(files[i], 0, SEEK_END));
	dprintf(out, "next is %d\n", dup(out));
}

static void *short_thread(void *data)
{
	cl_event event = NULL;

	OK(fill(rig.queue, NULL, &event));
	OK(clWaitForEvents(1, &event));
	OK(clReleaseEvent(event));
	return NULL;
}

static void short_threads(size_t count)
{
	pthread_t threads[8];

	for (size_t done = 0; done < count; done += 8) {
		for (size_t i = 0; i < 8; i++)
			OK(pthread_create(&threads[i], NULL, short_thread, NULL));
		for (size_t i = 0; i < 8; i++)
			pthread_join(threads[i], NULL);
	}
}

static atomic_size_t links_left;
static cl_command_queue second_queue;

static void add_link(cl_event previous, cl_int status, void *data)
{
	cl_command_queue queue = links_left % 2 ? rig.queue : second_queue;
	cl_event event = NULL;

	if (!--links_left)
		return;
	OK(fill(queue, NULL, &event));
	OK(clSetEventCallback(event, CL_COMPLETE, add_link, NULL));
	OK(clReleaseEvent(event));
	OK(clFlush(queue));
}

/* Each command's callback enqueues the next. */
static void chains(size_t count)
{
	second_queue = rig_queue(&rig, 0);
	links_left = count + 1;
	add_link(NULL, CL_COMPLETE, NULL);
	while (links_left)
		usleep(100);
}

static void at_exit(void)
{
	fills(5);
	puts("at exit");
}

static void works_at_exit(size_t count)
{
	OK(atexit(at_exit));
	fills(count);
}

static size_t resident_kib(void)
{
	char text[64] = "";
	const int fd = open("/proc/self/statm", O_RDONLY);

	OK(read(fd, text, sizeof(text) - 1) <= 0);
	close(fd);
	return strtoul(strchr(text, ' '), NULL, 10) * (size_t)getpagesize() / 1024;
}

/* Queues that are released with gated work, of which every other one fails. */
static void drops_queues(size_t count)
{
	size_t early_kib = 0;
	cl_uint references = 0;

	for (size_t i = 0; i < count; i++) {
		cl_command_queue queue = rig_queue(&rig, 0);
		cl_event gate = MADE(clCreateUserEvent(rig.context, &error)), event = NULL;

		OK(fill(queue, gate, &event));
		OK(clReleaseCommandQueue(queue));
		OK(clSetUserEventStatus(gate, i % 2 ? CL_COMPLETE : CL_OUT_OF_RESOURCES));
		clWaitForEvents(1, &event);
		OK(clReleaseEvent(event));
		OK(clReleaseEvent(gate));
		early_kib = i == count / 10 ? resident_kib() : early_kib;
	}
	OK(clGetContextInfo(rig.context, CL_CONTEXT_REFERENCE_COUNT, sizeof(references),
			    &references, NULL));
	fprintf(stderr, "%u references, %zu KiB more\n", references, resident_kib() - early_kib);
}

static void misuses(size_t count)
{
	static const size_t sizes[] = {1, 1, 1};
	const struct rig built = rig_open(0);
	cl_event event = NULL, none = NULL;
	cl_int error = CL_SUCCESS;
	char byte = 0;
	const cl_int answers[] = {
		clEnqueueNDRangeKernel(built.queue, built.tick, 99, NULL, sizes, NULL, 0, NULL,
				       &event),
		clEnqueueNDRangeKernel(NULL, NULL, 99, NULL, NULL, NULL, 0, NULL, NULL),
		clEnqueueReadBuffer(rig.queue, NULL, CL_TRUE, 0, 1, &byte, 0, NULL, &event),
		clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, SIZE_MAX / 2, 1, &byte, 0, NULL,
				    NULL),
		clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, 0, 1, &byte, 1, NULL, NULL),
		clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, 0, 1, &byte, 1, &none, NULL),
		clEnqueueCopyBufferRect(rig.queue, rig.buffer, rig.buffer, NULL, NULL, NULL, 0, 0,
					0, 0, 0, NULL, NULL),
		(clEnqueueMapBuffer(rig.queue, NULL, CL_TRUE, 0, 0, 1, 0, NULL, NULL, &error),
		 error),
		(clCreateCommandQueue(rig.context, NULL, 0, &error), error),
		(clCreateCommandQueue(rig.context, rig.device, 1 << 20, &error), error),
		(clCreateKernel(NULL, NULL, &error), error),
		clBuildProgram(NULL, 0, NULL, NULL, NULL, NULL),
		clWaitForEvents(0, NULL),
		clWaitForEvents(1, &none),
		clFinish(NULL),
		clGetEventInfo(NULL, CL_EVENT_REFERENCE_COUNT, 0, NULL, NULL),
		clGetEventProfilingInfo(NULL, CL_PROFILING_COMMAND_END, 0, NULL, NULL),
		clGetCommandQueueInfo(rig.queue, CL_QUEUE_PROPERTIES, 1, &byte, NULL),
		clSetEventCallback(NULL, CL_COMPLETE, add_link, NULL),
		event != NULL,
	};

	for (size_t i = 0; i < sizeof(answers) / sizeof(answers[0]); i++)
		printf("%d\n", answers[i]);
	OK(fill(rig.queue, NULL, &event));
	OK(clFinish(rig.queue));
	printf("%d\n", clGetEventProfilingInfo(event, 0, 1, &byte, NULL));
	printf("%d\n", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 1, &byte, NULL));
}

void scenario_awkward(char **words)
{
	static const struct {
		const char *name;
		void (*run)(size_t count);
	} ways[] = {
		{"keeps-errno", keeps_errno},
		{"closes-all", closes_all},
		{"short-threads", short_threads},
		{"chains", chains},
		{"works-at-exit", works_at_exit},
		{"drops-queues", drops_queues},
		{"misuses", misuses},
	};

	alarm(100);
	rig = rig_open_bare(rig_device(), 0);
	for (size_t i = 0; i < sizeof(ways) / sizeof(ways[0]); i++) {
		if (strcmp(words[0], ways[i].name) == 0)
			ways[i].run(strtoul(words[1], NULL, 10));
	}
}
