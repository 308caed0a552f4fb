/* Escapes JSON for a script element. */
#include "page.h"

void add_keys(struct buffer *json, const struct map *map)
{
	buffer_add(json, "[");
	vec_each (item, &map->values) {
		json_comma(json);
		json_text(json, map_key(*item));
	}
	buffer_add(json, "]");
}

/* Only '<' could end the element, and JSON has it only in strings. */
int page_flush(struct page *page)
{
	for (const char *rest = buffer_take(&page->json); *rest;) {
		const char *stop = strchrnul(rest, '<');

		fwrite_unlocked(rest, 1, (size_t)(stop - rest), page->out);
		if (*stop)
			fputs_unlocked("\\u003c", page->out);
		rest = *stop ? stop + 1 : stop;
	}
	return buffer_write(&page->json, page->out);
}
