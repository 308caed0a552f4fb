/* Reads the tape that the stand-in libraries replay. */
#include "standin.h"

#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LINES 8192

static struct line lines[MAX_LINES];
static size_t line_count;

static void load(void)
{
	FILE *file = fopen(getenv("TAPE"), "re");
	static char *text;

	if (!file || getdelim(&text, &(size_t){0}, '\0', file) < 0)
		err(1, "cannot read the tape");
	fclose(file);
	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && line_count < MAX_LINES;) {
		lines[line_count].rest = strchr(line, ' ') ? strdup(strchr(line, ' ') + 1) : "";
		for (size_t i = 0; i < MAX_WORDS; i++)
			lines[line_count].word[i] = line ? strsep(&line, " ") : "";
		line_count++;
	}
}

const struct line *tape_line(const char *kind, size_t number)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	for (size_t i = 0; i < line_count; i++) {
		if ((!kind || strcmp(lines[i].word[0], kind) == 0) && !number--)
			return &lines[i];
	}
	return NULL;
}

int tape_failure(const char *function)
{
	const struct line *line = NULL;

	for (size_t i = 0; (line = tape_line("fail", i)); i++) {
		if (strcmp(line->word[1], function) == 0)
			return (int)tape_number(line->word[2]);
	}
	return 0;
}

int64_t tape_number(const char *word)
{
	return strtoll(word, NULL, 10);
}

size_t tape_bytes(const char *word, void *bytes)
{
	size_t size = 0;

	for (; word[0] && word[1]; word += 2)
		((uint8_t *)bytes)[size++] =
			(uint8_t)strtol((char[]){word[0], word[1], 0}, NULL, 16);
	return size;
}

int64_t clock_now(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}
