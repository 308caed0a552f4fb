/*
 * A sink writes a report. It gets the analysis as named tables with typed columns, and may ask
 * for any number of passes over the records. The user's cuts apply to both.
 */
#ifndef GPUPROF_SINK_H
#define GPUPROF_SINK_H

#include <gpuprof/plugin.h>
#include <gpuprof/record.h>
#include <stdbool.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The low byte says which member of a cell holds the value; the rest, how to show it. */
enum gpuprof_type {
	GPUPROF_TYPE_TEXT = 0x000,
	GPUPROF_TYPE_LIST = 0x001,
	GPUPROF_TYPE_REAL = 0x002,
	GPUPROF_TYPE_BYTES_PER_S = 0x102,
	GPUPROF_TYPE_SHARE = 0x202, /* since ABI 1.2: 0.25 is shown as 25% */
	GPUPROF_TYPE_INTEGER = 0x003,
	GPUPROF_TYPE_BOOL = 0x103,
	GPUPROF_TYPE_COUNT = 0x203,
	GPUPROF_TYPE_NS = 0x303,
	GPUPROF_TYPE_BYTES = 0x403,
};
#define GPUPROF_BASE_TYPE(type) ((type)&0xffU)

/* Columns and cells stand in arrays, so they never grow. */
struct gpuprof_column {
	const char *name;
	uint32_t type;
};

struct gpuprof_cell {
	bool present; /* false if it was not measured or does not apply */
	union {
		const char *text;
		const char *const *list; /* ends with NULL */
		double real; /* finite */
		int64_t integer;
	} as;
};

#define GPUPROF_TABLE_SINGLE 1U /* at most one row */
#define GPUPROF_TABLE_PER_RECORD 2U /* as long as the capture; reading it takes a pass */
/* Since ABI 1.2. The core sets it on a plugin's table: show it, though you do not know its name. */
#define GPUPROF_TABLE_ADDED 4U
/* Since ABI 1.2. Where room is short, it gets fewer rows than others, or none. */
#define GPUPROF_TABLE_MINOR 8U
/* Since ABI 1.2. It is for looking things up, so a summary on a screen leaves it out. */
#define GPUPROF_TABLE_REFERENCE 16U
/*
 * Since ABI 1.2. The tables of a job's ranks add up to the job's: rows that agree in their TEXT and
 * INTEGER columns become one, with the sums of their COUNT, NS and BYTES columns. A sum with an
 * absent part is absent. The table's only other type may be BOOL, which is true if any part is.
 */
#define GPUPROF_TABLE_ADDITIVE 32U

/* Since ABI 1.2. A column in a table's short form. It stands in arrays, so it never grows. */
struct gpuprof_heading {
	const char *column, *text;
	bool sparse; /* an absent figure or a zero is left blank */
};

/* New tables and new columns may appear in any release: find both by name. */
struct gpuprof_table {
	uint32_t size;
	uint32_t flags;
	const char *name;
	const char *title; /* for people */
	const struct gpuprof_column *columns;
	size_t column_count;
	/* Since ABI 1.2. The columns to show on a screen; by default, the first that fit. */
	const struct gpuprof_heading *headings;
	size_t heading_count;
};

/* What they are given is borrowed for the call. Anything but 0 ends the pass and is returned. */
typedef int (*gpuprof_row_fn)(void *context, const struct gpuprof_cell *row);
typedef int (*gpuprof_batch_fn)(void *context, const struct gpuprof_record *const *records,
				size_t count);

/* Since ABI 1.2. Treat a state that you do not know as recording. */
enum gpuprof_run_state {
	GPUPROF_RUN_OVER = 0, /* or the report is not a window of a series */
	GPUPROF_RUN_RECORDING = 1,
	GPUPROF_RUN_PAUSED = 2,
};

struct gpuprof_report {
	uint32_t size;
	uint32_t schema; /* changes if a table or column ever loses its meaning */
	const struct gpuprof_table *const *tables; /* ends with NULL */

	/* The core opens it, checks it for errors, and gives a file its name once it is whole. */
	FILE *out;
	uint16_t terminal_width, terminal_height; /* 0 if `out` is not a terminal */
	bool colour;

	const struct gpuprof_table *(*table)(const struct gpuprof_report *report, const char *name);
	int (*rows)(const struct gpuprof_report *report, const struct gpuprof_table *table,
		    gpuprof_row_fn each, void *context);
	/* The records that touch [from_ns, to_ns), by start. 0 and INT64_MAX give all. */
	int (*records)(const struct gpuprof_report *report, int64_t from_ns, int64_t to_ns,
		       gpuprof_batch_fn each, void *context);

	/* Since ABI 1.1. */
	/* The temporary name of `out`, for a library that opens files itself; NULL for a stream. */
	const char *path;
	FILE *const *siblings; /* one for each of the sink's, treated like `out` */
	/* In a diff this report is the new run's, and here is the old run's, with no `out`. */
	const struct gpuprof_report *baseline;

	/* Since ABI 1.2. */
	uint64_t run_state; /* enum gpuprof_run_state, when the window was cut */
};

/* Its output is not for people, so a terminal is refused. */
#define GPUPROF_SINK_NO_TERMINAL 1U
/* It needs `path`, so a stream is refused. Having siblings implies this. */
#define GPUPROF_SINK_NO_STREAM 2U
/* Since ABI 1.2. If another sink has one of its extensions too, that one gets it. */
#define GPUPROF_SINK_YIELDS 4U
/* Since ABI 1.2. `path` is an empty folder for it to fill, and what goes to `out` is discarded. */
#define GPUPROF_SINK_FOLDER 8U

/* The windows overlap, and the terminal on standard input and output is the sink's alone. */
#define GPUPROF_SERIES_INTERACTIVE 1U

/*
 * Since ABI 1.2. Reports on one window of a run after another, as for `--every`. Unless they
 * overlap, a span is in `tally`, `totals` and `errors` of just one of them, with its whole time.
 */
struct gpuprof_series {
	uint32_t size;
	int32_t rank; /* of this gpuprof in a job, or -1 */
	uint64_t flags;
};

struct gpuprof_sink {
	uint32_t size;
	/* Returns 0 or -errno. The core adds the option `path` to every sink. */
	int (*write)(const struct gpuprof_host *host, const struct gpuprof_report *report);

	/* Since ABI 1.1. The lists end with NULL, and may be NULL. */
	/* Such as ".html". `-f PATH` takes the sink with the longest that PATH ends in. */
	const char *const *extensions;
	/* The extensions of files that it writes beside `out`, each in place of its own. */
	const char *const *siblings;
	uint64_t flags;

	/*
	 * Since ABI 1.2. A sink with these three stays open for a series, and gets `window` in
	 * place of `write`. Each window has an `out` of its own. The first two return 0 or -errno.
	 */
	int (*open)(const struct gpuprof_host *host, const struct gpuprof_series *series,
		    void **state);
	int (*window)(void *state, const struct gpuprof_report *report);
	void (*close)(void *state);
	/* Optional, for an interactive series: attends to the user for `ns`. False ends the series.
	 */
	bool (*wait)(void *state, int64_t ns);
	/* Since ABI 1.2. Optional: checks its options before a run starts. Returns 0 or -errno. */
	int (*check)(const struct gpuprof_host *host);
};

#ifdef __cplusplus
}
#endif

#endif
