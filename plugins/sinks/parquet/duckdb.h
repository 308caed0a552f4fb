/*
 * The part of DuckDB's C API that the sink uses, which has been stable since 1.0. The library is
 * opened only to write, since gpuprof loads every plugin at each start, and this one is very large.
 */
#ifndef PARQUET_DUCKDB_H
#define PARQUET_DUCKDB_H

#include <stdbool.h>
#include <stdint.h>

struct duckdb_result {
	uint64_t opaque[6];
};

/* Handles are pointers, and an int result is 0 for success. */
#define DUCKDB_FUNCTIONS(X) \
	X(int, open_ext, const char *path, void **database, void *config, char **error) \
	X(void, close, void **database) \
	X(void, free, void *memory) \
	X(int, connect, void *database, void **connection) \
	X(void, disconnect, void **connection) \
	X(int, query, void *connection, const char *sql, struct duckdb_result *result) \
	X(const char *, result_error, struct duckdb_result *result) \
	X(void, destroy_result, struct duckdb_result *result) \
	X(int, appender_create, void *connection, const char *schema, const char *table, \
	  void **appender) \
	X(const char *, appender_error, void *appender) \
	X(int, appender_end_row, void *appender) \
	X(int, appender_close, void *appender) \
	X(int, appender_destroy, void **appender) \
	X(int, append_null, void *appender) \
	X(int, append_int64, void *appender, int64_t value) \
	X(int, append_double, void *appender, double value) \
	X(int, append_varchar, void *appender, const char *value)

#define DUCKDB_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);

struct duckdb {
	DUCKDB_FUNCTIONS(DUCKDB_MEMBER)
};

#endif
