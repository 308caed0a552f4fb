/* The table `events` as Parquet files, in a folder for each rank. DuckDB writes them. */
#include "../common/records.h"
#include "duckdb.h"
#include "host/buffer.h"
#include "host/tables.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#define LIBRARY "libduckdb.so"
/* One thread keeps few partitions open, so the limit holds for any number of ranks. */
#define SETTINGS \
	"SET memory_limit = '512MB'; SET threads = 1; SET autoinstall_known_extensions = false"

struct conversion {
	const struct gpuprof_host *host;
	const struct gpuprof_table *events;
	size_t rank_column;
	struct duckdb api;
	void *database, *connection, *appender;
	struct buffer text;
};

/* In a namespace of its own: it may need a newer C++ library than is loaded. */
static void *find_library(const char *named)
{
	const char *prefix = getenv("CONDA_PREFIX");
	char *in_conda = prefix && *prefix == '/' ? xprintf("%s/lib/" LIBRARY, prefix) : NULL;

	if (!named)
		named = in_conda && access(in_conda, F_OK) == 0 ? in_conda : LIBRARY;

	void *library = dlmopen(LM_ID_NEWLM, named, RTLD_NOW);

	free(in_conda);
	return library;
}

static int open_library(struct conversion *work)
{
	const struct gpuprof_host *host = work->host;
	static void *library;

	if (!library)
		library = find_library(host->text(host, "library"));

	bool whole = library != NULL;

#define FIND(result, name, ...) whole = whole && (work->api.name = dlsym(library, "duckdb_" #name));
	DUCKDB_FUNCTIONS(FIND)
	if (whole)
		return 0;
	host->fail(host, ELIBACC,
		   "it needs DuckDB's library, 1.0 or later (%s); install libduckdb, or give its "
		   "path in parquet.library",
		   dlerror());
	return -ELIBACC;
}

/* Runs what `text` holds. */
static int run(struct conversion *work)
{
	struct duckdb_result result = {0};
	int status = work->api.query(work->connection, buffer_take(&work->text), &result);

	if (status)
		status = work->host->fail(work->host, EIO, "%s", work->api.result_error(&result));
	work->api.destroy_result(&result);
	return status;
}

static int open_database(struct conversion *work, const char *path)
{
	char *error = NULL;
	int status = work->api.open_ext(path, &work->database, NULL, &error) ||
		     work->api.connect(work->database, &work->connection);

	if (status)
		status = work->host->fail(work->host, EIO, "%s",
					  error ? error : "DuckDB did not start");
	work->api.free(error);
	return status;
}

static int create_table(struct conversion *work)
{
	buffer_add(&work->text, SETTINGS "; CREATE TABLE events (");
	for (size_t i = 0; i < work->events->column_count; i++) {
		const struct gpuprof_column *column = &work->events->columns[i];
		const uint32_t type = GPUPROF_BASE_TYPE(column->type);

		buffer_format(&work->text, "%s\"%s\" %s", i ? ", " : "", column->name,
			      type == GPUPROF_TYPE_INTEGER ? "BIGINT"
			      : type == GPUPROF_TYPE_REAL  ? "DOUBLE"
							   : "VARCHAR");
	}
	buffer_add(&work->text, ")");
	return run(work);
}

static int append_cell(struct conversion *work, size_t column, const struct gpuprof_cell *cell)
{
	const uint32_t type = GPUPROF_BASE_TYPE(work->events->columns[column].type);
	const struct duckdb *api = &work->api;

	/* Engines do not agree on how a folder's name says null. */
	if (column == work->rank_column && !cell->present)
		return api->append_int64(work->appender, -1);
	if (!cell->present || type == GPUPROF_TYPE_LIST)
		return api->append_null(work->appender);
	if (type == GPUPROF_TYPE_INTEGER)
		return api->append_int64(work->appender, cell->as.integer);
	if (type == GPUPROF_TYPE_REAL)
		return api->append_double(work->appender, cell->as.real);
	buffer_text(&work->text, cell->as.text);
	return api->append_varchar(work->appender, buffer_take(&work->text));
}

static int fail_to_append(const struct conversion *work)
{
	const char *error = work->api.appender_error(work->appender);

	return work->host->fail(work->host, EIO, "%s", error ? error : "DuckDB refused a row");
}

static int append_row(void *context, const struct gpuprof_cell *row)
{
	struct conversion *work = context;
	int failed = 0;

	for (size_t i = 0; i < work->events->column_count && !failed; i++)
		failed = append_cell(work, i, &row[i]);
	return failed || work->api.appender_end_row(work->appender) ? fail_to_append(work) : 0;
}

static int append_events(struct conversion *work, const struct gpuprof_report *report)
{
	int status = work->api.appender_create(work->connection, NULL, "events", &work->appender)
			     ? fail_to_append(work)
			     : report->rows(report, work->events, append_row, work);

	if (!status && work->api.appender_close(work->appender))
		status = fail_to_append(work);
	work->api.appender_destroy(&work->appender);
	return status;
}

static int copy_out(struct conversion *work, const char *folder)
{
	buffer_add(&work->text, "COPY (FROM events ORDER BY rank, rowid) TO '");
	for (const char *at = folder; *at; at++)
		buffer_bytes(&work->text, *at == '\'' ? "''" : at, *at == '\'' ? 2 : 1);
	buffer_add(
		&work->text,
		"' (FORMAT parquet, COMPRESSION zstd, PARTITION_BY (rank), OVERWRITE_OR_IGNORE)");
	return run(work);
}

/* The events come by time, and go out by rank, so a database on disk holds them in between. */
static int write_parquet(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	struct conversion work = {host, report->table(report, "events")};
	char *staging = xprintf("%s/staging.duckdb", report->path);
	int status = require_one_run(host, report);

	work.rank_column = table_column(work.events, "rank");
	status = status ? status : open_library(&work);
	status = status ? status : open_database(&work, staging);
	status = status ? status : create_table(&work);
	status = status ? status : append_events(&work, report);
	status = status ? status : copy_out(&work, report->path);
	if (work.connection)
		work.api.disconnect(&work.connection);
	if (work.database)
		work.api.close(&work.database);
	unlink(staging);
	free(staging);
	vec_free(&work.text);
	return status;
}

static int check_library(const struct gpuprof_host *host)
{
	return open_library(&(struct conversion){host});
}

static const struct gpuprof_option options[] = {
	{"library", GPUPROF_OPTION_FILE, NULL,
	 "DuckDB's C library; by default that of the conda environment, or the system's", NULL},
};

static const struct gpuprof_sink sink = {
	.size = sizeof(sink),
	.write = write_parquet,
	.extensions = (const char *const[]){".parquet", NULL},
	.flags = GPUPROF_SINK_FOLDER,
	.check = check_library,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "parquet",
	.summary = "events by rank, for DuckDB, Dask and Spark; it needs libduckdb",
	GPUPROF_OPTIONS(options),
	.sink = &sink,
};
