/*
 * scene CAPTURE < SCRIPT: writes a capture with exactly the records of the script.
 * The script is a run of fields, each ended by a NUL; tests/e2e/scenes.py writes them.
 */
#include "capture/format/catalog.h"
#include "capture/format/facts.h"
#include "capture/write/writer.h"
#include "guest/clock.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define START_NS (1000 * NS_PER_S)
#define BLOCK_RECORDS 4096

static struct catalog catalog;

static const char *text(void)
{
	char *field = NULL;
	size_t room = 0;

	if (getdelim(&field, &room, '\0', stdin) < 0)
		errx(1, "the script ends too soon");

	const char *kept = catalog_text(&catalog, field);

	free(field);
	return kept;
}

static const char *text_if_any(void)
{
	const char *field = text();

	return *field ? field : NULL;
}

static uint64_t number(void)
{
	return strtoull(text(), NULL, 10);
}

static void read_facts(byte_vec *facts)
{
	for (uint64_t count = number(); count; count--) {
		const char *key = text();

		facts_add(facts, key, "%s", text());
	}
}

static void read_attribute(struct gpuprof_attribute *attribute)
{
	attribute->key = text();
	attribute->type = (uint32_t)number();
	if (attribute->type == GPUPROF_ATTRIBUTE_TEXT)
		attribute->as.text = text();
	else if (attribute->type == GPUPROF_ATTRIBUTE_REAL)
		attribute->as.real = strtod(text(), NULL);
	else
		attribute->as.uint = number();
}

static void read_record(struct gpuprof_record *record)
{
	const char *name = text(), *category = text(), *unit = text();
	const char *track = text(), *device = text_if_any();

	*record = (struct gpuprof_record){0};
	record->label = catalog_label(&catalog, name, category, "scene", unit);
	record->track = catalog_track(&catalog, NULL,
				      device ? catalog_device(&catalog, "", device, device) : NULL,
				      (int32_t)number(), track);
	record->kind = (uint16_t)number();
	record->flags = (uint16_t)number();
	record->start_ns = START_NS + (int64_t)number();
	record->duration_ns = (int64_t)number();
	record->bytes = number();
	record->correlation = number();
	record->range = number();
	set_stack_number(record, number());
	record->value = strtod(text(), NULL);
	record->status = text_if_any();
	record->text = text_if_any();
	record->attribute_count = (uint32_t)number();

	struct gpuprof_attribute *attributes =
		xcalloc(record->attribute_count + 1, sizeof(*attributes));

	for (uint32_t i = 0; i < record->attribute_count; i++)
		read_attribute(&attributes[i]);
	record->attributes = attributes;
}

static void copy_records(struct writer *writer, struct block_header *origin)
{
	static struct gpuprof_record records[BLOCK_RECORDS];

	for (uint64_t left = number(), count = 0; left; left -= count) {
		count = MIN(left, BLOCK_RECORDS);
		for (size_t i = 0; i < count; i++)
			read_record(&records[i]);
		origin->sequence++;
		writer_records(writer, origin, records, count);
		for (size_t i = 0; i < count; i++)
			free((void *)records[i].attributes);
	}
}

int main(int argc, char **argv)
{
	const int fd = argc == 2 ? open(argv[1], O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : -1;
	struct block_header origin = {.process = 1, .pid = 100};
	byte_vec facts = {0}, process = {0}, stacks = {0};

	if (fd < 0)
		errx(2, "usage: scene CAPTURE < SCRIPT");

	struct writer *writer = writer_new(fd);

	facts_add(&facts, "start_ns", "%" PRId64, START_NS);
	read_facts(&facts);
	writer_facts(writer, &(struct block_header){.type = BLOCK_RUN}, &facts);
	read_facts(&stacks);
	if (stacks.count)
		writer_facts(writer,
			     &(struct block_header){.type = BLOCK_STACKS, .process = 1, .pid = 100},
			     &stacks);
	copy_records(writer, &origin);
	read_facts(&process);
	writer_facts(writer,
		     &(struct block_header){.type = BLOCK_PROCESS, .process = 1, .pid = 100},
		     &process);
	facts_add(&facts, "end_ns", "%" PRId64, START_NS + (int64_t)number());
	facts_add(&facts, "exit_code", "0");
	writer_facts(writer, &(struct block_header){.type = BLOCK_END}, &facts);

	const int status = writer_status(writer);

	writer_free(writer);
	vec_free(&facts);
	vec_free(&process);
	vec_free(&stacks);
	catalog_free(&catalog);
	return status || close(fd) != 0;
}
