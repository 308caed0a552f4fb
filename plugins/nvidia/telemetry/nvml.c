/* Opens NVML, and lists its cards. */
#include "nvml.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SYSTEM_LIBRARY "libnvidia-ml.so.1"

static int not_supported(void)
{
	return NVML_NOT_SUPPORTED;
}

static void *query(void *library, const char *name, const char *older_name)
{
	void *found = dlsym(library, name);

	if (!found && older_name)
		found = dlsym(library, older_name);
	return found ? found : (void *)not_supported;
}

static void bind(struct nvml *nvml, void *library)
{
	nvml->init = dlsym(library, "nvmlInit_v2");
	nvml->error_text = dlsym(library, "nvmlErrorString");
	nvml->shut_down = query(library, "nvmlShutdown", NULL);
	nvml->count = query(library, "nvmlDeviceGetCount_v2", NULL);
	nvml->handle = query(library, "nvmlDeviceGetHandleByIndex_v2", NULL);
	nvml->uuid = query(library, "nvmlDeviceGetUUID", NULL);
	nvml->name = query(library, "nvmlDeviceGetName", NULL);
	nvml->driver_version = query(library, "nvmlSystemGetDriverVersion", NULL);
	nvml->utilisation = query(library, "nvmlDeviceGetUtilizationRates", NULL);
	nvml->memory = query(library, "nvmlDeviceGetMemoryInfo", NULL);
	nvml->power = query(library, "nvmlDeviceGetPowerUsage", NULL);
	nvml->fields = query(library, "nvmlDeviceGetFieldValues", NULL);
	nvml->log = query(library, "nvmlDeviceGetSamples", NULL);
	nvml->clock = query(library, "nvmlDeviceGetClockInfo", NULL);
	nvml->temperature = query(library, "nvmlDeviceGetTemperature", NULL);
	nvml->throttling = query(library, "nvmlDeviceGetCurrentClocksEventReasons",
				 "nvmlDeviceGetCurrentClocksThrottleReasons");
	nvml->energy = query(library, "nvmlDeviceGetTotalEnergyConsumption", NULL);
}

/* A container may count cards that it cannot open. */
static void add_card(struct nvml *nvml, uint32_t index)
{
	struct card *card = &nvml->cards[nvml->card_count].card;
	nvml_device handle = NULL;
	char uuid[96];

	if (nvml->handle(index, &handle) || nvml->uuid(handle, uuid, sizeof(uuid)) ||
	    nvml->name(handle, card->name, sizeof(card->name)))
		return;
	card_key_from_text(card, uuid);
	nvml->cards[nvml->card_count++].handle = handle;
}

int nvml_open(struct nvml *nvml, const struct gpuprof_host *host)
{
	const char *path = host->text(host, "nvml") ? host->text(host, "nvml") : SYSTEM_LIBRARY;
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	uint32_t count = 0;

	nvml->card_count = 0;
	if (!library)
		return host->fail(host, ENOENT,
				  "%s; install the driver's NVML library, or set [nvidia] nvml",
				  dlerror());
	bind(nvml, library);
	if (!nvml->init || !nvml->error_text)
		return host->fail(host, ENOEXEC, "%s is not NVML", path);

	int error = nvml->init();

	if (!error)
		error = nvml->count(&count);
	if (error)
		return host->fail(host, ENODEV, "NVML says: %s", nvml->error_text(error));
	for (uint32_t i = 0; i < count && nvml->card_count < MAX_CARDS; i++)
		add_card(nvml, i);
	return nvml->card_count ? 0 : host->fail(host, ENODEV, "NVML finds no card");
}

/* NVML numbers cards by their PCI address. CUDA puts the fastest first, unless told otherwise. */
static bool has_cudas_order(const struct nvml *nvml)
{
	const char *order = getenv("CUDA_DEVICE_ORDER");
	bool alike = true;

	for (uint32_t i = 1; i < nvml->card_count; i++)
		alike &= strcmp(nvml->cards[i].card.name, nvml->cards[0].card.name) == 0;
	return alike || (order && strcmp(order, "PCI_BUS_ID") == 0);
}

/* Returns false if the item names no card, which ends the list. */
static bool add_visible(const struct nvml *nvml, const char *item, bool visible[MAX_CARDS])
{
	char *end = NULL;
	const unsigned long number = strtoul(item, &end, 10);
	const bool numbered = end > item && number < nvml->card_count;
	const bool unknowable =
		strncmp(item, "MIG-", 4) == 0 || (numbered && !has_cudas_order(nvml));
	char uuid[64];
	bool any = false;

	snprintf(uuid, sizeof(uuid), "%.*s", (int)strcspn(item, ","), item);
	for (uint32_t i = 0; i < nvml->card_count; i++) {
		if (unknowable || (numbered && i == number) ||
		    (strncmp(uuid, "GPU-", 4) == 0 && card_is_chosen(&nvml->cards[i].card, uuid)))
			any = visible[i] = true;
	}
	return any;
}

void nvml_find_visible(const struct nvml *nvml, bool visible[MAX_CARDS])
{
	const char *item = getenv("CUDA_VISIBLE_DEVICES");

	for (uint32_t i = 0; i < nvml->card_count; i++)
		visible[i] = !item;
	while (item && add_visible(nvml, item + strspn(item, " "), visible))
		item = strchr(item, ',') ? strchr(item, ',') + 1 : NULL;
}
