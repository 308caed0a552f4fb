/* Gives each distinct text, label, device and track one address. */
#include "capture/format/catalog.h"

#define TEXT_OVERHEAD 64
/* How many more there may be, to stand for the others. */
#define SPARE 1024

static const char catalog_others[] = CATALOG_OTHERS;

static bool is_refused(struct catalog *catalog, bool full, const struct map *map, const void *key,
		       size_t size)
{
	const bool refused = full && !map_find(map, key, size);

	catalog->overflowed |= refused;
	return refused;
}

const char *catalog_text(struct catalog *catalog, const char *text)
{
	const size_t length = strlen(text);
	bool added = false;

	if (is_refused(catalog, catalog->text_size >= CATALOG_MAX_TEXT_MIB << 20, &catalog->texts,
		       text, length))
		return catalog_others;
	text = map_key(map_get(&catalog->texts, text, length, 0, &added));
	catalog->text_size += added ? length + TEXT_OVERHEAD : 0;
	return text;
}

static uint32_t newest_id(const struct map *map)
{
	return (uint32_t)map->values.count - 1;
}

const struct gpuprof_label *catalog_label_of(struct catalog *catalog, const char *const texts[4])
{
	struct map *labels = &catalog->labels;
	const char *key[] = {texts[0], texts[1], texts[2], texts[3]};
	bool added = false;

	if (is_refused(catalog, labels->values.count >= CATALOG_MAX_LABELS, labels, key,
		       sizeof(key)))
		key[0] = catalog_others;
	if (is_refused(catalog, labels->values.count >= CATALOG_MAX_LABELS + SPARE, labels, key,
		       sizeof(key)))
		key[1] = key[2] = key[3] = catalog_others;

	struct gpuprof_label *label = map_get(labels, key, sizeof(key), sizeof(*label), &added);

	if (added)
		*label = (struct gpuprof_label){newest_id(labels), key[0], key[1], key[2], key[3]};
	return label;
}

const struct gpuprof_label *catalog_label(struct catalog *catalog, const char *name,
					  const char *category, const char *backend,
					  const char *unit)
{
	const char *const texts[] = {catalog_text(catalog, name), catalog_text(catalog, category),
				     catalog_text(catalog, backend), catalog_text(catalog, unit)};

	return catalog_label_of(catalog, texts);
}

const struct gpuprof_label *catalog_give_role(const struct gpuprof_label *label, uint64_t role)
{
	if (!label->role && label->name != catalog_others)
		((struct gpuprof_label *)label)->role = (uint32_t)role;
	return label;
}

struct properties {
	uint32_t count;
	struct gpuprof_attribute at[GPUPROF_MAX_ATTRIBUTES];
};

static void attach(struct gpuprof_device *device, const struct properties *properties)
{
	if (!device || !properties)
		return;
	device->properties = properties->at;
	device->property_count = properties->count;
}

void catalog_describe_device(struct catalog *catalog, const char *host, const char *key,
			     const char *property, uint64_t value)
{
	struct map *all = &catalog->properties;
	const char *const identity[] = {catalog_text(catalog, host), catalog_text(catalog, key)};
	const char *name = catalog_text(catalog, property);

	if (is_refused(catalog, all->values.count >= CATALOG_MAX_DEVICES, all, identity,
		       sizeof(identity)))
		return;

	struct properties *own = map_get(all, identity, sizeof(identity), sizeof(*own), NULL);
	uint32_t at = 0;

	while (at < own->count && own->at[at].key != name)
		at++;
	if (at < own->count || at == LENGTH(own->at))
		return;
	own->at[own->count++] = (struct gpuprof_attribute){name, GPUPROF_ATTRIBUTE_UINT, {value}};
	attach(map_find(&catalog->devices, identity, sizeof(identity)), own);
}

const struct gpuprof_device *catalog_device(struct catalog *catalog, const char *host,
					    const char *key, const char *name)
{
	struct map *devices = &catalog->devices;
	const char *identity[] = {catalog_text(catalog, host), catalog_text(catalog, key)};
	bool added = false;

	if (is_refused(catalog, devices->values.count >= CATALOG_MAX_DEVICES, devices, identity,
		       sizeof(identity)))
		name = identity[0] = identity[1] = catalog_others;

	struct gpuprof_device *device =
		map_get(devices, identity, sizeof(identity), sizeof(*device), &added);

	if (!added)
		return device;
	*device = (struct gpuprof_device){newest_id(devices), catalog_text(catalog, name),
					  identity[0], identity[1]};
	attach(device, map_find(&catalog->properties, identity, sizeof(identity)));
	return device;
}

const struct gpuprof_track *catalog_track(struct catalog *catalog,
					  const struct gpuprof_process *process,
					  const struct gpuprof_device *device, int32_t tid,
					  const char *name)
{
	struct map *tracks = &catalog->tracks;
	const char *text = catalog_text(catalog, name);
	uintptr_t key[] = {(uintptr_t)process, (uintptr_t)device, (uintptr_t)tid, (uintptr_t)text};
	bool added = false;

	if (is_refused(catalog, tracks->values.count >= CATALOG_MAX_TRACKS, tracks, key,
		       sizeof(key))) {
		text = catalog_others;
		tid = 0;
		key[2] = 0;
		key[3] = (uintptr_t)text;
	}

	struct gpuprof_track *track = map_get(tracks, key, sizeof(key), sizeof(*track), &added);

	if (added)
		*track = (struct gpuprof_track){newest_id(tracks), tid, text, process, device};
	return track;
}

void catalog_free(struct catalog *catalog)
{
	map_free(&catalog->texts);
	map_free(&catalog->labels);
	map_free(&catalog->devices);
	map_free(&catalog->properties);
	map_free(&catalog->tracks);
	catalog->text_size = 0;
}
