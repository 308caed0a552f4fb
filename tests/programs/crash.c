/* crash WAIT END: launches 20 kernels, learns of their end in one way, and ends in another. */
#include "scenarios.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_bool called_back;

static void on_complete(cl_event event, cl_int status, void *data)
{
	called_back = true;
}

static void await(const struct rig *rig, const char *how, cl_event last)
{
	cl_int status = CL_QUEUED;
	cl_event marker = NULL;

	OK(clFlush(rig->queue));
	if (strcmp(how, "finish") == 0) {
		OK(clFinish(rig->queue));
	} else if (strcmp(how, "event") == 0) {
		OK(clWaitForEvents(1, &last));
	} else if (strcmp(how, "read") == 0) {
		OK(clEnqueueReadBuffer(rig->queue, rig->buffer, CL_TRUE, 0, sizeof(status), &status,
				       0, NULL, NULL));
	} else if (strcmp(how, "poll") == 0) {
		while (status > CL_COMPLETE)
			OK(clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status),
					  &status, NULL));
	} else if (strcmp(how, "marker") == 0) {
		OK(clEnqueueMarkerWithWaitList(rig->queue, 0, NULL, &marker));
		OK(clWaitForEvents(1, &marker));
	} else if (strcmp(how, "other-queue") == 0) {
		cl_command_queue other = rig_queue(rig, 0);

		OK(clEnqueueBarrierWithWaitList(other, 1, &last, NULL));
		OK(clFinish(other));
	} else {
		OK(clSetEventCallback(last, CL_COMPLETE, on_complete, NULL));
		while (!called_back)
			;
	}
}

static void end(const char *how)
{
	if (strcmp(how, "fault") == 0) {
#ifdef __SANITIZE_ADDRESS__
		signal(SIGILL, SIG_DFL); /* ASan would report it as undefined behaviour */
#endif
		__builtin_trap();
	}
	if (strcmp(how, "_exit") == 0)
		_exit(7);
	if (strcmp(how, "exec") == 0)
		execlp("true", "true", NULL);
	if (strcmp(how, "kill") == 0)
		raise(SIGKILL);
	puts("ready");
	fflush(stdout);
	sleep(60);
}

void scenario_crash(char **words)
{
	const struct rig rig = rig_open(0);
	cl_event gate = MADE(clCreateUserEvent(rig.context, &error)), last = NULL;

	/* The gate keeps them from ending, and being recorded, before the wait. */
	for (int i = 0; i < 20; i++)
		rig_launch(rig.queue, rig.tick, i ? NULL : gate, i == 19 ? &last : NULL);
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
	await(&rig, words[0], last);
	end(words[1]);
}
