/* Bins the spans and samples of a lane. */
#include "summary.h"

#include <math.h>

void summary_init(struct summary *summary, int64_t end_ns, size_t bins)
{
	summary->shift = 0;
	while ((uint64_t)end_ns >> summary->shift >= MAX(bins, 2))
		summary->shift++;
	summary->count = (size_t)(end_ns >> summary->shift) + 1;
	summary->bins = xcalloc(summary->count, sizeof(*summary->bins));
}

/* Boyer and Moore's majority vote, with time for votes. */
static void vote(struct bin *bin, const struct name *name, int64_t ns)
{
	const bool agrees = bin->category == name->category;

	if (ns >= bin->lead_ns)
		bin->label = name->number;
	bin->busy_ns += ns;
	bin->lead_ns += agrees ? ns : -ns;
	if (bin->lead_ns <= 0) {
		bin->category = name->category;
		bin->lead_ns = -bin->lead_ns;
	}
}

void summary_add_span(struct summary *summary, const struct gpuprof_record *span,
		      const struct name *name)
{
	const int64_t end_ns = span->start_ns + span_ns(span);
	const size_t first = (size_t)span->start_ns >> summary->shift;
	int64_t from_ns = span->start_ns;

	for (size_t i = first; i < summary->count && (i == first || from_ns < end_ns); i++) {
		const int64_t to_ns = MIN(end_ns, (int64_t)((i + 1) << summary->shift));

		summary->bins[i].count += i == first;
		vote(&summary->bins[i], name, to_ns - from_ns);
		from_ns = to_ns;
	}
}

void summary_add_sample(struct summary *summary, const struct gpuprof_record *sample)
{
	struct bin *bin =
		&summary->bins[MIN((size_t)sample->start_ns >> summary->shift, summary->count - 1)];
	const double count = (double)++bin->count;

	bin->min = count > 1 ? fmin(bin->min, sample->value) : sample->value;
	bin->max = count > 1 ? fmax(bin->max, sample->value) : sample->value;
	/* In this form it cannot overflow. */
	bin->mean += sample->value / count - bin->mean / count;
}

void add_summary(struct buffer *json, const struct summary *summary, bool of_samples)
{
	const double bin_ns = ldexp(1, (int)summary->shift);
	size_t next = 0;

	buffer_add(json, "\"binNs\":");
	buffer_real(json, summary->count ? bin_ns : 0);
	buffer_add(json, ",\"bins\":[");
	for (size_t i = 0; i < summary->count; i++) {
		const struct bin *bin = &summary->bins[i];

		if (!bin->count && (of_samples || !bin->busy_ns))
			continue;
		json_comma(json);
		buffer_unsigned(json, i - next);
		next = i + 1;
		if (of_samples) {
			buffer_format(json, ",%.5g,%.5g,%.5g", bin->min, bin->mean, bin->max);
			continue;
		}
		buffer_add(json, ",");
		buffer_unsigned(json, bin->count);
		buffer_add(json, ",");
		buffer_unsigned(json, bin->label);
		buffer_add(json, ",");
		buffer_integer(json, lround(100 * (double)bin->busy_ns / bin_ns));
	}
	buffer_add(json, "]");
}
