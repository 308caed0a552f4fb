/* What packer.c and forecast.c share. */
#ifndef SPOOL_PACKER_STATE_H
#define SPOOL_PACKER_STATE_H

#include "spool/packer.h"
#include "spool/reader.h"

struct turn {
	uint64_t sequence;
	uint32_t index;
};

struct packer {
	const char *folder;
	struct session *session;
	struct writer *writer;
	bool live; /* this is the run's own packer, which may change the spool */
	bool has_dead_links; /* a spool has gone since the folder was last listed */
	int checkpoint;
	struct retention retention;
	struct timebase timebase;
	VEC(struct turn) turns;
	struct spool_batch batch;
	VEC(struct spool_reader *) readers;
	struct map opened; /* by number, while their files are there */
	uint32_t announced, opened_count;
	int64_t next_retire_ns, next_stacks_ns;
	int64_t fitted_ns; /* all that was recorded by then fits under max_size */
	int64_t seen_ns; /* the last moment that a process may have lived to */
	struct packer_result result;
	struct program_ending program;
};

void packer_calibrate(struct packer *packer);
/* Returns how many records it gave the writer. */
uint64_t packer_write_batch(struct writer *writer, struct retention *retention,
			    struct spool_batch *batch, size_t count);
/* forecast.c: ends the recording in time for max_size. */
void packer_forecast(struct packer *packer);

#endif
