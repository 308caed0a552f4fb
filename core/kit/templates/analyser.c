/* A gpuprof analyser that finds each device's longest command. Put your question in its place. */
#include <gpuprof/analyser.h>

#define NAME "@NAME@"
#define MOST_DEVICES 64

/* gpuprof makes one for each report, all zeros. Labels and tracks live as long as it does. */
struct state {
	struct longest {
		const struct gpuprof_label *label;
		const struct gpuprof_device *device;
		int64_t start_ns, duration_ns;
	} by_device[MOST_DEVICES];
};

static int feed(const struct gpuprof_host *host, void *context,
		const struct gpuprof_record *const *records, size_t count)
{
	struct state *state = context;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *span = records[i];
		const struct gpuprof_device *device = span->track->device;

		if (gpuprof_is_command(span) && device->id < MOST_DEVICES &&
		    span->duration_ns > state->by_device[device->id].duration_ns)
			state->by_device[device->id] = (struct longest){
				span->label, device, span->start_ns, span->duration_ns};
	}
	return 0;
}

static const struct gpuprof_column columns[] = {
	{"name", GPUPROF_TYPE_TEXT},
	{"device", GPUPROF_TYPE_TEXT},
	{"duration_ns", GPUPROF_TYPE_NS},
};

/* Every sink shows it, and `--table @TABLE@` chooses it. */
static const struct gpuprof_table table = {
	.size = sizeof(table),
	.name = "@TABLE@",
	.title = "Longest command",
	.columns = columns,
	.column_count = sizeof(columns) / sizeof(columns[0]),
};

static int finish(const struct gpuprof_host *host, void *context,
		  const struct gpuprof_analysis *analysis)
{
	const struct state *state = context;

	for (size_t i = 0; i < MOST_DEVICES; i++) {
		const struct longest *longest = &state->by_device[i];

		if (!longest->label)
			continue;

		const struct gpuprof_cell row[] = {
			{true, {.text = longest->label->name}},
			{true, {.text = longest->device->name}},
			{true, {.integer = longest->duration_ns}},
		};
		const struct gpuprof_finding finding = {
			.size = sizeof(finding),
			.id = NAME,
			.text = "One command had the device for longer than the limit.",
			.advice = "Split it, so that other work gets a turn.",
			.name = longest->label->name,
			.start_ns = longest->start_ns,
			.duration_ns = longest->duration_ns,
			.device = longest->device->name,
		};

		analysis->add_row(analysis, &table, row);
		if (longest->duration_ns > host->number(host, "limit"))
			analysis->add_finding(analysis, &finding);
	}
	return 0;
}

/* The keys of the INI section [@NAME@]. */
static const struct gpuprof_option options[] = {
	{"limit", GPUPROF_OPTION_TIME, "100ms", "a longer command is a finding", NULL},
};

static const struct gpuprof_analyser analyser = {
	.size = sizeof(analyser),
	.state_size = sizeof(struct state),
	.tables = (const struct gpuprof_table *const[]){&table, NULL},
	.feed = feed,
	.finish = finish,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,	  .name = NAME,		 .summary = "each device's longest command",
	GPUPROF_OPTIONS(options), .analyser = &analyser,
};
