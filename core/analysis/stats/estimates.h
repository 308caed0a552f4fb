/*
 * The time of the commands that a budget left untimed, from those that it picked at random.
 * docs/budget.md gives the method. Totals are what was measured plus a sum of these, so that all
 * tables agree.
 */
#ifndef ANALYSIS_STATS_ESTIMATES_H
#define ANALYSIS_STATS_ESTIMATES_H

#include "analysis/analysis.h"

#define Z_95 1.96

/* All zeros is that of no span. */
struct estimate {
	uint64_t skipped, bytes;
	bool unknown; /* nothing like some of them was timed */
	double ns;
	double variance;
	double shared_ns; /* the deviation of errors that may not be independent */
	double up_ns, down_ns; /* what one more extreme pick would add or take */
	/* Of those skipped that have no record, so that even their number is an estimate: */
	struct amount unseen;
	double unseen_bytes;
	double below_ns,
		above_ns; /* what not knowing how many commands a gap had may take or add */
};

#define NO_ESTIMATE ((const struct estimate){.skipped = 1, .unknown = true})

/* Picks. Each stands for `rest` commands beside itself. */
struct picks {
	double rest, rest_squared, mean; /* sums, and the mean by `rest` */
	double spread[3]; /* sums of rest * (rest + 1) * duration to the power of the index */
	double least, most;
};

/* The spans of one name, range and device. */
struct stratum {
	const struct gpuprof_label *label;
	const struct gpuprof_scope *scope;
	const struct gpuprof_device *device;
	struct picks picks;
	struct estimate in_window; /* from the picks alone, clipped to the cut */
	struct estimate estimate;
};

struct estimates {
	struct map strata;
	struct stratum *latest;
	VEC(struct picks) picks; /* by label id */
	bool windowed; /* only a stretch of the run is read */
};

/* Of all timed spans of a name. */
struct measured {
	uint64_t count, sum_ns, min_ns, max_ns;
};

struct stratum *estimates_stratum(struct estimates *estimates, const struct gpuprof_label *label,
				  const struct gpuprof_scope *scope,
				  const struct gpuprof_device *device);
/* For a span with GPUPROF_ESTIMATE. Returns how many it stands for, if it was timed. */
uint64_t estimates_add(struct estimates *estimates, const struct gpuprof_record *span);
/* Had any of its runs a budget? */
bool estimates_are_due(const struct source *source);
/* Once all spans are in. Warns if they are from only a stretch of a run with a budget. */
void estimates_close(struct estimates *estimates, const struct pipeline *pipeline);
/* Fills in the stratum's estimate, after that. */
void estimates_settle(const struct estimates *estimates, struct stratum *stratum,
		      struct measured measured);
void estimates_free(struct estimates *estimates);

void estimate_merge(struct estimate *to, const struct estimate *from);
void estimate_store(const struct estimate *estimate, byte_vec *out);
/* Merges it in. */
void estimate_load(struct estimate *estimate, struct stored *in);
/* The total, and the ends of its 95% interval. Those are absent if nothing was skipped. */
struct gpuprof_cell cell_total(bool present, uint64_t measured_ns, const struct estimate *estimate);
struct gpuprof_cell cell_low(uint64_t measured_ns, const struct estimate *estimate);
struct gpuprof_cell cell_high(uint64_t measured_ns, const struct estimate *estimate);
/* A count and its bytes, with what has no record. The bounds are absent if the count is exact. */
struct gpuprof_cell cell_count(uint64_t recorded, const struct estimate *estimate);
struct gpuprof_cell cell_bytes(uint64_t recorded, const struct estimate *estimate);
struct gpuprof_cell cell_count_low(uint64_t recorded, const struct estimate *estimate);
struct gpuprof_cell cell_count_high(uint64_t recorded, const struct estimate *estimate);
struct gpuprof_cell cell_rate(uint64_t measured_bytes, uint64_t measured_ns,
			      const struct estimate *estimate);

#endif
