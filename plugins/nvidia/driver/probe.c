/* Stands before libc's ioctl, through which both CUDA and OpenCL reach the driver. */
#include "../source.h"
#include "rm.h"

#include <errno.h>
#include <gpuprof/recorder.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

/* Linux's frame buffers have the same type, with numbers below this. */
#define FIRST_NUMBER 0x27
#define GET_ADDRESS_SPACE 0xd01

struct span {
	struct gpuprof_entry entry;
	struct gpuprof_entry_attribute attributes[6];
};

static const struct gpuprof_recorder *recorder;
static int (*_Atomic next_ioctl)(int fd, unsigned long request, ...);

/* A client, and below it the descriptor through which it last sent a control. */
static _Atomic uint64_t control_fds[64];

static void attach(void)
{
	recorder = gpuprof_recorder_attach();
}

static void add_text(struct span *span, const char *key, const char *text)
{
	span->attributes[span->entry.attribute_count++] = (struct gpuprof_entry_attribute){
		recorder->text(key), GPUPROF_ATTRIBUTE_TEXT, recorder->text(text)};
}

static void add_handle(struct span *span, const char *key, uint32_t handle)
{
	char text[16];

	snprintf(text, sizeof(text), "0x%08x", handle);
	if (handle)
		add_text(span, key, text);
}

/*
 * The only request that gpuprof sends. It reads, and changes nothing. A control must go to the
 * client's control device, and some allocations go to a card's own.
 */
static const char *ask_where(int fd, const struct rm_call *call)
{
	struct {
		uint32_t object, flags, answer;
	} question = {.object = call->handle};
	struct rm_control control = {.client = call->client,
				     .object = call->client,
				     .command = GET_ADDRESS_SPACE,
				     .parameters = (uintptr_t)&question,
				     .size = sizeof(question)};

	const uint64_t known = control_fds[call->client % LENGTH(control_fds)];

	if (known >> 32 == call->client)
		fd = (int)(uint32_t)known;
	if (next_ioctl(fd, _IOWR(RM_TYPE, RM_CONTROL, control), &control) != 0 || control.status)
		return NULL;
	if (question.answer == 1)
		return "system memory";
	return question.answer == 2 ? "video memory" : NULL;
}

/* These attributes make the core's table of buffers. */
static void add_effect(struct span *span, int fd, const struct rm_call *call)
{
	const char *where = call->effect == RM_MAKES_BUFFER ? ask_where(fd, call) : NULL;

	if (call->effect == RM_MAKES_BUFFER)
		add_text(span, "buffer", "made");
	else if (call->effect == RM_FREES)
		add_text(span, "buffer", "freed");
	else if (call->effect == RM_REGISTERS)
		add_text(span, "buffer", "gpudirect");
	if (where)
		add_text(span, "memory", where);
}

static uint32_t status_of(int error, uint32_t status)
{
	char number[24];

	if (error)
		return recorder->text(strerrorname_np(error) ? strerrorname_np(error) : "errno");
	if (!status)
		return 0;
	snprintf(number, sizeof(number), "NV_ERR 0x%x", status);
	return recorder->text(rm_status_name(status) ? rm_status_name(status) : number);
}

static void record(struct span *span, int fd, uint32_t request, const void *argument, int error)
{

	struct rm_call call;

	rm_decode(&call, _IOC_NR(request), error ? NULL : argument, _IOC_SIZE(request));
	if (call.decoded && _IOC_NR(request) == RM_CONTROL && !call.status)
		control_fds[call.client % LENGTH(control_fds)] =
			(uint64_t)call.client << 32 | (uint32_t)fd;

	/* A label has one role, and a request that failed has no bytes to tell it by. */
	const bool allocates = strstr(call.name, "alloc") || strcmp(call.name, "map") == 0;

	span->entry.label =
		recorder->call_label(BACKEND, CATEGORY_DRIVER, call.name,
				     allocates ? GPUPROF_ROLE_ALLOCATION : GPUPROF_ROLE_CALL);
	span->entry.status = status_of(error, call.status);
	span->entry.bytes = call.bytes;
	span->entry.attributes = span->attributes;
	add_handle(span, "client", call.client);
	add_handle(span, "parent", call.parent);
	add_handle(span, "handle", call.handle);
	add_effect(span, fd, &call);
	if (!call.decoded)
		span->attributes[span->entry.attribute_count++] = (struct gpuprof_entry_attribute){
			recorder->text("undecoded_size"), GPUPROF_ATTRIBUTE_UINT,
			_IOC_SIZE(request)};
	recorder->write(&span->entry);
}

static bool is_traced(uint32_t request)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const int saved = errno;

	if (_IOC_TYPE(request) != RM_TYPE || _IOC_NR(request) < FIRST_NUMBER ||
	    _IOC_DIR(request) != (_IOC_READ | _IOC_WRITE))
		return false;
	pthread_once(&once, attach);
	errno = saved;
	return recorder && recorder->recording();
}

GPUPROF_EXPORT int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;

	va_start(arguments, request);
	void *argument = va_arg(arguments, void *);
	va_end(arguments);
	if (!next_ioctl)
		next_ioctl = dlsym(RTLD_NEXT, "ioctl");
	if (!is_traced((uint32_t)request))
		return next_ioctl(fd, request, argument);

	struct span span = {.entry = {.size = sizeof(span.entry),
				      .kind = GPUPROF_SPAN,
				      .correlation = recorder->current_call(),
				      .range = recorder->current_range(),
				      .start_ns = clock_ns()}};
	const int result = next_ioctl(fd, request, argument), error = errno;

	span.entry.duration_ns = clock_ns() - span.entry.start_ns;
	record(&span, fd, (uint32_t)request, argument, result < 0 ? error : 0);
	errno = error;
	return result;
}
