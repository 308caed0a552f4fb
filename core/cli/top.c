/* `gpuprof top`: gives the sink of that name the latest seconds of a run, again and again. */
#include "base/file.h"
#include "base/log.h"
#include "capture/format/facts.h"
#include "cli/cli.h"
#include "host/text.h"
#include "report/series.h"
#include "run/running.h"

#include <unistd.h>

#define SINK "top"
#define PERIOD_NS NS_PER_S
#define LENGTH_NS (5 * NS_PER_S)
/* A budget's stretches can be many seconds apart. */
#define BUDGET_LENGTH_NS (20 * NS_PER_S)
#define LOOK_PERIOD_NS (50 * NS_PER_MS)
/* It rests this many times as long as it works, so a busy program keeps its processors. */
#define REST_FACTOR 4

struct watcher {
	struct running run;
	struct report_plan plan;
	int64_t period_ns; /* 0 to show it once */
};

static int list_runs(const running_vec *runs)
{
	printf("%7s  %s\n", "PID", "COMMAND");
	vec_each (run, runs) {
		char *command = text_join((const char *const *)run->command.at, " ");

		printf("%7d  %s\n", run->pid, text_defuse(command));
		free(command);
	}
	fflush(stdout);
	log_error("you have %zu runs; choose one: gpuprof top PID", runs->count);
	return EXIT_USAGE;
}

static int find_run(struct running *run, const struct arguments *arguments)
{
	running_vec runs = {0};
	int status = 0;

	if (arguments->operand_count > 1) {
		log_error("top shows one run: gpuprof top [PID]");
		return EXIT_USAGE;
	}
	if (arguments->operand_count)
		return running_find(run, arguments->operands[0]) < 0 ? EXIT_FAILURE : 0;
	running_list(&runs);
	if (runs.count == 1) {
		*run = runs.at[--runs.count];
	} else if (runs.count) {
		status = list_runs(&runs);
	} else {
		log_error("you have no run going; start one with gpuprof run PROGRAM");
		status = EXIT_FAILURE;
	}
	running_list_free(&runs);
	return status;
}

static bool is_interactive(void)
{
	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
}

/* The INI key `every` is for the run's own reports, so only the flag counts here. */
static int plan(struct watcher *watcher, const struct context *context)
{
	const struct value *every = section_value(context->core, "every");
	const bool repeats = every->text && every->from_flag;
	const char *format = SINK;
	struct report_settings settings = context->reporting;

	if (repeats && every->number < SERIES_LEAST_PERIOD_NS) {
		log_error("%s: top can be renewed every 100ms at most", every->origin);
		return EXIT_USAGE;
	}
	if (!registry_require(&context->plugins, KIND_SINK, SINK, "top")) {
		log_note("it needs ncursesw to build; on Debian, install gpuprof-top");
		return EXIT_FAILURE;
	}
	settings.formats = &(const format_vec){&format, 1, 0};

	const int status = report_plan(&watcher->plan, &settings, NULL, 0);

	watcher->period_ns = repeats		? MIN(every->number, TIME_LIMIT)
			     : is_interactive() ? PERIOD_NS
						: 0;
	return status;
}

static int64_t shown_ns(const struct watcher *watcher)
{
	if (watcher->plan.cut.last_ns)
		return MIN(watcher->plan.cut.last_ns, TIME_LIMIT);
	return watcher->run.session->budget_ppm ? BUDGET_LENGTH_NS : LENGTH_NS;
}

/* Its gpuprof holds the lock until the capture is finished. */
static bool is_over(const struct running *run)
{
	return running_has_ended(run) && !file_is_locked(run->capture);
}

/* Waits until the deadline, or the run's end. False if the user has had enough. */
static bool rest(const struct watcher *watcher, int64_t deadline_ns)
{
	const struct output *output = watcher->plan.outputs.at;
	const struct gpuprof_sink *sink = &output->sink->sink;

	for (int64_t ns; (ns = deadline_ns - clock_ns()) > 0 && !is_over(&watcher->run);) {
		const struct timespec time = clock_timespec(MIN(ns, LOOK_PERIOD_NS));

		if (!output->stays_open || !sink->wait)
			nanosleep(&time, NULL);
		else if (!sink->wait(output->state, MIN(ns, LOOK_PERIOD_NS)))
			return false;
		if (file_reader_is_gone(STDOUT_FILENO))
			return false;
	}
	return true;
}

static int show(struct watcher *watcher, struct windows *windows)
{
	for (;;) {
		const int64_t start_ns = clock_ns();
		const int64_t until_ns =
			is_over(&watcher->run) ? INT64_MAX : start_ns - WINDOW_DELAY_NS;
		struct window window;

		if (windows_latest(windows, until_ns, shown_ns(watcher), &window) < 0 ||
		    series_write(&watcher->plan, &window, NULL, STDOUT_FILENO) < 0)
			return EXIT_FAILURE;

		const int64_t spent_ns = clock_ns() - start_ns;

		if (window.to_ns == INT64_MAX || !watcher->period_ns ||
		    !rest(watcher,
			  start_ns + MAX(watcher->period_ns, (1 + REST_FACTOR) * spent_ns)))
			return 0;
	}
}

/* A message would be lost with the sink's screen. Later windows are then plain text. */
static void give_terminal_back(void *plan)
{
	series_close(plan);
}

static int watch(struct watcher *watcher)
{
	const struct gpuprof_series series = {sizeof(series), -1,
					      is_interactive() ? GPUPROF_SERIES_INTERACTIVE : 0};
	struct windows windows;

	windows_start(&windows, watcher->run.capture,
		      facts_number(&watcher->run.facts, "keep_last_ns", 0) > 0);
	log_in_background();

	int status = series_open(&watcher->plan, &series) < 0 ? EXIT_FAILURE : 0;

	log_before_message(give_terminal_back, &watcher->plan);
	status = status ? status : show(watcher, &windows);
	log_before_message(NULL, NULL);
	series_close(&watcher->plan);
	windows_free(&windows);
	return status;
}

int subcommand_top(struct context *context)
{
	struct watcher watcher = {0};
	int status = plan(&watcher, context);

	if (!status)
		status = find_run(&watcher.run, &context->arguments);
	if (!status)
		status = watch(&watcher);
	running_free(&watcher.run);
	report_plan_free(&watcher.plan);
	return status;
}
