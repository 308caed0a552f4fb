/* Launches and waits in every way. Not for a bare run: some runtimes' printf blocks the enqueue. */
#include "printer.h"

#include <gpuprof/mark.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#define GATED 100
#define THREADS 4
#define THREAD_LAUNCHES 100

static const char source[] = "kernel void k(int n) { printf(\"kernel %d\\n\", n); }\n";

static cl_event launch(cl_command_queue queue, cl_kernel kernel, cl_int number, cl_event gate)
{
	cl_event event = NULL;

	OK(clSetKernelArg(kernel, 0, sizeof(number), &number));
	rig_launch(queue, kernel, gate, &event);
	return event;
}

static void poll_status(cl_command_queue queue, cl_event event)
{
	OK(clFlush(queue));
	for (cl_int status = CL_QUEUED; status > CL_COMPLETE;)
		OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status,
				  NULL));
}

static void on_end(cl_event event, cl_int status, void *called)
{
	say("callback\n");
	sem_post(called);
}

static void wait_each_way(const struct rig *rig, cl_kernel kernel)
{
	cl_event gate = MADE(clCreateUserEvent(rig->context, &error));
	cl_event marker = NULL;
	cl_int word = 0;
	sem_t called;

	printf("buffered\n");
	launch(rig->queue, kernel, 1, NULL);
	OK(clFinish(rig->queue));
	say("finish\n");
	launch(rig->queue, kernel, 2, NULL);
	OK(clEnqueueMarkerWithWaitList(rig->queue, 0, NULL, &marker));
	OK(clWaitForEvents(1, &marker));
	say("event\n");
	launch(rig->queue, kernel, 3, NULL);
	OK(clEnqueueReadBuffer(rig->queue, rig->buffer, CL_TRUE, 0, 4, &word, 0, NULL, NULL));
	say("read\n");
	launch(rig->queue, kernel, 4, NULL);
	MADE(clEnqueueMapBuffer(rig->queue, rig->buffer, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL,
				&error));
	say("map\n");
	poll_status(rig->queue, launch(rig->queue, kernel, 5, NULL));
	say("poll\n");
	sem_init(&called, 0, 0);
	OK(clSetEventCallback(launch(rig->queue, kernel, 6, gate), CL_COMPLETE, on_end, &called));
	OK(clFlush(rig->queue));
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	sem_wait(&called);
}

/* More launches than there are buffers wait at a gate, while another queue goes on. */
static void pass_a_gate(const struct rig *rig, cl_kernel kernel)
{
	cl_event gate = MADE(clCreateUserEvent(rig->context, &error));
	cl_command_queue other = rig_queue(rig, 0);

	for (cl_int i = 0; i < GATED; i++)
		launch(rig->queue, kernel, 100 + i, gate);
	launch(other, kernel, 7, NULL);
	OK(clFinish(other));
	say("gate\n");
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	OK(clFinish(rig->queue));
}

void show_waits(struct rig *rig, char **arguments)
{
	cl_kernel kernel = kernel_of(rig, source, NULL);

	wait_each_way(rig, kernel);
	pass_a_gate(rig, kernel);
	gpuprof_pause();
	launch(rig->queue, kernel, 8, NULL);
	gpuprof_resume();
	OK(clFinish(rig->queue));
	/* No call follows, until the test has seen the text and closed stdin. */
	launch(rig->queue, kernel, 9, NULL);
	OK(clFlush(rig->queue));
	OK((cl_int)read(STDIN_FILENO, &(char){0}, 1));
	_exit(0);
}

struct worker {
	const struct rig *rig;
	cl_kernel kernel; /* shared, and with its argument set */
};

static void *work(void *context)
{
	const struct worker *worker = context;
	cl_command_queue queue = clCreateCommandQueue(worker->rig->context, worker->rig->device,
						      CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);

	if (!queue)
		queue = rig_queue(worker->rig, 0);
	for (int i = 0; i < THREAD_LAUNCHES; i++) {
		rig_launch(queue, worker->kernel, NULL, NULL);
		if (i % 10 == 9)
			OK(clFinish(queue));
	}
	return NULL;
}

void show_threads(struct rig *rig, char **arguments)
{
	struct worker worker = {rig, kernel_of(rig, source, NULL)};
	pthread_t threads[THREADS];

	OK(clWaitForEvents(1, &(cl_event){launch(rig->queue, worker.kernel, 1, NULL)}));
	for (size_t i = 0; i < THREADS; i++)
		OK(pthread_create(&threads[i], NULL, work, &worker));
	for (size_t i = 0; i < THREADS; i++)
		OK(pthread_join(threads[i], NULL));
}
