/* One lane of a large capture, in bins of equal time. The page makes coarser levels of them. */
#ifndef SINKS_HTML_SUMMARY_H
#define SINKS_HTML_SUMMARY_H

#include "../common/records.h"
#include "names.h"

struct bin {
	uint64_t count; /* of the records that start in it */
	union {
		struct {
			int64_t busy_ns;
			/* If a category has most of the busy time, this is it, with one of its
			 * labels. */
			uint32_t category, label;
			int64_t lead_ns;
		};
		struct {
			double min, max, mean;
		};
	};
};

struct summary {
	struct bin *bins; /* NULL if the page holds the whole lane */
	size_t count;
	uint32_t shift; /* a bin is 2 to this many ns */
};

/* Covers [0, end_ns] with at most `bins`. */
void summary_init(struct summary *summary, int64_t end_ns, size_t bins);
void summary_add_span(struct summary *summary, const struct gpuprof_record *span,
		      const struct name *name);
void summary_add_sample(struct summary *summary, const struct gpuprof_record *sample);
void add_summary(struct buffer *json, const struct summary *summary, bool of_samples);

#endif
