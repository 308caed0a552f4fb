/* Turns the payload of a block back into records. */
#include "capture/format/decode.h"

#define CACHE_LINE 64
#define CLAIMED_AHEAD 12

/*
 * When a block is opened, each shape's planes are turned into rows. A value is then one load and
 * a mask, and its prediction one more load, with no branch on either width or predictor.
 */
struct column {
	const uint64_t *prediction;
	uint64_t mask, base, value;
	uint16_t offset; /* in its shape's row */
	uint16_t place; /* in the record */
	uint8_t predictor, width;
	uint8_t field; /* 0 for one that this version does not know */
	uint8_t attribute;
};

struct shape {
	struct gpuprof_record model; /* with the fields that never vary */
	const uint8_t *row;
	struct column *columns, *columns_end;
	uint64_t *track_end;
	size_t first_column, first_attribute;
	uint32_t column_count, row_size, left;
	bool known;
	bool has_details; /* its text or attributes vary */
};

struct track_state {
	const struct gpuprof_track *track;
	uint64_t end;
};

struct string {
	const char *text, *interned;
};

struct decoder {
	byte_vec payload;
	uint8_t *at, *end;
	bool malformed, has_details;
	struct catalog *catalog;
	VEC(struct string) strings;
	VEC(struct track_state) tracks;
	VEC(struct shape) shapes;
	VEC(struct column) columns;
	VEC(struct gpuprof_attribute) models, attributes;
	const uint8_t *order;
	uint32_t order_width, count, done, batch_size;
	uint64_t last_start;
	int64_t last_ns, shift_ns;
	struct gpuprof_record *batch;
};

static uint64_t get_number(struct decoder *decoder, uint64_t most)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < 64 && decoder->at < decoder->end; shift += 7) {
		const uint8_t byte = *decoder->at++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80 && number <= most)
			return number;
		if (byte < 0x80)
			break;
	}
	decoder->malformed = true;
	return 0;
}

/* Each is hashed once, however many shapes name it. */
static const char *get_optional_string(struct decoder *decoder)
{
	struct string *string =
		&decoder->strings.at[get_number(decoder, decoder->strings.count - 1)];

	if (string->text && !string->interned)
		string->interned = catalog_text(decoder->catalog, string->text);
	return string->interned;
}

static const char *get_string(struct decoder *decoder)
{
	const char *text = get_optional_string(decoder);

	return text ? text : catalog_text(decoder->catalog, "");
}

static void get_strings(struct decoder *decoder)
{
	*vec_add(&decoder->strings) = (struct string){0};
	for (uint64_t left = get_number(decoder, BLOCK_MAX_SIZE / 16); left; left--) {
		uint8_t *nul =
			memchr(decoder->at, 0,
			       MIN((size_t)(decoder->end - decoder->at), STRING_MAX_LENGTH + 1));

		if (!nul) {
			decoder->malformed = true;
			return;
		}
		*vec_add(&decoder->strings) = (struct string){(const char *)decoder->at, NULL};
		decoder->at = nul + 1;
	}
}

static void get_tracks(struct decoder *decoder, const struct gpuprof_process *process)
{
	struct catalog *catalog = decoder->catalog;

	for (uint64_t left = get_number(decoder, decoder->count); left && !decoder->malformed;
	     left--) {
		const char *name = get_string(decoder);
		const int32_t tid = (int32_t)get_number(decoder, UINT32_MAX);
		const char *key = get_optional_string(decoder), *device_name = get_string(decoder);
		const struct gpuprof_device *device =
			key ? catalog_device(catalog, process->host, key, device_name) : NULL;

		*vec_add(&decoder->tracks) = (struct track_state){
			catalog_track(catalog, process, device, tid, name), decoder->last_start};
	}
}

static void get_attribute(struct decoder *decoder, struct shape *shape, struct column *column)
{
	const char *key = get_string(decoder);
	const uint32_t type = (uint32_t)get_number(decoder, UINT32_MAX);

	if (type > GPUPROF_ATTRIBUTE_TEXT ||
	    shape->model.attribute_count == GPUPROF_MAX_ATTRIBUTES) {
		column->field = 0;
		return;
	}
	column->attribute = (uint8_t)shape->model.attribute_count++;
	*vec_add(&decoder->models) = (struct gpuprof_attribute){.key = key, .type = type};
}

static const char *string_at(struct decoder *decoder, uint64_t number)
{
	if (number < decoder->strings.count)
		return decoder->strings.at[number].text;
	decoder->malformed = true;
	return NULL;
}

static void store_detail(struct decoder *decoder, const struct column *column,
			 struct gpuprof_record *record, struct gpuprof_attribute *attributes)
{
	if (column->field == FIELD_TEXT) {
		record->text = string_at(decoder, column->value);
	} else if (column->field == FIELD_ATTRIBUTE) {
		struct gpuprof_attribute *attribute = &attributes[column->attribute];

		if (attribute->type != GPUPROF_ATTRIBUTE_TEXT)
			attribute->as.uint = column->value;
		else if (!(attribute->as.text = string_at(decoder, column->value)))
			attribute->as.text = "";
	}
}

static void add_column(struct decoder *decoder, struct shape *shape, struct column *column)
{
	if (column->predictor == FROM_ZERO && !column->width) {
		column->value = column->base;
		memcpy((char *)&shape->model + column->place, &column->value,
		       sizeof(column->value));
		store_detail(decoder, column, &shape->model,
			     decoder->models.at + shape->first_attribute);
		return;
	}
	column->mask = column->width ? UINT64_MAX >> (64 - 8 * column->width) : 0;
	column->offset = (uint16_t)shape->row_size;
	shape->row_size += column->width;
	shape->has_details |= column->field >= FIELD_TEXT;
	*vec_add(&decoder->columns) = *column;
	decoder->malformed |= ++shape->column_count > UINT8_MAX;
}

static void give_role(const struct catalog *catalog, const struct gpuprof_label *label,
		      uint64_t role)
{
	if (label->role || !(uint32_t)role)
		return;
	if (catalog->before_change)
		catalog->before_change(catalog->watcher);
	catalog_give_role(label, role);
}

static void get_columns(struct decoder *decoder, struct shape *shape)
{
	shape->first_column = decoder->columns.count;
	shape->first_attribute = decoder->models.count;
	for (uint64_t field; !decoder->malformed && (field = get_number(decoder, UINT8_MAX));) {
		/* What is not a plain number goes to a member that is set last. */
		struct column column = {
			.field = field <= FIELD_ATTRIBUTE ? (uint8_t)field : 0,
			.place = (uint16_t)(field <= FIELD_VALUE || field == FIELD_STACK
						    ? field_offset((enum field)field)
						    : offsetof(struct gpuprof_record, whole_ns)),
		};

		column.predictor = (uint8_t)get_number(decoder, PREDICTOR_COUNT - 1);
		column.width = (uint8_t)get_number(decoder, sizeof(uint64_t));
		column.base = unzigzag(get_number(decoder, UINT64_MAX));
		if (column.predictor == FROM_PREVIOUS)
			column.value = unzigzag(get_number(decoder, UINT64_MAX));
		if (field == FIELD_ATTRIBUTE)
			get_attribute(decoder, shape, &column);
		if (field == FIELD_ROLE)
			give_role(decoder->catalog, shape->model.label, column.base);
		add_column(decoder, shape, &column);
	}
}

static bool is_known(uint16_t kind)
{
	return (kind >= GPUPROF_SPAN && kind <= GPUPROF_STRETCH) || kind == RECORD_RANGE_BEGIN ||
	       kind == RECORD_RANGE_END;
}

static void get_shape(struct decoder *decoder)
{
	struct shape shape = {.left = (uint32_t)get_number(decoder, decoder->count)};
	const char *texts[4];

	shape.model.kind = (uint16_t)get_number(decoder, UINT16_MAX);
	shape.model.flags = (uint16_t)get_number(decoder, UINT16_MAX);
	shape.known = is_known(shape.model.kind);

	struct track_state *track =
		&decoder->tracks.at[get_number(decoder, decoder->tracks.count - 1)];

	shape.model.track = track->track;
	shape.track_end = &track->end;
	for (size_t i = 0; i < LENGTH(texts); i++)
		texts[i] = get_string(decoder);
	shape.model.label = catalog_label_of(decoder->catalog, texts);
	shape.model.status = get_optional_string(decoder);
	get_columns(decoder, &shape);
	decoder->has_details |= shape.has_details;
	if (shape.has_details)
		vec_reserve(&decoder->attributes,
			    (size_t)shape.model.attribute_count * decoder->batch_size);
	*vec_add(&decoder->shapes) = shape;
}

static uint8_t *take(struct decoder *decoder, size_t size)
{
	uint8_t *taken = decoder->at;

	if (size > (size_t)(decoder->end - decoder->at))
		decoder->malformed = true;
	else
		decoder->at += size;
	return taken;
}

static void planes_to_rows(uint8_t *restrict bytes, size_t rows, size_t row_size, byte_vec *spare)
{
	spare->count = 0;
	bytes_add(spare, bytes, rows * row_size);
	for (size_t plane = 0; plane < row_size; plane++) {
		const uint8_t *restrict in = spare->at + plane * rows;

#pragma GCC unroll 8
		for (size_t row = 0; row < rows; row++)
			bytes[row * row_size + plane] = in[row];
	}
}

static void link_columns(struct decoder *decoder, struct shape *shape)
{
	static const uint64_t zero;
	const uint64_t *predictions[PREDICTOR_COUNT] = {
		[FROM_ZERO] = &zero,
		[FROM_START] = (const uint64_t *)&shape->model.start_ns,
		[FROM_QUEUED] = (const uint64_t *)&shape->model.queued_ns,
		[FROM_TRACK_END] = shape->track_end,
		[FROM_LAST_START] = &decoder->last_start,
	};

	shape->columns = decoder->columns.at + shape->first_column;
	shape->columns_end = shape->columns + shape->column_count;
	if (shape->model.attribute_count)
		shape->model.attributes = decoder->models.at + shape->first_attribute;
	for (uint32_t i = 0; i < shape->column_count; i++) {
		struct column *column = &shape->columns[i];

		predictions[FROM_PREVIOUS] = &column->value;
		column->prediction = predictions[column->predictor];
		if (column->field == FIELD_START)
			predictions[FROM_START] = &column->value;
		else if (column->field == FIELD_QUEUED)
			predictions[FROM_QUEUED] = &column->value;
	}
}

static void find_rows(struct decoder *decoder)
{
	byte_vec spare = {0};

	decoder->order_width = order_width(decoder->shapes.count);
	decoder->order = take(decoder, (size_t)decoder->order_width * decoder->count);
	vec_each (shape, &decoder->shapes) {
		uint8_t *planes = take(decoder, (size_t)shape->row_size * shape->left);

		if (decoder->malformed)
			break;
		if (shape->left > 1)
			planes_to_rows(planes, shape->left, shape->row_size, &spare);
		shape->row = planes;
		link_columns(decoder, shape);
	}
	vec_free(&spare);
}

static struct gpuprof_record *new_batch(uint32_t size)
{
	return xrealloc(NULL, MAX(size, 1), sizeof(struct gpuprof_record));
}

struct decoder *decoder_open(const struct block_header *header, byte_vec *payload,
			     struct catalog *catalog, const struct gpuprof_process *process,
			     int64_t shift_ns)
{
	const uint32_t batch_size = MIN(header->count, DECODE_BATCH);
	struct decoder *decoder = xcalloc(1, sizeof(*decoder));

	decoder->batch = new_batch(batch_size);
	vec_reserve(payload, payload->count + PAYLOAD_SLACK);
	decoder->payload = *payload;
	*payload = (byte_vec){0};
	decoder->at = decoder->payload.at;
	decoder->end = decoder->at + decoder->payload.count;
	decoder->catalog = catalog;
	decoder->count = header->count;
	decoder->batch_size = batch_size;
	decoder->last_start = (uint64_t)header->first_ns;
	decoder->last_ns = header->last_ns;
	decoder->shift_ns = shift_ns;
	vec_reserve(&decoder->models, 1);
	vec_reserve(&decoder->attributes, 1);
	vec_reserve(&decoder->columns, 1);

	get_strings(decoder);
	get_tracks(decoder, process);
	decoder->malformed |= !decoder->tracks.count;
	for (uint64_t left = get_number(decoder, decoder->count); left && !decoder->malformed;
	     left--)
		get_shape(decoder);
	find_rows(decoder);
	if (decoder->malformed) {
		decoder_close(decoder);
		return NULL;
	}
	return decoder;
}

static inline void decode_row(struct shape *shape, struct gpuprof_record *record)
{
	const uint8_t *row = shape->row;
	struct column *column = shape->columns;

	*record = shape->model;
	shape->row = row + shape->row_size;
	for (const struct column *end = shape->columns_end; column < end; column++) {
		uint64_t value = 0;

		memcpy(&value, row + column->offset, sizeof(value));
		value = *column->prediction + column->base + unzigzag(value & column->mask);
		column->value = value;
		memcpy((char *)record + column->place, &value, sizeof(value));
	}
}

static void decode_details(struct decoder *decoder, const struct shape *shape,
			   struct gpuprof_record *record, struct gpuprof_attribute *attributes)
{
	for (uint32_t i = 0; i < record->attribute_count; i++)
		attributes[i] = record->attributes[i];
	if (record->attribute_count)
		record->attributes = attributes;
	for (uint32_t i = 0; i < shape->column_count; i++)
		store_detail(decoder, &shape->columns[i], record, attributes);
}

/* One at a time: a vector load of two that were just stored would stall. */
static inline bool shift(int64_t *time_ns, int64_t shift_ns)
{
	if ((uint64_t)*time_ns >= (uint64_t)TIME_LIMIT)
		return false;
	*time_ns += shift_ns;
	return true;
}

/* The merge trusts the order and the header's bounds, so they are checked here. */
static inline bool place_in_time(struct decoder *decoder, const struct shape *shape,
				 struct gpuprof_record *record)
{
	const int64_t start_ns = record->start_ns, duration_ns = record->duration_ns;
	const int64_t shift_ns = decoder->shift_ns;

	if (start_ns < (int64_t)decoder->last_start || start_ns > decoder->last_ns ||
	    (uint64_t)duration_ns > (uint64_t)(decoder->last_ns - start_ns))
		return false;
	decoder->last_start = (uint64_t)start_ns;
	*shape->track_end = (uint64_t)(start_ns + duration_ns);
	record->whole_ns = duration_ns;
	record->start_ns = start_ns + shift_ns;
	return !(shape->model.flags & GPUPROF_QUEUED) ||
	       (shift(&record->queued_ns, shift_ns) && shift(&record->submit_ns, shift_ns));
}

/* Memory that was yielded comes back from another processor's cache, which takes long. */
static inline void claim_record(const struct gpuprof_record *record)
{
#pragma GCC unroll 4
	for (size_t at = 0; at < sizeof(*record); at += CACHE_LINE)
		PREFETCH_FOR_WRITING((const char *)record + at);
}

static inline size_t shape_index(const struct decoder *decoder, size_t row)
{
	const uint8_t *order = decoder->order;

	if (UNLIKELY(decoder->order_width != 1))
		return decoder->order_width ? order[row] | (size_t)order[decoder->count + row] << 8
					    : 0;
	return order[row];
}

int decoder_next(struct decoder *decoder, struct gpuprof_record **records)
{
	struct gpuprof_attribute *attributes = decoder->attributes.at;
	struct gpuprof_record *record = decoder->batch, *const end = record + decoder->batch_size;
	const size_t count = decoder->count;
	size_t done = decoder->done;

	for (; done < count && record < end; done++) {
		const size_t index = shape_index(decoder, done);

		if (index >= decoder->shapes.count || !decoder->shapes.at[index].left--)
			return -1;

		struct shape *shape = &decoder->shapes.at[index];

		if (end - record > CLAIMED_AHEAD)
			claim_record(record + CLAIMED_AHEAD);
		decode_row(shape, record);
		if (!place_in_time(decoder, shape, record))
			return -1;
		if (!shape->known)
			continue;
		if (shape->has_details) {
			decode_details(decoder, shape, record, attributes);
			attributes += record->attribute_count;
		}
		record++;
	}
	decoder->done = (uint32_t)done;
	*records = decoder->batch;
	return decoder->malformed ? -1 : (int)(record - decoder->batch);
}

void decoder_yield_batch(struct decoder *decoder, const struct keeper *keeper)
{
	const size_t room = decoder->attributes.room;

	if (decoder->done == decoder->count)
		return;
	keeper->keep(keeper->context, decoder->batch,
		     decoder->batch_size * sizeof(*decoder->batch));
	decoder->batch = new_batch(decoder->batch_size);
	if (!decoder->has_details)
		return;
	keeper->keep(keeper->context, decoder->attributes.at,
		     room * sizeof(*decoder->attributes.at));
	decoder->attributes.at = xrealloc(NULL, room, sizeof(*decoder->attributes.at));
}

void decoder_yield_all(struct decoder *decoder, const struct keeper *keeper)
{
	keeper->keep(keeper->context, decoder->batch,
		     decoder->batch_size * sizeof(*decoder->batch));
	keeper->keep(keeper->context, decoder->attributes.at,
		     decoder->attributes.room * sizeof(*decoder->attributes.at));
	keeper->keep(keeper->context, decoder->models.at,
		     decoder->models.room * sizeof(*decoder->models.at));
	keeper->keep(keeper->context, decoder->payload.at, decoder->payload.room);
	decoder->batch = NULL;
	decoder->attributes.at = decoder->models.at = NULL;
	decoder->payload.at = NULL;
	decoder_close(decoder);
}

void decoder_close(struct decoder *decoder)
{
	vec_free(&decoder->payload);
	vec_free(&decoder->strings);
	vec_free(&decoder->tracks);
	vec_free(&decoder->shapes);
	vec_free(&decoder->columns);
	vec_free(&decoder->models);
	vec_free(&decoder->attributes);
	free(decoder->batch);
	free(decoder);
}
