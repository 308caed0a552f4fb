/* Parses signal files, and a user's choice of signals. */
#include "names.h"
#include "host/memory.h"

#include "registers.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define INSTALLED_FILE "pcounter.signals"
#define BLANKS " \t\r\n"
#define BOM "\xEF\xBB\xBF"
#define DIGITS "0123456789"
#define NAME_LETTERS DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_."
#define PLACE_SYNTAX "DOMAIN:NUMBER, with a domain up to 7 and a number up to 255 or 0xff"

/* A name that is there already takes the new place. */
static void names_add(struct names *names, const struct signal *signal)
{
	size_t i = 0;

	while (i < names->count && strcasecmp(names->at[i].name, signal->name) != 0)
		i++;
	*vec_slot(names, i) = *signal;
}

void names_free(struct names *names)
{
	free(names->at);
}

static bool made_of(const char *text, const char *letters)
{
	return *text && !text[strspn(text, letters)];
}

static bool parse_place(const char *text, struct signal *signal)
{
	if (text[0] < '0' || text[0] >= '0' + (int)MAX_DOMAINS || text[1] != ':')
		return false;

	const bool hex = strncasecmp(text + 2, "0x", 2) == 0;
	const char *digits = text + (hex ? 4 : 2);
	const unsigned long number = strtoul(digits, NULL, hex ? 16 : 10);

	signal->domain = (uint8_t)(text[0] - '0');
	signal->number = (uint8_t)number;
	return made_of(digits, hex ? DIGITS "abcdefABCDEF" : DIGITS) && number < SIGNALS;
}

static int add_checked(struct names *names, const struct signal *signal, const char *origin)
{
	const struct chipset *chipset = names->chipset;

	if (signal->domain < chipset->domains) {
		names_add(names, signal);
		return 0;
	}
	return names->host->fail(names->host, EINVAL,
				 "%s: %s is in domain %u, but those of %s are 0 to %u", origin,
				 signal->name, signal->domain, chipset->name, chipset->domains - 1);
}

static int read_line(struct names *names, char *line, const char *origin)
{
	const struct gpuprof_host *host = names->host;
	struct signal signal = {0};
	char *rest = NULL;
	int status = 0;

	line[strcspn(line, "#;")] = '\0';

	const char *name = strtok_r(line, BLANKS, &rest);
	const char *place = strtok_r(NULL, BLANKS, &rest);
	const char *word = strtok_r(NULL, BLANKS ",", &rest);

	if (!name)
		return 0;
	if (!word)
		return host->fail(host, EINVAL, "%s: expected NAME DOMAIN:NUMBER CHIPSET...",
				  origin);
	if (!made_of(name, NAME_LETTERS) || strlen(name) >= NAME_SIZE)
		return host->fail(host, EINVAL, "%s: a name has up to %d letters, digits, _ and .",
				  origin, NAME_SIZE - 1);
	if (!parse_place(place, &signal))
		return host->fail(host, EINVAL, "%s: '%.40s' is not " PLACE_SYNTAX, origin, place);
	snprintf(signal.name, sizeof(signal.name), "%s", name);
	for (; word && !status; word = strtok_r(NULL, BLANKS ",", &rest)) {
		const struct chipset *chipset = chipset_by_name(word);

		if (!chipset)
			return host->fail(
				host, EINVAL,
				"%s: '%.40s' is not a chipset from NV40 to GT21x, such as G84",
				origin, word);
		if (chipset == names->chipset)
			status = add_checked(names, &signal, origin);
	}
	return status;
}

static int cannot_read(const struct names *names, const char *path)
{
	return names->host->fail(names->host, errno, "cannot read the signal file %s: %s", path,
				 strerror(errno));
}

int names_read(struct names *names, FILE *file, const char *path)
{
	char *line = NULL, origin[PATH_MAX + 32];
	size_t capacity = 0, number = 0;
	int status = 0;

	for (ssize_t length; !status && (length = getline(&line, &capacity, file)) >= 0;) {
		snprintf(origin, sizeof(origin), "%s:%zu", path, ++number);
		if (strlen(line) != (size_t)length)
			status =
				names->host->fail(names->host, EINVAL,
						  "%s: this is not text; save it as UTF-8", origin);
		else
			status = read_line(names, line + (strncmp(line, BOM, 3) ? 0 : 3), origin);
	}
	if (!status && !feof(file))
		status = cannot_read(names, path);
	free(line);
	return status;
}

static int load(struct names *names, const char *path)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return cannot_read(names, path);

	const int status = names_read(names, file, path);

	fclose(file);
	return status;
}

int names_load(struct names *names)
{
	const char *files = names->host->text(names->host, "pcounter_files");
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" INSTALLED_FILE, names->host->folder);

	int status = load(names, path);

	while (!status && files && *files) {
		const size_t length = strcspn(files, ":");

		snprintf(path, sizeof(path), "%.*s", (int)length, files);
		status = load(names, path);
		files += length + strspn(files + length, ":");
	}
	return status;
}

static int no_such_name(const struct names *known, const char *word, const char *origin)
{
	char list[512] = "";
	size_t length = 0;

	for (size_t i = 0; i < known->count && length < sizeof(list); i++)
		length += (size_t)snprintf(list + length, sizeof(list) - length, "%s%s",
					   i ? ", " : "", known->at[i].name);
	return known->host->fail(
		known->host, EINVAL,
		"%s: %s has no signal named '%.80s'; give DOMAIN:NUMBER, or name "
		"the file from `gpuprof nvidia discover` in pcounter_files. Known: %s%s",
		origin, known->chipset->name, word, *list ? list : "none",
		length < sizeof(list) ? "" : "...");
}

static int choose_word(struct names *chosen, const struct names *known, const char *word,
		       const char *origin)
{
	struct signal signal = {0};
	bool matched = false;

	if (parse_place(word, &signal)) {
		snprintf(signal.name, sizeof(signal.name), "%u:0x%02x", signal.domain,
			 signal.number);
		return add_checked(chosen, &signal, origin);
	}
	if (strchr(word, ':'))
		return known->host->fail(known->host, EINVAL, "%s: '%.40s' is not " PLACE_SYNTAX,
					 origin, word);
	for (size_t i = 0; i < known->count; i++) {
		if (fnmatch(word, known->at[i].name, FNM_CASEFOLD) == 0) {
			matched = true;
			names_add(chosen, &known->at[i]);
		}
	}
	return matched ? 0 : no_such_name(known, word, origin);
}

static int choose_first(struct names *chosen, const struct names *known)
{
	uint32_t taken[MAX_DOMAINS] = {0};

	for (size_t i = 0; i < known->count; i++) {
		if (taken[known->at[i].domain]++ < SLOTS)
			names_add(chosen, &known->at[i]);
	}
	if (chosen->count)
		return 0;
	return known->host->fail(known->host, EINVAL,
				 "no signal of %s is known by name; give DOMAIN:NUMBER in "
				 "pcounter_signals, or run `gpuprof nvidia discover`",
				 known->chipset->name);
}

int names_choose(struct names *chosen, const struct names *known, const char *list,
		 const char *origin)
{
	if (!list || !list[strspn(list, BLANKS ",")])
		return choose_first(chosen, known);

	char *words = xstrdup(list), *rest = NULL;
	int status = 0;

	for (const char *word = strtok_r(words, BLANKS ",", &rest); word && !status;
	     word = strtok_r(NULL, BLANKS ",", &rest))
		status = choose_word(chosen, known, word, origin);
	free(words);
	return status;
}
