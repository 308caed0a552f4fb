/* Sums up and prints the metrics of an OA stream. */
#include "summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

void oa_summary_add(void *summary, int64_t start_ns, int64_t end_ns, const double *values)
{
	struct oa_summary *self = summary;
	const double ns = (double)(end_ns - start_ns);

	if (!self->intervals++)
		self->start_ns = start_ns;
	self->end_ns = end_ns;
	for (size_t i = 0; i < self->decoder->metrics.count; i++) {
		struct oa_figures *figures = &self->figures[i];

		if (isnan(values[i]))
			continue;
		figures->min = figures->ns > 0 ? MIN(figures->min, values[i]) : values[i];
		figures->max = MAX(figures->max, values[i]);
		figures->weighted_sum += values[i] * ns;
		figures->ns += ns;
	}
}

void oa_summary_print(const struct oa_summary *summary, const struct oa_setup *setup)
{
	const struct oa_decoder *decoder = summary->decoder;

	printf("%s [8086:%04x], %u EUs, a report every %.3f us\n", decoder->platform->name,
	       setup->chip, setup->eus,
	       (double)decoder->period_ticks * decoder->timeline.tick_ns / 1e3);
	printf("%" PRIu64 " reports over %.6f s; %" PRIu64 " dropped by the GPU, %" PRIu64
	       " lost to a full buffer\n",
	       decoder->reports, (double)(summary->end_ns - summary->start_ns) / 1e9,
	       decoder->lost[OA_LOSS_REPORT], decoder->lost[OA_LOSS_BUFFER]);
	printf("%-16s %-4s %16s %16s %16s\n", "COUNTER", "UNIT", "MIN", "MEAN", "MAX");
	for (size_t i = 0; i < decoder->metrics.count; i++) {
		const struct oa_figures *figures = &summary->figures[i];

		printf("%-16s %-4s", decoder->metrics.at[i].name, decoder->metrics.at[i].unit);
		if (figures->ns > 0)
			printf(" %16.2f %16.2f %16.2f\n", figures->min,
			       figures->weighted_sum / figures->ns, figures->max);
		else
			printf(" %16s %16s %16s\n", "n/a", "n/a", "n/a");
	}
}
