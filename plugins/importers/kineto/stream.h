/* Reads a file in Chrome's trace format, plain or gzipped, through a window of bounded size. */
#ifndef KINETO_STREAM_H
#define KINETO_STREAM_H

#include "parser.h"

#include <gpuprof/importer.h>

/* Its functions are called one at a time, but not all on one thread. */
struct stream_reader {
	void *context;
	/* Returns 0, or a status that ends the reading. */
	int (*event)(void *context, const struct json_item *event);
	/* Other members of the outermost object. The list ends with NULL. */
	const char *const *keys;
	/* Gets an object, or each item of an array; or any other value as an object's one member.
	 */
	void (*member)(void *context, const char *key, const struct json_item *item);
};

/* An enum gpuprof_recognition. */
uint32_t stream_recognise(const char *head, size_t size);
/* Returns 0, or what host->fail or `event` returned. */
int stream_read(const struct gpuprof_host *host, const struct gpuprof_import *import,
		const struct stream_reader *reader);

#endif
