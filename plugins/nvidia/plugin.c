/* The NVIDIA backend, as gpuprof sees it: passes each request on to the sources. */
#include "config.h"
#include "guest/macros.h"
#include "own_host.h"
#include "sources.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#ifdef WITH_PCOUNTER
#include "pcounter/pcounter.h"
#else
#define PCOUNTER_OPTIONS
#define PCOUNTER_VERBS ""
#endif

#ifdef WITH_CUPTI
#define SUMMARY "CUDA trace, telemetry, hardware counters and driver trace"
#define CUPTI_VERBS "metrics [GLOB]  the hardware counters that the card can sample\n"
#else
#define SUMMARY "telemetry and driver trace; built without the CUDA trace and hardware counters"
#define CUPTI_VERBS ""
#endif

static const struct source *const sources[] = {
#ifdef WITH_CUPTI
	&cuda_source,	   &counters_source,
#endif
	&telemetry_source, &driver_source,
#ifdef WITH_PCOUNTER
	&pcounter_source,
#endif
};

#define each_source(source) \
	for (const struct source *const *at_ = sources, *(source); \
	     at_ < sources + LENGTH(sources) && ((source) = *at_); at_++)

static int check_source(const struct source *source, const struct gpuprof_host *host)
{
	return source->check ? source->check(host) : 0;
}

static bool is_usable(const struct source *source, const struct gpuprof_host *host)
{
	struct own_host quiet;

	return source->wanted(host) && check_source(source, own_host_init(&quiet, host)) == 0;
}

static bool is_in_use(const struct source *source, const struct gpuprof_host *host)
{
	return source->on_request ? source->wanted(host) : is_usable(source, host);
}

/* What was asked for is checked by `prepare`, where a failure cannot be skipped in silence. */
static int check(const struct gpuprof_host *host)
{
	each_source (source) {
		if (is_in_use(source, host))
			return 0;
	}
	each_source (source) {
		if (source->wanted(host))
			return check_source(source, host);
	}
	return host->fail(host, ENODEV, "the [nvidia] settings turn every source off");
}

static int prepare(const struct gpuprof_host *host, const struct gpuprof_launch *launch)
{
	int absent = 0;

	each_source (source) {
		int status =
			source->on_request && source->wanted(host) ? check_source(source, host) : 0;

		if (!status && source->prepare && is_usable(source, host))
			status = source->prepare(host, launch);
		/* The run may go on without that card, and then needs the other sources. */
		if (status == -ENODEV)
			absent = status;
		else if (status)
			return status;
	}
	return absent;
}

/* Only a source that was asked for can stop a run by failing to start. */
#define SAMPLER(stem, title, flags) \
	static bool stem##_wanted(const struct gpuprof_host *host) \
	{ \
		return is_in_use(&stem##_source, host); \
	} \
	static int stem##_sample(const struct gpuprof_host *host, \
				 const struct gpuprof_sampling *sampling) \
	{ \
		return stem##_source.sample(host, sampling); \
	} \
	static const struct gpuprof_sampler stem##_sampler = { \
		sizeof(struct gpuprof_sampler), flags, title, stem##_wanted, stem##_sample}

SAMPLER(telemetry, "telemetry", GPUPROF_SAMPLER_OPTIONAL);
#ifdef WITH_CUPTI
SAMPLER(counters, "hardware counters", 0);
#endif
#ifdef WITH_PCOUNTER
SAMPLER(pcounter, "pcounter", 0);
#endif

static const struct gpuprof_sampler *const samplers[] = {
#ifdef WITH_CUPTI
	&counters_sampler,
#endif
#ifdef WITH_PCOUNTER
	&pcounter_sampler,
#endif
	&telemetry_sampler,
	NULL,
};

static void ask(const struct gpuprof_host *host, const struct gpuprof_survey *survey,
		const struct source *source,
		int (*question)(const struct gpuprof_host *, const struct gpuprof_survey *))
{
	struct own_host own;
	const int status = question ? question(own_host_init(&own, host), survey) : 0;

	if (status)
		survey->finding(survey,
				source->on_request && source->wanted(host) ? GPUPROF_VERDICT_PROBLEM
									   : GPUPROF_VERDICT_NOTE,
				"%s: %s", source->name, own_host_failure(&own, status));
}

static int list_devices(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	each_source (source)
		ask(host, survey, source, source->list_devices);
	return 0;
}

/* The core has said why a backend cannot run, and each source would only repeat it. */
static int doctor(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	struct own_host quiet;

	if (check(own_host_init(&quiet, host)) != 0)
		return 0;
	each_source (source)
		ask(host, survey, source, source->doctor);
	return 0;
}

static int command(const struct gpuprof_host *host, int argc, char **argv)
{
	each_source (source) {
		for (const char *const *verb = source->verbs; verb && *verb; verb++) {
			if (strcmp(*verb, argv[0]) == 0)
				return source->command(host, argc, argv);
		}
	}
	host->fail(host, EINVAL, "'%s' is not one of its verbs; see gpuprof --help", argv[0]);
	return EXIT_USAGE;
}

static const struct gpuprof_option options[] = {
	{"cuda", GPUPROF_OPTION_BOOL, "yes", "trace CUDA's calls, kernels and copies", NULL},
	{"api", GPUPROF_OPTION_CHOICE, "main",
	 "which calls: main is launch, copy, sync and allocation",
	 (const char *const[]){"main", "all", NULL}},
	{"names", GPUPROF_OPTION_CHOICE, "short", "how kernels are named",
	 (const char *const[]){"short", "full", "mangled", NULL}},
	{"nvtx", GPUPROF_OPTION_BOOL, "yes", "record NVTX's ranges", NULL},
	{"nccl", GPUPROF_OPTION_BOOL, "yes",
	 "have NCCL describe each collective, unless it has another profiler plugin", NULL},
	{"detach", GPUPROF_OPTION_CHOICE, "auto",
	 "do without CUPTI during a pause or a budget's gap, where that pays",
	 (const char *const[]){"auto", "no", NULL}},
	{"cupti", GPUPROF_OPTION_FILE, NULL,
	 "the CUPTI library, for a program that has not loaded its own", NULL},
	{"counters", GPUPROF_OPTION_TEXT, NULL,
	 "hardware counters to sample: default, or names from `gpuprof nvidia metrics`", NULL},
	{"counter_period", GPUPROF_OPTION_TIME, "1ms", "between two samples of those", NULL},
	{"driver", GPUPROF_OPTION_BOOL, "no", "trace the requests that reach the kernel's driver",
	 NULL},
	{"telemetry", GPUPROF_OPTION_BOOL, "yes",
	 "sample utilisation, memory, power, clocks, temperature and energy", NULL},
	{"period", GPUPROF_OPTION_TIME, "50ms", "between two samples of the telemetry", NULL},
	{"device", GPUPROF_OPTION_TEXT, NULL,
	 "sample only these cards: the starts of their UUIDs, joined by commas", NULL},
	{"nvml", GPUPROF_OPTION_FILE, NULL, "the NVML library, if it is not the system's", NULL},
	PCOUNTER_OPTIONS};

static const struct gpuprof_backend backend = {
	.size = sizeof(backend),
	.flags = GPUPROF_BACKEND_BUDGET,
	.order = 20,
	.check = check,
	.prepare = prepare,
	.samplers = samplers,
	.list_devices = list_devices,
	.doctor = doctor,
	.command = command,
	.command_help = CUPTI_VERBS PCOUNTER_VERBS,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,	  .name = BACKEND,     .summary = SUMMARY,
	GPUPROF_OPTIONS(options), .backend = &backend, .analyser = &nvidia_analyser,
};
