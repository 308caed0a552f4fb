/* The importer of torch.profiler's traces, and of others in Chrome's JSON format. */
#include "stream.h"
#include "trace.h"

static uint32_t recognise(const struct gpuprof_host *host, const char *head, size_t size)
{
	return stream_recognise(head, size);
}

static const struct gpuprof_importer importer = {
	.size = sizeof(importer),
	.recognise = recognise,
	.read = trace_import,
	.example =
		"{\"traceEvents\": ["
		"{\"ph\": \"X\", \"cat\": \"cuda_runtime\", \"name\": \"cudaLaunchKernel\", "
		"\"pid\": 7, \"tid\": 7, \"ts\": 1, \"dur\": 2, \"args\": {\"correlation\": 1}}, "
		"{\"ph\": \"X\", \"cat\": \"kernel\", \"name\": \"add\", \"ts\": 4, \"dur\": 2.5, "
		"\"args\": {\"device\": 0, \"stream\": 7, \"correlation\": 1}}]}",
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "kineto",
	.summary = "traces of torch.profiler, and others in Chrome's JSON format",
	.importer = &importer,
};
