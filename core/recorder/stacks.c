/* Gives ids to stacks and their locations. A backend takes the stacks; see provide_stacks. */
#include "recorder/internal.h"

#include <errno.h>
#include <string.h>

/* Enough for an id, and the space after it. */
#define DIGITS 11

static _Atomic gpuprof_stack_fn provider;
static void (*_Atomic gap_listener)(bool begins);

void stacks_provide(gpuprof_stack_fn take)
{
	provider = take;
}

void stacks_listen_for_gaps(void (*noted)(bool begins))
{
	gap_listener = noted;
}

void stacks_note_gap(bool begins)
{
	void (*const noted)(bool begins) = gap_listener;
	const int saved = errno;

	if (noted)
		noted(begins);
	errno = saved;
}

const void *stacks_this_thread(void)
{
	return thread_get();
}

NOINLINE static uint32_t take_with(gpuprof_stack_fn take)
{
	struct thread *thread = current_thread;
	const void *principal = NULL;

	if (!thread || !thread->call)
		return 0;

	const int saved = errno;

	thread->stack = take(&principal);
	thread->principal = principal;
	errno = saved;
	return thread->stack;
}

uint32_t stacks_take(void)
{
	const gpuprof_stack_fn take = provider;

	return take ? take_with(take) : 0;
}

/* Writes backwards from `end`, and returns the start. snprintf takes too much of a small stack. */
static char *put_hex(char *end, uint64_t number)
{
	do
		*--end = "0123456789abcdef"[number % 16];
	while (number /= 16);
	return end;
}

uint32_t stacks_define_location(const struct gpuprof_location *location)
{
	char offset[17] = "";

	if (location->flags & GPUPROF_LOCATION_SCRIPT)
		return dictionary_intern(DEFINE_LINE, location->line,
					 (const char *const[DEFINITION_STRINGS]){location->function,
										 location->file});
	return dictionary_intern(
		DEFINE_ADDRESS, 0,
		(const char *const[DEFINITION_STRINGS]){put_hex(offset + 16, location->offset),
							location->module, location->build_id});
}

uint32_t stacks_define(const uint32_t *locations, size_t count)
{
	const int saved = errno;
	const size_t size = MIN(count, SPOOL_MAX_FRAMES) * DIGITS + 1;
	char *text = count ? calloc(size, 1) : NULL;
	uint32_t id = 0;

	if (text) {
		char *first = text + size - 1;

		for (size_t i = MIN(count, SPOOL_MAX_FRAMES); i-- > 0;) {
			*--first = ' ';
			first = put_hex(first, locations[i]);
		}
		id = dictionary_intern(DEFINE_STACK, 0,
				       (const char *const[DEFINITION_STRINGS]){first});
	}
	free(text);
	errno = saved;
	return id;
}
