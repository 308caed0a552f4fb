/* Each taper stands before a real library, and adds what it answers to the file in TAPE. */
#ifndef TESTS_NVIDIA_TAPE_H
#define TESTS_NVIDIA_TAPE_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

/* Locked, so that a line stays whole. */
static inline FILE *begin_line(const char *kind)
{
	static FILE *tape;

	if (!tape)
		tape = fopen(getenv("TAPE"), "ae");
	flockfile(tape);
	fputs(kind, tape);
	return tape;
}

static inline void end_line(FILE *tape)
{
	fputc('\n', tape);
	fflush(tape);
	funlockfile(tape);
}

static inline void put_bytes(FILE *tape, const void *bytes, size_t size)
{
	fputs(size ? " " : " -", tape);
	for (size_t i = 0; i < size; i++)
		fprintf(tape, "%02x", ((const uint8_t *)bytes)[i]);
}

#endif
