/*
 * Records are sorted by start and grouped by shape: everything about a record but its numbers.
 * A shape is written once, and each of its numbers becomes a column.
 */
#include "capture/encode.h"

#include "base/map.h"
#include "capture/column.h"
#include "recorder/layout.h"

struct shape {
	uint32_t index, track;
	uint32_t count, next; /* its rows, and where the next one goes in `members` */
	const struct gpuprof_record *example;
};

struct track_state {
	uint32_t index;
	const struct gpuprof_track *track;
};

struct row {
	int64_t start;
	const struct gpuprof_record *record;
};

typedef VEC(uint64_t) word_vec;

struct encoder {
	struct map shapes, tracks, strings;
	VEC(struct row) rows, spare;
	word_vec order; /* each row's shape */
	word_vec track_ends;
	/* Rows again, shape after shape, and what the predictors say for each. */
	VEC(const struct gpuprof_record *) members;
	word_vec references[PREDICTOR_COUNT];
	word_vec values;
	byte_vec descriptions;
	struct payload planes;
};

static void put_number(byte_vec *out, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*vec_add(out) = (uint8_t)(number | 0x80);
	*vec_add(out) = (uint8_t)number;
}

/* From 1; 0 stands for NULL. */
static uint32_t string_number(struct encoder *encoder, const char *text)
{
	if (!text)
		return 0;

	uint32_t *number = map_get(&encoder->strings, text, strlen(text), sizeof(*number), NULL);

	if (!*number)
		*number = (uint32_t)encoder->strings.values.count;
	return *number;
}

static void put_string(struct encoder *encoder, const char *text)
{
	put_number(&encoder->descriptions, string_number(encoder, text));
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

static struct shape *shape_of(struct encoder *encoder, const struct gpuprof_record *record)
{
	uintptr_t key[4 + 2 * GPUPROF_MAX_ATTRIBUTES];
	size_t length = 0;

	key[length++] = (uintptr_t)record->label;
	key[length++] = (uintptr_t)record->track;
	key[length++] = (uintptr_t)record->status;
	key[length++] = (uintptr_t)record->kind << 16 | record->flags;
	for (uint32_t i = 0; i < record->attribute_count; i++) {
		key[length++] = (uintptr_t)record->attributes[i].key;
		key[length++] = record->attributes[i].type;
	}

	bool added = false;
	struct shape *shape =
		map_get(&encoder->shapes, key, length * sizeof(key[0]), sizeof(*shape), &added);

	if (added) {
		struct track_state *state =
			map_get(&encoder->tracks, &key[1], sizeof(key[1]), sizeof(*state), &added);

		if (added)
			*state = (struct track_state){(uint32_t)encoder->tracks.values.count - 1,
						      record->track};
		shape->index = (uint32_t)encoder->shapes.values.count - 1;
		shape->track = state->index;
		shape->example = record;
	}
	return shape;
}

static bool same_plain_shape(const struct gpuprof_record *a, const struct gpuprof_record *b)
{
	return a->label == b->label && a->track == b->track && a->status == b->status &&
	       a->kind == b->kind && a->flags == b->flags &&
	       !(a->attribute_count | b->attribute_count);
}

/* Finds each row's shape and the block's bounds. Returns the fields that any row uses. */
static uint32_t classify(struct encoder *encoder, struct block_header *header)
{
	struct shape *shape = NULL;
	uint32_t fields = 1U << FIELD_START | 1U << FIELD_DURATION;

	header->first_ns = header->last_ns = encoder->rows.at[0].start;
	for (size_t i = 0; i < header->count; i++) {
		const struct gpuprof_record *record = encoder->rows.at[i].record;

		if (!shape || !same_plain_shape(shape->example, record))
			shape = shape_of(encoder, record);
		shape->count++;
		encoder->order.at[i] = shape->index;
		header->last_ns = MAX(header->last_ns, record->start_ns + record->duration_ns);
		fields |= (record->bytes ? 1U << FIELD_BYTES : 0) |
			  (record->correlation ? 1U << FIELD_CORRELATION : 0) |
			  (record->range ? 1U << FIELD_RANGE : 0) |
			  (record->value != 0 ? 1U << FIELD_VALUE : 0) |
			  (record->text ? 1U << FIELD_TEXT : 0);
		if (record->range && (record->track->device || record->kind == RECORD_RANGE_BEGIN ||
				      record->kind == RECORD_RANGE_END))
			header->flags |= BLOCK_HAS_RANGES;
	}
	return fields;
}

static void group_by_shape(struct encoder *encoder, const struct block_header *header)
{
	uint64_t last_start = (uint64_t)header->first_ns;
	uint32_t first = 0;

	vec_each (item, &encoder->shapes.values) {
		struct shape *shape = *item;

		shape->next = first;
		first += shape->count;
	}
	for (size_t i = 0; i < encoder->tracks.values.count; i++)
		*vec_slot(&encoder->track_ends, i) = last_start;
	for (size_t i = 0; i < header->count; i++) {
		const struct gpuprof_record *record = encoder->rows.at[i].record;
		struct shape *shape = encoder->shapes.values.at[encoder->order.at[i]];
		uint64_t *track_end = &encoder->track_ends.at[shape->track];
		const uint32_t place = shape->next++;

		encoder->members.at[place] = record;
		encoder->references[FROM_TRACK_END].at[place] = *track_end;
		encoder->references[FROM_LAST_START].at[place] = last_start;
		encoder->references[FROM_START].at[place] = last_start = (uint64_t)record->start_ns;
		*track_end = last_start + (uint64_t)record->duration_ns;
	}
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

	put_number(&encoder->descriptions, field);
	put_number(&encoder->descriptions, code.predictor);
	put_number(&encoder->descriptions, code.width);
	put_number(&encoder->descriptions, zigzag(code.base));
	if (code.predictor == FROM_PREVIOUS)
		put_number(&encoder->descriptions, zigzag(code.seed));
}

static void put_fields(struct encoder *encoder, const struct shape *shape, uint32_t fields)
{
	const struct gpuprof_record **members = encoder->members.at + shape->next - shape->count;
	uint64_t *values = encoder->values.at;

	if (shape->example->flags & GPUPROF_QUEUED)
		fields |= 1U << FIELD_QUEUED | 1U << FIELD_SUBMIT;
	for (enum field field = FIELD_START; field <= FIELD_TEXT; field++) {
		if (!(fields & 1U << field))
			continue;

		const size_t offset = field == FIELD_TEXT ? 0 : field_offset(field);
		uint64_t any = field <= FIELD_SUBMIT;

		for (uint32_t i = 0; i < shape->count; i++) {
			if (field == FIELD_TEXT)
				values[i] = string_number(encoder, members[i]->text);
			else
				memcpy(&values[i], (const char *)members[i] + offset,
				       sizeof(*values));
			any |= values[i];
		}
		if (any)
			put_column(encoder, shape, field);
	}
}

static void put_attributes(struct encoder *encoder, const struct shape *shape)
{
	const struct gpuprof_record **members = encoder->members.at + shape->next - shape->count;

	for (uint32_t which = 0; which < shape->example->attribute_count; which++) {
		const struct gpuprof_attribute *example = &shape->example->attributes[which];

		for (uint32_t i = 0; i < shape->count; i++) {
			const struct gpuprof_attribute *attribute = &members[i]->attributes[which];

			encoder->values.at[i] = example->type == GPUPROF_ATTRIBUTE_TEXT
							? string_number(encoder, attribute->as.text)
							: attribute->as.uint;
		}
		put_column(encoder, shape, FIELD_ATTRIBUTE);
		put_string(encoder, example->key);
		put_number(&encoder->descriptions, example->type);
	}
}

static void put_shapes(struct encoder *encoder, uint32_t fields)
{
	put_number(&encoder->descriptions, encoder->shapes.values.count);
	vec_each (item, &encoder->shapes.values) {
		const struct shape *shape = *item;
		const struct gpuprof_record *example = shape->example;

		put_number(&encoder->descriptions, shape->count);
		put_number(&encoder->descriptions, example->kind);
		put_number(&encoder->descriptions, example->flags);
		put_number(&encoder->descriptions, shape->track);
		put_string(encoder, example->label->name);
		put_string(encoder, example->label->category);
		put_string(encoder, example->label->backend);
		put_string(encoder, example->label->unit);
		put_string(encoder, example->status);
		put_fields(encoder, shape, fields);
		put_attributes(encoder, shape);
		put_number(&encoder->descriptions, 0);
	}
}

static void put_tracks(struct encoder *encoder)
{
	put_number(&encoder->descriptions, encoder->tracks.values.count);
	vec_each (item, &encoder->tracks.values) {
		const struct gpuprof_track *track = ((const struct track_state *)*item)->track;

		put_string(encoder, track->name);
		put_number(&encoder->descriptions, (uint32_t)track->tid);
		put_string(encoder, track->device ? track->device->key : NULL);
		put_string(encoder, track->device ? track->device->name : NULL);
	}
}

static void assemble(const struct encoder *encoder, struct payload *payload)
{
	payload->bytes.count = payload->breaks.count = 0;
	put_number(&payload->bytes, encoder->strings.values.count);
	vec_each (item, &encoder->strings.values) {
		const char *text = map_key(*item);

		bytes_add(&payload->bytes, text, strlen(text) + 1);
	}
	bytes_add(&payload->bytes, encoder->descriptions.at, encoder->descriptions.count);
	vec_each (offset, &encoder->planes.breaks)
		*vec_add(&payload->breaks) = payload->bytes.count + *offset;
	bytes_add(&payload->bytes, encoder->planes.bytes.at, encoder->planes.bytes.count);
}

void encoder_run(struct encoder *encoder, const struct gpuprof_record *records, size_t count,
		 struct block_header *header, struct payload *payload)
{
	vec_reserve(&encoder->rows, count);
	vec_reserve(&encoder->order, count);
	vec_reserve(&encoder->members, count);
	vec_reserve(&encoder->values, count);
	for (size_t predictor = FROM_START; predictor < PREDICTOR_COUNT; predictor++)
		vec_reserve(&encoder->references[predictor], count);
	encoder->descriptions.count = encoder->planes.bytes.count = encoder->planes.breaks.count =
		0;

	for (size_t i = 0; i < count; i++)
		encoder->rows.at[i] = (struct row){records[i].start_ns, &records[i]};
	sort_rows(encoder, count);
	header->count = (uint32_t)count;

	const uint32_t fields = classify(encoder, header);

	group_by_shape(encoder, header);
	column_put_planes(encoder->order.at, count, order_width(encoder->shapes.values.count),
			  &encoder->planes);
	put_tracks(encoder);
	put_shapes(encoder, fields);
	assemble(encoder, payload);
	map_free(&encoder->shapes);
	map_free(&encoder->tracks);
	map_free(&encoder->strings);
}

struct encoder *encoder_new(void)
{
	return xcalloc(1, sizeof(struct encoder));
}

void encoder_free(struct encoder *encoder)
{
	vec_free(&encoder->rows);
	vec_free(&encoder->spare);
	vec_free(&encoder->order);
	vec_free(&encoder->track_ends);
	vec_free(&encoder->members);
	for (size_t predictor = 0; predictor < PREDICTOR_COUNT; predictor++)
		vec_free(&encoder->references[predictor]);
	vec_free(&encoder->values);
	vec_free(&encoder->descriptions);
	vec_free(&encoder->planes.bytes);
	vec_free(&encoder->planes.breaks);
	free(encoder);
}
