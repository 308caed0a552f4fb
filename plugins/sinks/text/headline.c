/* The sentences at the top of the text report: the loop, the findings, and why devices idled. */
#include "page.h"

#include <inttypes.h>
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

static int print_usual_idle(struct page *page)
{
	const struct page *loop = page->notes;
	const struct idling idling = idling_of(page);

	if (strcmp(page_text(page, "key"), page_text(loop, "key")) != 0 || !idling.busy_ns ||
	    page->seen++)
		return 0;
	page_paragraph(page, "", " ",
		       "The device idles for %.0f%% of #%" PRId64 ", a usual one%s%s",
		       100 * (double)idling.idle_ns / (double)(idling.busy_ns + idling.idle_ns),
		       page_number(loop, "representative"), *idling.causes.text ? ": " : "",
		       idling.causes.text);
	return 0;
}

static int print_slow(struct page *page)
{
	page_paragraph(page, "", " ", "#%" PRId64 " took %s: %s", page_number(page, "iteration"),
		       page_shown(page, "duration_ns").text, page_text(page, "difference"));
	return ++page->seen >= page->layout.slow_iterations;
}

static int print_summary(struct page *page)
{
	struct page inner = *page;
	char nested[128] = "", slow[64] = "";

	if (page_number(page, "inner_count"))
		snprintf(nested, sizeof(nested), " (inner loop: %.26s x %.20s)",
			 page_shown(page, "inner_count").text,
			 page_shown(page, "inner_period_ns").text);
	if (page_number(page, "slow_count"))
		snprintf(slow, sizeof(slow), "; %.26s slow", page_shown(page, "slow_count").text);
	putc('\n', page->screen.out);
	page_paragraph(page, page->screen.bold,
		       "Loop:", "%s iterations of %s +-%.0f%%%s%s; confidence %.2f",
		       page_shown(page, "count").text, page_shown(page, "period_ns").text,
		       100 * page_cell(page, "spread")->as.real, nested, slow,
		       page_cell(page, "confidence")->as.real);
	inner.notes = page;
	if (page->layout.findings)
		page_read(&inner, "iterations_idle", print_usual_idle);
	if (page->layout.slow_iterations)
		page_read(&inner, "iterations_slow", print_slow);
	return 0;
}

int print_loop(struct page *page)
{
	return page_read(page, "iterations", print_summary);
}

static void print_place(const struct page *page)
{
	struct words line = {"  at "};

	readable_append(&line, page_text(page, "place"));
	readable_append(&line, *page_text(page, "source") ? "  " : "");
	readable_append(&line, page_text(page, "source"));
	fprintf(page->screen.out, "%s\n", readable_cut(line.text, page->screen.width).text);
}

static int print_finding(struct page *page)
{
	struct words *others = page->notes;
	char lead[128];

	snprintf(lead, sizeof(lead),
		 page_cell(page, "cost_ns")->present ? "%.60s (%.20s)" : "%.60s",
		 page_shown(page, "id").text, page_shown(page, "cost_ns").text);
	if (!page->seen && page->layout.findings)
		putc('\n', page->screen.out);
	if (page->seen++ < page->layout.findings) {
		if (!page_cell(page, "cost_ns")->present)
			snprintf(lead, sizeof(lead), "%.60s:", page_shown(page, "id").text);
		page_paragraph(page, page->screen.alert, lead, "%s%s%s", page_text(page, "text"),
			       *page_text(page, "advice") ? " " : "", page_text(page, "advice"));
		if (page_cell(page, "place")->present)
			print_place(page);
		return 0;
	}
	readable_append(others, *others->text ? ", " : "");
	readable_append(others, lead);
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

static int print_device_idle(struct page *page)
{
	const struct idling idling = idling_of(page);
	const bool several = *(const bool *)page->notes;

	if (*idling.causes.text && page->seen++ < page->layout.minor_rows)
		page_paragraph(page, "", " ", "%s%s: %s", several ? page_text(page, "device") : "",
			       several ? " idle" : "Idle", idling.causes.text);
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
	return page_read(&inner, "idle", print_device_idle);
}
