/* Loads and starts CUPTI's profiler interface. */
#include "profiler.h"

#include <errno.h>
#include <stdlib.h>

struct profiler profiler;

int profiler_check(const struct gpuprof_host *host, const struct chip *chip, CUptiResult result)
{
	const char *name = chip ? chip->card.name : "CUPTI";

	switch (result) {
	case CUPTI_SUCCESS:
		return 0;
	case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
	case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
		return host->fail(host, EACCES,
				  "%s: the driver keeps counters for administrators; load its "
				  "module with NVreg_RestrictProfilingToAdminUsers=0, or run with "
				  "CAP_SYS_ADMIN",
				  name);
	case CUPTI_ERROR_HARDWARE_BUSY:
		return host->fail(host, EBUSY,
				  "%s: another tool, such as DCGM or a second gpuprof, holds the "
				  "counters",
				  name);
	default:
		return host->fail(host, EIO, "%s: %s", name, libraries_cupti_error(result));
	}
}

static int find_functions(const struct gpuprof_host *host, struct profiler *functions)
{
	const char *missing = NULL, *cause = NULL;
	void *library = libraries_open_cupti(host->text(host, "cupti"), &cause);

	if (!library)
		return host->fail(host, ENOENT, "%s", cause);
	PROFILER_FUNCTIONS(FIND_FUNCTION)
	if (missing)
		return host->fail(host, ENOSYS, "this CUPTI lacks %s; CUDA 12.6 and later have it",
				  missing);
	return 0;
}

int profiler_start(const struct gpuprof_host *host, struct chip chips[MAX_CARDS])
{
	PARAMETERS(Profiler_Initialize, start);
	const char *cause = NULL;
	int status = find_functions(host, &profiler), count = 0;

	if (status)
		return status;
	if ((cause = libraries_start_driver()))
		return host->fail(host, ENODEV, "CUDA does not start: %s", cause);
	if ((status = profiler_check(host, NULL, profiler.cuptiProfilerInitialize(&start))))
		return status;
	for (int ordinal = 0; ordinal < MAX_CARDS; ordinal++) {
		struct chip *chip = &chips[count];

		*chip = (struct chip){.ordinal = (size_t)ordinal};
		if (!libraries_describe_card(ordinal, &chip->card))
			break;
		count += card_is_chosen(&chip->card, host->text(host, "device"));
	}
	return count ? count
		     : host->fail(host, ENODEV, "CUDA sees no card that [nvidia] device allows");
}

static CUptiResult read_availability(struct chip *chip)
{
	PARAMETERS(PmSampling_GetCounterAvailability, ask, .deviceIndex = chip->ordinal);
	const CUptiResult result = profiler.cuptiPmSamplingGetCounterAvailability(&ask);

	if (result)
		return result;
	ask.pCounterAvailabilityImage = chip->availability =
		calloc(1, ask.counterAvailabilityImageSize + 1);
	return chip->availability ? profiler.cuptiPmSamplingGetCounterAvailability(&ask)
				  : CUPTI_ERROR_OUT_OF_MEMORY;
}

int profiler_open_chip(const struct gpuprof_host *host, struct chip *chip)
{
	PARAMETERS(Device_GetChipName, name, .deviceIndex = chip->ordinal);
	CUptiResult result = profiler.cuptiDeviceGetChipName(&name);

	if (!result)
		result = read_availability(chip);

	PARAMETERS(Profiler_Host_Initialize, open, .profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING,
		   .pChipName = name.pChipName, .pCounterAvailabilityImage = chip->availability);

	if (!result)
		result = profiler.cuptiProfilerHostInitialize(&open);
	chip->name = name.pChipName;
	chip->metrics = result ? NULL : open.pHostObject;
	return profiler_check(host, chip, result);
}

void profiler_close_chip(struct chip *chip)
{
	PARAMETERS(Profiler_Host_Deinitialize, close, .pHostObject = chip->metrics);

	if (chip->metrics)
		profiler.cuptiProfilerHostDeinitialize(&close);
	free(chip->availability);
	chip->metrics = NULL;
	chip->availability = NULL;
}
