/* The report for people: the answer first, on one screen. */
#include "page.h"

#include <inttypes.h>
#include <string.h>

#define FILE_WIDTH 100
#define FILE_HEIGHT 48
#define FILE_HEIGHT_WITH_CODE 64

static void print_ending(const struct page *page)
{
	const struct gpuprof_cell *signal = page_cell(page, "signal");
	const struct gpuprof_cell *exit_code = page_cell(page, "exit_code");
	const struct screen *screen = &page->screen;

	if (signal->present)
		fprintf(screen->out, ", %skilled by signal %" PRId64 " (%s)%s", screen->alert,
			signal->as.integer, strsignal((int)signal->as.integer), screen->plain);
	else if (exit_code->present && exit_code->as.integer)
		fprintf(screen->out, ", %sexit status %" PRId64 "%s", screen->alert,
			exit_code->as.integer, screen->plain);
	if (!page_cell(page, "complete")->as.integer)
		fprintf(screen->out, ", %sincomplete%s", screen->alert, screen->plain);
}

static void print_cut(const struct page *page)
{
	static const char *const cuts[][2] = {{"from_ns", "from"},    {"to_ns", "to"},
					      {"range", "in range"},  {"match", "matching"},
					      {"first_rank", "rank"}, {"last_rank", "to"},
					      {"process", "process"}};
	const struct gpuprof_cell *first = page_cell(page, "first_iteration");
	const struct gpuprof_cell *last = page_cell(page, "last_iteration");
	bool any = first->present;

	if (any)
		fprintf(page->screen.out, "Only iteration %" PRId64, first->as.integer);
	if (any && last->as.integer > first->as.integer)
		fprintf(page->screen.out, " to %" PRId64, last->as.integer);
	for (size_t i = 0; i < LENGTH(cuts); i++) {
		if (first->present && strcmp(cuts[i][0], "to_ns") == 0)
			continue;
		if (!page_cell(page, cuts[i][0])->present)
			continue;
		if (strcmp(cuts[i][0], "last_rank") == 0 &&
		    page_cell(page, "last_rank")->as.integer ==
			    page_cell(page, "first_rank")->as.integer)
			continue;
		fprintf(page->screen.out, "%s %s %s", any ? "" : "Only", cuts[i][1],
			page_shown(page, cuts[i][0]).text);
		any = true;
	}
	if (any)
		fprintf(page->screen.out, "; shares are of %s\n",
			page_shown(page, "window_ns").text);
	else if (page->has_gaps && page->window_ns < page_number(page, "wall_ns"))
		fprintf(page->screen.out, "Shares are of the %s that were recorded\n",
			page_shown(page, "window_ns").text);
	if (page_cell(page, "traced_ns")->present)
		page_paragraph(page, "", "The budget",
			       "traced %s. Totals with ~ are estimates for the whole. CUDA's other "
			       "totals, the step, findings, lines and other tables count only the "
			       "traced part.",
			       page_shown(page, "traced_ns").text);
}

static int count_working(struct page *page)
{
	*(int64_t *)page->notes += page_number(page, "commands") > 0;
	return 0;
}

/* -1 if it is too large to hold. */
static int64_t whole_ns_of(struct page page)
{
	int64_t count = 0, whole_ns = 0;

	page.notes = &count;
	if (page_has_rows(page, "ranks"))
		page_read(&page, "devices", count_working);
	return __builtin_mul_overflow(page.window_ns, MAX(count, 1), &whole_ns) ? -1 : whole_ns;
}

static int print_run(struct page *page)
{
	const struct screen *screen = &page->screen;
	struct words command = page_shown(page, "command");

	page->window_ns = page_cell(page, "window_ns")->as.integer;
	page->traced_ns = page_cell(page, "traced_ns")->present ? page_number(page, "traced_ns")
								: page->window_ns;
	page->has_gaps = page_has_rows(*page, "unrecorded");
	page->whole_ns = whole_ns_of(*page);
	command = readable_fit(command.text, screen->width - strlen("gpuprof: "));
	fprintf(screen->out, "%sgpuprof: %s%s\nWall time %s%s%s", screen->bold, command.text,
		screen->plain, screen->bold, page_shown(page, "wall_ns").text, screen->plain);
	print_energy(*page);
	print_ending(page);
	putc('\n', screen->out);
	print_cut(page);
	return 0;
}

static int print_overhead(struct page *page)
{
	const struct gpuprof_cell *cost = page_cell(page, "estimated_percent");
	const struct gpuprof_cell *budget = page_cell(page, "budget_percent");
	const char *advice = page_text(page, "advice");
	char terms[64] = "";

	if (!cost->present || (cost->as.real < 0.1 && !budget->present))
		return 0;
	if (budget->present)
		snprintf(terms, sizeof(terms), " on a budget of %g%%; ~ marks an estimate",
			 budget->as.real);
	page_paragraph(page, "", "Recording", "cost an estimated %.1f%%%s%s%s", cost->as.real,
		       terms, *advice ? "; " : "", advice);
	return 0;
}

static int print_captures(struct page *page)
{
	const struct gpuprof_cell *captures = page_cell(page, "captures");
	struct words paths = page_shown(page, "captures");

	if (page_cell(page, "leading_rank")->present)
		page_paragraph(page, "", "From",
			       "the ranks' summaries: the loop, and all else that does not add up, "
			       "is that of rank %s.",
			       page_shown(page, "leading_rank").text);
	if (captures->present && captures->as.list[1])
		paths = readable_fit(paths.text, page->screen.width - strlen("Capture: "));
	fprintf(page->screen.out, "%sCapture: %s%s\n", page->screen.dim, paths.text,
		page->screen.plain);
	return 0;
}

static int print_warning(struct page *page)
{
	if (!page->seen++)
		putc('\n', page->screen.out);
	page_paragraph(page, page->screen.alert, "warning:", "%s", page_text(page, "text"));
	return 0;
}

static int print_head(struct page *page)
{
	return page_read(page, "run", print_run);
}

static int print_warnings(struct page *page)
{
	return page_read(page, "warnings", print_warning);
}

static int print_foot(struct page *page)
{
	putc('\n', page->screen.out);

	const int status = page_read(page, "overhead", print_overhead);

	return status ? status : page_read(page, "run", print_captures);
}

static int print_page(struct page page)
{
	static int (*const of_run[])(struct page *) = {
		print_head, print_loop,	  print_findings, print_code, print_devices,
		print_idle, print_tables, print_warnings, print_foot, NULL};
	static int (*const of_diff[])(struct page *) = {print_changes, print_warnings, NULL};
	int status = 0;

	for (int (*const *part)(struct page *) = report_is_diff(page.report) ? of_diff : of_run;
	     *part && !status; part++)
		status = (*part)(&page);
	return status;
}

static ssize_t count_lines(void *lines, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		*(size_t *)lines += text[i] == '\n';
	return (ssize_t)size;
}

static bool fits(struct page page, size_t height)
{
	size_t lines = 0;

	page.screen.out = fopencookie(&lines, "w", (cookie_io_functions_t){.write = count_lines});
	if (page.screen.out) {
		print_page(page);
		fclose(page.screen.out);
	}
	return lines < height;
}

/* The first that fits is used. */
static const struct layout layouts[] = {
	{8, 4, 5, 3, 3, 5, 5},	     {8, 4, 3, 2, 2, 0, 4},	  {6, 3, 3, 1, 2, 0, 4},
	{6, 3, 3, 1, 0, 0, 4},	     {6, 3, 2, 1, 0, 0, 3, true}, {4, 2, 2, 1, 0, 0, 3, true},
	{3, 2, 1, 0, 0, 0, 3, true}, {6, 0, 2, 1, 0, 0, 2, true}, {3, 0, 1, 0, 0, 0, 2, true},
	{3, 0, 0, 0, 0, 0, 2, true}, {2, 0, 0, 0, 0, 0, 1, true},
};

static int write_text(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	struct page page = {.report = report, .screen = {report->out, FILE_WIDTH, "", "", "", ""}};
	const size_t file_height =
		page_has_rows(page, "code") ? FILE_HEIGHT_WITH_CODE : FILE_HEIGHT;
	const size_t height = report->terminal_height ? report->terminal_height : file_height;

	if (report->colour)
		page.screen = (struct screen){report->out,  0,	     "\033[1m", "\033[2m",
					      "\033[1;33m", "\033[m"};
	if (report->terminal_width)
		page.screen.width = report->terminal_width < 40 ? 40 : report->terminal_width;
	if (host->text(host, "rows")) {
		const size_t rows = (size_t)host->number(host, "rows"), half = (rows + 1) / 2;

		page.layout = (struct layout){rows, half, SIZE_MAX, half, half, half, MAX(half, 1)};
		return print_page(page);
	}
	for (size_t i = 0; i < LENGTH(layouts) && (report->terminal_height || !layouts[i].cramped);
	     i++) {
		page.layout = layouts[i];
		page.layout.rows *= report_is_diff(report) ? 3 : 1;
		if (fits(page, height))
			break;
	}
	return print_page(page);
}

static const struct gpuprof_option options[] = {
	{"rows", GPUPROF_OPTION_NUMBER, NULL,
	 "rows by time, with half as many in the other sections; by default, what fits", NULL},
};

static const char *const extensions[] = {".txt", NULL};
static const struct gpuprof_sink sink = {sizeof(sink), write_text, .extensions = extensions};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,	  .name = "text", .summary = "a summary that fits a screen",
	GPUPROF_OPTIONS(options), .sink = &sink,
};
