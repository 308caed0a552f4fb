/* stuck HOW: ends 5 kernels, says "ready", and then waits for one that does not end.
 * With HOW = input, it ends on a CPU device once there is input. */
#include "scenarios.h"

#include <pthread.h>
#include <unistd.h>

static struct rig rig;
static volatile cl_int released __attribute__((aligned(4096)));

static cl_kernel spinning(const char *name)
{
	const char *source =
		"#define SPIN(name) kernel void name(volatile global int *a) { \\\n"
		"	printf(\"entered %d\\n\", 7); while (!a[0]); printf(\"left\\n\"); }\n"
		"SPIN(spin) SPIN(whirl)\n";
	struct rig own = rig;

	own.program = MADE(clCreateProgramWithSource(rig.context, 1, &source, NULL, &error));
	OK(clBuildProgram(own.program, 1, &rig.device, NULL, NULL, NULL));
	own.buffer = MADE(clCreateBuffer(rig.context, CL_MEM_USE_HOST_PTR, sizeof(released),
					 (void *)&released, &error));
	return rig_kernel(&own, name);
}

static void *whirl(void *kernel)
{
	cl_event event = NULL;

	rig_launch(rig_queue(&rig, 0), kernel, NULL, &event);
	OK(clWaitForEvents(1, &event));
	return NULL;
}

static void wait_in(const char *how, cl_event last)
{
	cl_int status = CL_QUEUED;

	if (strcmp(how, "read") == 0)
		OK(clEnqueueReadBuffer(rig.queue, rig.buffer, CL_TRUE, 0, sizeof(status), &status,
				       0, NULL, NULL));
	if (strcmp(how, "input") == 0)
		released = getchar();
	for (; strcmp(how, "poll") == 0 && status > CL_COMPLETE; usleep(10000))
		OK(clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status,
				  NULL));
	OK(clFinish(rig.queue));
}

void scenario_stuck(char **words)
{
	rig = rig_open(0);

	const char *how = words[0];
	cl_kernel spin = spinning("spin");
	cl_event gate = strcmp(how, "gate") ? NULL : MADE(clCreateUserEvent(rig.context, &error));
	cl_event last = NULL;
	pthread_t other;

	if (strcmp(how, "threads") == 0 && pthread_create(&other, NULL, whirl, spinning("whirl")))
		exit(99);
	/* Nothing waits for these, and they are not to be blamed. */
	for (int i = 0; i < 5; i++)
		rig_launch(rig.queue, rig.tick, NULL, NULL);
	rig_launch(rig.queue, spin, gate, NULL);
	rig_launch(rig.queue, rig_kernel(&rig, "tock"), NULL, &last);
	OK(clFlush(rig.queue));
	puts("ready");
	fflush(stdout);
	wait_in(how, last);
}
