/* Turns a spool's header into facts: the command line, the ending, warnings and losses. */
#include "spool/process_facts.h"

#include "capture/format/facts.h"
#include "guest/launchers.h"

#include <inttypes.h>

void process_facts_add_start(byte_vec *facts, const struct spool_reader *reader)
{
	const struct spool_header *header = reader->file.header;
	const size_t size = MIN(header->command_size, sizeof(header->command));

	facts_add(facts, "pid", "%d", header->pid);
	if (header->start_ns)
		facts_add(facts, "start_ns", "%" PRId64, header->start_ns);
	if (header->launcher && header->rank >= 0) {
		facts_add(facts, "launcher", "%s", launcher_name(header->launcher));
		facts_add(facts, "rank", "%d", header->rank);
		facts_add(facts, "ranks", "%d", header->job_size);
	}
	for (size_t at = 0; at < size; at += strnlen(header->command + at, size - at) + 1)
		facts_add(facts, "argument", "%.*s", (int)(size - at), header->command + at);
}

static void add_losses(const struct spool_reader *reader, byte_vec *facts)
{
	const struct spool_header *header = reader->file.header;

	for (uint32_t i = 0; i < header->loss_count && i < SPOOL_MAX_LOSSES; i++) {
		const struct spool_loss *loss = &header->losses[i];

		if (loss->records || loss->messages)
			facts_add(facts, "lost", "%" PRIu64 " %" PRIu64 " %.*s", loss->records,
				  loss->messages, (int)sizeof(loss->cause), loss->cause);
	}
	if (reader->unreadable)
		facts_add(facts, "lost", "%" PRIu64 " 0 unreadable", reader->unreadable);
}

void process_facts_add_pauses(byte_vec *facts, const struct spool_reader *reader)
{
	const struct spool_header *header = reader->file.header;
	const int64_t followed_ns = header->followed_ns;
	const int64_t since_ns = header->paused_since_ns;

	/* The first release's recorder wrote neither its start nor a record of each pause. */
	if (header->start_ns)
		facts_add(facts, "gaps", "1");
	facts_add(facts, "paused_ns", "%" PRId64, header->paused_ns);
	if (since_ns)
		facts_add(facts, "paused_since_ns", "%" PRId64, since_ns);
	if (followed_ns)
		facts_add(facts, "followed_ns", "%" PRId64, followed_ns);
}

void process_facts_add_end(byte_vec *facts, const struct spool_reader *reader, const char *ending,
			   int64_t end_ns)
{
	facts_add(facts, "ending", "%s", ending);
	facts_add(facts, "end_ns", "%" PRId64, end_ns);
	vec_each (warning, &reader->warnings)
		facts_add(facts, "warning", "%s", *warning);
	if (reader->catalog.overflowed)
		facts_add(facts, "warning", CATALOG_WARNING);
	if (reader->end_facts.count)
		bytes_add(facts, reader->end_facts.at, reader->end_facts.count);
	add_losses(reader, facts);
}
