#include "run/recording.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "capture/facts.h"
#include "capture/packer.h"
#include "config.h"
#include "run/capture_file.h"
#include "run/environment.h"
#include "run/program.h"
#include "run/samplers.h"
#include "run/session.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

struct recording {
	const struct recording_plan *plan;
	char *executable;
	struct spool_folder spool;
	struct environment environment;
	struct capture_file file;
	struct program program;
	struct samplers samplers;
	struct writer *writer;
	byte_vec facts;
	bool descendants;
};

static int cannot_execute(const char *name, int error)
{
	log_error("cannot run %s: %s", name, strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

static int set_up(struct recording *recording)
{
	const struct recording_plan *plan = recording->plan;

	recording->executable = program_find(plan->command[0]);
	if (!recording->executable)
		return cannot_execute(plan->command[0], errno);
	if (spool_folder_create(&recording->spool, file_temporary_folder(), plan->backends,
				plan->paused) ||
	    environment_prepare(&recording->environment, plan->recorder, recording->spool.path,
				plan->backends) ||
	    capture_file_create(&recording->file, plan->capture_path))
		return EXIT_OWN_FAILURE;

	const int status = program_hold(&recording->program, plan->command,
					&recording->environment.changes, recording->spool.session);

	if (status) {
		log_error("cannot start a process: %s", strerror(-status));
		return EXIT_OWN_FAILURE;
	}
	/* After the fork, so that the program inherits none of this. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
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

	facts_add(facts, "id", "%016" PRIx64, recording->spool.session->run_id);
	facts_add(facts, "version", PACKAGE_VERSION);
	facts_add(facts, "spool", "%s", recording->spool.path);
	facts_add(facts, "host", "%s", host);
	facts_add(facts, "boot", "%s", boot);
	if (job_rank() >= 0)
		facts_add(facts, "rank", "%d", job_rank());
	for (char *const *argument = recording->plan->command; *argument; argument++)
		facts_add(facts, "argument", "%s", *argument);
	vec_each (plugin, recording->plan->backends)
		facts_add(facts, "backend", "%s", (*plugin)->name);
	facts_add(facts, "start_ns", "%" PRId64, clock_ns());
	facts_add(facts, "wall_clock_ns", "%" PRId64, clock_read(CLOCK_REALTIME));
	free(boot);
	free(host);
}

static int start(struct recording *recording)
{
	/* If we fail, the child that is held ends when we do. */
	if (samplers_start(&recording->samplers, recording->plan->backends,
			   &recording->environment.for_samplers, recording->program.pid) < 0)
		return EXIT_OWN_FAILURE;
	recording->writer = writer_new(recording->file.fd);
	describe_run(recording);

	const int status = write_facts(recording, BLOCK_RUN);

	if (status) {
		log_error("cannot write %s: %s", recording->file.path, strerror(-status));
		return EXIT_OWN_FAILURE;
	}

	const int error = program_release(&recording->program);

	return error ? cannot_execute(recording->plan->command[0], error) : 0;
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

static void follow(struct recording *recording, struct packer *packer)
{
	struct session *session = recording->spool.session;

	/* A batch process does not take the processor from the thread that wakes it. */
	if (sched_getscheduler(0) == SCHED_OTHER)
		sched_setscheduler(0, SCHED_BATCH, &(const struct sched_param){0});
	for (;;) {
		const uint32_t heard = session->bell;

		if (!reap(recording) || recording->program.ended)
			return;
		packer_poll(packer);
		session_wait(session, heard);
	}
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
	if (plan->paused)
		return xstrdup(
			"the run started paused, and nothing happened after a gpuprof_resume()");
	if (!plan->backends->count)
		return xstrdup("no backend was in use; `gpuprof list` says why");
	vec_each (plugin, plan->backends)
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

static void describe_ending(struct recording *recording, const struct map *pids)
{
	const struct program *program = &recording->program;
	const uint32_t unrecorded = recording->spool.session->failed;
	byte_vec *facts = &recording->facts;

	facts_add(facts, "end_ns", "%" PRId64, program->end_ns);
	if (WIFSIGNALED(program->wait_status))
		facts_add(facts, "signal", "%d", WTERMSIG(program->wait_status));
	else
		facts_add(facts, "exit_code", "%d", WEXITSTATUS(program->wait_status));
	if (only_samplers_recorded(recording, pids)) {
		char *reason = explain_silence(recording);

		facts_add(facts, "warning", "nothing was recorded%s: %s",
			  pids->values.count ? " inside the program" : "", reason);
		free(reason);
	}
	if (unrecorded) {
		facts_add(facts, "unrecorded", "%u", unrecorded);
		facts_add(facts, "warning",
			  "processes with records missing for want of a spool: %u", unrecorded);
	}
	if (recording->descendants)
		facts_add(facts, "warning", DESCENDANTS_WARNING);
	vec_each (warning, &recording->samplers.warnings)
		facts_add(facts, "warning", "%s", *warning);
}

static int record(struct recording *recording)
{
	struct packer *packer =
		packer_new(recording->spool.path, recording->spool.session, recording->writer);

	follow(recording, packer);
	samplers_stop(&recording->samplers);

	recording->descendants = reap(recording);
	describe_ending(recording, packer_finish(packer, recording->program.end_ns));
	packer_free(packer);

	const int status = write_facts(recording, BLOCK_END);

	if (!status)
		return capture_file_restore(&recording->file) < 0 ? EXIT_OWN_FAILURE : 0;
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
	program_forget();
	spool_folder_close(&recording.spool, result.ran && writer_status(recording.writer));
	capture_file_close(&recording.file);
	writer_free(recording.writer);
	samplers_free(&recording.samplers);
	environment_free(&recording.environment);
	vec_free(&recording.facts);
	free(recording.executable);
	return result;
}
