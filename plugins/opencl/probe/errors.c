/* The names of OpenCL's error codes. */
#include "probe.h"

#include <stdio.h>

#define NAME(suffix) [-(CL_##suffix)] = "CL_" #suffix

static const char *const names[] = {
	NAME(DEVICE_NOT_FOUND),
	NAME(DEVICE_NOT_AVAILABLE),
	NAME(COMPILER_NOT_AVAILABLE),
	NAME(MEM_OBJECT_ALLOCATION_FAILURE),
	NAME(OUT_OF_RESOURCES),
	NAME(OUT_OF_HOST_MEMORY),
	NAME(PROFILING_INFO_NOT_AVAILABLE),
	NAME(MEM_COPY_OVERLAP),
	NAME(IMAGE_FORMAT_MISMATCH),
	NAME(IMAGE_FORMAT_NOT_SUPPORTED),
	NAME(BUILD_PROGRAM_FAILURE),
	NAME(MAP_FAILURE),
	NAME(MISALIGNED_SUB_BUFFER_OFFSET),
	NAME(EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
	NAME(COMPILE_PROGRAM_FAILURE),
	NAME(LINKER_NOT_AVAILABLE),
	NAME(LINK_PROGRAM_FAILURE),
	NAME(DEVICE_PARTITION_FAILED),
	NAME(KERNEL_ARG_INFO_NOT_AVAILABLE),
	NAME(INVALID_VALUE),
	NAME(INVALID_DEVICE_TYPE),
	NAME(INVALID_PLATFORM),
	NAME(INVALID_DEVICE),
	NAME(INVALID_CONTEXT),
	NAME(INVALID_QUEUE_PROPERTIES),
	NAME(INVALID_COMMAND_QUEUE),
	NAME(INVALID_HOST_PTR),
	NAME(INVALID_MEM_OBJECT),
	NAME(INVALID_IMAGE_FORMAT_DESCRIPTOR),
	NAME(INVALID_IMAGE_SIZE),
	NAME(INVALID_SAMPLER),
	NAME(INVALID_BINARY),
	NAME(INVALID_BUILD_OPTIONS),
	NAME(INVALID_PROGRAM),
	NAME(INVALID_PROGRAM_EXECUTABLE),
	NAME(INVALID_KERNEL_NAME),
	NAME(INVALID_KERNEL_DEFINITION),
	NAME(INVALID_KERNEL),
	NAME(INVALID_ARG_INDEX),
	NAME(INVALID_ARG_VALUE),
	NAME(INVALID_ARG_SIZE),
	NAME(INVALID_KERNEL_ARGS),
	NAME(INVALID_WORK_DIMENSION),
	NAME(INVALID_WORK_GROUP_SIZE),
	NAME(INVALID_WORK_ITEM_SIZE),
	NAME(INVALID_GLOBAL_OFFSET),
	NAME(INVALID_EVENT_WAIT_LIST),
	NAME(INVALID_EVENT),
	NAME(INVALID_OPERATION),
	NAME(INVALID_GL_OBJECT),
	NAME(INVALID_BUFFER_SIZE),
	NAME(INVALID_MIP_LEVEL),
	NAME(INVALID_GLOBAL_WORK_SIZE),
	NAME(INVALID_PROPERTY),
	NAME(INVALID_IMAGE_DESCRIPTOR),
	NAME(INVALID_COMPILER_OPTIONS),
	NAME(INVALID_LINKER_OPTIONS),
	NAME(INVALID_DEVICE_PARTITION_COUNT),
	NAME(INVALID_PIPE_SIZE),
	NAME(INVALID_DEVICE_QUEUE),
	NAME(INVALID_SPEC_ID),
	NAME(MAX_SIZE_RESTRICTION_EXCEEDED),
};

/* By number, since headers hide those of provisional extensions. */
static const struct {
	cl_int code;
	const char *name;
} extension_errors[] = {
	{-1000, "CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR"},
	{-1001, "CL_PLATFORM_NOT_FOUND_KHR"},
	{-1138, "CL_INVALID_COMMAND_BUFFER_KHR"},
	{-1139, "CL_INVALID_SYNC_POINT_WAIT_LIST_KHR"},
	{-1140, "CL_INCOMPATIBLE_COMMAND_QUEUE_KHR"},
	{-1141, "CL_INVALID_MUTABLE_COMMAND_KHR"},
};

uint32_t error_status(cl_int error)
{
	const uint32_t index = 0 - (uint32_t)error;
	char number[32];

	if (index < LENGTH(names) && names[index])
		return recorder->text(names[index]);
	for (size_t i = 0; i < LENGTH(extension_errors); i++) {
		if (extension_errors[i].code == error)
			return recorder->text(extension_errors[i].name);
	}
	snprintf(number, sizeof(number), "error %d", error);
	return recorder->text(number);
}

/* What the program last ended a user event with, or 0. */
static _Atomic cl_int cancellation;

void error_note_cancellation(cl_int status)
{
	cancellation = status;
}

bool error_any_cancellation(void)
{
	return cancellation != 0;
}

/*
 * A runtime may give any negative status. PoCL gives -1 for every failure, which does not mean
 * CL_DEVICE_NOT_FOUND. Others pass the user event's status on, or blame the wait list.
 */
uint32_t error_of_command(cl_int status, bool gated)
{
	if (gated && cancellation &&
	    (status == cancellation || status == -1 ||
	     status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST))
		return recorder->text("cancelled by a user event");
	return status == -1 ? recorder->text("failed") : error_status(status);
}
