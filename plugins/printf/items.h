/* The option `work_items`. */
#ifndef PRINTF_ITEMS_H
#define PRINTF_ITEMS_H

#include "decode/buffer.h"

/* Reads [printf] work_items: N, N-M, N- or * for each dimension, joined by commas. NULL is all. */
bool items_parse(const char *text, struct item_range ranges[DIMENSIONS]);

#endif
