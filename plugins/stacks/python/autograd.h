/*
 * PyTorch runs a backward pass on a thread of its own for each GPU, while the thread that called
 * backward() waits. That thread is the principal: the work is done for it.
 */
#ifndef STACKS_PYTHON_AUTOGRAD_H
#define STACKS_PYTHON_AUTOGRAD_H

#include "frames.h"

/* Is the calling thread one that runs backward passes? */
bool autograd_is_this_thread(void);
/* The thread state that waits, or 0. If several do, it cannot be known whose work is running. */
uint64_t autograd_principal(const struct python_reader *reader);

#endif
