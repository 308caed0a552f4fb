/* Moves a session's spools into a capture. A failure to write shows in writer_status. */
#ifndef SPOOL_PACKER_H
#define SPOOL_PACKER_H

#include "base/period.h"
#include "capture/write/retention.h"
#include "host/map.h"
#include "spool/layout.h"

struct packer;

struct program_ending {
	int32_t pid; /* 0 if the run has no program */
	bool exited; /* and was not killed */
};

struct packer_result {
	struct map pids; /* those that have records, as keys */
	struct period kept; /* what max_size and keep_last leave of the run */
	int error; /* an errno if part of the spool could not be read, and so is still there */
};

struct packer *packer_new(const char *folder, struct session *session, struct writer *writer);
/* Holds the capture, which the writer has open as `fd`, to these limits. */
void packer_limit(struct packer *packer, struct retention_limits limits, const char *path, int fd);
/* Packs sealed chunks and hands them back, and removes the spools of processes that are gone. */
void packer_poll(struct packer *packer);
/* Packs all that is left of a run that ended then. The result lives as long as the packer. */
const struct packer_result *packer_finish(struct packer *packer, int64_t end_ns,
					  struct program_ending program);
void packer_free(struct packer *packer);

/*
 * Writes what the spool of run `run_id` holds now, and changes nothing in it: its processes, and
 * even its gpuprof, may still be running. Returns 0, -ENOENT if it is not there, or another
 * -errno if not all of it could be read.
 */
int packer_recover(const char *folder, uint64_t run_id, struct writer *writer);

#endif
