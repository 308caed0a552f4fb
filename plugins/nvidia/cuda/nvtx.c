/* NVTX's ranges and marks, as the recorder's. Each library that has NVTX in it hands over its own
 * table. */
#include "nvtx.h"

#include "probe.h"
#include "range_names.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <string.h>

#define NAME_SIZE RANGE_NAME_SIZE
#define MAX_STARTED 4096
#define KEPT_DEPTH 32

/* Domains and registered strings are their own text, and live as long as the process. */
struct name {
	char text[NAME_SIZE];
};

struct started {
	_Atomic nvtxRangeId_t id; /* 0 if the place is free */
	struct range_name *name;
	int64_t start_ns;
};

static struct started started[MAX_STARTED];
static _Atomic uint32_t range_label, mark_label;

/* Ranges deeper than the array count as the same domain's. */
static __thread struct {
	const char *domains[KEPT_DEPTH];
	int depth;
} stack;

/* To UTF-8, whatever the program's locale. */
static const char *narrow(struct name *name, const wchar_t *wide)
{
	char *at = name->text;

	for (; wide && *wide && at + 5 <= name->text + NAME_SIZE; wide++) {
		const uint32_t code = (uint32_t)*wide & 0x1fffff;
		int more = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);

		*at++ = (char)((more ? 0xff80U >> more : 0) | code >> 6 * more);
		while (more--)
			*at++ = (char)(0x80 | (code >> 6 * more & 0x3f));
	}
	*at = '\0';
	return name->text;
}

static const char *message_of(struct name *narrowed, const nvtxEventAttributes_t *event)
{
	const int32_t type = event ? event->messageType : NVTX_MESSAGE_UNKNOWN;

	if (type == NVTX_MESSAGE_TYPE_UNICODE)
		return narrow(narrowed, event->message.unicode);
	if (type == NVTX_MESSAGE_TYPE_REGISTERED)
		return (const char *)event->message.registered;
	return type == NVTX_MESSAGE_TYPE_ASCII ? event->message.ascii : NULL;
}

int nvtx_push(const char *domain, const char *message)
{
	struct range_name name;

	if (stack.depth < KEPT_DEPTH)
		stack.domains[stack.depth] = domain;
	range_name_make(&name, domain, message);
	name.entry.label = range_label;
	recorder->range_push_with(&name.entry);
	return stack.depth++;
}

/*
 * Each domain has a stack of its own, and the recorder has one. So a range that another domain's
 * lie inside ends them, and they begin again.
 */
int nvtx_pop(const char *domain)
{
	const int depth = stack.depth;
	int level = depth - 1;

	while (level >= 0 && depth <= KEPT_DEPTH && stack.domains[level] != domain)
		level--;
	if (level < 0)
		return -1;
	recorder->range_pop_outer((uint32_t)(--stack.depth - level));
	for (int i = level; i < stack.depth; i++)
		stack.domains[i] = stack.domains[i + 1];
	return level;
}

static int pop(void)
{
	return nvtx_pop(NULL);
}

/* One allocation, with the message after it. NULL without memory. */
static struct range_name *copy_name(const char *domain, const char *message)
{
	const size_t size = message ? strlen(message) + 1 : 0;
	struct range_name *name = malloc(sizeof(*name) + size);

	if (name)
		range_name_make(name, domain, message ? memcpy(name + 1, message, size) : NULL);
	return name;
}

/* These may overlap and change threads, so they get a span and enclose no work. */
uint64_t nvtx_start(const char *domain, const char *message)
{
	static _Atomic nvtxRangeId_t last_id;

	if (!recorder->recording())
		return 0;
	for (int tries = 0; tries < MAX_STARTED; tries++) {
		const nvtxRangeId_t id = ++last_id;
		struct started *range = &started[id % MAX_STARTED];

		if (atomic_compare_exchange_strong(&range->id, &(nvtxRangeId_t){0}, id)) {
			range->name = copy_name(domain, message);
			range->start_ns = clock_ns();
			return id;
		}
	}
	recorder->lose("too_many_ranges", 1, 0);
	return 0;
}

/* An id that has ended already, or never began, is harmless without a tool. */
void nvtx_end(uint64_t id)
{
	struct started *range = &started[id % MAX_STARTED];

	if (!id || range->id != id)
		return;

	struct gpuprof_entry span =
		range->name ? range->name->entry : (struct gpuprof_entry){.size = sizeof(span)};

	span.kind = GPUPROF_SPAN;
	span.label = range_label;
	span.start_ns = range->start_ns;
	span.duration_ns = clock_ns() - range->start_ns;
	recorder->write(&span);
	free(range->name);
	range->id = 0;
}

void nvtx_mark(const char *domain, const char *message)
{
	struct range_name name;

	if (!recorder->recording())
		return;
	range_name_make(&name, domain, message);
	name.entry.kind = GPUPROF_SPAN;
	name.entry.label = mark_label;
	name.entry.range = recorder->current_range();
	name.entry.start_ns = clock_ns();
	recorder->write(&name.entry);
}

/* Each way to begin a range, and to make a mark, comes in four forms. */
#define FORMS(type, give, begin) \
	static type begin##_text(const char *message) \
	{ \
		give nvtx_##begin(NULL, message); \
	} \
	static type begin##_wide(const wchar_t *message) \
	{ \
		struct name narrowed; \
\
		give nvtx_##begin(NULL, narrow(&narrowed, message)); \
	} \
	static type begin##_in(const char *domain, const nvtxEventAttributes_t *event) \
	{ \
		struct name narrowed; \
\
		give nvtx_##begin(domain, message_of(&narrowed, event)); \
	} \
	static type begin##_event(const nvtxEventAttributes_t *event) \
	{ \
		give begin##_in(NULL, event); \
	}

FORMS(int, return, push)
FORMS(nvtxRangeId_t, return, start)
FORMS(void, (void), mark)

static void end_in(const char *domain, nvtxRangeId_t id)
{
	nvtx_end(id);
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(left, right);
}

/* Equal texts get one copy: libraries that name one domain share it. */
static char *keep(const char *text)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static void *tree;
	char *copy = text ? strdup(text) : NULL;

	if (!copy)
		return NULL;
	pthread_mutex_lock(&lock);

	char **node = tsearch(copy, &tree, compare_texts), *kept = node ? *node : copy;

	pthread_mutex_unlock(&lock);
	if (kept != copy)
		free(copy);
	return kept;
}

static char *keep_wide(const wchar_t *text)
{
	return keep(narrow(&(struct name){0}, text));
}

static char *keep_in(const char *domain, const char *text)
{
	return keep(text);
}

static char *keep_wide_in(const char *domain, const wchar_t *text)
{
	return keep_wide(text);
}

#define CORE(id, function) \
	{ \
		NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_##id, (void *)(function) \
	}
#define CORE2(id, function) \
	{ \
		NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_##id, (void *)(function) \
	}

static const struct handler {
	NvtxCallbackModule module;
	unsigned id;
	void *function;
} handlers[] = {
	CORE(MarkA, mark_text),
	CORE(MarkW, mark_wide),
	CORE(MarkEx, mark_event),
	CORE2(DomainMarkEx, mark_in),
	CORE(RangePushA, push_text),
	CORE(RangePushW, push_wide),
	CORE(RangePushEx, push_event),
	CORE(RangePop, pop),
	CORE(RangeStartA, start_text),
	CORE(RangeStartW, start_wide),
	CORE(RangeStartEx, start_event),
	CORE(RangeEnd, nvtx_end),
	CORE2(DomainRangePushEx, push_in),
	CORE2(DomainRangePop, nvtx_pop),
	CORE2(DomainRangeStartEx, start_in),
	CORE2(DomainRangeEnd, end_in),
	CORE2(DomainCreateA, keep),
	CORE2(DomainCreateW, keep_wide),
	CORE2(DomainRegisterStringA, keep_in),
	CORE2(DomainRegisterStringW, keep_wide_in),
};

GPUPROF_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
	const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);

	if (!probe_attach() || !callbacks)
		return 0;
	range_label = recorder->label(BACKEND, GPUPROF_CATEGORY_HOST, "(unnamed)");
	mark_label = recorder->label(BACKEND, "mark", "(unnamed)");
	for (const struct handler *each = handlers; each < handlers + LENGTH(handlers); each++) {
		NvtxFunctionTable table = NULL;
		unsigned size = 0;

		if (callbacks->GetModuleFunctionTable(each->module, &table, &size) &&
		    each->id < size && table[each->id])
			*table[each->id] = (NvtxFunctionPointer)each->function;
	}
	return 1;
}
