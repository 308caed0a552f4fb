/* Tests that blocks decode to what was encoded. */
#include "capture/format/decode.h"
#include "capture/format/encode.h"
#include "unit.h"

#include <stdio.h>

#define MOST 3000

static const struct gpuprof_process process = {.pid = 1, .host = "host"};

struct sample {
	struct catalog catalog;
	struct gpuprof_record records[MOST];
	struct gpuprof_attribute attributes[MOST][3];
	struct block_header header;
	struct payload payload;
};

static void add_details(struct sample *sample, size_t i, uint64_t *seed)
{
	struct gpuprof_record *record = &sample->records[i];
	struct gpuprof_attribute *attributes = sample->attributes[i];

	record->flags = GPUPROF_QUEUED;
	record->queued_ns = record->start_ns - draw_below(seed, 1000);
	record->submit_ns = record->queued_ns + 5;
	record->bytes = draw(seed);
	record->range = i % 7;
	record->value = (double)draw_below(seed, 1000) / 7;
	record->status = i % 11 ? NULL : catalog_text(&sample->catalog, "BROKEN");
	record->text = i % 3 ? NULL : "some \xff text";
	attributes[0] = (struct gpuprof_attribute){"same", GPUPROF_ATTRIBUTE_UINT, {.uint = 64}};
	attributes[1] =
		(struct gpuprof_attribute){"signed", GPUPROF_ATTRIBUTE_INT, {.sint = -(int64_t)i}};
	attributes[2] = (struct gpuprof_attribute){
		"text", GPUPROF_ATTRIBUTE_TEXT, {.text = i % 5 ? "a" : "b"}};
	record->attributes = attributes;
	record->attribute_count = (uint32_t)(i % 4);
}

/* Records out of order. `correlation` is each one's index + 1. */
static struct sample *encode_sample(uint64_t seed, size_t count, uint64_t names)
{
	struct sample *sample = xcalloc(1, sizeof(*sample));
	struct catalog *catalog = &sample->catalog;
	const struct gpuprof_device *device = catalog_device(catalog, "host", "key", "card");
	const struct gpuprof_track *tracks[] = {
		catalog_track(catalog, &process, NULL, 77, "thread"),
		catalog_track(catalog, &process, device, 0, "queue")};
	struct encoder *encoder = encoder_new();

	for (size_t i = 0; i < count; i++) {
		struct gpuprof_record *record = &sample->records[i];
		char name[32];

		snprintf(name, sizeof(name), "name %d", (int)draw_below(&seed, names));
		record->kind = GPUPROF_SPAN;
		record->label = catalog_label(catalog, name, "category", "backend", "unit");
		record->track = tracks[i % 2];
		record->start_ns = 1000000000000 + (int64_t)i * 100 + draw_below(&seed, 50000);
		record->duration_ns = draw_below(&seed, i % 100 ? 90 : 1000000000);
		record->correlation = i + 1;
		if (i % 2)
			add_details(sample, i, &seed);
	}
	assert_int_equal(encoder_add(encoder, sample->records, count), count);
	assert_true(encoder_finish(encoder, &sample->header, &sample->payload));
	encoder_free(encoder);
	return sample;
}

static void free_sample(struct sample *sample)
{
	catalog_free(&sample->catalog);
	vec_free(&sample->payload.bytes);
	vec_free(&sample->payload.breaks);
	free(sample);
}

static void assert_same(const struct gpuprof_record *a, const struct gpuprof_record *b)
{
	assert_true(a->kind == b->kind && a->flags == b->flags && a->label == b->label &&
		    a->track == b->track && a->status == b->status);
	assert_true(a->start_ns == b->start_ns && a->duration_ns == b->duration_ns &&
		    a->queued_ns == b->queued_ns && a->submit_ns == b->submit_ns);
	assert_true(a->bytes == b->bytes && a->range == b->range && a->value == b->value);
	assert_string_equal(a->text ? a->text : "(none)", b->text ? b->text : "(none)");
	assert_int_equal(a->attribute_count, b->attribute_count);
	for (uint32_t i = 0; i < a->attribute_count; i++) {
		assert_string_equal(a->attributes[i].key, b->attributes[i].key);
		if (a->attributes[i].type == GPUPROF_ATTRIBUTE_TEXT)
			assert_string_equal(a->attributes[i].as.text, b->attributes[i].as.text);
		else
			assert_int_equal(a->attributes[i].as.uint, b->attributes[i].as.uint);
	}
}

static void round_trip(size_t count, uint64_t names)
{
	struct sample *sample = encode_sample(count * names, count, names);
	struct decoder *decoder = decoder_open(&sample->header, &sample->payload.bytes,
					       &sample->catalog, &process, 0);
	struct gpuprof_record *batch = NULL;
	int64_t last_start = 0;
	size_t seen = 0;

	assert_non_null(decoder);
	for (int got; (got = decoder_next(decoder, &batch)); seen += (size_t)got) {
		assert_true(got > 0);
		for (int i = 0; i < got; i++) {
			assert_in_range(batch[i].correlation, 1, count);
			assert_same(&sample->records[batch[i].correlation - 1], &batch[i]);
			sample->records[batch[i].correlation - 1].kind = 0;
			assert_true(batch[i].start_ns >= last_start);
			last_start = batch[i].start_ns;
		}
	}
	assert_int_equal(seen, count);
	decoder_close(decoder);
	free_sample(sample);
}

static void records_come_back_whole_and_sorted(void **state)
{
	round_trip(1, 1);
	round_trip(2, 1);
	round_trip(DECODE_BATCH + 1, 3);
	round_trip(MOST, 2);
	round_trip(MOST, 1000);
}

/* The checksum stops accidents. This is for a payload that was made wrong on purpose. */
static void changed_payloads_stay_in_bounds(void **state)
{
	struct sample *sample = encode_sample(5, 200, 4);
	const struct block_header *header = &sample->header;
	uint64_t seed = 11;
	size_t refused = 0;

	for (int round = 0; round < 20000; round++) {
		const size_t size = sample->payload.bytes.count;
		struct gpuprof_record *batch = NULL;
		byte_vec copy = {0};
		int got = -1;

		bytes_add(&copy, sample->payload.bytes.at,
			  round % 10 ? size : draw(&seed) % size + 1);
		copy.at[draw(&seed) % MIN(copy.count, round % 2 ? 900 : size)] =
			(uint8_t)draw(&seed);

		struct decoder *decoder =
			decoder_open(header, &copy, &sample->catalog, &process, 0);

		while (decoder && (got = decoder_next(decoder, &batch)) > 0) {
			for (int i = 0; i < got; i++)
				assert_true(batch[i].start_ns >= header->first_ns &&
					    batch[i].duration_ns >= 0 &&
					    batch[i].start_ns + batch[i].duration_ns <=
						    header->last_ns);
		}
		refused += got < 0;
		if (decoder)
			decoder_close(decoder);
	}
	assert_true(refused > 2000);
	free_sample(sample);
}

UNIT_GROUP(test_codec)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_come_back_whole_and_sorted),
		cmocka_unit_test(changed_payloads_stay_in_bounds),
	};

	return cmocka_run_group_tests_name("codec", tests, NULL, NULL);
}
