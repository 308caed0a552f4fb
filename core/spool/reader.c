/* Parses a spool's dictionary and records. core/recorder writes them. */
#include "spool/reader.h"
#include "spool/symbols.h"

#include "capture/format/format.h"
#include "capture/format/properties.h"

#include <gpuprof/recorder.h>
#include <stdio.h>

#define WORD sizeof(uint64_t)
#define HEAD_WORDS (sizeof(struct spool_record) / WORD)
_Static_assert(SPOOL_CHUNK_SIZE / sizeof(struct spool_record) <= BLOCK_MAX_RECORDS,
	       "a chunk fits a block");

struct spool_reader *spool_reader_open(const char *folder, uint32_t number, bool writable,
				       int *error)
{
	struct spool_reader *reader = xcalloc(1, sizeof(*reader));

	reader->number = number;
	if (spool_file_open(&reader->file, xprintf("%s/%u" SPOOL_SUFFIX, folder, number),
			    writable)) {
		reader->described = writable ? 0 : reader->file.header->described;
		return reader;
	}
	*error = reader->file.error;
	spool_reader_close(reader);
	return NULL;
}

static inline const void *meaning(const struct spool_reader *reader, uint64_t id, uint32_t kind)
{
	if (id - 1 >= reader->meanings.count || reader->meanings.at[id - 1].kind != kind)
		return NULL;
	return reader->meanings.at[id - 1].item;
}

static const struct gpuprof_label *renamed(struct catalog *catalog,
					   const struct gpuprof_label *label, const char *name)
{
	if (!label)
		return NULL;
	return catalog_give_role(
		catalog_label(catalog, name, label->category, label->backend, label->unit),
		label->role);
}

static void add_property(struct spool_reader *reader, const struct gpuprof_device *device,
			 const char *const strings[DEFINITION_STRINGS])
{
	if (device)
		properties_add_fact(&reader->end_facts, device->key, strings[0],
				    strtoull(strings[1], NULL, 10));
}

static void define(struct spool_reader *reader, const struct definition *definition,
		   const char *const strings[DEFINITION_STRINGS])
{
	struct catalog *catalog = &reader->catalog;
	struct spool_meaning made = {definition->kind, NULL};
	char name[32];

	switch (definition->kind) {
	case DEFINE_TEXT:
		made.item = catalog_text(catalog, strings[0]);
		break;
	case DEFINE_LABEL:
		made.item = catalog_give_role(
			catalog_label(catalog, strings[0], strings[1], strings[2], strings[3]),
			definition->number);
		break;
	case DEFINE_NAME:
		made.kind = DEFINE_LABEL;
		made.item = renamed(catalog, meaning(reader, definition->number, DEFINE_LABEL),
				    strings[0]);
		break;
	case DEFINE_DEVICE:
		made.item = catalog_device(catalog, "", strings[1], strings[0]);
		break;
	case DEFINE_TRACK:
		made.item = catalog_track(catalog, NULL,
					  meaning(reader, definition->number, DEFINE_DEVICE), 0,
					  strings[0]);
		break;
	case DEFINE_THREAD:
		snprintf(name, sizeof(name), "thread %u", definition->number);
		made.kind = DEFINE_TRACK;
		made.item = catalog_track(catalog, NULL, NULL, (int32_t)definition->number, name);
		break;
	case DEFINE_WARNING:
		strings_add(&reader->warnings, xstrdup(strings[0]));
		break;
	case DEFINE_PROPERTY:
		add_property(reader, meaning(reader, definition->number, DEFINE_DEVICE), strings);
		break;
	default:
		if (reader->meanings.count >= reader->described)
			symbols_describe(&reader->stacks, reader->meanings.count + 1, definition,
					 strings);
		break;
	}
	*vec_add(&reader->meanings) = made;
}

/* Returns the definition's size, or 0 if it is broken. */
static uint32_t read_definition(struct spool_reader *reader, const char *data, size_t room)
{
	struct definition definition;
	const char *strings[DEFINITION_STRINGS];

	if (room < sizeof(definition))
		return 0;
	memcpy(&definition, data, sizeof(definition));
	if (definition.size <= sizeof(definition) || definition.size > room)
		return 0;

	char *copy = xcalloc(definition.size + DEFINITION_STRINGS, 1);

	strings[0] = memcpy(copy, data + sizeof(definition), definition.size - sizeof(definition));
	for (size_t i = 1; i < DEFINITION_STRINGS; i++)
		strings[i] = strings[i - 1] + strlen(strings[i - 1]) + 1;
	for (size_t i = 0; i < DEFINITION_STRINGS; i++)
		copy[(size_t)(strings[i] - copy) + strnlen(strings[i], SPOOL_MAX_NAME)] = '\0';
	define(reader, &definition, strings);
	free(copy);
	return definition.size;
}

void spool_reader_sync(struct spool_reader *reader)
{
	if (!reader->dictionary)
		reader->dictionary = reader->file.header->first_dictionary;
	for (;;) {
		spool_file_follow(&reader->file);
		if (!reader->dictionary || reader->dictionary > reader->file.chunk_count)
			return;

		const struct spool_chunk *chunk =
			spool_file_chunk(&reader->file, reader->dictionary - 1);
		/* In this order: once a chunk has a successor, its `used` is final. */
		const uint32_t next = chunk->next_dictionary;
		const uint32_t used = chunk->used;

		while (used <= SPOOL_CHUNK_ROOM && reader->dictionary_offset < used) {
			const uint32_t size = read_definition(
				reader, (const char *)chunk->data + reader->dictionary_offset,
				used - reader->dictionary_offset);

			if (!size)
				return;
			reader->dictionary_offset += size;
		}
		if (!next || reader->dictionary_hops > reader->file.chunk_count)
			return;
		reader->dictionary = next;
		reader->dictionary_offset = 0;
		reader->dictionary_hops++;
	}
}

/* Returns how many words the records of the slots in use take. */
static size_t copy_slots(struct spool_reader *reader, struct spool_chunk *chunk, uint64_t *words)
{
	const size_t size = sizeof(struct spool_slot) - offsetof(struct spool_slot, record);
	const struct spool_slot *slot = spool_slots(chunk);
	size_t count = 0;

	for (size_t i = 0; i < SPOOL_COMMAND_SLOTS + SPOOL_CALL_SLOTS; i++, slot++) {
		const uint64_t ticket = slot->ticket;

		reader->announced += ticket != 0;
		if (!ticket || ticket == SLOT_FILLING || !slot->record.label)
			continue;
		memcpy(words + count, (const char *)slot + offsetof(struct spool_slot, record),
		       size);
		atomic_thread_fence(memory_order_acquire);
		if (slot->ticket == ticket)
			count += size / WORD;
	}
	return count;
}

bool spool_reader_copy(struct spool_reader *reader, uint32_t index, struct spool_batch *batch)
{
	struct spool_chunk *chunk = spool_file_chunk(&reader->file, index);

	if (!batch->words)
		batch->words = xrealloc(NULL, SPOOL_CHUNK_ROOM, 1);
	batch->sequence = chunk->sequence;
	batch->opened_ns = chunk->opened.ns;
	batch->parsed = 0;
	catalog_free(&batch->names);

	const uint32_t used = chunk->used;

	batch->word_count = MIN(used, SPOOL_CHUNK_ROOM) / WORD;
	if (!batch->sequence || reader->file.header->states[index] == CHUNK_DICTIONARY)
		return false;
	if (reader->file.header->states[index] == CHUNK_SLOTS)
		batch->word_count = copy_slots(reader, chunk, batch->words);
	else if (reader->last_sequence && batch->sequence > reader->last_sequence)
		return false;
	else
		memcpy(batch->words, chunk->data, batch->word_count * WORD);
	atomic_thread_fence(memory_order_acquire);
	return batch->word_count && chunk->sequence == batch->sequence;
}

struct cursor {
	uint64_t *at, *end;
	bool overrun;
};

static uint64_t next_word(struct cursor *cursor)
{
	if (cursor->at < cursor->end)
		return *cursor->at++;
	cursor->overrun = true;
	return 0;
}

static const char *next_text(struct cursor *cursor, size_t longest)
{
	const uint64_t length = next_word(cursor);
	char *text = (char *)cursor->at;

	if (length > longest || length / WORD >= (size_t)(cursor->end - cursor->at)) {
		cursor->overrun = true;
		return "";
	}
	text[length] = '\0';
	cursor->at += length / WORD + 1;
	return text;
}

static void parse_attributes(const struct spool_reader *reader, struct cursor *cursor,
			     struct spool_batch *batch, struct gpuprof_record *record)
{
	const uint64_t count = next_word(cursor);

	cursor->overrun |= count > GPUPROF_MAX_ATTRIBUTES;
	record->attributes = batch->attributes + batch->attribute_count;
	for (uint64_t i = 0; i < count && !cursor->overrun; i++) {
		const uint64_t head = next_word(cursor), value = next_word(cursor);
		struct gpuprof_attribute attribute = {meaning(reader, (uint32_t)head, DEFINE_TEXT),
						      (uint32_t)(head >> 32),
						      {value}};

		if (attribute.type == GPUPROF_ATTRIBUTE_TEXT)
			attribute.as.text = meaning(reader, value, DEFINE_TEXT);
		if (attribute.key) {
			batch->attributes[batch->attribute_count++] = attribute;
			record->attribute_count++;
		}
	}
}

static void parse_parts(const struct spool_reader *reader, struct cursor *cursor, uint8_t parts,
			struct spool_batch *batch, struct gpuprof_record *record)
{
	if (parts & HAS_CORRELATION)
		record->correlation = next_word(cursor);
	if (parts & HAS_BYTES)
		record->bytes = next_word(cursor);
	if (parts & HAS_QUEUED) {
		record->queued_ns = (int64_t)next_word(cursor);
		record->submit_ns = (int64_t)next_word(cursor);
	}
	if (parts & HAS_VALUE) {
		const uint64_t bits = next_word(cursor);

		memcpy(&record->value, &bits, sizeof(bits));
	}
	if (parts & HAS_STATUS) {
		record->status = meaning(reader, next_word(cursor), DEFINE_TEXT);
		if (!record->status)
			record->status = "unknown";
	}
	if (parts & HAS_ATTRIBUTES)
		parse_attributes(reader, cursor, batch, record);
	if (parts & HAS_TEXT)
		record->text = next_text(cursor, SPOOL_MAX_TEXT);
}

/* Takes the records that differ from `model`, a plain call, only in their times. */
static void parse_repeats(struct cursor *cursor, const struct spool_record *model,
			  const struct timebase *timebase, struct spool_batch *batch)
{
	const struct timebase line = *timebase;
	const size_t most = MIN((size_t)(cursor->end - cursor->at) / HEAD_WORDS, SPOOL_REPEATS);
	size_t count = 0;

	for (; count < most; count++) {
		struct spool_record head;

		memcpy(&head, cursor->at + count * HEAD_WORDS, sizeof(head));
		if (memcmp(&head, model, offsetof(struct spool_record, start)) != 0 ||
		    head.start < line.low || head.end < head.start || head.end >= line.high)
			break;

		const int64_t start_ns = timebase_on_line(&line, head.start);
		const int64_t end_ns = timebase_on_line(&line, head.end);

		if ((uint64_t)(start_ns | end_ns) >= (uint64_t)TIME_LIMIT)
			break;
		batch->repeats[count] = (struct repeat){start_ns, end_ns - start_ns};
	}
	cursor->at += count * HEAD_WORDS;
	batch->repeat_count = count;
}

size_t spool_reader_parse(struct spool_reader *reader, struct timebase *timebase,
			  struct spool_batch *batch)
{
	struct cursor cursor = {batch->words + batch->parsed, batch->words + batch->word_count,
				false};
	size_t count = 0;

	batch->attribute_count = batch->repeat_count = 0;
	while (count < SPOOL_BATCH && !batch->repeat_count && !cursor.overrun &&
	       (size_t)(cursor.end - cursor.at) >= HEAD_WORDS) {
		static const struct gpuprof_record empty;
		struct gpuprof_record *record = &batch->records[count];
		struct spool_record head;

		memcpy(&head, cursor.at, sizeof(head));
		cursor.at += HEAD_WORDS;
		*record = empty;
		record->kind = head.kind & KIND_MASK;
		record->flags = head.flags;
		record->label = meaning(reader, head.label, DEFINE_LABEL);
		record->track = meaning(reader, head.track, DEFINE_TRACK);
		record->range = head.range;
		if (head.parts & ~IN_TICKS)
			parse_parts(reader, &cursor, head.parts, batch, record);
		if (head.kind & HAS_STACK)
			set_stack_number(record, next_word(&cursor));
		if (head.kind & HAS_WIDE_RANGE)
			record->range = next_word(&cursor);
		if (head.kind & HAS_NAME)
			record->label = renamed(&batch->names, record->label,
						next_text(&cursor, SPOOL_MAX_NAME));
		if (head.parts & IN_TICKS) {
			head.start = timebase_ns(timebase, head.start);
			head.end = timebase_ns(timebase, head.end);
			/* The counters of two processors can be a little apart. */
			head.end = MAX(head.end, head.start);
		}
		if (reader->unfinished_until_ns && !(head.flags & GPUPROF_UNTIMED))
			head.end = MAX(head.start, reader->unfinished_until_ns);
		if (cursor.overrun || !record->label || !record->track || head.end < head.start ||
		    (uint64_t)(head.start | head.end | record->queued_ns | record->submit_ns) >=
			    (uint64_t)TIME_LIMIT) {
			reader->unreadable++;
			batch->attribute_count -= record->attribute_count;
			continue;
		}
		record->start_ns = head.start;
		record->duration_ns = head.end - head.start;
		reader->has_probe |= record->kind == GPUPROF_SPAN || !record->track->tid;
		count++;
		if (head.parts == IN_TICKS && head.kind <= KIND_MASK)
			parse_repeats(&cursor, &head, timebase, batch);
	}
	batch->parsed = cursor.overrun ? batch->word_count : (size_t)(cursor.at - batch->words);
	return count;
}

void spool_reader_close(struct spool_reader *reader)
{
	spool_file_close(&reader->file);
	catalog_free(&reader->catalog);
	vec_free(&reader->meanings);
	strings_free(&reader->warnings);
	vec_free(&reader->end_facts);
	vec_free(&reader->stacks);
	open_ranges_free(&reader->open_ranges);
	free(reader);
}

void spool_batch_free(struct spool_batch *batch)
{
	free(batch->words);
	catalog_free(&batch->names);
}
