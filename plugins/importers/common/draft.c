/* Adds attributes to an event, and keeps the cache of meanings bounded. */
#include "draft.h"

#define LONGEST_COPY 1024U
#define CACHE_SIZE (8U << 20)
#define ENTRY_SIZE 64U

void draft_begin(struct draft *draft)
{
	draft->event = (struct gpuprof_event){sizeof(draft->event), GPUPROF_SPAN,
					      .attributes = draft->attributes};
	draft->used = 0;
}

void draft_add(struct draft *draft, struct gpuprof_attribute attribute)
{
	if (draft->event.attribute_count < GPUPROF_MAX_ATTRIBUTES)
		draft->attributes[draft->event.attribute_count++] = attribute;
}

void draft_number(struct draft *draft, const char *key, uint64_t value)
{
	draft_add(draft, (struct gpuprof_attribute){key, GPUPROF_ATTRIBUTE_UINT, {.uint = value}});
}

void draft_text(struct draft *draft, const char *key, const char *text)
{
	if (text)
		draft_add(draft,
			  (struct gpuprof_attribute){key, GPUPROF_ATTRIBUTE_TEXT, {.text = text}});
}

const char *draft_copy(struct draft *draft, const char *text, size_t length)
{
	char *copy = draft->texts + draft->used;

	length = MIN(length, LONGEST_COPY);
	if (length >= sizeof(draft->texts) - draft->used)
		return NULL;
	memcpy(copy, text, length);
	copy[length] = '\0';
	draft->used += length + 1;
	return copy;
}

struct meaning *meanings_get(struct meanings *meanings, const void *key, size_t size, bool *added)
{
	if (meanings->size >= CACHE_SIZE) {
		map_free(&meanings->map);
		meanings->size = 0;
	}

	struct meaning *meaning = map_get(&meanings->map, key, size, sizeof(*meaning), added);

	meanings->size += *added ? size + ENTRY_SIZE : 0;
	return meaning;
}
