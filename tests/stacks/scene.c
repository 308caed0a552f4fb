/*
 * Records 100 ms in which one thread feeds two devices, with so many samples that old ones have to
 * be merged. Lines 1 and 2 share the first half. Lines 3 and 4 share the second, by 3 to 1.
 */
#include <gpuprof/recorder.h>
#include <time.h>
#include <unistd.h>

#define MS INT64_C(1000000)
#define SAMPLE_NS 2500

static const struct gpuprof_recorder *recorder;
static int64_t origin_ns;

static uint32_t stack_at(uint32_t line)
{
	const uint32_t location = recorder->location(&(struct gpuprof_location){
		sizeof(struct gpuprof_location), .flags = GPUPROF_LOCATION_SCRIPT, .line = line,
		.function = "main", .file = "scene.py"});

	return recorder->stack(&location, 1);
}

static void run_on(const char *device, int64_t start_ns, int64_t duration_ns)
{
	struct gpuprof_entry entry = {sizeof(entry),
				      GPUPROF_SPAN,
				      .label = recorder->label("scene", "api", "launch"),
				      .start_ns = origin_ns + start_ns,
				      .correlation = recorder->new_correlation(),
				      .stack = stack_at(9)};

	recorder->write(&entry);
	entry.label = recorder->label("scene", "kernel", "work");
	entry.track = recorder->track(recorder->device(device, device), "queue");
	entry.start_ns++;
	entry.duration_ns = duration_ns;
	recorder->write(&entry);
}

int main(void)
{
	struct timespec now;

	recorder = gpuprof_recorder_attach();
	clock_gettime(CLOCK_MONOTONIC, &now);
	origin_ns = now.tv_sec * 1000 * MS + now.tv_nsec;
	run_on("busy", 0, 50 * MS);
	run_on("lazy", 0, 10 * MS);
	for (int64_t i = 0; i < 100 * MS / SAMPLE_NS; i++) {
		const uint32_t line = i < 50 * MS / SAMPLE_NS ? 1 + (i % 2 == 0) : 3 + (i % 4 == 0);

		recorder->write(&(struct gpuprof_entry){
			sizeof(struct gpuprof_entry), GPUPROF_SAMPLE,
			.label = recorder->label("scene", "sample", "computing"),
			.start_ns = origin_ns + i * SAMPLE_NS, .value = SAMPLE_NS,
			.stack = stack_at(line)});
	}
	run_on("busy", 100 * MS, MS);
	run_on("lazy", 100 * MS, MS);
	return usleep(110000);
}
