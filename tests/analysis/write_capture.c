/*
 * write_capture CAPTURE WALL_NS [RANK]: writes the records on stdin, so that tests can choose the
 * times. A line has these fields, with - for none: kind flags category name track device start
 * duration queued bytes correlation value key text [KEY=NUMBER]...
 *
 * The key `range` gives the number of the record's range. The counter `energy` is in joules.
 * A ~ in a name stands for a space.
 * The variables ARGUMENT, and EXIT_CODE or SIGNAL, say how the program was run and how it ended.
 * BUDGET_PPM gives the run a budget.
 * PROPERTIES gives those of the device "gpu", as NAME=NUMBER parted by spaces.
 */
#include "capture/format/catalog.h"
#include "capture/format/facts.h"
#include "capture/format/properties.h"
#include "capture/write/writer.h"
#include "guest/clock.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define START_NS (1000 * NS_PER_S)
#define CHUNK 4096
#define ATTRIBUTES 8

static const char *word(char **line)
{
	const char *next = strsep(line, " \n");

	if (!next)
		errx(1, "a line is too short");
	return strcmp(next, "-") == 0 ? NULL : next;
}

static const char *with_spaces(const char *name)
{
	for (char *at = (char *)name; (at = strchr(at, '~'));)
		*at = ' ';
	return name;
}

static int64_t number(char **line)
{
	const char *text = word(line);

	return text ? strtoll(text, NULL, 10) : 0;
}

static const char *text(struct catalog *catalog, char **line)
{
	const char *found = word(line);

	return found ? catalog_text(catalog, found) : NULL;
}

static void parse(struct catalog *catalog, char *line, struct gpuprof_record *record,
		  struct gpuprof_attribute *attribute)
{
	*record = (struct gpuprof_record){.kind = (uint16_t)number(&line), .attributes = attribute};
	record->flags = (uint16_t)number(&line);

	const char *category = word(&line), *name = with_spaces(word(&line));
	const char *track = word(&line), *device = word(&line);

	record->label = catalog_label(catalog, name, category, "model",
				      strcmp(name, "energy") == 0 ? "J" : "");
	record->track = catalog_track(catalog, NULL,
				      device ? catalog_device(catalog, "", device, device) : NULL,
				      !device, track);
	record->start_ns = START_NS + number(&line);
	record->duration_ns = number(&line);
	record->queued_ns = record->submit_ns = START_NS + number(&line);
	record->bytes = (uint64_t)number(&line);
	record->correlation = (uint64_t)number(&line);
	record->value = (double)number(&line);
	attribute->key = text(catalog, &line);
	attribute->type = GPUPROF_ATTRIBUTE_TEXT;
	attribute->as.text = text(catalog, &line);
	if (attribute->key && strcmp(attribute->key, "range") == 0)
		record->range = strtoull(attribute->as.text, NULL, 10);
	else
		record->attribute_count = attribute->key != NULL;
	for (char *pair; (pair = strsep(&line, " \n")) && strchr(pair, '=');) {
		const char *key = catalog_text(catalog, strsep(&pair, "="));

		if (record->attribute_count == ATTRIBUTES)
			errx(1, "a line has too many attributes");
		attribute[record->attribute_count++] = (struct gpuprof_attribute){
			key, GPUPROF_ATTRIBUTE_UINT, {strtoull(pair, NULL, 10)}};
	}
}

static void write_records(struct writer *writer)
{
	static struct gpuprof_record records[CHUNK];
	static struct gpuprof_attribute attributes[CHUNK][ATTRIBUTES];
	struct block_header origin = {.process = 1, .pid = 100};
	struct catalog catalog = {0};
	char line[512];

	for (size_t count = CHUNK; count == CHUNK;) {
		for (count = 0; count < CHUNK && fgets(line, sizeof(line), stdin); count++)
			parse(&catalog, line, &records[count], attributes[count]);
		origin.sequence++;
		if (count)
			writer_records(writer, &origin, records, count);
	}
	catalog_free(&catalog);
}

static const char *setting(const char *name, const char *usual)
{
	const char *value = getenv(name);

	return value ? value : usual;
}

static void add_properties(byte_vec *facts)
{
	char *const all = xstrdup(setting("PROPERTIES", ""));

	for (char *rest = all, *pair; (pair = strsep(&rest, " ")) && strchr(pair, '=');) {
		const char *name = strsep(&pair, "=");

		properties_add_fact(facts, "gpu", name, strtoull(pair, NULL, 10));
	}
	free(all);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: write_capture CAPTURE WALL_NS [RANK]");

	const int fd = open(argv[1], O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	if (fd < 0)
		err(1, "%s", argv[1]);

	struct writer *writer = writer_new(fd);
	byte_vec facts = {0}, process = {0};

	facts_add(&facts, "id", "%016x", (unsigned)getpid());
	facts_add(&facts, "host", "model");
	facts_add(&facts, "boot", "1");
	if (argc > 3)
		facts_add(&facts, "rank", "%s", argv[3]);
	facts_add(&facts, "argument", "model");
	if (getenv("ARGUMENT"))
		facts_add(&facts, "argument", "%s", getenv("ARGUMENT"));
	if (getenv("BUDGET_PPM"))
		facts_add(&facts, "budget_ppm", "%s", getenv("BUDGET_PPM"));
	facts_add(&facts, "start_ns", "%" PRId64, START_NS);
	facts_add(&facts, "wall_clock_ns", "%" PRId64, 1700000000 * NS_PER_S);
	writer_facts(writer, &(struct block_header){.type = BLOCK_RUN}, &facts);
	write_records(writer);
	facts_add(&process, "argument", "model");
	facts_add(&process, "ending", "exit");
	add_properties(&process);
	writer_facts(writer,
		     &(struct block_header){.type = BLOCK_PROCESS, .process = 1, .pid = 100},
		     &process);
	facts_add(&facts, "end_ns", "%" PRId64, START_NS + number(&argv[2]));
	facts_add(&facts, getenv("SIGNAL") ? "signal" : "exit_code", "%s",
		  setting("SIGNAL", setting("EXIT_CODE", "0")));

	const int status = writer_facts(writer, &(struct block_header){.type = BLOCK_END}, &facts);

	writer_free(writer);
	vec_free(&facts);
	vec_free(&process);
	return status || close(fd) != 0;
}
