/* The driver trace, as gpuprof sees it. The other files of this folder run in the program. */
#include "../sources.h"

#include <errno.h>

static bool wanted(const struct gpuprof_host *host)
{
	return host->number(host, "driver");
}

static int prepare(const struct gpuprof_host *host, const struct gpuprof_launch *launch)
{
	const char *probe = launch->locate(launch, "nvidia-driver-probe.so");

	if (!probe)
		return -ENOENT;
	launch->preload(launch, probe);
	return 0;
}

const struct source driver_source = {
	.name = "driver trace",
	.on_request = true,
	.wanted = wanted,
	.prepare = prepare,
};
