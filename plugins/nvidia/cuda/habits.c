/*
 * What the program's calls say about detaching CUPTI. Detaching and attaching each wait until the
 * card is idle, and hold up other threads' calls meanwhile. That is harmless while all kernels go
 * to one stream and wait for nothing outside it. With a graph, it has hung a program.
 */
#include "call_kinds.h"
#include "probe.h"

#include <strings.h>

/* As cuptiGetVersion counts. Older ones have not been tried. */
#define OLDEST_VERSION 130000
#define LEAST_COMMANDS 500
#define LONGEST_COUNT_NS NS_PER_S

static _Atomic bool forbidden;
static _Atomic uint64_t untraced_commands, first_stream;
static _Atomic uint32_t calls_in_progress;
/* These need the attachment's lock. */
static struct work_clock counted_until;
static int64_t counted_ns;
static uint64_t counted_before;
static double commands_per_ns;

void habits_start(uint32_t version)
{
	const char *detach = recorder->option(BACKEND, "detach");

	if (version < OLDEST_VERSION || (detach && strcasecmp(detach, "no") == 0))
		forbidden = true;
	habits_begin_count();
}

void habits_forbid_detaching(void)
{
	if (!forbidden)
		forbidden = true;
}

/* Each thread may have a default stream of its own, and each context has. */
static uint64_t stream_of(uint16_t kind, const CUpti_CallbackData *data)
{
	static THREAD_LOCAL char this_thread;
	CUstream stream =
		kind & CALL_CONFIGURED
			? ((const cuLaunchKernelEx_params *)data->functionParams)->config->hStream
			: ((const cuLaunchKernel_params *)data->functionParams)->hStream;

	if (stream == CU_STREAM_PER_THREAD || (!stream && kind & CALL_PER_THREAD))
		return (uintptr_t)&this_thread;
	return stream && stream != CU_STREAM_LEGACY ? (uintptr_t)stream
						    : 1 + (uintptr_t)data->context;
}

void habits_note_launch(uint16_t kind, const CUpti_CallbackData *data)
{
	if (forbidden)
		return;
	if (!(kind & CALL_PLAIN_LAUNCH) || !data->functionParams ||
	    (kind & CALL_CONFIGURED &&
	     !((const cuLaunchKernelEx_params *)data->functionParams)->config)) {
		forbidden = true;
		return;
	}

	const uint64_t stream = stream_of(kind, data);
	uint64_t first = first_stream;

	if (first != stream &&
	    (first || !atomic_compare_exchange_strong(&first_stream, &first, stream)))
		forbidden = true;
}

void habits_note_command(bool timed, int64_t graph_ns, uint64_t key)
{
	const int64_t cost_ns = (timed ? costs_of_command() : costs_of_untraced()) + graph_ns;

	if (!timed)
		atomic_fetch_add_explicit(&untraced_commands, 1, memory_order_relaxed);
	if (!timed && (stretches_trace(&stretches) || attachment_is_aside() || recorder->paused()))
		return;
	recorder->spend(cost_ns, timed);
	if (stretches.share)
		stretches_count(&stretches, key, cost_ns);
}

void habits_note_timed_call(bool begins)
{
	calls_in_progress += begins ? 1 : UINT32_MAX;
}

bool habits_allow_detaching(void)
{
	return !forbidden && !calls_in_progress;
}

void habits_begin_count(void)
{
	counted_until = work_clock_start(clock_ns());
	counted_ns = 0;
	counted_before = untraced_commands;
	commands_per_ns = 0;
}

double habits_idle_cost(void)
{
	const uint64_t commands = untraced_commands - counted_before;

	counted_ns += work_clock_advance(&counted_until, clock_ns());

	const double rate = commands < LEAST_COMMANDS ? 0 : (double)commands / (double)counted_ns;

	if (counted_ns >= LONGEST_COUNT_NS)
		habits_begin_count();
	commands_per_ns = rate;
	return rate * (double)costs_of_untraced();
}

double habits_commands_per_ns(void)
{
	return commands_per_ns;
}
