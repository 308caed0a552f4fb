/* Runtime and driver calls. One made inside another, as the runtime's are, is not recorded. */
#include "call_table.h"

#include <stdio.h>

/* A launch makes four callbacks, so launches get copies of the code without the others' cases. */
#define HOT static inline __attribute__((always_inline))

static THREAD_LOCAL struct outermost {
	uint32_t depth, detachments;
	bool timed;
	bool captured; /* its work went into a graph, and does not run now */
	bool follows_wait;
	uint8_t since_measured; /* traced commands since one whose cost was measured */
	bool has_launched; /* the thread, in any call */
	uint16_t kind;
	struct call *shown; /* the call that it is recorded as */
	int64_t measured_from_ns; /* 0 if this one's is not */
	struct gpuprof_call timing;
	uint32_t replay; /* the id of a graph that it launches, or 0 */
	struct origin origin; /* its id is 0 until it has been added */
} outermost;

HOT void remember(uint32_t id)
{
	struct origin *origin = &outermost.origin;

	if (origin->id == id)
		return;
	origin->id = id;
	origin->hidden = !outermost.timed;
	origin->correlation = outermost.timed ? recorder->current_call() : 0;
	origin->range = outermost.timed ? recorder->current_range() : 0;
	origins_add(origin);
}

HOT uint32_t label_of(struct call *call)
{
	if (UNLIKELY(!call->label))
		call->label = recorder->call_label(BACKEND, GPUPROF_CATEGORY_API, call->name,
						   call_role_of(call->name));
	return call->label;
}

/* Every launch goes through the driver, and by then it has its context. A graph has no symbol. */
HOT void name_launch(struct known_kernel *kernel, const CUpti_CallbackData *data)
{
	static THREAD_LOCAL struct {
		bool known;
		uint32_t context, device;
	} last;
	struct origin *origin = &outermost.origin;

	if (UNLIKELY(!last.known || last.context != data->contextUid)) {
		last.known = !cupti.cuptiGetDeviceId(data->context, &last.device);
		last.context = data->contextUid;
	}
	origin->device = last.device;
	if (kernel && UNLIKELY(!kernel->label)) {
		kernel->label =
			work_kernel_label(data->symbolName ? data->symbolName : "(unnamed)");
		storms_note_kernel(kernel->label);
	}
	origin->label = kernel ? kernel->label : recorder->label(BACKEND, "graph", origin->call);
}

HOT bool is_kernel(uint16_t kind)
{
	return kind & CALL_LAUNCHES && kind & CALL_MAKES_NODE;
}

HOT bool is_single_command(uint16_t kind)
{
	return kind & CALL_COMMAND && kind & CALL_MAKES_NODE;
}

HOT void begin_outermost(struct call *call, uint16_t kind)
{
	if (kind & (CALL_RESUMES | CALL_PAUSES))
		habits_forbid_detaching();
	if (kind & CALL_RESUMES)
		recorder->set_paused(false);
	if (kind & CALL_MANAGES)
		migrations_start();
	outermost.origin = (struct origin){.call = call->name};
	outermost.follows_wait = outermost.kind & CALL_WAITS;
	outermost.kind = kind;
	outermost.shown = call;
	outermost.captured = false;
	outermost.timed = attachment_traces() && recorder->call_begin(&outermost.timing);
	if (!outermost.timed)
		return;
	if (is_single_command(kind) && UNLIKELY(++outermost.since_measured == COSTS_EVERY))
		outermost.measured_from_ns = clock_ns();
	if (!(kind & CALL_LAUNCHES))
		habits_note_timed_call(true);
	if (kind & CALL_MAIN && !(kind & CALL_CHEAP)) {
		outermost.origin.stack = recorder->call_stack();
		recorder->announce_call(&outermost.timing, label_of(call));
	}
}

/* Returns what its nodes cost. One in a gap is traced too while the records wait to go off. */
static int64_t count_replay(uint32_t id)
{
	replays_note_launch(id, outermost.timed);
	outermost.replay = id;
	if (outermost.timed)
		return costs_of_graph(REPLAY_TRACED);
	if (records_on && !stretches_trace(&stretches))
		stretches_charge(&stretches, costs_of_graph(REPLAY_TRACED));
	return costs_of_graph(outermost.follows_wait ? REPLAY_AFTER_WAIT : REPLAY_QUEUED);
}

HOT void count_command(const struct call *call, uint16_t kind, const CUpti_CallbackData *data)
{
	if (kind & CALL_LAUNCHES)
		habits_note_launch(kind, data);
	habits_note_command(outermost.timed,
			    kind & CALL_MAKES_NODE ? 0 : count_replay(data->correlationId),
			    is_kernel(kind) ? (uintptr_t)data->symbolName : (uintptr_t)call);
}

HOT void enter(struct call *call, uint16_t kind, bool driver, const CUpti_CallbackData *data)
{
	const bool names_kernel = driver && is_kernel(kind);
	struct known_kernel *kernel = names_kernel ? kernel_cache_find(kind, data) : NULL;

	if (kind & CALL_LOADS)
		kernel_cache_forget();
	if (!outermost.depth++)
		begin_outermost(names_kernel ? storms_note_bare_launch(call) : call, kind);
	else if (names_kernel && UNLIKELY(call->wrapper != outermost.shown))
		storms_note_wrapper(call, outermost.shown);
	if (is_kernel(kind) && UNLIKELY(!outermost.has_launched)) {
		outermost.has_launched = true;
		storms_note_thread();
	}
	if (driver && kind & CALL_COMMAND)
		count_command(call, kind, data);
	if (driver && kind & CALL_LAUNCHES && outermost.timed)
		name_launch(kernel, data);
	if (kind & CALL_ENQUEUES)
		remember(data->correlationId);
	if (kernel && UNLIKELY(kernel->is_nccl)) {
		habits_forbid_detaching();
		nccl_note_launch(outermost.timed ? &outermost.origin : NULL);
	}
}

NOINLINE static uint32_t status_of(bool driver, int code)
{
	char number[32];

	/* Both APIs answer a query so while the work runs. */
	if (code == CUDA_ERROR_NOT_READY)
		return 0;
	if (driver)
		return recorder->text(libraries_driver_error((CUresult)code));
	snprintf(number, sizeof(number), "cudaError %d", code);
	return recorder->text(call_runtime_error(code) ? call_runtime_error(code) : number);
}

/* A driver's launch may be shown as the runtime's, whose errors have the same numbers. */
HOT void record(uint16_t kind, const CUpti_CallbackData *data)
{
	struct call *call = outermost.shown;
	const int *returned = kind & CALL_NO_STATUS ? NULL : data->functionReturnValue;
	const uint32_t status =
		returned && UNLIKELY(*returned) ? status_of(call->is_drivers, *returned) : 0;

	if ((kind & CALL_SIZED) && !status && data->functionParams)
		recorder->call_end_with(&outermost.timing,
					&(struct gpuprof_entry){
						.size = sizeof(struct gpuprof_entry),
						.label = label_of(call),
						.bytes = ((const size_t *)data->functionParams)[1],
					});
	else
		recorder->call_end(&outermost.timing, label_of(call), status);
	if ((kind & CALL_LAUNCHES) && !status && !outermost.captured) {
		buffers_expect_work();
		if (outermost.origin.label)
			pending_note_launch(&outermost.origin);
	}
	if (is_kernel(kind))
		storms_note_launch(status != 0);
}

HOT void end_outermost(uint16_t kind, const CUpti_CallbackData *data)
{
	if (outermost.timed)
		record(kind, data);
	outermost.depth = 0;
	if (UNLIKELY(outermost.measured_from_ns)) {
		costs_note_call(clock_ns() - outermost.measured_from_ns);
		outermost.measured_from_ns = outermost.since_measured = 0;
	}
	if (outermost.timed && !(outermost.kind & CALL_LAUNCHES))
		habits_note_timed_call(false);
	if (kind & CALL_PAUSES)
		recorder->set_paused(true);
	if (kind & CALL_MAIN)
		migrations_note_pause();
	if (!(kind & CALL_LAUNCHES))
		buffers_catch_up();
	attachment_after_call(outermost.timed && !(kind & CALL_PAUSES));
}

/* It is `call->kind`, in a form that tells the compiler most of the bits. */
HOT uint16_t kernel_kind(const struct call *call)
{
	return CALL_KERNEL | (call->kind & CALL_FORMS);
}

NOINLINE static void enter_runtime_launch(struct call *call, const CUpti_CallbackData *data)
{
	enter(call, kernel_kind(call), false, data);
}

NOINLINE static void enter_driver_launch(struct call *call, const CUpti_CallbackData *data)
{
	enter(call, kernel_kind(call), true, data);
}

static void note_waiting(const struct call *call)
{
	habits_forbid_detaching();
	if (call->reaches_peers)
		peers_note_others();
}

NOINLINE static void enter_other(struct call *call, const CUpti_CallbackData *data)
{
	if (call->lets_card_wait)
		note_waiting(call);
	enter(call, call->kind, call->is_drivers, data);
}

NOINLINE static void end_launch(const struct call *call, const CUpti_CallbackData *data)
{
	end_outermost(kernel_kind(call), data);
}

NOINLINE static void end_other(const struct call *call, const CUpti_CallbackData *data)
{
	if (outermost.replay)
		replays_note_return(outermost.replay);
	outermost.replay = 0;
	end_outermost(call->kind, data);
}

/* Instantiating makes nodes too, which are the driver's own or are about to be called clones. */
static void note_node(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
	habits_forbid_detaching();
	if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
		graphs_note_clone(resource->resourceDescriptor);
	} else if (outermost.depth && (outermost.kind & CALL_MAKES_NODE)) {
		outermost.captured = true;
		nccl_note_launch(NULL);
		graphs_count_node();
		graphs_note_node(resource->resourceDescriptor, outermost.origin.stack);
	}
}

/* The call from which the driver starts the probe leaves without having entered. */
HOT void follow(struct call *call, const CUpti_CallbackData *data)
{
	if (data->callbackSite != CUPTI_API_ENTER) {
		if (outermost.depth == 1)
			call->is_kernel ? end_launch(call, data) : end_other(call, data);
		else if (outermost.depth)
			outermost.depth--;
	} else if (call->is_kernel) {
		call->is_drivers ? enter_driver_launch(call, data)
				 : enter_runtime_launch(call, data);
	} else {
		enter_other(call, data);
	}
}

NOINLINE static void follow_any(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
	share_pass_on(domain, id, data);
	if (call_table_lets_card_wait(domain, id))
		note_waiting(&call_table[0][id]);
	if (!tracing || !call_table_has(domain, id))
		return;
	/* A call that was in progress when CUPTI was detached never leaves. */
	if (outermost.detachments != detachments)
		outermost = (struct outermost){.detachments = detachments};
	if (domain == CUPTI_CB_DOMAIN_RESOURCE)
		note_node(id, data);
	else
		follow(call_table_find(domain, id), data);
}

void CUPTIAPI calls_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
			     const void *data)
{
	struct call *call = call_table_find(domain, id);

	if (UNLIKELY(!call || their_callback || !tracing || outermost.detachments != detachments))
		follow_any(domain, id, data);
	else
		follow(call, data);
}
