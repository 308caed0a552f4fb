/*
 * A profiler plugin for NCCL, which describes each collective. NCCL finds it through
 * NCCL_PROFILER_PLUGIN, and calls it on the launching thread just after each kernel's launch.
 *
 * The structs are those of version 3 (NCCL 2.26) and version 4 of its interface. Later releases
 * translate their events to version 4.
 */
#include "probe.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum event_type {
	EVENT_GROUP = 1, /* all that one kernel carries */
	EVENT_COLLECTIVE = 2,
	EVENT_POINT_TO_POINT = 4,
};

struct collective {
	uint64_t sequence;
	const char *operation;
	const void *input, *output;
	size_t count;
	int root;
	const char *datatype;
	uint8_t channels, warps;
	const char *algorithm, *protocol;
};

struct point_to_point {
	const char *operation;
	const void *buffer;
	const char *datatype;
	size_t count;
	int peer;
};

union details {
	struct collective collective;
	struct point_to_point point_to_point;
};

struct event_head {
	uint8_t type;
	const void *parent;
	int member;
};

struct event_v3 {
	struct event_head head;
	const char *communicator_name;
	uint64_t communicator;
	union details details;
};

struct event_v4 {
	struct event_head head;
	union details details;
};

struct communicator {
	uint64_t id;
	uint64_t ranks; /* 0 if NCCL does not say */
};

struct description {
	struct gpuprof_entry entry;
	struct gpuprof_entry_attribute attributes[8];
};

static THREAD_LOCAL struct {
	struct origin origin; /* its correlation is 0 if there is none */
	int64_t start_ns;
} launched, described;

bool nccl_is_kernel(const char *symbol)
{
	const char *name = strncmp(symbol, "_Z", 2) == 0
				   ? symbol + 2 + strspn(symbol + 2, "0123456789")
				   : symbol;

	return strncmp(name, "nccl", strlen("nccl")) == 0 && strstr(name, "Kernel_");
}

void nccl_note_launch(const struct origin *origin)
{
	launched.origin = origin ? *origin : (struct origin){0};
	launched.start_ns = origin ? clock_ns() : 0;
}

/* Names such as ncclBfloat16 and ncclFloat8e4m3 have the number of bits. NCCL has none for uint8.
 */
static uint64_t size_of(const char *datatype)
{
	const uint64_t bits =
		datatype ? strtoull(datatype + strcspn(datatype, "123456789"), NULL, 10) : 0;

	return bits ? bits / 8 : 1;
}

static void add(struct description *description, const char *key, uint32_t type, uint64_t value)
{
	description->attributes[description->entry.attribute_count++] =
		(struct gpuprof_entry_attribute){recorder->text(key), type, value};
}

static void add_text(struct description *description, const char *key, const char *text)
{
	add(description, key, GPUPROF_ATTRIBUTE_TEXT, recorder->text(text));
}

static void add_collective(struct description *description, const struct collective *event,
			   uint64_t ranks)
{
	const bool in_shares = strcmp(event->operation, "AllGather") == 0 ||
			       strcmp(event->operation, "ReduceScatter") == 0;
	char algorithm[64];

	description->entry.bytes =
		event->count * size_of(event->datatype) * (in_shares ? ranks : 1);
	add(description, GPUPROF_COLLECTIVE_SEQUENCE, GPUPROF_ATTRIBUTE_UINT, event->sequence);
	if (!event->algorithm || !event->protocol)
		return;
	snprintf(algorithm, sizeof(algorithm), "%s %s", event->algorithm, event->protocol);
	add_text(description, GPUPROF_COLLECTIVE_ALGORITHM, algorithm);
}

static void describe(const struct event_head *head, const union details *details,
		     const struct communicator *communicator)
{
	const struct point_to_point *pair = &details->point_to_point;
	const char *operation =
		head->type == EVENT_COLLECTIVE ? details->collective.operation : pair->operation;
	char name[24];

	if (!operation)
		return;

	struct description description = {{
		.size = sizeof(struct gpuprof_entry),
		.kind = GPUPROF_SPAN,
		.flags = GPUPROF_UNTIMED,
		.label = recorder->call_label(BACKEND, GPUPROF_CATEGORY_COLLECTIVE, operation,
					      GPUPROF_ROLE_COLLECTIVE),
		.start_ns = described.start_ns,
		.correlation = described.origin.correlation,
		.range = described.origin.range,
		.stack = described.origin.stack,
		.attributes = description.attributes,
	}};

	snprintf(name, sizeof(name), "%016" PRIx64, communicator->id);
	add_text(&description, GPUPROF_COLLECTIVE_OPERATION, operation);
	add_text(&description, GPUPROF_COLLECTIVE_COMMUNICATOR, name);
	add(&description, GPUPROF_COLLECTIVE_MEMBER, GPUPROF_ATTRIBUTE_UINT,
	    (uint64_t)head->member);
	if (communicator->ranks)
		add(&description, GPUPROF_COLLECTIVE_RANKS, GPUPROF_ATTRIBUTE_UINT,
		    communicator->ranks);
	if (head->type == EVENT_COLLECTIVE) {
		add_collective(&description, &details->collective, communicator->ranks);
	} else {
		description.entry.bytes = pair->count * size_of(pair->datatype);
		add(&description, "peer", GPUPROF_ATTRIBUTE_UINT, (uint64_t)pair->peer);
	}
	recorder->write(&description.entry);
}

/* In a graph, the events come at the capture or on another thread, and so find no launch. */
static bool wants(const struct event_head *head, void **handle)
{
	*handle = NULL;
	if (head->type == EVENT_GROUP) {
		described = launched;
		nccl_note_launch(NULL);
	}
	return (head->type == EVENT_COLLECTIVE || head->type == EVENT_POINT_TO_POINT) && tracing &&
	       described.origin.correlation;
}

static int start_v3(void *context, void **handle, const struct event_v3 *event)
{
	if (wants(&event->head, handle))
		describe(&event->head, &event->details,
			 &(struct communicator){event->communicator});
	return 0;
}

static int start_v4(void *context, void **handle, const struct event_v4 *event)
{
	if (wants(&event->head, handle) && context)
		describe(&event->head, &event->details, context);
	return 0;
}

/* Its kernels wait for others, so CUPTI must not be attached while they run. */
static int open_v3(void **context, int *wanted)
{
	dormancy_wake();
	*context = NULL;
	*wanted = EVENT_GROUP | EVENT_COLLECTIVE | EVENT_POINT_TO_POINT;
	return 0;
}

static int open_v4(void **context, int *wanted, const char *name, uint64_t id, int hosts, int ranks,
		   int member, void (*log)(void))
{
	struct communicator *communicator = malloc(sizeof(*communicator));

	open_v3(context, wanted);
	if (communicator)
		*communicator = (struct communicator){id, (uint64_t)ranks};
	*context = communicator;
	return 0;
}

/* NCCL stops and updates only the events that got a handle, and none does. */
static int ignore_stop(void *handle)
{
	return 0;
}

static int ignore_state(void *handle, int state, void *arguments)
{
	return 0;
}

static int close_communicator(void *context)
{
	free(context);
	return 0;
}

#define PROFILER(version) \
	GPUPROF_EXPORT const struct { \
		const char *name; \
		__typeof__(open_##version) *open; \
		__typeof__(start_##version) *start; \
		int (*stop)(void *handle); \
		int (*update)(void *handle, int state, void *arguments); \
		int (*close)(void *context); \
	} ncclProfiler_##version = {"gpuprof",	 open_##version, start_##version, \
				    ignore_stop, ignore_state,	 close_communicator}

PROFILER(v3);
PROFILER(v4);
