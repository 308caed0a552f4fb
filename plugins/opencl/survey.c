/* OpenCL's part of `list devices` and `doctor`. */
#include "survey.h"

#include "inventory.h"

#include <CL/cl_layer.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>

#define INSTALL_HINT "install your GPU's OpenCL driver, or pocl-opencl-icd to run on the CPU"

static cl_icd_dispatch cl;

/* Returns the loader's path, or NULL. */
static const char *open_loader(void)
{
	void *loader = dlopen(SYSTEM_LOADER, RTLD_NOW | RTLD_LOCAL);
	bool whole = loader != NULL;
	Dl_info info;

#define FIND(name) whole = whole && (cl.name = (__typeof__(cl.name))dlsym(loader, #name))
	FIND(clGetPlatformIDs);
	FIND(clGetPlatformInfo);
	FIND(clGetDeviceIDs);
	FIND(clGetDeviceInfo);
	FIND(clCreateContext);
	FIND(clCreateCommandQueue);
	FIND(clCreateBuffer);
	FIND(clEnqueueWriteBuffer);
	FIND(clGetEventProfilingInfo);
	return whole && dladdr((void *)cl.clGetPlatformIDs, &info) ? info.dli_fname : NULL;
}

static void show_device(const struct gpuprof_survey *survey, cl_device_id device, cl_uint index,
			bool chosen_platform, const char *wanted)
{
	const struct identity identity = identify_device(&cl, device, index);
	char selector[32], details[128];
	cl_device_type type = 0;
	cl_uint units = 0;
	cl_ulong memory = 0;

	cl.clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof(type), &type, NULL);
	cl.clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(units), &units, NULL);
	cl.clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof(memory), &memory, NULL);

	const char *other = type & CL_DEVICE_TYPE_CPU ? "CPU" : "accelerator";

	snprintf(selector, sizeof(selector), "  device = %u", index);
	snprintf(details, sizeof(details), "%s, %u compute units, %.1f GiB%s",
		 type & CL_DEVICE_TYPE_GPU ? "GPU" : other, units, (double)memory / (1 << 30),
		 chosen_platform && is_chosen(wanted, &identity) ? "" : " (not recorded)");
	survey->device(survey, selector, identity.name, details);
}

int survey_devices(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	cl_platform_id platforms[MAX_PLATFORMS];
	cl_device_id devices[MAX_DEVICES];
	const cl_uint count = open_loader() ? list_platforms(&cl, platforms) : 0;

	if (!count)
		survey->finding(survey, GPUPROF_VERDICT_NOTE, "no platform: " INSTALL_HINT);
	for (cl_uint p = 0; p < count; p++) {
		const struct identity platform = identify_platform(&cl, platforms[p], p);
		const cl_uint device_count = list_devices(&cl, platforms[p], devices);
		char selector[32];

		snprintf(selector, sizeof(selector), "platform = %u", p);
		survey->device(survey, selector, platform.name, device_count ? "" : "no devices");
		for (cl_uint d = 0; d < device_count; d++)
			show_device(survey, devices[d], d,
				    is_chosen(host->text(host, "platform"), &platform),
				    host->text(host, "device"));
	}
	return 0;
}

/* Times a small upload. The process is about to end, so nothing is released. */
static void try_device(const struct gpuprof_survey *survey, cl_device_id device)
{
	static const char data[4096];
	const struct identity identity = identify_device(&cl, device, 0);
	cl_int error = CL_SUCCESS;
	cl_event event = NULL;
	cl_ulong start = 0, end = 0;
	cl_context context = cl.clCreateContext(NULL, 1, &device, NULL, NULL, &error);
	cl_command_queue queue =
		error ? NULL
		      : cl.clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &error);
	cl_mem buffer =
		error ? NULL
		      : cl.clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(data), NULL, &error);

	if (!error)
		error = cl.clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof(data), data, 0,
						NULL, &event);
	if (error) {
		survey->finding(survey, GPUPROF_VERDICT_NOTE, "%s: cannot be used now (error %d)",
				identity.name, error);
		return;
	}
	cl.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(start), &start, NULL);
	cl.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end), &end, NULL);
	if (times_are_real(start, end))
		survey->finding(survey, GPUPROF_VERDICT_OK, "%s: times its commands",
				identity.name);
	else
		survey->finding(survey, GPUPROF_VERDICT_NOTE,
				"%s: has no real times, so its commands are only counted",
				identity.name);
}

static void check_choices(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	char *text = NULL;
	size_t size = 0;
	FILE *complaint = open_memstream(&text, &size);

	if (!complaint)
		return;
	survey_choices(host, complaint);
	fclose(complaint);
	if (size)
		survey->finding(survey, GPUPROF_VERDICT_PROBLEM, "%s", text);
	free(text);
}

/* By a descriptor, since the list cannot hold every path. */
static void offer_layer(const struct gpuprof_host *host)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" PROBE_FILE, host->folder);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", open(path, O_RDONLY | O_CLOEXEC));
	setenv("OPENCL_LAYERS", path, true);
}

/* Once the loader has listed its platforms. The probe stays loaded if it was ever opened. */
static void check_layer(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	const char *path = getenv("OPENCL_LAYERS");
	void *probe = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	pfn_clGetLayerInfo ask = probe ? (pfn_clGetLayerInfo)dlsym(probe, "clGetLayerInfo") : NULL;
	const char *fault = probe ? "refuses gpuprof's layer" : "ignores layers";
	cl_bool started = CL_FALSE;

	if (ask)
		ask(LAYER_WAS_STARTED, sizeof(started), &started, NULL);
	if (started)
		survey->finding(survey, GPUPROF_VERDICT_OK, "the loader takes gpuprof's layer");
	else if (host->number(host, "preload"))
		survey->finding(
			survey, GPUPROF_VERDICT_NOTE,
			"the loader %s, so a script that resets LD_PRELOAD hides its programs",
			fault);
	else
		survey->finding(survey, GPUPROF_VERDICT_PROBLEM,
				"the loader %s, so nothing is recorded with [opencl] preload = no",
				fault);
}

int survey_health(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	cl_platform_id platforms[MAX_PLATFORMS];
	cl_device_id devices[MAX_DEVICES];
	cl_uint total = 0;

	offer_layer(host);

	const char *loader = open_loader();

	if (!loader)
		return host->fail(host, ENOENT,
				  "no usable " SYSTEM_LOADER ": install ocl-icd-libopencl1, unless "
				  "your program brings its own");
	survey->finding(survey, GPUPROF_VERDICT_OK, "loader: %s", loader);
	for (cl_uint p = 0, count = list_platforms(&cl, platforms); p < count; p++) {
		for (cl_uint d = 0, found = list_devices(&cl, platforms[p], devices); d < found;
		     d++) {
			try_device(survey, devices[d]);
			total++;
		}
	}
	if (!total)
		return host->fail(host, ENODEV, "no device: " INSTALL_HINT);
	check_layer(host, survey);
	check_choices(host, survey);
	return 0;
}

static bool check_choice(const struct gpuprof_host *host, const char *option,
			 const struct identity *candidates, size_t count, FILE *complaint)
{
	const char *list = host->text(host, option);
	char item[256];

	while (list && choice_next(&list, item)) {
		bool found = false;

		for (size_t i = 0; i < count; i++)
			found |= is_chosen(item, &candidates[i]);
		if (found)
			continue;
		fprintf(complaint, "%s: there is no %s '%s'; valid ones: %s",
			host->origin(host, option), option, item, count ? "" : "none");
		for (size_t i = 0; i < count; i++)
			fprintf(complaint, "%s%u (%s)", i ? ", " : "", candidates[i].index,
				candidates[i].name);
		return false;
	}
	return true;
}

void survey_choices(const struct gpuprof_host *host, FILE *complaint)
{
	static struct identity platform_names[MAX_PLATFORMS], device_names[MAX_DEVICES];
	cl_platform_id platforms[MAX_PLATFORMS];
	cl_device_id devices[MAX_DEVICES];
	size_t device_count = 0;

	/* Then the program must have its own loader, and only the probe can tell. */
	if (!open_loader())
		return;

	const cl_uint count = list_platforms(&cl, platforms);

	for (cl_uint p = 0; p < count; p++) {
		platform_names[p] = identify_platform(&cl, platforms[p], p);
		if (!is_chosen(host->text(host, "platform"), &platform_names[p]))
			continue;
		for (cl_uint d = 0, found = list_devices(&cl, platforms[p], devices);
		     d < found && device_count < MAX_DEVICES; d++)
			device_names[device_count++] = identify_device(&cl, devices[d], d);
	}
	if (check_choice(host, "platform", platform_names, count, complaint))
		check_choice(host, "device", device_names, device_count, complaint);
}
