/*
 * Copies what is new in a running capture into a window.
 *
 * Time alone cannot say what is new: commands are reported late, and a reader of the spool converts
 * ticks a little differently each time. So the windows note, for each chunk, which of its records
 * they have handed out. A chunk keeps its sequence number as it grows and moves into the capture.
 */
#include "capture/read/windows.h"

#include "base/file.h"
#include "base/log.h"
#include "capture/format/facts.h"
#include "capture/read/window_ranges.h"
#include "capture/read/window_stacks.h"
#include "guest/hash.h"
#include "spool/folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* A chunk that is on its way from the spool to the capture may be missing from a window. */
#define MOST_ABSENCES 4

/* Of one block, by its process and sequence. */
struct progress {
	uint32_t given; /* how many of its records were handed out */
	uint32_t absences;
	struct map alike; /* struct alike, by fingerprint; empty once the block is done with */
};

/* Records of a block that differ only in their times. They come in the order of those. */
struct alike {
	uint32_t given, met;
};

struct cutter {
	struct source *source;
	struct source_capture *capture;
	struct writer *writer;
	struct late_work *late;
	int fd;
	int64_t from_ns, to_ns; /* on the capture's clock */
	VEC(bool) has_records; /* by process id */
	VEC(uint64_t) label_hashes; /* by id */
};

void windows_start(struct windows *windows, const char *path, bool trimmed)
{
	*windows = (struct windows){.previous_fd = -1};
	follower_start(&windows->follower, path, trimmed);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	return hash_bytes(hash, text, strlen(text));
}

static uint64_t fingerprint(struct cutter *cutter, const struct gpuprof_record *record)
{
	uint64_t *label = vec_slot(&cutter->label_hashes, record->label->id);

	if (!*label)
		*label = hash_text(hash_text(0, record->label->name), record->label->category);

	const struct gpuprof_track *track = record->track;
	/* A gap's pieces, its guesses and its late count each come in an order of their own. */
	const uint64_t words[] = {*label,
				  record->kind,
				  record->correlation,
				  record->range,
				  record->attribute_count,
				  record->flags & GPUPROF_ESTIMATE};

	return hash_text(hash_text(hash_bytes(0, words, sizeof(words)), track->name),
			 track->device ? track->device->key : "");
}

static int descriptor_of(const struct cutter *cutter, const struct source_block *block)
{
	return block->in_scratch ? cutter->source->scratch_fd
				 : source_descriptor(cutter->source, cutter->capture);
}

static void copy_block(struct cutter *cutter, const struct source_block *block)
{
	writer_copy(cutter->writer, descriptor_of(cutter, block), block->offset, &block->header);
}

static bool is_last(const struct cutter *cutter)
{
	return cutter->to_ns == INT64_MAX;
}

/*
 * The cut would drop a record that ended before it, so such a one is moved to touch it. A gap that
 * counts no commands has only its time to tell.
 */
static void move_if_late(const struct cutter *cutter, struct gpuprof_record *record)
{
	if (record->kind == GPUPROF_GAP && record->value <= 0)
		return;
	if (record->start_ns < cutter->from_ns &&
	    record->start_ns + record->duration_ns <= cutter->from_ns)
		record->start_ns = cutter->from_ns - MAX(record->duration_ns - 1, 0);
}

static void take_record(struct cutter *cutter, const struct source_block *block,
			struct progress *progress, struct gpuprof_record *record)
{
	const bool in_progress = record->flags & GPUPROF_UNFINISHED && block->in_scratch;

	if (in_progress && !is_last(cutter)) {
		record->flags |= GPUPROF_CONTINUES;
		late_work_add(cutter->late, record, cutter->from_ns, cutter->to_ns);
		writer_add(cutter->writer, record, 1);
		return;
	}

	const uint64_t key = fingerprint(cutter, record);
	struct alike *alike = map_get(&progress->alike, &key, sizeof(key), sizeof(*alike), NULL);

	if (alike->met++ < alike->given || record->start_ns >= cutter->to_ns)
		return;
	late_work_add(cutter->late, record, cutter->from_ns, cutter->to_ns);
	if (record->start_ns + record->duration_ns > cutter->to_ns) {
		record->flags |= GPUPROF_CONTINUES;
	} else {
		move_if_late(cutter, record);
		alike->given++;
		progress->given++;
	}
	writer_add(cutter->writer, record, 1);
}

static void take_records(struct cutter *cutter, struct source_block *block,
			 struct progress *progress)
{
	const struct block_header origin = {.process = block->header.process,
					    .pid = block->header.pid};
	struct decoder *decoder = source_decode(cutter->source, block);
	struct gpuprof_record *records = NULL;

	if (!decoder)
		return;
	vec_each (alike, &progress->alike.values)
		((struct alike *)*alike)->met = 0;
	writer_begin(cutter->writer, &origin);
	for (size_t count; (count = source_next(cutter->source, block, decoder, &records));) {
		for (size_t i = 0; i < count; i++)
			take_record(cutter, block, progress, &records[i]);
	}
	writer_end(cutter->writer);
	decoder_close(decoder);
}

/* For a block that lies inside the window, and so needs no encoding. */
static void take_whole(struct cutter *cutter, struct source_block *block)
{
	struct decoder *decoder = source_decode(cutter->source, block);
	struct gpuprof_record *records = NULL;

	copy_block(cutter, block);
	if (!decoder)
		return;
	for (size_t count; (count = source_next(cutter->source, block, decoder, &records));) {
		for (size_t i = 0; i < count; i++)
			late_work_add(cutter->late, &records[i], cutter->from_ns, cutter->to_ns);
	}
	decoder_close(decoder);
}

static void take_block(struct cutter *cutter, struct source_block *block, struct progress *progress)
{
	const struct block_header *header = &block->header;

	progress->absences = 0;
	if (progress->given < header->count && header->first_ns < cutter->to_ns) {
		*vec_slot(&cutter->has_records, block->process->public.id) = true;
		if (progress->given || block->in_scratch || header->first_ns < cutter->from_ns ||
		    header->last_ns >= cutter->to_ns) {
			take_records(cutter, block, progress);
		} else {
			take_whole(cutter, block);
			progress->given = header->count;
		}
	}
	if (!block->in_scratch && progress->given == header->count)
		map_free(&progress->alike);
}

static void age_progress(struct windows *windows)
{
	struct map kept = {0};

	vec_each (item, &windows->progress.values) {
		struct progress *progress = *item;

		if (progress->absences++ < MOST_ABSENCES)
			*(struct progress *)map_get(&kept, map_key(progress), sizeof(uint64_t[2]),
						    sizeof(*progress), NULL) = *progress;
		else
			map_free(&progress->alike);
	}
	map_free(&windows->progress);
	windows->progress = kept;
}

static bool is_running(const struct cutter *cutter, const struct source_process *process)
{
	return !is_last(cutter) && process->end_ns > cutter->to_ns;
}

/* Of facts with one key the first counts, so these take the place of the process's own. */
static void write_process(struct cutter *cutter, const struct source_process *process)
{
	struct block_header header = {.type = BLOCK_PROCESS, .pid = process->public.pid};
	byte_vec facts = {0};

	header.process = source_process_number(process);
	if (is_running(cutter, process)) {
		facts_add(&facts, "ending", "running");
		facts_add(&facts, "end_ns", "%" PRId64, process->end_ns);
	}
	if (process->facts.count)
		bytes_add(&facts, process->facts.at, process->facts.count);
	writer_facts(cutter->writer, &header, &facts);
	vec_free(&facts);
}

static bool is_wanted(struct cutter *cutter, const struct source_process *process)
{
	return *vec_slot(&cutter->has_records, process->public.id) ||
	       process->end_ns >= cutter->from_ns || facts_next(&process->facts, "lost", NULL);
}

static void write_run(struct cutter *cutter)
{
	const struct source_capture *capture = cutter->capture;
	byte_vec facts = {0};

	facts_add(&facts, "end_ns", "%" PRId64,
		  is_last(cutter) ? MAX(capture->end_ns, cutter->from_ns + 1) : cutter->to_ns);
	facts_add(&facts, "window", "1");
	late_work_settle(cutter->late, &facts);
	if (capture->from_ns > cutter->from_ns)
		facts_add(&facts, "warning",
			  "keep_last may have dropped records before this window was read");
	if (capture->until_ns < TIME_LIMIT)
		facts_add(&facts, "warning", "the capture has reached max_size, and takes no more");
	if (!capture->ended && !capture->spooled)
		facts_add(&facts, "warning", "the spool is gone, so later records are missing");
	if (map_find(&cutter->source->losses, "damaged", strlen("damaged")))
		facts_add(&facts, "warning", "the capture is damaged, so figures may be low");
	if (capture->spool_error)
		facts_add(&facts, "warning", "not all of the spool could be read: %s",
			  strerror(capture->spool_error));
	bytes_add(&facts, capture->facts.at, capture->facts.count);
	writer_facts(cutter->writer, &(struct block_header){.type = BLOCK_END}, &facts);
	vec_free(&facts);
}

/* Under --paused, a process may resume on its own, which only its records show. */
static bool is_paused(struct cutter *cutter)
{
	const byte_vec *facts = &cutter->capture->facts;
	struct session session = {0};
	bool recorded = false;

	if (is_last(cutter) ||
	    spool_folder_read_session(facts_text(facts, "spool", ""),
				      strtoull(facts_text(facts, "id", ""), NULL, 16),
				      &session) != 0)
		return false;
	vec_each (process, &cutter->source->processes)
		recorded |= !(*process)->is_sampler &&
			    *vec_slot(&cutter->has_records, (*process)->public.id);
	return session_is_paused(&session, session.switches) && (session.switches || !recorded);
}

static int begin(struct cutter *cutter, struct windows *windows, int64_t until_ns)
{
	*cutter = (struct cutter){.source = follower_open(&windows->follower),
				  .late = &windows->late};
	if (!cutter->source)
		return -1;
	cutter->fd = file_open_scratch();
	if (cutter->fd < 0) {
		source_close(cutter->source);
		log_error("cannot create a temporary file in %s: %s", file_temporary_folder(),
			  strerror(-cutter->fd));
		return -1;
	}
	cutter->writer = writer_new(cutter->fd);
	cutter->capture = cutter->source->captures.at[0];
	cutter->capture->shift_ns = 0;
	cutter->to_ns = cutter->capture->ended ? INT64_MAX : until_ns;
	/* The spool says that these ended when the packer last looked. */
	vec_each (process, &cutter->source->processes) {
		if (!is_last(cutter) &&
		    (!(*process)->ended ||
		     strcmp(facts_text(&(*process)->facts, "ending", ""), "alive") == 0))
			(*process)->end_ns = MAX((*process)->end_ns, cutter->to_ns + 1);
	}
	return 0;
}

/* Adds the facts and the stacks, and opens the window. Its file stays open too. */
static int finish(struct cutter *cutter, struct windows *windows, struct window *window)
{
	const int64_t start_ns = cutter->capture->start_ns;

	vec_each (process, &cutter->source->processes) {
		if (is_wanted(cutter, *process))
			write_process(cutter, *process);
	}
	window_stacks_copy(cutter->fd, cutter->source, cutter->writer);
	write_run(cutter);
	*window = (struct window){
		.from_ns = MAX(cutter->from_ns - start_ns, 0),
		.to_ns = is_last(cutter) ? INT64_MAX : MAX(cutter->to_ns - start_ns, 1),
		.paused = is_paused(cutter),
	};

	const int status = writer_status(cutter->writer);

	writer_free(cutter->writer);
	source_close(cutter->source);
	vec_free(&cutter->has_records);
	vec_free(&cutter->label_hashes);
	if (windows->previous_fd >= 0)
		close(windows->previous_fd);
	windows->previous_fd = cutter->fd;
	if (status)
		return log_error("cannot write a temporary file in %s: %s", file_temporary_folder(),
				 strerror(-status));
	window->source = source_open_known(windows->follower.path,
					   fcntl(cutter->fd, F_DUPFD_CLOEXEC, 0), NULL);
	return window->source ? 0 : -1;
}

int windows_next(struct windows *windows, int64_t until_ns, struct window *window)
{
	struct cutter cutter;

	if (begin(&cutter, windows, until_ns) < 0)
		return -1;
	cutter.from_ns = windows->from_ns;
	if (windows->previous_fd >= 0)
		window_ranges_carry(windows->previous_fd, cutter.capture, cutter.from_ns,
				    cutter.writer);
	vec_each (block, &cutter.source->blocks) {
		const uint64_t key[] = {block->header.process, block->header.sequence};

		/* These repeat edges that were handed out before keep_last dropped them. */
		if (!(block->header.flags & BLOCK_CARRIED))
			take_block(&cutter, block,
				   map_get(&windows->progress, key, sizeof(key),
					   sizeof(struct progress), NULL));
	}
	age_progress(windows);
	follower_forget(&windows->follower, cutter.source, cutter.to_ns);
	windows->from_ns = cutter.to_ns;
	return finish(&cutter, windows, window);
}

int windows_latest(struct windows *windows, int64_t until_ns, int64_t length_ns,
		   struct window *window)
{
	struct cutter cutter;

	if (begin(&cutter, windows, until_ns) < 0)
		return -1;
	cutter.from_ns = MAX((is_last(&cutter) ? cutter.capture->end_ns : until_ns) - length_ns,
			     cutter.capture->from_ns);
	vec_each (block, &cutter.source->blocks) {
		if (block->header.last_ns < cutter.from_ns ||
		    block->header.first_ns >= cutter.to_ns)
			continue;
		*vec_slot(&cutter.has_records, block->process->public.id) = true;
		copy_block(&cutter, block);
	}
	/* The run's end may come to lie before `until_ns`. */
	follower_forget(&windows->follower, cutter.source, cutter.from_ns - length_ns);
	return finish(&cutter, windows, window);
}

void windows_free(struct windows *windows)
{
	vec_each (progress, &windows->progress.values)
		map_free(&((struct progress *)*progress)->alike);
	map_free(&windows->progress);
	late_work_free(&windows->late);
	if (windows->previous_fd >= 0)
		close(windows->previous_fd);
	follower_free(&windows->follower);
}
