/* A live OA stream as the options describe it: read, decoded, and perhaps saved. */
#ifndef I915_OA_STREAM_H
#define I915_OA_STREAM_H

#include "../node.h"
#include "decoder.h"

#include <stdio.h>

struct oa_stream {
	struct node node;
	int fd;
	int64_t period_ns;
	struct oa_setup setup;
	struct oa_decoder decoder;
	FILE *raw; /* NULL unless it is being saved */
	struct fault raw_fault; /* why saving stopped; empty if it did not */
};

/* Checks what can be checked of the options without opening a device. */
int oa_stream_check(const struct gpuprof_host *host, const struct device *device,
		    struct fault *fault);
/* `raw_path` may be NULL. After a failure there is nothing to close. */
int oa_stream_open(struct oa_stream *stream, const struct gpuprof_host *host,
		   const struct device *device, const char *raw_path, oa_interval_fn each,
		   void *context, struct fault *fault);

/* How long it can be left unread, with room to spare. */
int64_t oa_stream_patience_ns(const struct oa_stream *stream);
/* Decodes what is ready. */
int oa_stream_read(struct oa_stream *stream, struct fault *fault);
/* Waits for the report that covers this moment, and decodes the rest. */
int oa_stream_finish(struct oa_stream *stream, struct fault *fault);
void oa_stream_close(struct oa_stream *stream);

#endif
