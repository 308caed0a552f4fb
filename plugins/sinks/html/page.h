/* JSON on its way into a script element. page/types.js describes it. */
#ifndef SINKS_HTML_PAGE_H
#define SINKS_HTML_PAGE_H

#include "host/buffer.h"
#include "host/map.h"

/* Longer names are cut short, all in the same way so that they still match. */
#define NAME_BYTES 2000
/* For a kernel's symbol and its demangled name, which are there to be read whole. */
#define SYMBOL_BYTES 32000

/* How much source text the page holds. */
enum source {
	SOURCE_AROUND,
	SOURCE_LINES,
	SOURCE_NO,
};

struct page {
	FILE *out;
	uint32_t runs; /* they share its size */
	enum source source;
	struct buffer json;
};

static inline void add_field(struct buffer *json, int64_t value)
{
	buffer_add(json, ",");
	buffer_integer(json, value);
}

/* A list of the keys, which are texts. */
void add_keys(struct buffer *json, const struct map *map);

/* Returns 0 or -errno. */
int page_flush(struct page *page);

#endif
