/* Tests of the dealing of spans into lanes, against a search of every lane in turn. */
#include "../../plugins/sinks/common/lanes.h"
#include "unit.h"

#define SPANS 600

static bool has_room(const struct gpuprof_record *spans, const uint32_t *depths, size_t index,
		     bool flat)
{
	const struct gpuprof_record *span = &spans[index];

	for (size_t i = 0; i < index; i++) {
		const int64_t end_ns = spans[i].start_ns + spans[i].duration_ns;

		if (depths[i] == depths[index] && end_ns > span->start_ns &&
		    (flat || end_ns < span->start_ns + span->duration_ns))
			return false;
	}
	return true;
}

static void check(uint64_t seed, bool flat)
{
	static const struct gpuprof_track track;
	static const struct gpuprof_label label = {.category = GPUPROF_CATEGORY_API};
	static struct gpuprof_record spans[SPANS];
	const uint64_t longest_ns = 1 + seed * seed;
	struct lanes lanes = {.flat = flat};
	uint32_t depths[SPANS] = {0};

	for (size_t i = 0; i < SPANS; i++) {
		spans[i] = (struct gpuprof_record){
			.kind = GPUPROF_SPAN, .label = &label, .track = &track};
		spans[i].start_ns = i ? spans[i - 1].start_ns + draw_below(&seed, 3) : 0;
		spans[i].duration_ns = draw_below(&seed, longest_ns);
		while (!has_room(spans, depths, i, flat))
			depths[i]++;
	}
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < SPANS; i++)
			assert_int_equal(lanes_place(&lanes, &spans[i]), depths[i]);
		lanes_rewind(&lanes);
	}
	lanes_free(&lanes);
}

static void a_span_gets_the_first_lane_with_room(void **state)
{
	for (uint64_t seed = 1; seed <= 24; seed++) {
		check(seed, false);
		check(seed, true);
	}
}

UNIT_GROUP(lanes_tests)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(a_span_gets_the_first_lane_with_room)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
