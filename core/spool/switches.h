/* The times of a run's switches; see spool/layout.h. */
#ifndef SPOOL_SWITCHES_H
#define SPOOL_SWITCHES_H

#include "base/period.h"
#include "spool/layout.h"

/*
 * Notes the time of the switches after number `from`, up to `to`. A signal handler may call it. If
 * it returns false, readers are left with what each process has noticed.
 */
bool switches_note(const char *folder, uint32_t from, uint32_t to, int64_t ns);
/* False for a spool of the first release, whose pauses only its processes know of. */
bool switches_are_noted(const char *folder);
/* Adds a fact for each of the run's pauses that touches `kept`. */
void switches_describe(byte_vec *facts, const char *folder, const struct session *session,
		       struct period kept);

#endif
