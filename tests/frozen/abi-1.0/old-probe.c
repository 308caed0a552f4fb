/* Calls every function of the recorder and the marks, as ABI 1.0 has them. Frozen. */
#include <gpuprof/mark.h>
#include <gpuprof/recorder.h>

#include <time.h>
#include <unistd.h>

static void launch(const struct gpuprof_recorder *recorder)
{
	const struct gpuprof_entry_attribute size = {recorder->text("size"), GPUPROF_ATTRIBUTE_UINT,
						     64};
	struct gpuprof_entry entry = {.size = sizeof(entry), .kind = GPUPROF_SPAN, .bytes = 512};
	struct gpuprof_call call;
	struct timespec now;

	if (!recorder->call_begin(&call))
		return;
	entry.correlation = recorder->current_call();
	entry.label = recorder->label("old", "api", "oldLaunch");
	recorder->call_end_with(&call, &entry);

	clock_gettime(CLOCK_MONOTONIC, &now);
	entry.label = recorder->label("old", "kernel", "relic");
	entry.track = recorder->track(recorder->device("old0", "Old card"), "queue");
	entry.range = recorder->current_range();
	entry.start_ns = now.tv_sec * 1000000000 + now.tv_nsec;
	entry.duration_ns = 100;
	entry.attributes = &size;
	entry.attribute_count = 1;
	recorder->write(&entry);

	entry.kind = GPUPROF_MESSAGE;
	entry.label = recorder->label("old", "message", "relic");
	entry.track = recorder->thread_track(getpid());
	entry.correlation = recorder->new_correlation();
	entry.text = recorder->option("old", "word");
	recorder->write(&entry);
}

__attribute__((constructor)) static void start(void)
{
	const struct gpuprof_recorder *recorder = gpuprof_recorder_attach();
	struct gpuprof_call call;

	if (!recorder || !recorder->recording())
		return;
	gpuprof_range_push("era");
	recorder->range_push(recorder->label("old", "host", "day"));
	launch(recorder);
	recorder->range_pop();
	gpuprof_counter("age", 1.5);
	gpuprof_range_pop();

	if (recorder->call_begin(&call))
		recorder->call_end(&call, recorder->label("old", "api", "oldFail"),
				   recorder->text("OLD_ERROR"));
	recorder->internal_begin();
	launch(recorder);
	recorder->internal_end();
	gpuprof_pause();
	launch(recorder);
	recorder->set_paused(false);
	recorder->lose("old_age", 1, 2);
	recorder->warn("a warning of ABI %d.%d", GPUPROF_ABI_MAJOR, GPUPROF_ABI_MINOR);
}
