/*
 * NVTX's payload extension, whose calls begin and end the same ranges as the plain ones. Of a
 * payload only the message is read. Its structs are declared here, since CUDA 12 has no header.
 */
#include "nvtx.h"
#include "probe.h"
#include "range_names.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define PAYLOAD_MODULE 2
#define FIRST_DYNAMIC_ID (UINT64_C(1) << 32)

enum {
	HAS_NAME = 1 << 1,
	HAS_ENTRIES = 1 << 4,
	HAS_ID = 1 << 8,
};

enum {
	IS_POINTER = 1 << 1,
	IS_OFFSET = 3 << 2,
	MEANING = 3 << 10,
	MEANS_MESSAGE = 1 << 10,
};

enum {
	TYPE_STRING = 75,
	TYPE_UTF8 = 76,
	TYPE_REGISTERED = 80,
};

struct payload {
	uint64_t schema;
	size_t size;
	const char *data;
};

struct schema_entry {
	uint64_t flags, type;
	const char *name, *description;
	uint64_t length, offset;
	const void *semantics, *reserved;
};

struct schema_description {
	uint64_t fields;
	const char *name;
	uint64_t type, flags;
	const struct schema_entry *entries;
	size_t entry_count, size, alignment;
	uint64_t id;
};

struct module {
	uint16_t version, size, id, compatibility;
	size_t segment_count;
	const struct segment {
		size_t id, slot_count;
		intptr_t *slots;
	} * segments;
};

struct schema {
	const struct schema *older;
	const char *domain;
	uint64_t id;
	struct schema_entry message; /* its type is 0 if there is none that can be read */
	char name[128];
};

static const struct schema *_Atomic newest;

/* An entry after the first may leave its offset to be worked out. Such a message is not read. */
static struct schema_entry find_message(const struct schema_description *description)
{
	for (size_t i = 0; (description->fields & HAS_ENTRIES) && i < description->entry_count;
	     i++) {
		const struct schema_entry *entry = &description->entries[i];

		if ((entry->flags & (MEANING | IS_OFFSET)) == MEANS_MESSAGE &&
		    (!i || entry->offset))
			return *entry;
	}
	return (struct schema_entry){0};
}

static uint64_t register_schema(const char *domain, const struct schema_description *description)
{
	static _Atomic uint64_t next_id = FIRST_DYNAMIC_ID;
	struct schema *schema = description ? calloc(1, sizeof(*schema)) : NULL;

	if (!schema)
		return 0;
	schema->domain = domain;
	schema->id = description->fields & HAS_ID ? description->id : next_id++;
	schema->message = find_message(description);
	if ((description->fields & HAS_NAME) && description->name)
		snprintf(schema->name, sizeof(schema->name), "%s", description->name);
	schema->older = newest;
	while (!atomic_compare_exchange_weak(&newest, &schema->older, schema))
		continue;
	return schema->id;
}

static const char *read_message(char copy[RANGE_NAME_SIZE], const struct schema_entry *entry,
				const struct payload *payload)
{
	const bool string = entry->type == TYPE_STRING || entry->type == TYPE_UTF8;
	const char *text = NULL;

	if (!payload->data || entry->offset >= payload->size)
		return NULL;

	const size_t room = payload->size - entry->offset;

	if (entry->flags & IS_POINTER ? string : entry->type == TYPE_REGISTERED) {
		if (room >= sizeof(text))
			memcpy(&text, payload->data + entry->offset, sizeof(text));
	} else if (string) {
		const size_t length = entry->length ? MIN(entry->length, room) : room;

		snprintf(copy, RANGE_NAME_SIZE, "%.*s", (int)MIN(length, RANGE_NAME_SIZE - 1),
			 payload->data + entry->offset);
		text = copy;
	}
	return text;
}

/* Without a message, it is the name of a schema. */
static const char *message_of(char copy[RANGE_NAME_SIZE], const char *domain,
			      const struct payload *payloads, size_t count)
{
	const char *name = NULL, *message = NULL;

	for (size_t i = 0; payloads && i < count && !message; i++) {
		const struct schema *schema = newest;

		while (schema && (schema->id != payloads[i].schema || schema->domain != domain))
			schema = schema->older;
		if (schema)
			message = read_message(copy, &schema->message, &payloads[i]);
		if (schema && !name && *schema->name)
			name = schema->name;
	}
	return message ? message : name;
}

static void mark(const char *domain, const struct payload *payloads, size_t count)
{
	char copy[RANGE_NAME_SIZE];

	nvtx_mark(domain, message_of(copy, domain, payloads, count));
}

static int push(const char *domain, const struct payload *payloads, size_t count)
{
	char copy[RANGE_NAME_SIZE];

	return nvtx_push(domain, message_of(copy, domain, payloads, count));
}

static int pop(const char *domain, const struct payload *payloads, size_t count)
{
	return nvtx_pop(domain);
}

static uint64_t start(const char *domain, const struct payload *payloads, size_t count)
{
	char copy[RANGE_NAME_SIZE];

	return nvtx_start(domain, message_of(copy, domain, payloads, count));
}

static void end(const char *domain, uint64_t id, const struct payload *payloads, size_t count)
{
	nvtx_end(id);
}

static uint8_t is_enabled(const char *domain)
{
	return 1;
}

GPUPROF_EXPORT int InitializeInjectionNvtxExtension(const struct module *module);

/* NVTX has called InitializeInjectionNvtx2 before. */
int InitializeInjectionNvtxExtension(const struct module *module)
{
	void *const by_slot[] = {register_schema, NULL, mark, push, pop, start, end, is_enabled};

	if (!probe_attach() || module->id != PAYLOAD_MODULE || !module->segment_count)
		return 0;
	for (size_t i = 0; i < MIN(LENGTH(by_slot), module->segments->slot_count); i++) {
		if (by_slot[i])
			module->segments->slots[i] = (intptr_t)by_slot[i];
	}
	return 1;
}
