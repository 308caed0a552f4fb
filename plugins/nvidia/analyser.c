/* The plugin's analyser: passes each step on to its tables. */
#include "analysers.h"
#include "sources.h"

static int feed(const struct gpuprof_host *host, void *state,
		const struct gpuprof_record *const *records, size_t count)
{
	namesakes_feed(state, records, count);
	return 0;
}

static int finish(const struct gpuprof_host *host, void *state,
		  const struct gpuprof_analysis *analysis)
{
	buffers_add_rows(analysis);
	namesakes_finish(state, analysis);
	return 0;
}

static void release(void *state)
{
	namesakes_release(state);
}

const struct gpuprof_analyser nvidia_analyser = {
	.size = sizeof(struct gpuprof_analyser),
	.state_size = sizeof(struct namesakes),
	.tables = (const struct gpuprof_table *const[]){&buffers_table, &namesakes_table, NULL},
	.categories = (const char *const[]){CATEGORY_DRIVER, NULL},
	.after = "signals",
	.feed = feed,
	.finish = finish,
	.release = release,
};
