/* Searches for CUPTI and the CUDA driver, and opens them. */
#include "libraries.h"

#include "config.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DRIVER "libcuda.so.1"

static const char *const cupti_names[] = {"libcupti.so.13", "libcupti.so.12", "libcupti.so"};

static __typeof__(cuptiGetResultString) *result_string;
static struct {
	__typeof__(cuInit) *start;
	__typeof__(cuDeviceGetUuid) *get_uuid;
	__typeof__(cuDeviceGetName) *get_name;
	__typeof__(cuGetErrorName) *get_error;
} driver;

struct search {
	const char *name;
	char path[PATH_MAX];
};

static int match_loaded(struct dl_phdr_info *object, size_t size, void *context)
{
	struct search *search = context;

	if (strncmp(basename(object->dlpi_name), search->name, strlen(search->name)) != 0)
		return 0;
	snprintf(search->path, sizeof(search->path), "%s", object->dlpi_name);
	return 1;
}

/* An empty `folder` leaves the search to the dynamic linker. */
static void *open_in(const char *folder, const char *below)
{
	void *library = NULL;

	for (size_t i = 0; !library && i < LENGTH(cupti_names); i++) {
		char path[PATH_MAX + 64];

		snprintf(path, sizeof(path), "%s%s%s", folder, below, cupti_names[i]);
		library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	}
	return library;
}

/* Toolkits and Python's wheels each keep it at a known place from the runtime. */
static void *open_beside_runtime(void)
{
	static const char *const places[] = {"/", "/../../cuda_cupti/lib/",
					     "/../extras/CUPTI/lib64/"};
	struct search runtime = {.name = "libcudart.so"};
	char *slash = dl_iterate_phdr(match_loaded, &runtime) ? strrchr(runtime.path, '/') : NULL;
	void *library = NULL;

	if (slash)
		*slash = '\0';
	for (size_t i = 0; slash && !library && i < LENGTH(places); i++)
		library = open_in(runtime.path, places[i]);
	return library;
}

static void *open_system(void)
{
	static const char *const places[] = {"/extras/CUPTI/lib64/", "/lib64/", "/lib/"};
	const char *const homes[] = {secure_getenv("CUDA_HOME"), "/usr/local/cuda", CUPTI_HOME};
	void *library = open_in("", "");

	for (size_t i = 0; i < LENGTH(homes); i++) {
		for (size_t j = 0; homes[i] && !library && j < LENGTH(places); j++)
			library = open_in(homes[i], places[j]);
	}
	return library;
}

void *libraries_open_cupti(const char *path)
{
	struct search own = {.name = "libcupti"};
	void *library = NULL;

	if (dl_iterate_phdr(match_loaded, &own))
		library = dlopen(own.path, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
	if (!library && path)
		library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (!library && !path)
		library = open_beside_runtime();
	if (!library && !path)
		library = open_system();
	if (library)
		result_string = dlsym(library, "cuptiGetResultString");
	dlerror();
	return library;
}

void *libraries_find(void *library, const char *name, const char **missing)
{
	void *found = dlsym(library, name);

	if (!found)
		*missing = name;
	return found;
}

const char *libraries_cupti_error(CUptiResult result)
{
	const char *text = NULL;

	return result_string && result_string(result, &text) == CUPTI_SUCCESS && text
		       ? text
		       : "an unknown error";
}

bool libraries_find_driver(void)
{
	void *library = dlopen(DRIVER, RTLD_NOW | RTLD_LOCAL);

	if (!library)
		return false;
	driver.start = dlsym(library, "cuInit");
	/* This first version gives the whole card's UUID, as NVML does, also for a MIG slice. */
	driver.get_uuid = dlsym(library, "cuDeviceGetUuid");
	driver.get_name = dlsym(library, "cuDeviceGetName");
	driver.get_error = dlsym(library, "cuGetErrorName");
	return driver.start && driver.get_uuid && driver.get_name && driver.get_error;
}

bool libraries_describe_card(int ordinal, struct card *card)
{
	CUuuid uuid;

	if (!driver.get_uuid || !driver.get_name || driver.get_uuid(&uuid, ordinal) ||
	    driver.get_name(card->name, sizeof(card->name), ordinal))
		return false;
	card_key_from_bytes(card, (const uint8_t *)uuid.bytes);
	return true;
}

const char *libraries_driver_error(CUresult result)
{
	const char *name = NULL;

	return driver.get_error && !driver.get_error(result, &name) ? name : "CUDA_ERROR_UNKNOWN";
}

const char *libraries_start_driver(void)
{
	if (!libraries_find_driver())
		return DRIVER " cannot be loaded";

	const CUresult result = driver.start(0);

	return result ? libraries_driver_error(result) : NULL;
}
