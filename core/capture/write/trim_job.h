/*
 * One trim for keep_last. A thread copies what is to be kept to a new file while the packer goes
 * on appending to the old one, so the packer pays only for what it appended meanwhile.
 */
#ifndef CAPTURE_WRITE_TRIM_JOB_H
#define CAPTURE_WRITE_TRIM_JOB_H

#include "base/worker.h"
#include "capture/write/writer.h"

struct trim_order {
	const char *path;
	int fd;
	uint64_t size; /* of the capture, as the job starts */
	int64_t drop_ns; /* moves on until the records that are kept take at most `most` bytes */
	uint64_t most;
	uint64_t least; /* bytes that must go for a copy to be worth it */
};

/* All zeros is an idle one. Until it is done, all but `order.size` belongs to its thread. */
struct trim_job {
	struct trim_order order;
	struct worker copier, closer;
	bool running;
	_Atomic bool done;
	char *copy_path;
	int copy_fd, old_fd;
	struct writer *copy; /* NULL if none was made */
	uint64_t dropped; /* records */
	int error;
};

void trim_job_start(struct trim_job *job, struct trim_order order);
/* Waits for the thread. If there is a copy, adds the blocks that the capture has gained since. */
void trim_job_catch_up(struct trim_job *job);
/* Gives the copy the capture's name, descriptor and lock. Returns 0 or an errno. */
int trim_job_commit(struct trim_job *job);
/* Removes a copy that was not committed. The job is then idle. */
void trim_job_end(struct trim_job *job);
/* After the last job. */
void trim_job_free(struct trim_job *job);

#endif
