/*
 * Shares CUPTI with the program's own profiler, by standing in for the functions that claim it.
 *
 * CUPTI takes one subscriber, so the program gets ours, and its callbacks are passed on. Activity
 * records go to one owner at a time: the program has them from when it asks until it has disabled
 * and flushed them. A program that finds these functions with dlsym on CUPTI's handle goes past us.
 */
#include "call_table.h"

#include <errno.h>
#include <link.h>
#include <string.h>

#define MAX_DOMAINS 16
#define MAX_KINDS 256
/* After this long without any records on, the program is done, though it has not flushed. */
#define PATIENCE_NS NS_PER_S

_Atomic(CUpti_CallbackFunc) their_callback;
static void *their_context;
static _Atomic bool their_calls[MAX_DOMAINS][MAX_CALLBACKS];
/* The rest needs the attachment's lock. */
static CUpti_SubscriberHandle subscriber;
static CUpti_TimestampCallbackFunc their_clock;
static CUpti_BuffersCallbackRequestFunc their_lend;
static CUpti_BuffersCallbackCompleteFunc their_take_back;
static bool their_kinds[MAX_KINDS];
static int64_t used_ns;

void share_pass_on(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
	const CUpti_CallbackFunc callback = their_callback;

	if (callback && domain < MAX_DOMAINS && id < MAX_CALLBACKS && their_calls[domain][id])
		callback(their_context, domain, id, data);
}

struct owner {
	const void *address;
	const char *path; /* of the library that holds it */
};

/* dladdr would search all of the library's symbols. */
static int find_owner(struct dl_phdr_info *library, size_t size, void *context)
{
	struct owner *owner = context;

	for (size_t i = 0; i < library->dlpi_phnum && !owner->path; i++) {
		const ElfW(Phdr) *segment = &library->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD &&
		    (uintptr_t)owner->address - library->dlpi_addr - segment->p_vaddr <
			    segment->p_memsz)
			owner->path = library->dlpi_name;
	}
	return owner->path != NULL;
}

static const char *path_of(const void *address)
{
	struct owner owner = {address};

	dl_iterate_phdr(find_owner, &owner);
	return owner.path;
}

/* The function that the caller would have been bound to without us. */
static void *find_real(const char *name, const void *caller, void *stand_in, bool *is_inner)
{
	const int saved = errno;
	const char *from = path_of(caller);
	void *library = from && *from ? dlopen(from, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	void *real = library ? dlsym(library, name) : NULL;

	if (!real || real == stand_in)
		real = dlsym(RTLD_NEXT, name);
	if (!real)
		real = libraries_find_in_cupti(name);
	*is_inner = real && path_of(real) == from;
	if (library)
		dlclose(library);
	dlerror();
	errno = saved;
	return real;
}

static bool may_share(const void *real)
{
	return probe_attach() && !trace_rival() && !probe_is_forked() && attachment_open() &&
	       path_of(real) == path_of((const void *)cupti.cuptiSubscribe);
}

/* Defines the function. Unless the call is to the CUPTI that we use, it is passed on as it is. */
#define STAND_IN(name, parameters, arguments, shared) \
	GPUPROF_EXPORT CUptiResult CUPTIAPI name parameters \
	{ \
		bool is_inner = false; \
		__typeof__(name) *real = \
			find_real(#name, __builtin_return_address(0), (void *)name, &is_inner); \
		if (!real) \
			return CUPTI_ERROR_NOT_INITIALIZED; \
		if (is_inner || !may_share((const void *)real)) \
			return real arguments; \
		habits_forbid_detaching(); \
		storms_forbid(); \
		attachment_lock(); \
		const CUptiResult result = shared; \
		used_ns = clock_ns(); \
		attachment_unlock(); \
		return result; \
	}

static CUptiResult subscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
			     void *context)
{
	if (!handle || !callback)
		return CUPTI_ERROR_INVALID_PARAMETER;
	if (their_callback)
		return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;

	const CUptiResult result = attachment_subscriber(&subscriber);

	*handle = subscriber;
	their_context = context;
	their_callback = result ? NULL : callback;
	return result;
}

static CUptiResult enable_call(bool on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
			       CUpti_CallbackId id)
{
	if (!their_callback || handle != subscriber || domain >= MAX_DOMAINS || id >= MAX_CALLBACKS)
		return CUPTI_ERROR_INVALID_PARAMETER;
	their_calls[domain][id] = on;
	return !on && (call_table_has(domain, id) || call_table_lets_card_wait(domain, id))
		       ? CUPTI_SUCCESS
		       : cupti.cuptiEnableCallback(on, handle, domain, id);
}

/* Disabling a whole domain would take our own callbacks away for a moment. */
static CUptiResult enable_domain(bool on, CUpti_SubscriberHandle handle,
				 CUpti_CallbackDomain domain)
{
	if (!their_callback || handle != subscriber || domain >= MAX_DOMAINS)
		return CUPTI_ERROR_INVALID_PARAMETER;
	for (CUpti_CallbackId id = 0; id < MAX_CALLBACKS; id++) {
		if (!on && their_calls[domain][id])
			enable_call(false, handle, domain, id);
		their_calls[domain][id] = on;
	}
	return on ? cupti.cuptiEnableDomain(1, handle, domain) : CUPTI_SUCCESS;
}

static CUptiResult enable_all(bool on, CUpti_SubscriberHandle handle)
{
	if (!their_callback || handle != subscriber)
		return CUPTI_ERROR_INVALID_PARAMETER;
	for (uint32_t domain = 1; domain < MAX_DOMAINS; domain++)
		enable_domain(on, handle, (CUpti_CallbackDomain)domain);
	return CUPTI_SUCCESS;
}

static CUptiResult unsubscribe(CUpti_SubscriberHandle handle)
{
	const CUptiResult result = enable_all(false, handle);

	if (!result)
		their_callback = NULL;
	return result;
}

static uint64_t CUPTIAPI default_clock(void)
{
	return (uint64_t)clock_read(CLOCK_REALTIME);
}

static CUptiResult hand_over(void)
{
	if (attachment_is_aside())
		return CUPTI_SUCCESS;
	attachment_step_aside();
	if (their_clock || tracing)
		cupti.cuptiActivityRegisterTimestampCallback(their_clock ? their_clock
									 : default_clock);
	return their_lend ? cupti.cuptiActivityRegisterCallbacks(their_lend, their_take_back)
			  : CUPTI_SUCCESS;
}

static CUptiResult register_clock(CUpti_TimestampCallbackFunc clock)
{
	if (!clock)
		return CUPTI_ERROR_INVALID_PARAMETER;
	their_clock = clock;
	return attachment_is_aside() ? cupti.cuptiActivityRegisterTimestampCallback(clock)
				     : CUPTI_SUCCESS;
}

static CUptiResult register_buffers(CUpti_BuffersCallbackRequestFunc lend,
				    CUpti_BuffersCallbackCompleteFunc take_back)
{
	if (!lend || !take_back)
		return CUPTI_ERROR_INVALID_PARAMETER;
	their_lend = lend;
	their_take_back = take_back;
	return attachment_is_aside() ? cupti.cuptiActivityRegisterCallbacks(lend, take_back)
				     : hand_over();
}

static CUptiResult enable_kind(CUcontext context, CUpti_ActivityKind kind)
{
	CUptiResult result = hand_over();

	if (!result)
		result = context ? cupti.cuptiActivityEnableContext(context, kind)
				 : cupti.cuptiActivityEnable(kind);
	if (!result && kind < MAX_KINDS)
		their_kinds[kind] = true;
	return result;
}

static CUptiResult disable_kind(CUcontext context, CUpti_ActivityKind kind)
{
	if (kind < MAX_KINDS)
		their_kinds[kind] = false;
	if (!attachment_is_aside())
		return CUPTI_SUCCESS;
	return context ? cupti.cuptiActivityDisableContext(context, kind)
		       : cupti.cuptiActivityDisable(kind);
}

static bool they_record(void)
{
	return memchr(their_kinds, true, sizeof(their_kinds)) != NULL;
}

/* Only a forced flush is sure to give the program all of its buffers back. */
static CUptiResult flush(uint32_t flags)
{
	if (!attachment_is_aside())
		return CUPTI_SUCCESS;

	const CUptiResult result = cupti.cuptiActivityFlushAll(flags);

	if (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED && !they_record())
		attachment_come_back();
	return result;
}

/* To the program it is as if CUPTI had been detached. */
static CUptiResult finalize(void)
{
	for (uint32_t kind = 0; kind < MAX_KINDS; kind++) {
		if (their_kinds[kind])
			disable_kind(NULL, (CUpti_ActivityKind)kind);
	}
	flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
	unsubscribe(subscriber);
	return CUPTI_SUCCESS;
}

void share_tend(void)
{
	if (!attachment_is_aside())
		return;
	attachment_lock();
	if (!they_record() && clock_ns() - used_ns >= PATIENCE_NS)
		flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
	attachment_unlock();
}

#ifndef CUpti_SubscriberParams_STRUCT_SIZE /* before CUDA 13 */
typedef void CUpti_SubscriberParams;
CUptiResult CUPTIAPI cuptiSubscribe_v2(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
				       void *context, CUpti_SubscriberParams *names);
#endif

/* clang-format off */
STAND_IN(cuptiSubscribe,
	 (CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *context),
	 (handle, callback, context), subscribe(handle, callback, context))
STAND_IN(cuptiSubscribe_v2,
	 (CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *context,
	  CUpti_SubscriberParams *names),
	 (handle, callback, context, names), subscribe(handle, callback, context))
STAND_IN(cuptiUnsubscribe, (CUpti_SubscriberHandle handle), (handle), unsubscribe(handle))
STAND_IN(cuptiEnableCallback,
	 (uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain, CUpti_CallbackId id),
	 (on, handle, domain, id), enable_call(on, handle, domain, id))
STAND_IN(cuptiEnableDomain,
	 (uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain),
	 (on, handle, domain), enable_domain(on, handle, domain))
STAND_IN(cuptiEnableAllDomains, (uint32_t on, CUpti_SubscriberHandle handle), (on, handle),
	 enable_all(on, handle))
STAND_IN(cuptiActivityRegisterTimestampCallback, (CUpti_TimestampCallbackFunc clock), (clock),
	 register_clock(clock))
STAND_IN(cuptiActivityRegisterCallbacks,
	 (CUpti_BuffersCallbackRequestFunc lend, CUpti_BuffersCallbackCompleteFunc take_back),
	 (lend, take_back), register_buffers(lend, take_back))
STAND_IN(cuptiActivityEnable, (CUpti_ActivityKind kind), (kind), enable_kind(NULL, kind))
STAND_IN(cuptiActivityDisable, (CUpti_ActivityKind kind), (kind), disable_kind(NULL, kind))
STAND_IN(cuptiActivityEnableContext, (CUcontext context, CUpti_ActivityKind kind), (context, kind),
	 enable_kind(context, kind))
STAND_IN(cuptiActivityDisableContext, (CUcontext context, CUpti_ActivityKind kind), (context, kind),
	 disable_kind(context, kind))
STAND_IN(cuptiActivityFlushAll, (uint32_t flags), (flags), flush(flags))
STAND_IN(cuptiFinalize, (void), (), finalize())
/* clang-format on */
