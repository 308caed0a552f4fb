/* Configs and streams, with the checks of Linux 6.12 in its order. A config is its folder in sysfs.
 */
#include "model.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <i915_drm.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENOTSUPP 524

enum list {
	MUX,
	BOOLEAN,
	FLEX,
};

/* Versions are in hundredths: 750 is Haswell, 1255 DG2 and 1270 Meteor Lake. */
static const struct {
	enum list list;
	int first_version, last_version;
	uint32_t first, last;
} allowed[] = {
	{MUX, 750, 1100, 0x91b8, 0x91cc},      {MUX, 750, 1100, 0x9800, 0x9888},
	{MUX, 750, 1100, 0xe180, 0xe180},      {MUX, 750, 750, 0x9e80, 0x9ea4},
	{MUX, 750, 750, 0x9ec0, 0x9ec0},       {MUX, 750, 750, 0x25100, 0x2ff90},
	{MUX, 800, 1100, 0x0d00, 0x0d2c},      {MUX, 800, 1255, 0x20cc, 0x20cc},
	{MUX, 1100, 1100, 0x91c8, 0x91dc},     {MUX, 1200, 1274, 0x0d00, 0x0d04},
	{MUX, 1200, 1274, 0x0d0c, 0x0d2c},     {MUX, 1200, 1274, 0x9840, 0x9840},
	{MUX, 1200, 1274, 0x9884, 0x9888},     {BOOLEAN, 750, 1100, 0x2710, 0x272c},
	{BOOLEAN, 750, 1100, 0x2740, 0x275c},  {BOOLEAN, 750, 1100, 0x2770, 0x27ac},
	{BOOLEAN, 1200, 1274, 0x2b2c, 0x2b2c}, {BOOLEAN, 1200, 1274, 0xd900, 0xd97c},
	{BOOLEAN, 1200, 1274, 0xdc00, 0xdc44}, {BOOLEAN, 1255, 1274, 0xdc48, 0xdc48},
	{BOOLEAN, 1255, 1274, 0xdd00, 0xdd48},
};

static const uint32_t flex_addresses[] = {0xe458, 0xe558, 0xe658, 0xe758, 0xe45c, 0xe55c, 0xe65c};

static int64_t version_of(const struct settings *gpu)
{
	return setting(gpu, "version", 0);
}

static char *in_metrics(char path[PATH_MAX], const struct settings *gpu, const char *uuid,
			const char *file)
{
	char address[64];

	return model_path(path, "/sys/devices/model/%s/drm/card%" PRId64 "/metrics/%s/%s",
			  setting_text(gpu, "address", address), setting(gpu, "card", 0), uuid,
			  file);
}

static bool has_metrics(const struct settings *gpu)
{
	char path[PATH_MAX];

	return access(in_metrics(path, gpu, "", ""), F_OK) == 0;
}

static bool is_denied(void)
{
	return sysctl_value("dev/i915/perf_stream_paranoid") && !model_capable();
}

bool config_find(const struct settings *gpu, uint64_t id, struct config *config, char uuid[37])
{
	char path[PATH_MAX];
	DIR *listing = opendir(in_metrics(path, gpu, "", ""));
	struct settings file;
	bool found = false;

	for (const struct dirent *entry; listing && !found && (entry = readdir(listing));) {
		snprintf(uuid, 37, "%.36s", entry->d_name);
		found = settings_load(&file, in_metrics(path, gpu, uuid, "id")) &&
			strtoull(file.text, NULL, 10) == id;
	}
	if (listing)
		closedir(listing);
	if (!found)
		return false;
	settings_load(&file, in_metrics(path, gpu, uuid, "registers"));
	config->mux_count = (uint32_t)setting(&file, "mux_count", 0);
	for (size_t i = 0; i < LENGTH(flex_addresses); i++) {
		char key[16];

		snprintf(key, sizeof(key), "%#x", flex_addresses[i]);
		config->flex[i] = (uint32_t)setting(&file, key, 0);
	}
	return true;
}

static bool is_uuid(const char text[36])
{
	for (int i = 0; i < 36; i++) {
		if (i == 8 || i == 13 || i == 18 || i == 23 ? text[i] != '-' : !isxdigit(text[i]))
			return false;
	}
	return true;
}

static bool is_allowed(int64_t version, enum list list, uint32_t address)
{
	for (size_t i = 0; list == FLEX && i < LENGTH(flex_addresses); i++) {
		if (address == flex_addresses[i])
			return version >= 800;
	}
	for (size_t i = 0; i < LENGTH(allowed); i++) {
		if (allowed[i].list == list && version >= allowed[i].first_version &&
		    version <= allowed[i].last_version && address >= allowed[i].first &&
		    address <= allowed[i].last)
			return true;
	}
	return false;
}

static int copy_list(FILE *out, int64_t version, enum list list, uint64_t pointer, uint32_t count)
{
	const uint32_t(*pairs)[2] = (const void *)(uintptr_t)pointer;

	if (count && !pairs)
		return -EFAULT;
	for (uint32_t i = 0; i < count; i++) {
		if (!is_allowed(version, list, pairs[i][0]))
			return -EINVAL;
		fprintf(out, "%#x=0x%x\n", pairs[i][0], pairs[i][1]);
	}
	return 0;
}

static int store(const struct settings *gpu, const char *uuid, const char *registers)
{
	char path[PATH_MAX], other[37];
	struct config unused;
	int id = 2;

	if (mkdir(in_metrics(path, gpu, uuid, ""), 0755) != 0)
		return -EADDRINUSE;
	while (config_find(gpu, (uint64_t)id, &unused, other))
		id++;

	const int id_fd = creat(in_metrics(path, gpu, uuid, "id"), 0644);
	const int registers_fd = creat(in_metrics(path, gpu, uuid, "registers"), 0644);

	dprintf(id_fd, "%d\n", id);
	dprintf(registers_fd, "%s", registers);
	close(id_fd);
	close(registers_fd);
	journal("add %s %d", uuid, id);
	return id;
}

int perf_add_config(const struct settings *gpu, const void *argument)
{
	const struct drm_i915_perf_oa_config *request = argument;
	const int64_t version = version_of(gpu);
	char uuid[37] = "", *registers = NULL;
	size_t size = 0;

	if (setting(gpu, "no_perf", 0))
		return -ENOTSUPP;
	if (!has_metrics(gpu))
		return -EINVAL;
	if (is_denied())
		return -EACCES;
	if (!(request->n_mux_regs | request->n_boolean_regs | request->n_flex_regs) ||
	    !is_uuid(request->uuid))
		return -EINVAL;

	FILE *out = open_memstream(&registers, &size);

	fprintf(out, "mux_count=%u\n", request->n_mux_regs);

	int status = copy_list(out, version, MUX, request->mux_regs_ptr, request->n_mux_regs);

	if (!status)
		status = copy_list(out, version, BOOLEAN, request->boolean_regs_ptr,
				   request->n_boolean_regs);
	if (!status)
		status =
			copy_list(out, version, FLEX, request->flex_regs_ptr, request->n_flex_regs);
	fclose(out);
	if (!status)
		status = store(gpu, memcpy(uuid, request->uuid, 36), registers);
	free(registers);
	return status;
}

int perf_remove_config(const struct settings *gpu, const uint64_t *id)
{
	char path[PATH_MAX], uuid[37];
	struct config config;

	if (setting(gpu, "no_perf", 0))
		return -ENOTSUPP;
	if (is_denied())
		return -EACCES;
	if (!config_find(gpu, *id, &config, uuid))
		return -ENOENT;
	unlink(in_metrics(path, gpu, uuid, "id"));
	unlink(in_metrics(path, gpu, uuid, "registers"));
	rmdir(in_metrics(path, gpu, uuid, ""));
	journal("remove %s %" PRIu64, uuid, *id);
	return 0;
}

struct properties {
	bool sampled, of_context, holds_preemption, halved;
	uint64_t set, format;
	int exponent;
};

static uint64_t format_of(int64_t version)
{
	if (version == 750)
		return 5;
	return version < 1255 ? 10 : 12;
}

static int check_exponent(const struct settings *gpu, uint64_t exponent)
{
	const uint64_t hz = (uint64_t)setting(gpu, "oa_hz", 1);

	if (exponent > 31)
		return -EINVAL;

	const uint64_t period_ns = ((UINT64_C(2) << exponent) * 1000000000 + hz - 1) / hz;
	const bool too_fast =
		1000000000 / period_ns > (uint64_t)sysctl_value("dev/i915/oa_max_sample_rate");

	return too_fast && !model_capable() ? -EACCES : 0;
}

static int take_subslices(const struct settings *gpu, struct properties *properties,
			  const struct drm_i915_gem_context_param_sseu *sseu)
{
	if (setting(gpu, "perf_revision", 0) < 4)
		return -EINVAL;
	if (version_of(gpu) >= 1255)
		return -ENODEV;
	if (!sseu)
		return -EFAULT;
	properties->halved = sseu->subslice_mask == ALL_SUBSLICES >> 4;
	if (sseu->engine.engine_class != I915_ENGINE_CLASS_RENDER || sseu->engine.engine_instance ||
	    sseu->slice_mask != 1 ||
	    (sseu->subslice_mask != ALL_SUBSLICES && !properties->halved) ||
	    sseu->min_eus_per_subslice != EUS_IN_SUBSLICE ||
	    sseu->max_eus_per_subslice != EUS_IN_SUBSLICE)
		return -EINVAL;
	return 0;
}

static int take_property(const struct settings *gpu, struct properties *properties, uint64_t id,
			 uint64_t value)
{
	switch (id) {
	case DRM_I915_PERF_PROP_CTX_HANDLE:
		properties->of_context = true;
		return 0;
	case DRM_I915_PERF_PROP_SAMPLE_OA:
		properties->sampled = value;
		return 0;
	case DRM_I915_PERF_PROP_OA_METRICS_SET:
		properties->set = value;
		return value ? 0 : -EINVAL;
	case DRM_I915_PERF_PROP_OA_FORMAT:
		properties->format = value;
		return value == format_of(version_of(gpu)) ? 0 : -EINVAL;
	case DRM_I915_PERF_PROP_OA_EXPONENT:
		properties->exponent = (int)value;
		return check_exponent(gpu, value);
	case DRM_I915_PERF_PROP_HOLD_PREEMPTION:
		properties->holds_preemption = value;
		return 0;
	case DRM_I915_PERF_PROP_GLOBAL_SSEU:
		return take_subslices(gpu, properties, (const void *)(uintptr_t)value);
	case DRM_I915_PERF_PROP_POLL_OA_PERIOD:
		return value < 100000 ? -EINVAL : 0;
	default:
		return -EINVAL;
	}
}

/* The stream is a lock on a file, so that it ends with the last descriptor for it. */
static int start_stream(const struct settings *gpu, const struct properties *properties,
			uint32_t flags)
{
	char path[PATH_MAX], uuid[37];
	struct config config;
	const int fd = open(
		model_path(path, "/stream%" PRId64, setting(gpu, "card", 0)),
		O_RDONLY | O_CREAT | (flags & I915_PERF_FLAG_FD_CLOEXEC ? O_CLOEXEC : 0), 0644);
	int status = flock(fd, LOCK_EX | LOCK_NB) == 0 ? 0 : -EBUSY;

	if (!status && (!properties->format || !config_find(gpu, properties->set, &config, uuid)))
		status = -EINVAL;
	if (status) {
		close(fd);
		return status;
	}
	journal("open %s flags=%u format=%" PRIu64 " exponent=%d cntl0=%#x card=%" PRId64, uuid,
		flags, properties->format, properties->exponent, config.flex[0],
		setting(gpu, "card", 0));
	config.halved = properties->halved;
	if (config.halved)
		journal("halved");
	unit_start(gpu, fd, &config, properties->exponent);
	return fd;
}

int perf_open(const struct settings *gpu, const void *argument)
{
	const struct drm_i915_perf_open_param *request = argument;
	const uint64_t(*pairs)[2] = (const void *)(uintptr_t)request->properties_ptr;
	struct properties properties = {.exponent = -1, .halved = version_of(gpu) == 1100};

	if (setting(gpu, "no_perf", 0))
		return -ENOTSUPP;
	if (request->flags > 7 || !request->num_properties || request->num_properties > 8)
		return -EINVAL;
	for (uint32_t i = 0; i < request->num_properties; i++) {
		const int status =
			pairs ? take_property(gpu, &properties, pairs[i][0], pairs[i][1]) : -EFAULT;

		if (status)
			return status;
	}
	/* The model has no contexts. */
	if (properties.of_context)
		return -ENOENT;
	if (properties.holds_preemption)
		return -EINVAL;
	if (is_denied())
		return -EACCES;
	if (!has_metrics(gpu) || !properties.sampled)
		return -EINVAL;
	return start_stream(gpu, &properties, request->flags);
}
