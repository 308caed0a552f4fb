/*
 * The GPUs of a trace: their properties, their queues and their memory.
 *
 * On ROCm one GPU has two numbers. Commands have that of its agent, which counts the host's CPUs
 * and hidden GPUs too, while the list of devices and the allocator have HIP's own.
 */
#include "trace.h"

#include <gpuprof/vocabulary.h>
#include <inttypes.h>
#include <stdio.h>

/* Of c10::DeviceType. */
#define TYPE_CPU 0
#define TYPE_CUDA 1
#define TYPE_HIP 6
#define MEMORY_ROW (-1)

static const char *const properties[][2] = {
	{"numSms", GPUPROF_DEVICE_UNITS},
	{"totalGlobalMem", GPUPROF_DEVICE_MEMORY},
	{"warpSize", GPUPROF_DEVICE_WARP},
	{"maxThreadsPerBlock", GPUPROF_DEVICE_BLOCK_THREADS},
	{"sharedMemPerBlock", GPUPROF_DEVICE_BLOCK_SHARED},
	{"maxThreadsPerMultiprocessor", GPUPROF_DEVICE_UNIT_THREADS},
	{"regsPerMultiprocessor", GPUPROF_DEVICE_UNIT_REGISTERS},
	{"sharedMemPerMultiprocessor", GPUPROF_DEVICE_UNIT_SHARED},
	{"maxSharedMemoryPerMultiProcessor", GPUPROF_DEVICE_UNIT_SHARED},
};

/* What the list of devices says of one. */
struct model {
	char name[256];
	int64_t values[LENGTH(properties)];
	int64_t major, minor;
};

struct device {
	uint32_t id;
	bool listed, has_commands;
	struct model model;
};

/* HIP's own numbers are kept apart, as -1, -2 and so on. NULL past the core's limit. */
static struct device *device_of(struct trace *trace, int64_t number)
{
	const uint32_t id = trace->import->device(trace->import, (uint64_t)number, NULL, NULL);
	struct device *device =
		id ? map_get(&trace->devices, &number, sizeof(number), sizeof(*device), NULL)
		   : NULL;

	if (device)
		device->id = id;
	return device;
}

static int64_t number_of(const struct device *device)
{
	return *(const int64_t *)map_key(device);
}

uint32_t devices_queue(struct trace *trace, int64_t number, int64_t stream)
{
	const int64_t key[] = {number, stream};
	bool added = false;
	struct meaning *meaning = meanings_get(&trace->queues, key, sizeof(key), &added);
	struct device *device = added ? device_of(trace, number) : NULL;
	char name[32] = "memory";

	if (!device)
		return meaning->kind;
	if (stream != MEMORY_ROW) {
		snprintf(name, sizeof(name), "stream %" PRId64, stream);
		device->has_commands = true;
	}
	meaning->kind =
		trace->import->track(trace->import, trace_main_process(trace), device->id, name);
	return meaning->kind;
}

/* PyTorch's allocator takes memory from the driver, and hands it out to tensors. */
int devices_read_memory(struct trace *trace, const struct trace_event *event)
{
	static const char *const counters[][2] = {{"Total Reserved", "memory_allocated"},
						  {"Total Allocated", "memory_in_tensors"}};
	const int64_t type = field_count(event->args, "Device Type");
	const int64_t number = field_count(event->args, "Device Id");
	struct gpuprof_event *counter = &trace->draft.event;
	int status = 0;

	if ((type != TYPE_CUDA && type != TYPE_HIP) || number < 0)
		return trace_skip(trace, type == TYPE_CPU ? "allocation on the host"
							  : "allocation on another kind of device");
	if (!field_find(event->args, counters[1][0]))
		return trace_skip(trace, "allocation without a total");
	counter->kind = GPUPROF_COUNTER;
	for (size_t i = 0; i < LENGTH(counters) && !status; i++) {
		if (!field_real(field_find(event->args, counters[i][0]), &counter->value))
			continue;
		counter->label = trace->import->counter_label(trace->import, counters[i][1], "B");
		status = trace_write(
			trace, event,
			devices_queue(trace, type == TYPE_HIP ? -1 - number : number, MEMORY_ROW));
	}
	return status;
}

void devices_read_listed(struct trace *trace, struct json_fields members)
{
	const int64_t number = field_count(members, "id");
	const char *name = field_text(field_find(members, "name"));
	struct device *device = number < 0 ? NULL : device_of(trace, number);

	if (!device)
		return;
	device->listed = true;
	device->model = (struct model){.major = field_count(members, "computeMajor"),
				       .minor = field_count(members, "computeMinor")};
	snprintf(device->model.name, sizeof(device->model.name), "%s", name ? name : "");
	for (size_t i = 0; i < LENGTH(properties); i++)
		device->model.values[i] = field_count(members, properties[i][0]);
	/* ROCm puts the number of its architecture there, which would pass for NVIDIA's. */
	if (field_count(members, "warpSize") != 32 || !name || !*name || strstr(name, "AMD") ||
	    strstr(name, "Radeon"))
		device->model.major = -1;
}

/* That of every listed device, or NULL if they differ. */
static const struct model *common_model(const struct trace *trace)
{
	const struct model *common = NULL;

	vec_each (item, &trace->devices.values) {
		const struct device *device = *item;

		if (!device->listed)
			continue;
		if (common && memcmp(common, &device->model, sizeof(*common)) != 0)
			return NULL;
		common = &device->model;
	}
	return common;
}

/* The one device with commands, if HIP's allocator has used just one too; else NULL. */
static const struct device *sole_agent(const struct trace *trace)
{
	const struct device *agent = NULL;
	size_t agents = 0, allocators = 0;

	vec_each (item, &trace->devices.values) {
		const struct device *device = *item;

		agent = device->has_commands ? device : agent;
		agents += device->has_commands;
		allocators += number_of(device) < 0;
	}
	return agents == 1 && allocators == 1 ? agent : NULL;
}

static void describe(const struct gpuprof_import *import, uint32_t id, const struct model *model)
{
	for (size_t i = 0; i < LENGTH(properties); i++) {
		if (model->values[i] > 0)
			import->describe_device(import, id, properties[i][1],
						(uint64_t)model->values[i]);
	}
	if (model->major <= 0 || model->minor < 0)
		return;
	import->describe_device(import, id, GPUPROF_DEVICE_CAPABILITY_MAJOR,
				(uint64_t)model->major);
	import->describe_device(import, id, GPUPROF_DEVICE_CAPABILITY_MINOR,
				(uint64_t)model->minor);
}

/* Gives `device` the key and the name of `same`. */
static void identify(const struct trace *trace, const struct device *device,
		     const struct device *same, const struct model *common)
{
	const struct model *model = same->listed ? &same->model : common;
	const int64_t number = number_of(same);
	char name[48], key[80];

	snprintf(name, sizeof(name), "%s %" PRId64, number < 0 ? "HIP device" : "GPU",
		 number < 0 ? -1 - number : number);
	/* Ranks of one host may each see a different card as their device 0. */
	snprintf(key, sizeof(key), "%s of rank %" PRId64, name, trace->rank);
	trace->import->device(trace->import, (uint64_t)number_of(device),
			      trace->rank < 0 ? name : key,
			      model && *model->name ? model->name : name);
	if (model && device == same)
		describe(trace->import, device->id, model);
}

void devices_finish(struct trace *trace)
{
	const struct model *common = common_model(trace);
	const struct device *agent = sole_agent(trace);

	vec_each (item, &trace->devices.values) {
		const struct device *device = *item;

		identify(trace, device, agent && number_of(device) < 0 ? agent : device, common);
	}
	map_free(&trace->queues.map);
	map_free(&trace->devices);
}
