/* The state, step and devices come first, then findings. The rankings share the lines that are
 * left. */
#include "layout.h"

#include <math.h>
#include <stdio.h>

#define LABEL_WIDTH 6
#define NARROW 64 /* below this, rankings have no counts */
#define RANKINGS 4

struct ranking {
	const cost_vec *costs;
	const char *title;
	bool counted;
	size_t rows;
};

static struct figure marked_if(bool estimate, struct figure figure)
{
	struct figure text;

	snprintf(text.text, sizeof(text.text), "%s%.30s", estimate ? "~" : "", figure.text);
	return text;
}

/* Of a figure that comes from the cost's time. */
static struct figure marked(const struct cost *cost, struct figure figure)
{
	return cost->ns < 0 ? (struct figure){"n/a"} : marked_if(cost->estimate, figure);
}

static double share_of(const struct cost *cost, int64_t whole_ns)
{
	return (double)MAX(cost->ns, 0) / (double)MAX(whole_ns, 1);
}

static struct figure percent_of(const struct cost *cost, int64_t whole_ns)
{
	struct figure percent;

	snprintf(percent.text, sizeof(percent.text), "%.1f%%", 100 * share_of(cost, whole_ns));
	return marked(cost, percent);
}

static void add_title(struct screen *screen, const struct view *view)
{
	char *state =
		xprintf("%s, last %s of %s", view->state, figure_time((double)view->window_ns).text,
			figure_time((double)view->wall_ns).text);
	const char *shown = screen->width < NARROW || !view->window_ns ? view->state : state;

	screen_begin_line(screen, BOLD);
	screen_add_name(screen, view->command, strlen(shown) + 2);
	screen_pad_to(screen, screen->width - MIN(strlen(shown), screen->width));
	screen_add(screen, "%s", shown);
	free(state);
}

static void add_device(struct screen *screen, const struct view *view, const struct cost *device)
{
	const size_t length = MIN(screen->width / 4, 50);
	const size_t filled =
		(size_t)lround(MIN(share_of(device, view->window_ns), 1) * (double)length);

	screen_begin_line(screen, PLAIN);
	screen_add(screen, "%-*s%-7s [", LABEL_WIDTH, "Busy",
		   percent_of(device, view->window_ns).text);
	for (size_t i = 0; i < length; i++)
		screen_add(screen, "%c", i < filled ? '|' : ' ');
	screen_add(screen, "]  ");
	screen_add_name(screen, device->name, 0);
}

static void add_summary(struct screen *screen, const struct view *view)
{
	const size_t most = MAX(screen->height / 5, 2);
	const size_t shown = view->devices.count > most ? most - 1 : view->devices.count;

	if (view->paused) {
		screen_begin_line(screen, ALERT);
		screen_add(screen, "Recording is paused; `gpuprof ctl PID resume` resumes it.");
	}
	if (!view->devices.count && view->paused)
		return;
	screen_begin_line(screen, PLAIN);
	if (!view->devices.count && view->unfinished)
		screen_add(screen, "No command has ended in this time; in progress: %s",
			   view->unfinished);
	else if (!view->devices.count)
		screen_add(screen, "No command ran on a device in this time.");
	else
		screen_add(screen, "%-*s%s", LABEL_WIDTH, "Step",
			   view->step ? view->step : "n/a: no loop shows in this time");
	for (size_t i = 0; i < shown; i++)
		add_device(screen, view, &view->devices.at[i]);
	if (shown < view->devices.count) {
		screen_begin_line(screen, PLAIN);
		screen_add(screen, "%*sand %zu less busy devices", LABEL_WIDTH, "",
			   view->devices.count - shown);
	}
}

/* They get a quarter of the screen: their titles first, and then their texts. */
static void add_findings(struct screen *screen, const struct view *view)
{
	const size_t room = MAX(screen->height / 4, 1), shown = MIN(view->findings.count, room);
	size_t spare = room - shown;

	if (shown && screen->height >= 20)
		screen_begin_line(screen, PLAIN);
	for (size_t i = 0; i < shown; i++) {
		const struct finding *finding = &view->findings.at[i];

		screen_begin_line(screen, ALERT);
		screen_add(screen, "%zu. %s", i + 1, finding->title);
		if (*finding->place)
			screen_add(screen, ", at %s", finding->place);

		const size_t before = screen->lines.count;

		screen_wrap(screen, finding->text, 3, (spare + shown - i - 1) / (shown - i));
		spare -= screen->lines.count - before;
	}
}

static void add_figures(struct screen *screen, const char *const cells[4])
{
	screen_add(screen, "%7s %9s ", cells[0], cells[1]);
	if (screen->width >= NARROW)
		screen_add(screen, "%9s %9s ", cells[2], cells[3]);
	screen_add(screen, " ");
}

static void add_cost(struct screen *screen, const struct cost *cost, int64_t whole_ns)
{
	const struct figure none = {""};
	const struct figure count = cost->count > 0 ? marked_if(cost->count_is_estimate,
								figure_count((uint64_t)cost->count))
						    : none;
	const struct figure mean =
		cost->mean_ns ? marked(cost, figure_time((double)cost->mean_ns)) : none;

	screen_begin_line(screen, PLAIN);
	add_figures(screen, (const char *const[]){percent_of(cost, whole_ns).text,
						  marked(cost, figure_time((double)cost->ns)).text,
						  count.text, mean.text});
	screen_add_name(screen, cost->name, 0);
	if (*cost->note)
		screen_add(screen, "  %s", cost->note);
}

static void add_ranking(struct screen *screen, const struct view *view,
			const struct ranking *ranking)
{
	const bool of_lines = ranking->costs == &view->lines || ranking->costs == &view->idle_lines;

	screen_begin_line(screen, HEADING);
	add_figures(screen, (const char *const[]){"Share", "Time", ranking->counted ? "Count" : "",
						  of_lines ? "" : "Mean"});
	screen_add(screen, "%s", ranking->title);
	if (of_lines && view->traced_ns < view->window_ns)
		screen_add(screen, ", in %s traced", figure_time((double)view->traced_ns).text);
	for (size_t i = 0; i < ranking->rows; i++)
		add_cost(screen, &ranking->costs->at[i],
			 of_lines ? view->traced_ns : view->window_ns);
}

/* Each gets rows in turn, and the first twice as many. Calls have only what the others leave. */
static void share_rows(struct ranking rankings[RANKINGS], size_t room)
{
	static const size_t turns[] = {0, 1, 0, 2};

	for (size_t turn = 0, refusals = 0; refusals <= LENGTH(turns); turn++) {
		struct ranking *ranking =
			&rankings[refusals < LENGTH(turns) ? turns[turn % LENGTH(turns)]
							   : RANKINGS - 1];
		const size_t needed = ranking->rows ? 1 : 2;

		if (ranking->rows == ranking->costs->count || needed > room) {
			refusals++;
			continue;
		}
		refusals = 0;
		room -= needed;
		ranking->rows++;
	}
}

static void add_rankings(struct screen *screen, const struct view *view, size_t room)
{
	struct ranking rankings[RANKINGS] = {
		{&view->commands, "Kernel or transfer", true},
		{&view->lines, "GPU time by line", true},
		{&view->idle_lines, "GPU idle by line", false},
		{&view->calls, "Call", true},
	};

	if (room > 8) {
		screen_begin_line(screen, PLAIN);
		room--;
	}
	share_rows(rankings, room);
	for (size_t i = 0; i < RANKINGS; i++) {
		if (rankings[i].rows)
			add_ranking(screen, view, &rankings[i]);
	}
}

void layout(struct screen *screen, const struct view *view)
{
	const size_t warnings = MIN(view->warnings.count, screen->height / 8);
	const size_t foot = warnings + view->estimates;

	add_title(screen, view);
	add_summary(screen, view);
	add_findings(screen, view);
	add_rankings(screen, view,
		     screen->height - MIN(screen->lines.count + foot, screen->height));
	for (size_t i = 0; i < warnings; i++) {
		screen_begin_line(screen, ALERT);
		screen_add(screen, "warning: %s", view->warnings.at[i]);
	}
	if (view->estimates) {
		screen_begin_line(screen, PLAIN);
		screen_add(screen, "~ marks an estimate");
	}
	screen_truncate(screen, screen->height);
}
