/* Signals by name: reading signal files, and choosing from them. */
#ifndef PCOUNTER_NAMES_H
#define PCOUNTER_NAMES_H

#include "chipset.h"

#include <gpuprof/plugin.h>
#include <stdio.h>

#define NAME_SIZE 64

struct signal {
	char name[NAME_SIZE];
	uint8_t domain, number;
};

/* One chipset's signals, each name once. Start with `host` and `chipset` alone. */
struct names {
	const struct gpuprof_host *host;
	const struct chipset *chipset;
	struct signal *at;
	size_t count, room;
};

/* Adds the chipset's lines of a signal file. `path` is for messages. */
int names_read(struct names *names, FILE *file, const char *path);
/* Reads the installed file, and then the user's. */
int names_load(struct names *names);
/* `list` has names, globs and DOMAIN:NUMBER. NULL takes the first four known of each domain. */
int names_choose(struct names *chosen, const struct names *known, const char *list,
		 const char *origin);
void names_free(struct names *names);

#endif
