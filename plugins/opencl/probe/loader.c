/* Finds the program's own loader. Another one could list other platforms, or in another order. */
#include "entrance.h"

#include "guest/imports.h"

#include <link.h>
#include <string.h>

#define LOADER_PREFIX "libOpenCL"

static const struct link_map *object_at(const void *address)
{
	struct link_map *map = NULL;
	Dl_info info;

	return dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) ? map : NULL;
}

/* NULL for the executable. */
static void *open_library_at(const void *address, int flags)
{
	const struct link_map *map = object_at(address);

	return map && map->l_name[0] ? dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD | flags) : NULL;
}

void *pin_library(const void *address)
{
	return open_library_at(address, RTLD_NODELETE);
}

bool has_loader_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return strncmp(slash ? slash + 1 : path, LOADER_PREFIX, strlen(LOADER_PREFIX)) == 0;
}

static const char *soname(const struct link_map *map)
{
	const char *strings = dynamic_address(map->l_ld, map->l_addr, DT_STRTAB);
	const size_t offset = dynamic_value(map->l_ld, DT_SONAME);

	return offset ? strings + offset : "";
}

/* By name, since a vendor's runtime may export the same functions for a loader to look up. */
bool is_in_loader(const void *address)
{
	const struct link_map *map = object_at(address);

	return map && (has_loader_name(map->l_name) || has_loader_name(soname(map)));
}

bool in_same_library(const void *a, const void *b)
{
	Dl_info first, second;

	return dladdr(a, &first) && dladdr(b, &second) && first.dli_fbase == second.dli_fbase;
}

void *find_function(void *handle, const char *name)
{
	void *address = real_dlsym(handle, name);
	const ElfW(Sym) *symbol = NULL;
	Dl_info info;

	if (address && dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
	    ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT)
		return NULL;
	return address;
}

/* The library that `handle` takes OpenCL from. */
static void *provider(void *handle)
{
	void *address = handle ? find_function(handle, "clGetPlatformIDs") : NULL;

	return address ? pin_library(address) : NULL;
}

static int find_loaded(struct dl_phdr_info *info, size_t size, void *found)
{
	if (has_loader_name(info->dlpi_name))
		*(const void **)found = info->dlpi_phdr;
	return *(const void **)found != NULL;
}

/* RTLD_NEXT does not see a loader that came in with a module, such as a Python extension. */
static void *local_loader(const void *hint)
{
	void *handle = provider(pin_library(find_own_loader(hint, CALL_clGetPlatformIDs)));
	const void *loaded = NULL;

	/* One with an unusual name. */
	if (!handle)
		handle = provider(pin_library(hint));
	if (!handle && dl_iterate_phdr(find_loaded, &loaded))
		handle = provider(pin_library(loaded));
	return handle;
}

void *find_own_loader(const void *caller, enum call_number call)
{
	void *module = open_library_at(caller, 0);

	if (!module)
		return NULL;

	void *address = real_dlsym(module, call_names[call]);

	dlclose(module);
	dlerror();
	return address && is_in_loader(address) ? address : NULL;
}

bool is_in_executable(const void *address)
{
	const struct link_map *map = object_at(address);

	return map && !map->l_name[0];
}

bool find_loader(const void *hint, cl_icd_dispatch *table)
{
	void *global = find_function(RTLD_NEXT, "clGetPlatformIDs");
	void *handle = global ? pin_library(global) : local_loader(hint);

	*table = (cl_icd_dispatch){0};
	for (size_t call = 0; call < CALL_COUNT; call++) {
		void *address = find_function(RTLD_NEXT, call_names[call]);

		if (!address && handle)
			address = find_function(handle, call_names[call]);
		*table_slot(table, call_slots[call]) = address;
	}
	dlerror();
	return global != NULL;
}
