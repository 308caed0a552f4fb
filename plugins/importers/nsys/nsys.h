/* One SQLite export of Nsight Systems while it is imported. Any table or column may be absent. */
#ifndef NSYS_NSYS_H
#define NSYS_NSYS_H

#include "../common/torch.h"

#include <sqlite3.h>

struct nsys {
	const struct gpuprof_host *host;
	const struct gpuprof_import *import;
	sqlite3 *database;
	sqlite3_stmt *string;
	struct map tables; /* a bool by name: has it been read? */
	bool damaged, unix_times, has_whole_graphs;
	uint32_t process; /* the latest that had an event */
	bool has_processes; /* more than one */
	int64_t rank, slurm_task; /* from the environment; -1 for none */
	struct torch torch;
	struct draft draft;
	struct meanings calls, kernels, queues;
	struct map gpus, owners; /* target.c's: each process's devices; the ids that have events */
	struct map domains, schemas, ranked; /* nvtx.c's */
};

/* A row of a table, whose columns are found by name. */
struct row {
	sqlite3_stmt *statement;
	struct map columns;
};

struct table_reader {
	const char *table;
	int (*read)(struct nsys *nsys, struct row *row);
};

/* database.c. These return 0, or what host->fail or `read` returned. */
int nsys_open(struct nsys *nsys);
int nsys_read(struct nsys *nsys, const struct table_reader *readers, size_t count);
bool nsys_has(const struct nsys *nsys, const char *table);
/* Counts the rows of each table of events that has not been read as skipped. */
void nsys_skip_rest(struct nsys *nsys);
void nsys_close(struct nsys *nsys);

/* `absent` also stands for NULL and for what is not a whole number. */
int64_t row_number(const struct row *row, const char *column, int64_t absent);
/* These give NULL for none. A text is good until the next row. */
const char *row_text(const struct row *row, const char *column);
const uint8_t *row_bytes(const struct row *row, const char *column, size_t *size);
/* Of a column that holds an id of StringIds. It is good until the next call. */
const char *row_string(struct nsys *nsys, const struct row *row, const char *column);
/* Writes the draft, from the row's start to its end, if it has one. */
int nsys_write(struct nsys *nsys, const struct row *row, uint32_t track);

/* target.c. `id` is a globalPid or a globalTid. */
int target_read(struct nsys *nsys);
uint32_t target_process(struct nsys *nsys, int64_t id);
uint32_t target_thread(struct nsys *nsys, int64_t id);
/* Of the row's globalPid, deviceId and streamId. */
uint32_t target_queue(struct nsys *nsys, const struct row *row);
/* Names the processes and threads that have events. */
int target_name(struct nsys *nsys);

int activities_read(struct nsys *nsys);
int nvtx_read(struct nsys *nsys);

#endif
