/* Lists DRM devices from sysfs. */
#include "device.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <xf86drm.h>

#define VENDOR_INTEL 0x8086
#define VENDOR_AMD 0x1002

const char *device_node(const struct device *device)
{
	return *device->primary ? device->primary : device->render;
}

bool device_folder(const struct device *device, char folder[NODE_SIZE])
{
	struct stat info;

	if (stat(device_node(device), &info) != 0)
		return false;
	snprintf(folder, NODE_SIZE, "/sys/dev/char/%u:%u/device", major(info.st_rdev),
		 minor(info.st_rdev));
	return true;
}

static void read_driver(struct device *device)
{
	char folder[NODE_SIZE], link[2 * NODE_SIZE], target[PATH_MAX] = "";

	strcpy(device->driver, "unknown");
	if (!device_folder(device, folder))
		return;
	snprintf(link, sizeof(link), "%s/driver", folder);
	if (readlink(link, target, sizeof(target) - 1) > 0)
		snprintf(device->driver, sizeof(device->driver), "%.47s", basename(target));
}

/* The UUID that Intel's OpenCL, Level Zero and Vulkan drivers agree on. Words are little-endian. */
static void form_intel_key(struct device *device, const drmPciDeviceInfo *chip,
			   const drmPciBusInfo *bus)
{
	const uint16_t words[] = {chip->vendor_id, chip->device_id, chip->revision_id, bus->domain};
	char *at = device->key;

	for (size_t i = 0; i < LENGTH(words); i++)
		at += sprintf(at, "%02x%02x", words[i] & 0xff, words[i] >> 8);
	sprintf(at, "%02x%02x%02x0000000000", bus->bus, bus->dev, bus->func);
}

static void describe_pci(struct device *device, const drmPciDeviceInfo *chip,
			 const drmPciBusInfo *bus)
{
	const bool intel = chip->vendor_id == VENDOR_INTEL;

	snprintf(device->address, sizeof(device->address), "%04x:%02x:%02x.%u", bus->domain,
		 bus->bus, bus->dev, bus->func);
	device->chip = chip->device_id;
	device->platform = intel ? platform_of(device->chip) : NULL;
	if (intel)
		form_intel_key(device, chip, bus);
	else
		snprintf(device->key, sizeof(device->key), "%s", device->address);
	snprintf(device->name, sizeof(device->name), "%s%s [%04x:%04x]",
		 intel ? "Intel " : (chip->vendor_id == VENDOR_AMD ? "AMD " : ""),
		 device->platform ? device->platform->name : "GPU", chip->vendor_id,
		 chip->device_id);
}

static void describe(struct device *device, const drmDevice *found)
{
	*device = (struct device){.name = "GPU"};
	if (found->available_nodes & 1 << DRM_NODE_RENDER)
		snprintf(device->render, NODE_SIZE, "%s", found->nodes[DRM_NODE_RENDER]);
	if (found->available_nodes & 1 << DRM_NODE_PRIMARY)
		snprintf(device->primary, NODE_SIZE, "%s", found->nodes[DRM_NODE_PRIMARY]);
	read_driver(device);
	if (found->bustype == DRM_BUS_PCI)
		describe_pci(device, found->deviceinfo.pci, found->businfo.pci);
}

static int compare_addresses(const void *a, const void *b)
{
	const struct device *left = a, *right = b;
	const int order = strcmp(left->address, right->address);

	return order ? order : strcmp(device_node(left), device_node(right));
}

void devices_find(struct devices *devices)
{
	drmDevicePtr found[MAX_DEVICES];
	const int count = drmGetDevices2(DRM_DEVICE_GET_PCI_REVISION, found, MAX_DEVICES);

	devices->count = count > 0 ? MIN((size_t)count, MAX_DEVICES) : 0;
	for (size_t i = 0; i < devices->count; i++)
		describe(&devices->at[i], found[i]);
	drmFreeDevices(found, (int)devices->count);
	qsort(devices->at, devices->count, sizeof(*devices->at), compare_addresses);
}

bool device_is_i915(const struct device *device)
{
	return strcmp(device->driver, "i915") == 0;
}

bool device_is_supported(const struct device *device)
{
	return device_is_i915(device) || strcmp(device->driver, "xe") == 0 ||
	       strcmp(device->driver, "amdgpu") == 0;
}

static bool names_node(const char *selector, const char *node)
{
	char path[PATH_MAX];

	return *node && (strcmp(selector, basename(node)) == 0 ||
			 (realpath(selector, path) && strcmp(path, node) == 0));
}

static bool matches(const struct device *device, size_t index, const char *selector)
{
	const char *without_domain = strchr(device->address, ':');

	if (!selector[strspn(selector, "0123456789")])
		return strtoull(selector, NULL, 10) == index;
	return strcasecmp(selector, device->address) == 0 ||
	       (without_domain && strcasecmp(selector, without_domain + 1) == 0) ||
	       names_node(selector, device->render) || names_node(selector, device->primary) ||
	       strcasestr(device->name, selector);
}

static int pick(struct devices *devices, const char *selector, const char *origin,
		struct fault *fault)
{
	struct device *picked = NULL;
	size_t count = 0;

	for (size_t i = 0; i < devices->count; i++) {
		if (matches(&devices->at[i], i, selector)) {
			picked = &devices->at[i];
			count++;
		}
	}
	if (count != 1)
		return FAULT(fault, count ? EINVAL : ENODEV,
			     "%s: '%s' matches %s; `gpuprof list devices` shows their addresses",
			     origin, selector, count ? "several DRM devices" : "no DRM device");
	if (!device_is_supported(picked))
		return FAULT(fault, ENODEV, "%s: %s has the driver %s, not i915, xe or amdgpu",
			     origin, picked->name, picked->driver);
	picked->chosen = true;
	return 0;
}

int devices_require_one(const struct devices *devices, struct fault *fault)
{
	for (size_t i = 0; i < devices->count; i++) {
		if (device_is_supported(&devices->at[i]))
			return 0;
	}
	return FAULT(fault, ENODEV,
		     "/dev/dri has no device of the i915, xe or amdgpu driver; load the driver, or "
		     "pass the device into the container");
}

int devices_choose(struct devices *devices, const struct gpuprof_host *host, struct fault *fault)
{
	const char *selector = host->text(host, "device"), *key = host->text(host, "key");
	int status = devices_require_one(devices, fault);

	if (!status && selector)
		status = pick(devices, selector, host->origin(host, "device"), fault);
	if (status)
		return status;
	for (size_t i = 0; !selector && i < devices->count; i++)
		devices->at[i].chosen = device_is_supported(&devices->at[i]);
	if (key)
		snprintf(devices_first(devices)->key, sizeof(devices->at->key), "%s", key);
	return 0;
}

struct device *devices_first(struct devices *devices)
{
	struct device *first = NULL;

	for (struct device *device = devices->at; device < devices->at + devices->count; device++) {
		if (device->chosen && device_is_i915(device))
			return device;
		if (device->chosen && !first)
			first = device;
	}
	return first;
}
