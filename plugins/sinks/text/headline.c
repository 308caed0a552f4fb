/* The sentences of the text report: the findings, and why devices idled. */
#include "page.h"

#include <string.h>

#define CAUSES 5

/* Of a row of `idle`. */
struct idling {
	int64_t busy_ns, idle_ns;
	struct words causes; /* the largest, as shares of both together */
};

static struct idling idling_of(const struct page *page)
{
	static const char *const causes[CAUSES][2] = {
		{"host_ns", "own code"},	 {"range_ns", "marked ranges"},
		{"build_ns", "builds"},		 {"call_ns", "runtime calls"},
		{"launch_ns", "launch latency"},
	};
	struct idling idling = {.busy_ns = page_number(page, "busy_ns")};
	int64_t parts[CAUSES];

	for (size_t i = 0; i < CAUSES; i++)
		idling.idle_ns += parts[i] = page_number(page, causes[i][0]);
	for (size_t shown = 0; shown < 3 && idling.idle_ns; shown++) {
		size_t top = 0;

		for (size_t i = 0; i < CAUSES; i++)
			top = parts[i] > parts[top] ? i : top;

		const double percent =
			100 * (double)parts[top] / (double)(idling.busy_ns + idling.idle_ns);
		char part[64];

		if (percent < 0.5)
			break;
		snprintf(part, sizeof(part), "%s%.0f%% %s", shown ? ", " : "", percent,
			 causes[top][1]);
		readable_append(&idling.causes, part);
		parts[top] = 0;
	}
	return idling;
}

static void print_place(const struct page *page)
{
	struct words line = {"  at "};

	readable_append(&line, page_text(page, "place"));
	readable_append(&line, *page_text(page, "source") ? "  " : "");
	readable_append(&line, page_text(page, "source"));
	fprintf(page->screen.out, "%s\n", readable_cut(line.text, page->screen.width).text);
}

/* "58.0 ms a step", "1.20 s in all", or nothing. */
static struct words cost_of(const struct page *page)
{
	const bool stepwise = page_cell(page, "step_cost_ns")->present;
	struct words cost = {""};

	if (stepwise || page_cell(page, "cost_ns")->present) {
		cost = page_shown(page, stepwise ? "step_cost_ns" : "cost_ns");
		readable_append(&cost, stepwise ? " a step" : " in all");
	}
	return cost;
}

static int find_step(struct page *page)
{
	*(int64_t *)page->notes = page_number(page, "steady_ns");
	return 0;
}

static void print_title(const struct page *page)
{
	const int64_t predicted_ns = page_number(page, "predicted_period_ns");
	struct page loop = *page;
	int64_t step_ns = 0;
	char lead[96], gain[64] = "";

	loop.notes = &step_ns;
	page_read(&loop, "iterations", find_step);
	snprintf(lead, sizeof(lead), "%zu. %.60s", page->seen, page_shown(page, "id").text);
	if (predicted_ns && (step_ns - predicted_ns) * 100 < step_ns)
		snprintf(gain, sizeof(gain), " -> no gain by itself");
	else if (predicted_ns)
		snprintf(gain, sizeof(gain), " -> about %.20s a step if mended",
			 page_shown(page, "predicted_period_ns").text);
	page_paragraph(page, page->screen.alert, lead, "%s%s%s%s", *cost_of(page).text ? "(" : "",
		       cost_of(page).text, *cost_of(page).text ? ")" : "", gain);
}

static int print_finding(struct page *page)
{
	struct words *others = page->notes;

	if (!page->seen && page->layout.findings)
		putc('\n', page->screen.out);
	if (page->seen++ < page->layout.findings) {
		print_title(page);
		page_paragraph(page, "", " ", "%s%s%s", page_text(page, "text"),
			       *page_text(page, "advice") ? " " : "", page_text(page, "advice"));
		if (page_cell(page, "place")->present)
			print_place(page);
		return 0;
	}
	readable_append(others, *others->text ? ", " : "");
	readable_append(others, page_shown(page, "id").text);
	if (*cost_of(page).text) {
		readable_append(others, " (");
		readable_append(others, cost_of(page).text);
		readable_append(others, ")");
	}
	return 0;
}

int print_findings(struct page *page)
{
	struct words others = {""};

	page->notes = &others;

	const int status = page_read(page, "findings", print_finding);

	page->notes = NULL;
	if (*others.text)
		page_paragraph(page, page->screen.alert,
			       page->layout.findings ? "Also:" : "Findings:", "%s", others.text);
	return status;
}

/* A row of `devices`, whose row of `idle` is wanted. */
struct idler {
	const char *host, *key;
	struct idling idling;
};

static int find_idling(struct page *page)
{
	struct idler *idler = page->notes;

	if (strcmp(page_text(page, "key"), idler->key) != 0 ||
	    strcmp(page_text(page, "host"), idler->host) != 0)
		return 0;
	idler->idling = idling_of(page);
	return 1;
}

static int print_device_idle(struct page *page)
{
	const bool several = *(const bool *)page->notes;
	const char *ranks = page_text(page, "ranks");
	struct idler idler = {page_text(page, "host"), page_text(page, "key")};
	struct page inner = *page;

	if (page->seen >= page->layout.minor_rows)
		return 0;
	inner.notes = &idler;
	page_read(&inner, "idle", find_idling);
	if (!*idler.idling.causes.text)
		return 0;
	page->seen++;
	if (several)
		page_paragraph(page, "", " ", "%s%s%s idle: %s", page_text(page, "name"),
			       *ranks ? " of rank " : "", ranks, idler.idling.causes.text);
	else
		page_paragraph(page, "", " ", "Idle: %s", idler.idling.causes.text);
	return 0;
}

static int count_row(struct page *page)
{
	page->seen++;
	return 0;
}

int print_idle(struct page *page)
{
	page_read(page, "idle", count_row);

	bool several = page->seen > 1;
	struct page inner = *page;

	inner.notes = &several;
	return page_read(&inner, "devices", print_device_idle);
}
