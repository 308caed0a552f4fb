/* The i915 backend, as gpuprof sees it. */
#include "backend.h"
#include "oa/stream.h"
#include "subcommands/subcommands.h"

#include <errno.h>
#include <string.h>

/* With `oa`, it is for the sampler to fail, as `auto` passes over a failed check in silence. */
static int check(const struct gpuprof_host *host)
{
	struct devices devices;
	struct fault fault;

	if (host->number(host, "oa"))
		return 0;
	devices_find(&devices);
	return devices_require_one(&devices, &fault) ? host->fail(host, ENODEV, "%s", fault.text)
						     : 0;
}

/* Nothing goes into the program. A mistake in the options is to stop it, even under `auto`. */
static int prepare(const struct gpuprof_host *host, const struct gpuprof_launch *launch)
{
	struct devices devices;
	struct fault fault;

	if (!host->text(host, "device") && !host->number(host, "oa"))
		return 0;
	devices_find(&devices);
	if (devices_require_one(&devices, &fault) != 0)
		return 0;

	int status = devices_choose(&devices, host, &fault);

	if (!status)
		status = oa_stream_check(host, devices_first(&devices), &fault);
	return status ? host->fail(host, -status, "%s", fault.text) : 0;
}

static int command(const struct gpuprof_host *host, int argc, char **argv)
{
	struct fault fault = {""};
	int status = 0;

	if (strcmp(argv[0], "decode") == 0)
		status = command_decode(host, argc, argv, &fault);
	else if (strcmp(argv[0], "perfmon-set") == 0)
		status = command_perfmon_set(host, argc, argv, &fault);
	else if (strcmp(argv[0], "selftest") == 0)
		status = command_selftest(host, argc, argv, &fault);
	else
		status = USAGE(&fault,
			       "'%s' is not a verb; there are decode, perfmon-set and selftest",
			       argv[0]);
	if (*fault.text)
		host->fail(host, EINVAL, "%s", fault.text);
	return status;
}

static const char *const pmu_choices[] = {
	[PMU_AUTO] = "auto", [PMU_YES] = "yes", [PMU_NO] = "no", NULL};

static const struct gpuprof_option options[] = {
	{"device", GPUPROF_OPTION_TEXT, NULL,
	 "only this GPU: its PCI address, node, index or part of its name", NULL},
	{"key", GPUPROF_OPTION_TEXT, NULL,
	 "the GPU's key in other backends, if its runtime does not give it Intel's UUID", NULL},
	{"interval", GPUPROF_OPTION_TIME, "50ms", "between samples of fdinfo and the PMU", NULL},
	{"pmu", GPUPROF_OPTION_CHOICE, "auto",
	 "the whole GPU's engines, frequency, RC6 and interrupts; auto waits until the program "
	 "uses it",
	 pmu_choices},
	{"oa", GPUPROF_OPTION_BOOL, "no",
	 "record OA counters: GPU busy, EU active, stall and occupancy", NULL},
	{"period", GPUPROF_OPTION_TIME, "200us",
	 "between OA reports; the nearest that the GPU has is taken", NULL},
	{"mux", GPUPROF_OPTION_TEXT, NULL,
	 "ADDRESS=VALUE pairs, or none, in place of the built-in set's mux registers", NULL},
	{"boolean", GPUPROF_OPTION_TEXT, NULL, "the same for its boolean registers", NULL},
	{"flex", GPUPROF_OPTION_TEXT, NULL, "the same for EU_PERF_CNTL0 to 6", NULL},
	{"counters", GPUPROF_OPTION_TEXT, NULL,
	 "more OA counters to record as rates, such as A9, misses=B3", NULL},
	{"clock_counter", GPUPROF_OPTION_TEXT, "C2",
	 "on Haswell, the counter that the registers make count GPU clocks", NULL},
	{"raw", GPUPROF_OPTION_FILE, NULL, "save the OA stream here, for gpuprof i915 decode",
	 NULL},
};

static const struct gpuprof_backend backend = {
	.size = sizeof(backend),
	.flags = GPUPROF_BACKEND_BUDGET,
	.check = check,
	.prepare = prepare,
	.sample = sample,
	.list_devices = list_devices,
	.doctor = doctor,
	.command = command,
	.command_help = "perfmon-set VALUE [--test | --duration TIME | -- PROGRAM...]  holds "
			"EU_PERF_CNTL0\n"
			"decode [--csv] FILE  replays a saved OA stream\n"
			"selftest [--duration TIME]  checks this backend against the GPU",
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = BACKEND,
	.summary = "Intel's OA counters and PMU; engine load and memory of i915, xe and amdgpu",
	GPUPROF_OPTIONS(options),
	.backend = &backend,
};
