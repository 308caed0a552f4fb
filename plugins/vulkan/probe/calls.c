/* Times calls on the host, each as its kind in functions.def says. */
#include "probe.h"

#include <stdio.h>

enum call_kind {
	UNTIMED,
	PLAIN,
	COMMAND, /* with a stack, unless a budget leaves it untimed; see call_take_stack */
	BLOCKING, /* from here on, with a stack, and announced */
	WAIT,
	BUILD,
	ALLOCATION,
};

const char *const call_names[CALL_COUNT] = {
#define FUNCTION(name, kind) "vk" #name,
#include "functions.def"
	"vkCreateInstance",
	"vkCreateDevice",
};

static const uint8_t kinds[CALL_COUNT] = {
#define FUNCTION(name, kind) kind,
#include "functions.def"
	PLAIN,
	BLOCKING,
};

static uint32_t label_of(enum call_number number)
{
	static _Atomic uint32_t labels[CALL_COUNT];
	const enum call_kind kind = kinds[number];

	if (!labels[number])
		labels[number] =
			recorder->call_label(BACKEND, GPUPROF_CATEGORY_API, call_names[number],
					     kind == WAIT	  ? GPUPROF_ROLE_WAIT
					     : kind == BUILD	  ? GPUPROF_ROLE_BUILD
					     : kind == ALLOCATION ? GPUPROF_ROLE_ALLOCATION
								  : GPUPROF_ROLE_CALL);
	return labels[number];
}

void call_take_stack(struct call *call, bool timed)
{
	if (call->timing && (timed || !budget.share))
		call->stack = recorder->call_stack();
}

void call_begin_for(struct call *call, enum call_number number, bool timed)
{
	call->stack = 0;
	call->timing = recorder && recorder->call_begin(&call->timer);
	if (!call->timing)
		return;
	call->label = label_of(number);
	if (kinds[number] < BLOCKING)
		return;
	call_take_stack(call, timed);
	recorder->announce_call(&call->timer, call->label);
}

void call_begin(struct call *call, enum call_number number)
{
	call_begin_for(call, number, true);
}

VkResult call_end(const struct call *call, VkResult result)
{
	if (call->timing)
		recorder->call_end(&call->timer, call->label, status_of(result));
	return result;
}

VkResult call_end_with(const struct call *call, VkResult result, struct gpuprof_entry details)
{
	if (!call->timing || result < 0)
		return call_end(call, result);
	details.size = sizeof(details);
	details.label = call->label;
	recorder->call_end_with(&call->timer, &details);
	return result;
}

uint32_t status_of(VkResult result)
{
#define ERROR(name) \
	{ \
		VK_ERROR_##name, "VK_ERROR_" #name \
	}
	static const struct {
		VkResult result;
		const char *name;
	} errors[] = {
		ERROR(OUT_OF_HOST_MEMORY),
		ERROR(OUT_OF_DEVICE_MEMORY),
		ERROR(INITIALIZATION_FAILED),
		ERROR(DEVICE_LOST),
		ERROR(MEMORY_MAP_FAILED),
		ERROR(LAYER_NOT_PRESENT),
		ERROR(EXTENSION_NOT_PRESENT),
		ERROR(FEATURE_NOT_PRESENT),
		ERROR(INCOMPATIBLE_DRIVER),
		ERROR(TOO_MANY_OBJECTS),
		ERROR(UNKNOWN),
		ERROR(INVALID_EXTERNAL_HANDLE),
		ERROR(SURFACE_LOST_KHR),
		ERROR(NATIVE_WINDOW_IN_USE_KHR),
		ERROR(OUT_OF_DATE_KHR),
		ERROR(VALIDATION_FAILED_EXT),
	};
	char number[32];

	if (result >= 0)
		return 0;
	for (size_t i = 0; i < LENGTH(errors); i++) {
		if (errors[i].result == result)
			return recorder->text(errors[i].name);
	}
	snprintf(number, sizeof(number), "VkResult %d", result);
	return recorder->text(number);
}
