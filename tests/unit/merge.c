/* Tests of the merge against brute force. */
#include "base/file.h"
#include "capture/format/facts.h"
#include "pipeline/pipeline.h"
#include "pipeline/range_store.h"
#include "unit.h"

#include <unistd.h>

enum {
	BLOCKS = 60,
	PER_BLOCK = 300,
	TOTAL = BLOCKS * PER_BLOCK,
	SPAN_OF_RUN = 100000,
};

static struct {
	int64_t start_ns, duration_ns;
	bool seen;
} truth[TOTAL];

/* Blocks that overlap at random, with many equal starts. */
static void write_capture(int fd)
{
	static struct gpuprof_record records[PER_BLOCK];
	struct catalog catalog = {0};
	struct writer *writer = writer_new(fd);
	byte_vec facts = {0};
	uint64_t seed = 9;

	for (uint32_t block = 0; block < BLOCKS; block++) {
		const int64_t first = draw_below(&seed, SPAN_OF_RUN),
			      width = 1 + draw_below(&seed, 20000);

		for (size_t i = 0, id = (size_t)block * PER_BLOCK; i < PER_BLOCK; i++, id++) {
			truth[id].start_ns = first + draw_below(&seed, (uint64_t)width);
			truth[id].duration_ns = i % 5 ? draw_below(&seed, i % 64 ? 50 : 30000) : 0;
			records[i] = (struct gpuprof_record){
				.kind = GPUPROF_SPAN,
				.start_ns = truth[id].start_ns,
				.duration_ns = truth[id].duration_ns,
				.label = catalog_label(&catalog, "name", "api", "test", ""),
				.track = catalog_track(&catalog, NULL, NULL, 1, "thread"),
				.correlation = id,
			};
		}
		writer_records(writer, &(struct block_header){.process = block % 4}, records,
			       PER_BLOCK);
	}
	facts_add(&facts, "start_ns", "0");
	assert_int_equal(writer_facts(writer, &(struct block_header){.type = BLOCK_END}, &facts),
			 0);
	vec_free(&facts);
	writer_free(writer);
	catalog_free(&catalog);
}

struct reading {
	struct cut cut;
	int64_t last_start_ns;
};

static int check_batch(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct reading *reading = context;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *record = records[i];
		const uint64_t id = record->correlation;
		const int64_t start = MAX(truth[id].start_ns, reading->cut.from_ns);
		const int64_t end =
			MIN(truth[id].start_ns + truth[id].duration_ns, reading->cut.to_ns);

		assert_false(truth[id].seen);
		truth[id].seen = true;
		assert_int_equal(record->start_ns, start - reading->cut.from_ns);
		assert_int_equal(record->duration_ns, end - start);
		assert_int_equal(record->whole_ns, truth[id].duration_ns);
		assert_true(record->start_ns >= reading->last_start_ns);
		reading->last_start_ns = record->start_ns;
	}
	return 0;
}

static void check_window(struct source *source, int64_t from_ns, int64_t to_ns)
{
	struct reading reading = {.cut = {.from_ns = from_ns, .to_ns = to_ns}};
	struct pipeline pipeline;

	assert_int_equal(pipeline_open(&pipeline, source, &reading.cut), 0);
	assert_int_equal(pipeline_read(&pipeline, 0, INT64_MAX, check_batch, &reading), 0);
	for (size_t id = 0; id < TOTAL; id++) {
		const int64_t start = truth[id].start_ns;
		const int64_t last_moment = start + MAX(truth[id].duration_ns, 1) - 1;

		assert_int_equal(truth[id].seen, start < to_ns && last_moment >= from_ns);
		truth[id].seen = false;
	}
	pipeline_close(&pipeline);
}

static void every_window_matches_brute_force(void **state)
{
	char *path = xprintf("%s/gpuprof-unit-XXXXXX", file_temporary_folder());
	const int fd = mkstemp(path);
	uint64_t seed = 1;

	write_capture(fd);

	struct source *source = source_open(&path, 1);

	unlink(path);
	assert_non_null(source);
	check_window(source, 0, INT64_MAX);
	for (int i = 0; i < 100; i++) {
		const int64_t from_ns = draw_below(&seed, SPAN_OF_RUN);

		check_window(source, from_ns, from_ns + 1 + draw_below(&seed, i % 2 ? 20 : 50000));
	}
	source_close(source);
	close(fd);
	free(path);
}

static void ranges_survive_leaving_memory(void **state)
{
	struct range_store *store = range_store_new();

	for (uint32_t number = 1; number < 400000; number++)
		range_store_at(store, number % 2, number)->begin_ns = number;
	for (uint32_t number = 399999; number > 0; number--) {
		assert_int_equal(range_store_at(store, number % 2, number)->begin_ns, number);
		assert_int_equal(range_store_at(store, 1 - number % 2, number)->begin_ns, 0);
	}
	assert_int_equal(range_store_status(store), 0);
	range_store_free(store);
}

UNIT_GROUP(test_merge)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_window_matches_brute_force),
		cmocka_unit_test(ranges_survive_leaving_memory),
	};

	return cmocka_run_group_tests_name("merge", tests, NULL, NULL);
}
