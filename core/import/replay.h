/* Turns an importer's events into the records that a probe and a sampler would have written. */
#ifndef IMPORT_REPLAY_H
#define IMPORT_REPLAY_H

#include "import/blocks.h"

void import_replay(struct intake *intake, struct import_blocks *blocks);

#endif
