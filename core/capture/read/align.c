/* Captures of one boot share the monotonic clock. Others are aligned by the wall clock. */
#include "capture/format/facts.h"
#include "capture/read/source.h"
#include "guest/clock.h"

struct boot {
	int64_t to_wall_ns;
	int64_t error_ns; /* of its wall clock; -1 if it was not synchronised, or did not say */
	const struct source_capture *capture;
};

static void judge_clocks(struct source *source, const struct map *boots)
{
	const struct boot *unknown = NULL;
	int64_t worst = 0, second = 0;

	vec_each (item, &boots->values) {
		const struct boot *boot = *item;

		if (boot->error_ns < 0 && !unknown)
			unknown = boot;
		second = MAX(second, MIN(worst, boot->error_ns));
		worst = MAX(worst, boot->error_ns);
	}
	source->alignment_ns = unknown ? -1 : worst + second;

	const char *host = unknown ? facts_text(&unknown->capture->facts, "host", "") : "";

	if (unknown)
		source_warn(
			source,
			"captures from %zu hosts are aligned by their wall clocks, and that of "
			"%.64s "
			"is not known to be synchronised: trust durations, but not the order of "
			"events on different hosts",
			boots->values.count, *host ? host : "one");
	else
		source_warn(source,
			    "captures from %zu hosts are aligned by their wall clocks, which their "
			    "kernels held to be within %.3f ms of each other; durations are exact",
			    boots->values.count, (double)source->alignment_ns / NS_PER_MS);
}

const char *source_clock(const struct source_capture *capture)
{
	const char *boot = facts_text(&capture->facts, "boot", "");

	return *boot ? boot : capture->path;
}

static void shift_to_wall_clock(struct source_capture *capture, struct map *boots)
{
	const char *id = source_clock(capture);
	bool added = false;
	struct boot *boot = map_get(boots, id, strlen(id), sizeof(*boot), &added);

	if (added)
		*boot = (struct boot){MAX(facts_number(&capture->facts, "wall_clock_ns", 0), 0) -
					      capture->start_ns,
				      facts_number(&capture->facts, "wall_clock_error_ns", -1),
				      capture};
	capture->shift_ns = boot->to_wall_ns;
}

void source_align(struct source *source)
{
	struct map boots = {0};
	int64_t start = INT64_MAX, origin = INT64_MAX;

	vec_each (item, &source->captures) {
		struct source_capture *capture = *item;

		shift_to_wall_clock(capture, &boots);
		start = MIN(start, capture->start_ns + capture->shift_ns);
		origin = MIN(origin, MAX(capture->start_ns, capture->from_ns) + capture->shift_ns);
	}
	if (boots.values.count > 1)
		judge_clocks(source, &boots);
	map_free(&boots);
	vec_each (item, &source->captures) {
		struct source_capture *capture = *item;

		source->run_ns = MAX(source->run_ns, capture->end_ns + capture->shift_ns - start);
		capture->shift_ns -= origin;
		source->wall_ns = MAX(source->wall_ns,
				      MIN(capture->end_ns, capture->until_ns) + capture->shift_ns);
	}
}
