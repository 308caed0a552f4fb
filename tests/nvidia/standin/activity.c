/* CUPTI's callbacks and activity records. As on a card, records wait in a buffer for a flush. */
#include "activity.h"
#include "standin.h"

#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_CALLBACKS 1024
#define MAX_SLOTS 4096
#define MAX_IDS 4096
#define SLOT 256 /* each record gets this much of a buffer */

static _Atomic(CUpti_CallbackFunc) subscribed;
static _Atomic bool enabled[4][MAX_CALLBACKS], kinds[CUPTI_ACTIVITY_KIND_COUNT];
/* By correlation id. Only work that was launched with records on has one. */
static enum {
	UNKNOWN,
	TRACED,
	UNTRACED
} launches[MAX_IDS];
static _Atomic size_t detachments, records_made, largest_buffer;
/* As on an H200, peer records that are enabled in a context slow graphs until CUPTI is detached. */
static _Atomic bool has_context, slows_graphs;
static CUpti_BuffersCallbackRequestFunc borrow;
static CUpti_BuffersCallbackCompleteFunc give_back;
static CUpti_TimestampCallbackFunc own_clock;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t *buffer;
static size_t buffer_size, buffer_used;
static _Atomic size_t dropped_records;
/* The kinds of the records in `buffer` whose work never finishes, by slot. */
static CUpti_ActivityKind stuck_kinds[MAX_SLOTS];
static bool stuck;

void standin_inject(void)
{
	const char *path = getenv("CUDA_INJECTION64_PATH");
	void *tool = path ? dlopen(path, RTLD_NOW) : NULL;
	int (*start)(void) = tool ? dlsym(tool, "InitializeInjection") : NULL;

	if (start && !start())
		errx(1, "the tool did not start");
}

bool standin_is_enabled(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
	return enabled[domain][id];
}

void standin_notify(CUpti_CallbackDomain domain, CUpti_CallbackId id,
		    const CUpti_CallbackData *data)
{
	const CUpti_CallbackFunc callback = subscribed;

	has_context = true;
	if (callback && enabled[domain][id])
		callback(NULL, domain, id, data);
	if (data->callbackSite == CUPTI_API_ENTER)
		launches[data->correlationId % MAX_IDS] =
			kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] ? TRACED : UNTRACED;
}

void standin_call(const struct line *line)
{
	const CUpti_CallbackDomain domain = (CUpti_CallbackDomain)tape_number(line->word[2]);
	const CUpti_CallbackId id = (CUpti_CallbackId)tape_number(line->word[3]);
	const size_t parameters[16] = {0, (size_t)tape_number(line->word[6])};
	const CUpti_CallbackData data = {
		.callbackSite = line->word[0][0] == 'e' ? CUPTI_API_ENTER : CUPTI_API_EXIT,
		.correlationId = (uint32_t)tape_number(line->word[5]),
		.functionParams = parameters,
		.symbolName = *line->word[8] ? line->word[8] : NULL,
		.functionReturnValue = &(int){(int)tape_number(line->word[7])},
	};

	standin_notify(domain, id, &data);
}

/* "node ID" makes one, and "node ID ORIGINAL" clones one. Here a node's handle is its id. */
void standin_node(const struct line *line)
{
	CUpti_GraphData graph = {0};
	const int64_t ids[] = {tape_number(line->word[1]), tape_number(line->word[2])};
	const CUpti_CallbackId id = ids[1] ? CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED
					   : CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED;

	memcpy(&graph.node, &ids[0], sizeof(ids[0]));
	memcpy(&graph.originalNode, &ids[1], sizeof(ids[1]));
	if (subscribed && enabled[CUPTI_CB_DOMAIN_RESOURCE][id])
		subscribed(NULL, CUPTI_CB_DOMAIN_RESOURCE, id,
			   &(CUpti_ResourceData){.resourceDescriptor = &graph});
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
	*deviceId = 0;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *nodeId)
{
	*nodeId = (uintptr_t)node;
	return CUPTI_SUCCESS;
}

/* Unless it is given a clock, CUPTI uses the wall clock. An unfinished record has no times. */
#define SHIFT(type, member) \
	(((type *)record)->member += ((type *)record)->member ? (uint64_t)shift_ns : 0)

static void rebase(CUpti_Activity *record, const char *name, int64_t shift_ns)
{
	const int64_t ahead_ns = (own_clock ? (int64_t)own_clock() : clock_now(CLOCK_REALTIME)) -
				 clock_now(CLOCK_MONOTONIC);

	/* Otherwise that is the clock, and the difference is only the time between the readings. */
	shift_ns += ahead_ns > 0 ? ahead_ns : 0;
	if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
		((CUpti_ActivityKernel9 *)record)->name = name;
		SHIFT(CUpti_ActivityKernel9, start);
		SHIFT(CUpti_ActivityKernel9, end);
	} else if (record->kind == CUPTI_ACTIVITY_KIND_MEMORY2) {
		SHIFT(CUpti_ActivityMemory3, timestamp);
	} else if (record->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) {
		SHIFT(CUpti_ActivityUnifiedMemoryCounter2, start);
		SHIFT(CUpti_ActivityUnifiedMemoryCounter2, end);
	} else {
		/* A memset or a peer copy has its times at the same places. */
		SHIFT(CUpti_ActivityMemcpy5, start);
		SHIFT(CUpti_ActivityMemcpy5, end);
	}
}

static void return_buffer(void)
{
	for (size_t i = 0; stuck && i < buffer_used / SLOT; i++) {
		if (stuck_kinds[i])
			((CUpti_Activity *)(buffer + i * SLOT))->kind = stuck_kinds[i];
		stuck_kinds[i] = 0;
	}
	stuck = false;
	if (buffer)
		give_back(NULL, 0, buffer, buffer_size, buffer_used);
	buffer = NULL;
	buffer_used = 0;
}

static bool is_wanted(const CUpti_Activity *record)
{
	const uint32_t id = record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL
				    ? ((const CUpti_ActivityKernel9 *)record)->correlationId
				    : ((const CUpti_ActivityMemcpy5 *)record)->correlationId;

	if (record->kind && record->kind <= CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL &&
	    launches[id % MAX_IDS])
		return launches[id % MAX_IDS] == TRACED;
	return !record->kind || kinds[record->kind];
}

static void add_record(uint64_t *words, const char *name, int64_t shift_ns, bool never_ends)
{
	CUpti_Activity *record = (CUpti_Activity *)words;

	if (!is_wanted(record))
		return;
	rebase(record, name, shift_ns);
	records_made++;
	pthread_mutex_lock(&lock);
	if (buffer_used + SLOT > buffer_size)
		return_buffer();
	if (!buffer) {
		borrow(&buffer, &buffer_size, &(size_t){0});
		memset(buffer, 0, buffer_size);
		largest_buffer = buffer_size > largest_buffer ? buffer_size : largest_buffer;
	}
	/* As on an H200, it cannot be read, and only a forced flush returns its buffer. */
	if (never_ends) {
		stuck_kinds[buffer_used / SLOT] = record->kind;
		record->kind = CUPTI_ACTIVITY_KIND_INVALID;
		stuck = true;
	}
	memcpy(buffer + buffer_used, words, SLOT);
	buffer_used += SLOT;
	pthread_mutex_unlock(&lock);
}

void standin_record(const struct line *line, int64_t shift_ns)
{
	uint64_t words[SLOT / sizeof(uint64_t)] = {0};

	tape_bytes(line->word[1], words);
	add_record(words, line->word[2], shift_ns, strcmp(line->word[3], "stuck") == 0);
}

void standin_kernel(const CUpti_ActivityKernel9 *kernel, const char *name)
{
	uint64_t words[SLOT / sizeof(uint64_t)] = {0};

	memcpy(words, kernel, sizeof(*kernel));
	add_record(words, name, 0, false);
}

void standin_memory(uint64_t address, uint64_t bytes, bool frees)
{
	uint64_t words[SLOT / sizeof(uint64_t)] = {0};
	const CUpti_ActivityMemory3 record = {
		.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
		.memoryOperationType = frees ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE
					     : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
		.memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
		.address = address,
		.bytes = bytes,
		.timestamp = (uint64_t)clock_now(CLOCK_MONOTONIC),
	};

	memcpy(words, &record, sizeof(record));
	add_record(words, NULL, 0, false);
}

size_t standin_largest_buffer(void)
{
	return largest_buffer;
}

bool standin_is_attached(void)
{
	return subscribed || borrow;
}

/* It spins, since sleep does not end a gap. */
void standin_await_subscriber(void)
{
	while (!enabled[CUPTI_CB_DOMAIN_DRIVER_API][CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel])
		continue;
}

size_t standin_detachments(void)
{
	return detachments;
}

void standin_await_records(void)
{
	while (!kinds[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL])
		usleep(1000);
}

void standin_print_use(void)
{
	printf("detachments %zu\nrecords %zu\n", (size_t)detachments, (size_t)records_made);
	printf("slows_graphs %d\n", slows_graphs);
}

void standin_drop(size_t records)
{
	dropped_records += records;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
	pthread_mutex_lock(&lock);
	if (flag || (!stuck && !tape_failure(__func__)))
		return_buffer();
	pthread_mutex_unlock(&lock);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t size, CUpti_Activity **record)
{
	uint8_t *next = *record ? (uint8_t *)*record + SLOT : bytes;

	if (next >= bytes + size)
		return CUPTI_ERROR_MAX_LIMIT_REACHED;
	*record = (CUpti_Activity *)next;
	return (*record)->kind ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
	*dropped = dropped_records;
	dropped_records -= *dropped;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
					   CUpti_BuffersCallbackCompleteFunc complete)
{
	borrow = request;
	give_back = complete;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc function)
{
	own_clock = function;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
	if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2 && tape_line("sluggish", 0))
		usleep((useconds_t)tape_number(tape_line("sluggish", 0)->word[1]) * 1000);
	if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2 && has_context && tape_failure("late_peers"))
		return (CUptiResult)tape_failure("late_peers");
	kinds[kind] = true;
	if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2 && has_context)
		slows_graphs = true;
	return (CUptiResult)tape_failure(__func__);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
	kinds[kind] = false;
	pthread_mutex_lock(&lock);
	for (size_t at = 0; kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && at < buffer_used;
	     at += SLOT) {
		CUpti_ActivityKernel9 *kernel = (CUpti_ActivityKernel9 *)(buffer + at);

		if (kernel->kind == kind && kernel->graphId == STANDIN_FRAIL_GRAPH)
			kernel->end += 500000;
	}
	pthread_mutex_unlock(&lock);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableContext(CUcontext context, CUpti_ActivityKind kind)
{
	return CUPTI_ERROR_NOT_SUPPORTED;
}

CUptiResult cuptiActivityDisableContext(CUcontext context, CUpti_ActivityKind kind)
{
	return CUPTI_ERROR_NOT_SUPPORTED;
}

/* The real one frees the names in records, so a buffer that is still out would be a fault. */
CUptiResult cuptiFinalize(void)
{
	if (buffer)
		errx(1, "CUPTI was detached with a buffer on loan");
	for (size_t i = 0; i < CUPTI_ACTIVITY_KIND_COUNT; i++)
		kinds[i] = false;
	slows_graphs = false;
	own_clock = NULL;
	borrow = NULL;
	detachments++;
	return CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
					   uint32_t count)
{
	return (CUptiResult)tape_failure(__func__);
}

static CUptiResult subscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
			     void *context)
{
	if (subscribed)
		return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
	if (detachments && tape_line("stall", 0))
		usleep((useconds_t)tape_number(tape_line("stall", 0)->word[1]) * 1000);
	*subscriber = (CUpti_SubscriberHandle)&subscribed;
	subscribed = tape_failure("cuptiSubscribe") ? NULL : callback;
	return (CUptiResult)tape_failure("cuptiSubscribe");
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
			   void *context)
{
	return subscribe(subscriber, callback, context);
}

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
			      void *context, CUpti_SubscriberParams *names)
{
	return subscribe(subscriber, callback, context);
}

static void enable_domain(bool on, size_t domain)
{
	for (size_t id = 0; domain < 4 && id < MAX_CALLBACKS; id++)
		enabled[domain][id] = on;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
			      CUpti_CallbackDomain domain)
{
	enable_domain(enable, domain);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle subscriber)
{
	return CUPTI_ERROR_NOT_SUPPORTED;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
	subscribed = NULL;
	for (size_t domain = 0; domain < 4; domain++)
		enable_domain(false, domain);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
				CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
	if (domain >= 4 || id >= MAX_CALLBACKS)
		return CUPTI_ERROR_INVALID_PARAMETER;
	enabled[domain][id] = enable;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
	static const char *names[3][MAX_CALLBACKS];
	static size_t learnt;

	for (const struct line *line; (line = tape_line("enter", learnt)); learnt++)
		names[tape_number(line->word[2])][tape_number(line->word[3])] = line->word[4];
	*name = id < MAX_CALLBACKS ? names[domain][id] : NULL;
	return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
	*version = tape_line("version", 0) ? (uint32_t)tape_number(tape_line("version", 0)->word[1])
					   : CUPTI_API_VERSION;
	return (CUptiResult)tape_failure(__func__);
}
