/* What the analysis knows about each kind of collective. */
#ifndef ANALYSIS_COLLECTIVES_OPERATIONS_H
#define ANALYSIS_COLLECTIVES_OPERATIONS_H

#include <stdint.h>

enum meeting {
	MEETING_LOOSE, /* all members take part, and some may leave before others come */
	MEETING_FULL, /* none can end before all have started, and they end together */
	MEETING_PAIRS, /* only two members take part */
};

/* The first known operation whose name is in `name`, or else `name`. */
const char *operation_within(const char *name);
enum meeting operation_meeting(const char *operation);
/* The traffic over a rank's links for each byte of the operation, or NAN. */
double operation_bus_factor(const char *operation, uint64_t ranks);

#endif
