/*
 * Since ABI 1.2. An importer reads another tool's file, which then serves wherever a capture does.
 *
 * It hands over events in any order. The core sorts them, on disk if they are many, and works out
 * what a probe would have known: which spans lie inside which, and so the range and the stack of
 * each call, and of each command that has a call's correlation id.
 *
 * The file may be hostile. Refuse what is wrong through host->fail, and keep memory bounded.
 */
#ifndef GPUPROF_IMPORTER_H
#define GPUPROF_IMPORTER_H

#include <gpuprof/plugin.h>
#include <gpuprof/record.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How much of a file `recognise` gets, if the file is that long. */
#define GPUPROF_IMPORT_HEAD 4096

/* A range that the file never ends. It lasts until the last event does. */
#define GPUPROF_EVENT_OPEN 1U
/* Later spans may name this one as their origin, by its `link`. */
#define GPUPROF_EVENT_ORIGIN 2U
/*
 * The span does work that another thread asked for, and waits for: that of the latest origin, or
 * else the main thread. It goes on from that thread's stack and range. If an origin has its `link`,
 * it gets the attributes "origin" and "origin_line".
 */
#define GPUPROF_EVENT_DELEGATED 4U
/*
 * The span's bytes and attributes describe the collectives that its thread enqueues from now on.
 * They go to each such command whose own bytes are 0.
 */
#define GPUPROF_EVENT_DESCRIBES 8U
/*
 * The command takes the name of its call, and the call's bytes if it has none of its own. If the
 * call has the text attribute GPUPROF_CALL_DIRECTION, that becomes the command's category.
 */
#define GPUPROF_EVENT_AS_CALLED 16U
#define GPUPROF_CALL_DIRECTION "direction"

/*
 * See struct gpuprof_record. A span on a thread is a marked range if its category is
 * GPUPROF_CATEGORY_HOST, and a frame of that thread's stack if it has a location. A frame needs no
 * label. Times are ns on any one clock.
 */
struct gpuprof_event {
	uint32_t size;
	uint16_t kind, flags; /* a span, a counter or a message; and the flags of a record */
	uint32_t treatment; /* GPUPROF_EVENT_ flags */
	uint32_t label, track;
	uint32_t location;
	uint32_t callers; /* from stack(), if the file gives them; else those around it in time */
	uint32_t attribute_count;
	int64_t start_ns, duration_ns;
	uint64_t bytes, correlation, link;
	double value;
	const char *status, *text;
	const struct gpuprof_attribute *attributes;
};

/*
 * What `read` works with, on one thread at a time. The core copies all that it is given. An id of 0
 * stands for none.
 */
struct gpuprof_import {
	uint32_t size;
	int32_t fd; /* open for reading, at offset 0; the core closes it */
	const char *path;
	uint64_t file_size;

	/*
	 * Ids. Processes and devices are told apart by a number of your choice. Many files name
	 * things last, so call again to give a pid, a key or a name; 0 and NULL change nothing.
	 */
	uint32_t (*process)(const struct gpuprof_import *import, uint64_t number, int32_t pid,
			    const char *name);
	/* `key` tells the devices of a host apart: best, its UUID. */
	uint32_t (*device)(const struct gpuprof_import *import, uint64_t number, const char *key,
			   const char *name);
	uint32_t (*thread)(const struct gpuprof_import *import, uint32_t process, int32_t tid,
			   const char *name);
	/* A queue of a device, or without one any other row of the timeline. */
	uint32_t (*track)(const struct gpuprof_import *import, uint32_t process, uint32_t device,
			  const char *name);
	uint32_t (*label)(const struct gpuprof_import *import, const char *category,
			  const char *name, uint32_t role);
	uint32_t (*counter_label)(const struct gpuprof_import *import, const char *name,
				  const char *unit);
	/* Of flags, function, file, line and module. */
	uint32_t (*location)(const struct gpuprof_import *import,
			     const struct gpuprof_location *location);
	uint32_t (*stack)(const struct gpuprof_import *import, uint32_t callers, uint32_t location);

	/* Returns 0, or -errno if the import cannot go on: return that. */
	int (*write)(const struct gpuprof_import *import, const struct gpuprof_event *event);

	/* As the recorder's. */
	void (*describe_device)(const struct gpuprof_import *import, uint32_t device,
				const char *property, uint64_t value);
	/* Each of these is optional. `offset_ns` takes the events' clock to Unix time. */
	void (*set_host)(const struct gpuprof_import *import, const char *name);
	/* Of one process, or with 0 of all others. `ranks` is the job's size, or 0. */
	void (*set_rank)(const struct gpuprof_import *import, uint32_t process, int32_t rank,
			 int32_t ranks);
	void (*set_clock)(const struct gpuprof_import *import, int64_t offset_ns);
	void (*add_argument)(const struct gpuprof_import *import, const char *word);

	/* Every report shows these: events that were left out, a file that ends early, and more. */
	void (*skip)(const struct gpuprof_import *import, const char *kind, uint64_t count);
	void (*cut_short)(const struct gpuprof_import *import);
	void (*warn)(const struct gpuprof_import *import, const char *format, ...)
		GPUPROF_PRINTF(2, 3);
	/* For the line of progress. */
	void (*progress)(const struct gpuprof_import *import, uint64_t done, uint64_t total);
};

enum gpuprof_recognition {
	GPUPROF_NOT_MINE = 0,
	GPUPROF_PERHAPS_MINE = 1, /* it is read only if no importer is sure */
	GPUPROF_MINE = 2,
};

struct gpuprof_importer {
	uint32_t size;
	/* Judges a file by its first bytes, which a NUL follows: an enum gpuprof_recognition. */
	uint32_t (*recognise)(const struct gpuprof_host *host, const char *head, size_t size);
	/* Returns 0, or what host->fail returned. */
	int (*read)(const struct gpuprof_host *host, const struct gpuprof_import *import);
	/* A small file of a text format, which check-plugin reads whole and damaged; may be NULL.
	 */
	const char *example;
};

#ifdef __cplusplus
}
#endif

#endif
