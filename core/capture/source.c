#include "capture/source.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "capture/facts.h"
#include "capture/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define NAMED_PROCESSES 3

void source_warn(struct source *source, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = xvprintf(format, arguments);
	va_end(arguments);
	map_get(&source->warnings, text, strlen(text), 0, NULL);
	free(text);
}

void source_lose(struct source *source, const char *cause, uint64_t records, uint64_t messages)
{
	struct source_loss *loss =
		map_get(&source->losses, cause, strlen(cause), sizeof(*loss), NULL);

	loss->records += records;
	loss->messages += messages;
}

static int descriptor_of(struct source *source, const struct source_capture *capture)
{
	if (source->open_capture != capture) {
		if (source->open_fd >= 0)
			close(source->open_fd);
		source->open_fd = open(capture->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		source->open_capture = capture;
	}
	return source->open_fd;
}

struct writer *source_scratch(struct source *source)
{
	if (source->scratch)
		return source->scratch;
	source->scratch_fd = file_open_scratch();
	if (source->scratch_fd < 0)
		log_error("cannot create a temporary file in %s: %s", file_temporary_folder(),
			  strerror(-source->scratch_fd));
	else
		source->scratch = writer_new(source->scratch_fd);
	return source->scratch;
}

static void copy_warnings(struct source *source, const byte_vec *facts)
{
	for (const char *text = NULL; (text = facts_next(facts, "warning", text));)
		source_warn(source, "%s", text);
}

static void describe_process(struct source *source, struct source_process *process)
{
	const byte_vec *run = &process->capture->facts, *facts = &process->facts;

	facts_list(facts, "argument", &process->command);
	vec_reserve(&process->command, 1);
	process->public.command = (const char *const *)process->command.at;
	process->public.host = catalog_text(&source->catalog, facts_text(run, "host", ""));
	process->public.rank = (int32_t)facts_number(run, "rank", -1);
	process->end_ns = MAX(process->end_ns, facts_number(facts, "end_ns", 0));
	copy_warnings(source, facts);
	for (const char *loss = NULL; (loss = facts_next(facts, "lost", loss));) {
		char *rest = NULL;
		const uint64_t records = strtoull(loss, &rest, 10);
		const uint64_t messages = strtoull(rest, &rest, 10);

		source_lose(source, rest + strspn(rest, " "), records, messages);
	}
}

/* The bounds are in its facts, unless those are lost or the capture is unfinished. */
static void bound_capture(const struct source *source, struct source_capture *capture,
			  size_t first_block)
{
	int64_t first = TIME_LIMIT, last = 0;

	for (size_t i = first_block; i < source->blocks.count; i++)
		first = MIN(first, source->blocks.at[i].header.first_ns);
	vec_each (process, &capture->processes.values)
		last = MAX(last, ((const struct source_process *)*process)->end_ns);
	capture->start_ns = MAX(facts_number(&capture->facts, "start_ns", MIN(first, last)), 0);
	capture->end_ns = MAX(facts_number(&capture->facts, "end_ns", last), capture->start_ns);
}

static int add_capture(struct source *source, const char *path, struct map *ids)
{
	struct source_capture *capture = xcalloc(1, sizeof(*capture));
	const size_t first_block = source->blocks.count;

	capture->path = path;
	*vec_add(&source->captures) = capture;
	if (descriptor_of(source, capture) < 0)
		return log_error("cannot open %s: %s", path, strerror(errno));
	if (source_index(source, capture, source->open_fd) < 0)
		return -1;

	const char *id = facts_text(&capture->facts, "id", path);
	const char **twin = map_get(ids, id, strlen(id), sizeof(*twin), NULL);

	if (*twin)
		return log_error("%s and %s are the same run, which would be counted twice", *twin,
				 path);
	*twin = path;
	if (facts_next(&capture->facts, "signal", NULL) ||
	    facts_number(&capture->facts, "unrecorded", 0))
		source->complete = false;
	copy_warnings(source, &capture->facts);
	vec_each (process, &capture->processes.values)
		describe_process(source, *process);
	bound_capture(source, capture, first_block);
	return 0;
}

/* Captures of one boot share the monotonic clock. Others are aligned by the wall clock. */
static void align(struct source *source)
{
	struct map boots = {0};
	int64_t origin = INT64_MAX;

	vec_each (item, &source->captures) {
		struct source_capture *capture = *item;
		const char *boot = facts_text(&capture->facts, "boot", "");
		bool added = false;
		int64_t *to_wall = map_get(&boots, boot, strlen(boot), sizeof(*to_wall), &added);

		if (added || !*boot)
			*to_wall = MAX(facts_number(&capture->facts, "wall_clock_ns", 0), 0) -
				   capture->start_ns;
		capture->shift_ns = *to_wall;
		origin = MIN(origin, capture->start_ns + capture->shift_ns);
	}
	if (boots.values.count > 1)
		source_warn(source,
			    "captures from different hosts are aligned by their wall clocks");
	map_free(&boots);
	vec_each (item, &source->captures) {
		(*item)->shift_ns -= origin;
		source->wall_ns = MAX(source->wall_ns, (*item)->end_ns + (*item)->shift_ns);
	}
}

static void warn_of_endings(struct source *source, const char *ending, const char *consequence)
{
	size_t count = 0;

	vec_each (item, &source->processes) {
		const struct source_process *process = *item;

		if (strcmp(facts_text(&process->facts, "ending", ""), ending) != 0)
			continue;
		source->complete = false;
		if (++count <= NAMED_PROCESSES)
			source_warn(source, "process %d (%s) %s", process->public.pid,
				    process->command.count ? path_base(process->command.at[0])
							   : "?",
				    consequence);
	}
	if (count > NAMED_PROCESSES)
		source_warn(source, "the same holds for %zu more processes",
			    count - NAMED_PROCESSES);
}

static void warn_of_pauses(struct source *source)
{
	int64_t longest = 0;

	vec_each (item, &source->processes) {
		const struct source_process *process = *item;
		const int64_t end = process->end_ns;
		const int64_t since = facts_number(&process->facts, "paused_since_ns", end);

		longest = MAX(longest,
			      facts_number(&process->facts, "paused_ns", 0) + MAX(end - since, 0));
	}
	if (longest)
		source_warn(source, "recording was paused for %.3f s, which counts as idle time",
			    (double)longest / NS_PER_S);
}

struct source *source_open(char *const *paths, size_t count)
{
	struct source *source = xcalloc(1, sizeof(*source));
	struct map ids = {0};
	int status = 0;

	source->open_fd = source->scratch_fd = -1;
	source->complete = true;
	source->zstd = ZSTD_createDCtx();
	if (!source->zstd)
		log_fatal("out of memory");
	for (size_t i = 0; i < count && !status; i++)
		status = add_capture(source, paths[i], &ids);
	map_free(&ids);
	if (status) {
		source_close(source);
		return NULL;
	}
	align(source);
	warn_of_endings(source, "abrupt",
			"ended abruptly; commands that it had not waited for may be missing");
	warn_of_endings(source, "alive", "was still running; its later work is missing");
	warn_of_pauses(source);
	source_sort(source);
	return source;
}

static int compare_blocks(const void *left, const void *right)
{
	const struct source_block *a = left, *b = right;

	if (a->first_ns != b->first_ns)
		return COMPARE(a->first_ns, b->first_ns);
	if (a->process != b->process)
		return COMPARE(a->process->public.id, b->process->public.id);
	return COMPARE(a->offset, b->offset);
}

void source_sort(struct source *source)
{
	vec_each (block, &source->blocks) {
		block->first_ns = block->header.first_ns + block->process->capture->shift_ns;
		block->last_ns = block->header.last_ns + block->process->capture->shift_ns;
	}
	vec_sort(&source->blocks, compare_blocks);
}

int source_add_records(struct source *source, struct gpuprof_record *records, size_t count)
{
	struct writer *scratch = source_scratch(source);

	if (!scratch)
		return -1;

	struct scan written = {.fd = source->scratch_fd, .offset = writer_offset(scratch)};
	struct source_block block = {
		.process = source->processes.at[records[0].track->process->id],
		.in_scratch = true,
	};

	for (size_t i = 0; i < count; i++)
		records[i].start_ns -= block.process->capture->shift_ns;
	if (writer_records(scratch, &block.header, records, count) < 0)
		return log_error("cannot write a temporary file in %s: %s", file_temporary_folder(),
				 strerror(-writer_status(scratch)));
	while (scan_next(&written, &block.header, &block.offset))
		*vec_add(&source->blocks) = block;
	return 0;
}

static void give_up(struct source *source, struct source_block *block)
{
	block->damaged = true;
	source->complete = false;
	source_lose(source, "damaged", block->header.count, 0);
	source_warn(source, "%s is damaged: some blocks were skipped, so figures may be low",
		    block->process->capture->path);
}

struct decoder *source_decode(struct source *source, struct source_block *block)
{
	const struct source_capture *capture = block->process->capture;
	struct decoder *decoder = NULL;
	byte_vec payload = {0};

	if (block->damaged)
		return NULL;
	if (block_read(block->in_scratch ? source->scratch_fd : descriptor_of(source, capture),
		       block->offset, &block->header, source->zstd, &payload) == 0)
		decoder = decoder_open(&block->header, &payload, &source->catalog,
				       &block->process->public, capture->shift_ns);
	vec_free(&payload);
	if (!decoder)
		give_up(source, block);
	return decoder;
}

size_t source_next(struct source *source, struct source_block *block, struct decoder *decoder,
		   struct gpuprof_record **records)
{
	const int count = decoder_next(decoder, records);

	if (count < 0)
		give_up(source, block);
	return (size_t)MAX(count, 0);
}

void source_close(struct source *source)
{
	vec_each (process, &source->processes) {
		vec_free(&(*process)->facts);
		strings_free(&(*process)->command);
	}
	vec_each (capture, &source->captures) {
		vec_free(&(*capture)->facts);
		map_free(&(*capture)->processes);
		free(*capture);
	}
	vec_free(&source->processes);
	vec_free(&source->captures);
	vec_free(&source->blocks);
	map_free(&source->warnings);
	map_free(&source->losses);
	catalog_free(&source->catalog);
	writer_free(source->scratch);
	ZSTD_freeDCtx(source->zstd);
	if (source->scratch_fd >= 0)
		close(source->scratch_fd);
	if (source->open_fd >= 0)
		close(source->open_fd);
	free(source);
}
