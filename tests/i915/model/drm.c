/* The ioctls of a node. */
#include "model.h"

#include <errno.h>
#include <i915_drm.h>
#include <signal.h>
#include <string.h>

static void copy_field(char *buffer, __kernel_size_t *size, const char *text)
{
	for (size_t i = 0; buffer && i < *size && text[i]; i++)
		buffer[i] = text[i];
	*size = strlen(text);
}

static int version(const struct settings *gpu, struct drm_version *answer)
{
	char name[64];

	if (!*setting_text(gpu, "answers_as", name))
		setting_text(gpu, "driver", name);
	copy_field(answer->name, &answer->name_len, name);
	copy_field(answer->date, &answer->date_len, "0");
	copy_field(answer->desc, &answer->desc_len, "A model");
	return 0;
}

/* An older kernel is one that knows fewer. */
static int get_parameter(const struct settings *gpu, const struct drm_i915_getparam *request)
{
	static const char *const keys[] = {[4] = "chip",
					   [34] = "eus",
					   [51] = "engine_hz",
					   [54] = "perf_revision",
					   [57] = "oa_hz"};
	const size_t which = (size_t)request->param;

	if (which >= LENGTH(keys) || !keys[which] ||
	    request->param > setting(gpu, "last_parameter", 57))
		return -EINVAL;
	*request->value = (int)setting(gpu, keys[which], 0);
	return 0;
}

/* One slice, whose subslices have six EUs of a possible eight. */
static int query(const struct settings *gpu, const struct drm_i915_query *request)
{
	struct drm_i915_query_item *item = (void *)(uintptr_t)request->items_ptr;
	struct drm_i915_query_topology_info *topology = (void *)(uintptr_t)item->data_ptr;
	const uint16_t subslices = (uint16_t)(setting(gpu, "eus", 0) / 6);
	const uint16_t stride = (uint16_t)((subslices + 7) / 8);
	const int32_t size = (int32_t)sizeof(*topology) + 1 + stride + subslices;

	if (setting(gpu, "no_query", 0) || request->flags)
		return -EINVAL;
	if (item->query_id != DRM_I915_QUERY_TOPOLOGY_INFO ||
	    (item->length && item->length < size)) {
		item->length = -EINVAL;
		return 0;
	}
	if (item->length) {
		*topology = (struct drm_i915_query_topology_info){
			0, 1, subslices, 8, 1, stride, (uint16_t)(stride + 1), 1};
		memset(topology->data, 0xff, stride + 1U);
		memset(topology->data + topology->eu_offset, 0x3f, subslices);
	}
	item->length = size;
	return 0;
}

/* Only the default context exists, and only its subslices can be asked for. */
static int get_context_parameter(const struct drm_i915_gem_context_param *request)
{
	struct drm_i915_gem_context_param_sseu *sseu = (void *)(uintptr_t)request->value;

	if (request->ctx_id)
		return -ENOENT;
	if (request->param != I915_CONTEXT_PARAM_SSEU || request->size < sizeof(*sseu) ||
	    sseu->rsvd || sseu->flags)
		return -EINVAL;
	sseu->slice_mask = 1;
	sseu->subslice_mask = ALL_SUBSLICES;
	sseu->min_eus_per_subslice = sseu->max_eus_per_subslice = EUS_IN_SUBSLICE;
	return 0;
}

static int read_register(struct drm_i915_reg_read *request)
{
	if (request->offset != (0x2358 | I915_REG_READ_8B_WA))
		return -EINVAL;
	request->val = unit_engine_ticks();
	return 0;
}

/* EINTR comes once. */
static int injected(const struct settings *gpu, const char *key)
{
	static const char *interrupted;
	const int error = (int)setting(gpu, key, 0);

	if (error == EINTR && interrupted == key)
		return 0;
	interrupted = error == EINTR ? key : interrupted;
	return -error;
}

int drm_ioctl(const struct settings *gpu, unsigned long request, void *argument)
{
	char driver[64];

	if (request == DRM_IOCTL_VERSION)
		return version(gpu, argument);
	if (strcmp(setting_text(gpu, "driver", driver), "i915") != 0) {
		journal("foreign ioctl %#lx", request);
		return -EINVAL;
	}
	switch (request) {
	case DRM_IOCTL_I915_GETPARAM:
		return get_parameter(gpu, argument);
	case DRM_IOCTL_I915_QUERY:
		return query(gpu, argument);
	case DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM:
		return injected(gpu, "context_errno") ?: get_context_parameter(argument);
	case DRM_IOCTL_I915_REG_READ:
		return injected(gpu, "clock_errno") ?: read_register(argument);
	case DRM_IOCTL_I915_PERF_ADD_CONFIG:
		return injected(gpu, "add_errno") ?: perf_add_config(gpu, argument);
	case DRM_IOCTL_I915_PERF_REMOVE_CONFIG:
		return injected(gpu, "remove_errno") ?: perf_remove_config(gpu, argument);
	case DRM_IOCTL_I915_PERF_OPEN:
		raise((int)setting(gpu, "signal_at_open", 0));
		return injected(gpu, "open_errno") ?: perf_open(gpu, argument);
	default:
		return -EINVAL;
	}
}
