/* The working memory of each thread that takes stacks. A thread that ends leaves it to the next. */
#include "../python/autograd.h"
#include "probe.h"

#include <pthread.h>
#include <stdatomic.h>

static struct caller *_Atomic newest;
static THREAD_LOCAL struct caller *own;
static pthread_key_t exit_key;
static bool has_key;

static void retire(void *state)
{
	struct caller *caller = state;

	free(caller->principal);
	caller->principal = NULL;
	caller->recorder_thread = NULL;
	caller->enrolled = caller->busy = false;
	caller->pthread = 0;
	own = NULL;
}

void callers_start(void)
{
	has_key = pthread_key_create(&exit_key, retire) == 0;
}

static struct caller *claim(void)
{
	struct caller *caller = newest;

	for (uint64_t none = 0; caller; caller = caller->older, none = 0) {
		if (atomic_compare_exchange_strong(&caller->pthread, &none, pthread_self()))
			return caller;
	}
	caller = calloc(1, sizeof(*caller));
	if (!caller)
		return NULL;
	caller->pthread = pthread_self();
	caller->older = newest;
	while (!atomic_compare_exchange_weak(&newest, &caller->older, caller))
		;
	return caller;
}

static struct caller *introduce(void)
{
	if (!own && has_key && (own = claim()))
		pthread_setspecific(exit_key, own);
	if (!own)
		return NULL;
	if (python.runtime && !own->principal && autograd_is_this_thread())
		own->principal = calloc(1, sizeof(*own->principal));
	own->recorder_thread = recorder->this_thread();
	own->enrolled = true;
	enrol(true, own->principal != NULL);
	return own;
}

struct caller *caller_get(void)
{
	return UNLIKELY(!own || !own->enrolled) ? introduce() : own;
}

const void *caller_recorder_thread(uint64_t pthread)
{
	for (const struct caller *caller = newest; caller; caller = caller->older) {
		if (caller->pthread == pthread)
			return caller->recorder_thread;
	}
	return NULL;
}

void callers_after_fork(void)
{
	for (struct caller *caller = newest; caller; caller = caller->older) {
		/* The child may not free memory yet. */
		caller->principal = NULL;
		caller->enrolled = caller->busy = false;
		if (caller != own)
			caller->pthread = 0;
	}
}
