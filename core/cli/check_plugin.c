/* `gpuprof check-plugin`. */
#include "base/file.h"
#include "base/log.h"
#include "cli/cli.h"
#include "kit/descriptor.h"
#include "kit/trial.h"
#include "report/builtin.h"

#include <errno.h>

static void try_loading(const struct subject *subject)
{
	const struct plugin *plugin = plugin_load(subject->path, builtin_table_names());

	if (plugin->load_problem)
		trial_says(GPUPROF_VERDICT_PROBLEM, "%s", plugin->load_problem);
	else
		trial_says(GPUPROF_VERDICT_OK, "'%s', built for ABI %u.%u", plugin->name,
			   plugin->descriptor.abi_major, plugin->descriptor.abi_minor);
	trial_judge_leftovers();
}

static bool passes(const struct trial *trial, const struct subject *subject)
{
	return trial_hold(trial, subject) != GPUPROF_VERDICT_PROBLEM;
}

static bool all_pass(const struct trial *trials, const struct subject *subject)
{
	bool sound = true;

	for (; trials->run; trials++)
		sound &= passes(trials, subject);
	return sound;
}

static bool try_backend(const struct subject *subject)
{
	const uint32_t verdict = trial_hold(&check_trial, subject);
	const bool ran = verdict != GPUPROF_VERDICT_OK || passes(&run_trial, subject);

	return all_pass(survey_trials, subject) && ran && verdict != GPUPROF_VERDICT_PROBLEM;
}

static int conclude(bool sound)
{
	puts(sound ? "It keeps the contract." : "It does not keep the contract.");
	return sound ? 0 : EXIT_FAILURE;
}

static int examine(struct context *context, struct subject *subject)
{
	static const struct trial loading = {"loading", try_loading};

	if (!passes(&loading, subject))
		return conclude(false);
	/* As the first, it hides any other of its name. */
	subject->plugin = *vec_add(&context->plugins) =
		plugin_load(subject->path, builtin_table_names());

	if (!kit_review_descriptor(subject->plugin))
		return conclude(false);

	const int status = context_load(context);
	bool sound = true;

	if (status)
		return status;
	subject->recorder = context->home.recorder;
	if (subject->plugin->descriptor.backend)
		sound &= try_backend(subject);
	if (subject->plugin->descriptor.sink)
		sound &= all_pass(sink_trials, subject);
	if (subject->plugin->descriptor.analyser)
		sound &= all_pass(analyser_trials, subject);
	if (subject->plugin->descriptor.importer)
		sound &= all_pass(importer_trials, subject);
	return conclude(sound);
}

int subcommand_check_plugin(struct context *context)
{
	char *const *words = context->arguments.operands;

	if (!words[0]) {
		log_error("check-plugin needs a plugin: gpuprof check-plugin NAME.so [PROGRAM "
			  "[ARG]...]");
		return EXIT_USAGE;
	}

	char *path = path_absolute(NULL, words[0]);
	char *folder = xprintf("%s/gpuprof-check-XXXXXX", file_temporary_folder());
	char *const *program = words + 1 + (words[1] && strcmp(words[1], "--") == 0);
	struct subject subject = {&context->plugins,	     NULL,  path, NULL,
				  *program ? program : NULL, folder};
	int status = EXIT_FAILURE;

	if (mkdtemp(folder)) {
		printf("%s\n", words[0]);
		status = examine(context, &subject);
		file_remove_tree(folder);
	} else {
		log_error("cannot create %s: %s", folder, strerror(errno));
	}
	free(folder);
	free(path);
	return status;
}
