/* Kineto's own kinds of events, in today's spelling and that of PyTorch 1.8 to 1.12. */
#include "../common/gpu.h"
#include "host/text.h"
#include "trace.h"

#include <ctype.h>
#include <gpuprof/vocabulary.h>

#define PARAMETERS_OPERATOR "record_param_comms"

const char *const kineto_keys[] = {"deviceProperties", "distributedInfo", "baseTimeNanoseconds",
				   "host_name", NULL};

/* Of hipMemcpyKind. */
enum {
	HIP_TO_DEVICE = 1,
	HIP_TO_HOST = 2
};

enum host_memory {
	UNSTATED,
	PAGEABLE,
	PINNED
};

static bool is_any(const char *text, const char *one, const char *other)
{
	return strcmp(text, one) == 0 || strcmp(text, other) == 0;
}

/* Correlation ids and sequence numbers hold the links, and dual spans are derived anyway. */
bool kineto_repeats(const struct trace_event *event)
{
	static const char *const flows[] = {"ac2g",	 "fwdbwd",	     "async",
					    "async_gpu", "async_cpu_to_gpu", "forward_backward"};

	if (event->phase == 'X')
		return strcmp(event->category, "gpu_user_annotation") == 0 ||
		       (strcmp(event->category, "Trace") == 0 &&
			field_find(event->args, "Op count"));
	if (event->phase == 'i')
		return after_prefix(event->name, "Iteration Start: ") ||
		       strcmp(event->name, "Record Window End") == 0;
	for (size_t i = 0; (event->phase == 's' || event->phase == 'f') && i < LENGTH(flows); i++) {
		if (strcmp(event->category, flows[i]) == 0)
			return true;
	}
	return false;
}

static int write_on_thread(struct trace *trace, const struct trace_event *event)
{
	return trace_write(trace, event, trace_thread_of(trace, event, true)->track);
}

static uint64_t element_size(const char *type)
{
	static const struct {
		const char *start;
		uint64_t size;
	} types[] = {{"Float8", 1},	  {"Float4", 1},	 {"Float", 4},	    {"BFloat16", 2},
		     {"Half", 2},	  {"Double", 8},	 {"Long", 8},	    {"Int", 4},
		     {"Short", 2},	  {"Char", 1},		 {"Byte", 1},	    {"Bool", 1},
		     {"ComplexFloat", 8}, {"ComplexDouble", 16}, {"ComplexHalf", 4}};

	for (size_t i = 0; type && i < LENGTH(types); i++) {
		if (after_prefix(type, types[i].start))
			return types[i].size;
	}
	return 0;
}

/* The size of an annotation's first tensor, as record_shapes gives it; or 0. */
static uint64_t input_bytes(struct draft *draft, struct json_fields args)
{
	static const struct {
		const char *start;
		uint64_t size;
	} types[] = {{"[float", 4},	    {"[double", 8}, {"[c10::Half", 2},
		     {"[c10::BFloat16", 2}, {"[long", 8},   {"[int", 4},
		     {"[short", 2},	    {"[bool", 1},   {"[unsignedchar", 1},
		     {"[signedchar", 1}};
	const char *type = field_numbers(draft, field_find(args, "Input type"));
	const char *sizes = field_numbers(draft, field_find(args, "Input Dims"));
	uint64_t bytes = 0;

	if (!type || !sizes || !(sizes = after_prefix(sizes, "[[")))
		return 0;
	for (size_t i = 0; i < LENGTH(types); i++)
		bytes = after_prefix(type, types[i].start) ? types[i].size : bytes;
	for (char *end = NULL; isdigit((unsigned char)*sizes); sizes = end + (*end == ','))
		if (__builtin_mul_overflow(bytes, strtoull(sizes, &end, 10), &bytes))
			return 0;
	return *sizes == ']' ? bytes : 0;
}

static void add_count(struct draft *draft, const char *key, int64_t count)
{
	if (count >= 0)
		draft_number(draft, key, (uint64_t)count);
}

/* The same members are on an operator, and since PyTorch 2.2 on NVIDIA's kernels too. */
static void describe_collective(struct draft *draft, struct json_fields args)
{
	const char *name = field_text(field_find(args, "Collective name"));
	const char *operation = name ? gpu_collective_operation(name) : NULL;
	const struct json_field *group = field_find(args, "Process Group Name");
	const int64_t in = field_count(args, "In msg nelems"),
		      out = field_count(args, "Out msg nelems");
	const int64_t ranks = field_count(args, "Group size");

	if (!operation)
		return;
	draft->event.bytes = (uint64_t)MAX(MAX(in, out), 0) *
			     element_size(field_text(field_find(args, "dtype")));
	draft_text(draft, GPUPROF_COLLECTIVE_OPERATION, operation);
	if (group)
		draft_text(draft, GPUPROF_COLLECTIVE_COMMUNICATOR,
			   draft_copy(draft, group->text, group->length));
	add_count(draft, GPUPROF_COLLECTIVE_RANKS, ranks ? ranks : -1);
}

/* Old traces have a stack on each span, of where it began: a step begins in the one before. */
static void add_callers(struct trace *trace, const struct trace_event *event)
{
	const char *frames = field_text(field_find(event->args, "Call stack"));

	if (frames && *frames && !after_prefix(event->name, TORCH_STEP))
		trace->draft.event.callers = torch_stack(&trace->torch, frames);
}

static int read_annotation(struct trace *trace, const struct trace_event *event)
{
	const char *on_host = after_prefix(event->name, "gloo:");
	const char *on_device = after_prefix(event->name, "nccl:");
	const char *operation = on_host || on_device ? gpu_collective_operation(event->name) : NULL;
	struct draft *draft = &trace->draft;

	add_callers(trace, event);
	if (on_host && operation)
		draft->event.label =
			trace->import->label(trace->import, GPUPROF_CATEGORY_COLLECTIVE,
					     event->name, GPUPROF_ROLE_COLLECTIVE);
	else
		torch_annotation(&trace->torch, draft, event->name);
	if (on_device && !trace->has_collective_operators)
		draft->event.treatment = GPUPROF_EVENT_DESCRIBES;
	draft_text(draft, GPUPROF_COLLECTIVE_OPERATION, operation);
	if (operation && gpu_collective_keeps_size(operation))
		draft->event.bytes = input_bytes(draft, event->args);
	/* Tools that rewrite traces add annotations under any pid. */
	return trace_write(trace, event,
			   trace_thread_of(trace, event, trace->main_came_first)->track);
}

static int read_operator(struct trace *trace, const struct trace_event *event)
{
	const int64_t sequence = field_count(event->args, "Sequence number");
	struct draft *draft = &trace->draft;

	if (*event->category == 'O' ? torch_is_annotation(event->name, sequence >= 0)
				    : strchr(event->name, '#') != NULL)
		return read_annotation(trace, event);
	torch_operator(&trace->torch, draft, event->name, sequence,
		       field_count(event->args, "Fwd thread id") > 0);
	add_callers(trace, event);
	if (strcmp(event->name, PARAMETERS_OPERATOR) != 0) {
		draft_text(draft, "sizes",
			   field_numbers(draft, field_find(event->args, "Input Dims")));
	} else if (field_find(event->args, "Collective name")) {
		trace->has_collective_operators = true;
		draft->event.treatment |= GPUPROF_EVENT_DESCRIBES;
		describe_collective(draft, event->args);
	}
	return write_on_thread(trace, event);
}

static int read_frame(struct trace *trace, const struct trace_event *event)
{
	int64_t pid = -1, tid = -1;

	/* Kineto puts all the threads that ran no operator there, one over the other. */
	if (field_integer(event->pid, &pid) && !pid && field_integer(event->tid, &tid) && !tid)
		return trace_skip(trace, "Python frame of an unknown thread");
	trace->draft.event.location = torch_frame(&trace->torch, event->name);
	return trace->draft.event.location ? write_on_thread(trace, event) : 0;
}

static uint64_t correlation_of(const struct trace_event *event)
{
	return (uint64_t)MAX(field_count(event->args, "correlation"), 0);
}

/* ROCm gives the bytes of a copy on its call. */
static uint64_t bytes_of(const struct trace_event *event)
{
	const int64_t bytes = field_count(event->args, "bytes");
	const int64_t size = bytes < 0 ? field_count(event->args, "size") : bytes;

	return (uint64_t)MAX(size, 0);
}

/* ROCm makes small and pinned copies with a kernel, and calls them all DtoD. The call knows. */
static const char *direction_asked(const struct trace_event *event)
{
	static const char *const kinds[] = {
		[HIP_TO_DEVICE] = GPUPROF_CATEGORY_H2D, [HIP_TO_HOST] = GPUPROF_CATEGORY_D2H};
	const int64_t kind =
		after_prefix(event->name, "hipMemcpy") ? field_count(event->args, "kind") : -1;

	return (uint64_t)kind < LENGTH(kinds) ? kinds[kind] : NULL;
}

static int read_call(struct trace *trace, const struct trace_event *event)
{
	bool added = false;
	struct meaning *meaning =
		meanings_get(&trace->calls, event->name, strlen(event->name), &added);
	const struct trace_thread *thread = trace_thread_of(trace, event, true);

	if (added)
		meaning->label = gpu_call_label(trace->import, event->name);
	trace->draft.event.label = meaning->label;
	trace->draft.event.correlation = correlation_of(event);
	trace->draft.event.bytes = bytes_of(event);
	draft_text(&trace->draft, GPUPROF_CALL_DIRECTION, direction_asked(event));
	trace->has_other_callers |= thread->process != trace->main_process;
	return trace_write(trace, event, thread->track);
}

static int write_command(struct trace *trace, const struct trace_event *event)
{
	int64_t device = field_count(event->args, "device");
	int64_t stream = field_count(event->args, "stream");
	const int64_t graph = field_count(event->args, "graph id");

	if (device < 0)
		field_integer(event->pid, &device);
	if (stream < 0)
		field_integer(event->tid, &stream);
	trace->draft.event.correlation = correlation_of(event);
	add_count(&trace->draft, GPUPROF_COMMAND_GRAPH, graph ? graph : -1);
	return trace_write(trace, event, devices_queue(trace, MAX(device, 0), MAX(stream, 0)));
}

static void add_dimensions(struct draft *draft, const char *const keys[3],
			   const struct json_field *field)
{
	if (!field || field->type != JSON_NESTED)
		return;

	const char *at = field->text + 1, *end = field->text + field->length;

	for (size_t i = 0; i < 3 && at < end; i++) {
		at += strspn(at, "\" \t\r\n");

		const struct json_field number = {.text = at,
						  .length = (uint32_t)strcspn(at, ",]}\" \t\r\n")};
		int64_t value = 0;

		if (!field_integer(&number, &value))
			return;
		add_count(draft, keys[i], value);
		at += strcspn(at, ",]}") + 1;
	}
}

static int read_kernel(struct trace *trace, const struct trace_event *event)
{
	static const char *const grid[] = {GPUPROF_LAUNCH_GRID "x", GPUPROF_LAUNCH_GRID "y",
					   GPUPROF_LAUNCH_GRID "z"};
	static const char *const block[] = {GPUPROF_LAUNCH_BLOCK "x", GPUPROF_LAUNCH_BLOCK "y",
					    GPUPROF_LAUNCH_BLOCK "z"};
	struct draft *draft = &trace->draft;
	bool added = false;
	struct meaning *meaning =
		meanings_get(&trace->kernels, event->name, strlen(event->name), &added);

	if (added)
		meaning->label = gpu_kernel_label(trace->import, event->name);
	draft->event.label = meaning->label;
	add_dimensions(draft, grid, field_find(event->args, "grid"));
	add_dimensions(draft, block, field_find(event->args, "block"));
	add_count(draft, GPUPROF_LAUNCH_REGISTERS,
		  field_count(event->args, "registers per thread"));
	add_count(draft, GPUPROF_LAUNCH_SHARED, field_count(event->args, "shared memory"));
	draft_text(draft, GPUPROF_LAUNCH_SYMBOL, event->name);
	describe_collective(draft, event->args);
	return write_command(trace, event);
}

/* Of "Memcpy HtoD (Pageable -> Device)", or ROCm's older "CopyHostToDevice". */
static const char *direction_of(const char *name)
{
	static const char *const directions[][2] = {{"HtoD", GPUPROF_CATEGORY_H2D},
						    {"HtoA", GPUPROF_CATEGORY_H2D},
						    {"HostToDevice", GPUPROF_CATEGORY_H2D},
						    {"DtoH", GPUPROF_CATEGORY_D2H},
						    {"AtoH", GPUPROF_CATEGORY_D2H},
						    {"DeviceToHost", GPUPROF_CATEGORY_D2H},
						    {"HtoH", "h2h"}};

	for (size_t i = 0; i < LENGTH(directions); i++) {
		if (strstr(name, directions[i][0]))
			return directions[i][1];
	}
	return GPUPROF_CATEGORY_D2D;
}

static int read_transfer(struct trace *trace, const struct trace_event *event)
{
	static const char *const memories[] = {[PAGEABLE] = "pageable", [PINNED] = "pinned"};
	const struct gpuprof_import *import = trace->import;
	const bool fill = text_ends_with(event->category, "set");
	struct draft *draft = &trace->draft;
	const enum host_memory memory = fill				  ? UNSTATED
					: strstr(event->name, "Pageable") ? PAGEABLE
					: strstr(event->name, "Pinned")	  ? PINNED
									  : UNSTATED;

	draft->event.label = fill ? import->label(import, "fill", "memset", 0)
				  : import->label(import, direction_of(event->name), "memcpy", 0);
	draft->event.treatment = GPUPROF_EVENT_AS_CALLED;
	draft->event.bytes = bytes_of(event);
	draft_text(draft, GPUPROF_TRANSFER_HOST_MEMORY, memories[memory]);
	return write_command(trace, event);
}

static int skip_category(struct trace *trace, const struct trace_event *event)
{
	return trace_skip(trace, event->category);
}

typedef int (*event_fn)(struct trace *trace, const struct trace_event *event);

/* Other tracers have categories called "kernel" or "Runtime" too, so those need Kineto's members.
 */
static event_fn reader_of_span(const struct trace_event *event)
{
	const char *category = event->category;

	if (strcmp(category, "python_function") == 0)
		return read_frame;
	if (is_any(category, "cpu_op", "Operator"))
		return read_operator;
	if (strcmp(category, "user_annotation") == 0)
		return read_annotation;
	if (is_any(category, "cuda_runtime", "cuda_driver"))
		return read_call;
	if (is_any(category, "gpu_memcpy", "gpu_memset"))
		return read_transfer;
	if (is_any(category, "cuda_sync", "cuda_profiler_range") ||
	    (strcmp(category, "overhead") == 0 && event->pid && *event->pid->text == '-'))
		return skip_category;

	const bool on_device =
		field_find(event->args, "stream") || field_find(event->args, "device");

	if (on_device && is_any(category, "kernel", "Kernel"))
		return read_kernel;
	if (on_device && is_any(category, "Memcpy", "Memset"))
		return read_transfer;
	if (after_prefix(category, "mtia_"))
		return skip_category;
	if (strcmp(category, "Runtime") != 0 && !text_ends_with(category, "_runtime"))
		return NULL;
	return field_find(event->args, "correlation") ? read_call : NULL;
}

bool kineto_event(struct trace *trace, const struct trace_event *event, int *status)
{
	const event_fn read = event->phase == 'X' ? reader_of_span(event)
			      : event->phase == 'i' && strcmp(event->name, "[memory]") == 0
				      ? devices_read_memory
				      : NULL;

	if (read)
		*status = read(trace, event);
	return read != NULL;
}

void kineto_member(void *context, const char *key, const struct json_item *item)
{
	struct trace *trace = context;
	const struct gpuprof_import *import = trace->import;
	const struct json_field *value = field_find(item->members, "");
	const int64_t rank = field_count(item->members, "rank");
	const int64_t ranks = field_count(item->members, "world_size");
	int64_t base_ns = 0;

	if (strcmp(key, "deviceProperties") == 0) {
		devices_read_listed(trace, item->members);
	} else if (strcmp(key, "distributedInfo") == 0 && rank >= 0 && rank < INT32_MAX) {
		trace->rank = rank;
		import->set_rank(import, 0, (int32_t)rank, ranks < INT32_MAX ? (int32_t)ranks : 0);
	} else if (strcmp(key, "baseTimeNanoseconds") == 0 && field_integer(value, &base_ns)) {
		import->set_clock(import, base_ns);
	} else if (strcmp(key, "host_name") == 0) {
		import->set_host(import, field_text(value));
	}
}

void kineto_finish(struct trace *trace)
{
	if (trace->has_other_callers)
		trace->import->warn(trace->import,
				    "several processes make calls, and all device work is put down "
				    "to the first; give each its own file");
	map_free(&trace->calls.map);
	map_free(&trace->kernels.map);
}
