/* A backend with a probe. This half runs in gpuprof, and puts the other into the program. */
#include <errno.h>
#include <gpuprof/backend.h>

static int prepare(const struct gpuprof_host *host, const struct gpuprof_launch *launch)
{
	const char *probe = launch->locate(launch, "fileio-probe.so");

	if (!probe)
		return -ENOENT;
	launch->preload(launch, probe);
	return 0;
}

static const struct gpuprof_option options[] = {
	{"min_size", GPUPROF_OPTION_SIZE, "0", "leave out calls that ask for fewer bytes", NULL},
};

static const struct gpuprof_backend backend = {.size = sizeof(backend), .prepare = prepare};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,	  .name = "fileio",    .summary = "calls of fread and fwrite",
	GPUPROF_OPTIONS(options), .backend = &backend,
};
