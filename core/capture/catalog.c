#include "capture/catalog.h"

const char *catalog_text(struct catalog *catalog, const char *text)
{
	return map_key(map_get(&catalog->texts, text, strlen(text), 0, NULL));
}

static uint32_t newest_id(const struct map *map)
{
	return (uint32_t)map->values.count - 1;
}

const struct gpuprof_label *catalog_label(struct catalog *catalog, const char *name,
					  const char *category, const char *backend,
					  const char *unit)
{
	const char *const key[] = {catalog_text(catalog, name), catalog_text(catalog, category),
				   catalog_text(catalog, backend), catalog_text(catalog, unit)};
	bool added = false;
	struct gpuprof_label *label =
		map_get(&catalog->labels, key, sizeof(key), sizeof(*label), &added);

	if (added)
		*label = (struct gpuprof_label){newest_id(&catalog->labels), key[0], key[1], key[2],
						key[3]};
	return label;
}

const struct gpuprof_device *catalog_device(struct catalog *catalog, const char *host,
					    const char *key, const char *name)
{
	const char *const identity[] = {catalog_text(catalog, host), catalog_text(catalog, key)};
	bool added = false;
	struct gpuprof_device *device =
		map_get(&catalog->devices, identity, sizeof(identity), sizeof(*device), &added);

	if (added)
		*device = (struct gpuprof_device){newest_id(&catalog->devices),
						  catalog_text(catalog, name), identity[0],
						  identity[1]};
	return device;
}

const struct gpuprof_track *catalog_track(struct catalog *catalog,
					  const struct gpuprof_process *process,
					  const struct gpuprof_device *device, int32_t tid,
					  const char *name)
{
	const char *text = catalog_text(catalog, name);
	const uintptr_t key[] = {(uintptr_t)process, (uintptr_t)device, (uintptr_t)tid,
				 (uintptr_t)text};
	bool added = false;
	struct gpuprof_track *track =
		map_get(&catalog->tracks, key, sizeof(key), sizeof(*track), &added);

	if (added)
		*track = (struct gpuprof_track){newest_id(&catalog->tracks), tid, text, process,
						device};
	return track;
}

void catalog_free(struct catalog *catalog)
{
	map_free(&catalog->texts);
	map_free(&catalog->labels);
	map_free(&catalog->devices);
	map_free(&catalog->tracks);
}
