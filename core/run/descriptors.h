/* The descriptors that gpuprof inherited are the program's. */
#ifndef RUN_DESCRIPTORS_H
#define RUN_DESCRIPTORS_H

/*
 * Lets go of inherited pipes and sockets, so that their other ends see the program close them.
 * Keeps stderr, and those that a path in `kept` (ends with NULL) leads to.
 */
void descriptors_let_go(const char *const *kept);

#endif
