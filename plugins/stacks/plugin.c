/* The backend that takes call stacks, as gpuprof sees it. What runs in the program is in probe/. */
#include "guest/clock.h"
#include "mode.h"
#include "operators.h"
#include "sampler/perf.h"
#include "sampler/sampler.h"
#include "symbols/symbols.h"

#include <stdio.h>

static int prepare(const struct gpuprof_host *host, const struct gpuprof_launch *launch)
{
	const char *probe = launch->locate(launch, "stacks-probe.so");

	if (!probe)
		return -ENOENT;
	launch->preload(launch, probe);
	return 0;
}

/* 0 if the kernel has no such setting. */
static long kernel_setting(const char *path)
{
	FILE *file = fopen(path, "re");
	char text[16] = "";
	const long value = file && fgets(text, sizeof(text), file) ? strtol(text, NULL, 10) : 0;

	if (file)
		fclose(file);
	return value;
}

static void check_sampling(const struct gpuprof_survey *survey)
{
	const long paranoia = kernel_setting("/proc/sys/kernel/perf_event_paranoid");
	struct perf perf;
	const int error = perf_open(&perf, 0, NS_PER_MS);

	perf_close(&perf);
	if (!error)
		survey->finding(survey, GPUPROF_VERDICT_OK, "running threads can be sampled");
	else
		survey->finding(survey, GPUPROF_VERDICT_NOTE,
				"running threads of native programs cannot be sampled "
				"(perf_event_open: %s), "
				"so their idle time goes to the calls around each gap: %s",
				strerror(-error),
				paranoia > 2
					? "run `sudo sysctl kernel.perf_event_paranoid=2`"
					: "allow perf_event_open; in a container, add CAP_PERFMON");
}

static int doctor(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	if (dlopen(UNWINDER, RTLD_LAZY | RTLD_LOCAL))
		survey->finding(survey, GPUPROF_VERDICT_OK, "native stacks come from " UNWINDER);
	else
		survey->finding(survey, GPUPROF_VERDICT_NOTE,
				"stacks will have no native frames (%s): install libunwind8",
				dlerror());
	if (kernel_setting("/proc/sys/kernel/yama/ptrace_scope") > 1)
		survey->finding(survey, GPUPROF_VERDICT_NOTE,
				"an ordinary user may not sample a program's threads, so idle time "
				"goes to the calls around each gap: run `sudo sysctl "
				"kernel.yama.ptrace_scope=1`");
	check_sampling(survey);
	return 0;
}

static bool wants_samples(const struct gpuprof_host *host)
{
	return host->number(host, "sample");
}

static const struct gpuprof_option options[] = {
	{"sample", GPUPROF_OPTION_BOOL, "yes",
	 "sample the program's threads, to find the lines that keep the GPU idle", NULL},
	{"debug_path", GPUPROF_OPTION_PATHS, NULL,
	 "where to look for separate debug files, after /usr/lib/debug", NULL},
};

static const struct gpuprof_sampler sampler = {
	sizeof(sampler), GPUPROF_SAMPLER_OPTIONAL, "thread", wants_samples, sample_threads,
};

static const struct gpuprof_backend backend = {
	.size = sizeof(backend),
	.order = 100,
	.prepare = prepare,
	.doctor = doctor,
	.samplers = (const struct gpuprof_sampler *const[]){&sampler, NULL},
	.resolve = resolve_location,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = BACKEND,
	.summary =
		"call stacks, the program's threads while the GPU idles, and PyTorch's operators",
	GPUPROF_OPTIONS(options),
	.backend = &backend,
	.analyser = &operators_analyser,
};
