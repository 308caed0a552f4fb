/* Records the runs that sinks and analysers are tried on. */
#include "guest/clock.h"
#include "kit/trial.h"

#include <gpuprof/recorder.h>

#define LONG_NAME_SIZE 10000
#define UNKNOWN_KIND 99

static void write_awkward_spans(const struct gpuprof_recorder *recorder, struct gpuprof_entry entry)
{
	static char long_name[LONG_NAME_SIZE];
	const char *const names[] = {"plain",	 "%s%n%s%n", "\"a\",\t<b>\\\n",
				     "\xff\xfe", "",	     long_name};

	memset(long_name, 'x', sizeof(long_name) - 1);
	for (size_t i = 0; i < LENGTH(names); i++) {
		entry.label = recorder->label("trial", GPUPROF_CATEGORY_KERNEL, names[i]);
		recorder->write(&entry);
	}
	entry.label = recorder->label("trial", "new", "untimed");
	entry.flags = GPUPROF_UNTIMED;
	entry.duration_ns = 0;
	entry.status = recorder->text("FAILED");
	recorder->write(&entry);
}

/* A sampler that writes what a careless sink trips over. */
static int sample_everything(const struct gpuprof_host *host,
			     const struct gpuprof_sampling *sampling)
{
	const struct gpuprof_recorder *recorder = sampling->recorder;
	const struct gpuprof_entry_attribute attribute = {recorder->text("size"),
							  GPUPROF_ATTRIBUTE_UINT, 1};
	static const uint16_t kinds[] = {GPUPROF_COUNTER, GPUPROF_MESSAGE, UNKNOWN_KIND};
	struct gpuprof_entry entry = {.size = sizeof(entry),
				      .kind = GPUPROF_SPAN,
				      .duration_ns = 1000,
				      .attributes = &attribute,
				      .attribute_count = 1};

	while (sampling->wait(sampling, NS_PER_S))
		;
	entry.start_ns = clock_ns();
	write_awkward_spans(recorder, entry);
	recorder->range_push(recorder->label("trial", GPUPROF_CATEGORY_HOST, "range"));
	entry.range = recorder->current_range();
	entry.track = recorder->track(recorder->device("0", "Trial device"), "queue");
	write_awkward_spans(recorder, entry);
	recorder->range_pop();
	entry.label = recorder->counter_label("trial", "other", "W");
	for (size_t i = 0; i < LENGTH(kinds); i++) {
		entry.kind = kinds[i];
		entry.text = kinds[i] == GPUPROF_MESSAGE ? "a message\n" : NULL;
		recorder->write(&entry);
	}
	return 0;
}

static char *const nothing[] = {"true", NULL};

char *trial_record_empty(const struct subject *subject)
{
	return trial_record(subject, &(const plugin_vec){0}, nothing);
}

char *trial_record_awkward(const struct subject *subject)
{
	struct plugin sampler = {
		.name = "trial",
		.section = &(const struct section){.name = "trial"},
		.samplers = {&(struct gpuprof_sampler){.sample = sample_everything}, 1, 1}};
	struct plugin *backends[] = {&sampler};

	return trial_record(subject, &(const plugin_vec){backends, 1, 1}, nothing);
}
