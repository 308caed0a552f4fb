/* The range "frame", which lasts from acquiring an image to presenting one. */
#ifndef PROBE_FRAMES_H
#define PROBE_FRAMES_H

#include "probe.h"

#pragma GCC visibility push(hidden)

void frame_before_acquire(void);
/* Returns `result`. */
VkResult frame_after_acquire(VkResult result);
void frame_before_submit(void);
void frame_after_present(uint32_t images);

#pragma GCC visibility pop

#endif
