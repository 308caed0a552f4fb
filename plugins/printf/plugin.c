/* The printf backend, as gpuprof sees it. What runs in the program is under probe/. */
#define CL_TARGET_OPENCL_VERSION 300
#include "items.h"
#include "settings.h"
#include "sites.h"
#include "subcommand.h"

#include <errno.h>
#include <gpuprof/backend.h>
#include <gpuprof/opencl-hook.h>

#define LEAST_BUFFER 256
#define MOST_BUFFER (INT64_C(1) << 29)

struct formats {
	struct arena arena;
	const char *path;
};

static void load_formats(void *context)
{
	struct formats *formats = context;
	struct table table = {0};

	table_load(&formats->arena, &table, formats->path);
	if (!table.kernels.count)
		arena_fail(&formats->arena, "%s has no line `kernel NAME`, so nothing would use it",
			   formats->path);
}

static int pass_formats(const struct gpuprof_host *host, const struct gpuprof_launch *launch)
{
	struct formats formats = {.path = host->text(host, "formats")};
	const bool good = !formats.path || arena_try(&formats.arena, load_formats, &formats);

	arena_free(&formats.arena);
	if (!good)
		return host->fail(host, EINVAL, "%s: %s", host->origin(host, "formats"),
				  formats.arena.reason);

	char *path = formats.path ? realpath(formats.path, NULL) : NULL;

	if (path)
		launch->set(launch, FORMATS_VARIABLE, path);
	free(path);
	return 0;
}

static int prepare(const struct gpuprof_host *host, const struct gpuprof_launch *launch)
{
	const int64_t size = host->number(host, "buffer_size");
	struct item_range ranges[DIMENSIONS];

	if (size < LEAST_BUFFER || size > MOST_BUFFER)
		return host->fail(host, EINVAL, "%s: buffer_size must be from 256 to 512M",
				  host->origin(host, "buffer_size"));
	if (!items_parse(host->text(host, "work_items"), ranges))
		return host->fail(
			host, EINVAL,
			"%s: work_items is '%s'; give N, N-M or * for each of up to three "
			"dimensions, joined by commas",
			host->origin(host, "work_items"), host->text(host, "work_items"));

	const char *probe = launch->locate(launch, "printf-probe.so");

	if (!probe)
		return -ENOENT;
	launch->append(launch, GPUPROF_OPENCL_HOOKS, probe);
	return pass_formats(host, launch);
}

static const struct gpuprof_option options[] = {
	{"buffer_size", GPUPROF_OPTION_SIZE, "4M",
	 "for each launch; a call takes 32 bytes and its arguments", NULL},
	{"echo", GPUPROF_OPTION_BOOL, "yes", "also write the text to the program's stdout", NULL},
	{"kernels", GPUPROF_OPTION_TEXT, NULL, "only kernels that match this glob print", NULL},
	{"work_items", GPUPROF_OPTION_TEXT, NULL,
	 "only these global ids print: N, N-M or * for each dimension, joined by commas", NULL},
	{"formats", GPUPROF_OPTION_FILE, NULL,
	 "the format table of kernels that use <gpuprof/printf-device.h> themselves", NULL},
};

static const struct gpuprof_backend backend = {
	.size = sizeof(backend),
	.flags = GPUPROF_BACKEND_INTRUSIVE,
	.order = 10,
	.needs = "opencl",
	.prepare = prepare,
	.command = printf_command,
	.command_help = DECODE_USAGE,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = BACKEND,
	.summary = "each printf of an OpenCL kernel, with its launch and work-item",
	GPUPROF_OPTIONS(options),
	.backend = &backend,
	.analyser = &sites_analyser,
};
