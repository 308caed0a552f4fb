/* The main loop of a run: packs the spool until the program ends. */
#include "run/recording.h"

#include "base/file.h"
#include "base/log.h"
#include "capture/format/facts.h"
#include "pipeline/range_index.h"
#include "run/budget.h"
#include "run/description.h"
#include "run/descriptors.h"
#include "run/pause.h"
#include "run/running.h"
#include "spool/packer.h"
#include "spool/switches.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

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

/* The run block comes first in the file, and takes the place of an earlier one. */
static int write_run_block(struct recording *recording)
{
	writer_seek(recording->writer, sizeof(struct preamble));

	const int status = writer_facts(
		recording->writer, &(struct block_header){.type = BLOCK_RUN}, &recording->facts);

	return status ? log_error("cannot write %s: %s", recording->file.path, strerror(-status))
		      : 0;
}

/* It names the spool before that exists, so that no kill leaves one which `pack` cannot find. */
static int begin_capture(struct recording *recording)
{
	if (spool_folder_name(&recording->spool, file_temporary_folder()) < 0 ||
	    capture_file_create(&recording->file, recording->plan->capture_path) < 0)
		return -1;
	recording->writer = writer_new(recording->file.fd);
	describe_set_up(recording);
	return write_run_block(recording);
}

static void do_nothing(int number)
{
}

static bool has_gaps(const struct recording_plan *plan)
{
	return plan->paused || plan->times.delay_ns || plan->times.duration_ns || plan->budget_ppm;
}

static int set_up(struct recording *recording)
{
	const struct recording_plan *plan = recording->plan;

	recording->executable = plan->command ? program_find(plan->command[0]) : NULL;
	if (plan->command && !recording->executable)
		return cannot_execute(plan->command[0], errno);
	/* A write past a file-size limit is to fail. Unlike SIG_IGN, a handler ends at exec. */
	if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
		signal(SIGXFSZ, SIG_IGN);
	/* First, so that a script may signal us, or end the process, once it sees the capture. */
	if ((!plan->command && stop_condition_begin(&recording->stop, plan->pid)) ||
	    begin_capture(recording) ||
	    spool_folder_create(&recording->spool, plan->backends, plan->stacks, plan->paused) ||
	    environment_prepare(&recording->environment, plan->recorder, recording->spool.path,
				plan->command ? plan->backends : NULL, has_gaps(plan)) ||
	    (plan->command && hold_program(recording)))
		return EXIT_OWN_FAILURE;
	/* After the fork, so that the program inherits none of this. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (plan->command)
		descriptors_let_go(plan->report_paths);
	else
		stop_condition_wake(recording->spool.session);
	if (plan->pause_signal)
		pause_listen(plan->pause_signal, &recording->spool);
	budget_apply(recording->spool.session, plan->budget_ppm);
	return 0;
}

static int start_samplers(struct recording *recording)
{
	const struct recording_plan *plan = recording->plan;
	struct samplers *samplers = &recording->samplers;

	samplers->session = recording->spool.session;
	if (samplers_start(samplers, plan->backends, &recording->environment.for_samplers,
			   plan->command ? recording->program.pid : plan->pid) < 0)
		return -1;
	if (plan->command || samplers_working(samplers))
		return 0;
	vec_each (warning, &samplers->warnings)
		log_error("%s", *warning);
	return -1;
}

/* A run that cannot be found is still worth recording. */
static void announce(const struct recording *recording)
{
	byte_vec facts = {0};

	describe_running(recording, &facts);

	const int status = running_announce(recording->spool.path, &facts);

	if (status)
		log_warning("other commands will not find this run: cannot write in %s: %s",
			    recording->spool.path, strerror(-status));
	vec_free(&facts);
}

static int start(struct recording *recording)
{
	const struct recording_plan *plan = recording->plan;

	/* If we fail, the child that is held ends when we do. */
	if (start_samplers(recording) < 0)
		return EXIT_OWN_FAILURE;
	if (plan->times.delay_ns)
		pause_switch(recording->spool.session, recording->spool.path, SWITCH_PAUSE);
	describe_run(recording);
	if (write_run_block(recording) < 0)
		return EXIT_OWN_FAILURE;
	recording->schedule = schedule_start(plan->times, plan->paused);
	if (!plan->command) {
		recording->stop.deadline_ns = recording->schedule.pause_ns;
		recording->schedule.pause_ns = INT64_MAX;
	}
	announce(recording);
	if (plan->pause_signal && isatty(STDERR_FILENO))
		log_note("kill -s %d %d pauses and resumes recording", plan->pause_signal,
			 getpid());
	if (!plan->command && !plan->times.duration_ns && !plan->pid && isatty(STDERR_FILENO))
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
	return recording->plan->command ? INT64_MAX : stop_condition_left_ns(&recording->stop);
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

		const int64_t due_ns = schedule_tend(&recording->schedule, &recording->spool);

		session_wait(session, heard, MIN(left_ns, due_ns));
	}
	recording->end_ns = recording->program.ended ? recording->program.end_ns : clock_ns();
}

/* Returns 0, or -1 after saying why the capture is unfinished. */
static int end_capture(struct recording *recording, const struct packer_result *packed)
{
	if (packed->error)
		return log_error(
			"cannot read all of the spool: %s; it is kept in %s, where `gpuprof "
			"report` finds it",
			strerror(packed->error), recording->spool.path);
	describe_ending(recording, &packed->pids);
	switches_describe(&recording->facts, recording->spool.path, recording->spool.session,
			  packed->kept);

	const int status = writer_facts(
		recording->writer, &(struct block_header){.type = BLOCK_END}, &recording->facts);

	if (status)
		return log_error("cannot write %s: %s; the rest of the run is kept in %s, where "
				 "`gpuprof report` finds it",
				 recording->file.path, strerror(-status), recording->spool.path);
	return 0;
}

static void record(struct recording *recording, struct recording_result *result)
{
	const struct program *program = &recording->program;
	struct packer *packer =
		packer_new(recording->spool.path, recording->spool.session, recording->writer);

	packer_limit(packer, recording->plan->limits, recording->file.path, recording->file.fd);
	follow(recording, packer);
	samplers_stop(&recording->samplers);
	recording->descendants = reap(recording) && recording->plan->command;

	const struct program_ending ending = {program->pid, WIFEXITED(program->wait_status)};
	char *refuge = xprintf("%s.gpuprof", recording->spool.path);

	recording->keeps_spool =
		end_capture(recording, packer_finish(packer, recording->end_ns, ending)) < 0;
	packer_free(packer);
	if (capture_file_restore(&recording->file, refuge) == 0)
		result->capture_path = xstrdup(recording->file.path);
	if (result->capture_path && !recording->keeps_spool)
		range_index_save(recording->file.path, recording->plan->limits.max_size);
	else
		result->failure = EXIT_OWN_FAILURE;
	free(refuge);
}

struct retention_limits recording_limits_of(const struct section *core)
{
	return (struct retention_limits){(uint64_t)section_value(core, "max_size")->number,
					 section_value(core, "keep_last")->number};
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
		capture_file_commit(&recording.file);
		for (const struct companion *other = plan->companions; other; other = other->next)
			companion_tell_start(other, recording.file.path,
					     facts_number(&recording.facts, "start_ns", 0));
		record(&recording, &result);
		result.descendants = recording.descendants;
		result.wait_status = recording.program.wait_status;
	}
	pause_forget();
	program_forget(plan->pause_signal);
	stop_condition_end(&recording.stop, plan->pause_signal);
	/* In this order, since removing a folder takes a descriptor, and there may be no other. */
	capture_file_close(&recording.file);
	spool_folder_close(&recording.spool, recording.keeps_spool);
	writer_free(recording.writer);
	samplers_free(&recording.samplers);
	environment_free(&recording.environment);
	vec_free(&recording.facts);
	free(recording.executable);
	return result;
}
