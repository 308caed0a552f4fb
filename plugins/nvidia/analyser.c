/* The plugin's analyser: passes each step on to its tables and findings. */
#include "analysers.h"
#include "kernels/findings.h"
#include "sources.h"

struct state {
	struct namesakes namesakes;
	struct kernels kernels;
};

static int feed(const struct gpuprof_host *host, void *state,
		const struct gpuprof_record *const *records, size_t count)
{
	struct state *own = state;

	namesakes_feed(&own->namesakes, records, count);
	kernels_feed(&own->kernels, records, count);
	return 0;
}

static int finish(const struct gpuprof_host *host, void *state,
		  const struct gpuprof_analysis *analysis)
{
	struct state *own = state;

	buffers_add_rows(analysis);
	namesakes_finish(&own->namesakes, analysis);
	loads_measure(&own->kernels, analysis);
	kernels_add_rows(&own->kernels, analysis);
	if (analysis->filtered)
		return 0;
	tensor_cores_find(&own->kernels, analysis);
	low_occupancy_find(&own->kernels, analysis);
	page_migration_find(&own->kernels, analysis);
	return 0;
}

static void release(void *state)
{
	struct state *own = state;

	namesakes_release(&own->namesakes);
	kernels_release(&own->kernels);
}

const struct gpuprof_analyser nvidia_analyser = {
	.size = sizeof(struct gpuprof_analyser),
	.state_size = sizeof(struct state),
	.tables = (const struct gpuprof_table *const[]){&kernels_table, &buffers_table,
							&namesakes_table, NULL},
	.categories = (const char *const[]){CATEGORY_DRIVER, NULL},
	.after = "signals",
	.feed = feed,
	.finish = finish,
	.release = release,
};
