/* The headline of the text report: the step, where its time goes, and what is odd about it. */
#include "page.h"

#include "host/units.h"

#include <inttypes.h>
#include <string.h>

#define MOST_PARTS 4

enum part {
	KERNELS,
	COLLECTIVES,
	TRANSFERS,
	INPUT,
	STALLS,
	OWN_CODE,
	CALLS,
	LATENCY,
	OTHER,
	PARTS
};

/* Of the table `critical_path`. */
struct path {
	double shares[PARTS];
	struct words kernel; /* the one with most time */
	int64_t kernel_ns, gain_ns;
};

static enum part part_of(const char *category, const char *name)
{
	static const struct {
		const char *category, *name;
		enum part part;
	} parts[] = {
		{GPUPROF_CATEGORY_KERNEL, NULL, KERNELS},
		{GPUPROF_CATEGORY_COLLECTIVE, NULL, COLLECTIVES},
		{GPUPROF_CATEGORY_H2D, NULL, TRANSFERS},
		{GPUPROF_CATEGORY_D2H, NULL, TRANSFERS},
		{GPUPROF_CATEGORY_D2D, NULL, TRANSFERS},
		{GPUPROF_CATEGORY_HOST, "input", INPUT},
		{GPUPROF_CATEGORY_HOST, "stalls", STALLS},
		{GPUPROF_CATEGORY_HOST, NULL, OWN_CODE},
		{GPUPROF_CATEGORY_API, NULL, CALLS},
		{"latency", NULL, LATENCY},
	};

	for (size_t i = 0; i < LENGTH(parts); i++) {
		if (strcmp(category, parts[i].category) == 0 &&
		    (!parts[i].name || strcmp(name, parts[i].name) == 0))
			return parts[i].part;
	}
	return OTHER;
}

static int add_to_path(struct page *page)
{
	struct path *path = page->notes;
	const enum part part = part_of(page_text(page, "category"), page_text(page, "name"));

	path->shares[part] += page_cell(page, "share")->as.real;
	if (part == KERNELS && page_cell(page, "gain_if_halved_ns")->present &&
	    page_number(page, "device_ns") > path->kernel_ns) {
		path->kernel = page_shown(page, "name");
		path->kernel_ns = page_number(page, "device_ns");
		path->gain_ns = page_number(page, "gain_if_halved_ns");
	}
	return 0;
}

static void print_path(const struct page *page, struct path path)
{
	static const char *const names[PARTS] = {
		"kernels",  "collectives",   "transfers",      "input",		"stalls",
		"own code", "runtime calls", "launch latency", "other commands"};
	struct words list = {""};

	for (size_t shown = 0; shown < MOST_PARTS; shown++) {
		size_t top = 0;
		char part[64];

		for (size_t i = 0; i < PARTS; i++)
			top = path.shares[i] > path.shares[top] ? i : top;
		if (path.shares[top] < 0.02)
			break;
		snprintf(part, sizeof(part), "%s%.0f%% %s", shown ? ", " : "",
			 100 * path.shares[top], names[top]);
		readable_append(&list, part);
		path.shares[top] = 0;
	}
	if (*list.text)
		page_paragraph(page, "", " ", "Critical path: %s.", list.text);
}

static void print_halved(const struct page *page, const struct path *path)
{
	const bool gains = path->gain_ns * 200 >= page_number(page, "steady_ns");

	if (path->kernel_ns)
		page_paragraph(
			page, "", " ", "The costliest kernel twice as fast would gain %s%s%s: %s",
			gains ? "about " : "nothing",
			gains ? figure_time((double)path->gain_ns).text : "",
			gains ? " a step" : "",
			readable_fit(path->kernel.text, MAX(page->screen.width, 94) - 70).text);
}

static int print_recurring(struct page *page)
{
	page->seen++;
	page_paragraph(page, "", " ", "Every %s step takes %s longer: %s.",
		       figure_ordinal((uint64_t)page_number(page, "every")).text,
		       page_shown(page, "excess_ns").text, page_text(page, "difference"));
	return 0;
}

static int print_slow(struct page *page)
{
	page_paragraph(page, "", " ", "#%" PRId64 " took %s: %s", page_number(page, "iteration"),
		       page_shown(page, "duration_ns").text, page_text(page, "difference"));
	return ++page->seen >= page->layout.slow_iterations;
}

/* Without the gaps in it. */
static int64_t loop_ns_of(const struct page *page)
{
	const char *count = page_cell(page, "traced_count")->present ? "traced_count" : "count";
	const double measured_ns =
		(double)page_number(page, count) * (double)page_number(page, "mean_ns");
	const int64_t span_ns = page_number(page, "end_ns") - page_number(page, "start_ns");

	return page->has_gaps && measured_ns < (double)span_ns ? (int64_t)measured_ns : span_ns;
}

/* The count times the period falls short of the loop's time by what these take. */
static void print_slow_share(const struct page *page)
{
	const int64_t loop_ns = loop_ns_of(page);
	const int64_t count = page_number(page, "slow_count"),
		      first = page_number(page, "warm_up_count");
	char mean[128] = "", warm_up[64] = "";

	if (!count || page_number(page, "slow_ns") * 20 < loop_ns)
		return;
	if (first > 1)
		snprintf(warm_up, sizeof(warm_up), "; the first %" PRId64 " are warm-up", first);
	if (page_number(page, "steady_ns") * 50 > page_number(page, "period_ns") * 51)
		snprintf(mean, sizeof(mean),
			 " With those that recur, a step takes %.20s on average.",
			 page_shown(page, "steady_ns").text);
	page_paragraph(page, "", " ", "%s slow step%s %.0f%% of the loop's %s%s.%s",
		       page_shown(page, "slow_count").text, count > 1 ? "s take" : " takes",
		       100 * (double)page_number(page, "slow_ns") / (double)loop_ns,
		       figure_time((double)loop_ns).text, warm_up, mean);
}

/* Collectives that the step waits for are mostly waiting themselves. */
static void print_title(const struct page *page, double collectives)
{
	char range[64], busy[96] = "", nested[128] = "";

	if (page_number(page, "drifts"))
		snprintf(range, sizeof(range), " on average, growing or shrinking");
	else
		snprintf(range, sizeof(range), " +-%.0f%%",
			 100 * page_cell(page, "spread")->as.real);
	/* One that takes little of the step says nothing about it. */
	if (page_number(page, "inner_count") * page_number(page, "inner_period_ns") * 4 >
	    page_number(page, "period_ns"))
		snprintf(nested, sizeof(nested), " (inner loop: %.26s x %.20s)",
			 page_shown(page, "inner_count").text,
			 page_shown(page, "inner_period_ns").text);
	if (page_cell(page, "busy_ns")->present)
		snprintf(busy, sizeof(busy), " The GPU works for %.0f%% of a step%s.",
			 100 * MAX((double)page_number(page, "busy_ns") /
						   (double)MAX(page_number(page, "period_ns"), 1) -
					   collectives,
				   0),
			 collectives >= 0.005 ? ", apart from collectives" : "");
	putc('\n', page->screen.out);
	page_paragraph(page, page->screen.bold, "Step:", "%s of %s%s%s.%s",
		       page_shown(page, "count").text, page_shown(page, "period_ns").text, range,
		       nested, busy);
	if (page_cell(page, "untraced_period_ns")->present)
		page_paragraph(page, "", " ",
			       "That is from %s traced steps. Counting slow ones, they take %s on "
			       "average, and untraced steps about %s.",
			       page_shown(page, "traced_count").text,
			       page_shown(page, "steady_ns").text,
			       page_shown(page, "untraced_period_ns").text);
	else if (page_cell(page, "traced_count")->present)
		page_paragraph(page, "", " ", "That is from %s traced steps.",
			       page_shown(page, "traced_count").text);
	if (page_cell(page, "doubt")->present)
		page_paragraph(
			page, "", " ",
			"This may not be the program's step, since %s. --loop names another.",
			page_text(page, "doubt"));
}

static int print_summary(struct page *page)
{
	struct page inner = *page;
	struct path path = {0};

	inner.notes = &path;
	page_read(&inner, "critical_path", add_to_path);
	print_title(page, path.shares[COLLECTIVES]);
	print_slow_share(page);
	if (!page->layout.findings)
		return 0;
	page_read(&inner, "iterations_recurring", print_recurring);
	if (page->layout.slow_iterations && !inner.seen)
		page_read(&inner, "iterations_slow", print_slow);
	print_path(page, path);
	if (!page->layout.cramped)
		print_halved(page, &path);
	return 0;
}

int print_loop(struct page *page)
{
	return page_read(page, "iterations", print_summary);
}
