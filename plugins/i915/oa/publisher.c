/* Records decoded OA metrics as counters. */
#include "publisher.h"

#include <math.h>

void oa_publisher_init(struct oa_publisher *publisher, const struct oa_decoder *decoder,
		       const struct gpuprof_recorder *recorder, uint32_t track)
{
	*publisher = (struct oa_publisher){.recorder = recorder, .decoder = decoder};
	for (size_t i = 0; i < decoder->metrics.count; i++) {
		const struct oa_metric *metric = &decoder->metrics.at[i];

		publisher->series[i] = (struct series){
			track, counter_label(recorder, metric->name, "", metric->unit),
			GPUPROF_JOINED};
	}
}

void oa_publish_interval(void *publisher, int64_t start_ns, int64_t end_ns, const double *values)
{
	const struct oa_publisher *self = publisher;

	for (size_t i = 0; i < self->decoder->metrics.count; i++) {
		if (!isnan(values[i]))
			series_write(self->recorder, &self->series[i], start_ns, end_ns, values[i]);
	}
}

void oa_publish_losses(struct oa_publisher *publisher)
{
	static const char *const causes[OA_LOSSES] = {"oa_report_lost", "oa_buffer_lost"};

	for (size_t i = 0; i < OA_LOSSES; i++) {
		const uint64_t lost = publisher->decoder->lost[i];

		if (lost > publisher->lost[i])
			publisher->recorder->lose(causes[i], lost - publisher->lost[i], 0);
		publisher->lost[i] = lost;
	}
}
