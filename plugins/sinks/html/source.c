/*
 * A page is made to be shared, and a capture may come from anyone. So a file is read only if it is
 * named like source code, and quoted only if it still has every line that the capture holds of it.
 * A link may come with the capture, so its target must be named like source code too.
 */
#include "source.h"

#include "host/text.h"

#include <sys/stat.h>

#define CONTEXT_LINES 3
#define LINE_BYTES 200 /* as in a capture */
#define LARGEST_FILE (1 << 20)
#define MOST_FILES 200
#define ALL_SOURCE_BYTES (256 << 10)

static bool is_source_name(const char *path)
{
	static const char *const extensions[] = {".py", ".c",  ".cc",  ".cpp", ".cxx", ".cu",
						 ".h",	".hh", ".hpp", ".cuh", ".hip", ".cl",
						 ".rs", ".f",  ".f90", NULL};
	const char *dot = strrchr(path, '.');

	return *path == '/' && dot && text_find(dot, extensions) >= 0;
}

static FILE *open_source(const char *path)
{
	struct stat info;
	char *target = realpath(path, NULL);
	const bool plain = target && is_source_name(target) && stat(target, &info) == 0 &&
			   S_ISREG(info.st_mode) && info.st_size <= LARGEST_FILE;
	FILE *file = plain ? fopen(target, "re") : NULL;

	free(target);
	return file;
}

static bool read_lines(const char *path, string_vec *texts)
{
	FILE *file = open_source(path);
	char *text = NULL;
	size_t room = 0;

	if (!file)
		return false;
	while (getline(&text, &room, file) > 0) {
		const char *start = text;

		if (!texts->count && strncmp(text, "\xef\xbb\xbf", 3) == 0)
			start += 3;
		strings_add(texts, xstrndup(start, strcspn(start, "\r\n")));
	}
	free(text);
	fclose(file);
	return true;
}

/* An empty line would match in almost any file. */
static bool has_line(const string_vec *texts, const struct line *line)
{
	if (!*line->text || !texts->at || line->number > texts->count)
		return false;

	const char *text = texts->at[line->number - 1];
	char *start = xstrndup(text + strspn(text, " \t"), LINE_BYTES);
	const bool same = strcmp(text_trim(start), line->text) == 0;

	free(start);
	return same;
}

/* Returns what the page is told of the file, or NULL if `texts` has its lines. */
static const char *load(const struct line *first, const struct line *end, string_vec *texts)
{
	if (!is_source_name(first->file))
		return "unread";
	if (!read_lines(first->file, texts))
		return "missing";
	for (const struct line *line = first; line < end; line++) {
		if (!has_line(texts, line))
			return "changed";
	}
	return NULL;
}

static void quote(struct buffer *json, const struct line *first, const struct line *end,
		  const string_vec *texts, size_t limit)
{
	bool *wanted = xcalloc(texts->count, sizeof(*wanted));

	for (const struct line *line = first; line < end; line++) {
		const size_t reach = line->costly ? CONTEXT_LINES : 0, at = line->number - 1;

		for (size_t i = at - MIN(reach, at); i <= at + reach && i < texts->count; i++)
			wanted[i] = true;
	}
	for (size_t i = 0; i < texts->count && json->count < limit; i++) {
		if (!wanted[i])
			continue;
		json_comma(json);
		buffer_format(json, "[%zu,", i + 1);
		json_start(json, texts->at[i], LINE_BYTES);
		buffer_add(json, "]");
	}
	free(wanted);
}

static void add_file(struct buffer *json, const struct line *first, const struct line *end,
		     bool may_read, size_t limit)
{
	string_vec texts = {0};
	const char *trouble = may_read ? load(first, end, &texts) : "unread";

	json_comma(json);
	buffer_add(json, "{\"file\":");
	json_start(json, first->file, NAME_BYTES);
	buffer_format(json, ",\"state\":\"%s\",\"lines\":[", trouble ? trouble : "read");
	if (!trouble)
		quote(json, first, end, &texts, limit);
	buffer_add(json, "]}");
	strings_free(&texts);
}

static int by_file(const void *left, const void *right)
{
	return strcmp(((const struct line *)left)->file, ((const struct line *)right)->file);
}

void add_sources(struct page *page, line_vec *lines)
{
	const size_t limit = page->json.count + ALL_SOURCE_BYTES / page->runs;
	const size_t count = page->source == SOURCE_AROUND ? lines->count : 0;

	vec_sort(lines, by_file);
	buffer_add(&page->json, "[");
	for (size_t first = 0, end = 0, files = 0; first < count; first = end) {
		while (end < count && by_file(&lines->at[first], &lines->at[end]) == 0)
			end++;
		add_file(&page->json, lines->at + first, lines->at + end,
			 files++ < MOST_FILES && page->json.count < limit, limit);
	}
	buffer_add(&page->json, "]");
}
