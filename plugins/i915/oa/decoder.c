/* Decodes OA reports into metrics over intervals. */
#include "decoder.h"

#include <errno.h>
#include <string.h>

#define TIMESTAMP_OFFSET 4
#define LEAST_HZ 1000000
#define MOST_HZ 1000000000
/* No GPU of each kind is clocked faster. */
#define HASWELL_GHZ 1.5
#define LATER_GHZ 3.0

int64_t oa_longest_gap_ns(const struct platform *platform, uint32_t eus)
{
	/* An EU counter grows by up to one for each EU at each clock. */
	if (platform->layout == OA_LAYOUT_HASWELL)
		return (int64_t)(0x1p32 / (eus * HASWELL_GHZ));
	return (int64_t)(MIN(0x1p32, 0x1p40 / eus) / LATER_GHZ);
}

static bool is_plausible(const struct oa_setup *setup)
{
	return setup->eus && setup->exponent < 32 && setup->engine_hz >= LEAST_HZ &&
	       setup->oa_hz >= setup->engine_hz && setup->oa_hz <= MOST_HZ;
}

int oa_decoder_init(struct oa_decoder *decoder, const struct oa_setup *setup, oa_interval_fn each,
		    void *context, struct fault *fault)
{
	const struct platform *platform = platform_of(setup->chip);

	if (!platform || !platform->layout)
		return FAULT(fault, ENODEV, "the reports of chip %#x have no known layout",
			     setup->chip);
	if (!is_plausible(setup))
		return FAULT(fault, EINVAL,
			     "no GPU has %u EUs, timestamps of %u and %u Hz, and the exponent %u",
			     setup->eus, setup->oa_hz, setup->engine_hz, setup->exponent);
	*decoder = (struct oa_decoder){
		.platform = platform,
		.period_ticks = UINT64_C(2) << setup->exponent,
		.each = each,
		.context = context,
	};
	oa_timeline_init(&decoder->timeline, setup);
	decoder->longest_ticks = (uint64_t)((double)oa_longest_gap_ns(platform, setup->eus) /
					    decoder->timeline.tick_ns);
	return oa_metrics_derive(&decoder->metrics, setup, platform, fault);
}

/* A loss record does not say how many reports are missing. The gap that they leave does. */
static void count_gap(struct oa_decoder *decoder, uint64_t ticks)
{
	const uint64_t period = decoder->period_ticks;

	if (ticks < period + period / 2 || ticks > INT64_MAX)
		return;

	const uint64_t missing = (ticks - period / 2) / period;
	const uint64_t counted = MIN(missing, decoder->unplaced);

	decoder->lost[decoder->restarted ? OA_LOSS_BUFFER : OA_LOSS_REPORT] += missing - counted;
	decoder->unplaced -= counted;
}

static void start_over(struct oa_decoder *decoder, uint32_t timestamp)
{
	const uint64_t ticks = oa_timeline_unwrap(&decoder->timeline, timestamp);

	if (decoder->reports > 1)
		count_gap(decoder, ticks - decoder->base_ticks);
	else if (decoder->unplaced)
		count_gap(decoder, ticks - decoder->timeline.first.ticks);
	decoder->base_ticks = ticks;
	decoder->base_ns = oa_timeline_ns(&decoder->timeline, ticks);
	decoder->restarted = false;
}

static void end_interval(struct oa_decoder *decoder, const uint8_t *report, uint32_t ticks)
{
	const int64_t start_ns = decoder->base_ns;
	double values[OA_MAX_METRICS];

	count_gap(decoder, ticks);
	decoder->base_ticks += ticks;

	const int64_t end_ns = oa_timeline_ns(&decoder->timeline, decoder->base_ticks);

	decoder->base_ns = MAX(end_ns, start_ns + 1);
	oa_metrics_evaluate(&decoder->metrics, decoder->base, report,
			    ticks * decoder->timeline.tick_ns, values);
	decoder->each(decoder->context, start_ns, decoder->base_ns, values);
}

static void take_report(struct oa_decoder *decoder, const uint8_t *report)
{
	uint32_t timestamp;

	memcpy(&timestamp, report + TIMESTAMP_OFFSET, sizeof(timestamp));

	const uint32_t ticks = timestamp - (uint32_t)decoder->base_ticks;

	if (++decoder->reports == 1 || decoder->restarted || ticks > decoder->longest_ticks)
		start_over(decoder, timestamp);
	else if (ticks > decoder->period_ticks / 4)
		end_interval(decoder, report, ticks);
	else
		return; /* A context switch just after a report would give a ratio of tiny counts.
			 */
	memcpy(decoder->base, report, OA_REPORT_SIZE);
}

static void take_loss(struct oa_decoder *decoder, enum oa_loss loss)
{
	decoder->lost[loss]++;
	decoder->unplaced++;
	decoder->restarted |= loss == OA_LOSS_BUFFER;
}

/* Returns what is wrong with it, or NULL. Types that are not known are skipped. */
static const char *take_record(struct oa_decoder *decoder, struct oa_header header,
			       const uint8_t *record)
{
	struct oa_clock clock;

	switch (header.type) {
	case OA_RECORD_SAMPLE:
		if (header.size != sizeof(header) + OA_REPORT_SIZE)
			return "is not a report of 256 bytes";
		if (!decoder->timeline.started)
			return "comes before any clock record";
		take_report(decoder, record + sizeof(header));
		break;
	case OA_RECORD_REPORT_LOST:
	case OA_RECORD_BUFFER_LOST:
		take_loss(decoder,
			  header.type == OA_RECORD_BUFFER_LOST ? OA_LOSS_BUFFER : OA_LOSS_REPORT);
		break;
	case OA_RECORD_CLOCK:
		if (header.size < sizeof(clock))
			return "is too short for two clocks";
		memcpy(&clock, record, sizeof(clock));
		if (!oa_timeline_advance(&decoder->timeline, &clock))
			return "has an impossible host time";
		break;
	default:
		break;
	}
	return NULL;
}

int oa_decoder_feed(struct oa_decoder *decoder, const void *bytes, size_t size, size_t *used,
		    struct fault *fault)
{
	struct oa_header header;

	for (*used = 0; size - *used >= sizeof(header); *used += header.size) {
		const uint8_t *record = (const uint8_t *)bytes + *used;

		memcpy(&header, record, sizeof(header));
		if (header.size > size - *used)
			break;

		const char *flaw = header.size < sizeof(header)
					   ? "is shorter than its header"
					   : take_record(decoder, header, record);

		if (flaw)
			return FAULT(fault, EBADMSG, "an OA record of type %u and %u bytes %s",
				     header.type, header.size, flaw);
	}
	return 0;
}
