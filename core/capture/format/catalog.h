/* Interns what records point to. All zeros is an empty catalog. */
#ifndef CAPTURE_FORMAT_CATALOG_H
#define CAPTURE_FORMAT_CATALOG_H

#include "host/map.h"

#include <gpuprof/record.h>

/* Past these, new ones all get one name, so that memory is bounded and totals still hold. */
#define CATALOG_MAX_LABELS (1U << 21)
#define CATALOG_MAX_TRACKS (1U << 20)
#define CATALOG_MAX_DEVICES (1U << 16)
#define CATALOG_MAX_TEXT_MIB 512U
#define CATALOG_OTHERS "(others)"
#define CATALOG_WARNING \
	"there are too many distinct names, tracks or devices: later ones count " \
	"as " CATALOG_OTHERS

/* Each map's `values` lists its items by id. */
struct catalog {
	struct map texts, labels, devices, tracks;
	struct map properties; /* of devices, which may come before the devices themselves */
	size_t text_size;
	bool overflowed;
	/* If set, it is called before a change to an item that records may point to already. */
	void (*before_change)(void *watcher);
	void *watcher;
};

const char *catalog_text(struct catalog *catalog, const char *text);
const struct gpuprof_label *catalog_label(struct catalog *catalog, const char *name,
					  const char *category, const char *backend,
					  const char *unit);
/* The same, of a name, category, backend and unit that came from catalog_text. */
const struct gpuprof_label *catalog_label_of(struct catalog *catalog, const char *const texts[4]);
/* A role is no part of what tells labels apart. The first that is stated counts. */
const struct gpuprof_label *catalog_give_role(const struct gpuprof_label *label, uint64_t role);
/* A device is known by its host and key, and keeps the first name that it is given. */
const struct gpuprof_device *catalog_device(struct catalog *catalog, const char *host,
					    const char *key, const char *name);
/* The first value of a property counts. */
void catalog_describe_device(struct catalog *catalog, const char *host, const char *key,
			     const char *property, uint64_t value);
const struct gpuprof_track *catalog_track(struct catalog *catalog,
					  const struct gpuprof_process *process,
					  const struct gpuprof_device *device, int32_t tid,
					  const char *name);
void catalog_free(struct catalog *catalog);

#endif
