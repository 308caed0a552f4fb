/* Calls the i915 perf ioctls, and explains their errors. */
#include "kernel.h"

#include <dirent.h>
#include <errno.h>
#include <i915_drm.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xf86drm.h>

/* The kernel's own ENOTSUPP, for which libc has no name. */
#define NO_PERF 524
#define RENDER_TIMESTAMP 0x2358
#define CLOCK_TRIES 8
#define CLOCK_WINDOW_NS (20 * NS_PER_US)
#define ADD_TRIES 3
#define REVISION_WITH_GLOBAL_SSEU 4

#define PARANOID_REMEDY "it takes CAP_PERFMON, or `sysctl dev.i915.perf_stream_paranoid=0`"

/* For the errors that mean the same from every call. */
static const char *usual_cause(int error)
{
	switch (error) {
	case NO_PERF:
		return "this kernel has no OA support for it; try a newer one";
	case EACCES:
		return PARANOID_REMEDY;
	case ENOMEM:
		return "the kernel is short of memory; free some and try again";
	case EMFILE:
		return "raise `ulimit -n`";
	case EFAULT:
	case ENOSPC:
		return "the kernel could not use gpuprof's buffer; please report this";
	default:
		return "see dmesg for what the driver says";
	}
}

static int fail(struct fault *fault, int error, const char *action, const struct node *node,
		const char *cause)
{
	return FAULT(fault, error, "cannot %s %s: %s; %s", action, node->device->name,
		     error == NO_PERF ? "Not supported" : strerror(error),
		     cause ? cause : usual_cause(error));
}

int oa_check_device(const struct node *node, struct fault *fault)
{
	const struct device *device = node->device;

	if (!device->platform)
		return FAULT(fault, ENODEV,
			     "gpuprof does not know the OA reports of %s; please report its id",
			     device->name);
	if (!device->platform->layout)
		return FAULT(fault, ENODEV,
			     "%s has no OA unit under i915, which has them from "
			     "Haswell to Arrow Lake, except on Ponte Vecchio",
			     device->name);
	return 0;
}

/* Configs are listed under the card node, even for who has only the render node. */
static bool find_metrics(const struct node *node, char path[PATH_MAX])
{
	char folder[NODE_SIZE];
	bool found = false;

	if (!device_folder(node->device, folder))
		return false;
	snprintf(path, PATH_MAX, "%s/drm", folder);

	DIR *listing = opendir(path);

	if (!listing)
		return false;
	for (const struct dirent *entry; !found && (entry = readdir(listing));) {
		snprintf(path, PATH_MAX, "%s/drm/%s/metrics", folder, entry->d_name);
		found = access(path, F_OK) == 0;
	}
	closedir(listing);
	return found;
}

/* 0 if there is none. */
static uint64_t existing_id(const struct node *node, const char *uuid)
{
	char path[PATH_MAX], text[32] = "";

	if (find_metrics(node, path))
		read_text(text, sizeof(text), "%s/%s/id", path, uuid);
	return strtoull(text, NULL, 10);
}

static const char *why_invalid(const struct node *node, const struct oa_config *config)
{
	char path[PATH_MAX];

	if (!find_metrics(node, path))
		return "sysfs has no metrics folder for it; see dmesg for why the driver left it "
		       "out";
	if (!config->counts[OA_MUX] && !config->counts[OA_BOOLEAN] && !config->counts[OA_FLEX])
		return "mux, boolean and flex are all empty; name a register in one";
	if (config->counts[OA_FLEX] && node->device->platform->layout == OA_LAYOUT_HASWELL)
		return "Haswell has no flex registers, such as EU_PERF_CNTL0; they came with "
		       "Broadwell";
	return "the kernel allows only some addresses in mux and boolean; take the lists from a "
	       "set "
	       "for this GPU";
}

static int add_config(const struct node *node, const struct oa_config *config, uint64_t *id,
		      bool *added, struct fault *fault)
{
	struct drm_i915_perf_oa_config request = {
		.n_mux_regs = config->counts[OA_MUX],
		.n_boolean_regs = config->counts[OA_BOOLEAN],
		.n_flex_regs = config->counts[OA_FLEX],
		.mux_regs_ptr = (uintptr_t)config->lists[OA_MUX],
		.boolean_regs_ptr = (uintptr_t)config->lists[OA_BOOLEAN],
		.flex_regs_ptr = (uintptr_t)config->lists[OA_FLEX],
	};
	static const char action[] = "add an OA config to";
	char uuid[OA_UUID_SIZE];

	oa_config_uuid(config, uuid);
	memcpy(request.uuid, uuid, sizeof(request.uuid));
	/* Its owner may remove it between the two looks. */
	for (int i = 0; i < ADD_TRIES; i++) {
		const int result = drmIoctl(node->fd, DRM_IOCTL_I915_PERF_ADD_CONFIG, &request);
		const int error = errno;

		*added = result > 0;
		if (!*added && error != EADDRINUSE)
			return fail(fault, error, action, node,
				    error == EINVAL ? why_invalid(node, config) : NULL);
		*id = *added ? (uint64_t)result : existing_id(node, uuid);
		if (*id)
			return 0;
	}
	return fail(fault, EADDRINUSE, action, node,
		    "it is there already, but sysfs does not show its id; mount /sys whole");
}

static int explain_denial(const struct node *node, int exponent, struct fault *fault)
{
	const uint64_t rate = exponent == OA_NO_TIMER ? 0 : (uint64_t)node->oa_hz >> (exponent + 1);
	char text[32], cause[256] = PARANOID_REMEDY;
	const char *digits = text;
	uint64_t most = 0;

	read_text(text, sizeof(text), "/proc/sys/dev/i915/oa_max_sample_rate");
	if (take_number(&digits, &most) && rate > most)
		snprintf(cause, sizeof(cause),
			 "%" PRIu64 " reports a second are over the limit of %" PRIu64 "; lengthen "
			 "[i915] period, raise `sysctl dev.i915.oa_max_sample_rate`, or use "
			 "CAP_PERFMON",
			 rate, most);
	return fail(fault, EACCES, "open an OA stream on", node, cause);
}

/* While a stream is open, Gen11 runs on half its subslices, unless the stream names others. */
static bool loses_subslices(const struct node *node)
{
	return strcmp(node->device->platform->generation, "11") == 0;
}

/* Nothing has changed the default context of our own descriptor, so it has them all. */
static int read_subslices(const struct node *node, struct drm_i915_gem_context_param_sseu *all,
			  struct fault *fault)
{
	struct drm_i915_gem_context_param request = {
		.size = sizeof(*all), .param = I915_CONTEXT_PARAM_SSEU, .value = (uintptr_t)all};

	if (node->perf_revision < REVISION_WITH_GLOBAL_SSEU)
		return fail(fault, ENOTSUP, "open an OA stream on", node,
			    "this kernel would turn off half its subslices; try a newer one");
	if (drmIoctl(node->fd, DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM, &request) != 0)
		return fail(fault, errno, "list the subslices of", node, NULL);
	return 0;
}

static int explain_refusal(const struct node *node, int error, int exponent, struct fault *fault)
{
	const char *cause = NULL;

	if (error == EACCES)
		return explain_denial(node, exponent, fault);
	if (error == EBUSY)
		cause = "it has one at a time, and another process holds it; end that profiler, or "
			"`gpuprof i915 perfmon-set`";
	else if (error == EINVAL)
		cause = "the kernel lacks this GPU's report format, or the config was removed just "
			"now; try again, and then a newer kernel";
	else if (error == ENODEV)
		cause = "the kernel does not drive this OA unit; try a newer kernel";
	return fail(fault, error, "open an OA stream on", node, cause);
}

static int open_stream(const struct node *node, uint64_t id, int exponent, struct fault *fault)
{
	struct drm_i915_gem_context_param_sseu all = {.engine = {I915_ENGINE_CLASS_RENDER, 0}};
	struct property {
		uint64_t id, value;
	} properties[5] = {
		{DRM_I915_PERF_PROP_SAMPLE_OA, 1},
		{DRM_I915_PERF_PROP_OA_METRICS_SET, id},
		{DRM_I915_PERF_PROP_OA_FORMAT, node->device->platform->layout},
	};
	struct drm_i915_perf_open_param request = {
		.flags = I915_PERF_FLAG_FD_CLOEXEC | I915_PERF_FLAG_FD_NONBLOCK,
		.num_properties = 3,
		.properties_ptr = (uintptr_t)properties,
	};

	if (exponent != OA_NO_TIMER)
		properties[request.num_properties++] =
			(struct property){DRM_I915_PERF_PROP_OA_EXPONENT, (uint64_t)exponent};
	if (loses_subslices(node)) {
		const int status = read_subslices(node, &all, fault);

		if (status)
			return status;
		properties[request.num_properties++] =
			(struct property){DRM_I915_PERF_PROP_GLOBAL_SSEU, (uintptr_t)&all};
	}

	const int stream = drmIoctl(node->fd, DRM_IOCTL_I915_PERF_OPEN, &request);

	return stream >= 0 ? stream : explain_refusal(node, errno, exponent, fault);
}

/* The stream keeps its config alive, so that is removed at once: no later end can leave it. */
static int open_under_config(const struct node *node, const struct oa_config *config, int exponent,
			     struct fault *fault)
{
	uint64_t id = 0;
	bool added = false;
	const int status = add_config(node, config, &id, &added, fault);

	if (status)
		return status;

	const int stream = open_stream(node, id, exponent, fault);

	if (!added || drmIoctl(node->fd, DRM_IOCTL_I915_PERF_REMOVE_CONFIG, &id) == 0 ||
	    errno == ENOENT || stream < 0)
		return stream;

	const int error = errno;

	close(stream);
	return fail(fault, error, "remove gpuprof's OA config from", node, NULL);
}

int oa_open(const struct node *node, const struct oa_config *config, int exponent,
	    struct fault *fault)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);

	const int stream = open_under_config(node, config, exponent, fault);

	sigprocmask(SIG_SETMASK, &before, NULL);
	return stream;
}

ssize_t oa_read(const struct node *node, int stream, void *buffer, size_t size, struct fault *fault)
{
	const ssize_t got = TEMP_FAILURE_RETRY(read(stream, buffer, size));

	if (got >= 0 || errno == EAGAIN)
		return MAX(got, 0);
	return fail(fault, errno, "read the OA stream of", node,
		    errno == EIO ? "the kernel has disabled it; see dmesg for a GPU reset" : NULL);
}

/* Of several tries, the one that was disturbed least. */
int oa_read_clocks(const struct node *node, struct oa_clock *clock, struct fault *fault)
{
	int64_t shortest_ns = INT64_MAX;

	for (int i = 0; i < CLOCK_TRIES && (i < 3 || shortest_ns > CLOCK_WINDOW_NS); i++) {
		struct drm_i915_reg_read request = {.offset =
							    RENDER_TIMESTAMP | I915_REG_READ_8B_WA};
		const int64_t before_ns = clock_ns();

		if (drmIoctl(node->fd, DRM_IOCTL_I915_REG_READ, &request) != 0)
			return fail(fault, errno, "read the clock of", node, NULL);

		const int64_t took_ns = clock_ns() - before_ns;

		if (took_ns < shortest_ns) {
			shortest_ns = took_ns;
			*clock = (struct oa_clock){{OA_RECORD_CLOCK, 0, sizeof(*clock)},
						   before_ns + took_ns / 2,
						   request.val};
		}
	}
	return 0;
}
