/* The report for people: the answer first, on one screen. */
#include "grid.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define FILE_WIDTH 100
#define FILE_HEIGHT 40
#define USUAL_ROWS 8
#define FEWEST_ROWS 3

struct page;

/* One column of a section. */
struct field {
	const char *heading, *column;
	enum {
		SHOW,
		SHOW_IF_ANY, /* blank for zero or absent */
		SHOW_SHARE, /* of the time that the report covers */
	} how;
};

struct section {
	const char *table;
	struct field fields[GRID_COLUMNS];
	/* May rename a row, or return NULL to leave it out. */
	const char *(*name)(const struct page *page, const char *name);
};

struct page {
	const struct gpuprof_report *report;
	struct screen screen;
	int64_t window_ns;
	/* What is being read: */
	const struct gpuprof_table *table;
	const struct gpuprof_cell *row;
	const struct section *section;
	struct grid grid;
	size_t seen, most;
};

static const struct gpuprof_cell *cell(const struct page *page, const char *column, uint32_t *type)
{
	static const struct gpuprof_cell absent;

	for (size_t i = 0; i < page->table->column_count; i++) {
		if (strcmp(page->table->columns[i].name, column) != 0)
			continue;
		if (type)
			*type = page->table->columns[i].type;
		return &page->row[i];
	}
	return &absent;
}

static struct words shown(const struct page *page, const char *column)
{
	uint32_t type = GPUPROF_TYPE_TEXT;
	const struct gpuprof_cell *found = cell(page, column, &type);

	return readable_cell(type, found);
}

static int read_table(struct page *page, const char *name, gpuprof_row_fn each)
{
	page->table = page->report->table(page->report, name);
	page->seen = 0;
	return page->table ? page->report->rows(page->report, page->table, each, page) : 0;
}

static void print_ending(const struct page *page)
{
	const struct gpuprof_cell *signal = cell(page, "signal", NULL);
	const struct gpuprof_cell *exit_code = cell(page, "exit_code", NULL);
	const struct screen *screen = &page->screen;

	if (signal->present)
		fprintf(screen->out, ", %skilled by signal %" PRId64 " (%s)%s", screen->alert,
			signal->as.integer, strsignal((int)signal->as.integer), screen->plain);
	else if (exit_code->present && exit_code->as.integer)
		fprintf(screen->out, ", %sexit status %" PRId64 "%s", screen->alert,
			exit_code->as.integer, screen->plain);
	if (!cell(page, "complete", NULL)->as.integer)
		fprintf(screen->out, ", %sincomplete%s", screen->alert, screen->plain);
}

static void print_cut(const struct page *page)
{
	static const char *const cuts[][2] = {
		{"from_ns", "from"}, {"to_ns", "to"}, {"range", "in range"}, {"match", "matching"}};
	bool any = false;

	for (size_t i = 0; i < sizeof(cuts) / sizeof(cuts[0]); i++) {
		if (!cell(page, cuts[i][0], NULL)->present)
			continue;
		fprintf(page->screen.out, "%s %s %s", any ? "" : "Only", cuts[i][1],
			shown(page, cuts[i][0]).text);
		any = true;
	}
	if (any)
		fprintf(page->screen.out, "; shares are of %s\n", shown(page, "window_ns").text);
}

static int print_run(void *context, const struct gpuprof_cell *row)
{
	struct page *page = context;
	const struct screen *screen = &page->screen;

	page->row = row;
	page->window_ns = cell(page, "window_ns", NULL)->as.integer;

	struct words command = shown(page, "command");

	readable_fit(&command, screen->width - strlen("gpuprof: "));
	fprintf(screen->out, "%sgpuprof: %s%s\nWall time %s%s%s", screen->bold, command.text,
		screen->plain, screen->bold, shown(page, "wall_ns").text, screen->plain);
	print_ending(page);
	putc('\n', screen->out);
	print_cut(page);
	return 0;
}

static int print_captures(void *context, const struct gpuprof_cell *row)
{
	struct page *page = context;

	page->row = row;

	const struct gpuprof_cell *captures = cell(page, "captures", NULL);
	struct words paths = shown(page, "captures");

	if (captures->present && captures->as.list[1])
		readable_fit(&paths, page->screen.width - strlen("Capture: "));
	fprintf(page->screen.out, "\n%sCapture: %s%s\n", page->screen.dim, paths.text,
		page->screen.plain);
	return 0;
}

static int print_warning(void *context, const struct gpuprof_cell *row)
{
	struct page *page = context;
	const struct screen *screen = &page->screen;
	struct words text = readable_cell(GPUPROF_TYPE_TEXT, row);
	size_t used = strlen("warning:");

	fprintf(screen->out, "%s%swarning:%s", page->seen++ ? "" : "\n", screen->alert,
		screen->plain);
	for (char *rest = text.text; rest;) {
		const char *word = strsep(&rest, " ");

		if (used + 1 + readable_width(word) > screen->width) {
			fputs("\n ", screen->out);
			used = 1;
		}
		fprintf(screen->out, " %s", word);
		used += 1 + readable_width(word);
	}
	putc('\n', screen->out);
	return 0;
}

static void add_field(struct page *page, const struct field *field)
{
	uint32_t type = GPUPROF_TYPE_TEXT;
	const struct gpuprof_cell *found = cell(page, field->column, &type);

	page->grid.left[field - page->section->fields] = type == GPUPROF_TYPE_TEXT;
	if (field->how == SHOW_SHARE)
		grid_add(&page->grid, readable_share(found, page->window_ns).text);
	else if (field->how == SHOW_IF_ANY &&
		 (!found->present || (type != GPUPROF_TYPE_TEXT && !found->as.integer)))
		grid_add(&page->grid, "");
	else
		grid_add(&page->grid, readable_cell(type, found).text);
}

static int add_row(void *context, const struct gpuprof_cell *row)
{
	struct page *page = context;
	const struct section *section = page->section;

	page->row = row;

	const struct words first = shown(page, section->fields[0].column);
	const char *name = section->name ? section->name(page, first.text) : first.text;

	if (!name || ++page->seen > page->most)
		return 0;
	grid_row(&page->grid);
	grid_add(&page->grid, name);
	for (size_t i = 1; i < GRID_COLUMNS && section->fields[i].column; i++)
		add_field(page, &section->fields[i]);
	return page->grid.failed ? -ENOMEM : 0;
}

static int print_section(struct page *page, const struct section *section, size_t most)
{
	page->section = section;
	page->most = most;
	page->grid = (struct grid){.left[0] = true};
	grid_row(&page->grid);
	for (size_t i = 0; i < GRID_COLUMNS && section->fields[i].column; i++)
		grid_add(&page->grid, section->fields[i].heading);

	const int status = read_table(page, section->table, add_row);

	grid_print(&page->grid, &page->screen);
	if (most && page->seen > most)
		fprintf(page->screen.out, "%s... and %zu more (-f csv --table %s)%s\n",
			page->screen.dim, page->seen - most, section->table, page->screen.plain);
	return status;
}

static const char *name_category(const struct page *page, const char *name)
{
	static const char *const titles[] = {"Kernel", "H2D", "D2H", "D2D", "Host", "Dual"};

	for (size_t i = 0; i < sizeof(titles) / sizeof(titles[0]); i++) {
		if (strcasecmp(name, titles[i]) == 0)
			return titles[i];
	}
	return cell(page, "count", NULL)->as.integer ? "Other" : NULL;
}

/* Ranges have a section of their own. */
static const char *name_unless_range(const struct page *page, const char *name)
{
	const char *category = cell(page, "category", NULL)->as.text;
	const bool range = strcmp(category, GPUPROF_CATEGORY_HOST) == 0 ||
			   strcmp(category, GPUPROF_CATEGORY_DUAL) == 0;

	return range ? NULL : name;
}

static const char *name_if_marked(const struct page *page, const char *name)
{
	return *name ? name : NULL;
}

static const struct section devices = {
	"devices",
	{{"Device", "name", SHOW},
	 {"Busy", "busy_ns", SHOW},
	 {"", "busy_ns", SHOW_SHARE},
	 {"Idle", "idle_ns", SHOW},
	 {"", "idle_ns", SHOW_SHARE}},
	NULL,
};

static const struct section totals = {
	"totals",
	{{"Total", "category", SHOW},
	 {"Time", "total_ns", SHOW},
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
	 {"", "total_ns", SHOW_SHARE},
	 {"Count", "count", SHOW},
	 {"Median", "p50_ns", SHOW},
	 {"p99", "p99_ns", SHOW}},
	name_unless_range,
};

static const struct section minor_sections[] = {
	{"ranges",
	 {{"Range", "name", SHOW},
	  {"Count", "count", SHOW},
	  {"Host", "host_ns", SHOW},
	  {"Dual", "dual_ns", SHOW_IF_ANY},
	  {"Kernel", "kernel_ns", SHOW_IF_ANY},
	  {"H2D", "h2d_ns", SHOW_IF_ANY},
	  {"D2H", "d2h_ns", SHOW_IF_ANY},
	  {"D2D", "d2d_ns", SHOW_IF_ANY}},
	 name_if_marked},
	{"counters",
	 {{"Counter", "name", SHOW},
	  {"Device", "device", SHOW_IF_ANY},
	  {"Unit", "unit", SHOW},
	  {"Samples", "samples", SHOW},
	  {"Min", "min", SHOW},
	  {"Mean", "mean", SHOW},
	  {"Max", "max", SHOW},
	  {"Estimate", "estimate", SHOW_IF_ANY}},
	 NULL},
};

static const struct section errors = {
	"errors",
	{{"Failed", "call", SHOW}, {"Error", "error", SHOW}, {"Count", "count", SHOW}},
	NULL,
};

static int stop_at_first(void *context, const struct gpuprof_cell *row)
{
	return 1;
}

/* A brief page leaves out ranges and counters. */
static int print_page(struct page page, size_t rows, bool brief)
{
	const size_t minor_count = brief ? 0 : sizeof(minor_sections) / sizeof(minor_sections[0]);
	int status = read_table(&page, "run", print_run);

	if (!status)
		status = print_section(&page, &devices, rows);
	if (!status && read_table(&page, "tally", stop_at_first))
		status = print_section(&page, &totals, SIZE_MAX);
	if (!status)
		status = print_section(&page, &tally, rows);
	for (size_t i = 0; !status && i < minor_count; i++)
		status = print_section(&page, &minor_sections[i], (rows + 1) / 2);
	if (!status)
		status = print_section(&page, &errors, (rows + 1) / 2);
	if (!status)
		status = read_table(&page, "warnings", print_warning);
	return status ? status : read_table(&page, "run", print_captures);
}

static ssize_t count_lines(void *lines, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		*(size_t *)lines += text[i] == '\n';
	return (ssize_t)size;
}

static bool fits(struct page page, size_t rows, bool brief, size_t height)
{
	size_t lines = 0;

	page.screen.out = fopencookie(&lines, "w", (cookie_io_functions_t){.write = count_lines});
	if (page.screen.out) {
		print_page(page, rows, brief);
		fclose(page.screen.out);
	}
	return lines < height;
}

static int write_text(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	const size_t height = report->terminal_height ? report->terminal_height : FILE_HEIGHT;
	struct page page = {.report = report, .screen = {report->out, FILE_WIDTH, "", "", "", ""}};

	if (report->colour)
		page.screen = (struct screen){report->out,  0,	     "\033[1m", "\033[2m",
					      "\033[1;33m", "\033[m"};
	if (report->terminal_width)
		page.screen.width = report->terminal_width < 40 ? 40 : report->terminal_width;
	if (host->text(host, "rows"))
		return print_page(page, (size_t)host->number(host, "rows"), false);

	const bool brief = !fits(page, FEWEST_ROWS, false, height);
	size_t rows = USUAL_ROWS;

	while (rows > FEWEST_ROWS && !fits(page, rows, brief, height))
		rows--;
	return print_page(page, rows, brief);
}

static const struct gpuprof_option options[] = {
	{"rows", GPUPROF_OPTION_NUMBER, NULL,
	 "rows by time, with half as many ranges, counters and errors; by default, what fits",
	 NULL},
};

static const char *const extensions[] = {".txt", NULL};
static const struct gpuprof_sink sink = {sizeof(sink), write_text, .extensions = extensions};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,	  .name = "text", .summary = "a summary that fits a screen",
	GPUPROF_OPTIONS(options), .sink = &sink,
};
