/* The tables of the text report. */
#include "page.h"

#include <string.h>

#define JOINED_NAME_WIDTH 24

static const char *name_category(const struct page *page, const char *name)
{
	static const char *const titles[] = {"Kernel", "H2D", "D2H", "D2D", "Host", "Dual"};

	if (!page_number(page, "count"))
		return NULL;
	for (size_t i = 0; i < LENGTH(titles); i++) {
		if (strcasecmp(name, titles[i]) == 0)
			return titles[i];
	}
	return "Other";
}

/* Nested or parallel spans can add up to more than the whole. They then have no share. */
static struct words share_of_run(const struct page *page, const char *column)
{
	if (page_number(page, column) > page->whole_ns)
		return (struct words){""};
	return readable_share(page_cell(page, column), page->whole_ns);
}

static struct words share_of_traced(const struct page *page, const char *column)
{
	return readable_share(page_cell(page, column), page->traced_ns);
}

/* Ranges have a section of their own. `notes` is how many more calls may be shown. */
static const char *name_unless_range(const struct page *page, const char *name)
{
	const char *category = page_text(page, "category");
	size_t *calls = page->notes;

	if (strcmp(category, GPUPROF_CATEGORY_HOST) == 0 ||
	    strcmp(category, GPUPROF_CATEGORY_DUAL) == 0 ||
	    strcmp(category, GPUPROF_CATEGORY_OPERATOR) == 0)
		return NULL;
	if (strcmp(category, GPUPROF_CATEGORY_API) != 0)
		return name;
	if (!*calls)
		return page_passed_over;
	--*calls;
	return name;
}

static const char *name_if_marked(const struct page *page, const char *name)
{
	return *name ? name : NULL;
}

static const char *name_if_long(const struct page *page, const char *name)
{
	if (page_cell(page, "wait_ns")->as.integer < page->traced_ns / 100)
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
	 {"Rank", "ranks", SHOW_IF_ANY},
	 {"Busy", "busy_ns", SHOW},
	 {"", "busy_ns", SHOW_SHARE},
	 {"Of it waiting", "waiting_ns", SHOW_IF_ANY},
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
	 {"", "total_ns", SHOW, share_of_run},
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
	 {"", "total_ns", SHOW, share_of_run},
	 {"Count", "count", SHOW},
	 {"Median", "p50_ns", SHOW},
	 {"p99", "p99_ns", SHOW}},
	name_unless_range,
};

static const struct section ranks = {
	"ranks",
	{{"Over ranks", "name", SHOW},
	 {"Kind", "category", SHOW},
	 {"Min", "min_ns", SHOW},
	 {"Mean", "mean_ns", SHOW},
	 {"Max", "max_ns", SHOW},
	 {"Slowest rank", "slowest_rank", SHOW}},
};

static const struct section collectives = {
	"collectives",
	{{"Collective", "operation", SHOW},
	 {"Ranks", "ranks", SHOW_IF_ANY},
	 {"Count", "count", SHOW},
	 {"Bytes", "bytes", SHOW_IF_ANY},
	 {"Moving", "transfer_ns", SHOW},
	 {"Waiting", "wait_ns", SHOW},
	 {"Exposed", "exposed_ns", SHOW},
	 {"Bus", "bus_bytes_per_s", SHOW_IF_ANY},
	 {"Late rank", "late_rank", SHOW}},
};

static const struct section waits = {
	"waits",
	{{"Waited for", "waited_for", SHOW},
	 {"In", "call", SHOW},
	 {"Time", "wait_ns", SHOW},
	 {"", "wait_ns", SHOW, share_of_traced}},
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

static const struct section errors = {
	"errors",
	{{"Failed", "call", SHOW}, {"Error", "error", SHOW}, {"Count", "count", SHOW}},
};

static bool is_kernel(const struct page *page)
{
	return strcmp(page_text(page, "category"), GPUPROF_CATEGORY_KERNEL) == 0;
}

/* Is it what a counter read while each kernel ran? */
static bool is_joined(const struct gpuprof_column *column)
{
	return GPUPROF_BASE_TYPE(column->type) == GPUPROF_TYPE_REAL &&
	       strcmp(column->name, "bytes_per_s") != 0;
}

static const char *name_if_joined(const struct page *page, const char *name)
{
	for (size_t i = 0; is_kernel(page) && i < page->table->column_count; i++) {
		if (is_joined(&page->table->columns[i]) && page->row[i].present)
			return name;
	}
	return NULL;
}

static struct section joined_counters(const struct page *page)
{
	const struct gpuprof_table *table = page->report->table(page->report, "tally");
	struct section section = {"tally", {{"While it ran", "name", SHOW}}, name_if_joined};

	for (size_t used = 1, width = JOINED_NAME_WIDTH, i = 0; i < table->column_count; i++) {
		const char *name = table->columns[i].name;

		if (!is_joined(&table->columns[i]))
			continue;
		width += 2 + (strlen(name) > 9 ? strlen(name) : 9);
		if (width <= page->screen.width && used < GRID_COLUMNS)
			section.fields[used++] = (struct field){name, name, SHOW, joined_quantity};
	}
	return section;
}

static int count_kernel(struct page *page)
{
	page->seen += is_kernel(page);
	return 0;
}

/* Calls are not to crowd out the kernels, which get up to two thirds of the rows. */
static size_t rows_for_calls(struct page page)
{
	const size_t rows = page.layout.rows, most = rows - rows / 3;

	page_read(&page, "tally", count_kernel);
	return rows - (page.seen < most ? page.seen : most);
}

int print_tables(struct page *page)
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
		{&collectives, layout->rows},
		{&ranks, layout->rows},
		{&waits, layout->waits},
		{&ranges, layout->minor_rows},
		/* Samplers alone have the screen to themselves. */
		{&counters, timeline ? layout->minor_rows : 4 * layout->rows},
		{&derived_signals, layout->signals},
		{&asked_signals, layout->rows},
	};
	size_t calls = rows_for_calls(*page);
	int status = 0;

	page->notes = &calls;
	for (size_t i = 0; i < LENGTH(parts) && !status; i++)
		status = parts[i].rows ? page_section(page, parts[i].section, parts[i].rows) : 0;
	page->notes = NULL;
	if (!status)
		status = print_added_tables(page, false);
	return status ? status : page_section(page, &errors, (layout->rows + 1) / 2);
}

static int count_row(struct page *page)
{
	return ++page->seen > 1;
}

/* Ranks are there to tell devices apart. */
int print_devices(struct page *page)
{
	struct section section = devices;
	struct page inner = *page;

	if (!page_read(&inner, "devices", count_row))
		memmove(&section.fields[1], &section.fields[2],
			(GRID_COLUMNS - 2) * sizeof(*section.fields));
	return page_section(page, &section, page->layout.rows);
}
