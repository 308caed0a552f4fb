/* Judges the step, and finds a new run that crashed or ended early. */
#include "analysis/diff/gate.h"

#include "capture/format/facts.h"
#include "host/units.h"

#include <inttypes.h>
#include <signal.h>

/* Finding a loop can miss a step or two at its ends. */
#define FEWER 0.9
#define MISCOUNT 2
/* A step with this much more work on the device is another step, such as a larger batch. */
#define OTHER_STEP 1.25
#define STANDARD_ERRORS 2
#define LEAST_CHANGE 0.02
#define SHELL_SIGNAL_BASE 128
#define TIMEOUT_STATUS 124

const char *const gate_part_names[] = {"kernels", "step", NULL};

struct reading {
	const struct gpuprof_table *table;
	struct course *course;
};

static struct gpuprof_cell cell_of(const struct reading *reading, const struct gpuprof_cell *row,
				   const char *column)
{
	const struct gpuprof_cell *cell = &row[table_column(reading->table, column)];

	return cell->present ? *cell : (struct gpuprof_cell){0};
}

static int take_loop(void *context, const struct gpuprof_cell *row)
{
	const struct reading *reading = context;
	struct course *course = reading->course;

	course->steps = (double)cell_of(reading, row, "count").as.integer;
	course->period_ns = (double)cell_of(reading, row, "period_ns").as.integer;
	course->steady_ns = (double)cell_of(reading, row, "steady_ns").as.integer;
	course->spread = cell_of(reading, row, "spread").as.real;
	course->busy_ns = (double)cell_of(reading, row, "busy_ns").as.integer;
	course->knows_busy = cell_of(reading, row, "busy_ns").present;
	course->start_ns = cell_of(reading, row, "start_ns").as.integer;
	course->end_ns = cell_of(reading, row, "end_ns").as.integer;
	return 0;
}

static int take_collective(void *context, const struct gpuprof_cell *row)
{
	const struct reading *reading = context;
	const struct gpuprof_cell exposed = cell_of(reading, row, "exposed_ns");
	double *sum = &reading->course->exposed_ns;

	if (exposed.present)
		*sum = (isnan(*sum) ? 0 : *sum) + (double)exposed.as.integer;
	return 0;
}

/* A stall that every Nth step has is the program's, and others may be the machine's. */
static int take_recurring(void *context, const struct gpuprof_cell *row)
{
	const struct reading *reading = context;
	struct course *course = reading->course;

	if ((double)cell_of(reading, row, "excess_ns").as.integer * 2 > course->period_ns)
		course->period_ns = course->steady_ns;
	return 0;
}

/* Those of this finding are too long for that, whatever their intervals. */
static int take_finding(void *context, const struct gpuprof_cell *row)
{
	const struct reading *reading = context;

	if (strcmp(cell_of(reading, row, "id").as.text, "periodic-stall") == 0)
		reading->course->period_ns = reading->course->steady_ns;
	return 0;
}

struct course course_read(const struct analysis *analysis)
{
	struct course course = {analysis, .exposed_ns = NAN};
	struct reading reading = {analysis_table(analysis, "iterations"), &course};

	analysis_rows(analysis, reading.table, take_loop, &reading);
	reading.table = analysis_table(analysis, "collectives");
	analysis_rows(analysis, reading.table, take_collective, &reading);
	reading.table = analysis_table(analysis, "iterations_recurring");
	analysis_rows(analysis, reading.table, take_recurring, &reading);
	reading.table = analysis_table(analysis, "findings");
	analysis_rows(analysis, reading.table, take_finding, &reading);
	return course;
}

bool course_is_whole(const struct course *course)
{
	const struct pipeline *pipeline = course->analysis->pipeline;

	return !pipeline->cut.from_ns && pipeline->cut.to_ns == INT64_MAX &&
	       pipeline->source->wall_ns == pipeline->source->run_ns;
}

static const byte_vec *facts_of(const struct course *course)
{
	return &course->analysis->pipeline->source->captures.at[0]->facts;
}

/* The program itself may be another build, at another path. */
static bool have_same_arguments(const byte_vec *old, const byte_vec *new)
{
	const char *before = facts_next(old, "argument", NULL);
	const char *after = facts_next(new, "argument", NULL);

	while (before && after) {
		before = facts_next(old, "argument", before);
		after = facts_next(new, "argument", after);
		if (before && after && strcmp(before, after) != 0)
			return false;
	}
	return !before && !after;
}

/* Another tool's trace has as many steps as its profiler was told to keep. */
static bool is_imported(const struct course *course)
{
	return capture_is_imported(course->analysis->pipeline->source->captures.at[0]);
}

bool gate_has_fewer_steps(const struct course courses[2])
{
	const struct course *old = &courses[OLD], *new = &courses[NEW];

	return new->steps < MIN(FEWER * old->steps, old->steps - MISCOUNT) &&
	       course_is_whole(old) && course_is_whole(new) && !is_imported(old) &&
	       !is_imported(new) && have_same_arguments(facts_of(old), facts_of(new));
}

static bool ended_early(const struct course courses[2])
{
	const struct course *old = &courses[OLD], *new = &courses[NEW];

	if (!gate_has_fewer_steps(courses))
		return false;
	if (!new->steps)
		return new->commands &&new->commands < old->commands / 2 &&
		       new->device_ns < old->device_ns / 2;
	return new->commands < FEWER * old->commands &&new->busy_ns <=
	       OTHER_STEP * old->busy_ns &&new->steps *new->period_ns <
	       FEWER * old->steps * old->period_ns;
}

/* As a shell gives it. */
static int64_t status_of(const byte_vec *facts)
{
	const int64_t signal = facts_number(facts, "signal", 0);

	return signal ? SHELL_SIGNAL_BASE + signal : facts_number(facts, "exit_code", 0);
}

/* A server has no other end. */
static bool were_both_stopped(const struct course courses[2])
{
	const int64_t status = status_of(facts_of(&courses[NEW]));

	return status == status_of(facts_of(&courses[OLD])) &&
	       (status == SHELL_SIGNAL_BASE + SIGINT || status == SHELL_SIGNAL_BASE + SIGTERM ||
		status == TIMEOUT_STATUS);
}

char *gate_bad_ending(const struct course courses[2])
{
	const struct source_capture *capture =
		courses[NEW].analysis->pipeline->source->captures.at[0];
	const int64_t signal = facts_number(&capture->facts, "signal", 0);
	const int64_t status = were_both_stopped(courses) ? 0 : status_of(&capture->facts);

	if (status && signal)
		return xprintf("the new run was killed by signal %" PRId64 " (%s)", signal,
			       strsignal((int)signal));
	if (status)
		return xprintf("the new run failed, with exit status %" PRId64, status);
	if (!capture->ended || facts_number(&capture->facts, "recovered", 0))
		return xstrdup("the new run did not finish: its capture has no end");
	if (facts_number(&capture->facts, "cut_short", 0))
		return xstrdup("the new run's trace is cut short");
	if (!ended_early(courses))
		return NULL;
	if (!courses[NEW].steps)
		return xprintf("the new run ended early: it has no steps, and the old run has %s",
			       figure_count((uint64_t)courses[OLD].steps).text);
	return xprintf("the new run ended early, after %s of %s steps; if that is meant, compare "
		       "with --iteration 1-%.0f",
		       figure_count((uint64_t)courses[NEW].steps).text,
		       figure_count((uint64_t)courses[OLD].steps).text, courses[NEW].steps);
}

static double relative_variance(const struct course *course)
{
	return course->spread * course->spread / course->steps;
}

struct step_verdict gate_judge_step(const struct gate *gate, const struct course courses[2],
				    bool regrouped)
{
	const struct course *old = &courses[OLD], *new = &courses[NEW];

	if (!old->period_ns || !new->period_ns)
		return (struct step_verdict){NAN};

	const double ratio =
		new->period_ns / old->period_ns *(regrouped ? new->steps / old->steps : 1);
	const double error = sqrt(relative_variance(old) + ratio * ratio * relative_variance(new));
	struct step_verdict verdict = {ratio - 1};

	if (verdict.change < LEAST_CHANGE && !(verdict.change > gate->fail_above))
		return verdict;
	if (verdict.change <= gate->fail_above)
		verdict.reason = "that is within the threshold";
	else if (verdict.change <= STANDARD_ERRORS * error)
		verdict.reason = "that is within the scatter of the steps";
	else if (!(gate->parts & GATE_STEP))
		verdict.reason = "only --gate step judges that";
	else
		verdict.regression = true;
	return verdict;
}
