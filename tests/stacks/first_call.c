/* One thread makes the first call with a stack, while another holds the dynamic linker's lock. */
#include "../programs/rig.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

void in_constructor(void);

static pthread_t thread;

static void *call(void *unused)
{
	OK(clFinish(NULL) == CL_SUCCESS);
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
	/* Making a context would be the first. */
	rig_device();
	OK(!dlopen("./module.so", RTLD_NOW));
	pthread_join(thread, NULL);
	puts("done");
	return 0;
}
