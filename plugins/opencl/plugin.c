/* The OpenCL backend, as gpuprof sees it. What runs in the program is under probe/. */
#include "opencl.h"
#include "survey.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SURVEY_LIMIT_S 60

/* A missing loader is no obstacle: programs bring their own. */
static int check(const struct gpuprof_host *host)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" PROBE_FILE, host->folder);
	if (access(path, R_OK) != 0)
		return host->fail(host, errno, "%s: %s; reinstall this plugin", path,
				  strerror(errno));
	return 0;
}

static int check_choices(const struct gpuprof_host *host)
{
	char complaint[4096] = "";
	size_t length = 0;
	int ends[2];

	if (pipe(ends) != 0)
		return -errno;

	const pid_t child = fork();

	if (child == 0) {
		FILE *out = fdopen(ends[1], "w");

		/* Or a complaint that is longer than the parent reads would block for good. */
		close(ends[0]);
		alarm(SURVEY_LIMIT_S);
		if (out)
			survey_choices(host, out);
		_exit(!out || fclose(out) != 0);
	}
	close(ends[1]);
	for (ssize_t got;
	     (got = read(ends[0], complaint + length, sizeof(complaint) - 1 - length)) > 0;)
		length += (size_t)got;
	close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
	return length ? host->fail(host, ENODEV, "%s", complaint) : 0;
}

static int prepare(const struct gpuprof_host *host, const struct gpuprof_launch *launch)
{
	const char *probe = launch->locate(launch, PROBE_FILE);

	if (!probe)
		return -ENOENT;
	if (host->number(host, "preload"))
		launch->preload(launch, probe);
	launch->append(launch, "OPENCL_LAYERS", probe);
	return host->text(host, "platform") || host->text(host, "device") ? check_choices(host) : 0;
}

static const struct gpuprof_option options[] = {
	{"platform", GPUPROF_OPTION_TEXT, NULL,
	 "record commands only on these platforms: indexes or parts of names, joined by commas",
	 NULL},
	{"device", GPUPROF_OPTION_TEXT, NULL,
	 "record commands only on these devices; an index counts within its platform", NULL},
	{"preload", GPUPROF_OPTION_BOOL, "yes",
	 "no gets in as a layer alone, which some loaders ignore", NULL},
	{"event_cost", GPUPROF_OPTION_TIME, NULL,
	 "what the runtime spends on an event, for --budget; by default 8us, or 100ns on a CPU",
	 NULL},
};

static const struct gpuprof_backend backend = {
	.size = sizeof(backend),
	.flags = GPUPROF_BACKEND_BUDGET,
	.check = check,
	.prepare = prepare,
	.list_devices = survey_devices,
	.doctor = survey_health,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = BACKEND,
	.summary = "every OpenCL call, and every command on the device",
	GPUPROF_OPTIONS(options),
	.backend = &backend,
};
