/* The CUDA trace, as gpuprof sees it. Most other files of this folder run in the program. */
#include "../sources.h"
#include "entrance.h"
#include "trace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NVTX_VARIABLE "NVTX_INJECTION64_PATH"

static bool wanted(const struct gpuprof_host *host)
{
	return host->number(host, "cuda");
}

/* A missing CUPTI is no obstacle: programs bring their own. */
static int check(const struct gpuprof_host *host)
{
	return host->text(host, "cupti") ? 0 : card_check_driver(host);
}

/* The probe, being preloaded, finds another tool's value and says so in the report. */
static void claim(const struct gpuprof_launch *launch, const char *variable, const char *probe)
{
	const char *value = getenv(variable);

	if (!value || !*value)
		launch->set(launch, variable, probe);
}

/* Last, since a dlsym of another backend or of the user may need to be the first. */
static int add_entrance(const struct gpuprof_host *host, const struct gpuprof_launch *launch)
{
	if (!GPUPROF_HAS(launch, has_gaps) || !launch->has_gaps ||
	    strcmp(host->text(host, "detach"), "no") == 0)
		return 0;

	const char *entrance = launch->locate(launch, ENTRANCE_NAME ".so");

	if (entrance)
		launch->append(launch, "LD_PRELOAD", entrance);
	return entrance ? 0 : -ENOENT;
}

static int prepare(const struct gpuprof_host *host, const struct gpuprof_launch *launch)
{
	const char *named = host->text(host, "cupti");
	const char *probe = launch->locate(launch, PROBE_NAME ".so");

	if (!probe)
		return -ENOENT;
	if (named && access(named, R_OK) != 0)
		return host->fail(host, errno, "%s: cannot read %s: %m",
				  host->origin(host, "cupti"), named);
	launch->preload(launch, probe);
	claim(launch, CUDA_VARIABLE, probe);
	if (host->number(host, "nvtx"))
		claim(launch, NVTX_VARIABLE, probe);
	if (host->number(host, "nccl") && !nccl_has_rival())
		claim(launch, NCCL_VARIABLE, probe);

	/* The program may change its folder before it starts CUDA. */
	char *whole = named ? realpath(named, NULL) : NULL;

	if (whole)
		launch->set(launch, CUPTI_VARIABLE, whole);
	free(whole);
	return add_entrance(host, launch);
}

static void CUPTIAPI ignore_call(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
				 const void *data)
{
}

static void CUPTIAPI lend_nothing(uint8_t **bytes, size_t *size, size_t *most_records)
{
	*bytes = NULL;
	*size = *most_records = 0;
}

static void CUPTIAPI ignore_buffer(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
				   size_t used)
{
}

/* Takes the steps that the probe will take in a program that has no CUPTI of its own. */
static int doctor(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	struct trace trace = {ignore_call, lend_nothing, ignore_buffer};
	const int status = check(host);

	if (status)
		return status;
	if (trace_rival())
		return host->fail(host, EBUSY, "another tool holds " CUDA_VARIABLE " (%s)",
				  trace_rival());

	const char *cause = libraries_start_driver();

	if (cause)
		return host->fail(host, ENODEV, "CUDA does not start: %s", cause);
	if (!trace_start(&trace, host->text(host, "cupti")))
		return host->fail(
			host, ENOTSUP,
			"only programs that bring CUPTI, as PyTorch does, may be traced: %s",
			trace.cause);
	survey->finding(survey, GPUPROF_VERDICT_OK, "CUDA trace: CUPTI with API version %u",
			trace.version);
	return 0;
}

const struct source cuda_source = {
	.name = "CUDA trace",
	.wanted = wanted,
	.check = check,
	.prepare = prepare,
	.doctor = doctor,
};
