/*
 * Reads an INI file.
 *
 * inih finds the sections and keys. It is handed each line without its indentation, which it
 * would take for a continuation. Values come from the whole line, because inih's own are cut at
 * 200 bytes and at a ';' inside quotes.
 */
#include "base/file.h"
#include "base/log.h"
#include "config/config.h"
#include "config/normalise.h"
#include "host/text.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdio.h>

#define MAX_FILE_MIB 4
#define MAX_LINE_KIB 64
#define MAX_SETTINGS 10000

struct reading {
	struct config *config;
	const char *path;
	char *folder;
	char *rest, *line;
	int line_number, settings, status;
};

static char *next_line(char *buffer, int size, void *stream)
{
	struct reading *reading = stream;

	if (!reading->rest || reading->config->mistakes >= CONFIG_MAX_MISTAKES)
		return NULL;
	reading->line = text_trim(strsep(&reading->rest, "\n"));
	reading->line_number++;
	if (strlen(reading->line) > MAX_LINE_KIB << 10) {
		reading->status = log_error("%s:%d: the line is over %d KiB long", reading->path,
					    reading->line_number, MAX_LINE_KIB);
		return NULL;
	}
	snprintf(buffer, (size_t)size, "%.*s\n", size - 3, reading->line);
	return buffer;
}

static bool ends_value(const char *rest)
{
	rest += strspn(rest, " \t");
	return !*rest || *rest == ';' || *rest == '#';
}

/* A list with each item in quotes becomes one quoted list. `quote` closes an item. */
static bool join_items(char *quote)
{
	const char *comma = quote + 1 + strspn(quote + 1, " \t");

	if (*comma != ',')
		return false;

	const char *item = comma + 1 + strspn(comma + 1, " \t");

	if (*item != *quote)
		return false;
	*quote = ',';
	memmove(quote + 1, item + 1, strlen(item + 1) + 1);
	return true;
}

/* `text` is what follows the '='. Returns the value, in place, or NULL if a quote is left open. */
static char *take_value(char *text)
{
	char *value = text + strspn(text, " \t");

	if (*value == '"' || *value == '\'') {
		for (char *end = value; (end = strchr(end + 1, *value));) {
			if (!join_items(end) && ends_value(end + 1)) {
				*end = '\0';
				return value + 1;
			}
		}
		if (!strchr(value + 1, *value))
			return NULL;
	}
	for (char *at = text; *at; at++) {
		if (isspace((unsigned char)*at) && ends_value(at)) {
			*at = '\0';
			break;
		}
		at += isspace((unsigned char)*at) ? strspn(at + 1, " \t") : 0;
	}
	return text_trim(text);
}

static int on_setting(void *user, const char *section, const char *key, const char *cut_value)
{
	struct reading *reading = user;
	char *origin = xprintf("%s:%d", reading->path, reading->line_number);
	char *name = xstrdup(section), *delimiter = strpbrk(reading->line, "=:");
	const char *value = delimiter ? take_value(delimiter + 1) : cut_value;
	char *problem = NULL;

	if (++reading->settings > MAX_SETTINGS) {
		problem = xprintf("a file may have at most %d settings", MAX_SETTINGS);
		reading->rest = NULL;
	} else if (!*section) {
		problem = xprintf("'%s' comes before any section, such as [core]", key);
	} else if (!value) {
		problem = xprintf("the value of '%s' has no closing quote", key);
	} else {
		config_set(reading->config, text_trim(name), key, value, origin, reading->folder);
	}
	if (problem)
		reading->status = config_reject(reading->config, origin, problem);
	free(name);
	free(origin);
	return 1;
}

static int parse(struct config *config, const char *path, char *text)
{
	char *whole = path_absolute(NULL, path);
	struct reading reading = {
		.config = config, .path = path, .folder = path_folder(whole), .rest = text};
	const int bad_line = ini_parse_stream(next_line, &reading, on_setting, &reading);

	if (bad_line)
		reading.status = log_error(
			"%s:%d: expected [section], key = value, or a comment after ; or #", path,
			bad_line);
	free(reading.folder);
	free(whole);
	return reading.status;
}

int config_read_file(struct config *config, const char *path, bool optional)
{
	byte_vec file = {0};
	int status = file_slurp(path, MAX_FILE_MIB << 20, &file);
	char *text = status ? NULL : normalise_text(&file);

	/* EACCES too: after su or sudo -u, HOME may be somebody else's. */
	if (optional && (status == -ENOENT || status == -ENOTDIR || status == -EACCES))
		status = 0;
	else if (status == -EFBIG)
		status = log_error("%s is over %d MiB, too large for an INI file", path,
				   MAX_FILE_MIB);
	else if (status)
		status = log_error("cannot read %s: %s", path, strerror(-status));
	else if (!text)
		status = log_error("%s is not a text file in UTF-8 or UTF-16", path);
	else
		status = parse(config, path, text);
	free(text);
	vec_free(&file);
	return status;
}
