/* Moves a session's spools into a capture. A failure to write shows in writer_status. */
#ifndef SPOOL_PACKER_H
#define SPOOL_PACKER_H

#include "capture/write/retention.h"
#include "host/map.h"
#include "spool/layout.h"

struct packer;

struct packer *packer_new(const char *folder, struct session *session, struct writer *writer);
/* Holds the capture, which the writer has open as `fd`, to these limits. */
void packer_limit(struct packer *packer, struct retention_limits limits, const char *path, int fd);
/* Packs sealed chunks and hands them back, and removes the spools of processes that are gone. */
void packer_poll(struct packer *packer);
/* Packs all that is left of a run that ended then. Returns the pids that have records, as keys. */
const struct map *packer_finish(struct packer *packer, int64_t end_ns);
void packer_free(struct packer *packer);

/* False unless `folder` is the spool of that run. Reads the members before `closed`. */
bool packer_read_session(const char *folder, uint64_t run_id, struct session *session);
/*
 * Writes what the spool of run `run_id` holds now, and changes nothing in it: its processes, and
 * even its gpuprof, may still be running. False if it is not there.
 */
bool packer_recover(const char *folder, uint64_t run_id, struct writer *writer);

#endif
