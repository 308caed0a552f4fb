/* One thread makes the first call with a stack, while another holds the dynamic linker's lock. */
#include "../programs/rig.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

void in_constructor(void);

static cl_command_queue queue;
static pthread_t thread;

static void *call(void *unused)
{
	OK(clFinish(queue));
	return unused;
}

void in_constructor(void)
{
	OK(pthread_create(&thread, NULL, call, NULL));
	usleep(100000);
	call(NULL);
}

int main(void)
{
	cl_device_id device = rig_device();
	cl_context context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &error));

	queue = MADE(clCreateCommandQueue(context, device, 0, &error));
	OK(!dlopen("./module.so", RTLD_NOW));
	pthread_join(thread, NULL);
	puts("done");
	return 0;
}
