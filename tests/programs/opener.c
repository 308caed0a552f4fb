/*
 * Reaches OpenCL without being linked to it.
 *
 *   opener dlsym LOADER               opens the loader twice, and makes one upload each time
 *   opener local|deep MODULE WORD...  runs `workload` as a module, as Python loads an extension
 *   opener next                       prints what lookups that depend on the caller find
 */
#include "../../plugins/opencl/opencl.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define CALL(name) ((__typeof__(&(name)))dlsym(loader, #name))

static int upload(const char *path)
{
	static const char data[777];
	void *loader = dlopen(path, RTLD_NOW);
	cl_platform_id platform = NULL;
	cl_device_id device = NULL;

	if (!loader || dlsym(loader, "clNoSuchFunction") || !dlerror())
		return 1;
	if (CALL(clGetPlatformIDs)(1, &platform, NULL) || dlerror() ||
	    CALL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
		return 2;

	cl_context context = CALL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
	cl_command_queue queue = CALL(clCreateCommandQueue)(context, device, 0, NULL);
	cl_mem buffer = CALL(clCreateBuffer)(context, CL_MEM_READ_WRITE, sizeof(data), NULL, NULL);

	if (CALL(clEnqueueWriteBuffer)(queue, buffer, CL_TRUE, 0, sizeof(data), data, 0, NULL,
				       NULL))
		return 3;
	return dlclose(loader);
}

static const char *owner(void *address)
{
	Dl_info info;

	return address && dladdr(address, &info) ? strrchr(info.dli_fname, '/') + 1 : "nobody";
}

int main(int argc, char **argv)
{
	if (argc == 2) {
		/* Seen from here the next one is the first preload's, and from a preload it is not.
		 */
		printf("%s\n", owner(dlsym(RTLD_NEXT, "gpuprof_recorder_open")));
		return 0;
	}
	if (argc == 3) {
		const int status = upload(argv[2]);

		return status ? status : upload(argv[2]);
	}

	void *module =
		dlopen(argv[2], RTLD_NOW | (strcmp(argv[1], "deep") == 0 ? RTLD_DEEPBIND : 0));
	int (*run)(char **) = module ? (int (*)(char **))dlsym(module, "workload_main") : NULL;

	return run ? run(argv + 3) : 4;
}
