/* Searches for CUPTI and the CUDA driver, and opens them. */
#include "libraries.h"

#include "config.h"

#include <cupti_version.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DRIVER "libcuda.so.1"
#define OLDEST_MAJOR 12

static __typeof__(cuptiGetResultString) *result_string;
static struct {
	__typeof__(cuInit) *start;
	__typeof__(cuDriverGetVersion) *get_version;
	__typeof__(cuDeviceGetCount) *get_count;
	__typeof__(cuDeviceGetUuid) *get_uuid;
	__typeof__(cuDeviceGetName) *get_name;
	__typeof__(cuDeviceGetAttribute) *get_attribute;
	__typeof__(cuDeviceTotalMem) *get_memory;
	__typeof__(cuGetErrorName) *get_error;
	__typeof__(cuPointerGetAttributes) *describe_pointer;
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

/* The major version of CUDA that the driver serves, or 0. */
static uint32_t driver_major(void)
{
	int version = 0;

	return libraries_find_driver() && !driver.get_version(&version) ? (uint32_t)version / 1000
									: 0;
}

/* The newest that the driver serves. An empty `folder` leaves the search to the dynamic linker. */
static void *open_in(const char *folder, const char *below)
{
	const uint32_t served = driver_major();
	void *library = NULL;

	for (uint32_t major = served ? served : CUDA_VERSION / 1000;
	     !library && major >= OLDEST_MAJOR; major--) {
		char path[PATH_MAX + 64];

		snprintf(path, sizeof(path), "%s%slibcupti.so.%u", folder, below, major);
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

/* From CUDA 13, its version is a number such as 130001. */
static bool is_too_new(void *library)
{
	__typeof__(cuptiGetVersion) *get_version = dlsym(library, "cuptiGetVersion");
	const uint32_t served = driver_major();
	uint32_t version = 0;

	return served && get_version && !get_version(&version) && version / 10000 > served;
}

static void *open_loaded(void)
{
	struct search own = {.name = "libcupti"};

	return dl_iterate_phdr(match_loaded, &own)
		       ? dlopen(own.path, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD)
		       : NULL;
}

void *libraries_open_cupti(const char *path, const char **cause)
{
	void *library = open_loaded();

	if (!library && path)
		library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (!library && !path)
		library = open_beside_runtime();
	if (!library && !path)
		library = open_system();
	*cause = "no CUPTI library was found that suits the driver; install the CUDA toolkit's, or "
		 "name one in [nvidia] cupti";
	if (library && is_too_new(library)) {
		*cause = "this CUPTI is of a later major version of CUDA than the driver; name an "
			 "older one in [nvidia] cupti";
		library = NULL;
	}
	if (library)
		result_string = dlsym(library, "cuptiGetResultString");
	dlerror();
	return library;
}

void *libraries_find_in_cupti(const char *name)
{
	void *library = open_loaded();

	return library ? dlsym(library, name) : NULL;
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
	driver.get_version = dlsym(library, "cuDriverGetVersion");
	driver.get_count = dlsym(library, "cuDeviceGetCount");
	/* This first version gives the whole card's UUID, as NVML does, also for a MIG slice. */
	driver.get_uuid = dlsym(library, "cuDeviceGetUuid");
	driver.get_name = dlsym(library, "cuDeviceGetName");
	driver.get_attribute = dlsym(library, "cuDeviceGetAttribute");
	driver.get_memory = dlsym(library, "cuDeviceTotalMem_v2");
	driver.get_error = dlsym(library, "cuGetErrorName");
	driver.describe_pointer = dlsym(library, "cuPointerGetAttributes");
	return driver.start && driver.get_version && driver.get_uuid && driver.get_name &&
	       driver.get_error;
}

uint32_t libraries_card_count(void)
{
	int count = 0;

	return driver.get_count && !driver.get_count(&count) ? (uint32_t)count : 0;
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

bool libraries_card_attribute(int ordinal, CUdevice_attribute attribute, uint64_t *value)
{
	int answer = 0;

	if (!driver.get_attribute || driver.get_attribute(&answer, attribute, ordinal) ||
	    answer < 0)
		return false;
	*value = (uint64_t)answer;
	return true;
}

bool libraries_card_memory(int ordinal, uint64_t *bytes)
{
	size_t answer = 0;

	if (!driver.get_memory || driver.get_memory(&answer, ordinal))
		return false;
	*bytes = answer;
	return true;
}

bool libraries_card_of_memory(uint64_t address, uint32_t *ordinal)
{
	CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
					CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
	uint32_t type = 0;

	return driver.describe_pointer &&
	       !driver.describe_pointer(LENGTH(wanted), wanted, (void *[]){&type, ordinal},
					address) &&
	       type == CU_MEMORYTYPE_DEVICE;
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
