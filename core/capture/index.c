/* Lists what one capture holds. An unfinished one is completed from its spool. */
#include "base/file.h"
#include "base/log.h"
#include "capture/facts.h"
#include "capture/packer.h"
#include "capture/scan.h"
#include "capture/source.h"

#include <errno.h>
#include <inttypes.h>

struct indexer {
	struct source *source;
	struct source_capture *capture;
	struct map packed; /* by process and sequence, while recovered blocks are added */
	uint64_t blocks, damaged_bytes;
	bool ended;
};

static struct source_process *process_of(struct indexer *indexer, const struct block_header *header)
{
	bool added = false;
	struct source_process *process = map_get(&indexer->capture->processes, &header->process,
						 sizeof(header->process), sizeof(*process), &added);

	if (added) {
		process->public.id = (uint32_t)indexer->source->processes.count;
		process->public.pid = header->pid;
		process->capture = indexer->capture;
		*vec_add(&indexer->source->processes) = process;
	}
	return process;
}

/* Replaces *kept, unless the block is damaged. */
static bool read_facts(struct indexer *indexer, int fd, uint64_t offset,
		       const struct block_header *header, byte_vec *kept)
{
	byte_vec facts = {0};

	if (block_read(fd, offset, header, indexer->source->zstd, &facts) < 0) {
		indexer->damaged_bytes += header->packed_size;
		vec_free(&facts);
		return false;
	}
	vec_free(kept);
	*kept = facts;
	return true;
}

static void add_records(struct indexer *indexer, const struct block_header *header, uint64_t offset,
			bool in_scratch)
{
	const uint64_t key[] = {header->process, header->sequence};

	if (map_find(&indexer->packed, key, sizeof(key)))
		return;

	struct source_process *process = process_of(indexer, header);

	process->end_ns = MAX(process->end_ns, header->last_ns);
	*vec_add(&indexer->source->blocks) = (struct source_block){
		.header = *header, .offset = offset, .process = process, .in_scratch = in_scratch};
}

static void add_blocks(struct indexer *indexer, struct scan *scan, bool in_scratch)
{
	struct block_header header;

	for (uint64_t offset = 0; scan_next(scan, &header, &offset); indexer->blocks++) {
		if (header.type == BLOCK_RECORDS) {
			add_records(indexer, &header, offset, in_scratch);
		} else if (header.type == BLOCK_PROCESS) {
			byte_vec *facts = &process_of(indexer, &header)->facts;

			if (!facts_next(facts, "ending", NULL))
				read_facts(indexer, scan->fd, offset, &header, facts);
		} else if (header.type == BLOCK_RUN || header.type == BLOCK_END) {
			if (read_facts(indexer, scan->fd, offset, &header,
				       &indexer->capture->facts))
				indexer->ended = header.type == BLOCK_END;
		}
	}
}

/*
 * The spool is read first and the capture's end again after it. A chunk that a running gpuprof
 * takes from the spool meanwhile is then in the capture.
 */
static int recover(struct indexer *indexer, struct scan *scan, size_t first_block)
{
	struct source *source = indexer->source;
	const char *path = indexer->capture->path;
	struct writer *scratch = source_scratch(source);

	if (!scratch)
		return -1;

	struct scan recovered = {.fd = source->scratch_fd, .offset = writer_offset(scratch)};
	const char *folder =
		catalog_text(&source->catalog, facts_text(&indexer->capture->facts, "spool", ""));
	const uint64_t id = strtoull(facts_text(&indexer->capture->facts, "id", ""), NULL, 16);
	const bool found = *folder && packer_recover(folder, id, scratch);

	if (writer_status(scratch))
		return log_error("cannot write a temporary file in %s: %s", file_temporary_folder(),
				 strerror(-writer_status(scratch)));
	add_blocks(indexer, scan, false);
	if (indexer->ended)
		return 0;
	for (size_t i = first_block; i < source->blocks.count; i++) {
		const struct block_header *header = &source->blocks.at[i].header;
		const uint64_t key[] = {header->process, header->sequence};

		map_get(&indexer->packed, key, sizeof(key), 0, NULL);
	}
	add_blocks(indexer, &recovered, true);
	map_free(&indexer->packed);

	source->complete = false;
	if (file_is_locked(path))
		source_warn(source, "%s is still being written", path);
	else if (found)
		source_warn(source, "gpuprof did not finish %s; the rest was read from %s", path,
			    folder);
	else
		source_warn(source,
			    "%s is cut short, and its spool is gone: the end of the run is missing",
			    path);
	return 0;
}

int source_index(struct source *source, struct source_capture *capture, int fd)
{
	struct indexer indexer = {.source = source, .capture = capture};
	struct scan scan = {.fd = fd, .offset = sizeof(struct preamble)};
	const size_t first_block = source->blocks.count;
	struct preamble preamble;
	const int status = file_read_at(fd, &preamble, sizeof(preamble), 0);

	if (status == -ENODATA)
		return log_error("%s is empty or too short to be a gpuprof capture", capture->path);
	if (status)
		return log_error("cannot read %s: %s", capture->path, strerror(-status));

	/* Either half may be damaged, and the other still tells what the file is. */
	const bool named = memcmp(preamble.magic, CAPTURE_MAGIC, sizeof(preamble.magic)) == 0;
	const bool versioned = preamble.version == ~preamble.inverted_version;

	if (!named && !(versioned && preamble.version == CAPTURE_VERSION))
		return log_error("%s is not a gpuprof capture", capture->path);
	if (versioned && preamble.version != CAPTURE_VERSION)
		return log_error("%s has format version %u, and this gpuprof reads version %u: "
				 "use a newer gpuprof",
				 capture->path, preamble.version, CAPTURE_VERSION);
	if (!named || !versioned)
		indexer.damaged_bytes = sizeof(preamble);

	add_blocks(&indexer, &scan, false);
	if (!indexer.blocks)
		return log_error("%s is cut short or damaged: it has no intact block",
				 capture->path);
	if (!indexer.ended && recover(&indexer, &scan, first_block) < 0)
		return -1;
	if (scan.damaged_bytes + indexer.damaged_bytes) {
		source->complete = false;
		source_warn(source,
			    "%s is damaged: %" PRIu64 " bytes were skipped, so figures may be low",
			    capture->path, scan.damaged_bytes + indexer.damaged_bytes);
	}
	return 0;
}
