/* workload SCENARIO [WORD]...: OpenCL work with known counts. */
#include "scenarios.h"

#include <gpuprof/mark.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 4

static size_t number(const char *word)
{
	return word ? strtoul(word, NULL, 10) : 10;
}

static void ticks(const struct rig *rig, size_t count)
{
	for (size_t i = 0; i < count; i++)
		rig_launch(rig->queue, rig->tick, NULL, NULL);
}

/* The compiler's peak would hide the one that follows it. */
static struct rig open_and_forget_peak(void)
{
	const struct rig rig = rig_open(0);
	FILE *file = fopen("/proc/self/clear_refs", "w");

	if (file) {
		fputs("5", file);
		fclose(file);
	}
	return rig;
}

static void print_peak_kib(void)
{
	FILE *file = fopen("/proc/self/status", "r");
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		if (strncmp(line, "VmHWM:", 6) == 0)
			printf("%ld\n", strtol(line + 6, NULL, 10));
	}
	if (file)
		fclose(file);
}

static void launches(char **words)
{
	const struct rig rig = rig_open(0);
	cl_int value = 0;

	OK(clEnqueueWriteBuffer(rig.queue, rig.buffer, CL_FALSE, 0, sizeof(value), &value, 0, NULL,
				NULL));
	ticks(&rig, number(words[0]));
	OK(clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, 0, sizeof(value), &value, 0, NULL,
			       NULL));
	printf("result %d\n", value);
}

static void calls(char **words)
{
	const struct rig rig = open_and_forget_peak();

	for (size_t i = 1, count = number(words[0]); i < count; i++)
		OK(clSetKernelArg(rig.tick, 0, sizeof(cl_mem), &rig.buffer));
	print_peak_kib();
}

static void *one_thread(void *data)
{
	const struct rig *rig = data;
	cl_kernel tick = rig_kernel(rig, "tick"), tock = rig_kernel(rig, "tock");
	cl_command_queue own = rig_queue(rig, 0);

	for (int i = 0; i < 500; i++) {
		cl_event event = NULL;

		rig_launch(own, tick, NULL, NULL);
		rig_launch(rig->queue, tock, NULL, &event);
		if (i % 50 == 49)
			OK(clWaitForEvents(1, &event));
		OK(clReleaseEvent(event));
	}
	OK(clFinish(own));
	OK(clReleaseCommandQueue(own));
	return NULL;
}

/* Each has a queue of its own, and all share one that is out of order. */
static void threads(char **words)
{
	struct rig rig = rig_open(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
	pthread_t all[THREADS];

	for (size_t i = 0; i < THREADS; i++)
		OK(pthread_create(&all[i], NULL, one_thread, &rig));
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(all[i], NULL);
	OK(clFinish(rig.queue));
}

/* An upload to every device of every platform, all in flight together. */
static void platforms(char **words)
{
	static const char data[1000];
	cl_platform_id all[16];
	struct rig rigs[16];
	cl_uint count = 0, used = 0;

	OK(clGetPlatformIDs(16, all, &count));
	for (cl_uint i = 0; i < count; i++) {
		cl_device_id devices[4];
		cl_uint found = 0;

		if (clGetDeviceIDs(all[i], CL_DEVICE_TYPE_ALL, 4, devices, &found) != CL_SUCCESS)
			continue;
		for (cl_uint j = 0; j < found && j < 4 && used < 16; j++, used++) {
			rigs[used] = rig_open_bare(devices[j], 0);
			OK(clEnqueueWriteBuffer(rigs[used].queue, rigs[used].buffer, CL_FALSE, 0,
						sizeof(data), data, 0, NULL, NULL));
		}
	}
	for (cl_uint i = 0; i < used; i++)
		OK(clFinish(rigs[i].queue));
	printf("%u\n", used);
}

/* Three uploads to one half of the device, and one to the other. Then all of that again. */
static void divides(char **words)
{
	static const cl_device_partition_property halves[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1,
							      0, 0};
	static const char data[8];

	for (int round = 0; round < 2; round++) {
		cl_device_id parts[2];

		OK(clCreateSubDevices(rig_device(), halves, 2, parts, NULL));
		for (int i = 0; i < 4; i++) {
			const struct rig rig = rig_open_bare(parts[i / 3], 0);

			OK(clEnqueueWriteBuffer(rig.queue, rig.buffer, CL_FALSE, 0, sizeof(data),
						data, 0, NULL, NULL));
			OK(clFinish(rig.queue));
		}
	}
}

/* The marked launches run only after their ranges have closed. */
static void marks(char **words)
{
	const struct rig rig = rig_open(0);
	cl_event gate = MADE(clCreateUserEvent(rig.context, &error));
	cl_kernel tock = rig_kernel(&rig, "tock");
	cl_int value = 0;

	rig_launch(rig.queue, tock, gate, NULL);
	for (int i = 0; i < 3; i++) {
		gpuprof_range_push("outer");
		OK(clEnqueueWriteBuffer(rig.queue, rig.buffer, CL_FALSE, 0, sizeof(value), &value,
					0, NULL, NULL));
		gpuprof_range_push("inner");
		ticks(&rig, 5);
		gpuprof_range_pop();
		gpuprof_range_pop();
	}
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	OK(clFinish(rig.queue));
}

static void pauses(char **words)
{
	const struct rig rig = rig_open(0);

	ticks(&rig, 1);
	gpuprof_resume();
	ticks(&rig, 2);
	gpuprof_pause();
	ticks(&rig, 4);
	OK(clFinish(rig.queue));
}

/* Of three launches that nobody waits for, two can never run. */
static void abandons(char **words)
{
	const struct rig rig = rig_open(0);
	cl_event gate = MADE(clCreateUserEvent(rig.context, &error));

	/* First with a wait, so that the kernel is compiled. */
	ticks(&rig, 1);
	OK(clFinish(rig.queue));
	ticks(&rig, 1);
	OK(clFlush(rig.queue));
	usleep(300000);
	rig_launch(rig.queue, rig.tick, gate, NULL);
	ticks(&rig, 1);
}

static struct rig late_rig;
static cl_event late_gate;

static void finish_late(void)
{
	OK(clSetUserEventStatus(late_gate, CL_COMPLETE));
	OK(clFinish(late_rig.queue));
}

/* Waits in an exit handler that is older than any of gpuprof's. */
static void waits_at_exit(char **words)
{
	char data[8] = "";

	late_rig = rig_open_bare(rig_device(), 0);
	late_gate = MADE(clCreateUserEvent(late_rig.context, &error));
	OK(atexit(finish_late));
	OK(clEnqueueFillBuffer(late_rig.queue, late_rig.buffer, data, 4, 0, 64, 1, &late_gate,
			       NULL));
}

static atomic_int callbacks;

static void on_event(cl_event event, cl_int status, void *data)
{
	callbacks++;
}

/* Callbacks that run on several queues at once. */
static void calls_back(char **words)
{
	static const char data[64];
	struct rig rigs[THREADS];

	alarm(60);
	for (size_t i = 0; i < THREADS; i++)
		rigs[i] = rig_open_bare(rig_device(), 0);
	for (int32_t round = 1; round <= 100; round++) {
		for (size_t i = 0; i < (size_t)20 * THREADS; i++) {
			const struct rig *rig = &rigs[i % THREADS];
			cl_event event = NULL;

			OK(clEnqueueWriteBuffer(rig->queue, rig->buffer, CL_FALSE, 0, sizeof(data),
						data, 0, NULL, &event));
			OK(clSetEventCallback(event, CL_COMPLETE, on_event, NULL));
			OK(clReleaseEvent(event));
		}
		for (size_t i = 0; i < THREADS; i++)
			OK(clFlush(rigs[i].queue));
		while (callbacks < round * 20 * THREADS)
			usleep(100);
	}
}

static void on_destroyed(cl_context context, void *data)
{
	callbacks++;
}

/* Releases everything with a command in flight, and makes no call after it has ended. */
static void destroys(char **words)
{
	static const char data[64];
	const struct rig rig = rig_open_bare(rig_device(), 0);
	cl_event gate = MADE(clCreateUserEvent(rig.context, &error));

	alarm(20);
	OK(clSetContextDestructorCallback(rig.context, on_destroyed, NULL));
	OK(clEnqueueWriteBuffer(rig.queue, rig.buffer, CL_FALSE, 0, sizeof(data), data, 1, &gate,
				NULL));
	OK(clReleaseMemObject(rig.buffer));
	OK(clReleaseCommandQueue(rig.queue));
	OK(clReleaseContext(rig.context));
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	OK(clReleaseEvent(gate));
	while (!callbacks)
		usleep(100);
}

/* Asks for times without profiling, which some runtimes give. */
static void peeks(char **words)
{
	const struct rig rig = rig_open_bare(rig_device(), 0);
	cl_event event = NULL;
	cl_ulong time = 0;

	OK(clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, 0, sizeof(time), &time, 0, NULL,
			       &event));
	printf("%d\n",
	       clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(time), &time, NULL));
}

static void fails(char **words)
{
	const struct rig rig = rig_open(0);
	cl_event gate = MADE(clCreateUserEvent(rig.context, &error)), event = NULL;

	rig_launch(rig.queue, rig.tick, gate, &event);
	OK(clSetUserEventStatus(gate, CL_OUT_OF_RESOURCES));
	printf("%d\n", clWaitForEvents(1, &event));
}

/* The child may not use the runtime's threads, but it can make calls. */
static void forks(char **words)
{
	const struct rig rig = rig_open(0);

	ticks(&rig, 5);
	OK(clFinish(rig.queue));
	if (fork() == 0) {
		for (int i = 0; i < 3; i++)
			OK(clRetainKernel(rig.tick));
		execv(words[0], words);
		_exit(1);
	}
	wait(NULL);
	ticks(&rig, 5);
	OK(clFinish(rig.queue));
}

/* Learns of progress by asking for the status of one launch in 500. */
static void polls(char **words)
{
	const struct rig rig = open_and_forget_peak();

	for (size_t done = 500, count = number(words[0]); done <= count; done += 500) {
		cl_event last = NULL;

		ticks(&rig, 499);
		rig_launch(rig.queue, rig.tick, NULL, &last);
		OK(clFlush(rig.queue));
		for (cl_int status = CL_QUEUED; status > CL_COMPLETE; usleep(100))
			OK(clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status),
					  &status, NULL));
		OK(clReleaseEvent(last));
	}
	print_peak_kib();
}

/* Learns of progress through mapped memory alone. */
static void never_waits(char **words)
{
	const struct rig rig = open_and_forget_peak();
	volatile cl_int *progress =
		clSVMAlloc(rig.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, 64, 0);

	*progress = 0;
	OK(clSetKernelArgSVMPointer(rig.tick, 0, (const void *)progress));
	for (size_t done = 500, count = number(words[0]); done <= count; done += 500) {
		ticks(&rig, 500);
		OK(clFlush(rig.queue));
		while ((size_t)*progress < done)
			usleep(100);
	}
	print_peak_kib();
}

int workload_main(char **words)
{
	static const struct {
		const char *name;
		void (*run)(char **words);
	} scenarios[] = {
		{"awkward", scenario_awkward},
		{"commands", scenario_commands},
		{"command-buffers", scenario_command_buffers},
		{"printing-buffer", scenario_printing_buffer},
		{"unified-memory", scenario_unified_memory},
		{"unseen", scenario_unseen},
		{"crash", scenario_crash},
		{"stuck", scenario_stuck},
		{"launches", launches},
		{"calls", calls},
		{"threads", threads},
		{"platforms", platforms},
		{"divides", divides},
		{"marks", marks},
		{"pauses", pauses},
		{"abandons", abandons},
		{"waits-at-exit", waits_at_exit},
		{"fails", fails},
		{"calls-back", calls_back},
		{"destroys", destroys},
		{"peeks", peeks},
		{"forks", forks},
		{"polls", polls},
		{"never-waits", never_waits},
	};

	for (size_t i = 0; words[0] && i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
		if (strcmp(words[0], scenarios[i].name) == 0) {
			scenarios[i].run(words + 1);
			return 0;
		}
	}
	return 2;
}

int main(int argc, char **argv)
{
	return workload_main(argv + 1);
}
