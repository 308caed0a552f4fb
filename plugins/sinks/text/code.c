/* The lines of code that kept devices idle, and those that gave them most work. */
#include "page.h"

#include "host/units.h"

#include <string.h>

/* A longer place in the column "Doing" would take the room of every row's own. */
#define LONGEST_AFTER 28

struct line {
	int64_t ns;
	struct words place, note, source;
};

/* The costliest rows of the table `code` by one measure, and the sum of all. */
struct ranking {
	int64_t (*measure)(const struct page *page);
	size_t most;
	VEC(struct line) lines;
	int64_t total_ns;
};

static int64_t startup_ns(const struct page *page)
{
	return page_number(page, "startup_ns");
}

static int64_t recurring_ns(const struct page *page)
{
	return page_number(page, "idle_ns") - startup_ns(page);
}

static int64_t device_ns(const struct page *page)
{
	return page_number(page, "kernel_ns") + page_number(page, "transfer_ns");
}

struct words line_source(const struct page *page, const char *column)
{
	struct words source = {""};

	readable_append(&source, page_text(page, column));
	if (!*source.text && page_cell(page, "file")->present)
		readable_append(&source, page_text(page, "function"));
	return source;
}

static struct line line_of(const struct page *page, const struct ranking *ranking)
{
	struct line line = {ranking->measure(page), page_shown(page, "place"),
			    .source = line_source(page, "text")};

	if (ranking->measure == device_ns) {
		line.note =
			page_number(page, "launches") ? page_shown(page, "launches") : line.note;
	} else if (page_cell(page, "after")->present &&
		   strlen(page_text(page, "after")) <= LONGEST_AFTER) {
		readable_append(&line.note, "from ");
		readable_append(&line.note, page_text(page, "after"));
		readable_append(&line.note, " to here");
	} else {
		readable_append(&line.note, page_text(page, "state"));
	}
	return line;
}

static int rank_row(struct page *page)
{
	struct ranking *ranking = page->notes;
	const int64_t ns = ranking->measure(page);
	size_t place = ranking->lines.count;

	ranking->total_ns += ns;
	if (ns <= 0 || (place == ranking->most && ns <= ranking->lines.at[place - 1].ns))
		return 0;
	if (place < ranking->most)
		vec_reserve(&ranking->lines, ranking->lines.count + 1);
	ranking->lines.count += place < ranking->most;
	for (place = ranking->lines.count - 1; place && ranking->lines.at[place - 1].ns < ns;
	     place--)
		ranking->lines.at[place] = ranking->lines.at[place - 1];
	ranking->lines.at[place] = line_of(page, ranking);
	return 0;
}

/* A line of under 1% is left out. */
static struct ranking rank(struct page page, int64_t (*measure)(const struct page *), size_t most)
{
	struct ranking ranking = {measure, most};

	page.notes = &ranking;
	page_read(&page, "code", rank_row);
	while (ranking.lines.count &&
	       ranking.lines.at[ranking.lines.count - 1].ns < ranking.total_ns / 100)
		ranking.lines.count--;
	return ranking;
}

static void add_row(struct grid *grid, const char *const cells[5])
{
	grid_row(grid);
	for (size_t i = 0; i < 5; i++)
		grid_add(grid, cells[i]);
}

static void print_ranking(const struct page *page, const struct ranking *ranking, const char *title,
			  const char *note)
{
	struct grid grid = {.left = {true, false, false, ranking->measure != device_ns, true},
			    .source = 4};

	add_row(&grid, (const char *[]){title, "Time", "", note, "Source"});
	vec_each (line, &ranking->lines) {
		const struct gpuprof_cell time = cell_number((uint64_t)line->ns);

		add_row(&grid,
			(const char *[]){line->place.text, figure_time((double)line->ns).text,
					 readable_share(&time, ranking->total_ns).text,
					 line->note.text, line->source.text});
	}
	grid_print(&grid, &page->screen);
}

static int print_worker(struct page *page)
{
	const struct line *line = page->notes;
	const char *function = page_text(page, "function");

	if (strcmp(page_shown(page, "waiter").text, line->place.text) != 0)
		return 0;
	/* Threads that were mostly at rest are not what it waited for. */
	if (page_number(page, "total_ns") < line->ns / 10)
		return 1;
	if (*function && page_cell(page, "line")->present)
		page_paragraph(page, "", " ",
			       "While %s waits, other threads spend %.0f%% in %s (%s)",
			       line->place.text, 100 * page_cell(page, "share")->as.real, function,
			       page_text(page, "place"));
	else
		page_paragraph(page, "", " ", "While %s waits, other threads spend %.0f%% in %s",
			       line->place.text, 100 * page_cell(page, "share")->as.real,
			       page_text(page, "place"));
	return 1;
}

static void print_idle_lines(struct page page, struct ranking *ranking, const char *title)
{
	print_ranking(&page, ranking, title, "Doing");
	for (size_t i = 0; i < MIN(ranking->lines.count, 2); i++) {
		page.notes = &ranking->lines.at[i];
		if (ranking->lines.at[i].ns >= ranking->total_ns / 10)
			page_read(&page, "workers", print_worker);
	}
}

/* Start-up is paid once, so it leads only where little idle time comes again. */
int print_code(struct page *page)
{
	const size_t most = page->layout.lines;
	struct ranking recurring = rank(*page, recurring_ns, most);
	struct ranking startup = rank(*page, startup_ns, most);
	struct ranking work = rank(*page, device_ns, most);

	if (recurring.lines.count &&
	    recurring.total_ns >= MIN(work.total_ns, startup.total_ns) / 20) {
		print_idle_lines(*page, &recurring, "GPU idle by line");
		if (startup.lines.count && startup.total_ns >= page->window_ns / 20 &&
		    !page->layout.cramped)
			page_paragraph(page, "", " ", "Start-up adds %s, of which %s at %s",
				       figure_time((double)startup.total_ns).text,
				       figure_time((double)startup.lines.at[0].ns).text,
				       startup.lines.at[0].place.text);
	} else {
		print_idle_lines(*page, &startup, "GPU idle at start-up");
	}
	print_ranking(page, &work, "GPU time by line", "Launches");
	vec_free(&recurring.lines);
	vec_free(&startup.lines);
	vec_free(&work.lines);
	return print_added_tables(page, true);
}
