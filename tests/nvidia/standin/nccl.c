/*
 * Calls a profiler plugin as NCCL does after a launch. The line is
 * nccl VERSION SEQUENCE OPERATION COUNT DATATYPE [OPERATIONS], on a communicator of 4 ranks.
 * Events are laid out in words here, so that they do not share the probe's structs.
 */
#include "standin.h"

#include <dlfcn.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

enum {
	GROUP = 1,
	COLLECTIVE = 2,
	POINT_TO_POINT = 4
};
enum {
	COMMUNICATOR = 0xabc,
	RANKS = 4,
	MEMBER = 2,
	PEER = 3
};

struct profiler {
	const char *name;
	union {
		int (*v3)(void **context, int *mask);
		int (*v4)(void **context, int *mask, const char *name, uint64_t id, int hosts,
			  int ranks, int member, void *log);
	} init;
	int (*start)(void *context, void **handle, void *event);
	void *stop, *update;
	int (*finalize)(void *context);
};

static void fill(uintptr_t *event, const struct line *line, bool old, uintptr_t sequence)
{
	const uintptr_t operation = (uintptr_t)line->word[3], datatype = (uintptr_t)line->word[5];
	const uintptr_t count = (uintptr_t)tape_number(line->word[4]);
	const uintptr_t collective[] = {
		sequence,	    operation,	     0, 0, count, 0, datatype, 0,
		(uintptr_t) "RING", (uintptr_t) "LL"};
	const uintptr_t pair[] = {operation, 0, datatype, count, PEER};
	const bool paired = strcmp(line->word[3], "Send") == 0;

	event[0] = paired ? POINT_TO_POINT : COLLECTIVE;
	event[2] = MEMBER;
	event[4] = COMMUNICATOR;
	memcpy(event + (old ? 5 : 3), paired ? pair : collective,
	       paired ? sizeof(pair) : sizeof(collective));
}

void player_nccl(const struct line *line)
{
	const bool old = tape_number(line->word[1]) == 3;
	const char *path = getenv("NCCL_PROFILER_PLUGIN");
	void *library = path ? dlopen(path, RTLD_NOW) : NULL, *context = NULL, *handle = NULL;
	const struct profiler *profiler =
		library ? dlsym(library, old ? "ncclProfiler_v3" : "ncclProfiler_v4") : NULL;
	uintptr_t event[16] = {GROUP};
	int mask = 0;

	if (!profiler)
		return;
	if (old ? profiler->init.v3(&context, &mask)
		: profiler->init.v4(&context, &mask, NULL, COMMUNICATOR, 1, RANKS, MEMBER, NULL))
		errx(1, "the profiler did not start");
	profiler->start(context, &handle, event);
	for (int64_t i = 0; !i || i < tape_number(line->word[6]); i++) {
		fill(event, line, old, (uintptr_t)(tape_number(line->word[2]) + i));
		if ((uintptr_t)mask & event[0])
			profiler->start(context, &handle, event);
	}
	profiler->finalize(context);
}
