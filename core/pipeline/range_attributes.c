/* Stores a range's array of attributes as it is, and after it the texts of their values. */
#include "pipeline/range_attributes.h"

#include "base/file.h"

#include <unistd.h>

#define MOST_UNSAVED (1U << 20)
#define LONGEST_TEXT 1024

static void save(struct range_attributes *kept)
{
	if (!kept->saved_size) {
		kept->fd = file_open_scratch();
		kept->status = MIN(kept->fd, 0);
	}
	if (!kept->status)
		kept->status = file_write_at(kept->fd, kept->unsaved.at, kept->unsaved.count,
					     kept->saved_size);
	kept->saved_size += kept->unsaved.count;
	kept->unsaved.count = 0;
}

struct attributes_place range_attributes_keep(struct range_attributes *kept,
					      struct catalog *catalog,
					      const struct gpuprof_record *edge)
{
	if (kept->unsaved.count >= MOST_UNSAVED)
		save(kept);

	const size_t start = kept->unsaved.count;

	for (uint32_t i = 0; i < edge->attribute_count; i++) {
		struct gpuprof_attribute attribute = edge->attributes[i];

		attribute.key = catalog_text(catalog, attribute.key);
		bytes_add(&kept->unsaved, &attribute, sizeof(attribute));
	}
	for (uint32_t i = 0; i < edge->attribute_count; i++) {
		const struct gpuprof_attribute *attribute = &edge->attributes[i];

		if (attribute->type != GPUPROF_ATTRIBUTE_TEXT)
			continue;
		/* A forged capture could repeat one long text in every range. */
		bytes_add(&kept->unsaved, attribute->as.text,
			  strnlen(attribute->as.text, LONGEST_TEXT));
		bytes_add(&kept->unsaved, "", 1);
	}
	return (struct attributes_place){kept->saved_size + start,
					 (uint32_t)(kept->unsaved.count - start),
					 edge->attribute_count};
}

void range_attributes_restore(struct range_attributes *kept, struct attributes_place place,
			      struct gpuprof_record *span)
{
	if (!place.count || kept->status)
		return;
	vec_reserve(&kept->loaded, place.size);
	if (place.offset >= kept->saved_size)
		memcpy(kept->loaded.at, kept->unsaved.at + (place.offset - kept->saved_size),
		       place.size);
	else if ((kept->status = file_read_at(kept->fd, kept->loaded.at, place.size, place.offset)))
		return;

	struct gpuprof_attribute *attributes = (void *)kept->loaded.at;
	const char *text = (const char *)(attributes + place.count);

	for (uint32_t i = 0; i < place.count; i++) {
		if (attributes[i].type == GPUPROF_ATTRIBUTE_TEXT) {
			attributes[i].as.text = text;
			text += strlen(text) + 1;
		}
	}
	span->attributes = attributes;
	span->attribute_count = place.count;
}

void range_attributes_free(struct range_attributes *kept)
{
	if (kept->saved_size && kept->fd >= 0)
		close(kept->fd);
	vec_free(&kept->unsaved);
	vec_free(&kept->loaded);
}
