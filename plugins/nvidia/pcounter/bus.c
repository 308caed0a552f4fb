/* Reads and writes a mapped card's registers. */
#include "bus.h"

#include <endian.h>

uint32_t bus_read(void *bar, uint32_t offset)
{
	return le32toh(((volatile uint32_t *)bar)[offset / 4]);
}

void bus_write(void *bar, uint32_t offset, uint32_t value)
{
	((volatile uint32_t *)bar)[offset / 4] = htole32(value);
}
