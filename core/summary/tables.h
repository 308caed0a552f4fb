/* Result tables in summaries: how they are stored, and merged into those of a job. */
#ifndef SUMMARY_TABLES_H
#define SUMMARY_TABLES_H

#include "analysis/analysis.h"
#include "analysis/stored.h"

struct merged_table;

enum treatment {
	TREAT_REMAKE, /* its analyser makes it from the captures' facts, or from what it loaded */
	TREAT_READ, /* it has a row for each record, so it needs the events */
	TREAT_MERGE,
	TREAT_LEAD, /* the job's is that of its first rank */
};

/* How the rows of ranks combine. Lists of columns have a space around each name;
 * "*" stands for the columns that are no figures in `keys`, and for the times in `order`. */
struct rule {
	const char *table;
	/* Rows that agree in these become one, whose counts, times and bytes are sums. */
	const char *keys;
	/* Rows are sorted by the sum of these, largest first; by default they stay in order. */
	const char *order;
	const char *less; /* a column to take from that sum */
	bool needs_all_timed; /* a rank on a budget has no rows, so the sums would be partial */
	bool keeps_worst; /* of the rows that agree, in place of their sum */
	/* If set, it combines rows that agree. That is rare, and loses something. */
	void (*combine)(struct merged_table *table, struct gpuprof_cell *sum,
			const struct gpuprof_cell *row);
};

/* `names` may be NULL. */
bool names_have(const char *names, const char *name);
enum treatment treatment_of(const char *table, uint32_t flags);
/* For TREAT_MERGE; otherwise one without keys, which keeps every row. */
const struct rule *rule_of(const char *table, uint32_t flags);

/* Stores the analysis's tables that have that treatment. */
void tables_store(byte_vec *out, const struct analysis *analysis, enum treatment treatment);

struct merged_row {
	double weight; /* of its column that is a mean or a ratio */
	size_t number;
	bool left_out;
	int64_t order[2];
	struct gpuprof_cell cells[];
};

struct merged_table {
	struct gpuprof_table public;
	VEC(struct gpuprof_column) columns;
	const struct rule *rule;
	struct map rows; /* struct merged_row */
	VEC(const char **) lists;
	string_vec texts;
	size_t givers; /* the captures that had it */
	size_t combined; /* the rows that went through its rule's `combine` */
};

/* Where a capture lies in the job. */
struct placing {
	int64_t start_ns;
	int64_t absent_ns; /* the job's time before and after it */
	bool leads;
};

/* `tables` holds a struct merged_table under each name. */
void tables_load(struct stored *in, struct map *tables, const struct placing *placing);
/* Its texts must live as long as the table. A pinned row replaces any other of its key. */
void merged_add(struct merged_table *table, const struct gpuprof_cell *row, bool pinned);
void merged_sort(struct merged_table *table);
/* NULL if the table has no such column of that base type. */
struct gpuprof_cell *merged_cell(const struct merged_table *table, struct gpuprof_cell *row,
				 const char *column, uint32_t type);
void tables_free(struct map *tables);

/* shared_device.c, for the tables `devices` and `idle`. */
void combine_device(struct merged_table *table, struct gpuprof_cell *sum,
		    const struct gpuprof_cell *row);
void combine_idle(struct merged_table *table, struct gpuprof_cell *sum,
		  const struct gpuprof_cell *row);

#endif
