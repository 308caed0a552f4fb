/*
 * job PREFIX [KEY=VALUE]...: writes PREFIX.RANK.gpuprof for each rank of a made-up training job,
 * whose answers are known. The keys and their defaults are in `settings`; times are in ns.
 *
 * In a step, each rank computes for 1 ms, reduces 1 MiB with the others, and waits for that.
 */
#include "capture/format/catalog.h"
#include "capture/format/facts.h"
#include "capture/write/writer.h"
#include "guest/clock.h"
#include "guest/hash.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define START_UP_NS (100 * NS_PER_MS)
#define COMPUTE_NS NS_PER_MS
#define HANG_NS (5 * NS_PER_S)
#define BLOCK_RECORDS_WANTED 8192

enum {
	RANKS,
	PER_HOST,
	DEVICES,
	STEPS,
	KERNELS,
	GAP,
	TRANSFER,
	JITTER,
	SKEW,
	LATE_RANK,
	LATE,
	EVERY,
	ON_DEVICE,
	OVERLAP,
	GROUP,
	NAMES_ONLY,
	ABSENT_RANK,
	ABSENT_FOR
};

static struct {
	const char *key;
	int64_t value;
} settings[] = {
	[RANKS] = {"ranks", 4},
	[PER_HOST] = {"per_host", 8},
	[DEVICES] = {"devices", 0}, /* on a host; by default one for each rank */
	[STEPS] = {"steps", 40},
	[KERNELS] = {"kernels", 4}, /* in a step */
	[GAP] = {"gap", 100000}, /* the hosts' pause between steps */
	[TRANSFER] = {"transfer", 20000},
	[JITTER] = {"jitter", 0}, /* the most that a rank comes early; it ends a tenth as early */
	[SKEW] = {"skew", 0}, /* the most that a host's wall clock is off */
	[LATE_RANK] = {"late_rank", -1}, /* -2: they take turns */
	[LATE] = {"late", 2000000},
	[EVERY] = {"every", 1}, /* it is late with a chance of one in this many */
	[ON_DEVICE] = {"on_device", 0}, /* it runs a kernel more; otherwise it sleeps */
	[OVERLAP] = {"overlap", 0}, /* a kernel runs beside the collective */
	[GROUP] = {"group", 0}, /* the size of each communicator; by default the job's */
	[NAMES_ONLY] = {"names_only", 0}, /* nothing describes the collectives */
	[ABSENT_RANK] = {"absent_rank", -1}, /* it skips the last collective, and the others hang */
	[ABSENT_FOR] = {"absent_for", HANG_NS}, /* it ends after this */
};

#define SETTING(key) (settings[key].value)

/* Of train.py. Each is also the number of its location, and gives that of its stack. */
enum line {
	LINE_SLEEP = 11,
	LINE_COMPUTE,
	LINE_EXTRA,
	LINE_REDUCE,
	LINE_WAIT,
	LINE_END
};
enum {
	PROGRAM = 1,
	SAMPLER
};

struct rank {
	int64_t number, boot_ns; /* its monotonic clock when the job starts */
	int32_t pid;
	struct writer *writer;
	struct catalog catalog;
	const struct gpuprof_track *thread, *compute, *network;
	VEC(struct gpuprof_record) records[SAMPLER + 1];
	struct gpuprof_attribute attributes[BLOCK_RECORDS_WANTED][4];
	size_t described;
	uint64_t correlation, blocks;
};

static int64_t draw(int64_t below, int64_t a, int64_t b)
{
	return below ? (int64_t)(hash_word(hash_word(hash_word(1, (uint64_t)a), (uint64_t)b), 0) %
				 (uint64_t)below)
		     : 0;
}

static struct gpuprof_record *add(struct rank *rank, const char *category, const char *name,
				  uint32_t role, enum line line, int64_t start_ns,
				  int64_t duration_ns)
{
	const bool sample = strcmp(category, "sample") == 0;
	struct gpuprof_record *record = vec_add(&rank->records[sample ? SAMPLER : PROGRAM]);

	*record = (struct gpuprof_record){
		.kind = sample ? GPUPROF_SAMPLE : GPUPROF_SPAN,
		.label = catalog_give_role(
			catalog_label(&rank->catalog, name, category, "model", ""), role),
		.track = rank->thread,
		.start_ns = rank->boot_ns + start_ns,
		.duration_ns = duration_ns,
		.value = sample ? (double)duration_ns : 0,
		.correlation = sample || role == GPUPROF_ROLE_WAIT ? 0 : rank->correlation,
	};
	set_stack_number(record, LINE_END + line);
	return record;
}

static struct gpuprof_record *launch(struct rank *rank, const char *name, enum line line,
				     int64_t start_ns, int64_t duration_ns)
{
	const bool collective = line == LINE_REDUCE;

	rank->correlation++;
	add(rank, GPUPROF_CATEGORY_API, "launch", GPUPROF_ROLE_CALL, line, start_ns - 900, 500);

	struct gpuprof_record *kernel =
		add(rank, GPUPROF_CATEGORY_KERNEL, name, collective ? GPUPROF_ROLE_COLLECTIVE : 0,
		    line, start_ns, duration_ns);

	kernel->track = collective ? rank->network : rank->compute;
	return kernel;
}

static void describe(struct rank *rank, int64_t step, int64_t start_ns)
{
	const int64_t size = SETTING(GROUP) ? SETTING(GROUP) : SETTING(RANKS);
	struct gpuprof_attribute *attributes = rank->attributes[rank->described++];
	struct gpuprof_record *span = add(rank, GPUPROF_CATEGORY_COLLECTIVE, "AllReduce",
					  GPUPROF_ROLE_COLLECTIVE, LINE_REDUCE, start_ns - 800, 0);
	char *name = xprintf("group-%" PRId64, rank->number / size);

	attributes[0] = (struct gpuprof_attribute){GPUPROF_COLLECTIVE_COMMUNICATOR,
						   GPUPROF_ATTRIBUTE_TEXT,
						   {.text = catalog_text(&rank->catalog, name)}};
	attributes[1] =
		(struct gpuprof_attribute){GPUPROF_COLLECTIVE_SEQUENCE, .as.uint = (uint64_t)step};
	attributes[2] =
		(struct gpuprof_attribute){GPUPROF_COLLECTIVE_RANKS, .as.uint = (uint64_t)size};
	attributes[3] = (struct gpuprof_attribute){
		GPUPROF_COLLECTIVE_ALGORITHM, GPUPROF_ATTRIBUTE_TEXT, {.text = "RING"}};
	span->flags = GPUPROF_UNTIMED;
	span->bytes = 1 << 20;
	span->attributes = attributes;
	span->attribute_count = LENGTH(rank->attributes[0]);
	free(name);
}

/* -1 for none. */
static int64_t late_rank_in(int64_t step)
{
	if (draw(SETTING(EVERY), step, -3))
		return -1;
	return SETTING(LATE_RANK) == -2 ? step % SETTING(RANKS) : SETTING(LATE_RANK);
}

static int64_t compute(struct rank *rank, int64_t step, int64_t now_ns)
{
	static const char *const names[] = {"embed", "attend", "project", "normalise"};
	const int64_t work_ns = COMPUTE_NS - draw(SETTING(JITTER), rank->number, step);
	const int64_t count = SETTING(KERNELS);

	if (late_rank_in(step) == rank->number) {
		if (SETTING(ON_DEVICE))
			launch(rank, "extra", LINE_EXTRA, now_ns, SETTING(LATE));
		else
			add(rank, "sample", GPUPROF_SAMPLE_SLEEPING, 0, LINE_SLEEP, now_ns - 1000,
			    SETTING(LATE));
		now_ns += SETTING(LATE);
	}
	for (int64_t i = 0; i < count; i++)
		launch(rank, names[i % 4], LINE_COMPUTE, now_ns + work_ns * i / count,
		       work_ns * (i + 1) / count - work_ns * i / count);
	return now_ns + work_ns;
}

/* Returns the end of the step. */
static int64_t add_step(struct rank *rank, int64_t step, int64_t start_ns)
{
	const bool hangs = SETTING(ABSENT_RANK) >= 0 && step == SETTING(STEPS) - 1;
	const int64_t came_ns = compute(rank, step, start_ns + SETTING(GAP));
	const int64_t end_ns = start_ns + SETTING(GAP) + COMPUTE_NS +
			       (late_rank_in(step) >= 0 ? SETTING(LATE) : 0) +
			       (hangs ? HANG_NS : SETTING(TRANSFER));
	const int64_t took_ns = end_ns - came_ns - draw(SETTING(JITTER) / 10, step, ~rank->number);
	const uint16_t flags = hangs ? GPUPROF_UNFINISHED : 0;

	if (hangs && rank->number == SETTING(ABSENT_RANK)) {
		add(rank, "sample", GPUPROF_SAMPLE_SLEEPING, 0, LINE_SLEEP, came_ns,
		    MIN(took_ns, SETTING(ABSENT_FOR)));
		return MIN(end_ns, came_ns + SETTING(ABSENT_FOR));
	}
	launch(rank, "ring_allreduce", LINE_REDUCE, came_ns, took_ns)->flags = flags;
	if (!SETTING(NAMES_ONLY))
		describe(rank, step, came_ns);
	if (SETTING(OVERLAP))
		launch(rank, "update", LINE_COMPUTE, came_ns + 1000, took_ns - 1000);
	add(rank, GPUPROF_CATEGORY_API, "synchronise", GPUPROF_ROLE_WAIT, LINE_WAIT, came_ns + 1000,
	    took_ns)
		->flags = flags;
	return end_ns;
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct gpuprof_record *)left)->start_ns,
		       ((const struct gpuprof_record *)right)->start_ns);
}

static struct block_header header_of(const struct rank *rank, uint16_t type, uint32_t process)
{
	return (struct block_header){.type = type,
				     .process = process,
				     .sequence = rank->blocks,
				     .pid = rank->pid + (process == SAMPLER)};
}

static void flush(struct rank *rank)
{
	rank->blocks++;
	rank->described = 0;
	for (uint32_t process = PROGRAM; process <= SAMPLER; process++) {
		const struct block_header origin = header_of(rank, BLOCK_RECORDS, process);

		vec_sort(&rank->records[process], compare_starts);
		if (rank->records[process].count)
			writer_records(rank->writer, &origin, rank->records[process].at,
				       rank->records[process].count);
		rank->records[process].count = 0;
	}
}

static void write_process(struct rank *rank, uint32_t process, int64_t end_ns)
{
	struct block_header header = header_of(rank, BLOCK_STACKS, process);
	byte_vec facts = {0};

	for (unsigned line = LINE_SLEEP; line < LINE_END; line++) {
		facts_add(&facts, "frame", "%x %x %u 0", line,
			  GPUPROF_LOCATION_SCRIPT | GPUPROF_LOCATION_OWN, line);
		facts_add(&facts, "function", "main");
		facts_add(&facts, "file", "train.py");
		facts_add(&facts, "stack", "%x %x", LINE_END + line, line);
	}
	writer_facts(rank->writer, &header, &facts);
	facts.count = 0;
	header = header_of(rank, BLOCK_PROCESS, process);
	facts_add(&facts, "argument", "train");
	facts_add(&facts, "ending", "exit");
	facts_add(&facts, "end_ns", "%" PRId64, rank->boot_ns + end_ns);
	writer_facts(rank->writer, &header, &facts);
	vec_free(&facts);
}

static void describe_run(byte_vec *facts, const struct rank *rank, int64_t host)
{
	facts_add(facts, "id", "%08x%08" PRIx64, (unsigned)getpid(), rank->number);
	facts_add(facts, "host", "node%" PRId64, host);
	facts_add(facts, "boot", "%" PRId64, host);
	facts_add(facts, "rank", "%" PRId64, rank->number);
	facts_add(facts, "ranks", "%" PRId64, SETTING(RANKS));
	facts_add(facts, "argument", "train");
	facts_add(facts, "start_ns", "%" PRId64, rank->boot_ns);
	facts_add(facts, "wall_clock_ns", "%" PRId64,
		  1700000000 * NS_PER_S + draw(2 * SETTING(SKEW), host, -1) - SETTING(SKEW));
}

static void write_rank(struct rank *rank, const char *path)
{
	const int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	const int64_t host = rank->number / SETTING(PER_HOST);
	const int64_t devices = SETTING(DEVICES) > 0 ? SETTING(DEVICES) : SETTING(PER_HOST);
	char *key = xprintf("gpu%" PRId64, rank->number % SETTING(PER_HOST) % devices);
	const struct gpuprof_device *device = catalog_device(&rank->catalog, "", key, "Model GPU");
	int64_t now_ns = START_UP_NS;
	byte_vec facts = {0};

	if (fd < 0)
		err(1, "%s", path);
	rank->pid = 1000 + 2 * (int32_t)rank->number;
	rank->boot_ns = NS_PER_S + draw(86400 * NS_PER_S, host, -2);
	rank->writer = writer_new(fd);
	rank->thread = catalog_track(&rank->catalog, NULL, NULL, rank->pid, "main");
	rank->compute = catalog_track(&rank->catalog, NULL, device, 0, "compute");
	rank->network = catalog_track(&rank->catalog, NULL, device, 0, "network");
	describe_run(&facts, rank, host);
	writer_facts(rank->writer, &(struct block_header){.type = BLOCK_RUN}, &facts);
	for (int64_t step = 0; step < SETTING(STEPS); step++) {
		now_ns = add_step(rank, step, now_ns);
		if (rank->records[PROGRAM].count >= BLOCK_RECORDS_WANTED ||
		    step == SETTING(STEPS) - 1)
			flush(rank);
	}
	for (uint32_t process = PROGRAM; process <= SAMPLER; process++) {
		write_process(rank, process, now_ns + SETTING(GAP));
		vec_free(&rank->records[process]);
	}
	facts_add(&facts, "sampler", "%d", rank->pid + 1);
	facts_add(&facts, "end_ns", "%" PRId64, rank->boot_ns + now_ns + SETTING(GAP));
	facts_add(&facts, "exit_code", "0");
	if (writer_facts(rank->writer, &(struct block_header){.type = BLOCK_END}, &facts) ||
	    close(fd))
		errx(1, "cannot write %s", path);
	writer_free(rank->writer);
	catalog_free(&rank->catalog);
	vec_free(&facts);
	free(key);
}

static void set(const char *word)
{
	const size_t length = strcspn(word, "=");

	for (size_t i = 0; word[length] && i < LENGTH(settings); i++) {
		if (strlen(settings[i].key) == length &&
		    strncmp(settings[i].key, word, length) == 0) {
			settings[i].value = (int64_t)strtod(word + length + 1, NULL);
			return;
		}
	}
	errx(2, "%s is not KEY=VALUE with a known key", word);
}

int main(int argc, char **argv)
{
	static struct rank rank;

	if (argc < 2)
		errx(2, "usage: job PREFIX [KEY=VALUE]...");
	for (int i = 2; i < argc; i++)
		set(argv[i]);
	if (SETTING(PER_HOST) < 1 || SETTING(EVERY) < 1)
		errx(2, "per_host and every start at 1");
	for (int64_t number = 0; number < SETTING(RANKS); number++) {
		char *path = xprintf("%s.%" PRId64 ".gpuprof", argv[1], number);

		memset(&rank, 0, sizeof(rank));
		rank.number = number;
		write_rank(&rank, path);
		free(path);
	}
	return 0;
}
