/* Learns CUPTI's numbers for the calls, and asks for their callbacks. */
#include "call_table.h"

#include <string.h>

struct call call_table[2][MAX_CALLBACKS];

static CUptiResult fill_row(CUpti_CallbackDomain domain, bool all)
{
	for (CUpti_CallbackId id = 1; id < MAX_CALLBACKS; id++) {
		struct call *call = &call_table[domain - CUPTI_CB_DOMAIN_DRIVER_API][id];
		const char *spelling = NULL;

		if (cupti.cuptiGetCallbackName(domain, id, &spelling) || !spelling ||
		    strncmp(spelling, "cu", 2) != 0)
			continue;

		char *name = strndup(spelling, call_name_length(spelling));

		if (!name)
			return CUPTI_ERROR_OUT_OF_MEMORY;
		call->kind = call_kind_of(name) | (strstr(spelling, "_ptsz") ? CALL_PER_THREAD : 0);
		call->is_drivers = domain == CUPTI_CB_DOMAIN_DRIVER_API;
		call->is_kernel = (call->kind & ~CALL_FORMS) == CALL_KERNEL;
		call->lets_card_wait = call->is_drivers && call_lets_card_wait(name);
		call->reaches_peers = call->is_drivers && call_reaches_peers(name);
		if (all || (call->kind & CALL_MAIN))
			call->name = name;
		else
			free(name);
	}
	return CUPTI_SUCCESS;
}

CUptiResult call_table_fill(void)
{
	const char *api = recorder->option(BACKEND, "api");
	const char *stacks = recorder->option("core", "stacks");
	const bool all = api && strcasecmp(api, "all") == 0;
	const CUptiResult result = fill_row(CUPTI_CB_DOMAIN_RUNTIME_API, all);

	/* A stack that is taken in the driver's call has more frames. */
	if (all || !stacks || strcmp(stacks, "no") != 0)
		storms_forbid();
	return result ? result : fill_row(CUPTI_CB_DOMAIN_DRIVER_API, all);
}

bool call_table_has(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
	if (domain == CUPTI_CB_DOMAIN_RESOURCE)
		return id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED ||
		       id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED;
	return call_table_find(domain, id) != NULL;
}

CUptiResult call_table_enable(CUpti_SubscriberHandle subscriber, bool all)
{
	static const CUpti_CallbackDomain domains[] = {
		CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API};
	CUptiResult result = CUPTI_SUCCESS;

	for (size_t i = 0; i < LENGTH(domains); i++) {
		for (CUpti_CallbackId id = 1; id < MAX_CALLBACKS && !result; id++) {
			const struct call *call = call_table_find(domains[i], id);

			if (call_table_lets_card_wait(domains[i], id) ||
			    (call_table_has(domains[i], id) &&
			     (all || !call ||
			      call->kind & (CALL_RESUMES | CALL_PAUSES | CALL_MANAGES))))
				result = cupti.cuptiEnableCallback(1, subscriber, domains[i], id);
		}
	}
	return result;
}

void call_table_switch_wrappers(CUpti_SubscriberHandle subscriber, bool on)
{
	for (CUpti_CallbackId id = 1; id < MAX_CALLBACKS; id++) {
		const struct call *call = call_table_find(CUPTI_CB_DOMAIN_RUNTIME_API, id);

		if (call && call->is_kernel)
			cupti.cuptiEnableCallback(on, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, id);
	}
}
