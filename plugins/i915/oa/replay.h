/* Reads a saved OA stream. */
#ifndef I915_OA_REPLAY_H
#define I915_OA_REPLAY_H

#include "decoder.h"

#include <stdio.h>

int oa_replay_setup(FILE *file, struct oa_setup *setup, struct fault *fault);
/* Feeds the rest of the file. Whatever comes before a flaw is decoded. */
int oa_replay(FILE *file, struct oa_decoder *decoder, struct fault *fault);

#endif
