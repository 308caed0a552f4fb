/* Recognises autograd's threads by their name, and their principal by its innermost frame. */
#include "autograd.h"

#include <sys/prctl.h>

#define THREAD_PREFIX "pt_autograd"

bool autograd_is_this_thread(void)
{
	char name[16] = "";

	prctl(PR_GET_NAME, name);
	return strncmp(name, THREAD_PREFIX, strlen(THREAD_PREFIX)) == 0;
}

/* Is that thread state's innermost frame the call that waits for a backward pass? */
static bool autograd_is_awaited_by(const struct python_reader *reader, uint64_t thread)
{
	const struct python_line *line = reader->scratch;
	struct python_frame frame;

	return python_walk(reader, thread, &frame, 1) && python_describe(reader, &frame) &&
	       strcmp(line->function, "_engine_run_backward") == 0 &&
	       strstr(line->file, "torch/autograd/");
}

uint64_t autograd_principal(const struct python_reader *reader)
{
	uint64_t thread = python_first_thread(reader), found = 0;

	for (size_t i = 0; thread && i < PYTHON_MOST_THREADS; i++) {
		if (autograd_is_awaited_by(reader, thread)) {
			if (found)
				return 0;
			found = thread;
		}
		thread = python_next_thread(reader, thread);
	}
	return found;
}
