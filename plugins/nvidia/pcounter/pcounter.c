/* The descriptor of the PCOUNTER source. */
#include "pcounter.h"

#include "board.h"
#include "sampler.h"
#include "subcommands.h"

static bool wanted(const struct gpuprof_host *host)
{
	const char *address = host->text(host, "pcounter");

	return address && *address;
}

static int doctor(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	if (!wanted(host))
		return 0;

	const int status = pcounter_check(host);

	if (!status)
		survey->finding(survey, GPUPROF_VERDICT_OK, "pcounter: %s can be sampled",
				host->text(host, "pcounter"));
	return status;
}

const struct source pcounter_source = {
	.name = "pcounter",
	.on_request = true,
	.wanted = wanted,
	.check = pcounter_check,
	.sample = pcounter_sample,
	.list_devices = boards_list,
	.doctor = doctor,
	.verbs = (const char *const[]){"discover", "poll", NULL},
	.command = pcounter_command,
};
