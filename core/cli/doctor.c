/* `gpuprof doctor`: tries what a run would need, and says what would mend each fault. */
#include "base/file.h"
#include "base/log.h"
#include "cli/cli.h"
#include "config.h"
#include "loader/survey.h"
#include "report/report.h"
#include "run/session.h"

#include <dlfcn.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LITTLE_SPACE_MIB 256

static bool check_recorder(const char *path)
{
	if (!dlopen(path, RTLD_NOW | RTLD_LOCAL))
		return survey_print(GPUPROF_VERDICT_PROBLEM, "recorder: %s; reinstall gpuprof",
				    dlerror());
	return survey_print(GPUPROF_VERDICT_OK, "recorder: %s", path);
}

static bool check_spool(const char *parent)
{
	struct spool_folder folder;
	struct statvfs disk;
	const bool made = spool_folder_name(&folder, parent) == 0 &&
			  spool_folder_create(&folder, &(const plugin_vec){0}, NULL, false) == 0 &&
			  statvfs(folder.path, &disk) == 0;
	const bool tsc = made && folder.session->tsc;

	spool_folder_close(&folder, false);
	if (!made)
		return survey_print(GPUPROF_VERDICT_PROBLEM, "spool: cannot use %s", parent);

	const size_t free_mib = disk.f_bavail * disk.f_frsize >> 20;

	survey_print(free_mib < LITTLE_SPACE_MIB ? GPUPROF_VERDICT_NOTE : GPUPROF_VERDICT_OK,
		     "spool: %s, with %zu MiB free", parent, free_mib);
	return survey_print(
		tsc ? GPUPROF_VERDICT_OK : GPUPROF_VERDICT_NOTE, "clock: %s",
		tsc ? "the time-stamp counter"
		    : "clock_gettime, which adds more to a call than the time-stamp counter");
}

static bool check_core(const struct context *context)
{
	struct report_plan plan = {0};
	plugin_vec backends = {0};
	bool sound = true;

	printf("gpuprof %s, plugin ABI %d.%d\n", PACKAGE_VERSION, GPUPROF_ABI_MAJOR,
	       GPUPROF_ABI_MINOR);
	vec_each (path, &context->config_files) {
		if (access(*path, R_OK) == 0)
			survey_print(GPUPROF_VERDICT_OK, "configuration: %s", *path);
	}
	sound &= check_recorder(context->home.recorder);
	sound &= check_spool(file_temporary_folder());
	vec_each (plugin, &context->plugins) {
		if ((*plugin)->load_problem)
			sound &= survey_print(GPUPROF_VERDICT_PROBLEM, "cannot load %s: %s",
					      (*plugin)->path, (*plugin)->load_problem);
	}
	if (report_plan(&plan, &context->reporting, NULL, 0))
		sound &= survey_print(GPUPROF_VERDICT_PROBLEM,
				      "the report cannot be written as set");
	if (registry_choose_backends(&context->plugins, section_value(context->core, "backends"),
				     &backends) < 0)
		sound &= survey_print(GPUPROF_VERDICT_PROBLEM, "a backend that is set cannot run");
	else if (!backends.count)
		survey_print(GPUPROF_VERDICT_NOTE, "no backend is in use: only marks are recorded");
	vec_free(&backends);
	report_plan_free(&plan);
	return sound;
}

int subcommand_doctor(struct context *context)
{
	if (context->arguments.operand_count) {
		log_error("doctor takes no argument");
		return EXIT_USAGE;
	}

	bool sound = check_core(context);

	vec_each (item, &context->plugins) {
		struct plugin *plugin = *item;

		if (!plugin->descriptor.backend)
			continue;
		printf("[%s]\n", plugin->name);

		const char *obstacle = registry_obstacle(&context->plugins, plugin);

		if (obstacle)
			survey_print(GPUPROF_VERDICT_NOTE, "cannot run: %s", obstacle);
		if (plugin->backend.doctor)
			sound &= survey_run(plugin, plugin->backend.doctor);
		else if (!obstacle)
			survey_print(GPUPROF_VERDICT_OK, "can run");
	}
	return sound ? 0 : EXIT_FAILURE;
}
