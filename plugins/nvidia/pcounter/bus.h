/* Every access to a card's memory. The tests link a model of the card in its place. */
#ifndef PCOUNTER_BUS_H
#define PCOUNTER_BUS_H

#include <stdint.h>

/* `bar` is a mapping, and `offset` is in bytes. Both are safe in a signal handler. */
uint32_t bus_read(void *bar, uint32_t offset);
void bus_write(void *bar, uint32_t offset, uint32_t value);

#endif
