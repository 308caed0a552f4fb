/* The sink behind `gpuprof top`: draws each window with ncurses, or prints it as plain text. */
#define NCURSES_WIDECHAR 1

#include "layout.h"

#include "guest/clock.h"
#include "host/tables.h"

#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <unistd.h>

#define PLAIN_WIDTH 100
#define PLAIN_HEIGHT 40
#define CONTROL_L 12

struct top {
	const struct gpuprof_host *host;
	SCREEN *terminal; /* NULL for plain text */
	struct view view;
	bool has_view;
};

static int print_plainly(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	if (report_is_diff(report))
		return host->fail(host, EINVAL, "it shows one run; use the format text");

	const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	const locale_t before = uselocale(utf8);
	struct screen screen = {report->terminal_width ? report->terminal_width : PLAIN_WIDTH,
				report->terminal_height > 2 ? report->terminal_height - 2U
							    : PLAIN_HEIGHT};
	struct view view = {0};
	const int status = view_read(&view, report);

	if (!status)
		layout(&screen, &view);
	vec_each (line, &screen.lines) {
		*vec_add(&line->text) = L'\0';
		fprintf(report->out, "%ls\n", line->text.at);
	}
	screen_free(&screen);
	view_free(&view);
	uselocale(before);
	if (utf8)
		freelocale(utf8);
	return status;
}

static attr_t attributes_of(enum style style)
{
	if (style == ALERT)
		return A_BOLD | (COLORS ? COLOR_PAIR(1) : 0);
	return style == HEADING ? A_REVERSE : style == BOLD ? A_BOLD : A_NORMAL;
}

static void draw(const struct top *top)
{
	struct screen screen = {(size_t)COLS, (size_t)LINES};
	int row = 0;

	if (top->has_view)
		layout(&screen, &top->view);
	erase();
	vec_each (line, &screen.lines) {
		attrset((int)attributes_of(line->style));
		if (line->style == HEADING)
			mvhline(row, 0, ' ', COLS);
		if (line->text.count)
			mvaddnwstr(row, 0, line->text.at, (int)line->text.count);
		row++;
	}
	refresh();
	screen_free(&screen);
}

static void leave_screen(void)
{
	if (!isendwin())
		endwin();
}

/* A terminal that curses does not know, or whose cursor cannot move, gets plain text. */
static void enter_screen(struct top *top)
{
	const char *no_colour = getenv("NO_COLOR");

	setlocale(LC_CTYPE, "");
	top->terminal = newterm(NULL, stdout, stdin);
	if (top->terminal && !tigetstr("cup")) {
		endwin();
		top->terminal = NULL;
	}
	if (!top->terminal)
		return;
	at_quick_exit(leave_screen);
	cbreak();
	noecho();
	curs_set(0);
	nodelay(stdscr, TRUE);
	if (!(no_colour && *no_colour) && has_colors() && start_color() == OK &&
	    use_default_colors() == OK)
		init_pair(1, COLOR_YELLOW, -1);
}

static int open_top(const struct gpuprof_host *host, const struct gpuprof_series *series,
		    void **state)
{
	struct top *top = xcalloc(1, sizeof(*top));

	top->host = host;
	if (series->flags & GPUPROF_SERIES_INTERACTIVE)
		enter_screen(top);
	*state = top;
	return 0;
}

/* The last window stays on the terminal, as plain text. */
static int show_window(void *state, const struct gpuprof_report *report)
{
	struct top *top = state;

	if (top->terminal && report->run_state != GPUPROF_RUN_OVER) {
		const int status = view_read(&top->view, report);

		top->has_view = !status;
		draw(top);
		return status;
	}
	if (top->terminal)
		leave_screen();
	else if (top->has_view && !report->path)
		putc('\n', report->out);
	top->has_view = true;
	return print_plainly(top->host, report);
}

/* False if the user wants to leave. */
static bool take_keys(const struct top *top)
{
	for (int key; (key = getch()) != ERR;) {
		if (key == 'q' || key == 'Q')
			return false;
		if (key == CONTROL_L)
			clearok(stdscr, TRUE);
		if (key == CONTROL_L || key == KEY_RESIZE)
			draw(top);
	}
	return true;
}

/* A resize interrupts the poll, and curses then reports it as a key. */
static bool attend(void *state, int64_t ns)
{
	const struct top *top = state;
	const int64_t deadline_ns = clock_ns() + ns;
	struct pollfd keys = {.fd = top->terminal ? STDIN_FILENO : -1, .events = POLLIN};

	for (; !(keys.revents & ~POLLIN); ns = deadline_ns - clock_ns()) {
		if (top->terminal && !take_keys(top))
			break;
		if (ns <= 0)
			return true;

		const struct timespec timeout = clock_timespec(ns);

		ppoll(&keys, 1, &timeout, NULL);
	}
	return false;
}

static void close_top(void *state)
{
	struct top *top = state;

	if (top->terminal)
		leave_screen();
	view_free(&top->view);
	free(top);
}

static const struct gpuprof_sink sink = {
	sizeof(sink),	       print_plainly,	   .open = open_top,
	.window = show_window, .close = close_top, .wait = attend,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "top",
	.summary = "the screen of gpuprof top",
	.sink = &sink,
};
