/* What an importer has handed over: the host's side of struct gpuprof_import. */
#ifndef IMPORT_INTAKE_H
#define IMPORT_INTAKE_H

#include "capture/format/catalog.h"
#include "import/sorter.h"

#include <gpuprof/importer.h>

#define LONGEST_IMPORTED_TEXT (16U << 10)

struct intake_process {
	struct gpuprof_process public; /* its id is from 1 */
	const char *name;
	uint64_t events;
};

struct intake_device {
	struct gpuprof_device public;
	VEC(struct gpuprof_attribute) properties;
};

/* A frame and its callers. The ids are of a stack and of a location. */
struct intake_stack {
	uint32_t id, callers, location;
};

/* An event, while it is sorted. Its texts are interned. */
struct item {
	struct sort_key key; /* the group is its process */
	int64_t start_ns, duration_ns;
	uint64_t bytes, correlation;
	union {
		uint64_t link; /* of a span */
		double value;
	};
	const char *text; /* of a message; otherwise the status */
	uint32_t label, track, location, callers;
	uint16_t kind, flags, treatment, attribute_count;
	struct gpuprof_attribute attributes[];
};

/* Each map's `values` lists its items by id, from 1. */
struct intake {
	struct gpuprof_import public;
	const char *backend; /* of its labels */
	struct catalog catalog;
	struct map processes, devices, tracks, locations, stacks;
	const char *keys[256]; /* of recent attributes */
	struct sorter *sorter;
	size_t value_size; /* of the texts that attributes and messages have added */

	uint64_t events;
	int64_t first_ns, last_ns, offset_ns;
	const char *host;
	int32_t rank, ranks;
	string_vec arguments;
	struct map warnings;
	struct map skipped; /* a uint64_t by kind */
	bool cut_short;
	const char *refusal; /* the limit that the file is past, or the importer's mistake */
};

void intake_open(struct intake *intake, const char *backend, const char *path, int fd);
void intake_close(struct intake *intake);

/* NULL for 0, and for an id that was never given. */
static inline void *intake_at(const struct map *map, uint32_t id)
{
	return (size_t)id - 1 < map->values.count ? map->values.at[id - 1] : NULL;
}

#endif
