/* Reads the arguments of a request to NVIDIA's kernel driver. */
#include "rm.h"

#include <stdio.h>
#include <string.h>

#define CLASS_SYSTEM_MEMORY 0x3e
#define CLASS_VIDEO_MEMORY 0x40
#define CLASS_USER_MEMORY 0x71
#define MEMORY_SIZE_AT 64 /* in the parameters of the first two */
#define REGISTER_VIDEO_MEMORY 0x503c0104
#define HEAP_ALLOCATE 2
#define HEAP_FREE 3

static uint32_t word(const void *base, size_t offset)
{
	uint32_t value;

	memcpy(&value, (const char *)base + offset, sizeof(value));
	return value;
}

static uint64_t wide(const void *base, size_t offset)
{
	return word(base, offset) | (uint64_t)word(base, offset + 4) << 32;
}

static const void *pointer(const void *base, size_t offset)
{
	return (const void *)(uintptr_t)wide(base, offset);
}

static void name_with(struct rm_call *call, const char *verb, const char *known, uint32_t number)
{
	if (known)
		snprintf(call->name, sizeof(call->name), "%s %s", verb, known);
	else
		snprintf(call->name, sizeof(call->name), "%s 0x%x", verb, number);
}

static void read_alloc(struct rm_call *call, const void *argument)
{
	const uint32_t class = word(argument, 12);
	const void *parameters = pointer(argument, 16);

	name_with(call, "alloc", rm_class_name(class), class);
	if (call->status || !parameters ||
	    (class != CLASS_SYSTEM_MEMORY && class != CLASS_VIDEO_MEMORY))
		return;
	call->bytes = wide(parameters, MEMORY_SIZE_AT);
	call->effect = RM_MAKES_BUFFER;
}

static void read_alloc_memory(struct rm_call *call, const void *argument)
{
	const uint32_t class = word(argument, 12);

	name_with(call, "alloc", rm_class_name(class), class);
	if (call->status || (class != CLASS_SYSTEM_MEMORY && class != CLASS_VIDEO_MEMORY &&
			     class != CLASS_USER_MEMORY))
		return;
	call->bytes = wide(argument, 32) + 1;
	call->effect = RM_MAKES_BUFFER;
}

static void read_free(struct rm_call *call, const void *argument)
{
	call->effect = call->status ? RM_KEEPS_BUFFERS : RM_FREES;
}

static void read_control(struct rm_call *call, const void *argument)
{
	const uint32_t command = word(argument, 8);
	const void *parameters = pointer(argument, 16);

	name_with(call, "control", rm_command_name(command), command);
	call->handle = call->parent;
	call->parent = 0;
	if (command != REGISTER_VIDEO_MEMORY || call->status || !parameters ||
	    word(argument, 24) < 4)
		return;
	call->parent = call->handle;
	call->handle = word(parameters, 0);
	call->effect = RM_REGISTERS;
}

static void read_heap(struct rm_call *call, const void *argument)
{
	const uint32_t function = word(argument, 8);
	const bool allocates = function == HEAP_ALLOCATE, frees = function == HEAP_FREE;

	name_with(call, "heap", allocates ? "alloc" : frees ? "free" : NULL, function);
	call->handle = allocates || frees ? word(argument, 44) : 0;
	if (allocates && !call->status) {
		call->bytes = wide(argument, 88);
		call->effect = RM_MAKES_BUFFER;
	} else if (frees) {
		read_free(call, argument);
	}
}

static void read_map(struct rm_call *call, const void *argument)
{
	call->bytes = wide(argument, 24);
}

static void read_dma_unmap(struct rm_call *call, const void *argument)
{
	call->handle = word(argument, 12);
}

static void read_dma_map(struct rm_call *call, const void *argument)
{
	read_dma_unmap(call, argument);
	read_map(call, argument);
}

/* The size tells a struct's versions apart. Most begin with client, parent and handle. */
static const struct layout {
	uint32_t number, size, status_at;
	void (*read)(struct rm_call *call, const void *argument);
} layouts[] = {
	{0x27, 56, 40, read_alloc_memory},
	{0x29, 16, 12, read_free},
	{RM_CONTROL, 32, 28, read_control},
	{0x2b, 32, 28, read_alloc},
	{0x2b, 48, 40, read_alloc},
	{0x34, 28, 24, NULL},
	{0x4a, 184, 20, read_heap},
	{0x4e, 56, 40, read_map},
	{0x4f, 32, 24, NULL},
	{0x57, 56, 48, read_dma_map},
	{0x57, 64, 56, read_dma_map},
	{0x58, 40, 32, read_dma_unmap},
	{0x58, 48, 40, read_dma_unmap},
};

void rm_decode(struct rm_call *call, uint32_t number, const void *argument, size_t size)
{
	*call = (struct rm_call){0};
	if (rm_request_name(number))
		snprintf(call->name, sizeof(call->name), "%s", rm_request_name(number));
	else
		name_with(call, "ioctl", NULL, number);
	for (const struct layout *each = layouts; argument && each < layouts + LENGTH(layouts);
	     each++) {
		if (each->number != number || each->size != size)
			continue;
		call->decoded = true;
		call->client = word(argument, 0);
		call->parent = word(argument, 4);
		call->handle = word(argument, 8);
		call->status = word(argument, each->status_at);
		if (each->read)
			each->read(call, argument);
	}
}
