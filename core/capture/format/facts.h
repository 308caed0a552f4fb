/* The payload of run, process and end blocks: "key=value" items, each ended by a NUL. */
#ifndef CAPTURE_FORMAT_FACTS_H
#define CAPTURE_FORMAT_FACTS_H

#include "host/memory.h"

void facts_add(byte_vec *facts, const char *key, const char *format, ...) GPUPROF_PRINTF(3, 4);
/* The start of a run: now, on both clocks, and how far the wall clock can be trusted. */
void facts_add_start(byte_vec *facts);
/* The next value of `key` after the value `after`, or the first if that is NULL. */
const char *facts_next(const byte_vec *facts, const char *key, const char *after);
const char *facts_text(const byte_vec *facts, const char *key, const char *fallback);
/* `fallback` also stands for a number that is out of range for a time. */
int64_t facts_number(const byte_vec *facts, const char *key, int64_t fallback);
/* Adds a copy of every value of `key`. */
void facts_list(const byte_vec *facts, const char *key, string_vec *values);
void facts_remove(byte_vec *facts, const char *key);

#endif
