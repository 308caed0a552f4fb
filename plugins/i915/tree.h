/* Finds the descriptors that a tree of processes has open on DRM devices. */
#ifndef I915_TREE_H
#define I915_TREE_H

#include "i915.h"

struct descriptor {
	pid_t pid;
	int fd;
};

struct tree {
	pid_t root; /* 0 for every process */
	VEC(pid_t) members;
	VEC(struct descriptor) descriptors;
	int64_t next_search_ns;
	bool denied; /* the root's descriptors may not be seen */
};

/* Searches anew, unless that would take over a fiftieth of a processor. */
void tree_refresh(struct tree *tree);
void tree_free(struct tree *tree);

/* Whether the kernel lists the children of a process. */
bool tree_can_follow(void);

#endif
