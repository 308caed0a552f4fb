/* Enforces max_size and keep_last while a capture is written. */
#include "capture/write/retention.h"

#include "base/file.h"
#include "capture/format/facts.h"
#include "capture/format/scan.h"
#include "capture/write/trim.h"
#include "guest/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LEAST_GROWTH (256U << 10) /* between trims */
#define CLOSING_ROOM 4096U /* for the blocks of facts that end a capture */

void retention_start(struct retention *retention, struct retention_limits limits, const char *path,
		     int fd, struct writer *writer)
{
	*retention = (struct retention){.limits = limits, .path = path, .fd = fd, .writer = writer};
	if (limits.max_size && !limits.keep_last_ns)
		writer_limit(writer, limits.max_size - MIN(limits.max_size, CLOSING_ROOM));
}

/* Leaves room for the errors of a forecast. */
static uint64_t target_size(const struct retention *retention)
{
	const uint64_t most = retention->limits.max_size;

	return most ? most - MAX(most / 16, MIN(most / 2, LEAST_GROWTH)) : UINT64_MAX;
}

static bool is_nearly_full(const struct retention *retention)
{
	return writer_offset(retention->writer) + retention->open_size >= target_size(retention);
}

bool retention_is_tight(const struct retention *retention, uint64_t size)
{
	return retention->writer && !retention->limits.keep_last_ns && !retention->until_ns &&
	       writer_offset(retention->writer) + size >= target_size(retention);
}

static void write_bounds(const struct retention *retention, struct writer *writer)
{
	byte_vec facts = {0};

	if (retention->from_ns)
		facts_add(&facts, "from_ns", "%" PRId64, retention->from_ns);
	if (retention->until_ns)
		facts_add(&facts, "until_ns", "%" PRId64, retention->until_ns);
	if (retention->trims)
		facts_add(&facts, "trims", "%" PRIu64, retention->trims);
	if (retention->spool_removed) {
		facts_add(&facts, "unrecorded", "1");
		facts_add(&facts, "warning",
			  "the spool was removed during the run, so later records are missing; set "
			  "[core] spool_dir to a folder that nothing cleans");
	}
	if (retention->dropped)
		facts_add(&facts, "lost", "%" PRIu64 " 0 keep_last", retention->dropped);
	if (retention->refused_records || retention->refused_messages)
		facts_add(&facts, "lost", "%" PRIu64 " %" PRIu64 " max_size",
			  retention->refused_records, retention->refused_messages);
	if (retention->trim_error)
		facts_add(&facts, "warning", "keep_last could not always trim the capture: %s",
			  strerror(retention->trim_error));
	if (facts.count)
		writer_facts(writer, &(struct block_header){.type = BLOCK_BOUNDS}, &facts);
	vec_free(&facts);
}

size_t retention_filter(struct retention *retention, struct gpuprof_record *records, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (records[i].start_ns < retention->until_ns)
			records[kept++] = records[i];
		else if (records[i].kind == GPUPROF_MESSAGE)
			retention->refused_messages++;
		else
			retention->refused_records++;
	}
	return kept;
}

void retention_stop(struct retention *retention, int64_t until_ns)
{
	retention->until_ns = MAX(until_ns, 1);
	write_bounds(retention, retention->writer);
}

void retention_note(struct retention *retention, uint64_t count, struct written written)
{
	if (!retention->writer || writer_status(retention->writer))
		return;

	int64_t until_ns = written.refused_ns;

	retention->refused_records += count - written.count;
	retention->latest_ns = MAX(retention->latest_ns, MIN(written.last_ns, clock_ns()));
	if (!retention->limits.keep_last_ns && !retention->until_ns && is_nearly_full(retention))
		until_ns = MIN(until_ns, retention->latest_ns + 1);
	if (until_ns < (retention->until_ns ? retention->until_ns : INT64_MAX))
		retention_stop(retention, until_ns);
}

struct piece {
	int64_t last_ns;
	uint64_t size;
};

static int compare_pieces(const void *left, const void *right)
{
	return COMPARE(((const struct piece *)right)->last_ns,
		       ((const struct piece *)left)->last_ns);
}

/*
 * Returns the bytes of the blocks that end before *drop_ns, after moving that on until the others
 * take at most `most`.
 */
static uint64_t measure(int fd, int64_t *drop_ns, uint64_t most)
{
	struct scan scan = {.fd = fd, .offset = sizeof(struct preamble)};
	struct block_header header;
	VEC(struct piece) pieces = {0};
	uint64_t size = 0, dead = 0;

	for (uint64_t offset = 0; scan_next(&scan, &header, &offset);) {
		if (header.type == BLOCK_RECORDS)
			*vec_add(&pieces) = (struct piece){header.last_ns, scan.offset - offset};
	}
	vec_sort(&pieces, compare_pieces);
	vec_each (piece, &pieces) {
		if (size > most || (size += piece->size) > most)
			*drop_ns = MAX(*drop_ns, piece->last_ns + 1);
		dead += piece->last_ns < *drop_ns ? piece->size : 0;
	}
	vec_free(&pieces);
	return dead;
}

/* A copy takes the capture's name once it is whole, so a crash or a reader meets one or the other.
 */
static int replace(struct retention *retention, const char *copy, int fd, int64_t from_ns,
		   int64_t drop_ns)
{
	struct retention after = *retention;
	struct writer *writer = writer_new(fd);
	struct stat info;

	after.from_ns = from_ns;
	after.trims++;
	after.dropped +=
		trim_copy(retention->fd, writer_offset(retention->writer), drop_ns, writer);
	write_bounds(&after, writer);

	const uint64_t size = writer_offset(writer);
	const int status = writer_status(writer);

	writer_free(writer);
	if (status)
		return -status;
	if (fstat(retention->fd, &info) == 0)
		file_inherit_access(fd, &info);
	flock(fd, LOCK_EX | LOCK_NB);
	if (rename(copy, retention->path) != 0 || dup3(fd, retention->fd, O_CLOEXEC) < 0)
		return errno;
	writer_seek(retention->writer, size);
	*retention = after;
	return 0;
}

/* Trims if at least `least` bytes would go. Returns the start of what is to be kept. */
static int64_t trim(struct retention *retention, uint64_t least)
{
	const struct retention_limits *limits = &retention->limits;
	int64_t from_ns = MAX(retention->latest_ns - limits->keep_last_ns, retention->from_ns);
	int64_t drop_ns = trim_drop_time(from_ns, limits->keep_last_ns);
	const bool crowded = is_nearly_full(retention);
	const uint64_t dead =
		measure(retention->fd, &drop_ns, crowded ? limits->max_size / 3 : UINT64_MAX);

	from_ns = MAX(from_ns, drop_ns);
	if (!dead || (dead < least && !crowded))
		return from_ns;

	char *copy = xprintf("%s" TRIM_SUFFIX, retention->path);

	unlink(copy);

	const int fd = open(copy, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	const int error = fd < 0 ? errno : replace(retention, copy, fd, from_ns, drop_ns);

	if (fd >= 0)
		close(fd);
	if (error) {
		unlink(copy);
		retention->trim_error = error;
	}
	free(copy);
	return from_ns;
}

/* Each trim copies at most twice what it drops, so the cost for a record is constant. */
void retention_tend(struct retention *retention)
{
	if (!retention->limits.keep_last_ns || writer_status(retention->writer))
		return;

	const uint64_t size = writer_offset(retention->writer);

	if (size < retention->next_trim_size &&
	    (retention->trim_error || !is_nearly_full(retention)))
		return;
	trim(retention, size / 3);
	retention->next_trim_size = writer_offset(retention->writer) / 4 * 5 + LEAST_GROWTH;
}

void retention_finish(struct retention *retention)
{
	if (!retention->writer || writer_status(retention->writer))
		return;
	if (retention->limits.keep_last_ns)
		retention->from_ns = trim(retention, 0);
	write_bounds(retention, retention->writer);
}
