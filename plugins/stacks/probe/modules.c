/* Turns addresses into a file, its build id and an offset, and notices when files are unloaded. */
#include "../locations.h"
#include "guest/hash.h"
#include "probe.h"

#include <fnmatch.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>

struct module {
	struct module *older;
	struct span span;
	uintptr_t bias;
	uint64_t identity;
	char *path;
	char build_id[BUILD_ID_TEXT];
	bool runtime;
	bool present; /* at the latest count */
};

/* A call's innermost frames in these, or in gpuprof, say nothing about the program. */
static const char *const runtimes[] = {
	"*/libOpenCL.so*",
	"*/libcuda.so*",
	"*/libcudart*.so*",
	"*/libcupti*.so*",
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct module *modules; /* those that a stack has held, and that are still loaded */
static _Atomic uint64_t unloads;
static _Atomic uint32_t era;
static struct cache locations;

static void read_build_id(const uint8_t *at, size_t size, size_t alignment, char *hex)
{
	for (const uint8_t *end = at + size; at + sizeof(ElfW(Nhdr)) <= end;) {
		const ElfW(Nhdr) *note = (const void *)at;
		const uint8_t *name = at + sizeof(*note);
		const uint8_t *id = at + (sizeof(*note) + note->n_namesz + alignment - 1) /
						 alignment * alignment;

		at = id + (note->n_descsz + alignment - 1) / alignment * alignment;
		if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && at <= end &&
		    memcmp(name, "GNU", 4) == 0)
			build_id_text(id, note->n_descsz, hex);
	}
}

static struct module describe(const struct dl_phdr_info *info)
{
	struct module module = {.span = {UINTPTR_MAX, 0}, .bias = info->dlpi_addr};

	for (size_t i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		const uintptr_t start = info->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_NOTE)
			read_build_id((const uint8_t *)start, segment->p_memsz,
				      segment->p_align == 8 ? 8 : 4, module.build_id);
		if (segment->p_type == PT_LOAD) {
			module.span.start = MIN(module.span.start, start);
			module.span.end = MAX(module.span.end, start + segment->p_memsz);
		}
	}
	module.identity = hash_bytes(
		hash_bytes(module.bias ^ module.span.end, info->dlpi_name, strlen(info->dlpi_name)),
		module.build_id, sizeof(module.build_id));
	return module;
}

struct search {
	uintptr_t address;
	struct module found;
	const char *name;
};

static int search_for_address(struct dl_phdr_info *info, size_t size, void *context)
{
	struct search *search = context;

	search->found = describe(info);
	search->name = info->dlpi_name;
	return search->address >= search->found.span.start &&
	       search->address < search->found.span.end;
}

struct span modules_span(const void *address)
{
	struct search search = {(uintptr_t)address};

	return dl_iterate_phdr(search_for_address, &search) ? search.found.span : (struct span){0};
}

/* The address is on the calling thread's stack, so its module stays loaded meanwhile. */
static const struct module *module_at(uintptr_t address)
{
	struct search search = {address};
	struct module *module = modules;

	while (module && (address < module->span.start || address >= module->span.end))
		module = module->older;
	if (module || !dl_iterate_phdr(search_for_address, &search) ||
	    !(module = malloc(sizeof(*module))))
		return module;
	*module = search.found;
	module->path = realpath(*search.name ? search.name : "/proc/self/exe", NULL);
	module->path = module->path ? module->path : strdup(search.name);
	module->runtime = module->path && is_gpuprofs_module(module->path);
	for (size_t i = 0; module->path && i < LENGTH(runtimes); i++)
		module->runtime |= fnmatch(runtimes[i], module->path, 0) == 0;
	module->older = modules;
	return modules = module;
}

uint32_t modules_locate(const void *address, bool *runtime)
{
	/* A return address belongs to what follows the call. */
	const uintptr_t call = (uintptr_t)address - 1;
	const uint64_t hash = hash_word(hash_word(0, call), era);
	uint32_t both = 0;

	if (!cache_get(&locations, hash, &both)) {
		struct gpuprof_location location = {.size = sizeof(location), .module = NO_FILE};

		pthread_mutex_lock(&lock);

		const struct module *module = module_at(call);

		if (module) {
			location.module = module->path;
			location.build_id = module->build_id;
			location.offset = call - module->bias;
		}
		both = recorder->location(&location) << 1 | (module && module->runtime);
		pthread_mutex_unlock(&lock);
		cache_set(&locations, hash, both);
	}
	*runtime = both & 1;
	return both >> 1;
}

static int count_unloads(struct dl_phdr_info *info, size_t size, void *count)
{
	*(uint64_t *)count = info->dlpi_subs;
	return 1;
}

static int mark_present(struct dl_phdr_info *info, size_t size, void *context)
{
	const uint64_t identity = describe(info).identity;

	for (struct module *module = modules; module; module = module->older)
		module->present |= module->identity == identity;
	return 0;
}

static void forget_unloaded(void)
{
	for (struct module *module = modules; module; module = module->older)
		module->present = false;
	dl_iterate_phdr(mark_present, NULL);
	for (struct module **link = &modules, *module; (module = *link);) {
		if (module->present) {
			link = &module->older;
			continue;
		}
		*link = module->older;
		free(module->path);
		free(module);
		era++;
	}
}

uint32_t modules_era(void)
{
	uint64_t count = 0;

	dl_iterate_phdr(count_unloads, &count);
	if (UNLIKELY(count != unloads)) {
		pthread_mutex_lock(&lock);
		forget_unloaded();
		unloads = count;
		pthread_mutex_unlock(&lock);
	}
	return era;
}
