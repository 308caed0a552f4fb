/* Interns what records point to. All zeros is an empty catalog. */
#ifndef CAPTURE_CATALOG_H
#define CAPTURE_CATALOG_H

#include "base/map.h"

#include <gpuprof/record.h>

/* Each map's `values` lists its items by id. */
struct catalog {
	struct map texts, labels, devices, tracks;
};

const char *catalog_text(struct catalog *catalog, const char *text);
const struct gpuprof_label *catalog_label(struct catalog *catalog, const char *name,
					  const char *category, const char *backend,
					  const char *unit);
/* A device is known by its host and key, and keeps the first name that it is given. */
const struct gpuprof_device *catalog_device(struct catalog *catalog, const char *host,
					    const char *key, const char *name);
const struct gpuprof_track *catalog_track(struct catalog *catalog,
					  const struct gpuprof_process *process,
					  const struct gpuprof_device *device, int32_t tid,
					  const char *name);
void catalog_free(struct catalog *catalog);

#endif
