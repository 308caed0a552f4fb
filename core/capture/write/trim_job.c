/* Makes the trimmed copy of a capture on a thread, and puts it in the capture's place. */
#include "capture/write/trim_job.h"

#include "base/file.h"
#include "capture/format/scan.h"
#include "capture/write/trim.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

struct piece {
	int64_t last_ns;
	uint64_t size;
};

static int compare_pieces(const void *left, const void *right)
{
	return COMPARE(((const struct piece *)right)->last_ns,
		       ((const struct piece *)left)->last_ns);
}

static void make_room(struct trim_order *order)
{
	struct scan scan = {.fd = order->fd, .offset = sizeof(struct preamble)};
	struct block_header header;
	VEC(struct piece) pieces = {0};
	uint64_t size = 0;

	for (uint64_t offset = 0;
	     scan.offset < order->size && scan_next(&scan, &header, &offset);) {
		if (header.type == BLOCK_RECORDS)
			*vec_add(&pieces) = (struct piece){header.last_ns, scan.offset - offset};
	}
	vec_sort(&pieces, compare_pieces);
	vec_each (piece, &pieces) {
		if ((size += piece->size) > order->most)
			order->drop_ns = MAX(order->drop_ns, piece->last_ns + 1);
	}
	vec_free(&pieces);
}

static void make_copy(struct trim_job *job)
{
	const struct trim_order *order = &job->order;

	unlink(job->copy_path);
	job->copy_fd = open(job->copy_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (job->copy_fd < 0) {
		job->error = errno;
		return;
	}
	job->copy = writer_new(job->copy_fd);
	job->dropped = trim_copy(order->fd, order->size, order->drop_ns, job->copy);
	/* Else ext4 does this in the rename, which is the packer's. */
	sync_file_range(job->copy_fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

static void *trim_if_worth_it(void *context)
{
	struct trim_job *job = context;
	struct trim_order *order = &job->order;

	if (order->most < UINT64_MAX)
		make_room(order);
	if (trim_gain(order->fd, order->size, order->drop_ns) >= MAX(order->least, 1))
		make_copy(job);
	block_read_done();
	job->done = true;
	return NULL;
}

void trim_job_start(struct trim_job *job, struct trim_order order)
{
	worker_join(&job->closer);
	*job = (struct trim_job){.order = order,
				 .running = true,
				 .copy_path = xprintf("%s" TRIM_SUFFIX, order.path),
				 .copy_fd = -1};
	if (!worker_start(&job->copier, trim_if_worth_it, job))
		trim_if_worth_it(job);
}

void trim_job_catch_up(struct trim_job *job)
{
	worker_join(&job->copier);

	struct scan scan = {.fd = job->order.fd, .offset = job->order.size};
	struct block_header header;

	for (uint64_t offset = 0; job->copy && scan_next(&scan, &header, &offset);)
		writer_copy(job->copy, scan.fd, offset, &header);
}

static void *close_old(void *context)
{
	close(((const struct trim_job *)context)->old_fd);
	return NULL;
}

/* The copy takes the name once it is whole, so a crash or a reader meets one file or the other. */
int trim_job_commit(struct trim_job *job)
{
	const int fd = job->order.fd;
	struct stat info;

	if (writer_status(job->copy))
		return -writer_status(job->copy);
	if (fstat(fd, &info) == 0)
		file_inherit_access(job->copy_fd, &info);
	flock(job->copy_fd, LOCK_EX | LOCK_NB);
	if (rename(job->copy_path, job->order.path) != 0)
		return errno;
	/* Freeing a large file takes long, and falls to whoever closes it last. */
	job->old_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	const int error = dup3(job->copy_fd, fd, O_CLOEXEC) < 0 ? errno : 0;

	if (job->old_fd >= 0 && !worker_start(&job->closer, close_old, job))
		close_old(job);
	return error;
}

void trim_job_end(struct trim_job *job)
{
	worker_join(&job->copier);
	if (job->copy_fd >= 0) {
		unlink(job->copy_path);
		close(job->copy_fd);
	}
	writer_free(job->copy);
	free(job->copy_path);
	job->running = false;
}

void trim_job_free(struct trim_job *job)
{
	if (job->running)
		trim_job_end(job);
	worker_join(&job->closer);
}
