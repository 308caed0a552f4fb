/* Appends a summary to a capture. A failure only leaves the capture without one. */
#include "summary/summary.h"

#include "analysis/collectives/collectives.h"
#include "analysis/collectives/store.h"
#include "capture/format/facts.h"
#include "config.h"
#include "summary/tables.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* A report lists every message, and leaves out pauses, so for those it needs the records. */
static bool can_be_merged(const struct analysis *analysis)
{
	const struct source *source = analysis->pipeline->source;

	return source->captures.at[0]->ended && !analysis->activity.has_messages &&
	       analysis->window_ns == pipeline_window_ns(analysis->pipeline) &&
	       !map_find(&source->losses, "damaged", strlen("damaged"));
}

static void store_sums(byte_vec *out, const struct analysis *analysis, size_t known_warnings)
{
	const struct map *warnings = &analysis->pipeline->source->warnings;

	store_number(out, activity_is_partial(&analysis->activity));
	for (size_t i = 0; analysis->analysers[i]; i++) {
		if (analysis->analysers[i]->store)
			analysis->analysers[i]->store(analysis->states.at[i], out);
	}
	tables_store(out, analysis, TREAT_MERGE);
	for (size_t i = known_warnings; i < warnings->values.count; i++)
		store_text(out, map_key(warnings->values.at[i]));
	store_text(out, NULL);
}

/*
 * Lists the blocks that describe the run and its processes, and the first of each process's
 * records and samples. Returns where the summary goes, or 0 if the file is damaged.
 */
static uint64_t list_blocks(int fd, byte_vec *list)
{
	struct scan scan = {.fd = fd, .offset = sizeof(struct preamble)};
	struct block_header header;
	struct map seen = {0};
	uint64_t offset = 0, end = 0;

	while (scan_next(&scan, &header, &offset) && header.type != BLOCK_SUMMARY) {
		const uint32_t key[] = {header.process, header.flags & BLOCK_ONLY_SAMPLES};
		bool wanted = header.type <= BLOCK_BOUNDS;

		if (header.type == BLOCK_RECORDS)
			map_get(&seen, key, sizeof(key), 0, &wanted);
		if (wanted)
			facts_add(list, "block", "%" PRIu64, offset);
		end = scan.offset;
	}
	map_free(&seen);
	return scan.damaged_bytes ? 0 : end;
}

static void write_pieces(int fd, uint64_t end, const byte_vec pieces[SUMMARY_PIECES],
			 uint64_t records)
{
	struct writer *writer = writer_new(fd);
	byte_vec facts = {0};

	writer_seek(writer, end);
	facts_add(&facts, "version", PACKAGE_VERSION);
	facts_add(&facts, "records", "%" PRIu64, records);
	for (size_t i = 0; i < SUMMARY_PIECES; i++) {
		facts_add(&facts, "piece", "%" PRIu64, writer_offset(writer));
		writer_facts(writer, &(struct block_header){.type = BLOCK_SUMMARY}, &pieces[i]);
	}
	if (writer_facts(writer, &(struct block_header){.type = BLOCK_SUMMARY_END}, &facts))
		(void)!ftruncate(fd, (off_t)end);
	vec_free(&facts);
	writer_free(writer);
}

void summary_append(int fd, byte_vec pieces[SUMMARY_PIECES], uint64_t records, uint64_t max_size)
{
	const uint64_t end = list_blocks(fd, &pieces[SUMMARY_BLOCKS]);
	bool fits = end > 0;

	for (size_t i = 0; i < SUMMARY_PIECES; i++)
		fits &= pieces[i].count <= BLOCK_MAX_SIZE;
	if (fits && ftruncate(fd, (off_t)end) == 0)
		write_pieces(fd, end, pieces, records);
	if (fits && max_size && (uint64_t)lseek(fd, 0, SEEK_END) > max_size)
		(void)!ftruncate(fd, (off_t)end);
}

void summary_write(const struct analysis *analysis, size_t known_warnings, uint64_t max_size)
{
	const struct source_capture *capture = analysis->pipeline->source->captures.at[0];
	const int fd = can_be_merged(analysis) ? open(capture->path, O_RDWR | O_CLOEXEC) : -1;
	byte_vec pieces[SUMMARY_PIECES] = {0};

	if (fd < 0)
		return;
	facts_add(&pieces[SUMMARY_BLOCKS], "early", "%" PRIu64, capture->early_strays);
	facts_add(&pieces[SUMMARY_BLOCKS], "late", "%" PRIu64, capture->late_strays);
	parts_store(&pieces[SUMMARY_PARTS], collectives_parts(analysis));
	store_sums(&pieces[SUMMARY_SUMS], analysis, known_warnings);
	tables_store(&pieces[SUMMARY_OWN], analysis, TREAT_LEAD);
	summary_append(fd, pieces, analysis->records, max_size);
	for (size_t i = 0; i < SUMMARY_PIECES; i++)
		vec_free(&pieces[i]);
	close(fd);
}
