/* JSON on its way into a script element. page/types.js describes it. */
#ifndef SINKS_HTML_PAGE_H
#define SINKS_HTML_PAGE_H

#include "host/buffer.h"

/* Longer names are cut short, all in the same way so that they still match. */
#define NAME_BYTES 2000

struct page {
	FILE *out;
	struct buffer json;
};

/* Returns 0 or -errno. */
int page_flush(struct page *page);

#endif
