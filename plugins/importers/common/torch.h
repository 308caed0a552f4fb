/* PyTorch's operators, annotations and Python frames, in whichever tool's file they come. */
#ifndef IMPORTERS_TORCH_H
#define IMPORTERS_TORCH_H

#include "draft.h"

#define TORCH_STEP "ProfilerStep"

/* All zeros is a new one, but for `import`. */
struct torch {
	const struct gpuprof_import *import;
	struct meanings operators, nodes, frames, stacks;
};

/* Where a tool has one category for operators and for the program's annotations. */
bool torch_is_annotation(const char *name, bool has_sequence);
/*
 * Makes the draft an operator's span. `sequence` links the backward pass to the forward one, and is
 * -1 for none. `backward` says that it is known to be a node of the former.
 */
void torch_operator(struct torch *torch, struct draft *draft, const char *name, int64_t sequence,
		    bool backward);
/* Makes the draft a marked range. "NAME#7" is called NAME, and has 7 as an attribute. */
void torch_annotation(const struct torch *torch, struct draft *draft, const char *name);
/* The location of "FILE(LINE): FUNCTION", or of a function that is built in. */
uint32_t torch_frame(struct torch *torch, const char *name);
/* The stack of such frames, innermost first, with semicolons between them. */
uint32_t torch_stack(struct torch *torch, const char *frames);
void torch_free(struct torch *torch);

#endif
