/* Finding cards through libpciaccess, and mapping one when that is safe. Nothing here writes. */
#ifndef PCOUNTER_BOARD_H
#define PCOUNTER_BOARD_H

#include "chipset.h"

#include <gpuprof/backend.h>

struct board {
	const struct gpuprof_host *host;
	char address[24];
	struct pci_device *device;
	const struct chipset *chipset;
	void *registers; /* BAR0, for bus.h */
	void *memory; /* the first page of BAR1, after board_map_memory */
	int lock;
};

/* Maps nothing. */
int boards_list(const struct gpuprof_host *host, const struct gpuprof_survey *survey);

/* One card at a time. If it fails, there is nothing to close. */
int board_open(struct board *board, const struct gpuprof_host *host, const char *address);
/* Keeps other runs of gpuprof off the card, which would save and restore each other's values. */
int board_lock(struct board *board);
int board_map_memory(struct board *board);
void board_close(struct board *board);

#endif
