/* A sink that prints each command's name, and the line of its innermost frame or 0. */
#include <gpuprof/sink.h>

static int print(void *out, const struct gpuprof_record *const *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_stack *stack = records[i]->stack;

		if (gpuprof_is_command(records[i]))
			fprintf(out, "%s %u\n", records[i]->label->name,
				stack ? stack->location->line : 0);
	}
	return 0;
}

static int write_lines(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	return report->records(report, 0, INT64_MAX, print, report->out);
}

static const struct gpuprof_sink sink = {.size = sizeof(sink), .write = write_lines};

const struct gpuprof_plugin gpuprof_plugin_entry = {GPUPROF_PLUGIN_HEAD, .name = "lines",
						    .sink = &sink};
