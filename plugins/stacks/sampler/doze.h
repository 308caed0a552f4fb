/*
 * Under a budget, looks have to be few too. The sampler hardly looks at a process in a gap, and
 * slows down in a stall, which is a traced time without stacks.
 */
#ifndef STACKS_SAMPLER_DOZE_H
#define STACKS_SAMPLER_DOZE_H

#include "guest/clock.h"
#include "threads.h"

/* Another backend may still trace the process. A report takes 100 ms without samples for a hole. */
#define GAP_PERIOD_NS (60 * NS_PER_MS)

/* Sets `in_gap` and `long_stall`. Returns 0 if the sampler is to keep its usual pace. */
int64_t doze_period(struct watch *watch, struct roster *roster, int64_t now_ns);
/* Returns true if a stack ended it early. The next looks then stand for the time since. */
bool doze(struct watch *watch, struct roster *roster, int64_t ns);

#endif
