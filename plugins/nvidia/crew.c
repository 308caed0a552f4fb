#include "crew.h"

#include <errno.h>
#include <gpuprof/recorder.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct crew {
	const struct gpuprof_sampling *real;
	pthread_mutex_t lock;
	pthread_cond_t settled;
	size_t setting_up, running;
};

struct member {
	struct gpuprof_sampling sampling;
	struct own_host host;
	struct crew *crew;
	const struct source *source;
	pthread_t thread;
	bool has_thread;
	_Atomic bool ready;
	int status;
};

static const struct gpuprof_host *real_host(const struct gpuprof_host *host)
{
	return ((const struct own_host *)host)->real;
}

static const char *own_text(const struct gpuprof_host *host, const char *option)
{
	return real_host(host)->text(real_host(host), option);
}

static int64_t own_number(const struct gpuprof_host *host, const char *option)
{
	return real_host(host)->number(real_host(host), option);
}

static const char *own_origin(const struct gpuprof_host *host, const char *option)
{
	return real_host(host)->origin(real_host(host), option);
}

GPUPROF_PRINTF(3, 4)
static int own_fail(const struct gpuprof_host *host, int error, const char *format, ...)
{
	struct own_host *own = (struct own_host *)host;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(own->failure, sizeof(own->failure), format, arguments);
	va_end(arguments);
	return error ? -abs(error) : -1;
}

GPUPROF_PRINTF(2, 3) static void own_warn(const struct gpuprof_host *host, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	real_host(host)->warn(real_host(host), "%s", text);
}

const struct gpuprof_host *own_host_init(struct own_host *host, const struct gpuprof_host *real)
{
	*host = (struct own_host){
		.public = {.size = sizeof(host->public),
			   .abi_major = real->abi_major,
			   .abi_minor = real->abi_minor,
			   .folder = real->folder,
			   .text = own_text,
			   .number = own_number,
			   .origin = own_origin,
			   .fail = own_fail,
			   .warn = own_warn},
		.real = real,
	};
	return &host->public;
}

const char *own_host_failure(const struct own_host *host, int status)
{
	return *host->failure ? host->failure : strerror(abs(status));
}

/* The core lets the program go at the first wait, so none waits before all have set up. */
static void settle(struct member *member, bool running)
{
	struct crew *crew = member->crew;

	pthread_mutex_lock(&crew->lock);
	if (!member->ready) {
		crew->setting_up--;
		crew->running += running;
		member->ready = running;
	}
	pthread_cond_broadcast(&crew->settled);
	while (running && crew->setting_up)
		pthread_cond_wait(&crew->settled, &crew->lock);
	pthread_mutex_unlock(&crew->lock);
}

static bool member_wait(const struct gpuprof_sampling *sampling, int64_t ns)
{
	struct member *member = (struct member *)sampling;

	settle(member, true);
	return member->crew->real->wait(member->crew->real, ns);
}

static void *work(void *context)
{
	struct member *member = context;

	member->status = member->source->sample(&member->host.public, &member->sampling);
	settle(member, false);
	return NULL;
}

static void enlist(struct member *member, const struct gpuprof_host *host)
{
	const struct gpuprof_sampling *real = member->crew->real;

	member->sampling = (struct gpuprof_sampling){.size = sizeof(member->sampling),
						     .pid = real->pid,
						     .recorder = real->recorder,
						     .wait = member_wait};
	own_host_init(&member->host, host);

	const int error = pthread_create(&member->thread, NULL, work, member);

	member->has_thread = !error;
	if (error) {
		member->status = -error;
		settle(member, false);
	}
}

int crew_sample(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling,
		const struct source *const *sources, size_t count)
{
	struct crew crew = {sampling, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, count,
			    0};
	struct member *members = calloc(count + 1, sizeof(*members));
	int status = 0;

	if (!members)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		members[i].crew = &crew;
		members[i].source = sources[i];
		enlist(&members[i], host);
	}
	for (struct member *member = members; member < members + count; member++) {
		if (member->has_thread)
			pthread_join(member->thread, NULL);
	}
	for (const struct member *member = members; member < members + count; member++) {
		const char *cause = own_host_failure(&member->host, member->status);

		if (member->status && member->source->on_request && !crew.running && !status)
			status = host->fail(host, member->status, "%s", cause);
		else if (member->status)
			sampling->recorder->warn("NVIDIA %s %s: %s", member->source->name,
						 member->ready ? "stopped" : "cannot run", cause);
	}
	free(members);
	return status;
}
