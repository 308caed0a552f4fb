/* Records 100 ms of a thread's calls and samples, with known times: scene [waits] */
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

static void sample(const char *state, uint32_t line, int64_t start_ns, int64_t duration_ns,
		   int64_t weight_ns)
{
	recorder->write(&(struct gpuprof_entry){
		sizeof(struct gpuprof_entry), GPUPROF_SAMPLE,
		.label = recorder->label("scene", "sample", state),
		.start_ns = origin_ns + start_ns, .duration_ns = duration_ns,
		.value = (double)weight_ns, .stack = stack_at(line)});
}

/*
 * It feeds two devices, with so many samples that old ones have to be merged. Lines 1 and 2 share
 * the first half. Lines 3 and 4 share the second, by 3 to 1.
 */
static void two_devices(void)
{
	run_on("busy", 0, 50 * MS);
	run_on("lazy", 0, 10 * MS);
	for (int64_t i = 0; i < 100 * MS / SAMPLE_NS; i++) {
		const uint32_t line = i < 50 * MS / SAMPLE_NS ? 1 + (i % 2 == 0) : 3 + (i % 4 == 0);

		sample("computing", line, i * SAMPLE_NS, 0, SAMPLE_NS);
	}
	run_on("busy", 100 * MS, MS);
	run_on("lazy", 100 * MS, MS);
}

/*
 * In each millisecond, line 1 waits for a kernel of 0.8 ms, and line 2 then computes. Of five looks
 * at the thread, four in a row find it waiting, and so make one sample.
 */
static void short_waits(void)
{
	for (int64_t ns = 0; ns < 100 * MS; ns += MS) {
		run_on("device", ns, 8 * MS / 10);
		recorder->write(
			&(struct gpuprof_entry){sizeof(struct gpuprof_entry), GPUPROF_SPAN,
						.label = recorder->label("scene", "api", "wait"),
						.start_ns = origin_ns + ns + 1,
						.duration_ns = 8 * MS / 10, .stack = stack_at(1)});
		if (ns % (5 * MS) == 0)
			sample("waiting for a lock", 1, ns + MS / 2, 3 * MS, 4 * MS);
		if (ns % (5 * MS) == 4 * MS)
			sample("computing", 2, ns + 9 * MS / 10, 0, MS);
	}
	run_on("device", 100 * MS, MS);
}

int main(int argc, char **argv)
{
	struct timespec now;

	recorder = gpuprof_recorder_attach();
	clock_gettime(CLOCK_MONOTONIC, &now);
	origin_ns = now.tv_sec * 1000 * MS + now.tv_nsec;
	if (argc > 1)
		short_waits();
	else
		two_devices();
	return usleep(110000);
}
