/* Where the OpenCL probe starts the printf probe: reads the settings, and hooks calls. */
#include "../items.h"
#include "collector.h"
#include "objects.h"

#include <errno.h>

const cl_icd_dispatch *next;
const struct gpuprof_recorder *recorder;
struct settings settings;

static struct arena arena;

static void load_formats(void *path)
{
	struct table table = {0};

	table_load(&arena, &table, path);
	settings.formats = table;
}

static uint64_t number_option(const char *name)
{
	const char *text = recorder->option(BACKEND, name);

	return text ? strtoull(text, NULL, 10) : 0;
}

static void after_fork_in_child(void)
{
	objects_after_fork();
	collector_after_fork();
}

void gpuprof_opencl_hook_v1(const struct gpuprof_opencl_hook *hook)
{
	const int saved = errno;

	next = hook->next;
	recorder = hook->recorder;
	settings.header.next = sizeof(settings.header);
	settings.header.magic = BUFFER_MAGIC;
	settings.header.capacity = (uint32_t)number_option("buffer_size") & ~3U;
	settings.echo = number_option("echo");
	settings.kernels = recorder->option(BACKEND, "kernels");
	settings.filters_items = recorder->option(BACKEND, "work_items");
	items_parse(recorder->option(BACKEND, "work_items"), settings.header.wanted);

	char *formats = recorder->option(BACKEND, "formats") ? getenv(FORMATS_VARIABLE) : NULL;

	if (formats && !arena_try(&arena, load_formats, formats))
		recorder->warn("printf: %s", arena.reason);
	/* A run inside another's may have inherited the hook without the backend. */
	if (settings.header.capacity) {
		fork_watch(after_fork_in_child);
		programs_hook(hook->overrides);
		kernels_hook(hook->overrides);
		launches_hook(hook->overrides);
		waits_hook(hook->overrides);
	}
	errno = saved;
}
