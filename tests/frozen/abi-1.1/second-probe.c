/* Uses what ABI 1.1 added to the recorder, and calls that only their names show to wait. Frozen. */
#include <gpuprof/recorder.h>
#include <time.h>

static const struct gpuprof_recorder *recorder;

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void put(struct gpuprof_entry entry, const char *category, const char *name)
{
	entry.size = sizeof(entry);
	entry.label = entry.kind == GPUPROF_COUNTER ? recorder->counter_label("second", name, "%")
						    : recorder->label("second", category, name);
	recorder->write(&entry);
}

__attribute__((constructor)) static void start(void)
{
	recorder = gpuprof_recorder_attach();
	if (!recorder || !GPUPROF_HAS(recorder, spend))
		return;

	const uint32_t queue = recorder->track(recorder->device("card0", "Second card"), "queue");
	const int64_t t = now_ns();
	const uint16_t span = GPUPROF_SPAN, picked = recorder->budget() ? GPUPROF_ESTIMATE : 0;

	put((struct gpuprof_entry){.kind = span, .start_ns = t, .duration_ns = 500}, "api",
	    "xBuildProgram");
	put((struct gpuprof_entry){.kind = span,
				   .flags = picked,
				   .value = picked,
				   .track = queue,
				   .start_ns = t + 1000,
				   .duration_ns = 1000},
	    "kernel", "work");
	put((struct gpuprof_entry){.kind = GPUPROF_COUNTER,
				   .flags = GPUPROF_JOINED,
				   .value = 50,
				   .track = queue,
				   .start_ns = t + 1100,
				   .duration_ns = 100},
	    NULL, "lit");
	put((struct gpuprof_entry){.kind = span, .start_ns = t + 1200, .duration_ns = 900}, "api",
	    "xFinish");
	if (picked)
		put((struct gpuprof_entry){.kind = span,
					   .flags = picked | GPUPROF_UNTIMED,
					   .track = queue,
					   .start_ns = t + 3000},
		    "kernel", "work");
	recorder->warn("the budget is %g", recorder->budget());
	recorder->spend(5000000, true);
	while (now_ns() < t + 4000)
		;
}
