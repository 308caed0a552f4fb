/* The report for people: the answer first, on one screen. */
#include "common.h"
#include "page.h"

#include <inttypes.h>
#include <string.h>

#define FILE_WIDTH 100
#define FILE_HEIGHT 40
#define JOINED_NAME_WIDTH 30
#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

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
	static const char *const cuts[][2] = {
		{"from_ns", "from"}, {"to_ns", "to"}, {"range", "in range"}, {"match", "matching"}};
	bool any = false;

	for (size_t i = 0; i < LENGTH(cuts); i++) {
		if (!page_cell(page, cuts[i][0])->present)
			continue;
		fprintf(page->screen.out, "%s %s %s", any ? "" : "Only", cuts[i][1],
			page_shown(page, cuts[i][0]).text);
		any = true;
	}
	if (any)
		fprintf(page->screen.out, "; shares are of %s\n",
			page_shown(page, "window_ns").text);
}

/* A counter in joules is a running total. */
static int add_energy(struct page *page)
{
	const struct gpuprof_cell *min = page_cell(page, "min"), *max = page_cell(page, "max");

	if (strcmp(page_text(page, "unit"), "J") == 0 && min->present && max->present)
		*(double *)page->notes += max->as.real - min->as.real;
	return 0;
}

static void print_energy(struct page page)
{
	double joules = 0;

	page.notes = &joules;
	page_read(&page, "counters", add_energy);
	if (joules > 0)
		fprintf(page.screen.out, ", %.*f J of device energy", joules < 100, joules);
}

static int print_run(struct page *page)
{
	const struct screen *screen = &page->screen;
	struct words command = page_shown(page, "command");

	page->window_ns = page_cell(page, "window_ns")->as.integer;
	readable_fit(&command, screen->width - strlen("gpuprof: "));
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

	if (captures->present && captures->as.list[1])
		readable_fit(&paths, page->screen.width - strlen("Capture: "));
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

static const char *name_category(const struct page *page, const char *name)
{
	static const char *const titles[] = {"Kernel", "H2D", "D2H", "D2D", "Host", "Dual"};

	for (size_t i = 0; i < LENGTH(titles); i++) {
		if (strcasecmp(name, titles[i]) == 0)
			return titles[i];
	}
	return page_cell(page, "count")->as.integer ? "Other" : NULL;
}

/* Ranges have a section of their own. */
static const char *name_unless_range(const struct page *page, const char *name)
{
	const char *category = page_text(page, "category");
	const bool range = strcmp(category, GPUPROF_CATEGORY_HOST) == 0 ||
			   strcmp(category, GPUPROF_CATEGORY_DUAL) == 0;

	return range ? NULL : name;
}

static const char *name_if_marked(const struct page *page, const char *name)
{
	return *name ? name : NULL;
}

static const char *name_if_long(const struct page *page, const char *name)
{
	if (page_cell(page, "wait_ns")->as.integer < page->window_ns / 100)
		return NULL;
	return page_cell(page, "waited_for")->present ? name : "(no command)";
}

/* The sums of the signals that have no other place in the report. */
static const char *name_if_derived(const struct page *page, const char *name)
{
	const bool derived = strcmp(name, "concurrency") == 0 || strcmp(name, "queue_depth") == 0 ||
			     strncmp(name, "bandwidth.", strlen("bandwidth.")) == 0;

	return derived && !strchr(name, '@') ? name : NULL;
}

static const char *name_if_asked_for(const struct page *page, const char *name)
{
	return page_cell(page, "asked_for")->as.integer ? name : NULL;
}

/* The wider side of an estimated total's 95% interval. */
static struct words margin(const struct page *page, const char *column)
{
	const struct gpuprof_cell *total = page_cell(page, column);
	const struct gpuprof_cell *low = page_cell(page, "total_low_ns");
	const struct gpuprof_cell *high = page_cell(page, "total_high_ns");
	struct words words = {""};

	if (!total->present || !total->as.integer || !low->present || !high->present)
		return words;

	const int64_t below = total->as.integer - low->as.integer;
	const int64_t above = high->as.integer - total->as.integer;

	snprintf(words.text, sizeof(words.text), "+-%.1f%%",
		 100 * (double)(below > above ? below : above) / (double)total->as.integer);
	return words;
}

static struct words in_unit(const struct page *page, const char *column, const char *unit)
{
	const struct gpuprof_cell *cell = page_cell(page, column);

	if (!cell->present || cell->as.real < 0 || cell->as.real > 1e18)
		return page_shown(page, column);
	if (strcmp(unit, "B") == 0)
		return readable_cell(
			GPUPROF_TYPE_BYTES,
			&(struct gpuprof_cell){true, {.integer = (int64_t)cell->as.real}});
	if (strcmp(unit, "B/s") == 0)
		return readable_cell(GPUPROF_TYPE_BYTES_PER_S, cell);

	struct words words = page_shown(page, column);

	if (strcmp(unit, "%") == 0)
		snprintf(words.text, sizeof(words.text), "%.1f%%", cell->as.real);
	return words;
}

static struct words quantity(const struct page *page, const char *column)
{
	return in_unit(page, column, page_text(page, "unit"));
}

static int find_unit(struct page *page)
{
	struct words *name_then_unit = page->notes;

	if (strcmp(page_text(page, "name"), name_then_unit->text) != 0)
		return 0;
	*name_then_unit = page_shown(page, "unit");
	return 1;
}

/* Of a column of the tally that is named for a counter. */
static struct words joined_quantity(const struct page *page, const char *column)
{
	struct page inner = *page;
	struct words words = {""};

	readable_append(&words, column);
	inner.notes = &words;
	return in_unit(page, column, page_read(&inner, "counters", find_unit) ? words.text : "");
}

static const struct section devices = {
	"devices",
	{{"Device", "name", SHOW},
	 {"Busy", "busy_ns", SHOW},
	 {"", "busy_ns", SHOW_SHARE},
	 {"Idle", "idle_ns", SHOW},
	 {"", "idle_ns", SHOW_SHARE},
	 {"Busy over time", "key", SHOW, sparkline_of_device}},
	.last_optional = true,
};

static const struct section totals = {
	"totals",
	{{"Total", "category", SHOW},
	 {"Time", "total_ns", SHOW},
	 {"95%", "total_ns", SHOW, margin},
	 {"", "total_ns", SHOW_SHARE},
	 {"Count", "count", SHOW},
	 {"Bytes", "bytes", SHOW_IF_ANY},
	 {"Bandwidth", "bytes_per_s", SHOW_IF_ANY}},
	name_category,
};

static const struct section tally = {
	"tally",
	{{"Top by time", "name", SHOW},
	 {"Kind", "category", SHOW},
	 {"Time", "total_ns", SHOW},
	 {"95%", "total_ns", SHOW, margin},
	 {"", "total_ns", SHOW_SHARE},
	 {"Count", "count", SHOW},
	 {"Median", "p50_ns", SHOW},
	 {"p99", "p99_ns", SHOW}},
	name_unless_range,
};

static const struct section waits = {
	"waits",
	{{"Waited for", "waited_for", SHOW},
	 {"In", "call", SHOW},
	 {"Time", "wait_ns", SHOW},
	 {"", "wait_ns", SHOW_SHARE}},
	name_if_long,
};

static const struct section ranges = {
	"ranges",
	{{"Range", "name", SHOW},
	 {"Count", "count", SHOW},
	 {"Host", "host_ns", SHOW},
	 {"Dual", "dual_ns", SHOW_IF_ANY},
	 {"Kernel", "kernel_ns", SHOW_IF_ANY},
	 {"H2D", "h2d_ns", SHOW_IF_ANY},
	 {"D2H", "d2h_ns", SHOW_IF_ANY},
	 {"D2D", "d2d_ns", SHOW_IF_ANY}},
	name_if_marked,
};

static const struct section counters = {
	"counters",
	{{"Counter", "name", SHOW},
	 {"Device", "device", SHOW_IF_ANY},
	 {"Unit", "unit", SHOW},
	 {"Samples", "samples", SHOW},
	 {"Min", "min", SHOW, quantity},
	 {"Mean", "mean", SHOW, quantity},
	 {"Max", "max", SHOW, quantity},
	 {"Estimate", "estimate", SHOW_IF_ANY},
	 {"Over time", "device_key", SHOW, sparkline_of_counter}},
	.last_optional = true,
};

#define SIGNAL_FIELDS \
	{ \
		{"Signal", "signal", SHOW}, {"Device", "device", SHOW_IF_ANY}, \
			{"Unit", "unit", SHOW}, {"Mean", "mean", SHOW, quantity}, \
			{"Over time", "shape", SHOW, sparkline}, \
	}

static const struct section derived_signals = {"signal_list", SIGNAL_FIELDS, name_if_derived};
static const struct section asked_signals = {"signal_list", SIGNAL_FIELDS, name_if_asked_for};

static const struct section sites = {
	"sites",
	{{"First message", "first", SHOW}, {"Printed by", "site", SHOW}, {"Count", "count", SHOW}},
};

static const struct section buffers = {
	"buffers",
	{{"Buffer", "handle", SHOW},
	 {"Bytes", "bytes", SHOW},
	 {"Memory", "memory", SHOW},
	 {"Made in", "call", SHOW_IF_ANY}},
};

static const struct section errors = {
	"errors",
	{{"Failed", "call", SHOW}, {"Error", "error", SHOW}, {"Count", "count", SHOW}},
};

static const char *name_if_joined(const struct page *page, const char *name)
{
	for (size_t i = 0; i < page->table->column_count; i++) {
		if (page->table->columns[i].type == GPUPROF_TYPE_REAL && page->row[i].present)
			return name;
	}
	return NULL;
}

/* The tally's only plain reals are what counters read while each kernel ran. */
static struct section joined_counters(const struct page *page)
{
	const struct gpuprof_table *table = page->report->table(page->report, "tally");
	struct section section = {"tally", {{"While it ran", "name", SHOW}}, name_if_joined};

	for (size_t used = 1, width = JOINED_NAME_WIDTH, i = 0; i < table->column_count; i++) {
		const char *name = table->columns[i].name;

		if (table->columns[i].type != GPUPROF_TYPE_REAL)
			continue;
		width += 2 + (strlen(name) > 9 ? strlen(name) : 9);
		if (width <= page->screen.width && used < GRID_COLUMNS)
			section.fields[used++] = (struct field){name, name, SHOW, joined_quantity};
	}
	return section;
}

static int print_tables(struct page *page)
{
	const struct layout *layout = &page->layout;
	const struct section joined = joined_counters(page);
	const bool timeline = page_has_rows(*page, "tally");
	const struct {
		const struct section *section;
		size_t rows;
	} parts[] = {
		{&totals, timeline ? SIZE_MAX : 0},
		{&tally, layout->rows},
		{&joined, joined.fields[1].column ? layout->minor_rows : 0},
		{&waits, layout->waits},
		{&ranges, layout->minor_rows},
		/* Samplers alone have the screen to themselves. */
		{&counters, timeline ? layout->minor_rows : 4 * layout->rows},
		{&derived_signals, layout->signals},
		{&asked_signals, layout->rows},
		{&buffers, layout->minor_rows},
		{&sites, layout->rows},
		{&errors, (layout->rows + 1) / 2},
	};
	int status = 0;

	for (size_t i = 0; i < LENGTH(parts) && !status; i++)
		status = parts[i].rows ? page_section(page, parts[i].section, parts[i].rows) : 0;
	return status;
}

static int print_devices(struct page *page)
{
	return page_section(page, &devices, page->layout.rows);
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
	static int (*const of_run[])(struct page *) = {print_head,     print_loop, print_findings,
						       print_devices,  print_idle, print_tables,
						       print_warnings, print_foot, NULL};
	static int (*const of_diff[])(struct page *) = {print_changes, print_warnings, NULL};
	int status = 0;

	for (int (*const *part)(struct page *) = is_diff(page.report) ? of_diff : of_run;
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
	{8, 4, 5, 3, 3, 5}, {8, 4, 3, 2, 2, 0}, {6, 3, 3, 1, 2, 0}, {6, 3, 3, 1, 0, 0},
	{5, 3, 2, 1, 0, 0}, {4, 2, 2, 1, 0, 0}, {3, 2, 1, 1, 0, 0}, {3, 2, 1, 0, 0, 0},
	{3, 1, 1, 0, 0, 0}, {3, 1, 0, 0, 0, 0}, {6, 0, 2, 1, 0, 0}, {3, 0, 1, 0, 0, 0},
	{3, 0, 0, 0, 0, 0}, {2, 0, 0, 0, 0, 0},
};

static int write_text(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	const size_t height = report->terminal_height ? report->terminal_height : FILE_HEIGHT;
	struct page page = {.report = report, .screen = {report->out, FILE_WIDTH, "", "", "", ""}};

	if (report->colour)
		page.screen = (struct screen){report->out,  0,	     "\033[1m", "\033[2m",
					      "\033[1;33m", "\033[m"};
	if (report->terminal_width)
		page.screen.width = report->terminal_width < 40 ? 40 : report->terminal_width;
	if (host->text(host, "rows")) {
		const size_t rows = (size_t)host->number(host, "rows"), half = (rows + 1) / 2;

		page.layout = (struct layout){rows, half, SIZE_MAX, half, half, half};
		return print_page(page);
	}
	for (size_t i = 0; i < LENGTH(layouts); i++) {
		page.layout = layouts[i];
		page.layout.rows *= is_diff(report) ? 3 : 1;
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
