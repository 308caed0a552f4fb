/* Copies a running recording's capture, adds what its spool holds, and ends the copy. */
#include "run/dump.h"

#include "base/file.h"
#include "base/log.h"
#include "capture/format/facts.h"
#include "capture/read/salvage.h"
#include "capture/write/trim.h"
#include "pipeline/range_index.h"
#include "run/description.h"

#include <errno.h>
#include <inttypes.h>

/* A process that lives on has lost nothing, unlike one that outlives its run. */
static void end_processes(struct source *source)
{
	vec_each (process, &source->processes) {
		byte_vec *facts = &(*process)->facts;

		if (strcmp(facts_text(facts, "ending", ""), "alive") != 0)
			continue;
		facts_remove(facts, "ending");
		facts_add(facts, "ending", "dumped");
	}
}

static void end_run(struct source_capture *capture, const struct dump *dump)
{
	const int64_t origin_ns = MAX(MAX(capture->start_ns, capture->from_ns), dump->from_ns);
	byte_vec *facts = &capture->facts;

	facts_remove(facts, "spool");
	if (dump->cause)
		facts_add(facts, "warning", "this was saved because %s; it starts at %.3f s",
			  dump->cause, (double)(dump->cause_ns - origin_ns) / NS_PER_S);
	if (capture->ended)
		return;
	facts_add(facts, "end_ns", "%" PRId64, capture->end_ns);
	facts_add(facts, "dumped", "1");
	describe_session(facts, dump->session);
	if (capture->outdated || capture->overtaken) {
		facts_add(facts, "cut_short", "1");
		facts_add(facts, "warning",
			  "keep_last trimmed the capture while it was dumped, so late records "
			  "may be missing");
	}
}

static void write_bounds(struct source_capture *capture, int64_t from_ns, uint64_t dropped,
			 struct writer *writer)
{
	if (from_ns > capture->from_ns) {
		facts_remove(&capture->bounds, "from_ns");
		facts_add(&capture->bounds, "from_ns", "%" PRId64, from_ns);
	}
	if (dropped)
		facts_add(&capture->bounds, "lost", "%" PRIu64 " 0 keep_last", dropped);
	if (capture->bounds.count)
		writer_facts(writer, &(struct block_header){.type = BLOCK_BOUNDS},
			     &capture->bounds);
}

static int copy(struct source *source, const struct dump *dump, int fd)
{
	struct source_capture *capture = source->captures.at[0];
	struct writer *writer = writer_new(fd);
	const int64_t drop_ns =
		dump->from_ns ? trim_drop_time(dump->from_ns, capture->end_ns - dump->from_ns) : 0;
	const uint64_t dropped =
		trim_copy(source_descriptor(source, capture), capture->run_size, drop_ns, writer);

	write_bounds(capture, dump->from_ns, dropped, writer);
	end_processes(source);
	end_run(capture, dump);
	salvage_append(source, writer);

	const int status = writer_status(writer);

	writer_free(writer);
	return status ? log_error("cannot write %s: %s", dump->path, strerror(-status)) : 0;
}

static int check(const struct source_capture *capture, const struct dump *dump)
{
	if (strtoull(facts_text(&capture->facts, "id", ""), NULL, 16) != dump->session->run_id)
		return log_error("%s is no longer this run's capture", dump->capture);
	if (!capture->ended && (capture->spool_error || !capture->spooled))
		return log_error("cannot read the spool %s: %s",
				 facts_text(&capture->facts, "spool", ""),
				 strerror(capture->spooled ? capture->spool_error : ENOENT));
	return 0;
}

/* It holds what the run's capture holds, so it is no easier to read than that. */
static void guard(const struct capture_file *file, int original)
{
	struct stat own, other;

	if (fstat(file->fd, &own) != 0 || fstat(original, &other) != 0)
		return;
	other.st_mode &= own.st_mode | S_IRWXU;
	file_inherit_access(file->fd, &other);
}

int dump_write(const struct dump *dump)
{
	struct source *source = source_open(&dump->capture, 1);
	struct capture_file file = {.fd = -1};

	if (!source)
		return -1;

	int status = check(source->captures.at[0], dump);

	if (!status)
		status = capture_file_create(&file, dump->path);
	if (!status) {
		guard(&file, source_descriptor(source, source->captures.at[0]));
		status = copy(source, dump, file.fd);
	}
	if (status)
		capture_file_undo(&file);
	else
		capture_file_commit(&file);
	capture_file_close(&file);
	source_close(source);
	if (!status)
		range_index_save(dump->path, 0);
	return status;
}
