/*
 * Encodes records as the payload of a block.
 *
 * Records are sorted by start and grouped by shape: everything about a record but its numbers.
 * A shape is written once, and each of its numbers becomes a column.
 */
#include "capture/format/encode.h"

#include "capture/format/column.h"
#include "host/map.h"

#define RECENT_SHAPES 256
#define SHAPE_STRINGS 5
#define PLAIN_FIELDS FIELD_STACK /* the last of those that come before the attributes */
/* Upper bounds on the bytes of descriptions. */
#define SHAPE_COST 64
#define COLUMN_COST 40
/* Leaves room for the largest record that there is. */
#define FULL_SIZE ((size_t)BLOCK_MAX_SIZE / 4 * 3)

/* Compared as bytes, up to the last attribute that is used. */
struct shape_key {
	const struct gpuprof_label *label;
	const struct gpuprof_track *track;
	const char *status;
	uint16_t kind, flags;
	uint16_t fields; /* a bit for each that has a column */
	uint16_t attribute_count;
	struct {
		const char *key;
		uint64_t type;
	} attributes[GPUPROF_MAX_ATTRIBUTES];
};

struct shape {
	const struct shape_key *key;
	uint32_t index, track;
	uint32_t strings[SHAPE_STRINGS];
	uint32_t count, next; /* its rows, and where the next one goes in `places` */
};

struct track_state {
	uint32_t index;
	uint32_t description[4];
};

struct row {
	int64_t start;
	uint32_t shape;
	uint32_t place; /* of its other numbers in `words`, in the order of their columns */
};

typedef VEC(uint64_t) word_vec;

struct encoder {
	struct map shapes, tracks, strings;
	struct shape *recent[RECENT_SHAPES]; /* saves most lookups in `shapes` */
	size_t described; /* an upper bound on the bytes of strings and descriptions */
	VEC(struct row) rows, spare;
	word_vec words;
	word_vec track_ends;
	/* Rows again, shape after shape, and what the predictors say for each. */
	VEC(uint32_t) places;
	word_vec references[PREDICTOR_COUNT];
	word_vec values;
	byte_vec descriptions;
	struct payload planes;
};

/* From 1; 0 stands for NULL. */
static uint32_t string_number(struct encoder *encoder, const char *text)
{
	if (!text)
		return 0;

	const size_t length = strlen(text);
	uint32_t *number = map_get(&encoder->strings, text, length, sizeof(*number), NULL);

	if (!*number) {
		*number = (uint32_t)encoder->strings.values.count;
		encoder->described += length + 1;
	}
	return *number;
}

static size_t run_end(const struct row *rows, size_t from, size_t count)
{
	if (from == count)
		return count;
	while (++from < count && rows[from - 1].start <= rows[from].start)
		;
	return from;
}

/* A natural merge sort: stable, and quick on what threads write, which is nearly in order. */
static void sort_rows(struct encoder *encoder, size_t count)
{
	while (run_end(encoder->rows.at, 0, count) < count) {
		const struct row *in = encoder->rows.at;

		vec_reserve(&encoder->spare, count);
		for (size_t out = 0; out < count;) {
			const size_t middle = run_end(in, out, count),
				     end = run_end(in, middle, count);

			for (size_t a = out, b = middle; out < end; out++) {
				const bool left =
					b == end || (a < middle && in[a].start <= in[b].start);

				encoder->spare.at[out] = in[left ? a++ : b++];
			}
		}

		const __typeof__(encoder->rows) sorted = encoder->spare;

		encoder->spare = encoder->rows;
		encoder->rows = sorted;
	}
}

/* Its strings are numbered now, so that the size of the block is known as it fills. */
static void describe_shape(struct encoder *encoder, struct shape *shape)
{
	const struct shape_key *key = shape->key = map_key(shape);
	const struct gpuprof_device *device = key->track->device;
	const char *const texts[SHAPE_STRINGS] = {
		key->label->name, key->label->category, key->label->backend,
		key->label->unit, key->status,
	};
	bool added = false;
	struct track_state *state =
		map_get(&encoder->tracks, &key->track, sizeof(const struct gpuprof_track *),
			sizeof(*state), &added);

	if (added)
		*state = (struct track_state){
			(uint32_t)encoder->tracks.values.count - 1,
			{string_number(encoder, key->track->name), (uint32_t)key->track->tid,
			 string_number(encoder, device ? device->key : NULL),
			 string_number(encoder, device ? device->name : NULL)}};
	shape->index = (uint32_t)encoder->shapes.values.count - 1;
	shape->track = state->index;
	for (size_t i = 0; i < LENGTH(texts); i++)
		shape->strings[i] = string_number(encoder, texts[i]);
	for (size_t i = 0; i < key->attribute_count; i++)
		string_number(encoder, key->attributes[i].key);
	encoder->described +=
		SHAPE_COST + COLUMN_COST * (PLAIN_FIELDS + (size_t)key->attribute_count);
}

static struct shape *look_up_shape(struct encoder *encoder, const struct gpuprof_record *record,
				   uint16_t fields)
{
	struct shape_key key;
	bool added = false;

	key.label = record->label;
	key.track = record->track;
	key.status = record->status;
	key.kind = record->kind;
	key.flags = record->flags;
	key.fields = fields;
	key.attribute_count = (uint16_t)record->attribute_count;
	for (size_t i = 0; i < key.attribute_count; i++) {
		key.attributes[i].key = record->attributes[i].key;
		key.attributes[i].type = record->attributes[i].type;
	}

	const size_t size = offsetof(struct shape_key, attributes) +
			    key.attribute_count * sizeof(key.attributes[0]);
	struct shape *shape = map_get(&encoder->shapes, &key, size, sizeof(*shape), &added);

	if (added)
		describe_shape(encoder, shape);
	return shape;
}

static inline bool fits(const struct shape_key *key, const struct gpuprof_record *record,
			uint16_t fields)
{
	if (key->label != record->label || key->track != record->track ||
	    key->status != record->status || key->kind != record->kind ||
	    key->flags != record->flags || key->fields != fields ||
	    key->attribute_count != record->attribute_count)
		return false;
	for (size_t i = 0; i < record->attribute_count; i++) {
		if (key->attributes[i].key != record->attributes[i].key ||
		    key->attributes[i].type != record->attributes[i].type)
			return false;
	}
	return true;
}

static inline struct shape *shape_of(struct encoder *encoder, const struct gpuprof_record *record,
				     uint16_t fields)
{
	struct shape **recent =
		&encoder->recent[(record->label->id * 2 + record->kind) % RECENT_SHAPES];

	if (!*recent || !fits((*recent)->key, record, fields))
		*recent = look_up_shape(encoder, record, fields);
	return *recent;
}

/* Appends the numbers after a record's start, and returns which fields they are. */
static inline uint16_t put_numbers(struct encoder *encoder, const struct gpuprof_record *record,
				   uint64_t **cursor)
{
	uint64_t *word = *cursor;
	uint16_t fields = 1 << FIELD_START | 1 << FIELD_DURATION;

	*word++ = (uint64_t)record->duration_ns;
	if (record->flags & GPUPROF_QUEUED) {
		fields |= 1 << FIELD_QUEUED | 1 << FIELD_SUBMIT;
		*word++ = (uint64_t)record->queued_ns;
		*word++ = (uint64_t)record->submit_ns;
	}
	if (record->bytes) {
		fields |= 1 << FIELD_BYTES;
		*word++ = record->bytes;
	}
	if (record->correlation) {
		fields |= 1 << FIELD_CORRELATION;
		*word++ = record->correlation;
	}
	if (record->range) {
		fields |= 1 << FIELD_RANGE;
		*word++ = record->range;
	}
	memcpy(word, &record->value, sizeof(*word));
	if (*word) {
		fields |= 1 << FIELD_VALUE;
		word++;
	}
	if (record->text) {
		fields |= 1 << FIELD_TEXT;
		*word++ = string_number(encoder, record->text);
	}
	if (record->stack) {
		fields |= 1 << FIELD_STACK;
		*word++ = stack_number(record);
	}
	for (size_t i = 0; i < record->attribute_count; i++) {
		const struct gpuprof_attribute *attribute = &record->attributes[i];

		*word++ = attribute->type == GPUPROF_ATTRIBUTE_TEXT
				  ? string_number(encoder, attribute->as.text)
				  : attribute->as.uint;
	}
	*cursor = word;
	return fields;
}

size_t encoder_add(struct encoder *encoder, const struct gpuprof_record *records, size_t count)
{
	size_t taken = 0;

	count = MIN(count, BLOCK_MAX_RECORDS - encoder->rows.count);
	vec_reserve(&encoder->rows, encoder->rows.count + count);
	for (struct row *rows = encoder->rows.at + encoder->rows.count; taken < count; taken++) {
		const struct gpuprof_record *record = &records[taken];
		const size_t place = encoder->words.count;

		if (encoder->described + place * sizeof(uint64_t) > FULL_SIZE)
			break;
		vec_reserve(&encoder->words, place + PLAIN_FIELDS + GPUPROF_MAX_ATTRIBUTES);

		uint64_t *word = encoder->words.at + place;
		struct shape *shape =
			shape_of(encoder, record, put_numbers(encoder, record, &word));

		encoder->words.count = (size_t)(word - encoder->words.at);
		shape->count++;
		rows[taken] = (struct row){record->start_ns, shape->index, (uint32_t)place};
	}
	encoder->rows.count += taken;
	return taken;
}

void encoder_repeat(struct encoder *encoder, const struct repeat *repeats, size_t count)
{
	const struct row model = encoder->rows.at[encoder->rows.count - 1];
	const size_t length = encoder->words.count - model.place;

	vec_reserve(&encoder->rows, encoder->rows.count + count);
	vec_reserve(&encoder->words, encoder->words.count + count * length);

	struct row *rows = encoder->rows.at + encoder->rows.count;
	uint64_t *words = encoder->words.at + model.place;

	for (size_t i = 0, at = length; i < count; i++, at += length) {
		rows[i] =
			(struct row){repeats[i].start_ns, model.shape, model.place + (uint32_t)at};
		words[at] = (uint64_t)repeats[i].duration_ns;
		for (size_t j = 1; j < length; j++)
			words[at + j] = words[j];
	}
	encoder->rows.count += count;
	encoder->words.count += count * length;
	((struct shape *)encoder->shapes.values.at[model.shape])->count += (uint32_t)count;
}

static bool concerns_ranges(const struct shape_key *key)
{
	return (key->fields & 1 << FIELD_RANGE) &&
	       (key->track->device || key->kind == RECORD_RANGE_BEGIN ||
		key->kind == RECORD_RANGE_END);
}

/* Also finds the block's bounds and flags, and leaves each row's shape in `values`. */
static void group_by_shape(struct encoder *encoder, struct block_header *header)
{
	int64_t last_start = header->first_ns = encoder->rows.at[0].start, last_end = last_start;
	uint32_t first = 0, samples = 0;

	vec_each (item, &encoder->shapes.values) {
		struct shape *shape = *item;

		shape->next = first;
		first += shape->count;
		if (concerns_ranges(shape->key))
			header->flags |= BLOCK_HAS_RANGES;
		if (shape->key->label->role == GPUPROF_ROLE_COLLECTIVE)
			header->flags |= BLOCK_HAS_COLLECTIVES;
		if (shape->key->kind == GPUPROF_STRETCH)
			header->flags |= BLOCK_HAS_STRETCHES;
		samples += shape->key->kind == GPUPROF_SAMPLE ? shape->count : 0;
	}
	if (samples == header->count)
		header->flags |= BLOCK_ONLY_SAMPLES;
	for (size_t i = 0; i < encoder->tracks.values.count; i++)
		*vec_slot(&encoder->track_ends, i) = (uint64_t)last_start;
	for (size_t i = 0, count = header->count; i < count; i++) {
		const struct row row = encoder->rows.at[i];
		const int64_t end = row.start + (int64_t)encoder->words.at[row.place];
		struct shape *shape = encoder->shapes.values.at[row.shape];
		uint64_t *track_end = &encoder->track_ends.at[shape->track];
		const uint32_t member = shape->next++;

		encoder->values.at[i] = row.shape;
		encoder->places.at[member] = row.place;
		encoder->references[FROM_TRACK_END].at[member] = *track_end;
		encoder->references[FROM_LAST_START].at[member] = (uint64_t)last_start;
		encoder->references[FROM_START].at[member] = (uint64_t)row.start;
		last_start = row.start;
		last_end = MAX(last_end, end);
		*track_end = (uint64_t)end;
	}
	header->last_ns = last_end;
}

/* Stores encoder->values as a column of `shape`. */
static void put_column(struct encoder *encoder, const struct shape *shape, enum field field)
{
	const uint32_t first = shape->next - shape->count;
	const uint64_t *references[PREDICTOR_COUNT] = {0};

	if (field == FIELD_START) {
		references[FROM_TRACK_END] = encoder->references[FROM_TRACK_END].at + first;
		references[FROM_LAST_START] = encoder->references[FROM_LAST_START].at + first;
	} else if (field == FIELD_QUEUED || field == FIELD_SUBMIT) {
		references[FROM_START] = encoder->references[FROM_START].at + first;
	}
	if (field == FIELD_QUEUED)
		memcpy(encoder->references[FROM_QUEUED].at, encoder->values.at,
		       shape->count * sizeof(uint64_t));
	else if (field == FIELD_SUBMIT)
		references[FROM_QUEUED] = encoder->references[FROM_QUEUED].at;

	const struct column_code code =
		column_encode(encoder->values.at, shape->count, references, &encoder->planes);

	bytes_add_varint(&encoder->descriptions, field);
	bytes_add_varint(&encoder->descriptions, code.predictor);
	bytes_add_varint(&encoder->descriptions, code.width);
	bytes_add_varint(&encoder->descriptions, zigzag(code.base));
	if (code.predictor == FROM_PREVIOUS)
		bytes_add_varint(&encoder->descriptions, zigzag(code.seed));
}

static void gather(struct encoder *encoder, const struct shape *shape, size_t column)
{
	const uint32_t *places = encoder->places.at + shape->next - shape->count;
	const uint64_t *words = encoder->words.at + column;
	uint64_t *values = encoder->values.at;

	for (size_t i = 0, count = shape->count; i < count; i++)
		values[i] = words[places[i]];
}

static void put_columns(struct encoder *encoder, const struct shape *shape)
{
	const struct shape_key *key = shape->key;
	size_t column = 0;

	memcpy(encoder->values.at, encoder->references[FROM_START].at + shape->next - shape->count,
	       shape->count * sizeof(uint64_t));
	put_column(encoder, shape, FIELD_START);
	for (enum field field = FIELD_DURATION; field <= PLAIN_FIELDS; field++) {
		if (key->fields & 1 << field) {
			gather(encoder, shape, column++);
			put_column(encoder, shape, field);
		}
	}
	for (size_t i = 0; i < key->attribute_count; i++) {
		gather(encoder, shape, column++);
		put_column(encoder, shape, FIELD_ATTRIBUTE);
		bytes_add_varint(&encoder->descriptions,
				 string_number(encoder, key->attributes[i].key));
		bytes_add_varint(&encoder->descriptions, key->attributes[i].type);
	}
	if (key->label->role) {
		const uint64_t constant[] = {FIELD_ROLE, FROM_ZERO, 0, zigzag(key->label->role)};

		for (size_t i = 0; i < LENGTH(constant); i++)
			bytes_add_varint(&encoder->descriptions, constant[i]);
	}
	bytes_add_varint(&encoder->descriptions, 0);
}

static void put_shapes(struct encoder *encoder)
{
	bytes_add_varint(&encoder->descriptions, encoder->shapes.values.count);
	vec_each (item, &encoder->shapes.values) {
		const struct shape *shape = *item;

		bytes_add_varint(&encoder->descriptions, shape->count);
		bytes_add_varint(&encoder->descriptions, shape->key->kind);
		bytes_add_varint(&encoder->descriptions, shape->key->flags);
		bytes_add_varint(&encoder->descriptions, shape->track);
		for (size_t i = 0; i < SHAPE_STRINGS; i++)
			bytes_add_varint(&encoder->descriptions, shape->strings[i]);
		put_columns(encoder, shape);
	}
}

static void put_tracks(struct encoder *encoder)
{
	bytes_add_varint(&encoder->descriptions, encoder->tracks.values.count);
	vec_each (item, &encoder->tracks.values) {
		const struct track_state *state = *item;

		for (size_t i = 0; i < LENGTH(state->description); i++)
			bytes_add_varint(&encoder->descriptions, state->description[i]);
	}
}

static void assemble(const struct encoder *encoder, struct payload *payload)
{
	payload->bytes.count = payload->breaks.count = 0;
	bytes_add_varint(&payload->bytes, encoder->strings.values.count);
	vec_each (item, &encoder->strings.values) {
		const char *text = map_key(*item);

		bytes_add(&payload->bytes, text, strlen(text) + 1);
	}
	bytes_add(&payload->bytes, encoder->descriptions.at, encoder->descriptions.count);
	vec_each (offset, &encoder->planes.breaks)
		*vec_add(&payload->breaks) = payload->bytes.count + *offset;
	bytes_add(&payload->bytes, encoder->planes.bytes.at, encoder->planes.bytes.count);
}

static void forget(struct encoder *encoder)
{
	map_free(&encoder->shapes);
	map_free(&encoder->tracks);
	map_free(&encoder->strings);
	memset(encoder->recent, 0, sizeof(encoder->recent));
	encoder->described = encoder->rows.count = encoder->words.count = 0;
	encoder->descriptions.count = 0;
	encoder->planes.bytes.count = encoder->planes.breaks.count = 0;
}

bool encoder_finish(struct encoder *encoder, struct block_header *header, struct payload *payload)
{
	const size_t count = encoder->rows.count;

	if (!count)
		return false;
	vec_reserve(&encoder->places, count);
	vec_reserve(&encoder->values, count);
	for (size_t predictor = FROM_START; predictor < PREDICTOR_COUNT; predictor++)
		vec_reserve(&encoder->references[predictor], count);
	header->count = (uint32_t)count;

	sort_rows(encoder, count);
	group_by_shape(encoder, header);
	column_put_planes(encoder->values.at, count, order_width(encoder->shapes.values.count),
			  &encoder->planes);
	put_tracks(encoder);
	put_shapes(encoder);
	assemble(encoder, payload);
	forget(encoder);
	return true;
}

struct encoder *encoder_new(void)
{
	return xcalloc(1, sizeof(struct encoder));
}

void encoder_free(struct encoder *encoder)
{
	forget(encoder);
	vec_free(&encoder->rows);
	vec_free(&encoder->spare);
	vec_free(&encoder->words);
	vec_free(&encoder->track_ends);
	vec_free(&encoder->places);
	for (size_t predictor = 0; predictor < PREDICTOR_COUNT; predictor++)
		vec_free(&encoder->references[predictor]);
	vec_free(&encoder->values);
	vec_free(&encoder->descriptions);
	vec_free(&encoder->planes.bytes);
	vec_free(&encoder->planes.breaks);
	free(encoder);
}
