/* NVTX's ranges and marks, among them PyTorch's operators and NCCL's calls. */
#include "../common/gpu.h"
#include "guest/name_fields.h"
#include "nsys.h"

#include <inttypes.h>
#include <stdio.h>

#define MOST_KEPT 65536U
#define LONGEST_NAME 1024
#define DOMAIN_SIZE 200
/* A payload follows four words: its domain, its schema, and two sizes. */
#define PAYLOAD_HEADER 32U
#define SCHEMA_OFFSET 8U

/* The values of ENUM_NSYS_EVENT_TYPE. */
enum {
	CATEGORY = 33,
	MARK = 34,
	THREAD_NAME = 39,
	PUSH_POP = 59,
	START_END = 60,
	DOMAIN_CREATE = 75,
	DOMAIN_DESTROY = 76
};

enum payload_field {
	COMMUNICATOR,
	MESSAGE_SIZE,
	RANKS,
	RANK,
	PAYLOAD_FIELDS
};

/* Where each field is in one of NCCL's payloads, counted from 1; 0 if it has none. */
struct schema {
	uint32_t places[PAYLOAD_FIELDS];
};

static int read_schema_entry(struct nsys *nsys, struct row *row)
{
	static const char *const names[PAYLOAD_FIELDS] = {
		"NCCL communicator ID", "Message size [bytes]", "No. of ranks", "Rank"};
	const int64_t id = row_number(row, "schemaId", -1), offset = row_number(row, "offset", 0);
	const char *name = row_text(row, "name");

	for (size_t i = 0; name && i < PAYLOAD_FIELDS; i++) {
		if (strcmp(name, names[i]) == 0 && offset >= 0 && offset < LONGEST_NAME &&
		    nsys->schemas.values.count < MOST_KEPT)
			((struct schema *)map_get(&nsys->schemas, &id, sizeof(id),
						  sizeof(struct schema), NULL))
				->places[i] = (uint32_t)offset + 1;
	}
	return 0;
}

/* An export has payloads only with --include-blobs=true. */
static bool read_payload(const struct nsys *nsys, const struct row *row, enum payload_field field,
			 uint64_t *value)
{
	const size_t width = field <= MESSAGE_SIZE ? sizeof(uint64_t) : sizeof(uint32_t);
	size_t size = 0;
	const uint8_t *bytes = row_bytes(row, "binaryData", &size);
	uint32_t number = 0;

	if (size < PAYLOAD_HEADER)
		return false;
	memcpy(&number, bytes + SCHEMA_OFFSET, sizeof(number));

	const int64_t id = number;
	const struct schema *schema = map_find(&nsys->schemas, &id, sizeof(id));

	if (!schema || !schema->places[field] ||
	    PAYLOAD_HEADER + schema->places[field] - 1 + width > size)
		return false;
	*value = 0;
	memcpy(value, bytes + PAYLOAD_HEADER + schema->places[field] - 1, width);
	return true;
}

/* A process's first communicator is taken to be the whole job's. */
static void note_rank(struct nsys *nsys, const struct row *row)
{
	const uint32_t process = target_process(nsys, row_number(row, "globalTid", 0));
	uint64_t rank = 0, ranks = 0;
	bool first = false;

	if (!read_payload(nsys, row, RANK, &rank) || !read_payload(nsys, row, RANKS, &ranks) ||
	    rank >= ranks || ranks > INT32_MAX)
		return;
	map_get(&nsys->ranked, &process, sizeof(process), 0, &first);
	if (first)
		nsys->import->set_rank(nsys->import, process, (int32_t)rank, (int32_t)ranks);
}

/* One kernel carries a whole group of sends and receives, and its own name says so. */
static void describe_collective(struct nsys *nsys, const struct row *row, const char *name)
{
	const char *operation = gpu_collective_operation(name);
	struct draft *draft = &nsys->draft;
	uint64_t communicator = 0;
	char hex[24];

	if (after_prefix(name, "ncclCommInitRank"))
		note_rank(nsys, row);
	if (!operation)
		return;
	draft->event.treatment |= GPUPROF_EVENT_DESCRIBES;
	if (strcmp(operation, "Send") != 0 && strcmp(operation, "Recv") != 0)
		draft_text(draft, GPUPROF_COLLECTIVE_OPERATION, operation);
	if (gpu_collective_keeps_size(operation))
		read_payload(nsys, row, MESSAGE_SIZE, &draft->event.bytes);
	if (read_payload(nsys, row, COMMUNICATOR, &communicator))
		draft_text(draft, GPUPROF_COLLECTIVE_COMMUNICATOR,
			   draft_copy(draft, hex,
				      (size_t)snprintf(hex, sizeof(hex), "%016" PRIx64,
						       communicator)));
}

static const char *message_of(struct nsys *nsys, const struct row *row)
{
	const char *text = row_text(row, "text");

	if (!text)
		text = row_string(nsys, row, "textId");
	return text ? text : "";
}

static char *domain_of(struct nsys *nsys, const struct row *row, bool create)
{
	const int64_t key[] = {target_process(nsys, row_number(row, "globalTid", 0)),
			       row_number(row, "domainId", 0)};

	return create && nsys->domains.values.count < MOST_KEPT
		       ? map_get(&nsys->domains, key, sizeof(key), DOMAIN_SIZE, NULL)
		       : map_find(&nsys->domains, key, sizeof(key));
}

/* Returns the sequence number, or -1. *is_torch says whether emit_nvtx wrote the name. */
static int64_t add_fields(struct draft *draft, const struct name_parts *parts, bool *is_torch)
{
	int64_t sequence = -1;

	for (const struct name_field *field = parts->fields; field < parts->fields + parts->count;
	     field++) {
		const char *key = draft_copy(draft, field->key.text, field->key.length);
		const bool number = name_piece_is_number(field->value);

		if (!key)
			break;
		*is_torch |= number && (strcmp(key, "seq") == 0 || strcmp(key, "op_id") == 0);
		if (number && strcmp(key, "seq") == 0)
			sequence = strtoll(field->value.text, NULL, 10);
		else if (number)
			draft_number(draft, key, strtoull(field->value.text, NULL, 10));
		else
			draft_text(draft, key,
				   draft_copy(draft, field->value.text, field->value.length));
	}
	return sequence;
}

/* A range that another thread ends does not nest with those of the one that began it. */
static uint32_t place_range(struct nsys *nsys, const struct row *row, const char *name)
{
	const struct gpuprof_import *import = nsys->import;
	const int64_t thread = row_number(row, "globalTid", 0);

	if (row_number(row, "endGlobalTid", thread) == thread) {
		torch_annotation(&nsys->torch, &nsys->draft, name);
		if (row_number(row, "end", INT64_MIN) == INT64_MIN)
			nsys->draft.event.treatment |= GPUPROF_EVENT_OPEN;
		return target_thread(nsys, thread);
	}
	nsys->draft.event.label = import->label(import, "async", name, 0);
	return import->track(import, target_process(nsys, thread), 0, "NVTX");
}

static int read_span(struct nsys *nsys, const struct row *row, bool mark)
{
	const char *domain = domain_of(nsys, row, false), *message = message_of(nsys, row);
	const int64_t thread = row_number(row, "globalTid", 0);
	struct draft *draft = &nsys->draft;
	struct name_parts parts;
	char name[LONGEST_NAME + DOMAIN_SIZE];
	bool is_torch = false;

	draft_begin(draft);
	name_split(message, &parts);
	snprintf(name, sizeof(name), "%s%s%.*s%s%.*s", domain ? domain : "", domain ? ":" : "",
		 (int)MIN(parts.stem.length, LONGEST_NAME), parts.stem.text,
		 parts.subject.length ? ":" : "", (int)MIN(parts.subject.length, LONGEST_NAME),
		 parts.subject.text);

	const int64_t sequence = add_fields(draft, &parts, &is_torch);

	if (after_prefix(message, "nccl") && !after_prefix(message, "nccl:"))
		describe_collective(nsys, row, message);
	if (mark)
		draft->event.label = nsys->import->label(nsys->import, "mark", name, 0);
	else if (is_torch && !torch_is_annotation(name, sequence >= 0))
		torch_operator(&nsys->torch, draft, name, sequence,
			       strstr(name, "Backward") && !strstr(name, "BackwardFunction"));
	else
		return nsys_write(nsys, row, place_range(nsys, row, name));
	return nsys_write(nsys, row, target_thread(nsys, thread));
}

static int read_event(struct nsys *nsys, struct row *row)
{
	const int64_t type = row_number(row, "eventType", PUSH_POP);
	char *domain = type == DOMAIN_CREATE ? domain_of(nsys, row, true) : NULL;

	if (domain)
		snprintf(domain, DOMAIN_SIZE, "%s", message_of(nsys, row));
	if (type == MARK || type == PUSH_POP || type == START_END)
		return read_span(nsys, row, type == MARK);
	if (type != CATEGORY && type != THREAD_NAME && type != DOMAIN_CREATE &&
	    type != DOMAIN_DESTROY)
		nsys->import->skip(nsys->import, "NVTX event of another type", 1);
	return 0;
}

int nvtx_read(struct nsys *nsys)
{
	static const struct table_reader readers[] = {
		{"NVTX_PAYLOAD_SCHEMA_ENTRIES", read_schema_entry},
		{"NVTX_EVENTS", read_event},
	};

	return nsys_read(nsys, readers, LENGTH(readers));
}
