/* Captures of one boot share the monotonic clock. Others are aligned by the wall clock. */
#include "capture/format/facts.h"
#include "capture/read/source.h"
#include "guest/clock.h"

#include <math.h>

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
	source->unsynchronised = unknown ? unknown->capture : NULL;
}

void source_warn_of_clocks(struct source *source)
{
	const double error_ms = ceil((double)source->alignment_ns / NS_PER_US) / 1000;
	const char *host = source->unsynchronised
				   ? facts_text(&source->unsynchronised->facts, "host", "")
				   : "";

	if (source->by_collectives)
		source_warn(
			source,
			"captures from %zu hosts are aligned by the ends of their collectives, to "
			"within an estimated %.3f ms; durations are exact",
			source->clock_count, error_ms);
	else if (source->unsynchronised)
		source_warn(source,
			    "captures from %zu hosts are aligned by their wall clocks, and that of "
			    "%.64s is not known to be synchronised: trust durations, but not the "
			    "order of events on different hosts",
			    source->clock_count, *host ? host : "one");
	else
		source_warn(source,
			    "captures from %zu hosts are aligned by their wall clocks, which their "
			    "kernels held to be within %.3f ms of each other; durations are exact",
			    source->clock_count, error_ms);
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

/* Makes the earliest capture start at 0. */
static void set_origin(struct source *source)
{
	int64_t start = INT64_MAX, origin = INT64_MAX;

	vec_each (item, &source->captures) {
		const struct source_capture *capture = *item;

		start = MIN(start, capture->start_ns + capture->shift_ns);
		origin = MIN(origin, capture_kept_from_ns(capture));
	}
	source->run_ns = source->wall_ns = 0;
	vec_each (item, &source->captures) {
		struct source_capture *capture = *item;

		source->run_ns = MAX(source->run_ns, capture->end_ns + capture->shift_ns - start);
		capture->shift_ns -= origin;
		source->wall_ns = MAX(source->wall_ns, capture_kept_until_ns(capture));
	}
}

void source_align(struct source *source)
{
	struct map boots = {0};

	vec_each (capture, &source->captures)
		shift_to_wall_clock(*capture, &boots);
	source->clock_count = boots.values.count;
	if (boots.values.count > 1)
		judge_clocks(source, &boots);
	map_free(&boots);
	set_origin(source);
}

void source_realign(struct source *source, int64_t error_ns)
{
	source->alignment_ns = error_ns;
	source->by_collectives = true;
	set_origin(source);
}
