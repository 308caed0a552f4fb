/*
 * Sums 16 signals by the library's merge, and by sorting all their edges with qsort, in turns.
 * Usage: sum [BURSTS [ROUNDS]]
 */
#include <gpuprof/signal.h>
#include <malloc.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define INPUTS 16
#define MOST_ROUNDS 99

/* Both methods hand their bursts to this, so that they can be checked against each other. */
struct result {
	uint64_t bursts;
	double area;
};

struct job {
	struct gpuprof_signal signals[INPUTS];
	bool given[INPUTS];
	struct result result;
	size_t heap_before, heap_used;
};

struct edge {
	int64_t time_ns;
	double change;
};

static _Noreturn void fail(const char *why)
{
	fprintf(stderr, "sum: %s\n", why);
	exit(1);
}

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static size_t heap_in_use(void)
{
	const struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

/* Values are quarters, which the running total of the sorted edges adds exactly. */
static void fill(struct job *job, size_t bursts, bool periodic)
{
	unsigned short seed[3] = {1, 2, 3};

	for (int64_t input = 0; input < INPUTS; input++) {
		int64_t time_ns = 61 * input;

		for (size_t i = 0; i < bursts; i++) {
			const int64_t length_ns = periodic ? 400 : 1 + nrand48(seed) % 1000;

			if (gpuprof_signal_append(&job->signals[input], time_ns, length_ns,
						  (double)(1 + nrand48(seed) % 8) / 4) < 0)
				fail("out of memory");
			time_ns += length_ns + (periodic ? 600 : nrand48(seed) % 1000);
		}
	}
}

static size_t give(void *context, size_t input, const struct gpuprof_burst **bursts)
{
	struct job *job = context;
	const size_t count = job->given[input] ? 0 : job->signals[input].count;

	job->given[input] = !job->given[input];
	job->heap_used = heap_in_use() - job->heap_before;
	*bursts = job->signals[input].bursts;
	return count;
}

static int take(void *context, const struct gpuprof_burst *bursts, size_t count)
{
	struct result result = ((struct job *)context)->result;

	for (size_t i = 0; i < count; i++)
		result.area += bursts[i].value * (double)bursts[i].duration_ns;
	result.bursts += count;
	((struct job *)context)->result = result;
	return 0;
}

static void by_merge(struct job *job)
{
	job->heap_before = heap_in_use();
	if (gpuprof_signal_sum_streams(INPUTS, give, take, job) < 0)
		fail("the merge failed");
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static void by_qsort(struct job *job)
{
	struct edge *edges = calloc(job->signals[0].count * 2 * INPUTS, sizeof(*edges));
	size_t count = 0;
	double total = 0;

	if (!edges)
		fail("out of memory");
	for (size_t input = 0; input < INPUTS; input++) {
		for (size_t i = 0; i < job->signals[input].count; i++) {
			const struct gpuprof_burst *burst = &job->signals[input].bursts[i];

			edges[count++] = (struct edge){burst->start_ns, burst->value};
			edges[count++] =
				(struct edge){burst->start_ns + burst->duration_ns, -burst->value};
		}
	}
	qsort(edges, count, sizeof(*edges), compare_edges);
	for (size_t i = 0; i + 1 < count; i++) {
		total += edges[i].change;

		const struct gpuprof_burst burst = {edges[i].time_ns,
						    edges[i + 1].time_ns - edges[i].time_ns, total};

		if (burst.duration_ns && total > 0)
			take(job, &burst, 1);
	}
	free(edges);
}

static double timed(void (*method)(struct job *job), struct job *job)
{
	const double start = cpu_seconds();

	job->result = (struct result){0};
	method(job);
	return cpu_seconds() - start;
}

static int compare_reals(const void *left, const void *right)
{
	return (*(const double *)left > *(const double *)right) -
	       (*(const double *)left < *(const double *)right);
}

static void measure(size_t bursts, size_t rounds, bool periodic)
{
	struct job job = {0};
	double ratios[MOST_ROUNDS], fastest = INFINITY;

	fill(&job, bursts, periodic);
	for (size_t round = 0; round < rounds; round++) {
		const double merging = timed(by_merge, &job);
		const struct result merged = job.result;

		ratios[round] = timed(by_qsort, &job) / merging;
		fastest = fmin(fastest, merging);
		if (merged.bursts != job.result.bursts || merged.area != job.result.area)
			fail("the two sums differ");
	}
	qsort(ratios, rounds, sizeof(*ratios), compare_reals);
	printf("%-8s %d x %7zu bursts: %4.1fx as fast as qsort (%.1f to %.1f), "
	       "%.1f ns an edge, %zu bytes of heap\n",
	       periodic ? "periodic" : "random", INPUTS, bursts, ratios[rounds / 2], ratios[0],
	       ratios[rounds - 1], fastest * 1e9 / 2 / INPUTS / (double)bursts, job.heap_used);
	for (size_t input = 0; input < INPUTS; input++)
		gpuprof_signal_free(&job.signals[input]);
}

int main(int argc, char **argv)
{
	const long bursts = argc > 1 ? strtol(argv[1], NULL, 10) : 500000;
	const long rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 5;

	if (bursts < 100 || rounds < 1 || rounds > MOST_ROUNDS)
		fail("usage: sum [BURSTS, from 100 [ROUNDS, up to 99]]");
	measure((size_t)bursts, (size_t)rounds, false);
	measure((size_t)bursts, (size_t)rounds, true);
	measure((size_t)bursts / 100, (size_t)rounds, false);
	return 0;
}
