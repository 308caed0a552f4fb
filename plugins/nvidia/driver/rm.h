/* Requests to the driver's resource manager. The layouts are those of its open kernel modules. */
#ifndef NVIDIA_DRIVER_RM_H
#define NVIDIA_DRIVER_RM_H

#include "../card.h"

#define RM_TYPE 'F'
#define RM_CONTROL 0x2a

/* What a request asked for. Handles are 0 where it has none. */
struct rm_call {
	char name[96];
	bool decoded;
	uint32_t client, parent, handle, status;
	uint64_t bytes;
	enum {
		RM_KEEPS_BUFFERS,
		RM_MAKES_BUFFER,
		RM_FREES,
		RM_REGISTERS, /* for GPUDirect */
	} effect;
};

struct rm_control {
	uint32_t client, object, command, flags;
	uint64_t parameters;
	uint32_t size, status;
};

/*
 * Reads a request that the kernel has taken. A pointer inside it is followed only if the driver
 * reported success, since only then is it known to be good.
 */
void rm_decode(struct rm_call *call, uint32_t number, const void *argument, size_t size);

/* names.c: NULL for one that is not common. */
const char *rm_request_name(uint32_t number);
const char *rm_class_name(uint32_t class);
const char *rm_command_name(uint32_t command);
const char *rm_status_name(uint32_t status);

#endif
