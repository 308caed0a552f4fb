/* The i915 perf ioctls, and what their errors mean. */
#ifndef I915_OA_KERNEL_H
#define I915_OA_KERNEL_H

#include "../node.h"
#include "config.h"
#include "records.h"

#define OA_NO_TIMER (-1)

/* Fails unless gpuprof can ask this device for a stream. */
int oa_check_device(const struct node *node, struct fault *fault);

/* Returns the descriptor of a stream under `config`, or -errno. It leaves no config behind. */
int oa_open(const struct node *node, const struct oa_config *config, int exponent,
	    struct fault *fault);
/* Returns the size of the whole records read, 0 if none are ready, or -errno. */
ssize_t oa_read(const struct node *node, int stream, void *buffer, size_t size,
		struct fault *fault);
int oa_read_clocks(const struct node *node, struct oa_clock *clock, struct fault *fault);

#endif
