/* The sink for Prometheus: a file for the textfile collector, or a page that it scrapes. */
#include "metrics.h"
#include "server.h"

#include "host/tables.h"
#include "host/text.h"

#include <ctype.h>
#include <errno.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct exporter {
	struct metrics metrics;
	struct buffer chosen; /* the labels that the user gave */
	struct map chosen_names;
	char *common; /* those and the run's own, once there has been a report */
	int64_t rank; /* negative for none */
	struct server *server; /* may be NULL */
};

/* Several outputs have the same metrics and the same port, so only the first has a server. */
static bool is_serving;

static const char *label_fault(const struct exporter *exporter, const char *name, const char *value)
{
	if (!value || !*value)
		return "is not NAME=VALUE";
	if (!*name || name[strspn(name, NAME_CHARACTERS)] || isdigit((unsigned char)*name) ||
	    strncmp(name, "__", 2) == 0)
		return "is not a name that Prometheus allows";
	if (metrics_have_label(name) || map_find(&exporter->chosen_names, name, strlen(name)))
		return "is a label that the metrics have already";
	return NULL;
}

static int read_labels(struct exporter *exporter, const struct gpuprof_host *host)
{
	const char *text = host->text(host, "labels");
	string_vec pairs = {0};
	int status = 0;

	text_split(text ? text : "", ",", &pairs);
	for (size_t i = 0; i < pairs.count && !status; i++) {
		char *value = pairs.at[i];
		const char *name = text_trim(strsep(&value, "="));
		const char *fault =
			label_fault(exporter, name, value ? value = text_trim(value) : NULL);

		if (fault)
			status = host->fail(host, EINVAL, "%s: '%s' %s",
					    host->origin(host, "labels"), name, fault);
		else
			label_add(&exporter->chosen, name, value);
		map_get(&exporter->chosen_names, name, strlen(name), 0, NULL);
	}
	strings_free(&pairs);
	return status;
}

static void add_default_label(struct exporter *exporter, const char *name, const char *value)
{
	if (!map_find(&exporter->chosen_names, name, strlen(name)))
		label_add(&exporter->chosen, name, value);
}

static int add_program(void *exporter, const struct gpuprof_cell *row)
{
	const char *path = row[0].present && row[0].as.list[0] ? row[0].as.list[0] : "";
	const char *slash = strrchr(path, '/');

	add_default_label(exporter, "program", slash ? slash + 1 : path);
	return 0;
}

/* Each rank of a job has a file of its own, and the collector refuses series that are alike. */
static int note_rank(void *context, const struct gpuprof_cell *row)
{
	int64_t *rank = &((struct exporter *)context)->rank;

	if (row[0].present)
		*rank = *rank == -1 || *rank == row[0].as.integer ? row[0].as.integer : -2;
	return 0;
}

static void settle_labels(struct exporter *exporter, const struct gpuprof_report *report)
{
	table_read(report, "run", (const char *const[]){"command", NULL}, add_program, exporter);
	if (exporter->rank >= 0) {
		char *text = xprintf("%d", (int)exporter->rank);

		add_default_label(exporter, "rank", text);
		free(text);
	}
	exporter->common = xstrdup(buffer_take(&exporter->chosen));
}

static void close_exporter(void *state)
{
	struct exporter *exporter = state;

	if (exporter->server) {
		server_stop(exporter->server);
		is_serving = false;
	}
	metrics_free(&exporter->metrics);
	vec_free(&exporter->chosen);
	map_free(&exporter->chosen_names);
	free(exporter->common);
	free(exporter);
}

/* Without a series, it serves nothing. */
static int open_exporter(const struct gpuprof_host *host, const struct gpuprof_series *series,
			 void **state)
{
	struct exporter *exporter = xcalloc(1, sizeof(*exporter));
	int status = read_labels(exporter, host);

	exporter->rank = series ? series->rank : -1;
	exporter->metrics.most_names = (size_t)host->number(host, "max_names");
	if (!status && series && host->text(host, "listen") && !is_serving) {
		status = server_start(host, &exporter->server);
		is_serving = !status;
	}
	if (status)
		close_exporter(exporter);
	else
		*state = exporter;
	return status;
}

static int check_options(const struct gpuprof_host *host)
{
	void *state = NULL;
	const int status = open_exporter(host, NULL, &state);

	if (!state)
		return status;
	close_exporter(state);
	return host->text(host, "listen") ? server_check(host) : 0;
}

static int write_window(void *state, const struct gpuprof_report *report)
{
	struct exporter *exporter = state;
	struct buffer page = {0};
	const int status = metrics_add(&exporter->metrics, report);

	if (!exporter->common)
		settle_labels(exporter, report);
	metrics_print(&page, &exporter->metrics, exporter->common);

	const char *text = buffer_take(&page);

	if (exporter->server)
		server_publish(exporter->server, text);
	if (!is_serving || report->path)
		fputs(text, report->out);
	vec_free(&page);
	return status;
}

static int write_once(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	void *state = NULL;

	if (report_is_diff(report))
		return host->fail(host, EINVAL,
				  "metrics are of one run; use gpuprof report on each");

	int status = open_exporter(host, NULL, &state);

	if (!state)
		return status;
	if (host->text(host, "listen"))
		host->warn(host, "%s: metrics are served only during a run with --every",
			   host->origin(host, "listen"));
	table_read(report, "processes", (const char *const[]){"rank", NULL}, note_rank, state);
	status = write_window(state, report);
	close_exporter(state);
	return status;
}

static const struct gpuprof_option options[] = {
	{"listen", GPUPROF_OPTION_TEXT, NULL,
	 "serve /metrics during --every: a port on loopback, or ADDRESS:PORT", NULL},
	{"labels", GPUPROF_OPTION_TEXT, NULL, "more labels for every series: NAME=VALUE, ...",
	 NULL},
	{"max_names", GPUPROF_OPTION_NUMBER, "100",
	 "how many kernels, calls, ranges, lines and so on get series of their own", NULL},
};

static const char *const extensions[] = {".prom", NULL};
static const struct gpuprof_sink sink = {
	sizeof(sink),
	write_once,
	.extensions = extensions,
	.open = open_exporter,
	.window = write_window,
	.close = close_exporter,
	.check = check_options,
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,	  .name = "prometheus", .summary = "metrics for Prometheus",
	GPUPROF_OPTIONS(options), .sink = &sink,
};
