/* `gpuprof list devices` and `gpuprof doctor`. */
#include "backend.h"
#include "oa/stream.h"
#include "pmu.h"
#include "tree.h"

#include <string.h>

static void print_details(FILE *out, const struct device *device)
{
	struct fault fault;
	struct node node;

	fprintf(out, "%s at %s", device->driver, device_node(device));
	if (device->platform)
		fprintf(out, ", generation %s", device->platform->generation);
	if (!device_is_supported(device))
		fputs(", not supported", out);
	if (!device_is_i915(device))
		return;
	if (node_open(&node, device, &fault) != 0) {
		fprintf(out, "; %s", fault.text);
		return;
	}
	if (node.eus)
		fprintf(out, ", %u EUs", node.eus);
	if (node.oa_hz)
		fprintf(out, ", timestamps at %g MHz", node.oa_hz / 1e6);
	node_close(&node);
}

int list_devices(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	struct devices devices;

	devices_find(&devices);
	if (!devices.count)
		survey->finding(survey, GPUPROF_VERDICT_NOTE, "/dev/dri has no device");
	for (size_t i = 0; i < devices.count; i++) {
		const struct device *device = &devices.at[i];
		char selector[2 * NODE_SIZE], details[2 * sizeof(struct fault)] = "";
		FILE *out = fmemopen(details, sizeof(details), "w");

		if (out) {
			print_details(out, device);
			fclose(out);
		}
		snprintf(selector, sizeof(selector), "device = %s",
			 *device->address ? device->address : basename(device_node(device)));
		survey->device(survey, selector, device->name, details);
	}
	return 0;
}

static void try_pmu(const struct gpuprof_survey *survey, const struct device *device)
{
	struct fault fault;
	struct pmu pmu;

	if (pmu_open(&pmu, device, true, &fault) != 0) {
		survey->finding(survey, GPUPROF_VERDICT_NOTE, "%s", fault.text);
		return;
	}
	survey->finding(survey, GPUPROF_VERDICT_OK, "%s: the PMU opens, with %zu events",
			device->name, pmu.count);
	pmu_close(&pmu);
}

static void try_oa(const struct gpuprof_host *host, const struct gpuprof_survey *survey,
		   const struct device *device, bool needed)
{
	struct oa_stream stream;
	struct fault fault;

	if (oa_stream_open(&stream, host, device, NULL, NULL, NULL, &fault) != 0) {
		survey->finding(survey, needed ? GPUPROF_VERDICT_PROBLEM : GPUPROF_VERDICT_NOTE,
				"%s", fault.text);
		return;
	}
	survey->finding(
		survey, GPUPROF_VERDICT_OK,
		"%s: an OA stream opens, with a report every %.4g us; the built-in set is %s",
		device->name, (double)stream.period_ns / 1e3, device->platform->set->name);
	oa_stream_close(&stream);
}

int doctor(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	struct devices devices;
	struct fault fault;

	devices_find(&devices);
	/* The core has shown what `check` says. */
	if (!host->number(host, "oa") && devices_require_one(&devices, &fault) != 0)
		return 0;

	int status = devices_choose(&devices, host, &fault);

	if (!status)
		status = oa_stream_check(host, devices_first(&devices), &fault);
	if (status)
		return host->fail(host, -status, "%s", fault.text);
	if (!tree_can_follow())
		survey->finding(survey, GPUPROF_VERDICT_NOTE,
				"engine load leaves out a program's children: the kernel lacks "
				"CONFIG_PROC_CHILDREN");
	for (const struct device *device = devices.at; device < devices.at + devices.count;
	     device++) {
		if (!device->chosen)
			continue;
		survey->finding(survey, GPUPROF_VERDICT_OK, "%s: driver %s, at %s, with the key %s",
				device->name, device->driver, device->address, device->key);
		if (device_is_i915(device))
			try_pmu(survey, device);
		try_oa(host, survey, device,
		       host->number(host, "oa") && device == devices_first(&devices));
	}
	return 0;
}
