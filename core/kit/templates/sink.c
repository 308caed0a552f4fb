/* A gpuprof sink that lists the largest totals. Put your format in its place. */
#include <gpuprof/sink.h>
#include <inttypes.h>
#include <string.h>

struct listing {
	FILE *out;
	size_t name, total; /* which columns those are */
	int64_t rows_left;
};

/* Any release may add columns, so find them by name. */
static size_t column(const struct gpuprof_table *table, const char *name)
{
	size_t index = 0;

	while (index + 1 < table->column_count && strcmp(table->columns[index].name, name) != 0)
		index++;
	return index;
}

static int put_row(void *context, const struct gpuprof_cell *row)
{
	struct listing *listing = context;

	/* A figure that was not measured is absent, and not 0. */
	if (row[listing->total].present && listing->rows_left-- > 0)
		fprintf(listing->out, "%12" PRId64 " ns  %s\n", row[listing->total].as.integer,
			row[listing->name].as.text);
	return 0;
}

/* gpuprof opens report->out, checks it for errors and closes it. */
static int write_report(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	const struct gpuprof_table *tally = report->table(report, "tally");
	struct listing listing = {report->out, column(tally, "name"), column(tally, "total_ns"),
				  host->number(host, "rows")};

	fputs("@NAME@: the largest totals\n", report->out);
	return report->rows(report, tally, put_row, &listing);
}

/* The keys of the INI section [@NAME@]. gpuprof adds `path`. */
static const struct gpuprof_option options[] = {
	{"rows", GPUPROF_OPTION_NUMBER, "10", "how many to list", NULL},
};

static const struct gpuprof_sink sink = {.size = sizeof(sink), .write = write_report};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,	  .name = "@NAME@", .summary = "the largest totals",
	GPUPROF_OPTIONS(options), .sink = &sink,
};
