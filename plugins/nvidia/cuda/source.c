/* The CUDA trace, as gpuprof sees it. The other files of this folder run in the program. */
#include "../libraries.h"
#include "../sources.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define PROBE_FILE "nvidia-cuda-probe.so"
#define CUDA_VARIABLE "CUDA_INJECTION64_PATH"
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

static int prepare(const struct gpuprof_host *host, const struct gpuprof_launch *launch)
{
	const char *cupti = host->text(host, "cupti");
	const char *probe = launch->locate(launch, PROBE_FILE);

	if (!probe)
		return -ENOENT;
	if (cupti && access(cupti, R_OK) != 0)
		return host->fail(host, errno, "%s: cannot read %s: %m",
				  host->origin(host, "cupti"), cupti);
	launch->preload(launch, probe);
	claim(launch, CUDA_VARIABLE, probe);
	if (host->number(host, "nvtx"))
		claim(launch, NVTX_VARIABLE, probe);

	/* The program may change its folder before it starts CUDA. */
	char *whole = cupti ? realpath(cupti, NULL) : NULL;

	if (whole)
		launch->set(launch, CUPTI_VARIABLE, whole);
	free(whole);
	return 0;
}

static int doctor(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	const char *missing = NULL;
	uint32_t version = 0;
	const int status = check(host);

	if (status)
		return status;

	void *library = libraries_open_cupti(host->text(host, "cupti"));
	CUptiResult (*get_version)(uint32_t *) =
		library ? libraries_find(library, "cuptiGetVersion", &missing) : NULL;

	if (!get_version || get_version(&version) != CUPTI_SUCCESS)
		return host->fail(host, ENOENT,
				  "only programs that bring CUPTI, as PyTorch does, are traced: %s",
				  CUPTI_MISSING);
	survey->finding(survey, GPUPROF_VERDICT_OK, "CUDA trace: CUPTI with API version %u",
			version);
	return 0;
}

const struct source cuda_source = {
	.name = "CUDA trace",
	.wanted = wanted,
	.check = check,
	.prepare = prepare,
	.doctor = doctor,
};
