/* PyTorch's operators in call stacks, and the modules of the frames that an importer makes of them.
 */
#ifndef HOST_OPERATORS_H
#define HOST_OPERATORS_H

#include <gpuprof/record.h>

/* The frame's function is an operator, such as "aten::mm". */
#define MODULE_OF_OPERATORS "torch.ops"
/* It is a node of the backward pass, such as "MmBackward0", or the engine that runs one. */
#define MODULE_OF_NODES "torch.autograd"

/* The operator that a launch belongs to, or NULL. The caller frees it. */
char *stack_operator(const struct gpuprof_stack *stack, bool *backward);

#endif
