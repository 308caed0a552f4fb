/* Sorts any number of items of any size in bounded memory, through a temporary file. */
#ifndef IMPORT_SORTER_H
#define IMPORT_SORTER_H

#include "host/memory.h"

/* Compared member by member. Equal items stay in the order in which they were added. */
struct sort_key {
	uint32_t group;
	uint32_t size; /* of the item, which starts with this key; a multiple of 8. Not compared */
	int64_t time;
	uint64_t tie;
};

#define SORTER_LARGEST_ITEM 4096U

struct sorter;

struct sorter *sorter_new(void);
/* Room for the item that `key` starts, with the key in place. Fill it before the next call. */
void *sorter_add(struct sorter *sorter, const struct sort_key *key);
/* Gives the items in order, each until the next call, and then NULL. None can be added after. */
const void *sorter_next(struct sorter *sorter);
/* 0, or the -errno with which the temporary file failed. */
int sorter_status(const struct sorter *sorter);
void sorter_free(struct sorter *sorter);

#endif
