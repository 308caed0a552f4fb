/* What the parts of the text report share: reading tables by name, and laying out what they say. */
#ifndef SINKS_TEXT_PAGE_H
#define SINKS_TEXT_PAGE_H

#include "grid.h"
#include "host/tables.h"

struct page;

/* From a section's `name`: the row is left out, but counted among the rest. */
extern const char page_passed_over[];

/* One column of a section. */
struct field {
	const char *heading, *column;
	enum {
		SHOW,
		SHOW_IF_ANY, /* blank for zero or absent */
		SHOW_SHARE, /* of the time that the report covers */
		SHOW_CHANGE, /* a fraction, as a signed percentage */
	} how;
	/* If set, it makes the text instead. */
	struct words (*make)(const struct page *page, const char *column);
};

struct section {
	const char *table;
	struct field fields[GRID_COLUMNS];
	/* May rename a row, or return NULL to leave it out. */
	const char *(*name)(const struct page *page, const char *name);
	bool last_optional; /* the last column goes if the first would be cramped */
	size_t source, widest; /* as in struct grid */
};

/* How much of each part is shown. */
struct layout {
	size_t rows; /* by time */
	size_t minor_rows; /* of ranges, counters and the like */
	size_t findings; /* in full; with none, one line names them */
	size_t slow_iterations, waits, signals;
	size_t lines; /* of code; at least 1 */
	bool cramped; /* only for a terminal that has no room for more */
};

struct page {
	const struct gpuprof_report *report;
	struct screen screen;
	struct layout layout;
	int64_t window_ns, traced_ns;
	bool has_gaps;
	int64_t whole_ns; /* what sums are shares of: in a job, that of all its devices */
	/* What is being read: */
	const struct gpuprof_table *table;
	const struct gpuprof_cell *row;
	int (*visit)(struct page *page);
	void *notes; /* the visitor's own */
	const struct section *section;
	struct grid grid;
	size_t seen, most;
};

/* Visits each row, with `seen` starting at 0. Anything but 0 ends it and is returned. */
int page_read(struct page *page, const char *table, int (*visit)(struct page *page));
bool page_has_rows(struct page page, const char *table);
/* Of the row being read. A column that the table lacks is absent. */
const struct gpuprof_cell *page_cell(const struct page *page, const char *column);
/* With a ~ if it is an estimate. */
struct words page_shown(const struct page *page, const char *column);
/* 0 if it is absent. */
int64_t page_number(const struct page *page, const char *column);
/* Empty if it is absent. */
const char *page_text(const struct page *page, const char *column);

int page_section(struct page *page, const struct section *section, size_t most);
/* Wraps the text, and indents all lines but the first. `style` is for `lead` alone. */
void page_paragraph(const struct page *page, const char *style, const char *lead,
		    const char *format, ...) GPUPROF_PRINTF(4, 5);

/* step.c */
int print_loop(struct page *page);
/* headline.c */
int print_findings(struct page *page);
int print_idle(struct page *page);
/* sections.c */
int print_devices(struct page *page);
int print_tables(struct page *page);
/* code.c */
/* Of a row with `place`, `text` and `function`: what to show as its source. */
struct words line_source(const struct page *page, const char *column);
int print_code(struct page *page);
/* added.c: those that follow the table `code`, or else the others. */
int print_added_tables(struct page *page, bool of_code);

/* energy.c: at the row of the table `run`, as a clause of its line. */
void print_energy(struct page page);

/* diff.c */
int print_changes(struct page *page);
/* sparkline.c: for struct field. The first is of a row of signal_list; the others look one up. */
struct words sparkline(const struct page *page, const char *column);
struct words sparkline_of_device(const struct page *page, const char *key_column);
struct words sparkline_of_counter(const struct page *page, const char *key_column);

#endif
