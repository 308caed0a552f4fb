/* The text of a diff. */
#include "page.h"

#include "host/memory.h"
#include "host/units.h"

#include <string.h>

static void print_pair(const struct page *page, const char *title, const char *what)
{
	char before[32], after[32];

	snprintf(before, sizeof(before), "old_%s_ns", what);
	snprintf(after, sizeof(after), "new_%s_ns", what);

	const struct gpuprof_cell *old = page_cell(page, before), *new = page_cell(page, after);

	if (!old->present && !new->present)
		return;
	fprintf(page->screen.out, "%-12s %8s -> %8s", title, page_shown(page, before).text,
		page_shown(page, after).text);
	if (old->present && new->present && old->as.integer)
		fprintf(page->screen.out, "  %+.1f%%",
			100 * ((double)new->as.integer / (double)old->as.integer - 1));
	putc('\n', page->screen.out);
}

static void print_verdicts(const struct page *page)
{
	const struct gpuprof_cell *change = page_cell(page, "step_change");

	if (*page_text(page, "failure"))
		page_paragraph(page, page->screen.alert, "The gate fails:", "%s.",
			       page_text(page, "failure"));
	else if (*page_text(page, "bad_ending"))
		page_paragraph(page, page->screen.alert, "Beware:", "%s.",
			       page_text(page, "bad_ending"));
	if (*page_text(page, "step_reason"))
		page_paragraph(page, "", "The step", "is %.0f%% slower, but %s.",
			       100 * change->as.real, page_text(page, "step_reason"));
}

static void print_steps(const struct page *page)
{
	if (page_number(page, "old_steps") != page_number(page, "new_steps"))
		fprintf(page->screen.out, "%-12s %8s -> %8s  changes below are %s\n", "Steps",
			page_shown(page, "old_steps").text, page_shown(page, "new_steps").text,
			page_number(page, "per_step") ? "per step" : "of the whole runs");
}

static int print_comparison(struct page *page)
{
	const struct screen *screen = &page->screen;
	const struct gpuprof_cell *threshold = page_cell(page, "fail_above");
	const int64_t regressions = page_cell(page, "regressions")->as.integer;

	page_paragraph(page, screen->bold, "gpuprof diff:", "%s -> %s", page_text(page, "old"),
		       page_text(page, "new"));
	fprintf(screen->out, "%s%s regression%s", regressions ? screen->alert : screen->bold,
		regressions ? page_shown(page, "regressions").text : "No",
		regressions > 1 ? "s" : "");
	if (threshold->present)
		fprintf(screen->out, " above %g%%", 100 * threshold->as.real);
	if (!regressions && page_number(page, "failed"))
		fputs(" in the times that could be compared", screen->out);
	fprintf(screen->out, "%s\n", screen->plain);
	print_verdicts(page);
	putc('\n', screen->out);
	print_pair(page, page_number(page, "cut") ? "Time in cut" : "Wall time", "wall");
	print_pair(page, "Device time", "device");
	print_pair(page, "Step", "period");
	if (page_cell(page, "step_change")->present) {
		print_pair(page, "  GPU busy", "step_busy");
		print_pair(page, "  GPU idle", "step_idle");
	}
	print_steps(page);
	print_pair(page, "Exposed comm", "exposed");
	return 0;
}

static struct words verdict(const struct page *page, const char *column)
{
	struct words words = {""};

	readable_append(&words, page_text(page, column));
	readable_append(&words, page_cell(page, "regression")->as.integer ? " !" : "");
	readable_append(&words, *page_text(page, "reason") ? ", passes" : "");
	return words;
}

static struct words counts(const struct page *page, const char *column)
{
	struct words words = page_shown(page, "old_count");

	if (page_cell(page, "old_count")->as.integer != page_cell(page, column)->as.integer) {
		readable_append(&words, " -> ");
		readable_append(&words, page_shown(page, column).text);
	}
	return words;
}

static const struct section changes = {
	"diff",
	{{"Name", "name", SHOW},
	 {"Change", "status", SHOW, verdict},
	 {"Count", "new_count", SHOW, counts},
	 {"Total", "new_total_ns", SHOW},
	 {"", "step_total_change", SHOW_CHANGE},
	 {"Median", "new_p50_ns", SHOW},
	 {"", "p50_change", SHOW_CHANGE},
	 {"Spread", "spread_ns", SHOW}},
	.last_optional = true,
};

static const char *name_if_notable(const struct page *page, const char *name)
{
	return page_number(page, "notable") ? name : NULL;
}

static struct words signed_time(const struct page *page, const char *column)
{
	const int64_t ns = page_number(page, column);
	struct words words = {""};

	if (ns)
		snprintf(words.text, sizeof(words.text), "%c%s", ns < 0 ? '-' : '+',
			 figure_time(fabs((double)ns)).text);
	return words;
}

static struct words status_if_news(const struct page *page, const char *column)
{
	const char *status = page_text(page, column);

	return strcmp(status, "kept") == 0 || strcmp(status, "moved") == 0
		       ? (struct words){""}
		       : page_shown(page, column);
}

static const struct section line_changes = {
	"diff_lines",
	{{"Changed lines", "place", SHOW},
	 {"", "status", SHOW, status_if_news},
	 {"GPU time", "new_device_ns", SHOW_IF_ANY},
	 {"Change", "device_change_ns", SHOW, signed_time},
	 {"GPU idle", "new_idle_ns", SHOW_IF_ANY},
	 {"Change", "idle_change_ns", SHOW, signed_time},
	 {"Source", "text", SHOW, line_source}},
	name_if_notable,
	.source = 6,
};

/* The rows that pass for one reason. */
struct excuse {
	struct words reason, name; /* of the first */
	size_t others;
};

typedef VEC(struct excuse) excuse_vec;

/* Of the rows that the table showed. */
static int add_excuse(struct page *page)
{
	excuse_vec *excuses = page->notes;

	if (page->seen++ >= page->layout.rows || !*page_text(page, "reason"))
		return 0;

	const struct words reason = page_shown(page, "reason");

	vec_each (excuse, excuses) {
		if (strcmp(excuse->reason.text, reason.text) == 0) {
			excuse->others++;
			return 0;
		}
	}
	*vec_add(excuses) = (struct excuse){
		reason, readable_fit(page_text(page, "name"), page->screen.width / 3)};
	return 0;
}

static int print_excuses(const struct page *page)
{
	struct page rows = *page;
	excuse_vec excuses = {0};

	rows.notes = &excuses;

	const int status = page_read(&rows, "diff", add_excuse);

	vec_each (excuse, &excuses) {
		if (excuse->others)
			page_paragraph(page, "", excuse->name.text, "and %zu more pass: %s.",
				       excuse->others, excuse->reason.text);
		else
			page_paragraph(page, "", excuse->name.text, "passes: %s.",
				       excuse->reason.text);
	}
	vec_free(&excuses);
	return status;
}

int print_changes(struct page *page)
{
	int status = page_read(page, "comparison", print_comparison);

	if (!status)
		status = page_section(page, &line_changes, page->layout.lines);
	if (!status)
		status = page_section(page, &changes, page->layout.rows);
	return status ? status : print_excuses(page);
}
