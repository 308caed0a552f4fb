/* Makes the key by which other processes and backends know a device. Its index differs among them.
 */
#include "device.h"

#include "guest/uuid.h"
#include "probe.h"

#include <stdio.h>
#include <string.h>

static bool uuid_key(cl_device_id device, char key[KEY_SIZE])
{
	cl_uchar uuid[CL_UUID_SIZE_KHR] = {0};

	return next.clGetDeviceInfo(device, CL_DEVICE_UUID_KHR, sizeof(uuid), uuid, NULL) ==
		       CL_SUCCESS &&
	       uuid_to_key(uuid, key);
}

/* AMD's own query leaves the domain out. */
static bool read_address(cl_device_id device, cl_device_pci_bus_info_khr *address)
{
	/* cl_device_topology_amd, which newer headers lack. */
	struct {
		cl_uint type; /* 1 for PCIe */
		cl_uchar unused[17], bus, device, function;
	} amd = {0};

	if (next.clGetDeviceInfo(device, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof(*address), address,
				 NULL) == CL_SUCCESS)
		return true;
	if (next.clGetDeviceInfo(device, CL_DEVICE_TOPOLOGY_AMD, sizeof(amd), &amd, NULL) !=
		    CL_SUCCESS ||
	    amd.type != 1)
		return false;
	*address = (cl_device_pci_bus_info_khr){0, amd.bus, amd.device, amd.function};
	return true;
}

/* Not if another of the platform's devices gives the same address. */
static bool address_key(cl_device_id device, cl_platform_id platform, char key[KEY_SIZE])
{
	cl_device_pci_bus_info_khr address, other;
	cl_device_id all[MAX_DEVICES];

	if (!read_address(device, &address))
		return false;
	for (cl_uint i = 0, count = list_devices(&next, platform, all); i < count; i++) {
		if (all[i] != device && read_address(all[i], &other) &&
		    memcmp(&address, &other, sizeof(other)) == 0)
			return false;
	}
	snprintf(key, KEY_SIZE, "%04x:%02x:%02x.%u", address.pci_domain, address.pci_bus,
		 address.pci_device, address.pci_function);
	return true;
}

void device_make_key(struct device *device, const char *platform_name)
{
	if (!uuid_key(device->handle, device->key) &&
	    !address_key(device->handle, device->platform, device->key))
		snprintf(device->key, KEY_SIZE, "%s/%u/%s", platform_name, device->identity.index,
			 device->identity.name);
}
