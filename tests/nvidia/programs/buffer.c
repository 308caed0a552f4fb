/* Writes to an OpenCL buffer of 64 MiB. */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>

int main(void)
{
	static char contents[64 << 20];
	cl_platform_id platform = NULL;
	cl_device_id device = NULL;

	if (clGetPlatformIDs(1, &platform, NULL) ||
	    clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL)) {
		fputs("the first OpenCL platform has no GPU\n", stderr);
		return 1;
	}

	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
	cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(contents), NULL, NULL);

	return clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof(contents), contents, 0, NULL,
				    NULL) ||
	       clReleaseMemObject(buffer);
}
