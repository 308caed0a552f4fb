#include "run/recording.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "capture/facts.h"
#include "capture/packer.h"
#include "cluster/job.h"
#include "config.h"
#include "pipeline/range_index.h"
#include "run/budget.h"
#include "run/capture_file.h"
#include "run/descriptors.h"
#include "run/environment.h"
#include "run/pause.h"
#include "run/program.h"
#include "run/samplers.h"
#include "run/session.h"
#include "run/vigil.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

struct recording {
	const struct recording_plan *plan;
	char *executable;
	struct spool_folder spool;
	struct environment environment;
	struct capture_file file;
	struct program program;
	struct vigil vigil;
	struct samplers samplers;
	struct writer *writer;
	byte_vec facts;
	int64_t end_ns;
	bool descendants;
};

static int cannot_execute(const char *name, int error)
{
	log_error("cannot run %s: %s", name, strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

static int hold_program(struct recording *recording)
{
	const int status = program_hold(&recording->program, recording->plan->command,
					&recording->environment.changes, recording->spool.session);

	return status ? log_error("cannot start a process: %s", strerror(-status)) : 0;
}

static int set_up(struct recording *recording)
{
	const struct recording_plan *plan = recording->plan;

	recording->executable = plan->command ? program_find(plan->command[0]) : NULL;
	if (plan->command && !recording->executable)
		return cannot_execute(plan->command[0], errno);
	if (spool_folder_create(&recording->spool, file_temporary_folder(), plan->backends,
				plan->paused) ||
	    environment_prepare(&recording->environment, plan->recorder, recording->spool.path,
				plan->command ? plan->backends : NULL) ||
	    (!plan->command &&
	     vigil_begin(&recording->vigil, plan->pid, recording->spool.session)) ||
	    capture_file_create(&recording->file, plan->capture_path) ||
	    (plan->command && hold_program(recording)))
		return EXIT_OWN_FAILURE;
	/* After the fork, so that the program inherits none of this. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (plan->command)
		descriptors_let_go(plan->report_paths);
	if (plan->pause_signal)
		pause_listen(plan->pause_signal, recording->spool.session);
	budget_apply(recording->spool.session, plan->budget_ppm);
	return 0;
}

static int write_facts(struct recording *recording, uint16_t type)
{
	return writer_facts(recording->writer, &(struct block_header){.type = type},
			    &recording->facts);
}

static void describe_run(struct recording *recording)
{
	byte_vec *facts = &recording->facts;
	char *host = host_name(), *boot = file_first_line("/proc/sys/kernel/random/boot_id");
	const struct job job = job_find();
	string_vec watched = {0};

	facts_add(facts, "id", "%016" PRIx64, recording->spool.session->run_id);
	facts_add(facts, "version", PACKAGE_VERSION);
	facts_add(facts, "spool", "%s", recording->spool.path);
	facts_add(facts, "host", "%s", host);
	facts_add(facts, "boot", "%s", boot);
	if (job.rank >= 0)
		facts_add(facts, "rank", "%d", job.rank);
	if (job.size)
		facts_add(facts, "ranks", "%d", job.size);
	if (!recording->plan->command)
		vigil_command(&recording->vigil, &watched);
	for (char *const *argument = watched.count ? watched.at : recording->plan->command;
	     *argument; argument++)
		facts_add(facts, "argument", "%s", *argument);
	vec_each (plugin, recording->plan->backends)
		facts_add(facts, "backend", "%s", (*plugin)->name);
	budget_describe_start(facts, recording->spool.session, &recording->environment.probed);
	facts_add_start(facts);
	strings_free(&watched);
	free(boot);
	free(host);
}

static int start_samplers(struct recording *recording)
{
	const struct recording_plan *plan = recording->plan;
	struct samplers *samplers = &recording->samplers;

	if (samplers_start(samplers, plan->backends, &recording->environment.for_samplers,
			   plan->command ? recording->program.pid : plan->pid) < 0)
		return -1;
	if (plan->command || samplers_working(samplers))
		return 0;
	vec_each (warning, &samplers->warnings)
		log_error("%s", *warning);
	return -1;
}

static int start(struct recording *recording)
{
	const struct recording_plan *plan = recording->plan;

	/* If we fail, the child that is held ends when we do. */
	if (start_samplers(recording) < 0)
		return EXIT_OWN_FAILURE;
	recording->writer = writer_new(recording->file.fd);
	describe_run(recording);

	const int status = write_facts(recording, BLOCK_RUN);

	if (status) {
		log_error("cannot write %s: %s", recording->file.path, strerror(-status));
		return EXIT_OWN_FAILURE;
	}
	if (plan->duration_ns)
		recording->vigil.deadline_ns = clock_ns() + plan->duration_ns;
	if (plan->pause_signal && isatty(STDERR_FILENO))
		log_note("kill -s %d %d pauses and resumes recording", plan->pause_signal,
			 getpid());
	if (!plan->command && !plan->duration_ns && !plan->pid && isatty(STDERR_FILENO))
		log_note("recording; Ctrl-C ends it");

	const int error = plan->command ? program_release(&recording->program) : 0;

	return error ? cannot_execute(plan->command[0], error) : 0;
}

/* Returns whether any child is left. */
static bool reap(struct recording *recording)
{
	int wait_status = 0;
	pid_t pid = 0;

	while ((pid = program_reap(&recording->program, &wait_status)) > 0)
		samplers_reaped(&recording->samplers, pid, wait_status);
	return pid == 0;
}

/* 0 when the run is over. */
static int64_t time_left_ns(struct recording *recording)
{
	if (!reap(recording) || recording->program.ended)
		return 0;
	return recording->plan->command ? INT64_MAX : vigil_left_ns(&recording->vigil);
}

static void follow(struct recording *recording, struct packer *packer)
{
	struct session *session = recording->spool.session;

	/* A batch process does not take the processor from the thread that wakes it. */
	if (sched_getscheduler(0) == SCHED_OTHER)
		sched_setscheduler(0, SCHED_BATCH, &(const struct sched_param){0});
	for (;;) {
		const uint32_t heard = session->bell;
		const int64_t left_ns = time_left_ns(recording);

		if (!left_ns)
			break;
		packer_poll(packer);
		session_wait(session, heard, left_ns);
	}
	recording->end_ns = recording->program.ended ? recording->program.end_ns : clock_ns();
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
			       "where no probe gets in: under a cleared environment (env -i, "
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

static void describe_ending(struct recording *recording, const struct map *pids)
{
	const struct session *session = recording->spool.session;
	const uint32_t unrecorded = session->failed;
	byte_vec *facts = &recording->facts;

	facts_add(facts, "end_ns", "%" PRId64, recording->end_ns);
	if (recording->plan->command)
		describe_program_ending(recording, pids);
	else if (!pids->values.count)
		facts_add(facts, "warning", "nothing was recorded: no sampler wrote a sample");
	if (unrecorded) {
		facts_add(facts, "unrecorded", "%u", unrecorded);
		facts_add(facts, "warning",
			  "processes with records missing for want of a spool: %u (%s)", unrecorded,
			  strerror(session->failure));
	}
	if (session->lost_records || session->lost_messages)
		facts_add(facts, "lost", "%" PRIu64 " %" PRIu64 " no_spool", session->lost_records,
			  session->lost_messages);
	if (recording->descendants)
		facts_add(facts, "warning", DESCENDANTS_WARNING);
	vec_each (warning, &recording->samplers.warnings)
		facts_add(facts, "warning", "%s", *warning);
}

static int record(struct recording *recording)
{
	struct packer *packer =
		packer_new(recording->spool.path, recording->spool.session, recording->writer);

	packer_limit(packer, recording->plan->limits, recording->file.path, recording->file.fd);
	follow(recording, packer);
	samplers_stop(&recording->samplers);

	recording->descendants = reap(recording) && recording->plan->command;
	describe_ending(recording, packer_finish(packer, recording->end_ns));
	packer_free(packer);

	const int status = write_facts(recording, BLOCK_END);

	if (!status) {
		if (capture_file_restore(&recording->file) < 0)
			return EXIT_OWN_FAILURE;
		range_index_save(recording->file.path, recording->plan->limits.max_size);
		return 0;
	}
	log_error("cannot write %s: %s; the rest of the run is kept in %s, where `gpuprof report` "
		  "finds it",
		  recording->file.path, strerror(-status), recording->spool.path);
	return EXIT_OWN_FAILURE;
}

struct recording_result recording_run(const struct recording_plan *plan)
{
	struct recording recording = {.plan = plan, .file.fd = -1};
	struct recording_result result = {.failure = set_up(&recording)};

	if (!result.failure)
		result.failure = start(&recording);
	if (result.failure) {
		samplers_stop(&recording.samplers);
		capture_file_undo(&recording.file);
	} else {
		result.ran = true;
		result.failure = record(&recording);
		result.descendants = recording.descendants;
		result.wait_status = recording.program.wait_status;
	}
	pause_forget();
	program_forget(plan->pause_signal);
	vigil_end(&recording.vigil, plan->pause_signal);
	spool_folder_close(&recording.spool, result.ran && writer_status(recording.writer));
	capture_file_close(&recording.file);
	writer_free(recording.writer);
	samplers_free(&recording.samplers);
	environment_free(&recording.environment);
	vec_free(&recording.facts);
	free(recording.executable);
	return result;
}
