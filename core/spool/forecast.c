/* Finds when recording has to stop, so that all that is in the spool still fits under max_size. */
#include "spool/packer_state.h"

#include <fcntl.h>
#include <unistd.h>

#define BISECTIONS 8

/* The bytes of the chunks in that state: as they are, or as `trial` would keep and pack them. */
static uint64_t weigh(struct packer *packer, enum chunk_state state, struct retention *trial)
{
	struct spool_batch *batch = &packer->batch;
	const uint64_t before = trial ? writer_offset(trial->writer) : 0;
	uint64_t size = 0;

	vec_each (item, &packer->readers) {
		struct spool_reader *reader = *item;
		const uint64_t unreadable = reader->unreadable;

		spool_reader_sync(reader);
		for (uint32_t i = 0; i < reader->file.chunk_count; i++) {
			if (reader->file.header->states[i] != state)
				continue;
			size += spool_file_chunk(&reader->file, i)->used;
			if (!trial || !spool_reader_copy(reader, i, batch))
				continue;
			writer_begin(trial->writer, &(struct block_header){0});
			for (size_t count;
			     (count = spool_reader_parse(reader, &packer->timebase, batch));)
				packer_write_batch(trial->writer, trial, batch, count);
			writer_end(trial->writer);
		}
		reader->unreadable = unreadable;
	}
	return trial ? writer_offset(trial->writer) - before : size;
}

/* A chunk may be sealed meanwhile. In this order it is then weighed twice, and not missed. */
static bool fits(struct packer *packer, struct retention *trial)
{
	const uint64_t open_size = weigh(packer, CHUNK_OPEN, trial);

	packer->retention.open_size = trial ? open_size : 0;
	return !retention_is_tight(&packer->retention,
				   open_size + weigh(packer, CHUNK_SEALED, trial));
}

/*
 * The open chunks of slow threads reach far back. Were they not to fit under max_size at the end,
 * no time at all would be whole. So near the limit the spool is packed on trial, to find when to
 * stop.
 */
void packer_forecast(struct packer *packer)
{
	if (!retention_is_tight(&packer->retention, INT64_MAX) || fits(packer, NULL)) {
		packer->fitted_ns = packer->seen_ns;
		return;
	}

	const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct retention trial = {.writer = writer_new(nowhere)};
	int64_t early_ns = MAX(packer->fitted_ns, packer->session->first.ns),
		late_ns = packer->seen_ns;

	packer_calibrate(packer);
	if (fits(packer, &trial)) {
		packer->fitted_ns = late_ns;
	} else {
		for (int i = 0; i < BISECTIONS; i++) {
			trial.until_ns = early_ns + (late_ns - early_ns) / 2;
			*(fits(packer, &trial) ? &early_ns : &late_ns) = trial.until_ns;
		}
		retention_stop(&packer->retention, early_ns);
	}
	writer_free(trial.writer);
	if (nowhere >= 0)
		close(nowhere);
}
