/* What a capture's process blocks say of a spool's process. */
#ifndef SPOOL_PROCESS_FACTS_H
#define SPOOL_PROCESS_FACTS_H

#include "spool/reader.h"

void process_facts_add_start(byte_vec *facts, const struct spool_reader *reader);
void process_facts_add_pauses(byte_vec *facts, const struct spool_reader *reader);
void process_facts_add_end(byte_vec *facts, const struct spool_reader *reader, const char *ending,
			   int64_t end_ns);

#endif
