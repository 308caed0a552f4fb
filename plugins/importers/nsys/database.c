/*
 * Opens the file so that nothing in it can run or be changed, and reads its tables. Only plain
 * tables are read: a view or a virtual table is a program, and may never end.
 */
#include "host/buffer.h"
#include "nsys.h"

#include <ctype.h>
#include <errno.h>

#define LONGEST_VALUE (64 << 20)
#define MOST_TABLES 4096U

static int refuse(const struct nsys *nsys)
{
	return nsys->host->fail(nsys->host, EINVAL, "SQLite cannot read it: %s",
				sqlite3_errmsg(nsys->database));
}

/* `immutable` also keeps SQLite from making or rolling back a journal beside the file. */
static char *uri_of(const char *path)
{
	struct buffer uri = {0};

	buffer_add(&uri, "file:");
	for (; *path; path++)
		buffer_format(&uri, isalnum((unsigned char)*path) ? "%c" : "%%%02x",
			      (unsigned char)*path);
	buffer_bytes(&uri, "?immutable=1", sizeof("?immutable=1"));
	return uri.at;
}

static int list_tables(struct nsys *nsys)
{
	/* A generated column is a program too. */
	static const char query[] =
		"SELECT name FROM sqlite_master t WHERE type = 'table' AND rootpage > 0 "
		"AND sql LIKE 'CREATE TABLE%' "
		"AND NOT EXISTS (SELECT 1 FROM pragma_table_xinfo(t.name) WHERE hidden)";
	sqlite3_stmt *statement = NULL;
	int result = sqlite3_prepare_v2(nsys->database, query, -1, &statement, NULL);

	while (result == SQLITE_OK && nsys->tables.values.count < MOST_TABLES &&
	       (result = sqlite3_step(statement)) == SQLITE_ROW) {
		const char *name = (const char *)sqlite3_column_text(statement, 0);

		if (name)
			map_get(&nsys->tables, name, strnlen(name, 255), sizeof(bool), NULL);
		result = SQLITE_OK;
	}

	const int status = result == SQLITE_OK || result == SQLITE_DONE ? 0 : refuse(nsys);

	sqlite3_finalize(statement);
	return status;
}

/* An export that was cut down by a query has lost its key, and each lookup would be a scan. */
static int index_strings(struct nsys *nsys)
{
	int keyed = 0;

	if (!nsys_has(nsys, "StringIds"))
		return 0;
	sqlite3_table_column_metadata(nsys->database, "main", "StringIds", "id", NULL, NULL, NULL,
				      &keyed, NULL);
	if (!keyed &&
	    sqlite3_exec(
		    nsys->database,
		    "CREATE TEMP TABLE StringIds (id PRIMARY KEY, value);"
		    "INSERT OR IGNORE INTO temp.StringIds SELECT id, value FROM main.StringIds",
		    NULL, NULL, NULL) != SQLITE_OK)
		return refuse(nsys);
	return sqlite3_prepare_v2(nsys->database, "SELECT value FROM StringIds WHERE id = ?", -1,
				  &nsys->string, NULL) == SQLITE_OK
		       ? 0
		       : refuse(nsys);
}

int nsys_open(struct nsys *nsys)
{
	char *uri = uri_of(nsys->import->path);
	const int result =
		sqlite3_open_v2(uri, &nsys->database,
				SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);

	free(uri);
	if (result != SQLITE_OK)
		return refuse(nsys);
	sqlite3_limit(nsys->database, SQLITE_LIMIT_LENGTH, LONGEST_VALUE);
	sqlite3_db_config(nsys->database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(nsys->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	/* With this, SQLite reads the pages that a file has though its header counts more. */
	sqlite3_db_config(nsys->database, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
	sqlite3_exec(nsys->database, "PRAGMA cell_size_check = ON", NULL, NULL, NULL);

	const int status = list_tables(nsys);

	return status ? status : index_strings(nsys);
}

bool nsys_has(const struct nsys *nsys, const char *table)
{
	return map_find(&nsys->tables, table, strlen(table)) != NULL;
}

static sqlite3_stmt *select_from(const struct nsys *nsys, const char *what, const char *table)
{
	char *query = sqlite3_mprintf("SELECT %s FROM main.\"%w\"", what, table);
	sqlite3_stmt *statement = NULL;

	sqlite3_prepare_v2(nsys->database, query, -1, &statement, NULL);
	sqlite3_free(query);
	return statement;
}

static int read_table(struct nsys *nsys, const char *table,
		      int (*read)(struct nsys *nsys, struct row *row))
{
	bool *done = map_find(&nsys->tables, table, strlen(table));

	if (!done)
		return 0;
	*done = true;

	struct row row = {select_from(nsys, "*", table)};
	int status = row.statement ? 0 : refuse(nsys), result = SQLITE_DONE;
	/* Pages that point to each other can make a small file seem endless. */
	uint64_t rows_left = nsys->import->file_size;

	for (int i = 0; !status && i < sqlite3_column_count(row.statement); i++) {
		const char *name = sqlite3_column_name(row.statement, i);

		*(int *)map_get(&row.columns, name, strlen(name), sizeof(i), NULL) = i;
	}
	while (!status && rows_left-- && (result = sqlite3_step(row.statement)) == SQLITE_ROW)
		status = read(nsys, &row);
	if (!status && (result == SQLITE_CORRUPT || result == SQLITE_ROW))
		nsys->damaged = true;
	else if (!status && result != SQLITE_DONE)
		status = refuse(nsys);
	sqlite3_finalize(row.statement);
	map_free(&row.columns);
	return status;
}

int nsys_read(struct nsys *nsys, const struct table_reader *readers, size_t count)
{
	int status = 0;

	for (size_t i = 0; i < count && !status; i++)
		status = read_table(nsys, readers[i].table, readers[i].read);
	return status;
}

static bool holds_events(const struct nsys *nsys, const char *table)
{
	static const char *const times[] = {"start", "timestamp"};

	for (size_t i = 0; i < LENGTH(times); i++) {
		if (sqlite3_table_column_metadata(nsys->database, "main", table, times[i], NULL,
						  NULL, NULL, NULL, NULL) == SQLITE_OK)
			return true;
	}
	return false;
}

void nsys_skip_rest(struct nsys *nsys)
{
	vec_each (done, &nsys->tables.values) {
		const char *table = map_key(*done);

		if (*(const bool *)*done || !holds_events(nsys, table))
			continue;

		sqlite3_stmt *statement = select_from(nsys, "count(*)", table);

		if (statement && sqlite3_step(statement) == SQLITE_ROW)
			nsys->import->skip(nsys->import, table,
					   (uint64_t)sqlite3_column_int64(statement, 0));
		sqlite3_finalize(statement);
	}
}

void nsys_close(struct nsys *nsys)
{
	sqlite3_finalize(nsys->string);
	sqlite3_close(nsys->database);
	map_free(&nsys->tables);
}

/* The column's index if its value has that type, and otherwise -1. */
static int find(const struct row *row, const char *column, int type)
{
	const int *index = map_find(&row->columns, column, strlen(column));

	return index && sqlite3_column_type(row->statement, *index) == type ? *index : -1;
}

int64_t row_number(const struct row *row, const char *column, int64_t absent)
{
	const int index = find(row, column, SQLITE_INTEGER);

	return index < 0 ? absent : sqlite3_column_int64(row->statement, index);
}

const char *row_text(const struct row *row, const char *column)
{
	const int index = find(row, column, SQLITE_TEXT);

	return index < 0 ? NULL : (const char *)sqlite3_column_text(row->statement, index);
}

const uint8_t *row_bytes(const struct row *row, const char *column, size_t *size)
{
	const int index = find(row, column, SQLITE_BLOB);
	const uint8_t *bytes = index < 0 ? NULL : sqlite3_column_blob(row->statement, index);

	*size = bytes ? (size_t)sqlite3_column_bytes(row->statement, index) : 0;
	return bytes;
}

const char *row_string(struct nsys *nsys, const struct row *row, const char *column)
{
	const int64_t id = row_number(row, column, -1);

	if (id < 0 || !nsys->string)
		return row_text(row, column);
	sqlite3_reset(nsys->string);
	sqlite3_bind_int64(nsys->string, 1, id);

	const int result = sqlite3_step(nsys->string);

	nsys->damaged |= result == SQLITE_CORRUPT;
	return result == SQLITE_ROW ? (const char *)sqlite3_column_text(nsys->string, 0) : NULL;
}

int nsys_write(struct nsys *nsys, const struct row *row, uint32_t track)
{
	struct gpuprof_event *event = &nsys->draft.event;

	event->track = track;
	event->start_ns = row_number(row, "start", INT64_MIN);
	if (__builtin_sub_overflow(row_number(row, "end", event->start_ns), event->start_ns,
				   &event->duration_ns))
		event->duration_ns = -1;
	return nsys->import->write(nsys->import, event);
}
