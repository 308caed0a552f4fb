/* A backend of ABI 1.2 with several samplers, and an analyser that can misbehave in many ways. */
#include "guest/clock.h"

#include <errno.h>
#include <gpuprof/analyser.h>
#include <gpuprof/backend.h>
#include <gpuprof/recorder.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static bool is(const struct gpuprof_host *host, const char *option, const char *value)
{
	return strcmp(host->text(host, option), value) == 0;
}

static int sample_as(const char *name, const struct gpuprof_host *host,
		     const struct gpuprof_sampling *sampling)
{
	const struct gpuprof_recorder *recorder = sampling->recorder;

	if (is(host, name, "refuses"))
		return host->fail(host, ENODEV, "no %s here", name);
	while (sampling->wait(sampling, NS_PER_S))
		;
	if (is(host, name, "dies"))
		_exit(3);
	recorder->write(
		&(struct gpuprof_entry){.size = sizeof(struct gpuprof_entry),
					.kind = GPUPROF_COUNTER,
					.label = recorder->counter_label("vendor", name, ""),
					.start_ns = clock_ns(),
					.value = getpid()});
	return 0;
}

static int sample_power(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling)
{
	return sample_as("power", host, sampling);
}

static int sample_fan(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling)
{
	return sample_as("fan", host, sampling);
}

static bool wants_power(const struct gpuprof_host *host)
{
	return !is(host, "power", "off");
}

static const struct gpuprof_sampler power = {sizeof(power), 0, "power", wants_power, sample_power};
static const struct gpuprof_sampler fan = {sizeof(fan), GPUPROF_SAMPLER_OPTIONAL, "fan", NULL,
					   sample_fan};

static const struct gpuprof_backend backend = {
	.size = sizeof(backend),
	.samplers = (const struct gpuprof_sampler *const[]){&power, &fan, NULL},
};

static const struct gpuprof_column columns[] = {
	{"what", GPUPROF_TYPE_TEXT},	 {"records", GPUPROF_TYPE_COUNT},
	{"tallied", GPUPROF_TYPE_COUNT}, {"ratio", GPUPROF_TYPE_REAL},
	{"words", GPUPROF_TYPE_LIST},
};

/* SQLite's schema has a view of this name. */
static const struct gpuprof_table table = {sizeof(table), 0, "gaps", "The vendor's", columns, 5};

static int feed(const struct gpuprof_host *host, void *state,
		const struct gpuprof_record *const *records, size_t count)
{
	*(size_t *)state += count;
	return is(host, "analyser", "chokes") ? host->fail(host, EIO, "too much") : 0;
}

static int count_row(void *count, const struct gpuprof_cell *row)
{
	++*(int64_t *)count;
	return 0;
}

static int finish(const struct gpuprof_host *host, void *state,
		  const struct gpuprof_analysis *analysis)
{
	static int reports;
	const struct gpuprof_report *report = analysis->report;
	const struct gpuprof_table stranger = table;
	char text[] = "<b>\033[31m";
	struct gpuprof_cell row[] = {
		{true, {.text = text}},
		{true, {.integer = (int64_t) * (size_t *)state}},
		{true},
		{true, {.real = NAN}},
		{true, {.list = (const char *const[]){text, "b", NULL}}},
	};
	const struct gpuprof_finding finding = {
		sizeof(finding), text, is(host, "analyser", "mumbles") ? NULL : "It is so."};

	report->rows(report, report->table(report, "tally"), count_row, &row[2].as.integer);
	analysis->add_row(analysis, is(host, "analyser", "strays") ? &stranger : &table, row);
	analysis->add_finding(analysis, &finding);
	if (is(host, "analyser", "remembers") && reports++)
		analysis->add_row(analysis, &table, row);
	if (analysis->filtered)
		analysis->warn(analysis, "%s is left out", "much");
	memset(text, 0, sizeof(text));
	return is(host, "analyser", "fails") ? host->fail(host, EIO, "no idea") : 0;
}

static const struct gpuprof_analyser analyser = {
	sizeof(analyser), sizeof(size_t),   (const struct gpuprof_table *const[]){&table, NULL},
	.feed = feed,	  .finish = finish,
};

static const struct gpuprof_option options[] = {
	{"power", GPUPROF_OPTION_TEXT, "works", "or: off, refuses, dies", NULL},
	{"fan", GPUPROF_OPTION_TEXT, "works", "or: refuses, dies", NULL},
	{"analyser", GPUPROF_OPTION_TEXT, "works", "or: chokes, fails, strays, mumbles, remembers",
	 NULL},
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,	  .name = "vendor",    .summary = "for the tests",
	GPUPROF_OPTIONS(options), .backend = &backend, .analyser = &analyser,
};
