/* Lists what one capture holds. An unfinished one is completed from its spool. */
#include "base/file.h"
#include "base/log.h"
#include "capture/format/facts.h"
#include "capture/read/source.h"
#include "capture/read/summary_blocks.h"
#include "host/file_kinds.h"
#include "spool/checkpoint.h"
#include "spool/folder.h"
#include "spool/packer.h"
#include "spool/switches.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FACTS_MIB 256U

struct indexer {
	struct source *source;
	struct source_capture *capture;
	struct map packed; /* by process and sequence, while recovered blocks are added */
	uint64_t blocks, damaged_bytes, facts_size;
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
		process->start_ns = TIME_LIMIT;
		*vec_add(&indexer->source->processes) = process;
	}
	return process;
}

/* Replaces *kept, unless the block is damaged. */
static bool read_facts(struct indexer *indexer, int fd, uint64_t offset,
		       const struct block_header *header, byte_vec *kept)
{
	byte_vec facts = {0};

	indexer->facts_size += header->size;
	if (indexer->facts_size > MAX_FACTS_MIB << 20)
		return false;
	if (block_read(fd, offset, header, &facts) < 0) {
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

	process->start_ns = MIN(process->start_ns, header->first_ns);
	process->end_ns = MAX(process->end_ns, header->last_ns);
	*(header->flags & BLOCK_ONLY_SAMPLES ? &process->has_samples : &process->has_records) =
		true;
	*vec_add(&indexer->source->blocks) = (struct source_block){.header = *header,
								   .offset = offset,
								   .capture = indexer->capture,
								   .process = process,
								   .in_scratch = in_scratch};
}

void source_add_range_block(struct source_capture *capture, const struct block_header *header,
			    uint64_t offset, bool in_scratch)
{
	struct source_process *process =
		map_find(&capture->processes, &header->process, sizeof(header->process));

	if (process || header->type == BLOCK_SCOPE_NAMES)
		*vec_add(&capture->range_blocks) = (struct source_block){.header = *header,
									 .offset = offset,
									 .capture = capture,
									 .process = process,
									 .in_scratch = in_scratch};
}

static void add_block(struct indexer *indexer, int fd, const struct block_header *header,
		      uint64_t offset, bool in_scratch)
{
	struct source_capture *capture = indexer->capture;

	if (header->type == BLOCK_RECORDS) {
		add_records(indexer, header, offset, in_scratch);
	} else if (header->type == BLOCK_PROCESS) {
		struct source_process *process = process_of(indexer, header);

		if (!process->ended && read_facts(indexer, fd, offset, header, &process->facts))
			process->ended = facts_next(&process->facts, "ending", NULL);
	} else if (header->type == BLOCK_RUN || header->type == BLOCK_END) {
		if (read_facts(indexer, fd, offset, header, &capture->facts))
			capture->ended = header->type == BLOCK_END;
	} else if (header->type == BLOCK_STACKS || header->type == BLOCK_OPEN_RANGES) {
		const bool stacks = header->type == BLOCK_STACKS;

		*vec_add(stacks ? &capture->stack_blocks : &capture->open_lists) =
			(struct source_block){.header = *header,
					      .offset = offset,
					      .capture = capture,
					      .process = process_of(indexer, header),
					      .in_scratch = in_scratch};
	} else if (header->type == BLOCK_SUMMARY_END) {
		indexer->source->summarised = true;
	} else if (header->type == BLOCK_BOUNDS) {
		read_facts(indexer, fd, offset, header, &capture->bounds);
	} else if (header->type >= BLOCK_RANGE_SPANS && header->type <= BLOCK_SCOPE_NAMES) {
		source_add_range_block(capture, header, offset, in_scratch);
	}
}

static void add_blocks(struct indexer *indexer, struct scan *scan, bool in_scratch)
{
	struct block_list *known = in_scratch ? NULL : indexer->source->known;
	struct block_header header;

	for (uint64_t offset = 0; scan_next(scan, &header, &offset); indexer->blocks++) {
		if (known) {
			*vec_add(&known->blocks) = (struct listed_block){header, offset};
			known->size = scan->offset;
		}
		if (!in_scratch && !indexer->capture->ended)
			indexer->capture->run_size = scan->offset;
		add_block(indexer, scan->fd, &header, offset, in_scratch);
	}
}

static void add_known_blocks(struct indexer *indexer, struct scan *scan)
{
	const struct block_list *known = indexer->source->known;

	if (!known || !known->size)
		return;
	vec_each (block, &known->blocks)
		add_block(indexer, scan->fd, &block->header, block->offset, false);
	indexer->blocks = known->blocks.count;
	scan->offset = known->size;
}

/* Takes only the blocks that the summary lists, and of records only which processes have some. */
static void add_listed_blocks(struct indexer *indexer, int fd)
{
	byte_vec list = {0};
	struct block_header header;
	uint64_t offset = 0;

	summary_read_piece(fd, SUMMARY_BLOCKS, &list);
	for (const char *item = NULL; (item = facts_next(&list, "block", item));) {
		struct scan scan = {fd, strtoull(item, NULL, 10) % INT64_MAX};

		if (scan_next(&scan, &header, &offset) && header.type <= BLOCK_BOUNDS)
			add_block(indexer, fd, &header, offset, false);
		indexer->damaged_bytes += scan.damaged_bytes;
	}
	indexer->capture->early_strays = (uint64_t)facts_number(&list, "early", 0);
	indexer->capture->late_strays = (uint64_t)facts_number(&list, "late", 0);
	indexer->source->blocks.count = 0;
	indexer->capture->ranges_added = true;
	vec_free(&list);
}

static void warn_of_recovery(struct source *source, const struct source_capture *capture,
			     const char *folder)
{
	const char *path = capture->path;

	source->complete = false;
	if (capture->overtaken)
		source_warn(
			source,
			"keep_last trimmed %s while it was read, so late records may be missing",
			path);
	else if (capture->outdated)
		source_warn(source,
			    "%s is an earlier copy of a capture, or is cut short: records between "
			    "its end "
			    "and those in its spool are missing",
			    path);
	if (capture->spool_error)
		source_warn(source, "records are missing, since not all of %s could be read: %s",
			    folder, strerror(capture->spool_error));
	if (capture->live)
		source_warn(source, "%s is still being written", path);
	else if (capture->outdated || capture->spool_error)
		return;
	else if (facts_number(&capture->facts, "starting", 0))
		source_warn(source, "gpuprof was ended before it had started the program; `gpuprof "
				    "pack` removes what it left");
	else if (capture->spooled && checkpoint_is_held(folder))
		source_warn(source, "%s is a copy from a run that is still going on", path);
	else if (capture->spooled)
		source_warn(source,
			    "gpuprof did not finish %s; the rest was read from %s, which `gpuprof "
			    "pack` "
			    "moves into it",
			    path, folder);
	else
		source_warn(source,
			    "%s is cut short, and its spool is gone: the end of the run is missing",
			    path);
}

/* These are the facts that its end block would have. */
static void recover_pauses(struct source_capture *capture, const char *folder, uint64_t id)
{
	const struct period kept = {facts_number(&capture->bounds, "from_ns", 0),
				    facts_number(&capture->bounds, "until_ns", TIME_LIMIT)};
	struct session session = {0};

	if (capture->spooled && switches_are_noted(folder) &&
	    spool_folder_read_session(folder, id, &session) == 0)
		switches_describe(&capture->facts, folder, &session, kept);
}

/*
 * The spool is read first and the capture's end again after it. A chunk that a running gpuprof
 * takes from the spool meanwhile is then in the capture.
 */
static int recover(struct indexer *indexer, struct scan *scan)
{
	struct source *source = indexer->source;
	struct source_capture *capture = indexer->capture;
	struct writer *scratch = source_scratch(source);

	if (!scratch)
		return -1;

	struct scan recovered = {.fd = source->scratch_fd, .offset = writer_offset(scratch)};
	const char *folder =
		catalog_text(&source->catalog, facts_text(&capture->facts, "spool", ""));
	const uint64_t id = strtoull(facts_text(&capture->facts, "id", ""), NULL, 16);

	const int status = *folder ? packer_recover(folder, id, scratch) : -ENOENT;
	struct stat info;

	capture->overtaken = stat(capture->path, &info) == 0 && info.st_ino != capture->inode;
	capture->spooled = status != -ENOENT;
	capture->spool_error = capture->spooled ? -status : 0;
	if (source_scratch_status(source) < 0)
		return -1;

	const struct checkpoint_entry packed =
		capture->spooled ? checkpoint_read(folder) : (struct checkpoint_entry){0};

	add_blocks(indexer, scan, false);
	if (capture->ended)
		return 0;

	const uint64_t trims = (uint64_t)facts_number(&capture->bounds, "trims", 0);

	capture->outdated = trims != packed.trims ? trims < packed.trims : scan->size < packed.size;
	for (size_t i = capture->first_block; i < source->blocks.count; i++) {
		const struct block_header *header = &source->blocks.at[i].header;
		const uint64_t key[] = {header->process, header->sequence};

		map_get(&indexer->packed, key, sizeof(key), 0, NULL);
	}
	add_blocks(indexer, &recovered, true);
	map_free(&indexer->packed);
	recover_pauses(capture, folder, id);
	capture->live = file_is_locked(capture->path);
	warn_of_recovery(source, capture, folder);
	return 0;
}

static int refuse_foreign(const char *path, int fd)
{
	const char *kind = file_kind_read(fd);

	return log_error("%s is not a gpuprof capture, nor a trace that an importer recognises%s%s",
			 path, kind ? ": it is " : "", kind ? kind : "");
}

int source_index(struct source *source, struct source_capture *capture, int fd)
{
	struct indexer indexer = {.source = source, .capture = capture};
	struct scan scan = {.fd = fd, .offset = sizeof(struct preamble)};
	struct preamble preamble;
	struct stat info;
	const int status = file_read_at(fd, &preamble, sizeof(preamble), 0);

	if (status == -ESPIPE)
		return log_error("cannot read %s: a capture must be a file, not a pipe",
				 capture->path);
	if (status == -EISDIR)
		return log_error("cannot read %s: %s; name the files in it", capture->path,
				 strerror(EISDIR));
	if (status == -ENODATA)
		return log_error("%s is empty or too short to be a gpuprof capture", capture->path);
	if (status)
		return log_error("cannot read %s: %s", capture->path, strerror(-status));

	/* Either half may be damaged, and the other still tells what the file is. */
	const bool named = memcmp(preamble.magic, CAPTURE_MAGIC, sizeof(preamble.magic)) == 0;
	const bool versioned = preamble.version == ~preamble.inverted_version;

	if (!named && !(versioned && preamble.version == CAPTURE_VERSION))
		return refuse_foreign(capture->path, fd);
	if (versioned && preamble.version != CAPTURE_VERSION)
		return log_error("%s has format version %u, and this gpuprof reads version %u: "
				 "use a newer gpuprof",
				 capture->path, preamble.version, CAPTURE_VERSION);
	if (!named || !versioned)
		indexer.damaged_bytes = sizeof(preamble);

	capture->inode = fstat(fd, &info) == 0 ? info.st_ino : 0;
	if (source->brief) {
		add_listed_blocks(&indexer, fd);
		capture->ended &= !indexer.damaged_bytes;
		return 0;
	}
	add_known_blocks(&indexer, &scan);
	add_blocks(&indexer, &scan, false);
	if (!indexer.blocks)
		return log_error("%s is cut short or damaged: it has no intact block",
				 capture->path);
	if (!capture->ended && recover(&indexer, &scan) < 0)
		return -1;
	if (indexer.facts_size > MAX_FACTS_MIB << 20)
		return log_error(
			"%s has over %u MiB of command lines and warnings, too much to read",
			capture->path, MAX_FACTS_MIB);
	if (scan.damaged_bytes + indexer.damaged_bytes) {
		source->complete = false;
		source_warn(source,
			    "%s is damaged: %" PRIu64 " bytes were skipped, so figures may be low",
			    capture->path, scan.damaged_bytes + indexer.damaged_bytes);
	}
	return 0;
}
