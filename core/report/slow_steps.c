/*
 * Finds the main loop in the latest window of a run, again and again, and dumps the run when a step
 * stands out. Windows overlap, so that a step is whole in one of them, with others on both sides.
 */
#include "report/slow_steps.h"

#include "analysis/iterations/iterations.h"
#include "base/log.h"
#include "capture/read/windows.h"
#include "host/text.h"
#include "host/units.h"
#include "run/dump.h"
#include "run/running.h"

#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

#define LEAST_FACTOR 2
#define LEAST_KEPT_NS (2 * NS_PER_S)
/* Any thread may lose its processor for a few ms, which would use up the dumps of a quick loop. */
#define LEAST_EXCESS_NS (20 * NS_PER_MS)
#define LEAST_STEPS 5
#define CAPTURE_SUFFIX ".gpuprof"

struct suspect {
	int64_t start_ns; /* on the monotonic clock */
	int64_t duration_ns, usual_ns; /* the first is 0 if there is none */
};

struct lookout {
	const struct slow_steps *slow;
	struct running run;
	struct windows windows;
	int64_t saved_until_ns; /* steps that had ended by then are in a dump */
	int64_t dumps;
	bool warned;
};

static int read_factor(const struct value *value, double *factor)
{
	char *end = NULL;

	*factor = strtod(value->text, &end);
	if (isdigit((unsigned char)*value->text) && (!*end || strcasecmp(end, "x") == 0) &&
	    *factor >= LEAST_FACTOR)
		return 0;
	return log_error("%s: '%s' is not a factor of %d or more, such as 3x", value->origin,
			 value->text, LEAST_FACTOR);
}

int slow_steps_plan(struct slow_steps *slow, const struct section *core,
		    const struct section *pipeline)
{
	const struct value *factor = section_value(core, "dump_slow");
	const struct value *most = section_value(core, "max_dumps");

	*slow = (struct slow_steps){
		.kept_ns = MIN(section_value(core, "keep_last")->number, TIME_LIMIT),
		.most_dumps = most->number,
		.loop = section_value(pipeline, "loop")->text};
	if (!factor->text)
		return 0;
	if (slow->kept_ns < LEAST_KEPT_NS)
		return log_error("%s needs core.keep_last of 2s or more, and of at least twice the "
				 "slowest step",
				 factor->origin);
	if (most->number < 1)
		return log_error("%s: there must be room for 1 dump or more", most->origin);
	return read_factor(factor, &slow->factor);
}

/* The slowest of those that are new, and that have some of their aftermath before `until_ns`. */
static struct suspect choose(const struct lookout *lookout, const struct loop *loop,
			     int64_t origin_ns, int64_t until_ns)
{
	const double least_ns = MAX((double)loop->median_ns * lookout->slow->factor,
				    (double)(loop->median_ns + LEAST_EXCESS_NS));

	for (size_t i = 0; loop->count >= LEAST_STEPS && i < LOOP_SLOWEST; i++) {
		const struct iteration *step = &loop->slowest[i].iteration;
		const int64_t end_ns = origin_ns + step->start_ns + step->duration_ns;

		if ((double)step->duration_ns >= least_ns &&
		    loop->slowest[i].number > loop->warm_up && end_ns > lookout->saved_until_ns &&
		    end_ns + lookout->slow->kept_ns / 16 <= until_ns)
			return (struct suspect){origin_ns + step->start_ns, step->duration_ns,
						loop->median_ns};
	}
	return (struct suspect){0};
}

/* Following the calls, the analysis takes only those gaps of a budget that have no records. */
static void warn_of_gaps(struct lookout *lookout, const struct gaps *gaps)
{
	if (lookout->warned || !gaps->of_budget)
		return;
	log_warning("core.dump_slow cannot see the steps that the budget leaves untraced, and will "
		    "miss slow ones among them; run without a budget to catch them all");
	lookout->warned = true;
}

static struct suspect look(struct lookout *lookout, int64_t until_ns)
{
	static const struct analyser *const analysers[] = {&iteration_analyser, NULL};
	const struct slow_steps *slow = lookout->slow;
	struct suspect suspect = {0};
	struct window window;

	if (windows_latest(&lookout->windows, until_ns, slow->kept_ns / 4 * 3, &window) < 0)
		return suspect;

	const struct cut cut = {.from_ns = window.from_ns,
				.to_ns = window.to_ns,
				.loop = slow->loop,
				.of_series = true,
				.by_calls = true};
	struct pipeline pipeline;
	struct analysis analysis;

	if (pipeline_open(&pipeline, window.source, &cut) == 0) {
		analysis_run(&analysis, &pipeline, analysers, NULL, NULL);

		const struct iterations *found = analysis_state(&analysis, &iteration_analyser);

		suspect = choose(lookout, &found->search.loops.main,
				 slow->companion.start_ns + window.from_ns, until_ns);
		warn_of_gaps(lookout, &analysis.activity.gaps);
		analysis_free(&analysis);
	}
	pipeline_close(&pipeline);
	source_close(window.source);
	return suspect;
}

static char *dump_name(const char *capture, int64_t number)
{
	const size_t stem = strlen(capture) -
			    (text_ends_with(capture, CAPTURE_SUFFIX) ? strlen(CAPTURE_SUFFIX) : 0);

	return xprintf("%.*s.slow-%" PRId64 CAPTURE_SUFFIX, (int)stem, capture, number);
}

/* One that fails counts too, so that a full disk is not tried for ever. */
static void save(struct lookout *lookout, struct suspect suspect, int64_t until_ns)
{
	const struct slow_steps *slow = lookout->slow;
	char *cause = xprintf("a step took %s, %.1f times the usual %s",
			      figure_time((double)suspect.duration_ns).text,
			      (double)suspect.duration_ns / (double)MAX(suspect.usual_ns, 1),
			      figure_time((double)suspect.usual_ns).text);
	const struct dump dump = {.capture = lookout->run.capture,
				  .session = lookout->run.session,
				  .path = dump_name(slow->companion.capture, ++lookout->dumps),
				  .from_ns = MAX(suspect.start_ns - slow->kept_ns / 4, 0),
				  .cause = cause,
				  .cause_ns = suspect.start_ns};

	if (dump_write(&dump) == 0)
		log_note("%s; the time around it is in %s%s", cause, dump.path,
			 lookout->dumps == slow->most_dumps ? ", and core.max_dumps allows no more"
							    : "");
	lookout->saved_until_ns = until_ns;
	free(dump.path);
	free(cause);
}

/* What has not been looked at when the run ends is in its own capture. */
static int keep_watch(struct companion *companion)
{
	const struct slow_steps *slow = CONTAINER_OF(companion, struct slow_steps, companion);
	struct lookout lookout = {.slow = slow};

	if (!companion_await_start(companion) || !running_load(&lookout.run, getppid()))
		return 0;
	windows_start(&lookout.windows, companion->capture, true);
	for (int64_t until_ns = companion->start_ns;
	     lookout.dumps < slow->most_dumps &&
	     companion_sleep_until(companion, until_ns + slow->kept_ns / 4 + WINDOW_DELAY_NS);) {
		until_ns = clock_ns() - WINDOW_DELAY_NS;

		const struct suspect suspect = look(&lookout, until_ns);

		if (suspect.duration_ns)
			save(&lookout, suspect, until_ns);
	}
	windows_free(&lookout.windows);
	running_free(&lookout.run);
	return 0;
}

int slow_steps_start(struct slow_steps *slow, struct recording_plan *recording)
{
	slow->companion = (struct companion){"gpuprof-slow", "looks for slow steps", keep_watch};
	return slow->factor ? companion_start(&slow->companion, recording) : 0;
}

void slow_steps_finish(struct slow_steps *slow)
{
	if (slow->factor)
		companion_finish(&slow->companion, false);
}
