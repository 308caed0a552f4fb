/* Prints errors, warnings and progress. */
#include "base/log.h"

#include "guest/clock.h"
#include "host/map.h"
#include "host/text.h"

#include <stdio.h>
#include <unistd.h>

#define MOST_REMEMBERED 1024
#define PROGRESS_DELAY_NS (300 * NS_PER_MS)
#define PROGRESS_PERIOD_NS (100 * NS_PER_MS)

static int fatal_status = 1;
static bool in_background;
static void (*preparation)(void *context);
static void *preparation_context;

static struct {
	const char *what; /* NULL when there is nothing to show, or nowhere to show it */
	int64_t due_ns;
	bool drawn;
} progress;

static void erase_progress(void)
{
	if (progress.drawn)
		fputs("\r\033[K", stderr);
	progress.drawn = false;
}

static void make_room(void)
{
	erase_progress();
	if (preparation)
		preparation(preparation_context);
}

static bool is_new(const char *text)
{
	static struct map said;
	bool added = false;

	if (said.values.count == MOST_REMEMBERED)
		map_free(&said);
	map_get(&said, text, strlen(text), 0, &added);
	return added;
}

GPUPROF_PRINTF(2, 0) static void say(const char *level, const char *format, va_list arguments)
{
	char *text = xvprintf(format, arguments);

	make_room();
	if (!in_background || is_new(text))
		fprintf(stderr, "gpuprof: %s%s\n", level, text_defuse(text));
	free(text);
}

#define SAY(level, format) \
	do { \
		va_list arguments; \
		va_start(arguments, format); \
		say(level, format, arguments); \
		va_end(arguments); \
	} while (0)

int log_error(const char *format, ...)
{
	SAY("error: ", format);
	return -1;
}

void log_warning(const char *format, ...)
{
	SAY("warning: ", format);
}

void log_note(const char *format, ...)
{
	SAY("", format);
}

void log_fatal(const char *message)
{
	make_room();
	fprintf(stderr, "gpuprof: error: %s\n", message);
	quick_exit(fatal_status);
}

void log_in_background(void)
{
	in_background = true;
}

void log_before_message(void (*prepare)(void *context), void *context)
{
	preparation = prepare;
	preparation_context = context;
}

void log_set_fatal_status(int status)
{
	fatal_status = status;
	memory_set_exit_status(status);
}

void progress_begin(const char *what)
{
	const char *terminal = getenv("TERM");
	const bool dumb = terminal && strcmp(terminal, "dumb") == 0;

	progress.what = isatty(STDERR_FILENO) && !dumb && !in_background ? what : NULL;
	progress.due_ns = clock_ns() + PROGRESS_DELAY_NS;
}

void progress_update(uint64_t done, uint64_t total)
{
	if (!progress.what || !total || clock_ns() < progress.due_ns)
		return;
	fprintf(stderr, "\rgpuprof: %s %u%%\033[K", progress.what, (unsigned)(100 * done / total));
	progress.drawn = true;
	progress.due_ns = clock_ns() + PROGRESS_PERIOD_NS;
}

void progress_end(void)
{
	erase_progress();
	progress.what = NULL;
}
