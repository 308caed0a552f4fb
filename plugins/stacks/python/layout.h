/* Where a CPython interpreter keeps its threads, frames and code objects. */
#ifndef STACKS_PYTHON_LAYOUT_H
#define STACKS_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

#define PYTHON_OBJECT_TYPE 8 /* the offset of any object's type */

/* Byte offsets. 0 stands for a member that the version lacks, where a comment says so. */
struct python_offsets {
	uint32_t interpreters; /* in the runtime */
	uint32_t threads, collecting; /* in an interpreter */
	/* In a thread state: */
	uint32_t next, pthread;
	uint32_t frame;
	uint32_t frame_in_cframe; /* if `has_cframe`, `frame` leads to a struct that has it here */
	/* In a frame: */
	uint32_t previous, code, instruction;
	uint32_t owner; /* or 0 */
	/* In a code object: */
	uint32_t bytecode; /* or 0, and then `instruction` is an index */
	uint32_t file, name, first_line, lines;
	uint32_t version; /* or 0 */
	uint32_t ascii_text, compact_text; /* in a string */
	bool has_cframe;
};

/* One process's interpreter. It holds no pointer, so the sampler can be given a copy. */
struct python {
	uint64_t runtime, runtime_size; /* 0 if there is none that can be read */
	uint64_t code_type;
	struct python_offsets at;
};

/* `version` is Py_GetVersion's. Returns false for one that is not known. */
bool python_offsets_for(const char *version, const void *runtime, struct python_offsets *offsets);

#endif
