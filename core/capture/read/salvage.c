/* Moves what is left in a spool into its unfinished capture. */
#include "capture/read/salvage.h"

#include "base/file.h"
#include "base/log.h"
#include "capture/format/facts.h"
#include "capture/read/source.h"
#include "capture/write/trim.h"
#include "spool/checkpoint.h"
#include "spool/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

static int check_processes(const struct source *source, const char *path)
{
	vec_each (process, &source->processes) {
		if (strcmp(facts_text(&(*process)->facts, "ending", ""), "alive") == 0)
			return log_error(
				"process %d is still recording for %s; pack it once that has ended",
				(*process)->public.pid, path);
	}
	return 0;
}

void salvage_append(const struct source *source, struct writer *writer)
{
	const struct source_capture *capture = source->captures.at[0];

	vec_each (block, &capture->stack_blocks) {
		if (block->in_scratch)
			writer_copy(writer, source->scratch_fd, block->offset, &block->header);
	}
	vec_each (block, &source->blocks) {
		if (block->in_scratch)
			writer_copy(writer, source->scratch_fd, block->offset, &block->header);
	}
	vec_each (item, &source->processes) {
		const struct source_process *process = *item;
		struct block_header header = {.type = BLOCK_PROCESS, .pid = process->public.pid};

		header.process = source_process_number(process);
		writer_facts(writer, &header, &process->facts);
	}
	writer_facts(writer, &(struct block_header){.type = BLOCK_END}, &capture->facts);
}

/* Until the end block is there, a reader goes on taking from the spool what is not yet copied. */
static int append_rest(const struct source *source, struct source_capture *capture, int fd)
{
	struct writer *writer = writer_new(fd);

	facts_add(&capture->facts, "end_ns", "%" PRId64, capture->end_ns);
	facts_add(&capture->facts, "recovered", "1");
	facts_add(&capture->facts, "warning",
		  "gpuprof did not finish the run; it was packed later");
	writer_seek(writer, capture->run_size);
	salvage_append(source, writer);

	const int status = writer_status(writer);

	writer_free(writer);
	return status ? status : fsync(fd) != 0 ? -errno : 0;
}

static int remove_spool(const struct source_capture *capture)
{
	const char *folder = facts_text(&capture->facts, "spool", "");
	const uint64_t id = strtoull(facts_text(&capture->facts, "id", ""), NULL, 16);
	const int status = spool_folder_remove_if_own(folder, id);

	return status ? log_error("cannot remove the spool %s: %s", folder, strerror(-status)) : 0;
}

static int finish(struct source *source, int fd)
{
	struct source_capture *capture = source->captures.at[0];

	if (checkpoint_is_held(facts_text(&capture->facts, "spool", "")))
		return log_error("%s is a copy from a run that is still going on", capture->path);
	if (capture->ended)
		return remove_spool(capture);
	if (capture->outdated)
		return log_error(
			"%s is an earlier copy of a capture, or is cut short; pack the one that "
			"gpuprof wrote",
			capture->path);
	if (capture->spool_error)
		return log_error("cannot read all of the spool %s: %s",
				 facts_text(&capture->facts, "spool", ""),
				 strerror(capture->spool_error));
	if (!capture->spooled && !facts_number(&capture->facts, "starting", 0))
		return log_error(
			"the spool of %s, %s, is gone, is not yours or is on another host; "
			"`gpuprof report` reads what the capture has",
			capture->path, facts_text(&capture->facts, "spool", "which is unknown"));
	if (check_processes(source, capture->path) < 0)
		return -1;

	const int status = ftruncate(fd, (off_t)capture->run_size) != 0
				   ? -errno
				   : append_rest(source, capture, fd);

	if (status)
		return log_error("cannot write %s: %s", capture->path, strerror(-status));

	char *copy = xprintf("%s" TRIM_SUFFIX, capture->path);

	unlink(copy);
	free(copy);
	return remove_spool(capture);
}

int salvage(char *path)
{
	const int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return log_error("cannot open %s for writing: %s", path, strerror(errno));

	const bool busy = flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
	struct source *source = busy ? NULL : source_open(&path, 1);
	const int status = source ? finish(source, fd) : -1;

	if (busy)
		log_error("%s is still being written", path);
	if (source)
		source_close(source);
	close(fd);
	return status;
}
