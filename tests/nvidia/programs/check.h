/* Ends a CUDA program if a call fails. */
#ifndef TESTS_NVIDIA_CHECK_H
#define TESTS_NVIDIA_CHECK_H

#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) \
	do { \
		if (call) { \
			fprintf(stderr, "failed: %s\n", #call); \
			exit(1); \
		} \
	} while (0)

#endif
