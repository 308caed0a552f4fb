/* Reads the names and the line table of a CPython code object. */
#ifndef STACKS_PYTHON_CODE_H
#define STACKS_PYTHON_CODE_H

#include "../memory.h"
#include "layout.h"

/* Differs between code objects that follow one another at one address. */
uint64_t code_identity(const struct python *python, struct memory *memory, uint64_t code);
/* Copies the string that `member` points to, as UTF-8, and cuts it to fit. */
bool code_text(const struct python *python, struct memory *memory, uint64_t member, char *text,
	       size_t room);
/* The line of the instruction at a byte offset. */
uint32_t code_line(const struct python *python, struct memory *memory, uint64_t code,
		   int64_t offset);

#endif
