/*
 * This process's spool file. No descriptor stays open, since programs close them all.
 * The other half is spool/reader.c.
 */
#include "guest/launchers.h"
#include "recorder/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define GROW_RETRY_NS (100 * NS_PER_MS)
/* Later chunks are a backlog, and leave the program's resident memory when they are sealed. */
#define RESIDENT_CHUNKS 32

static char spool_path[PATH_MAX];
static struct spool_chunk *chunks[SPOOL_MAX_CHUNKS];
static uint64_t sequence;
static int64_t next_growth_ns;
static bool creation_failed;
static _Atomic uint32_t shortage; /* the loss that says why the spool last failed to grow */

static void name_link(char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%d" SPOOL_LINK_SUFFIX, process.folder, getpid());
}

/* Space is reserved first, so that a full disk is an error here and not SIGBUS later. */
static void *map_new_space(int fd, size_t offset, size_t size)
{
	struct rlimit limit;
	int error = 0;

	/* Going past the limit would kill the program with SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur)
		error = EFBIG;
	else
		while ((error = posix_fallocate(fd, (off_t)offset, (off_t)size)) == EINTR)
			;
	if (error) {
		errno = error;
		return NULL;
	}

	void *space = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);

	return space == MAP_FAILED ? NULL : space;
}

void spool_mark_predecessor(void)
{
	char link[PATH_MAX];

	name_link(link);

	const int fd = open(link, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return;
	/* A spool that is still locked belongs to this pid in another namespace. */
	if (flock(fd, LOCK_SH | LOCK_NB) == 0) {
		struct spool_header *old =
			mmap(NULL, SPOOL_HEADER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (old != MAP_FAILED) {
			process.correlations = old->correlations;
			if (old->ending == SPOOL_RUNNING) {
				old->end_ns = clock_ns();
				old->ending = SPOOL_REPLACED;
			}
			munmap(old, SPOOL_HEADER_SIZE);
		}
	}
	close(fd);
}

static void describe_process(struct spool_header *header)
{
	const int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);

	if (fd >= 0) {
		const ssize_t size = read(fd, header->command, sizeof(header->command));

		header->command_size = size > 0 ? (uint32_t)size : 0;
		close(fd);
	}

	const struct placement place = launcher_placement();

	header->launcher = place.launcher;
	header->rank = place.rank;
	header->job_size = place.size;
	header->pid = getpid();
	header->start_ns = process.start_ns;
	pause_publish(header);
	header->correlations = process.correlations;
	snprintf(header->losses[0].cause, sizeof(header->losses[0].cause), "spool_full");
	header->loss_count = 1;
}

static struct spool_header *create(void)
{
	snprintf(spool_path, sizeof(spool_path), "%s/%u" SPOOL_SUFFIX, process.folder,
		 ++process.session->numbered);

	const int fd = open(spool_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return NULL;

	struct spool_header *header = map_new_space(fd, 0, SPOOL_HEADER_SIZE);
	const int error = errno;

	flock(fd, LOCK_EX | LOCK_NB);
	close(fd);
	if (!header)
		unlink(spool_path);
	errno = error;
	return header;
}

static struct spool_header *spool_open(void)
{
	if (process.session->closed)
		process.off |= OFF_FOR_GOOD;
	if (process.off & OFF_FOR_GOOD)
		return NULL;
	if (process.header)
		return process.header;

	if (clock_ns() < next_growth_ns)
		return NULL;

	struct spool_header *header = create();
	char link[PATH_MAX];

	if (!header) {
		/* gpuprof tells the user: by now, descriptor 2 may be any file of the program's. */
		process.session->failure = errno;
		process.session->failed += !creation_failed;
		creation_failed = true;
		next_growth_ns = clock_ns() + GROW_RETRY_NS;
		return NULL;
	}
	describe_process(header);
	header->magic = SPOOL_MAGIC;
	process.header = header;
	process.session->announced++;
	name_link(link);
	unlink(link);
	/* Without the link, a later exec is only mistaken for an abrupt end. */
	(void)!symlink(spool_path, link);
	return header;
}

static struct spool_loss *find_loss(struct spool_header *header, const char *cause)
{
	struct spool_loss *loss = header->losses;
	const struct spool_loss *end = loss + header->loss_count;

	while (loss < end && strncmp(loss->cause, cause, sizeof(loss->cause) - 1) != 0)
		loss++;
	if (loss == header->losses + SPOOL_MAX_LOSSES) {
		loss--;
	} else if (loss == end) {
		const bool last = header->loss_count == SPOOL_MAX_LOSSES - 1;

		snprintf(loss->cause, sizeof(loss->cause), "%s", last ? "other" : cause);
		header->loss_count++;
	}
	return loss;
}

static const char *cause_of(int error)
{
	switch (error) {
	case EACCES:
	case EPERM:
		return "spool_denied";
	case ENOENT:
		return "spool_not_found";
	case EMFILE:
	case ENFILE:
		return "no_descriptor";
	case ENOMEM:
		return "no_memory";
	case ENOSPC:
	case EDQUOT:
	case EFBIG:
		return "spool_full";
	default:
		return "spool_error";
	}
}

static bool fail_to_grow(struct spool_header *header, int error)
{
	process.session->growth_failure = error;
	shortage = (uint32_t)(find_loss(header, cause_of(error)) - header->losses);
	next_growth_ns = clock_ns() + GROW_RETRY_NS;
	return false;
}

static bool grow(struct spool_header *header, enum chunk_state state)
{
	const uint32_t index = header->chunk_count;

	if (clock_ns() < next_growth_ns)
		return false;
	if (index == SPOOL_MAX_CHUNKS)
		return fail_to_grow(header, EFBIG);

	const int fd = open(spool_path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return fail_to_grow(header, errno);
	chunks[index] = map_new_space(fd, SPOOL_HEADER_SIZE + (size_t)index * SPOOL_CHUNK_SIZE,
				      SPOOL_CHUNK_SIZE);

	const int error = errno;

	close(fd);
	if (!chunks[index])
		return fail_to_grow(header, error);
	header->states[index] = (uint8_t)state;
	header->chunk_count = index + 1;
	return true;
}

struct spool_chunk *spool_claim(enum chunk_state state, uint32_t *index)
{
	struct spool_header *header = spool_open();

	if (!header)
		return NULL;

	const uint32_t count = header->chunk_count;
	/* Slots start as zeros, which only a new chunk has. */
	uint32_t found = header->free_count && state != CHUNK_SLOTS ? 0 : count;

	/* The lowest free one, to keep few pages warm. */
	while (found < count && header->states[found] != CHUNK_FREE)
		found++;
	if (found < count) {
		header->free_count--;
		header->states[found] = (uint8_t)state;
	} else if (!grow(header, state)) {
		return NULL;
	}
	chunks[found]->opened = clock_pair_now(process.tsc);
	chunks[found]->sequence = ++sequence;
	*index = found;
	return chunks[found];
}

void spool_seal(uint32_t index)
{
	struct session *session = process.session;

	if (index >= RESIDENT_CHUNKS)
		madvise(chunks[index], SPOOL_CHUNK_SIZE, MADV_DONTNEED);
	process.header->states[index] = CHUNK_SEALED;
	session_wake_packer(session);
}

void spool_count_full(bool message)
{
	struct spool_header *header = process.header;
	const uint32_t cause = shortage;

	/* The run is over, and the report says that this process outlived it. */
	if (process.off & OFF_FOR_GOOD)
		return;
	if (header)
		++*(message ? &header->losses[cause].messages : &header->losses[cause].records);
	else
		++*(message ? &process.session->lost_messages : &process.session->lost_records);
}

void spool_count_loss(const char *cause, uint64_t records, uint64_t messages)
{
	struct spool_header *header = spool_open();

	if (!header) {
		process.session->lost_records += records;
		process.session->lost_messages += messages;
		return;
	}

	struct spool_loss *loss = find_loss(header, cause);

	loss->records += records;
	loss->messages += messages;
}

/* In a forked child: the spool is the parent's, and so is the lock that its mapping holds. */
void spool_forget(void)
{
	struct spool_header *header = process.header;

	creation_failed = false;
	next_growth_ns = 0;
	shortage = 0;
	if (!header)
		return;
	for (uint32_t i = 0; i < SPOOL_MAX_CHUNKS && chunks[i]; i++) {
		munmap(chunks[i], SPOOL_CHUNK_SIZE);
		chunks[i] = NULL;
	}
	munmap(header, SPOOL_HEADER_SIZE);
	process.header = NULL;
	sequence = 0;
}
