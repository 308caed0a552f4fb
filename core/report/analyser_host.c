/* The host of analysers: struct gpuprof_analysis. */
#include "report/analyser_host.h"

#include "analysis/findings/findings.h"
#include "analysis/step/step.h"

#define DEFAULT_PLACE "errors"

struct rows {
	size_t width;
	VEC(struct gpuprof_cell) cells;
};

struct advice {
	const char *id, *text;
};

/* One analyser in one report. */
struct hosted {
	struct gpuprof_analysis public;
	struct plugin *plugin;
	struct source *source;
	const struct step_model *step;
	void *state;
	char *failure;
	struct rows *rows; /* of each of its tables */
	VEC(struct gpuprof_finding) findings;
	VEC(struct advice) advice;
	struct map texts; /* copies of all its strings */
	VEC(void *) lists;
};

static struct hosted *hosted_of(const struct gpuprof_analysis *public)
{
	return CONTAINER_OF(public, struct hosted, public);
}

/* The first cause counts. */
static void fail(struct hosted *hosted, const char *cause)
{
	if (!hosted->failure)
		hosted->failure = xstrdup(cause);
}

static const char *keep(struct hosted *hosted, const char *text)
{
	return text ? map_key(map_get(&hosted->texts, text, strlen(text), 0, NULL)) : NULL;
}

static const char *const *keep_list(struct hosted *hosted, const char *const *list)
{
	VEC(const char *) copy = {0};

	if (!list)
		return NULL;
	do
		*vec_add(&copy) = keep(hosted, *list);
	while (*list++);
	return *vec_add(&hosted->lists) = copy.at;
}

/* Sinks count on a cell that is present having a string, or a finite number. */
static struct gpuprof_cell keep_cell(struct hosted *hosted, uint32_t type, struct gpuprof_cell cell)
{
	if (!cell.present)
		return (struct gpuprof_cell){0};
	switch (GPUPROF_BASE_TYPE(type)) {
	case GPUPROF_TYPE_TEXT:
		return cell_text(keep(hosted, cell.as.text));
	case GPUPROF_TYPE_LIST:
		return cell_list(keep_list(hosted, cell.as.list));
	case GPUPROF_TYPE_REAL:
		return cell_real(cell.as.real);
	default:
		return cell;
	}
}

static void add_row(const struct gpuprof_analysis *public, const struct gpuprof_table *table,
		    const struct gpuprof_cell *row)
{
	struct hosted *hosted = hosted_of(public);
	const struct plugin *plugin = hosted->plugin;
	size_t index = 0;

	while (index < plugin->tables.count && plugin->analyser.tables[index] != table)
		index++;
	if (index == plugin->tables.count) {
		fail(hosted, "it added a row to a table that is not in its list");
		return;
	}

	struct rows *rows = &hosted->rows[index];

	if (table->flags & GPUPROF_TABLE_SINGLE && rows->cells.count)
		fail(hosted, "it added a second row to a table of a single one");
	for (size_t i = 0; i < rows->width; i++)
		*vec_add(&rows->cells) = keep_cell(hosted, table->columns[i].type, row[i]);
}

static void add_finding(const struct gpuprof_analysis *public, const struct gpuprof_finding *theirs)
{
	struct hosted *hosted = hosted_of(public);
	struct gpuprof_finding finding = {0};

	memcpy(&finding, theirs, MIN(theirs->size, sizeof(finding)));
	if (!finding.id || !finding.text || finding.cost_ns < 0) {
		fail(hosted, "it added a finding with no size, id or text, or a cost below 0");
		return;
	}
	finding.id = keep(hosted, finding.id);
	finding.text = keep(hosted, finding.text);
	finding.advice = keep(hosted, finding.advice);
	finding.name = keep(hosted, finding.name);
	finding.device = keep(hosted, finding.device);
	finding.situation = keep(hosted, finding.situation);
	finding.explains = keep_list(hosted, finding.explains);
	*vec_add(&hosted->findings) = finding;
}

static void advise(const struct gpuprof_analysis *public, const char *id, const char *advice)
{
	struct hosted *hosted = hosted_of(public);

	if (id)
		*vec_add(&hosted->advice) = (struct advice){keep(hosted, id), keep(hosted, advice)};
}

struct durations {
	gpuprof_duration_fn of;
	void *context;
};

static void change_duration(const struct node *node, struct timing *timing, const void *context)
{
	const struct durations *durations = context;
	const struct gpuprof_record command = {.kind = GPUPROF_SPAN,
					       .start_ns = node->start_ns,
					       .duration_ns = timing->own_ns,
					       .whole_ns = timing->own_ns,
					       .label = node->label,
					       .track = node->track,
					       .bytes = node->bytes,
					       .correlation = node->correlation,
					       .stack = node->stack};

	if (node_is_command(node)) {
		const int64_t ns = durations->of(durations->context, &command);

		timing->own_ns = MIN(MAX(ns, 0), INT64_MAX >> 20);
	}
}

static int64_t replay_step(const struct gpuprof_analysis *public, gpuprof_duration_fn duration,
			   void *context)
{
	const struct step_model *step = hosted_of(public)->step;
	const struct mend mend = {change_duration, &(struct durations){duration, context}};

	return step->known ? MAX(llround(step->steady_ns - step_gain_ns(step, &mend)), 1) : 0;
}

GPUPROF_PRINTF(2, 3)
static void warn(const struct gpuprof_analysis *public, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	char *text = xvprintf(format, arguments);

	va_end(arguments);
	source_warn(hosted_of(public)->source, "%s: %s", hosted_of(public)->plugin->name, text);
	free(text);
}

void analyser_host_start(struct analyser_host *host, const plugin_vec *analysers)
{
	vec_each (item, analysers) {
		struct plugin *plugin = *item;
		struct hosted *hosted = *vec_add(&host->all) = xcalloc(1, sizeof(*hosted));

		/* Its backend's `check` may have left one. */
		plugin_forget_failure(plugin);
		hosted->plugin = plugin;
		hosted->state = xcalloc(1, MAX(plugin->analyser.state_size, 1));
		hosted->rows = xcalloc(plugin->tables.count, sizeof(*hosted->rows));
		for (size_t i = 0; i < plugin->tables.count; i++)
			hosted->rows[i].width = plugin->tables.at[i].column_count;
	}
}

static void take_status(struct hosted *hosted, int status)
{
	if (status)
		fail(hosted, plugin_failure(hosted->plugin, status));
}

int analyser_host_feed(void *host, const struct gpuprof_record *const *records, size_t count)
{
	vec_each (item, &((struct analyser_host *)host)->all) {
		struct hosted *hosted = *item;
		struct plugin *plugin = hosted->plugin;

		if (plugin->analyser.feed && !hosted->failure)
			take_status(hosted, plugin->analyser.feed(&plugin->host, hosted->state,
								  records, count));
	}
	return 0;
}

static int read_rows(const struct analysis *analysis, void *state, gpuprof_row_fn each,
		     void *context)
{
	const struct rows *rows = state;
	int status = 0;

	for (size_t i = 0; i < rows->cells.count && !status; i += rows->width)
		status = each(context, &rows->cells.at[i]);
	return status;
}

/* After the table that it names, and after other plugins' that are there already. */
static size_t place_for(const struct analysis *analysis, const char *after)
{
	const struct gpuprof_table *const *tables = analysis->tables.at;
	const struct gpuprof_table *before = after ? analysis_table(analysis, after) : NULL;
	size_t place = 0;

	if (!before)
		before = analysis_table(analysis, DEFAULT_PLACE);
	while (tables[place++] != before)
		;
	while (tables[place] && tables[place]->flags & GPUPROF_TABLE_ADDED)
		place++;
	return place;
}

static void publish(const struct hosted *hosted, struct analysis *analysis)
{
	const struct plugin *plugin = hosted->plugin;
	const size_t place = place_for(analysis, plugin->analyser.after);

	for (size_t i = 0; i < plugin->tables.count; i++)
		analysis_insert_table(analysis, place + i,
				      &(struct table){plugin->tables.at[i], read_rows},
				      &hosted->rows[i]);
	vec_each (advice, &hosted->advice)
		findings_advise(analysis, advice->id, advice->text);
	vec_each (finding, &hosted->findings) {
		if (!finding->step_cost_ns && finding->name)
			finding->step_cost_ns =
				step_spread_ns(analysis_state(analysis, &step_analyser),
					       finding->start_ns, finding->cost_ns);
		findings_add(analysis, finding);
	}
}

static void finish(struct hosted *hosted, const struct analysis *analysis,
		   const struct gpuprof_report *report)
{
	struct plugin *plugin = hosted->plugin;
	VEC(const struct gpuprof_label *) labels = {0};

	/* A copy, since another pass could move the catalog's list. */
	hosted->source = analysis->pipeline->source;
	vec_each (label, &hosted->source->catalog.labels.values)
		*vec_add(&labels) = *label;
	hosted->step = analysis_state(analysis, &step_analyser);
	hosted->public = (struct gpuprof_analysis){
		.size = sizeof(hosted->public),
		.filtered = !analysis_sees_all(analysis),
		.window_ns = analysis->window_ns,
		.report = report,
		.labels = labels.at,
		.label_count = labels.count,
		.add_row = add_row,
		.add_finding = add_finding,
		.warn = warn,
		.step_ns = llround(hosted->step->steady_ns),
		.replay = replay_step,
		.advise = advise,
	};
	if (!hosted->failure)
		take_status(hosted,
			    plugin->analyser.finish(&plugin->host, hosted->state, &hosted->public));
	if (plugin->analyser.release)
		plugin->analyser.release(hosted->state);
	vec_free(&labels);
}

void analyser_host_finish(struct analyser_host *host, struct analysis *analysis,
			  struct gpuprof_report *report)
{
	report->tables = analysis->tables.at;
	vec_each (hosted, &host->all)
		finish(*hosted, analysis, report);
	/* Only now, so that none depends on which others are installed. */
	vec_each (item, &host->all) {
		struct hosted *hosted = *item;

		if (hosted->failure)
			source_warn(hosted->source,
				    "the %s analyser failed, so its tables and findings are "
				    "missing: %s",
				    hosted->plugin->name, hosted->failure);
		else
			publish(hosted, analysis);
		plugin_forget_failure(hosted->plugin);
	}
	report->tables = analysis->tables.at;
}

void analyser_host_free(struct analyser_host *host)
{
	vec_each (item, &host->all) {
		struct hosted *hosted = *item;

		for (size_t i = 0; i < hosted->plugin->tables.count; i++)
			vec_free(&hosted->rows[i].cells);
		vec_each (list, &hosted->lists)
			free(*list);
		vec_free(&hosted->lists);
		vec_free(&hosted->findings);
		vec_free(&hosted->advice);
		map_free(&hosted->texts);
		free(hosted->rows);
		free(hosted->state);
		free(hosted->failure);
		free(hosted);
	}
	vec_free(&host->all);
}
