/*
 * Ends a report that takes far more memory than its captures' size explains. Compression lets a few
 * bytes stand for a new name, track or open block, and each table pays for those in its own way.
 * So the process's memory is watched as a whole, which covers the plugins too.
 */
#include "base/file.h"
#include "base/log.h"
#include "capture/read/source.h"
#include "guest/clock.h"
#include "host/text.h"

#include <inttypes.h>
#include <unistd.h>

#define BASE_LIMIT (UINT64_C(1) << 30)
/* A real name takes 6 to 25 bytes of a capture, and up to 1 KB of a report. */
#define LIMIT_PER_BYTE 128
#define LOOK_PERIOD_NS (5 * NS_PER_MS)

/* The resident pages that are not a file's. 0 without /proc. */
static uint64_t memory_in_use(void)
{
	char *line = file_first_line("/proc/self/statm"), *rest = strchrnul(line, ' ');
	const uint64_t resident = strtoull(rest, &rest, 10), shared = strtoull(rest, &rest, 10);

	free(line);
	return (resident - shared) * (uint64_t)sysconf(_SC_PAGESIZE);
}

void source_limit_memory(struct source *source, uint64_t limit)
{
	uint64_t size = 0;

	vec_each (block, &source->blocks)
		size += block->header.packed_size;
	source->memory.limit = limit ? limit : BASE_LIMIT + LIMIT_PER_BYTE * size;
	source->memory.before = memory_in_use();
}

void source_check_memory(struct source *source)
{
	if (!source->memory.limit || clock_ns() < source->memory.due_ns)
		return;
	source->memory.due_ns = clock_ns() + LOOK_PERIOD_NS;
	if (memory_in_use() <= source->memory.before + source->memory.limit)
		return;
	log_fatal(text_defuse(xprintf(
		"the report of %s%s needs over %" PRIu64 " MiB of memory; narrow it with "
		"--from and --to, or raise core.max_memory if you trust the capture",
		source->captures.at[0]->path, source->captures.count > 1 ? " and the others" : "",
		source->memory.limit >> 20)));
}
