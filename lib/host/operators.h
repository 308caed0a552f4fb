/* The modules of the frames that an importer makes of PyTorch's operators, for `operators`. */
#ifndef HOST_OPERATORS_H
#define HOST_OPERATORS_H

/* The frame's function is an operator, such as "aten::mm". */
#define MODULE_OF_OPERATORS "torch.ops"
/* It is a node of the backward pass, such as "MmBackward0", or the engine that runs one. */
#define MODULE_OF_NODES "torch.autograd"

#endif
