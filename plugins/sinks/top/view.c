/* Reads what top shows from a report's tables. */
#include "view.h"

#include "host/buffer.h"
#include "host/tables.h"
#include "host/text.h"

static const char *text_of(const struct gpuprof_cell *cell)
{
	return cell->present ? cell->as.text : "";
}

static int64_t number_of(const struct gpuprof_cell *cell)
{
	return cell->present ? cell->as.integer : -1;
}

static struct figure time_of(const struct gpuprof_cell *cell)
{
	return figure_time((double)cell->as.integer);
}

static int read_run(void *context, const struct gpuprof_cell *row)
{
	struct view *view = context;

	view->command = row[0].present ? text_join(row[0].as.list, " ") : xstrdup("");
	view->wall_ns = row[1].as.integer;
	view->window_ns = row[2].as.integer;
	view->traced_ns = row[5].present ? row[5].as.integer : view->window_ns;
	if (view->state)
		return 0;
	if (row[3].present)
		view->state = xprintf("killed by signal %d", (int)row[3].as.integer);
	else if (row[4].present)
		view->state = xprintf("exited with %d", (int)row[4].as.integer);
	else
		view->state = xstrdup("ended");
	return 0;
}

static int read_step(void *context, const struct gpuprof_cell *row)
{
	struct buffer text = {0};

	buffer_format(&text, "%s%s", time_of(&row[0]).text, row[6].present ? " (in doubt)" : "");
	if (row[1].present && number_of(&row[2]) > 0)
		buffer_format(&text, ", the GPU works for %.0f%%",
			      100 * (double)row[1].as.integer / (double)row[2].as.integer);
	buffer_format(&text, "; %s steps", figure_count((uint64_t)row[3].as.integer).text);
	if (number_of(&row[4]) > 0)
		buffer_format(&text, ", %s slow", figure_count((uint64_t)row[4].as.integer).text);
	if (row[5].present)
		buffer_format(&text, ", longest %s", time_of(&row[5]).text);
	((struct view *)context)->step = xstrdup(buffer_take(&text));
	vec_free(&text);
	return 0;
}

/* Keeps the costliest, in order. It copies the strings. */
static void rank(struct view *view, cost_vec *costs, const char *name, const char *note,
		 struct cost cost)
{
	size_t place = costs->count;

	if (place == MOST_ROWS && cost.ns <= costs->at[place - 1].ns)
		return;
	if (place == MOST_ROWS) {
		free(costs->at[--place].name);
		free(costs->at[place].note);
	} else {
		vec_slot(costs, place)->ns = 0;
	}
	for (; place && costs->at[place - 1].ns < cost.ns; place--)
		costs->at[place] = costs->at[place - 1];
	cost.name = xstrdup(name);
	cost.note = xstrdup(note);
	costs->at[place] = cost;
	view->estimates |= cost.estimate;
}

/* Of a time, a count, and whether those are estimates. */
static struct cost cost_of(const struct gpuprof_cell *cells)
{
	return (struct cost){.ns = number_of(&cells[0]),
			     .count = number_of(&cells[1]),
			     .estimate = number_of(&cells[2]) > 0};
}

static int read_device(void *context, const struct gpuprof_cell *row)
{
	struct view *view = context;

	rank(view, &view->devices, text_of(&row[0]), "", cost_of(&row[1]));
	return 0;
}

static int read_tally(void *context, const struct gpuprof_cell *row)
{
	static const char *const transfers[] = {GPUPROF_CATEGORY_H2D, GPUPROF_CATEGORY_D2H,
						GPUPROF_CATEGORY_D2D, NULL};
	struct view *view = context;
	const char *name = text_of(&row[0]), *category = text_of(&row[1]);
	struct cost cost = cost_of(&row[2]);

	/* The others are still waiting their turn. */
	if (!cost.estimate && number_of(&row[6]) > 0)
		cost.count = row[6].as.integer;
	cost.count_is_estimate = row[7].present;
	cost.mean_ns = MAX(number_of(&row[5]), 0);
	if (strcmp(category, GPUPROF_CATEGORY_KERNEL) == 0)
		rank(view, &view->commands, name, "", cost);
	else if (text_find(category, transfers) >= 0)
		rank(view, &view->commands, name, category, cost);
	else if (strcmp(category, GPUPROF_CATEGORY_API) == 0)
		rank(view, &view->calls, name, "", cost);
	return 0;
}

static int read_line(void *context, const struct gpuprof_cell *row)
{
	struct view *view = context;
	const char *place = text_of(&row[0]), *source = text_of(&row[1]);
	const struct cost work = {.ns = MAX(number_of(&row[2]), 0) + MAX(number_of(&row[3]), 0),
				  .count = number_of(&row[4])};

	if (work.ns > 0)
		rank(view, &view->lines, place, source, work);
	if (number_of(&row[5]) > view->traced_ns / 100)
		rank(view, &view->idle_lines, place, source,
		     (struct cost){.ns = row[5].as.integer, .count = -1});
	return 0;
}

static int read_finding(void *context, const struct gpuprof_cell *row)
{
	struct view *view = context;
	struct buffer title = {0};

	buffer_add(&title, text_of(&row[0]));
	if (row[1].present || row[2].present)
		buffer_format(&title, " (%s %s)", time_of(&row[row[1].present ? 1 : 2]).text,
			      row[1].present ? "a step" : "in all");
	if (row[3].present)
		buffer_format(&title, " -> about %s if mended", time_of(&row[3]).text);
	*vec_add(&view->findings) =
		(struct finding){xstrdup(buffer_take(&title)), xstrdup(text_of(&row[4])),
				 xprintf("%s %s", text_of(&row[5]), text_of(&row[6]))};
	vec_free(&title);
	return 0;
}

static int read_unfinished(void *context, const struct gpuprof_cell *row)
{
	struct view *view = context;

	if (!view->unfinished)
		view->unfinished = xstrdup(text_of(row));
	return 0;
}

static int read_warning(void *context, const struct gpuprof_cell *row)
{
	strings_add(&((struct view *)context)->warnings, xstrdup(text_of(row)));
	return 0;
}

static const struct table_reader readers[] = {
	{"run", read_run, {"command", "wall_ns", "window_ns", "signal", "exit_code", "traced_ns"}},
	{"iterations",
	 read_step,
	 {"steady_ns", "busy_ns", "period_ns", "count", "slow_count", "max_ns", "doubt"}},
	{"devices", read_device, {"name", "busy_ns", "commands", "estimate"}},
	{"tally",
	 read_tally,
	 {"name", "category", "total_ns", "count", "estimate", "mean_ns", "timed", "count_low"}},
	{"code", read_line, {"place", "text", "kernel_ns", "transfer_ns", "launches", "idle_ns"}},
	{"findings",
	 read_finding,
	 {"id", "step_cost_ns", "cost_ns", "predicted_period_ns", "place", "text", "advice"}},
	{"unfinished", read_unfinished, {"name"}},
	{"warnings", read_warning, {"text"}},
};

int view_read(struct view *view, const struct gpuprof_report *report)
{
	view_free(view);
	view->paused = report->run_state == GPUPROF_RUN_PAUSED;
	if (report->run_state != GPUPROF_RUN_OVER)
		view->state = xstrdup(view->paused ? "paused" : "recording");
	return tables_read(report, readers, LENGTH(readers), view);
}

static void free_costs(cost_vec *costs)
{
	vec_each (cost, costs) {
		free(cost->name);
		free(cost->note);
	}
	vec_free(costs);
}

void view_free(struct view *view)
{
	vec_each (finding, &view->findings) {
		free(finding->title);
		free(finding->place);
		free(finding->text);
	}
	free_costs(&view->devices);
	free_costs(&view->commands);
	free_costs(&view->lines);
	free_costs(&view->idle_lines);
	free_costs(&view->calls);
	vec_free(&view->findings);
	strings_free(&view->warnings);
	free(view->command);
	free(view->state);
	free(view->step);
	free(view->unfinished);
	*view = (struct view){0};
}
