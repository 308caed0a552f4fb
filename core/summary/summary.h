/*
 * A summary is what one rank's analysis found, stored at the end of its capture. Its size does not
 * grow with the run's length, and a job's summaries add up to the job's report.
 */
#ifndef SUMMARY_SUMMARY_H
#define SUMMARY_SUMMARY_H

#include "analysis/analysis.h"
#include "analysis/collectives/part.h"

/*
 * write.c. Of a whole analysis of one capture. `known_warnings` were there before it. A `max_size`
 * of 0 is no limit.
 */
void summary_write(const struct analysis *analysis, size_t known_warnings, uint64_t max_size);
/* Its last step: completes SUMMARY_BLOCKS, and writes the pieces over any earlier summary. */
void summary_append(int fd, byte_vec pieces[SUMMARY_PIECES], uint64_t records, uint64_t max_size);

/* Stands in for the records of a source whose captures all have summaries. */
struct summaries {
	struct map tables; /* struct merged_table, by name */
	struct map warnings; /* struct rank_warning, by text */
	const char *obstacle; /* why the job's report needs its events after all, or NULL */
};

/* read.c. Adds those of all captures. Returns false if some cannot be read. */
bool summaries_read_parts(struct source *source, part_vec *parts);
/* In place of the pass over the records. */
void summaries_feed(struct summaries *summaries, struct analysis *analysis);
/* An analysis_step_fn: gives the analysis's tables so far their merged rows. */
void summaries_fill(struct analysis *analysis, void *summaries);
/* Does the same once all tables, findings and warnings are there, and adds the ranks' warnings. */
void summaries_finish(struct summaries *summaries, struct analysis *analysis);
void summaries_free(struct summaries *summaries);

#endif
