/* An SQLite database: the analysis's tables as they are, and the records as schema.sql has them. */
#include "../common/embedded.h"
#include "../common/records.h"
#include "host/buffer.h"

#include <errno.h>
#include <sqlite3.h>

/* The file has no name until it is whole, so it needs no journal, and nobody else opens it. */
#define OPENING "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN"
#define LOCKLESS_FILES "unix-none"

enum target {
	LABELS,
	TRACKS,
	SCOPES,
	SITES,
	SPANS,
	SAMPLES,
	MESSAGES,
	RESULTS, /* the table of the analysis that is being copied */
	TARGETS,
};

struct database {
	sqlite3 *connection;
	sqlite3_stmt *inserts[TARGETS];
	sqlite3_stmt *row; /* being filled */
	int column;
	int status; /* of the first call that failed */
	int system_error;
	struct buffer text, json;
	VEC(bool) written[SPANS]; /* by id */
	const struct gpuprof_table *table;
};

static void check(struct database *db, int status)
{
	if (db->status || status == SQLITE_OK || status == SQLITE_DONE)
		return;
	db->status = status;
	db->system_error = (status & 0xff) == SQLITE_IOERR ? errno : 0;
}

static void execute(struct database *db, const char *sql)
{
	if (!db->status)
		check(db, sqlite3_exec(db->connection, sql, NULL, NULL, NULL));
}

static void add_quoted(struct buffer *sql, const char *name)
{
	buffer_add(sql, "\"");
	for (; *name; name++)
		buffer_bytes(sql, *name == '"' ? "\"\"" : name, *name == '"' ? 2 : 1);
	buffer_add(sql, "\"");
}

static void prepare(struct database *db, enum target target, const char *table, size_t columns,
		    bool numbered)
{
	buffer_add(&db->text, "INSERT INTO ");
	add_quoted(&db->text, table);
	buffer_add(&db->text, numbered ? " VALUES (NULL, ?" : " VALUES (?");
	while (--columns)
		buffer_add(&db->text, ", ?");
	buffer_add(&db->text, ")");
	sqlite3_finalize(db->inserts[target]);
	check(db, sqlite3_prepare_v2(db->connection, buffer_take(&db->text), -1,
				     &db->inserts[target], NULL));
}

static void begin_row(struct database *db, enum target target)
{
	db->row = db->inserts[target];
	db->column = 0;
}

static void end_row(struct database *db)
{
	check(db, sqlite3_step(db->row));
	sqlite3_reset(db->row);
}

static void put_null(struct database *db)
{
	sqlite3_bind_null(db->row, ++db->column);
}

static void put_if(struct database *db, bool present, int64_t value)
{
	if (present)
		sqlite3_bind_int64(db->row, ++db->column, value);
	else
		put_null(db);
}

static void put_number(struct database *db, int64_t value)
{
	put_if(db, true, value);
}

static void put_real_if(struct database *db, bool present, double value)
{
	if (present)
		sqlite3_bind_double(db->row, ++db->column, value);
	else
		put_null(db);
}

static void put_buffer(struct database *db, struct buffer *buffer)
{
	const size_t size = buffer->count;

	check(db, sqlite3_bind_text64(db->row, ++db->column, buffer_take(buffer), size,
				      SQLITE_TRANSIENT, SQLITE_UTF8));
}

static void put_text(struct database *db, const char *text)
{
	if (!text) {
		put_null(db);
		return;
	}
	buffer_text(&db->text, text);
	put_buffer(db, &db->text);
}

static void put_attributes(struct database *db, const struct gpuprof_record *record)
{
	if (!record->attribute_count) {
		put_null(db);
		return;
	}
	json_attributes(&db->json, record->attributes, record->attribute_count);
	put_buffer(db, &db->json);
}

/* Begins the row with its id, unless it has been written. */
static bool begin_once(struct database *db, enum target target, uint32_t id)
{
	bool *written = vec_slot(&db->written[target], id);

	if (*written)
		return false;
	*written = true;
	begin_row(db, target);
	put_number(db, id);
	return true;
}

static void define_label(struct database *db, const struct gpuprof_label *label)
{
	if (!begin_once(db, LABELS, label->id))
		return;
	put_text(db, label->name);
	put_text(db, label->category);
	put_text(db, label->backend);
	put_text(db, label->unit);
	end_row(db);
}

static void define_track(struct database *db, const struct gpuprof_track *track)
{
	const struct gpuprof_process *process = track->process;
	const struct gpuprof_device *device = track->device;

	if (!begin_once(db, TRACKS, track->id))
		return;
	put_text(db, track->name);
	put_if(db, track->tid, track->tid);
	put_number(db, process->id);
	put_number(db, process->pid);
	put_text(db, process->host);
	put_if(db, process->rank >= 0, process->rank);
	put_if(db, device, device ? device->id : 0);
	put_text(db, device ? device->name : NULL);
	put_text(db, device ? device->key : NULL);
	end_row(db);
}

static void define_scopes(struct database *db, const struct gpuprof_scope *scope)
{
	for (; scope && begin_once(db, SCOPES, scope->id); scope = scope->outer) {
		put_text(db, scope->name);
		put_if(db, scope->outer, scope->outer ? scope->outer->id : 0);
		end_row(db);
	}
}

static void define_site(struct database *db, const struct gpuprof_stack *stack)
{
	if (!stack || !begin_once(db, SITES, stack->id))
		return;
	put_text(db, stack->site->file);
	put_if(db, stack->site->line, stack->site->line);
	put_text(db, stack->site->function);
	end_row(db);
}

static void put_span(struct database *db, const struct gpuprof_record *span)
{
	const bool left_out = span->flags & GPUPROF_ESTIMATE && span->flags & GPUPROF_UNTIMED;

	begin_row(db, SPANS);
	put_number(db, span->start_ns);
	put_if(db, !(span->flags & GPUPROF_UNTIMED), span->duration_ns);
	put_number(db, span->label->id);
	put_number(db, span->track->id);
	put_if(db, span->scope, span->scope ? span->scope->id : 0);
	put_number(db, (int64_t)span->bytes);
	put_number(db, (int64_t)span->correlation);
	put_if(db, span->flags & GPUPROF_QUEUED, span->queued_ns);
	put_if(db, span->flags & GPUPROF_QUEUED, span->submit_ns);
	put_number(db, gpuprof_is_command(span));
	put_real_if(db, left_out || weight_of(span) > 0, weight_of(span));
	put_text(db, span->status);
	put_attributes(db, span);
	put_if(db, span->duration_ns != span->whole_ns, span->whole_ns);
	put_if(db, span->stack, span->stack ? span->stack->id : 0);
}

static void put_sample(struct database *db, const struct gpuprof_record *sample)
{
	begin_row(db, SAMPLES);
	put_number(db, sample->start_ns);
	put_number(db, sample->duration_ns);
	put_number(db, sample->label->id);
	put_number(db, sample->track->id);
	put_real_if(db, true, sample->value);
	put_number(db, (sample->flags & GPUPROF_ESTIMATE) != 0);
}

static void put_message(struct database *db, const struct gpuprof_record *message)
{
	begin_row(db, MESSAGES);
	put_number(db, message->start_ns);
	put_number(db, message->label->id);
	put_number(db, message->track->id);
	put_number(db, (int64_t)message->correlation);
	put_text(db, message->text);
	put_attributes(db, message);
}

static int put_records(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct database *db = context;

	for (size_t i = 0; i < count && !db->status; i++) {
		const struct gpuprof_record *record = records[i];

		if (!is_drawable(record))
			continue;
		define_label(db, record->label);
		define_track(db, record->track);
		define_scopes(db, record->scope);
		define_site(db, record->stack);
		if (record->kind == GPUPROF_SPAN)
			put_span(db, record);
		else if (record->kind == GPUPROF_COUNTER)
			put_sample(db, record);
		else
			put_message(db, record);
		end_row(db);
	}
	return db->status ? -EIO : 0;
}

static int put_result(void *context, const struct gpuprof_cell *row)
{
	struct database *db = context;

	begin_row(db, RESULTS);
	for (size_t i = 0; i < db->table->column_count; i++) {
		const uint32_t type = GPUPROF_BASE_TYPE(db->table->columns[i].type);

		if (!row[i].present || type > GPUPROF_TYPE_INTEGER) {
			put_null(db);
		} else if (type == GPUPROF_TYPE_LIST) {
			json_list(&db->json, row[i].as.list);
			put_buffer(db, &db->json);
		} else if (type == GPUPROF_TYPE_TEXT) {
			put_text(db, row[i].as.text);
		} else if (type == GPUPROF_TYPE_REAL) {
			put_real_if(db, true, row[i].as.real);
		} else {
			put_number(db, row[i].as.integer);
		}
	}
	end_row(db);
	return db->status ? -EIO : 0;
}

/* The program may name a column, and SQL ignores case: a name that repeats gets its place added. */
static void add_column(struct database *db, size_t place)
{
	const struct gpuprof_column *columns = db->table->columns;
	struct buffer other = {0};
	bool repeats = false;

	buffer_text(&db->json, columns[place].name);

	const char *name = buffer_take(&db->json);

	for (size_t i = 0; i < place; i++) {
		buffer_text(&other, columns[i].name);
		repeats |= sqlite3_stricmp(buffer_take(&other), name) == 0;
	}
	buffer_format(&other, repeats ? "%s (%zu)" : "%s", name, place + 1);
	add_quoted(&db->text, buffer_take(&other));
	free(other.at);
}

static bool is_taken(const struct database *db, const char *name)
{
	sqlite3_stmt *query = NULL;

	sqlite3_prepare_v2(db->connection, "SELECT 1 FROM sqlite_master WHERE name = ?", -1, &query,
			   NULL);
	sqlite3_bind_text(query, 1, name, -1, SQLITE_STATIC);

	const bool taken = sqlite3_step(query) == SQLITE_ROW;

	sqlite3_finalize(query);
	return taken || sqlite3_strlike("sqlite\\_%", name, '\\') == 0;
}

/* A plugin's table may have the name of one of the schema's views. */
static int copy_table(struct database *db, const struct gpuprof_report *report)
{
	const struct gpuprof_table *table = db->table;
	char *name = xprintf("%s%s", is_taken(db, table->name) ? "report_" : "", table->name);

	buffer_add(&db->text, "CREATE TABLE ");
	add_quoted(&db->text, name);
	for (size_t i = 0; i < table->column_count; i++) {
		const uint32_t type = GPUPROF_BASE_TYPE(table->columns[i].type);

		buffer_add(&db->text, i ? ", " : " (");
		add_column(db, i);
		buffer_add(&db->text, type == GPUPROF_TYPE_INTEGER ? " INTEGER"
				      : type == GPUPROF_TYPE_REAL  ? " REAL"
								   : " TEXT");
	}
	buffer_add(&db->text, ")");
	execute(db, buffer_take(&db->text));
	prepare(db, RESULTS, name, table->column_count, false);
	free(name);
	return db->status ? -EIO : report->rows(report, table, put_result, db);
}

static int fill(struct database *db, const struct gpuprof_report *report)
{
	execute(db, OPENING);
	execute(db, embedded_schema);
	prepare(db, LABELS, "raw_labels", 5, false);
	prepare(db, TRACKS, "raw_tracks", 10, false);
	prepare(db, SCOPES, "raw_scopes", 3, false);
	prepare(db, SITES, "raw_sites", 4, false);
	prepare(db, SPANS, "raw_spans", 15, true);
	prepare(db, SAMPLES, "raw_samples", 6, true);
	prepare(db, MESSAGES, "raw_messages", 6, true);

	int status = db->status ? -EIO : report->records(report, 0, INT64_MAX, put_records, db);

	for (size_t i = 0; report->tables[i] && !status; i++) {
		db->table = report->tables[i];
		if (!(db->table->flags & GPUPROF_TABLE_PER_RECORD) ||
		    strcmp(db->table->name, "frames") == 0)
			status = copy_table(db, report);
	}
	execute(db, "CREATE UNIQUE INDEX raw_frame_ids ON frames (id); COMMIT");
	return status;
}

static int write_sqlite(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	struct database db = {0};

	check(&db, sqlite3_open_v2(report->path, &db.connection,
				   SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, LOCKLESS_FILES));

	int status = db.status ? -EIO : fill(&db, report);

	for (size_t i = 0; i < TARGETS; i++)
		sqlite3_finalize(db.inserts[i]);
	check(&db, sqlite3_close(db.connection));
	if (db.system_error)
		status = -db.system_error;
	else if (db.status)
		status = host->fail(host, EIO, "%s", sqlite3_errstr(db.status));
	for (size_t i = 0; i < LENGTH(db.written); i++)
		free(db.written[i].at);
	free(db.text.at);
	free(db.json.at);
	return status;
}

static const struct gpuprof_sink sink = {
	.size = sizeof(sink),
	.write = write_sqlite,
	.extensions = (const char *const[]){".sqlite", ".sqlite3", ".db", NULL},
	.flags = GPUPROF_SINK_NO_STREAM,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "sqlite",
	.summary = "a database, for SQL, pandas and DuckDB",
	.sink = &sink,
};
