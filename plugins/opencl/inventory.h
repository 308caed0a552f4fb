/* Names and numbers of platforms and devices, and which of them the user has chosen. */
#ifndef OPENCL_INVENTORY_H
#define OPENCL_INVENTORY_H

#include "opencl.h"

#define MAX_PLATFORMS 64
#define MAX_DEVICES 256

struct identity {
	cl_uint index;
	char name[256], vendor[256];
};

cl_uint list_platforms(const cl_icd_dispatch *cl, cl_platform_id platforms[MAX_PLATFORMS]);
cl_uint list_devices(const cl_icd_dispatch *cl, cl_platform_id platform,
		     cl_device_id devices[MAX_DEVICES]);
struct identity identify_platform(const cl_icd_dispatch *cl, cl_platform_id platform,
				  cl_uint index);
struct identity identify_device(const cl_icd_dispatch *cl, cl_device_id device, cl_uint index);

/* Copies the next item of a list joined by commas, and moves past it. False at the end. */
bool choice_next(const char **list, char item[256]);
/* Is it among the indexes and parts of names in `list`? NULL chooses all. */
bool is_chosen(const char *list, const struct identity *identity);

/* rusticl 22 answers 0, 1, 2, 3 for every command. */
static inline bool times_are_real(cl_ulong start, cl_ulong end)
{
	return start > 3 && end >= start && end - start < UINT64_C(1) << 52;
}

#endif
