/* The timeline's data in the HTML page. */
#ifndef SINKS_HTML_TIMELINE_H
#define SINKS_HTML_TIMELINE_H

#include "page.h"

/* Adds a run's timeline, with about `events` of them one by one. */
int timeline_write(struct page *page, const struct gpuprof_report *run, uint64_t events);

#endif
