#include "capture/decode.h"

#include "recorder/layout.h"

struct column {
	const uint8_t *planes;
	uint64_t base, previous;
	uint8_t predictor, width;
	uint8_t field; /* 0 for one that this version does not know */
	uint16_t place; /* an offset in the record, or an attribute's index */
};

struct shape {
	struct gpuprof_record model; /* with the fields that never vary */
	size_t first_column, column_count, first_attribute;
	uint32_t count, done, track;
	bool known;
};

struct track_state {
	const struct gpuprof_track *track;
	uint64_t end;
};

struct decoder {
	byte_vec payload;
	const uint8_t *at, *end;
	bool malformed;
	VEC(const char *) strings;
	VEC(struct track_state) tracks;
	VEC(struct shape) shapes;
	VEC(struct column) columns;
	VEC(struct gpuprof_attribute) models, attributes;
	const uint8_t *order;
	uint32_t order_width, count, done;
	int64_t last_start, last_ns, shift_ns;
	struct gpuprof_record batch[];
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

static const char *get_optional_string(struct decoder *decoder)
{
	return decoder->strings.at[get_number(decoder, decoder->strings.count - 1)];
}

static const char *get_string(struct decoder *decoder)
{
	const char *text = get_optional_string(decoder);

	return text ? text : "";
}

static void get_strings(struct decoder *decoder)
{
	*vec_add(&decoder->strings) = NULL;
	for (uint64_t left = get_number(decoder, BLOCK_MAX_SIZE / 16); left; left--) {
		const uint8_t *nul = memchr(decoder->at, 0, (size_t)(decoder->end - decoder->at));

		if (!nul) {
			decoder->malformed = true;
			return;
		}
		*vec_add(&decoder->strings) = (const char *)decoder->at;
		decoder->at = nul + 1;
	}
}

static void get_tracks(struct decoder *decoder, struct catalog *catalog,
		       const struct gpuprof_process *process)
{
	for (uint64_t left = get_number(decoder, decoder->count); left && !decoder->malformed;
	     left--) {
		const char *name = get_string(decoder);
		const int32_t tid = (int32_t)get_number(decoder, UINT32_MAX);
		const char *key = get_optional_string(decoder), *device_name = get_string(decoder);
		const struct gpuprof_device *device =
			key ? catalog_device(catalog, process->host, key, device_name) : NULL;

		*vec_add(&decoder->tracks) =
			(struct track_state){catalog_track(catalog, process, device, tid, name),
					     (uint64_t)decoder->last_start};
	}
}

static void get_attribute(struct decoder *decoder, struct catalog *catalog, struct shape *shape,
			  struct column *column)
{
	const char *key = catalog_text(catalog, get_string(decoder));
	const uint32_t type = (uint32_t)get_number(decoder, UINT32_MAX);

	if (type > GPUPROF_ATTRIBUTE_TEXT ||
	    shape->model.attribute_count == GPUPROF_MAX_ATTRIBUTES) {
		column->field = 0;
		return;
	}
	column->place = (uint16_t)shape->model.attribute_count++;
	*vec_add(&decoder->models) = (struct gpuprof_attribute){.key = key, .type = type};
}

static const char *string_at(struct decoder *decoder, uint64_t number)
{
	if (number < decoder->strings.count)
		return decoder->strings.at[number];
	decoder->malformed = true;
	return NULL;
}

static inline void store(struct decoder *decoder, const struct column *column, uint64_t value,
			 struct gpuprof_record *record, struct gpuprof_attribute *attributes)
{
	if (column->field >= FIELD_START && column->field <= FIELD_VALUE) {
		memcpy((char *)record + column->place, &value, sizeof(value));
	} else if (column->field == FIELD_TEXT) {
		record->text = string_at(decoder, value);
	} else if (column->field == FIELD_ATTRIBUTE) {
		struct gpuprof_attribute *attribute = &attributes[column->place];

		if (attribute->type != GPUPROF_ATTRIBUTE_TEXT)
			attribute->as.uint = value;
		else if (!(attribute->as.text = string_at(decoder, value)))
			attribute->as.text = "";
	}
}

static void get_columns(struct decoder *decoder, struct catalog *catalog, struct shape *shape)
{
	shape->first_column = decoder->columns.count;
	shape->first_attribute = decoder->models.count;
	for (uint64_t field; !decoder->malformed && (field = get_number(decoder, UINT8_MAX));) {
		struct column column = {.field = field <= FIELD_ATTRIBUTE ? (uint8_t)field : 0};

		column.predictor = (uint8_t)get_number(decoder, PREDICTOR_COUNT - 1);
		column.width = (uint8_t)get_number(decoder, sizeof(uint64_t));
		column.base = unzigzag(get_number(decoder, UINT64_MAX));
		if (column.predictor == FROM_PREVIOUS)
			column.previous = unzigzag(get_number(decoder, UINT64_MAX));
		if (field <= FIELD_VALUE)
			column.place = (uint16_t)field_offset((enum field)field);
		else if (field == FIELD_ATTRIBUTE)
			get_attribute(decoder, catalog, shape, &column);
		if (column.predictor == FROM_ZERO && !column.width) {
			store(decoder, &column, column.base, &shape->model,
			      decoder->models.at + shape->first_attribute);
		} else {
			*vec_add(&decoder->columns) = column;
			decoder->malformed |= ++shape->column_count > UINT8_MAX;
		}
	}
}

static bool is_known(uint16_t kind)
{
	return kind == GPUPROF_SPAN || kind == GPUPROF_COUNTER || kind == GPUPROF_MESSAGE ||
	       kind == RECORD_RANGE_BEGIN || kind == RECORD_RANGE_END;
}

static void get_shape(struct decoder *decoder, struct catalog *catalog)
{
	struct shape shape = {.count = (uint32_t)get_number(decoder, decoder->count)};

	shape.model.kind = (uint16_t)get_number(decoder, UINT16_MAX);
	shape.model.flags = (uint16_t)get_number(decoder, UINT16_MAX);
	shape.track = (uint32_t)get_number(decoder, decoder->tracks.count - 1);
	shape.model.track = decoder->tracks.at[shape.track].track;
	shape.known = is_known(shape.model.kind);

	const char *name = get_string(decoder), *category = get_string(decoder);
	const char *backend = get_string(decoder), *unit = get_string(decoder);
	const char *status = get_optional_string(decoder);

	shape.model.label = catalog_label(catalog, name, category, backend, unit);
	shape.model.status = status ? catalog_text(catalog, status) : NULL;
	get_columns(decoder, catalog, &shape);
	vec_reserve(&decoder->attributes,
		    (size_t)shape.model.attribute_count * MIN(decoder->count, DECODE_BATCH));
	*vec_add(&decoder->shapes) = shape;
}

static const uint8_t *take(struct decoder *decoder, size_t size)
{
	const uint8_t *taken = decoder->at;

	if (size > (size_t)(decoder->end - decoder->at))
		decoder->malformed = true;
	else
		decoder->at += size;
	return taken;
}

static void find_planes(struct decoder *decoder)
{
	decoder->order_width = order_width(decoder->shapes.count);
	decoder->order = take(decoder, (size_t)decoder->order_width * decoder->count);
	vec_each (shape, &decoder->shapes) {
		for (size_t i = 0; i < shape->column_count; i++) {
			struct column *column = &decoder->columns.at[shape->first_column + i];

			column->planes = take(decoder, (size_t)column->width * shape->count);
		}
	}
}

struct decoder *decoder_open(const struct block_header *header, byte_vec *payload,
			     struct catalog *catalog, const struct gpuprof_process *process,
			     int64_t shift_ns)
{
	const size_t batch = MIN(header->count, DECODE_BATCH);
	struct decoder *decoder = xcalloc(1, sizeof(*decoder) + batch * sizeof(decoder->batch[0]));

	decoder->payload = *payload;
	*payload = (byte_vec){0};
	decoder->at = decoder->payload.at;
	decoder->end = decoder->at + decoder->payload.count;
	decoder->count = header->count;
	decoder->last_start = header->first_ns;
	decoder->last_ns = header->last_ns;
	decoder->shift_ns = shift_ns;
	vec_reserve(&decoder->models, 1);
	vec_reserve(&decoder->columns, 1);

	get_strings(decoder);
	get_tracks(decoder, catalog, process);
	decoder->malformed |= !decoder->tracks.count;
	for (uint64_t left = get_number(decoder, decoder->count); left && !decoder->malformed;
	     left--)
		get_shape(decoder, catalog);
	find_planes(decoder);
	if (decoder->malformed) {
		decoder_close(decoder);
		return NULL;
	}
	return decoder;
}

static inline uint64_t gather(const uint8_t *planes, size_t row, size_t rows, unsigned width)
{
	uint64_t value = 0;

	for (unsigned plane = 0; plane < width; plane++)
		value |= (uint64_t)planes[plane * rows + row] << (8 * plane);
	return value;
}

static inline uint64_t predict(const struct decoder *decoder, const struct shape *shape,
			       const struct column *column, const struct gpuprof_record *record)
{
	switch (column->predictor) {
	case FROM_PREVIOUS:
		return column->previous;
	case FROM_START:
		return (uint64_t)record->start_ns;
	case FROM_QUEUED:
		return (uint64_t)record->queued_ns;
	case FROM_TRACK_END:
		return decoder->tracks.at[shape->track].end;
	case FROM_LAST_START:
		return (uint64_t)decoder->last_start;
	default:
		return 0;
	}
}

static inline void decode_row(struct decoder *decoder, struct shape *shape,
			      struct gpuprof_record *record, struct gpuprof_attribute *attributes)
{
	struct column *column = decoder->columns.at + shape->first_column;

	*record = shape->model;
	if (record->attribute_count) {
		memcpy(attributes, decoder->models.at + shape->first_attribute,
		       record->attribute_count * sizeof(*attributes));
		record->attributes = attributes;
	}
	for (const struct column *end = column + shape->column_count; column < end; column++) {
		const uint64_t rest =
			gather(column->planes, shape->done, shape->count, column->width);

		column->previous =
			predict(decoder, shape, column, record) + column->base + unzigzag(rest);
		store(decoder, column, column->previous, record, attributes);
	}
	shape->done++;
}

/* The merge trusts the order and the header's bounds, so they are checked here. */
static inline bool place_in_time(struct decoder *decoder, const struct shape *shape,
				 struct gpuprof_record *record)
{
	if (record->start_ns < decoder->last_start || record->start_ns > decoder->last_ns ||
	    (uint64_t)record->duration_ns > (uint64_t)(decoder->last_ns - record->start_ns))
		return false;
	decoder->last_start = record->start_ns;
	decoder->tracks.at[shape->track].end = (uint64_t)(record->start_ns + record->duration_ns);
	record->whole_ns = record->duration_ns;
	record->start_ns += decoder->shift_ns;
	if (record->flags & GPUPROF_QUEUED) {
		if ((uint64_t)(record->queued_ns | record->submit_ns) >= (uint64_t)TIME_LIMIT)
			return false;
		record->queued_ns += decoder->shift_ns;
		record->submit_ns += decoder->shift_ns;
	}
	return true;
}

int decoder_next(struct decoder *decoder, struct gpuprof_record **records)
{
	struct gpuprof_attribute *attributes = decoder->attributes.at;
	int count = 0;

	for (; decoder->done < decoder->count && count < DECODE_BATCH; decoder->done++) {
		const uint64_t index =
			gather(decoder->order, decoder->done, decoder->count, decoder->order_width);

		if (index >= decoder->shapes.count)
			return -1;

		struct shape *shape = &decoder->shapes.at[index];
		struct gpuprof_record *record = &decoder->batch[count];

		if (shape->done == shape->count)
			return -1;
		decode_row(decoder, shape, record, attributes);
		if (!place_in_time(decoder, shape, record))
			return -1;
		if (shape->known) {
			attributes += record->attribute_count;
			count++;
		}
	}
	*records = decoder->batch;
	return decoder->malformed ? -1 : count;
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
	free(decoder);
}
