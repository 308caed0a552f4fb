/*
 * late ROUNDS DELAY_MS NAME...
 *
 * Acts as a probe that reports its commands late. Each round takes 5 ms, and is a range "round"
 * with a kernel of 3 ms for each NAME. Those are reported DELAY_MS after they ran, and the last at
 * exit. After the rounds it prints "ready", and waits for a line. If BLOCKS is set, it waits in a
 * call "copy", and afterwards reports a command that took as long.
 */
#include <err.h>
#include <gpuprof/recorder.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define KERNEL_NS 3000000

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void report(const struct gpuprof_recorder *recorder, struct gpuprof_entry entry,
		   char **names)
{
	for (; *names; names++) {
		entry.label = recorder->label("test", GPUPROF_CATEGORY_KERNEL, *names);
		entry.correlation = recorder->new_correlation();
		recorder->write(&entry);
	}
}

static void block(const struct gpuprof_recorder *recorder, uint32_t track)
{
	const uint32_t label = recorder->label("test", GPUPROF_CATEGORY_API, "copy");
	struct gpuprof_entry entry = {.size = sizeof(entry),
				      .kind = GPUPROF_SPAN,
				      .label =
					      recorder->label("test", GPUPROF_CATEGORY_H2D, "copy"),
				      .track = track,
				      .start_ns = now_ns()};
	struct gpuprof_call call;

	if (!recorder->call_begin(&call))
		errx(1, "not recording");
	recorder->announce_call(&call, label);
	getchar();
	entry.duration_ns = now_ns() - entry.start_ns;
	recorder->call_end(&call, label, 0);
	recorder->write(&entry);
}

int main(int argc, char **argv)
{
	const struct gpuprof_recorder *recorder = gpuprof_recorder_attach();

	if (!recorder || argc < 4)
		errx(2, "usage: gpuprof run late ROUNDS DELAY_MS NAME...");

	const size_t rounds = strtoul(argv[1], NULL, 10);
	const int64_t delay_ns = strtoll(argv[2], NULL, 10) * 1000000;
	const uint32_t track = recorder->track(recorder->device("0", "Model"), "queue");
	struct gpuprof_entry *held = calloc(rounds, sizeof(*held));
	size_t reported = 0;

	for (size_t i = 0; held && i < rounds; i++) {
		recorder->range_push(recorder->label("test", GPUPROF_CATEGORY_HOST, "round"));
		held[i] = (struct gpuprof_entry){.size = sizeof(held[i]),
						 .kind = GPUPROF_SPAN,
						 .track = track,
						 .range = recorder->current_range(),
						 .start_ns = now_ns(),
						 .duration_ns = KERNEL_NS};
		usleep(5000);
		recorder->range_pop();
		while (reported <= i && held[reported].start_ns + delay_ns <= now_ns())
			report(recorder, held[reported++], argv + 3);
	}
	puts("ready");
	fflush(stdout);
	if (getenv("BLOCKS"))
		block(recorder, track);
	else
		getchar();
	while (held && reported < rounds)
		report(recorder, held[reported++], argv + 3);
	free(held);
	return 0;
}
