/*
 * What a capture keeps of a long run: its start, up to max_size, or its end, for keep_last.
 * With both, it keeps as much of the end as fits.
 */
#ifndef CAPTURE_WRITE_RETENTION_H
#define CAPTURE_WRITE_RETENTION_H

#include "capture/write/trim_job.h"

/* 0 for no limit. */
struct retention_limits {
	uint64_t max_size;
	int64_t keep_last_ns;
};

/* All zeros keeps everything. */
struct retention {
	struct retention_limits limits;
	const char *path;
	int fd;
	struct writer *writer;
	int64_t from_ns, until_ns; /* the bounds; 0 for none */
	int64_t latest_ns; /* the latest end of a record that was written */
	uint64_t dropped, refused_records, refused_messages;
	uint64_t trims, next_trim_size;
	int64_t next_trim_ns; /* of `latest_ns` */
	struct trim_job job;
	int64_t next_from_ns; /* from_ns, once that job is done */
	uint64_t
		open_size; /* what the open chunks of the spool last packed to, if that was tried */
	bool spool_removed;
	int trim_error;
};

/* `fd` is the writer's. It keeps its number and its lock when the file is replaced. */
void retention_start(struct retention *retention, struct retention_limits limits, const char *path,
		     int fd, struct writer *writer);
/* Removes the records that come too late, and returns how many are left. */
size_t retention_filter(struct retention *retention, struct gpuprof_record *records, size_t count);
/* Takes the outcome of writing `count` records. */
void retention_note(struct retention *retention, uint64_t count, struct written written);
/* Could `size` more bytes bring a capture that is still growing to its max_size? */
bool retention_is_tight(const struct retention *retention, uint64_t size);
void retention_stop(struct retention *retention, int64_t until_ns);
/* Starts a trim that is due, or ends one. Every chunk that has been written must have left the
 * spool. */
void retention_tend(struct retention *retention);
void retention_finish(struct retention *retention);

#endif
