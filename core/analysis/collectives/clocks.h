/* Aligns the clocks of hosts by the collectives that they end together. */
#ifndef ANALYSIS_COLLECTIVES_CLOCKS_H
#define ANALYSIS_COLLECTIVES_CLOCKS_H

#include "analysis/collectives/part.h"
#include "capture/read/source.h"

/* The parts are on the source's present alignment. Call it before the source is read. */
void clocks_refine(struct source *source, const part_vec *parts);

#endif
