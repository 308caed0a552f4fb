/* Declares the core's settings, reads the configuration, and loads the plugins. */
#include "base/file.h"
#include "cli/cli.h"
#include "host/text.h"
#include "report/builtin.h"
#include "spool/symbols.h"

static const struct gpuprof_option core_options[] = {
	{"plugin_path", GPUPROF_OPTION_PATHS, NULL,
	 "folders searched before the installed one; relative to the INI file", NULL},
	{"backends", GPUPROF_OPTION_TEXT, "auto",
	 "names, none, or auto: every usable backend that only observes (-b)", NULL},
	{"analysers", GPUPROF_OPTION_TEXT, "auto",
	 "names, none, or auto: every plugin that adds tables or findings", NULL},
	{"sinks", GPUPROF_OPTION_TEXT, "text", "the formats to write (-f)", NULL},
	{"capture", GPUPROF_OPTION_FILE, NULL,
	 "the file that run writes, with %p, %h, %r, %t or %u; by default a fresh name (-o)", NULL},
	{"delay", GPUPROF_OPTION_TIME, NULL, "record nothing for this long at first (--delay)",
	 NULL},
	{"duration", GPUPROF_OPTION_TIME, NULL,
	 "how long to record, once recording has begun; the program goes on (--duration)", NULL},
	{"every", GPUPROF_OPTION_TIME, NULL,
	 "write the reports anew for each window of this length, as the run goes (--every)", NULL},
	{"budget", GPUPROF_OPTION_TEXT, NULL,
	 "the most that tracing may slow the program, such as 2%; by default all is traced "
	 "(--budget)",
	 NULL},
	{"stacks", GPUPROF_OPTION_CHOICE, "auto",
	 "which call stacks to take; auto takes Python's and native ones",
	 (const char *const[]){"auto", "python", "native", "all", "no", NULL}},
	{"own_code", GPUPROF_OPTION_PATHS, NULL,
	 "the folders and files of your own code; by default, all but installed packages", NULL},
	{"source_text", GPUPROF_OPTION_BOOL, "yes",
	 "keep the text of your own lines that stacks hold in the capture", NULL},
	{"pause_signal", GPUPROF_OPTION_TEXT, NULL,
	 "a signal, such as USR2, that pauses and resumes recording when gpuprof gets it", NULL},
	{"max_size", GPUPROF_OPTION_SIZE, NULL,
	 "stop recording when the capture is this large, and count the rest", NULL},
	{"keep_last", GPUPROF_OPTION_TIME, NULL, "keep only this much of the run's end", NULL},
	{"dump_slow", GPUPROF_OPTION_TEXT, NULL,
	 "with keep_last, run saves the time around a step that takes this many times the usual, "
	 "such as 3x",
	 NULL},
	{"max_dumps", GPUPROF_OPTION_NUMBER, "10", "how many captures dump_slow may save", NULL},
	{"max_memory", GPUPROF_OPTION_SIZE, NULL,
	 "the most that a report may use; by default 1G and 128 times the captures' size", NULL},
	{"summaries", GPUPROF_OPTION_CHOICE, "auto",
	 "store a summary for each rank, and report on a job from those; auto does so for a large "
	 "job",
	 (const char *const[]){"auto", "yes", "no", NULL}},
	{"spool_dir", GPUPROF_OPTION_FILE, NULL,
	 "a local folder for the spool and other temporary files; by default TMPDIR", NULL},
	{"fail_above", GPUPROF_OPTION_TEXT, NULL,
	 "diff fails on a regression of more than this, such as 10% (--fail-above)", NULL},
	{"gate", GPUPROF_OPTION_TEXT, NULL,
	 "what diff fails on: kernels (the default), step, or kernels,step (--gate)", NULL},
};

static const struct gpuprof_option pipeline_options[] = {
	{"from", GPUPROF_OPTION_TIME, NULL, "leave out what is before this time (--from)", NULL},
	{"to", GPUPROF_OPTION_TIME, NULL, "leave out this time and what is after it (--to)", NULL},
	{"last", GPUPROF_OPTION_TIME, NULL,
	 "keep only this much before the end, or before `to` (--last)", NULL},
	{"range", GPUPROF_OPTION_TEXT, NULL,
	 "keep only this marked range and the work asked for in it (--range)", NULL},
	{"match", GPUPROF_OPTION_TEXT, NULL, "keep only names that match this glob (--match)",
	 NULL},
	{"iteration", GPUPROF_OPTION_TEXT, NULL,
	 "keep only iteration N, or N-M, of the main loop, from 1 (--iteration)", NULL},
	{"loop", GPUPROF_OPTION_TEXT, NULL,
	 "the range or kernel that each step has once: a name or a glob (--loop)", NULL},
	{"rank", GPUPROF_OPTION_TEXT, NULL, "keep only rank N, or ranks N-M, from 0 (--rank)",
	 NULL},
	{"process", GPUPROF_OPTION_NUMBER, NULL, "keep only the process with this pid (--process)",
	 NULL},
	{"signal", GPUPROF_OPTION_TEXT, NULL,
	 "what the table signals holds: a name or a glob; by default all (--signal)", NULL},
	{"points", GPUPROF_OPTION_NUMBER, NULL,
	 "resample each signal to this many points; by default it is exact (--points)", NULL},
};

static void list_config_files(struct context *context)
{
	const char *xdg = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	strings_add(&context->config_files, xstrdup(context->home.system_config));
	/* Only absolute ones: a file in the current folder must never be read unasked. */
	if (xdg && xdg[0] == '/')
		strings_add(&context->config_files, xprintf("%s/gpuprof/gpuprof.ini", xdg));
	else if (home && home[0] == '/')
		strings_add(&context->config_files,
			    xprintf("%s/.config/gpuprof/gpuprof.ini", home));
}

static int gather_settings(struct context *context)
{
	struct config *config = &context->config;
	int status = 0;

	list_config_files(context);
	vec_each (path, &context->config_files)
		status |= config_read_file(config, *path, true);
	vec_each (path, &context->arguments.files) {
		strings_add(&context->config_files, xstrdup(*path));
		status |= config_read_file(config, *path, false);
	}
	vec_each (assignment, &context->arguments.assignments)
		status |= config_assign(config, *assignment);
	vec_each (flag, &context->arguments.flags.settings)
		config_set(config, flag->section, flag->key, flag->text, flag->origin, NULL);
	return status;
}

static void configure_symbols(const struct context *context)
{
	const struct plugin *plugin = registry_stack_backend(&context->plugins);

	symbols_configure((struct symbol_settings){
		.backend = plugin ? &plugin->backend : NULL,
		.host = plugin ? &plugin->host : NULL,
		.own_code = section_value(context->core, "own_code")->text,
		.source_text = section_value(context->core, "source_text")->number,
	});
}

static int load(struct context *context)
{
	home_find(&context->home);
	if (gather_settings(context) < 0)
		return -1;
	context->core =
		config_add_section(&context->config, "core", core_options, LENGTH(core_options));
	context->pipeline = config_add_section(&context->config, "pipeline", pipeline_options,
					       LENGTH(pipeline_options));
	if (!context->core || !context->pipeline)
		return -1;

	context->reporting = (struct report_settings){
		&context->plugins, context->core, context->pipeline, &context->arguments.formats};
	file_set_temporary_folder(section_value(context->core, "spool_dir")->text);

	const char *search = section_value(context->core, "plugin_path")->text;

	text_split(search ? search : "", ":", &context->plugin_folders);
	strings_add(&context->plugin_folders, xstrdup(context->home.plugins));
	vec_each (folder, &context->plugin_folders)
		registry_scan(&context->plugins, *folder, builtin_table_names());
	configure_symbols(context);
	return registry_configure(&context->plugins, &context->config);
}

int context_load(struct context *context)
{
	if (load(context) == 0)
		return 0;
	return context->config.flag_at_fault ? EXIT_USAGE : EXIT_FAILURE;
}

void context_free(struct context *context)
{
	registry_free(&context->plugins);
	strings_free(&context->config_files);
	strings_free(&context->plugin_folders);
	config_free(&context->config);
	home_free(&context->home);
	arguments_free(&context->arguments);
}
