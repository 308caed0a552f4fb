/* Opens captures, and gathers their processes, warnings and losses. */
#include "capture/read/source.h"

#include "base/file.h"
#include "base/log.h"
#include "capture/format/facts.h"
#include "capture/format/properties.h"
#include "capture/read/pauses.h"
#include "guest/clock.h"
#include "host/buffer.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define NAMED_PROCESSES 3
#define OPENING_TRIES 8
#define MAX_HOST_LENGTH 255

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

static void copy_warnings_and_losses(struct source *source, const byte_vec *facts)
{
	for (const char *text = NULL; (text = facts_next(facts, "warning", text));)
		source_warn(source, "%s", text);
	for (const char *loss = NULL; (loss = facts_next(facts, "lost", loss));) {
		char *rest = NULL;
		const uint64_t records = strtoull(loss, &rest, 10);
		const uint64_t messages = strtoull(rest, &rest, 10);

		source_lose(source, rest + strspn(rest, " "), records, messages);
	}
}

static bool is_sampler(const struct source_process *process)
{
	const byte_vec *facts = &process->capture->facts;

	for (const char *pid = NULL; (pid = facts_next(facts, "sampler", pid));) {
		if (strtoll(pid, NULL, 10) == process->public.pid)
			return true;
	}
	return process->has_samples && !capture_is_imported(process->capture);
}

bool capture_is_imported(const struct source_capture *capture)
{
	return facts_next(&capture->facts, "imported", NULL) != NULL;
}

static void describe_processes(struct source *source, struct source_capture *capture)
{
	const char *usual_host = facts_text(&capture->facts, "host", "");

	source_rank_processes(capture);
	vec_each (item, &capture->processes.values) {
		struct source_process *process = *item;
		char *name =
			xstrndup(facts_text(&process->facts, "host", usual_host), MAX_HOST_LENGTH);
		const char *host = catalog_text(&source->catalog, name);

		free(name);
		facts_list(&process->facts, "argument", &process->command);
		vec_reserve(&process->command, 1);
		process->public.command = (const char *const *)process->command.at;
		process->public.host = host;
		process->is_sampler = is_sampler(process);
		process->running =
			strcmp(facts_text(&process->facts, "ending", ""), "running") == 0;
		process->start_ns = facts_number(&process->facts, "start_ns", process->start_ns);
		process->end_ns = MAX(process->end_ns, facts_number(&process->facts, "end_ns", 0));
		copy_warnings_and_losses(source, &process->facts);
		properties_read_facts(&source->catalog, host, &process->facts);
	}
}

/* The times are in its facts, unless those are lost or the capture is unfinished. */
static void time_capture(const struct source *source, struct source_capture *capture)
{
	int64_t first = TIME_LIMIT, last = 0;

	for (size_t i = capture->first_block; i < source->blocks.count; i++)
		first = MIN(first, source->blocks.at[i].header.first_ns);
	vec_each (process, &capture->processes.values)
		last = MAX(last, ((const struct source_process *)*process)->end_ns);
	capture->start_ns = MAX(facts_number(&capture->facts, "start_ns", MIN(first, last)), 0);
	capture->end_ns = MAX(facts_number(&capture->facts, "end_ns", last), capture->start_ns);
}

/* Blocks are kept or dropped whole, so some hold records that are out of bounds. */
static void count_strays(struct source *source, struct source_block *block)
{
	const bool early = block->header.first_ns < block->capture->from_ns;
	struct gpuprof_record *records = NULL;
	uint64_t strays = 0;

	if ((!early && block->header.last_ns < block->capture->until_ns) ||
	    (block->header.flags & BLOCK_CARRIED))
		return;

	const bool all = block->header.last_ns < block->capture->from_ns;
	struct decoder *decoder = all ? NULL : source_decode(source, block);

	for (size_t count; decoder && (count = source_next(source, block, decoder, &records));)
		strays += count - source_keep(block, records, count);
	if (decoder)
		decoder_close(decoder);
	*(early ? &block->capture->early_strays : &block->capture->late_strays) +=
		all ? block->header.count : strays;
}

static void bound_capture(struct source *source, struct source_capture *capture)
{
	const int64_t start_ns = capture->start_ns, end_ns = capture->end_ns;

	capture->from_ns = MIN(facts_number(&capture->bounds, "from_ns", 0), end_ns);
	if (capture->from_ns <= start_ns)
		capture->from_ns = 0;
	capture->until_ns = MAX(facts_number(&capture->bounds, "until_ns", TIME_LIMIT),
				MAX(capture->from_ns, start_ns));
	if (capture->from_ns)
		source_warn(source,
			    "keep_last left out the first %.3f s of %s; times count from there",
			    (double)(capture->from_ns - start_ns) / NS_PER_S, capture->path);
	if (capture->until_ns < TIME_LIMIT)
		source_warn(source,
			    "%s reached max_size after %.3f s, and figures cover only that time",
			    capture->path, (double)(capture->until_ns - start_ns) / NS_PER_S);
	copy_warnings_and_losses(source, &capture->bounds);
	for (size_t i = capture->first_block; i < source->blocks.count; i++)
		count_strays(source, &source->blocks.at[i]);
	if (capture->early_strays)
		source_lose(source, "keep_last", capture->early_strays, 0);
	if (capture->late_strays)
		source_lose(source, "max_size", capture->late_strays, 0);
}

static int add_capture(struct source *source, const char *path, int fd, struct map *ids)
{
	struct source_capture *capture = xcalloc(1, sizeof(*capture));

	capture->path = path;
	capture->stand_in = fd;
	capture->first_block = source->blocks.count;
	*vec_add(&source->captures) = capture;
	if (source_descriptor(source, capture) < 0)
		return log_error("cannot open %s: %s", path, strerror(errno));
	if (source_index(source, capture, source->open_fd) < 0)
		return -1;
	capture->block_count = source->blocks.count - capture->first_block;

	const char *id = facts_text(&capture->facts, "id", path);
	const char **twin = map_get(ids, id, strlen(id), sizeof(*twin), NULL);

	if (*twin)
		return log_error("%s and %s are the same run, which would be counted twice", *twin,
				 path);
	*twin = path;
	if (facts_next(&capture->facts, "signal", NULL) ||
	    facts_number(&capture->facts, "unrecorded", 0) ||
	    facts_number(&capture->bounds, "unrecorded", 0) ||
	    facts_number(&capture->facts, "recovered", 0) ||
	    facts_number(&capture->facts, "cut_short", 0))
		source->complete = false;
	copy_warnings_and_losses(source, &capture->facts);
	pauses_read(capture);
	describe_processes(source, capture);
	time_capture(source, capture);
	bound_capture(source, capture);
	return 0;
}

static void warn_of_endings(struct source *source, const char *ending, const char *consequence)
{
	size_t count = 0;

	vec_each (item, &source->processes) {
		const struct source_process *process = *item;

		if (strcmp(facts_text(&process->facts, "ending", ""), ending) != 0)
			continue;
		source->complete = false;
		/* A sampler is gpuprof's own, and runs for as long as that does. */
		if (process->is_sampler && strcmp(ending, "alive") == 0)
			continue;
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

static void count_skipped(struct source *source)
{
	struct buffer list = {0};

	vec_each (capture, &source->captures) {
		for (const char *fact = NULL;
		     (fact = facts_next(&(*capture)->facts, "skipped", fact));) {
			char *kind = NULL;
			const uint64_t count = strtoull(fact, &kind, 10);

			kind += *kind == ' ';
			*(uint64_t *)map_get(&source->skipped, kind, strlen(kind), sizeof(count),
					     NULL) += count;
		}
	}
	vec_each (count, &source->skipped.values)
		buffer_format(&list, "%s%s (%" PRIu64 ")", list.count ? ", " : "",
			      (const char *)map_key(*count), *(const uint64_t *)*count);
	if (list.count)
		source_warn(source, "not imported: %s", buffer_take(&list));
	vec_free(&list);
}

static struct source *open_all(char *const *paths, const int *stand_ins, size_t count, bool brief,
			       struct block_list *known)
{
	struct source *source = xcalloc(1, sizeof(*source));
	struct map ids = {0};
	int status = 0;

	source->open_fd = source->scratch_fd = -1;
	source->complete = true;
	source->brief = brief;
	source->known = known;
	for (size_t i = 0; i < count; i++) {
		const int fd = stand_ins ? stand_ins[i] : -1;

		if (!status)
			status = add_capture(source, paths[i], fd, &ids);
		else if (fd >= 0)
			close(fd);
	}
	map_free(&ids);
	if (status) {
		source_close(source);
		return NULL;
	}
	source_align(source);
	warn_of_endings(source, "abrupt",
			"ended abruptly; commands that it had not waited for may be missing");
	warn_of_endings(source, "alive", "was still running; its later work is missing");
	/* The pauses of a window's run may be long past. */
	if (count != 1 || !facts_number(&source->captures.at[0]->facts, "window", 0))
		pauses_warn(source);
	count_skipped(source);
	return source;
}

struct source *source_open(char *const *paths, size_t count)
{
	return source_open_with(paths, NULL, count);
}

struct source *source_open_with(char *const *paths, const int *stand_ins, size_t count)
{
	struct source *source = open_all(paths, stand_ins, count, false, NULL);

	/* What left the spool just after a trim is in neither of the files that were read. */
	for (int i = 1;
	     i < OPENING_TRIES && source && count == 1 && source->captures.at[0]->overtaken; i++) {
		source_close(source);
		source = open_all(paths, NULL, count, false, NULL);
	}
	return source;
}

struct source *source_open_known(char *path, int fd, struct block_list *known)
{
	return open_all(&path, &fd, 1, false, known);
}

struct source *source_open_brief(char *const *paths, size_t count)
{
	return open_all(paths, NULL, count, true, NULL);
}

void source_close(struct source *source)
{
	vec_each (process, &source->processes) {
		vec_free(&(*process)->facts);
		strings_free(&(*process)->command);
	}
	vec_each (capture, &source->captures) {
		if ((*capture)->stand_in >= 0)
			close((*capture)->stand_in);
		vec_free(&(*capture)->facts);
		vec_free(&(*capture)->bounds);
		vec_free(&(*capture)->pauses);
		vec_free(&(*capture)->range_blocks);
		vec_free(&(*capture)->stack_blocks);
		vec_free(&(*capture)->open_lists);
		map_free(&(*capture)->processes);
		free(*capture);
	}
	vec_free(&source->processes);
	vec_free(&source->captures);
	vec_free(&source->blocks);
	map_free(&source->warnings);
	map_free(&source->losses);
	map_free(&source->skipped);
	catalog_free(&source->catalog);
	writer_free(source->scratch);
	if (source->scratch_fd >= 0)
		close(source->scratch_fd);
	if (source->open_fd >= 0)
		close(source->open_fd);
	free(source);
}
