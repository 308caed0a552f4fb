/* What every viewer's format asks of a report. */
#ifndef SINKS_COMMON_RECORDS_H
#define SINKS_COMMON_RECORDS_H

#include "host/tables.h"

#include <gpuprof/sink.h>

#define MAX_DETAILS (GPUPROF_MAX_ATTRIBUTES + 13)

/* The time that a record takes up on a timeline. */
static inline int64_t span_ns(const struct gpuprof_record *record)
{
	return record->kind == GPUPROF_MESSAGE || record->flags & GPUPROF_UNTIMED
		       ? 0
		       : record->duration_ns;
}

/* How many commands a span stands for, if a budget picked it to be timed; or else 0. */
static inline double weight_of(const struct gpuprof_record *record)
{
	const bool picked =
		(record->flags & (GPUPROF_ESTIMATE | GPUPROF_UNTIMED)) == GPUPROF_ESTIMATE;

	return picked && record->value > 0 && record->value < 1e15 ? record->value : 0;
}

/* A kind that we know, with a value that can be written. */
bool is_drawable(const struct gpuprof_record *record);
/* Joins a call and its commands, across all processes. 0 for any other record. */
uint64_t flow_of(const struct gpuprof_record *record);
/* A span's or a message's attributes and members. Those that `vary` differ in every record. */
size_t details_of(const struct gpuprof_record *record, bool vary,
		  struct gpuprof_attribute details[MAX_DETAILS]);

/* Each warning, losses among them, as a row of one cell. */
int read_warnings(const struct gpuprof_report *report, gpuprof_row_fn each, void *context);
/* A trace holds one run. Returns 0, or the failure if `report` is a comparison. */
int require_one_run(const struct gpuprof_host *host, const struct gpuprof_report *report);

#endif
