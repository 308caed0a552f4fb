/* Finds the stack numbers in a window's records, and copies the facts that explain them. */
#include "capture/read/window_stacks.h"

#include "capture/format/facts.h"

/* Of one process. Stacks and locations share their numbers. */
struct wanted {
	struct map numbers;
	uint64_t latest;
};

static void want(struct wanted *wanted, uint64_t number)
{
	if (number && number != wanted->latest)
		map_get(&wanted->numbers, &number, sizeof(number), 0, NULL);
	wanted->latest = number;
}

static bool is_wanted(const struct wanted *wanted, const char *text, char **rest)
{
	const uint64_t number = strtoull(text, rest, 16);

	return map_find(&wanted->numbers, &number, sizeof(number)) != NULL;
}

static void want_stacks(struct map *processes, int fd)
{
	static const struct gpuprof_process nobody = {.host = ""};
	struct scan scan = {.fd = fd, .offset = sizeof(struct preamble)};
	struct catalog catalog = {0};
	struct block_header header;

	for (uint64_t offset = 0; scan_next(&scan, &header, &offset);) {
		struct gpuprof_record *records = NULL;
		struct decoder *decoder = NULL;
		byte_vec payload = {0};

		if (header.type == BLOCK_RECORDS && block_read(fd, offset, &header, &payload) == 0)
			decoder = decoder_open(&header, &payload, &catalog, &nobody, 0);
		vec_free(&payload);
		if (!decoder)
			continue;

		struct wanted *wanted = map_get(processes, &header.process, sizeof(header.process),
						sizeof(*wanted), NULL);

		for (int count; (count = decoder_next(decoder, &records)) > 0;) {
			for (int i = 0; i < count; i++)
				want(wanted, stack_number(&records[i]));
		}
		decoder_close(decoder);
	}
	catalog_free(&catalog);
}

static void want_locations(struct wanted *wanted, const byte_vec *facts)
{
	for (const char *stack = NULL; (stack = facts_next(facts, "stack", stack));) {
		char *rest = NULL;

		if (!is_wanted(wanted, stack, &rest))
			continue;
		for (uint64_t number; (number = strtoull(rest, &rest, 16));)
			want(wanted, number);
	}
}

/* The facts after a frame describe it. */
static void keep_wanted(const struct wanted *wanted, const byte_vec *facts, byte_vec *kept)
{
	bool keeps = false;

	for (size_t at = 0, size = 0; at < facts->count; at += size) {
		const char *fact = (const char *)facts->at + at;

		size = strlen(fact) + 1;
		if (strncmp(fact, "frame=", 6) == 0 || strncmp(fact, "stack=", 6) == 0)
			keeps = is_wanted(wanted, fact + 6, NULL);
		if (keeps)
			bytes_add(kept, fact, size);
	}
}

void window_stacks_copy(int fd, struct source *run, struct writer *to)
{
	struct source_capture *capture = run->captures.at[0];
	const size_t count = capture->stack_blocks.count;
	byte_vec *kept = xcalloc(count + 1, sizeof(*kept)), facts = {0};
	struct map processes = {0};

	want_stacks(&processes, fd);
	/* Backwards, since a stack comes after its locations. */
	for (size_t i = count; i-- > 0;) {
		struct source_block *block = &capture->stack_blocks.at[i];
		struct wanted *wanted =
			map_find(&processes, &block->header.process, sizeof(block->header.process));

		if (!wanted || !source_read(run, block, &facts))
			continue;
		bytes_add(&facts, "", 1);
		facts.count--;
		want_locations(wanted, &facts);
		keep_wanted(wanted, &facts, &kept[i]);
	}
	for (size_t i = 0; i < count; i++) {
		const struct block_header *from = &capture->stack_blocks.at[i].header;
		struct block_header header = {
			.type = BLOCK_STACKS, .process = from->process, .pid = from->pid};

		if (kept[i].count)
			writer_facts(to, &header, &kept[i]);
		vec_free(&kept[i]);
	}
	vec_each (wanted, &processes.values)
		map_free(&((struct wanted *)*wanted)->numbers);
	map_free(&processes);
	vec_free(&facts);
	free(kept);
}
