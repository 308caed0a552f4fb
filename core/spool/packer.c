/* Finds spools, packs their chunks into blocks, and hands the chunks back. */
#include "spool/packer.h"

#include "base/file.h"
#include "base/log.h"
#include "spool/checkpoint.h"
#include "spool/folder.h"
#include "spool/packer_state.h"
#include "spool/process_facts.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define RETIRE_PERIOD_NS (50 * NS_PER_MS)
#define STACKS_PERIOD_NS NS_PER_S
#define STACK_BLOCK_SIZE (1U << 20)
#define LIST_ROOM (64U << 10) /* for a list of open ranges */

static struct block_header header_for(const struct spool_reader *reader, uint16_t type)
{
	return (struct block_header){
		.type = type, .process = reader->number, .pid = reader->file.header->pid};
}

static int64_t end_of(const struct packer *packer, const struct spool_reader *reader)
{
	return reader->file.header->end_ns ? reader->file.header->end_ns : packer->seen_ns;
}

/* `ending` is NULL in the block that introduces the process. */
static void write_process(struct packer *packer, struct spool_reader *reader, const char *ending)
{
	struct block_header block = header_for(reader, BLOCK_PROCESS);
	byte_vec facts = {0};

	/* One that begins after max_size would only make the file grow. */
	if (packer->retention.until_ns && !reader->listed)
		return;
	reader->listed = true;
	process_facts_add_start(&facts, reader);
	if (ending)
		process_facts_add_end(&facts, reader, ending, end_of(packer, reader));
	writer_facts(packer->writer, &block, &facts);
	vec_free(&facts);
}

/* A block ends only before a stack, so that the frames of one location stay together. */
static void write_stacks(struct packer *packer, struct spool_reader *reader)
{
	const char *const all = (const char *)reader->stacks.at;

	for (size_t from = 0, to = 0; from < reader->stacks.count; from = to) {
		struct block_header block = header_for(reader, BLOCK_STACKS);

		do
			to += strlen(all + to) + 1;
		while (to < reader->stacks.count &&
		       (to - from < STACK_BLOCK_SIZE ||
			(strncmp(all + to, "stack=", 6) != 0 && to - from < BLOCK_MAX_SIZE / 2)));
		writer_facts(packer->writer, &block,
			     &(const byte_vec){reader->stacks.at + from, to - from, 0});
	}
	reader->stacks.count = 0;
	/* A reader of the running capture then has no symbols to look up. */
	if (packer->live && !writer_status(packer->writer))
		reader->file.header->described = (uint32_t)reader->meanings.count;
}

/* Returns 0 or an errno. */
static int add_reader(struct packer *packer, uint32_t number)
{
	int error = 0;
	struct spool_reader *reader =
		spool_reader_open(packer->folder, number, packer->live, &error);

	/* A recorder removes a file that it finds no room for, and so does the run's own packer. */
	if (!reader)
		return error == ENOENT ? 0 : error;
	map_get(&packer->opened, &number, sizeof(number), 0, NULL);
	packer->opened_count++;
	*vec_add(&packer->readers) = reader;
	write_process(packer, reader, NULL);
	return 0;
}

/* Returns 0, or the errno of a failure, after which the next poll tries again. */
static int discover(struct packer *packer)
{
	const uint32_t announced = packer->session->announced;
	struct dirent **entries = NULL;
	const int count = scandir(packer->folder, &entries, NULL, NULL);
	struct map before = packer->opened;
	int error = 0;

	if (count < 0)
		return errno;
	packer->opened = (struct map){0};
	packer->has_dead_links = false;
	for (int i = 0; i < count; i++) {
		char *suffix = NULL;
		const uint32_t number = (uint32_t)strtoul(entries[i]->d_name, &suffix, 10);
		int failure = 0;

		if (strcmp(suffix, SPOOL_SUFFIX) == 0 && map_find(&before, &number, sizeof(number)))
			map_get(&packer->opened, &number, sizeof(number), 0, NULL);
		else if (strcmp(suffix, SPOOL_SUFFIX) == 0)
			failure = add_reader(packer, number);
		else if (strcmp(suffix, SPOOL_LINK_SUFFIX) == 0 && packer->live)
			spool_folder_tidy_link(packer->folder, (int32_t)number);
		error = error ? error : failure;
		free(entries[i]);
	}
	free(entries);
	map_free(&before);
	if (!error)
		packer->announced = announced;
	return error;
}

/* For a failure that there is no later chance to make good. */
static void give_up(struct packer *packer, int error)
{
	if (error == ENOENT)
		packer->retention.spool_removed = true;
	else if (error)
		packer->result.error = error;
}

void packer_calibrate(struct packer *packer)
{
	packer->session->latest = clock_pair_now(packer->session->tsc);
	timebase_add(&packer->timebase, packer->session->latest);
}

uint64_t packer_write_batch(struct writer *writer, struct retention *retention,
			    struct spool_batch *batch, size_t count)
{
	size_t repeats = batch->repeat_count;

	/* Calls of one thread come by start, so those that are too late are at the end. */
	if (retention->until_ns) {
		if (batch->records[count - 1].start_ns >= retention->until_ns)
			repeats = 0;
		while (repeats && batch->repeats[repeats - 1].start_ns >= retention->until_ns)
			repeats--;
		retention->refused_records += batch->repeat_count - repeats;
		count = retention_filter(retention, batch->records, count);
	}
	writer_add(writer, batch->records, count);
	writer_repeat(writer, batch->repeats, repeats);
	return count + repeats;
}

/* False if the chunk must stay in the spool. */
static bool pack_chunk(struct packer *packer, struct spool_reader *reader, uint32_t index)
{
	struct spool_batch *batch = &packer->batch;
	struct block_header block = header_for(reader, BLOCK_RECORDS);
	uint64_t given = 0;
	bool any = false;

	if (writer_status(packer->writer))
		return false;
	if (!spool_reader_copy(reader, index, batch))
		return !reader->file.error;
	/* Both come after the copy, so that they cover every record in it. */
	spool_reader_sync(reader);
	/* Its names may be among what is unread. */
	if (reader->file.error && reader->file.error != ENOENT)
		return false;
	if (packer->live)
		packer_calibrate(packer);
	/* Past max_size, only records from before it are still to come. */
	if (!packer->retention.until_ns || batch->opened_ns < packer->retention.until_ns)
		write_stacks(packer, reader);
	block.sequence = batch->sequence;
	writer_begin(packer->writer, &block);
	for (size_t count; (count = spool_reader_parse(reader, &packer->timebase, batch));) {
		if (packer->live)
			open_ranges_add(&reader->open_ranges, batch->records, count);
		given += packer_write_batch(packer->writer, &packer->retention, batch, count);
		any = true;
	}
	if (any)
		map_get(&packer->result.pids, &block.pid, sizeof(block.pid), 0, NULL);
	reader->listed |= given > 0;

	struct written written = writer_end(packer->writer);

	/* keep_last is to show what led up to a hang, however long that has lasted. */
	if (reader->unfinished_until_ns)
		written.last_ns = 0;
	retention_note(&packer->retention, given, written);
	if (packer->live && !packer->retention.until_ns &&
	    !retention_is_tight(&packer->retention, LIST_ROOM))
		open_ranges_tend(&reader->open_ranges, written.last_ns, packer->writer, &block);
	checkpoint_note(
		packer->checkpoint,
		(struct checkpoint_entry){packer->retention.trims, writer_offset(packer->writer)});
	return !writer_status(packer->writer);
}

static int compare_turns(const void *left, const void *right)
{
	return COMPARE(((const struct turn *)left)->sequence,
		       ((const struct turn *)right)->sequence);
}

/* Oldest first, so that max_size and keep_last meet the run in its order. */
static void line_up(struct packer *packer, struct spool_reader *reader, bool sealed_only)
{
	spool_reader_sync(reader);
	packer->turns.count = 0;
	for (uint32_t i = 0; i < reader->file.chunk_count; i++) {
		const uint8_t state = reader->file.header->states[i];

		if (sealed_only ? state == CHUNK_SEALED : state != CHUNK_SLOTS)
			*vec_add(&packer->turns) =
				(struct turn){spool_file_chunk(&reader->file, i)->sequence, i};
	}
	vec_sort(&packer->turns, compare_turns);
}

static void pack_sealed(struct packer *packer, struct spool_reader *reader)
{
	line_up(packer, reader, true);
	vec_each (turn, &packer->turns) {
		const uint32_t i = turn->index;

		if (!pack_chunk(packer, reader, i))
			return;
		progress_update((size_t)(turn - packer->turns.at), packer->turns.count);
		spool_file_free_chunk(&reader->file, i);
		retention_tend(&packer->retention);
	}
}

/* Returns whether the process announces its work. */
static bool pack_unfinished(struct packer *packer, struct spool_reader *reader, bool held)
{
	/* A process that holds its lock is on this boot, and its gpuprof may be long gone. */
	reader->unfinished_until_ns =
		held && !packer->live ? clock_ns() : MAX(end_of(packer, reader), 1);
	for (uint32_t i = 0; i < reader->file.chunk_count; i++) {
		if (reader->file.header->states[i] == CHUNK_SLOTS) {
			pack_chunk(packer, reader, i);
			return true;
		}
	}
	return false;
}

/*
 * A process that ran no exit handlers need not have lost anything. Pools end their workers so, and
 * a static program never runs the recorder's.
 */
static const char *ending_of(const struct packer *packer, const struct spool_reader *reader,
			     bool held, bool announces)
{
	const uint32_t ending = reader->file.header->ending;

	if (ending == SPOOL_EXITED || ending == SPOOL_REPLACED)
		return ending == SPOOL_EXITED ? "exit" : "exec";
	if (held || !packer->live)
		return held ? "alive" : "abrupt";

	const bool settled = reader->file.header->pid == packer->program.pid
				     ? packer->program.exited && !reader->has_probe
				     : !reader->has_probe || (announces && !reader->announced);

	return settled ? "settled" : "abrupt";
}

/* Packs the rest of a spool, open chunks too, and closes it. */
static void pack_rest(struct packer *packer, struct spool_reader *reader, bool held)
{
	reader->file.error = 0;
	/* Before the records, or a pause that ends meanwhile would be in neither. */
	process_facts_add_pauses(&reader->end_facts, reader);
	if (packer->live)
		pack_sealed(packer, reader);
	line_up(packer, reader, false);
	/* Its threads go on meanwhile. To read a newer chunk and miss an older would leave a gap.
	 */
	if (held && packer->turns.count) {
		reader->last_sequence = packer->turns.at[packer->turns.count - 1].sequence;
		line_up(packer, reader, false);
	}
	for (size_t i = 0; i < packer->turns.count; i++) {
		pack_chunk(packer, reader, packer->turns.at[i].index);
		progress_update(i, packer->turns.count);
	}

	const bool announces = pack_unfinished(packer, reader, held);

	give_up(packer, reader->file.error);
	/* Otherwise the spool stays, and a later reader takes from it what the capture lacks. */
	if (!reader->file.error || reader->file.error == ENOENT) {
		write_process(packer, reader, ending_of(packer, reader, held, announces));
		if (packer->live && !writer_status(packer->writer))
			unlink(reader->file.path);
	}
	spool_reader_close(reader);
	retention_tend(&packer->retention);
}

static bool has_pid(const struct spool_reader *reader)
{
	return kill(reader->file.header->pid, 0) == 0 || errno != ESRCH;
}

/* Where the lock cannot be tried, the pid has to tell. */
static bool is_held(const struct spool_reader *reader)
{
	const int state = file_lock_state(reader->file.path);

	return state < 0 ? has_pid(reader) : state > 0;
}

/* A free lock is not enough: in mid-exec, the new image has yet to mark the old spool. */
static bool is_gone(const struct spool_reader *reader)
{
	return (reader->file.header->ending != SPOOL_RUNNING || !has_pid(reader)) &&
	       !is_held(reader);
}

/*
 * A quiet process may not fill a chunk for hours, and readers of the running capture need them.
 * Samples bring new ones for ever, and each reader opens every block, so the blocks get rarer.
 */
static void write_new_stacks(struct packer *packer)
{
	const int64_t age_ns = packer->seen_ns - packer->session->first.ns;

	if (packer->seen_ns < packer->next_stacks_ns || packer->retention.until_ns)
		return;
	packer->next_stacks_ns = packer->seen_ns + MAX(STACKS_PERIOD_NS, age_ns / 4);
	vec_each (reader, &packer->readers) {
		if (!retention_is_tight(&packer->retention, (*reader)->stacks.count))
			write_stacks(packer, *reader);
	}
}

void packer_poll(struct packer *packer)
{
	packer->seen_ns = clock_ns();

	const bool retiring = packer->seen_ns >= packer->next_retire_ns;
	size_t kept = 0;

	if (packer->announced != packer->session->announced || packer->has_dead_links)
		discover(packer);
	if (retiring)
		packer_forecast(packer);
	vec_each (reader, &packer->readers) {
		if (retiring && is_gone(*reader)) {
			pack_rest(packer, *reader, false);
			packer->has_dead_links = true;
		} else {
			(*reader)->file.error = 0;
			/* So that symbols are looked up while the files are as the program ran
			 * them. */
			if (retiring)
				spool_reader_sync(*reader);
			pack_sealed(packer, *reader);
			packer->readers.at[kept++] = *reader;
		}
	}
	packer->readers.count = kept;
	if (retiring) {
		write_new_stacks(packer);
		retention_tend(&packer->retention);
		packer_calibrate(packer);
		packer->next_retire_ns = clock_ns() + RETIRE_PERIOD_NS;
	}
}

static void pack_everything(struct packer *packer)
{
	progress_begin("packing");
	vec_each (reader, &packer->readers)
		pack_rest(packer, *reader, is_held(*reader));
	packer->readers.count = 0;
	progress_end();
}

const struct packer_result *packer_finish(struct packer *packer, int64_t end_ns,
					  struct program_ending program)
{
	packer->seen_ns = end_ns;
	packer->program = program;
	packer->session->closed = 1;

	const uint32_t announced = packer->session->announced;

	give_up(packer, discover(packer));
	packer_forecast(packer);
	pack_everything(packer);
	/* The latter is a spool that went before it was ever seen. */
	packer->retention.spool_removed |=
		checkpoint_was_removed(packer->checkpoint) ||
		(!packer->result.error && announced > packer->opened_count);
	retention_finish(&packer->retention);
	packer->result.kept =
		(struct period){packer->retention.from_ns,
				packer->retention.until_ns ? packer->retention.until_ns : end_ns};
	return &packer->result;
}

static struct packer *create(const char *folder, struct session *session, struct writer *writer)
{
	struct packer *packer = xcalloc(1, sizeof(*packer));

	packer->folder = folder;
	packer->session = session;
	packer->writer = writer;
	packer->checkpoint = -1;
	timebase_add(&packer->timebase, session->first);
	return packer;
}

struct packer *packer_new(const char *folder, struct session *session, struct writer *writer)
{
	struct packer *packer = create(folder, session, writer);

	packer->live = true;
	packer->checkpoint = checkpoint_open(folder);
	packer->next_stacks_ns = clock_ns() + STACKS_PERIOD_NS;
	return packer;
}

void packer_limit(struct packer *packer, struct retention_limits limits, const char *path, int fd)
{
	retention_start(&packer->retention, limits, path, fd, packer->writer);
}

void packer_free(struct packer *packer)
{
	vec_each (reader, &packer->readers)
		spool_reader_close(*reader);
	vec_free(&packer->readers);
	vec_free(&packer->turns);
	map_free(&packer->opened);
	map_free(&packer->result.pids);
	spool_batch_free(&packer->batch);
	timebase_free(&packer->timebase);
	if (packer->checkpoint >= 0)
		close(packer->checkpoint);
	free(packer);
}

/* With gpuprof gone, the moments at which chunks were opened are the only later calibration. */
static void calibrate_from_spools(struct packer *packer)
{
	timebase_add(&packer->timebase, packer->session->latest);
	vec_each (item, &packer->readers) {
		struct spool_reader *reader = *item;

		spool_reader_sync(reader);
		for (uint32_t i = 0; i < reader->file.chunk_count; i++) {
			const struct spool_chunk *chunk = spool_file_chunk(&reader->file, i);
			const uint64_t sequence = chunk->sequence;
			const struct clock_pair opened = chunk->opened;

			if (sequence && sequence == chunk->sequence)
				timebase_add(&packer->timebase, opened);
		}
	}
}

int packer_recover(const char *folder, uint64_t run_id, struct writer *writer)
{
	struct session session = {0};
	const int status = spool_folder_read_session(folder, run_id, &session);

	if (status)
		return status == -EMFILE || status == -ENFILE || status == -EIO ? status : -ENOENT;

	struct packer *packer = create(folder, &session, writer);

	packer->seen_ns = session.latest.ns;
	if (packer->timebase.pairs.count) {
		give_up(packer, discover(packer));
		calibrate_from_spools(packer);
		pack_everything(packer);
	}

	const int error = packer->timebase.pairs.count ? packer->result.error : ENOENT;

	packer_free(packer);
	return -error;
}
