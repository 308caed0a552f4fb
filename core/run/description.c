/* Writes the facts of a run: what ran, where, and how it ended. */
#include "run/description.h"

#include "base/file.h"
#include "capture/format/facts.h"
#include "config.h"
#include "guest/launchers.h"
#include "host/text.h"
#include "run/budget.h"
#include "run/job.h"
#include "run/pause.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

/* So that a report on another machine can tell which analysers it lacks. */
static void describe_analysers(byte_vec *facts, const plugin_vec *plugins)
{
	vec_each (plugin, plugins) {
		const char *const *category = (*plugin)->analyser.categories;

		if (!plugin_is(*plugin, KIND_ANALYSER))
			continue;
		if (!category)
			facts_add(facts, "analyser", "%s", (*plugin)->name);
		for (; category && *category; category++)
			facts_add(facts, "analyser", "%s %s", (*plugin)->name, *category);
	}
}

static void describe_spool(struct recording *recording)
{
	byte_vec *facts = &recording->facts;

	facts->count = 0;
	facts_add(facts, "id", "%016" PRIx64, recording->spool.run_id);
	facts_add(facts, "version", PACKAGE_VERSION);
	facts_add(facts, "spool", "%s", recording->spool.path);
}

void describe_set_up(struct recording *recording)
{
	describe_spool(recording);
	facts_add(&recording->facts, "starting", "1");
	facts_add_start(&recording->facts);
}

void describe_run(struct recording *recording)
{
	byte_vec *facts = &recording->facts;
	char *host = host_name(), *boot = file_first_line("/proc/sys/kernel/random/boot_id");
	const struct job job = job_find();

	describe_spool(recording);
	facts_add(facts, "host", "%s", host);
	facts_add(facts, "boot", "%s", boot);
	if (job.rank >= 0) {
		facts_add(facts, "launcher", "%s", launcher_name(job.launcher));
		facts_add(facts, "rank", "%d", job.rank);
	}
	if (job.size)
		facts_add(facts, "ranks", "%d", job.size);
	vec_each (word, &recording->stop.command)
		facts_add(facts, "argument", "%s", *word);
	for (char *const *word = recording->plan->command; word && *word; word++)
		facts_add(facts, "argument", "%s", *word);
	vec_each (plugin, recording->plan->backends)
		facts_add(facts, "backend", "%s", (*plugin)->name);
	vec_each (sampler, &recording->samplers.all)
		facts_add(facts, "sampler", "%d", sampler->pid);
	describe_analysers(facts, recording->plan->plugins);
	budget_describe_start(facts, recording->spool.session, &recording->environment.probed);
	facts_add_start(facts);
	free(boot);
	free(host);
}

void describe_running(const struct recording *recording, byte_vec *facts)
{
	const struct recording_plan *plan = recording->plan;
	char *capture = path_absolute(NULL, recording->file.path);

	facts_add(facts, "pid", "%d", getpid());
	facts_add(facts, "program", "%d", plan->command ? recording->program.pid : plan->pid);
	facts_add(facts, "capture", "%s", capture);
	facts_add(facts, "keep_last_ns", "%" PRId64, plan->limits.keep_last_ns);
	facts_add(facts, "max_size", "%" PRIu64, plan->limits.max_size);
	facts_add(facts, "delay_ns", "%" PRId64, plan->times.delay_ns);
	facts_add(facts, "duration_ns", "%" PRId64, plan->times.duration_ns);
	bytes_add(facts, recording->facts.at, recording->facts.count);
	free(capture);
}

static char *explain_silence(const struct recording *recording)
{
	const struct recording_plan *plan = recording->plan;
	const char *obstacle = program_preload_obstacle(recording->executable);
	string_vec names = {0};

	if (obstacle)
		return xprintf("%s %s, so no probe can be loaded into it", plan->command[0],
			       obstacle);
	if (recording->spool.session->failed)
		return xstrdup("no spool could be created");
	if (recording->spool.session->growth_failure)
		return xprintf("the spool in %s could not grow: %s", file_temporary_folder(),
			       strerror(recording->spool.session->growth_failure));
	if (recording->program.uid != getuid())
		return xprintf(
			"the program ran as another user (uid %u), who cannot open the spool; "
			"start gpuprof as that user",
			recording->program.uid);
	if (recording->schedule.resume_ns != INT64_MAX && recording->spool.session->switches <= 2 &&
	    pause_is_on(recording->spool.session))
		return xstrdup("the program ended before the delay was over");
	if (pause_is_on(recording->spool.session) || plan->times.delay_ns)
		return xstrdup(
			"recording was paused for part of the run, and the program did nothing "
			"that is traced in the rest");
	if (plan->paused && !recording->spool.session->switches)
		return xstrdup(
			"the run started paused, and nothing happened after a gpuprof_resume()");
	if (!plan->backends->count)
		return xstrdup("no backend was in use; `gpuprof list` says why");
	if (!recording->environment.probed.count)
		return xstrdup("no sampler wrote a sample, and no backend in use has a probe");
	vec_each (plugin, &recording->environment.probed)
		strings_add(&names, xstrdup((*plugin)->name));

	char *backends = text_join((const char *const *)names.at, ", ");
	char *reason = xprintf("the program made no call that a backend (%s) traces, or made them "
			       "where no probe gets in: as another user (su), under a cleared "
			       "environment (env -i, "
			       "sudo), behind another tool's preload, "
			       "or in a container or server that it did not start itself",
			       backends);

	free(backends);
	strings_free(&names);
	return reason;
}

static bool only_samplers_recorded(const struct recording *recording, const struct map *pids)
{
	size_t others = pids->values.count;

	vec_each (sampler, &recording->samplers.all)
		others -= map_find(pids, &sampler->pid, sizeof(sampler->pid)) != NULL;
	return !others;
}

static void describe_program_ending(struct recording *recording, const struct map *pids)
{
	const struct program *program = &recording->program;
	byte_vec *facts = &recording->facts;

	budget_describe_end(facts, recording->spool.session);
	if (WIFSIGNALED(program->wait_status))
		facts_add(facts, "signal", "%d", WTERMSIG(program->wait_status));
	else
		facts_add(facts, "exit_code", "%d", WEXITSTATUS(program->wait_status));
	if (!pids->values.count ||
	    (recording->environment.probed.count && only_samplers_recorded(recording, pids))) {
		char *reason = explain_silence(recording);

		facts_add(facts, "warning", "nothing was recorded%s: %s",
			  pids->values.count ? " inside the program" : "", reason);
		free(reason);
	}
}

static void describe_losses(byte_vec *facts, const struct session *session)
{
	const uint32_t unrecorded = session->failed;

	if (unrecorded) {
		facts_add(facts, "unrecorded", "%u", unrecorded);
		facts_add(facts, "warning",
			  "processes with records missing for want of a spool: %u (%s)", unrecorded,
			  strerror(session->failure));
	}
	if (session->lost_records || session->lost_messages)
		facts_add(facts, "lost", "%" PRIu64 " %" PRIu64 " no_spool", session->lost_records,
			  session->lost_messages);
}

void describe_session(byte_vec *facts, const struct session *session)
{
	budget_describe_end(facts, session);
	describe_losses(facts, session);
}

void describe_ending(struct recording *recording, const struct map *pids)
{
	byte_vec *facts = &recording->facts;

	facts_add(facts, "end_ns", "%" PRId64, recording->end_ns);
	if (recording->plan->command)
		describe_program_ending(recording, pids);
	else if (!pids->values.count)
		facts_add(facts, "warning", "nothing was recorded: no sampler wrote a sample");
	describe_losses(facts, recording->spool.session);
	if (recording->descendants)
		facts_add(facts, "warning", DESCENDANTS_WARNING);
	vec_each (warning, &recording->samplers.warnings)
		facts_add(facts, "warning", "%s", *warning);
}
