/* `gpuprof nvidia discover` and `gpuprof nvidia poll`. */
#ifndef PCOUNTER_SUBCOMMANDS_H
#define PCOUNTER_SUBCOMMANDS_H

#include "board.h"

struct discover_options {
	const char *output; /* NULL for the chipset's name; "-" for no file */
	uint32_t repeats;
	bool bar1;
};

int pcounter_command(const struct gpuprof_host *host, int argc, char **argv);
int discover_signals(struct board *board, const struct discover_options *options);
int poll_signals(const struct board *board);

#endif
