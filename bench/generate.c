/*
 * generate [-n EVENTS] [-k NAMES] [-t THREADS] [-r RANK] [-m] [-s] CAPTURE
 *
 * Writes the capture of a made-up training loop, the same for the same arguments. Each thread has
 * a queue, and repeats a step: a copy in, 24 launches, a copy out, and a wait. A call and a command
 * are an event each. -m marks the step and its two halves; their edges count as events.
 * -s gives each launch, copy and wait a line of its own under a few shared frames, and adds a
 * sample of the thread for each millisecond, as a run with stacks has them.
 */
#include "capture/format/catalog.h"
#include "capture/format/facts.h"
#include "capture/write/writer.h"
#include "guest/clock.h"
#include "pipeline/range_index.h"
#include "spool/layout.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define LAUNCHES 24
#define CHUNK_RECORDS 5000 /* as many as fill a spool chunk */
#define SHARED_FRAMES 8
#define LINES (LAUNCHES + 3) /* one for each call of a step */
#define START_NS (1000 * NS_PER_S)

struct lane {
	const struct gpuprof_track *thread, *queue;
	int64_t host_ns, device_ns;
	int64_t sampled_ns;
	uint64_t range, line;
	VEC(struct gpuprof_record) chunk;
};

struct run {
	uint64_t events, names, threads, rank;
	bool marks, ranked, stacks;
	uint64_t written, steps, seed, correlations, ranges, chunks;
	struct catalog catalog;
	VEC(const struct gpuprof_label *) kernels;
	VEC(struct gpuprof_record) samples;
	struct writer *writer;
};

static int64_t jittered(struct run *run, int64_t ns)
{
	run->seed = run->seed * 6364136223846793005U + 1442695040888963407U;
	return ns + (int64_t)(run->seed >> 33) % (ns / 8 + 1);
}

static void flush(struct run *run, struct lane *lane)
{
	const struct block_header origin = {.process = 1, .pid = 100, .sequence = ++run->chunks};

	writer_records(run->writer, &origin, lane->chunk.at, lane->chunk.count);
	lane->chunk.count = 0;
}

static void add(struct run *run, struct lane *lane, struct gpuprof_record record)
{
	*vec_add(&lane->chunk) = record;
	run->written++;
	if (lane->chunk.count == CHUNK_RECORDS)
		flush(run, lane);
}

/* The stack of a line has the number after that of its location. */
static uint64_t stack_of(uint64_t line)
{
	return SHARED_FRAMES + 2 * line + 2;
}

static void write_stacks(struct run *run, uint32_t process)
{
	byte_vec facts = {0};

	for (unsigned i = 1; i <= SHARED_FRAMES; i++) {
		facts_add(&facts, "frame", "%x 3 %u 0", i, 10 * i);
		facts_add(&facts, "function", "caller_%u", i);
		facts_add(&facts, "file", "/made-up/train.py");
	}
	for (uint64_t line = 0; line < LINES; line++) {
		facts_add(&facts, "frame", "%" PRIx64 " 3 %" PRIu64 " 0", stack_of(line) - 1,
			  line + 1);
		facts_add(&facts, "function", "step");
		facts_add(&facts, "file", "/made-up/model.py");
		facts_add(&facts, "stack", "%" PRIx64 " %" PRIx64 " 8 7 6 5 4 3 2 1",
			  stack_of(line), stack_of(line) - 1);
	}
	writer_facts(run->writer,
		     &(struct block_header){.type = BLOCK_STACKS,
					    .process = process,
					    .pid = 99 + (int32_t)process},
		     &facts);
	vec_free(&facts);
}

static void flush_samples(struct run *run)
{
	const struct block_header origin = {.process = 2, .pid = 101, .sequence = ++run->chunks};

	writer_records(run->writer, &origin, run->samples.at, run->samples.count);
	run->samples.count = 0;
}

/* They are a sampler's, and count as no events. */
static void sample(struct run *run, struct lane *lane)
{
	for (; lane->sampled_ns < lane->host_ns; lane->sampled_ns += NS_PER_MS) {
		struct gpuprof_record *record = vec_add(&run->samples);

		*record = (struct gpuprof_record){
			.kind = GPUPROF_SAMPLE,
			.label = catalog_label(&run->catalog, "computing", "sample", "stacks", ""),
			.track = lane->thread,
			.start_ns = lane->sampled_ns,
			.value = NS_PER_MS,
		};
		set_stack_number(record, stack_of(lane->line));
		if (run->samples.count == CHUNK_RECORDS)
			flush_samples(run);
	}
}

static struct gpuprof_record call(struct run *run, struct lane *lane, const char *name, int64_t ns)
{
	struct gpuprof_record record = {
		.kind = GPUPROF_SPAN,
		.label = catalog_label(&run->catalog, name, GPUPROF_CATEGORY_API, "opencl", ""),
		.track = lane->thread,
		.start_ns = lane->host_ns + jittered(run, 300),
		.duration_ns = ns,
		.range = lane->range,
	};

	lane->host_ns = record.start_ns + ns;
	if (run->stacks) {
		set_stack_number(&record, stack_of(lane->line));
		sample(run, lane);
		lane->line = (lane->line + 1) % LINES;
	}
	return record;
}

static void enqueue(struct run *run, struct lane *lane, const char *function,
		    const struct gpuprof_label *label, int64_t ns, uint64_t bytes)
{
	static const struct gpuprof_attribute sizes[] = {
		{"global_x", GPUPROF_ATTRIBUTE_UINT, {1 << 20}},
		{"local_x", GPUPROF_ATTRIBUTE_UINT, {256}}};
	struct gpuprof_record record = call(run, lane, function, jittered(run, 3000));

	record.correlation = ++run->correlations;
	add(run, lane, record);
	record.flags = GPUPROF_QUEUED;
	record.label = label;
	record.track = lane->queue;
	record.bytes = bytes;
	record.attributes = sizes;
	record.attribute_count = bytes ? 0 : LENGTH(sizes);
	record.queued_ns = record.start_ns + jittered(run, 400);
	record.submit_ns = record.queued_ns + jittered(run, 1200);
	record.start_ns = MAX(record.submit_ns, lane->device_ns) + jittered(run, 900);
	record.duration_ns = jittered(run, ns);
	lane->device_ns = record.start_ns + record.duration_ns;
	add(run, lane, record);
}

static void copy(struct run *run, struct lane *lane, const char *function, const char *category)
{
	enqueue(run, lane, function, catalog_label(&run->catalog, function, category, "opencl", ""),
		40000, 1 << 20);
}

/* Writes an edge of the lane's current range. */
static void mark(struct run *run, struct lane *lane, uint16_t kind, const char *name,
		 uint64_t outer)
{
	if (!run->marks)
		return;
	if (kind == RECORD_RANGE_BEGIN)
		lane->range = ++run->ranges;
	add(run, lane,
	    (struct gpuprof_record){
		    .kind = kind,
		    .label = catalog_label(&run->catalog, name, GPUPROF_CATEGORY_HOST, "marks", ""),
		    .track = lane->thread,
		    .start_ns = lane->host_ns += jittered(run, 40),
		    .range = lane->range,
		    .correlation = outer,
	    });
	if (kind == RECORD_RANGE_END)
		lane->range = outer;
}

static void half_step(struct run *run, struct lane *lane, const char *name, uint64_t first)
{
	const uint64_t outer = lane->range;

	mark(run, lane, RECORD_RANGE_BEGIN, name, outer);
	for (uint64_t i = first; i < first + LAUNCHES / 2; i++)
		enqueue(run, lane, "clEnqueueNDRangeKernel",
			run->kernels.at[(run->steps * LAUNCHES + i) % run->names],
			2000 + (int64_t)(i * 7 % LAUNCHES) * 1500, 0);
	mark(run, lane, RECORD_RANGE_END, name, outer);
}

static void step(struct run *run, struct lane *lane)
{
	mark(run, lane, RECORD_RANGE_BEGIN, "step", 0);
	copy(run, lane, "clEnqueueWriteBuffer", GPUPROF_CATEGORY_H2D);
	half_step(run, lane, "forward", 0);
	half_step(run, lane, "backward", LAUNCHES / 2);
	copy(run, lane, "clEnqueueReadBuffer", GPUPROF_CATEGORY_D2H);
	add(run, lane, call(run, lane, "clFinish", lane->device_ns - lane->host_ns + 5000));
	mark(run, lane, RECORD_RANGE_END, "step", 0);
	lane->host_ns += jittered(run, 100000);
	run->steps++;
}

/* Returns the end of the run. */
static int64_t write_records(struct run *run)
{
	const struct gpuprof_device *device = catalog_device(&run->catalog, "", "0", "Made-up GPU");
	struct lane *lanes = xcalloc(run->threads, sizeof(*lanes));
	int64_t end_ns = START_NS;
	char name[64];

	for (uint64_t i = 0; i < run->names; i++) {
		snprintf(name, sizeof(name), "layer_%" PRIu64 "_kernel", i);
		*vec_add(&run->kernels) =
			catalog_label(&run->catalog, name, GPUPROF_CATEGORY_KERNEL, "opencl", "");
	}
	for (uint64_t i = 0; i < run->threads; i++) {
		snprintf(name, sizeof(name), "thread %" PRIu64, 100 + i);
		lanes[i].thread = catalog_track(&run->catalog, NULL, NULL, 100 + (int32_t)i, name);
		snprintf(name, sizeof(name), "queue %" PRIu64, i);
		lanes[i].queue = catalog_track(&run->catalog, NULL, device, 0, name);
		lanes[i].host_ns = lanes[i].sampled_ns = START_NS;
	}
	for (uint64_t i = 0; run->written < run->events; i = i + 1 < run->threads ? i + 1 : 0)
		step(run, &lanes[i]);
	for (uint64_t i = 0; i < run->threads; i++) {
		flush(run, &lanes[i]);
		vec_free(&lanes[i].chunk);
		end_ns = MAX(end_ns, lanes[i].host_ns);
	}
	if (run->stacks)
		flush_samples(run);
	vec_free(&run->samples);
	free(lanes);
	return end_ns;
}

/* Eight ranks share a host. */
static void write_capture(struct run *run)
{
	byte_vec facts = {0}, process = {0};

	facts_add(&facts, "id", "%016" PRIx64, run->rank + 1);
	facts_add(&facts, "host", "node%" PRIu64, run->rank / 8);
	facts_add(&facts, "boot", "%" PRIu64, run->rank / 8);
	if (run->ranked)
		facts_add(&facts, "rank", "%" PRIu64, run->rank);
	facts_add(&facts, "argument", "made-up");
	facts_add(&facts, "start_ns", "%" PRId64, START_NS);
	facts_add(&facts, "wall_clock_error_ns", "%" PRIu64, 1000000 + run->rank);
	facts_add(&facts, "wall_clock_ns", "%" PRId64, 1700000000 * NS_PER_S);
	writer_facts(run->writer, &(struct block_header){.type = BLOCK_RUN}, &facts);
	for (uint32_t number = 1; run->stacks && number <= 2; number++)
		write_stacks(run, number);
	facts_add(&facts, "end_ns", "%" PRId64, write_records(run));
	facts_add(&facts, "exit_code", "0");
	facts_add(&process, "argument", "made-up");
	facts_add(&process, "ending", "exit");
	writer_facts(run->writer,
		     &(struct block_header){.type = BLOCK_PROCESS, .process = 1, .pid = 100},
		     &process);
	writer_facts(run->writer, &(struct block_header){.type = BLOCK_END}, &facts);
	vec_free(&facts);
	vec_free(&process);
}

int main(int argc, char **argv)
{
	struct run run = {.events = 1000000, .names = LAUNCHES, .threads = 1};
	bool wrong = false;

	for (int letter; (letter = getopt(argc, argv, "n:k:t:r:ms")) != -1;) {
		uint64_t *number = letter == 'n'   ? &run.events
				   : letter == 'k' ? &run.names
				   : letter == 't' ? &run.threads
				   : letter == 'r' ? &run.rank
						   : NULL;

		if (number)
			*number = (uint64_t)strtod(optarg, NULL);
		run.marks |= letter == 'm';
		run.stacks |= letter == 's';
		run.ranked |= letter == 'r';
		wrong |= letter == '?';
	}
	if (wrong || optind != argc - 1 || !run.names || !run.threads)
		errx(2, "usage: generate [-n EVENTS] [-k NAMES] [-t THREADS] [-r RANK] [-m] [-s] "
			"CAPTURE");

	const int fd = open(argv[optind], O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	if (fd < 0)
		err(1, "%s", argv[optind]);
	run.seed = run.rank;
	run.writer = writer_new(fd);
	write_capture(&run);
	if (writer_status(run.writer))
		errx(1, "%s: %s", argv[optind], strerror(-writer_status(run.writer)));
	writer_free(run.writer);
	catalog_free(&run.catalog);
	vec_free(&run.kernels);
	range_index_save(argv[optind], 0);
	return close(fd) != 0;
}
