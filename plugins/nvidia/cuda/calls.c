/* Runtime and driver calls. One made inside another, as the runtime's are, is not recorded. */
#include "call_kinds.h"
#include "probe.h"

#include <stdio.h>
#include <string.h>

#define MAX_CALLBACKS 2048

struct call {
	const char *name;
	_Atomic uint32_t label; /* made on first use */
	uint16_t kind;
};

static struct call runtime_calls[MAX_CALLBACKS], driver_calls[MAX_CALLBACKS];

static THREAD_LOCAL struct outermost {
	uint32_t depth;
	bool timed;
	bool captured; /* its work went into a graph, and does not run now */
	uint16_t kind;
	struct gpuprof_call timing;
	struct origin origin; /* its id is 0 until it has been added */
} outermost;

static void remember(uint32_t id)
{
	struct origin *origin = &outermost.origin;

	if (origin->id == id)
		return;
	origin->id = id;
	origin->hidden = !outermost.timed;
	origin->correlation = recorder->current_call();
	origin->range = recorder->current_range();
	origins_add(origin);
}

static uint32_t label_of(struct call *call)
{
	if (!call->label)
		call->label = recorder->call_label(BACKEND, GPUPROF_CATEGORY_API, call->name,
						   call_role_of(call->name));
	return call->label;
}

/* Every launch goes through the driver, and by then it has its context. A graph has no symbol. */
static void name_launch(const struct call *call, const CUpti_CallbackData *data)
{
	static THREAD_LOCAL struct {
		bool known;
		uint32_t context, device;
	} last;
	struct origin *origin = &outermost.origin;

	if (!last.known || last.context != data->contextUid) {
		last.known = !cupti.cuptiGetDeviceId(data->context, &last.device);
		last.context = data->contextUid;
	}
	origin->device = last.device;
	if (!(call->kind & CALL_MAKES_NODE))
		origin->label = recorder->label(BACKEND, "graph", origin->call);
	else
		origin->label =
			work_kernel_label(data->symbolName ? data->symbolName : "(unnamed)");
}

static void enter(struct call *call, bool driver, const CUpti_CallbackData *data)
{
	if (!outermost.depth++) {
		if (call->kind & CALL_RESUMES)
			recorder->set_paused(false);
		if (call->kind & CALL_MANAGES)
			migrations_start();
		outermost.origin = (struct origin){.call = call->name};
		outermost.kind = call->kind;
		outermost.captured = false;
		outermost.timed = recorder->call_begin(&outermost.timing);
		if (outermost.timed && call->kind & CALL_MAIN && !(call->kind & CALL_CHEAP)) {
			outermost.origin.stack = recorder->call_stack();
			recorder->announce_call(&outermost.timing, label_of(call));
		}
	}
	if (driver && call->kind & CALL_LAUNCHES && outermost.timed)
		name_launch(call, data);
	if (call->kind & CALL_ENQUEUES)
		remember(data->correlationId);
	if (driver && call->kind & CALL_LAUNCHES && call->kind & CALL_MAKES_NODE &&
	    data->symbolName && nccl_is_kernel(data->symbolName))
		nccl_note_launch(outermost.timed ? &outermost.origin : NULL);
}

static uint32_t status_of(bool driver, int code)
{
	char number[32];

	/* Both APIs answer a query so while the work runs. */
	if (!code || code == CUDA_ERROR_NOT_READY)
		return 0;
	if (driver)
		return recorder->text(libraries_driver_error((CUresult)code));
	snprintf(number, sizeof(number), "cudaError %d", code);
	return recorder->text(call_runtime_error(code) ? call_runtime_error(code) : number);
}

static void record(struct call *call, bool driver, const CUpti_CallbackData *data)
{
	const int *returned = call->kind & CALL_NO_STATUS ? NULL : data->functionReturnValue;
	const uint32_t status = returned ? status_of(driver, *returned) : 0;

	if ((call->kind & CALL_SIZED) && !status && data->functionParams)
		recorder->call_end_with(&outermost.timing,
					&(struct gpuprof_entry){
						.size = sizeof(struct gpuprof_entry),
						.label = label_of(call),
						.bytes = ((const size_t *)data->functionParams)[1],
					});
	else
		recorder->call_end(&outermost.timing, label_of(call), status);
	if ((call->kind & CALL_LAUNCHES) && !status && !outermost.captured) {
		buffers_expect_work();
		if (outermost.origin.label)
			pending_note_launch(&outermost.origin);
	}
}

/* The call from which the driver starts the probe leaves without having entered. */
static void leave(struct call *call, bool driver, const CUpti_CallbackData *data)
{
	if (!outermost.depth)
		return;
	if (outermost.depth == 1 && outermost.timed)
		record(call, driver, data);
	if (--outermost.depth)
		return;
	if (call->kind & CALL_PAUSES)
		recorder->set_paused(true);
	if (call->kind & CALL_MAIN)
		migrations_note_pause();
	if (!(call->kind & CALL_LAUNCHES))
		buffers_catch_up();
}

/* Instantiating makes nodes too, which are the driver's own or are about to be called clones. */
static void note_node(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
	if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
		graphs_note_clone(resource->resourceDescriptor);
	} else if (outermost.depth && (outermost.kind & CALL_MAKES_NODE)) {
		outermost.captured = true;
		nccl_note_launch(NULL);
		graphs_note_node(resource->resourceDescriptor, outermost.origin.stack);
	}
}

void CUPTIAPI calls_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
			     const void *data)
{
	const CUpti_CallbackData *site = data;
	const bool driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;

	if (tracing && domain == CUPTI_CB_DOMAIN_RESOURCE)
		note_node(id, data);
	if (!tracing || (!driver && domain != CUPTI_CB_DOMAIN_RUNTIME_API) || id >= MAX_CALLBACKS)
		return;

	struct call *call = driver ? &driver_calls[id] : &runtime_calls[id];

	if (call->name && site->callbackSite == CUPTI_API_ENTER)
		enter(call, driver, site);
	else if (call->name)
		leave(call, driver, site);
}

static CUptiResult enable_domain(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
				 struct call *calls, bool all)
{
	CUptiResult result = CUPTI_SUCCESS;

	for (CUpti_CallbackId id = 1; id < MAX_CALLBACKS && !result; id++) {
		const char *spelling = NULL;

		if (cupti.cuptiGetCallbackName(domain, id, &spelling) || !spelling ||
		    strncmp(spelling, "cu", 2) != 0)
			continue;

		char *name = strndup(spelling, call_name_length(spelling));

		if (!name)
			return CUPTI_ERROR_OUT_OF_MEMORY;
		calls[id].kind = call_kind_of(name);
		if (all || (calls[id].kind & CALL_MAIN)) {
			calls[id].name = name;
			result = cupti.cuptiEnableCallback(1, subscriber, domain, id);
		} else {
			free(name);
		}
	}
	return result;
}

CUptiResult calls_enable(CUpti_SubscriberHandle subscriber, bool all)
{
	static const CUpti_CallbackId of_nodes[] = {CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
						    CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED};
	CUptiResult result =
		enable_domain(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, runtime_calls, all);

	for (size_t i = 0; !result && i < LENGTH(of_nodes); i++)
		result = cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
						   of_nodes[i]);
	return result ? result
		      : enable_domain(subscriber, CUPTI_CB_DOMAIN_DRIVER_API, driver_calls, all);
}
