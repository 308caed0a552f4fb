/* Builds the tables of probe.h, with other backends' hooks between them and the loader. */
#include "memory.h"
#include "poller.h"
#include "probe.h"
#include "queues.h"

#include <gpuprof/opencl-hook.h>
#include <string.h>

#define MAX_HOOKS 8

const struct gpuprof_recorder *recorder;
cl_icd_dispatch outer, inner, next;

const char *const call_names[ALL_CALL_COUNT] = {
#define CALL(name, ...) #name,
#include "calls.def"
#define CALL(name, ...) #name,
#include "extensions.def"
};

const uint8_t call_slots[CALL_COUNT] = {
#define CALL(name, ...) offsetof(cl_icd_dispatch, name) / sizeof(void *),
#include "calls.def"
};

enum call_number call_named(const char *name)
{
	enum call_number call = 0;

	while (call < CALL_COUNT && strcmp(name, call_names[call]) != 0)
		call++;
	return call;
}

static struct hook {
	void (*_Atomic start)(const struct gpuprof_opencl_hook *hook);
	cl_icd_dispatch overrides, next;
} hooks[MAX_HOOKS];

void table_merge(cl_icd_dispatch *table, const cl_icd_dispatch *from,
		 const cl_icd_dispatch *fallback)
{
	/* An entry at a time: other threads may be calling through the table. */
	for (size_t i = 0; i < TABLE_SLOTS; i++)
		__atomic_store_n(table_slot(table, i),
				 *table_slot(*table_slot(from, i) ? from : fallback, i),
				 __ATOMIC_RELEASE);
}

static void load_hooks(void)
{
	const char *list = getenv(GPUPROF_OPENCL_HOOKS);
	char *paths = list ? strdup(list) : NULL;
	size_t count = 0;

	for (char *rest = paths; rest && count < MAX_HOOKS;) {
		const char *path = strsep(&rest, ":");
		void *library = *path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
		void *start = library ? dlsym(library, "gpuprof_opencl_hook_v1") : NULL;

		if (start)
			hooks[count++].start = (void (*)(const struct gpuprof_opencl_hook *))start;
		else if (*path)
			recorder->warn("cannot load an OpenCL hook: %s", dlerror());
	}
	free(paths);
}

bool chain_load(void)
{
	const struct gpuprof_recorder *attached = gpuprof_recorder_attach();

	if (!attached)
		return false;
	__atomic_store_n(&recorder, attached, __ATOMIC_RELEASE);
	load_hooks();
	return true;
}

static void after_fork_in_child(void)
{
	queues_after_fork();
	memory_after_fork();
	poller_after_fork();
}

static void start(void)
{
	fork_watch(after_fork_in_child);
	timed_start();
	table_merge(&outer, &outer_overrides, &timed);
	for (struct hook *hook = hooks; hook < hooks + MAX_HOOKS && hook->start; hook++) {
		const struct gpuprof_opencl_hook offer = {sizeof(offer), sizeof(cl_icd_dispatch),
							  recorder, &hook->next, &hook->overrides};

		hook->start(&offer);
	}
}

void chain_connect(const cl_icd_dispatch *runtime)
{
	static bool started;
	cl_icd_dispatch below;

	if (!started)
		start();
	started = true;
	table_merge(&below, runtime, &missing);
	for (size_t i = MAX_HOOKS; i-- > 0;) {
		if (!hooks[i].start)
			continue;
		table_merge(&hooks[i].next, &below, &below);
		table_merge(&below, &hooks[i].overrides, &below);
	}
	table_merge(&next, &below, &below);
	table_merge(&inner, &inner_overrides, &below);
}
