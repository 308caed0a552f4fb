/* Picks out a record's details and flow for a viewer. */
#include "records.h"

#include "host/map.h"

#include <errno.h>
#include <math.h>

bool is_drawable(const struct gpuprof_record *record)
{
	return record->kind == GPUPROF_SPAN || record->kind == GPUPROF_MESSAGE ||
	       (record->kind == GPUPROF_COUNTER && isfinite(record->value));
}

uint64_t flow_of(const struct gpuprof_record *record)
{
	if (!record->correlation || record->kind != GPUPROF_SPAN ||
	    (!gpuprof_is_command(record) &&
	     strcmp(record->label->category, GPUPROF_CATEGORY_API) != 0))
		return 0;
	return (record->correlation ^ (uint64_t)record->track->process->id << 40) & INT64_MAX;
}

static struct gpuprof_attribute number(const char *key, int64_t value)
{
	return (struct gpuprof_attribute){key, GPUPROF_ATTRIBUTE_INT, .as.sint = value};
}

static struct gpuprof_attribute word(const char *key, const char *text)
{
	return (struct gpuprof_attribute){key, GPUPROF_ATTRIBUTE_TEXT, .as.text = text};
}

static struct gpuprof_attribute *add_site(struct gpuprof_attribute *next,
					  const struct gpuprof_location *site)
{
	if (site->file)
		*next++ = word("file", site->file);
	else if (site->module)
		*next++ = word("module", site->module);
	if (site->line)
		*next++ = number("line", site->line);
	if (site->function)
		*next++ = word("function", site->function);
	return next;
}

size_t details_of(const struct gpuprof_record *record, bool vary,
		  struct gpuprof_attribute details[MAX_DETAILS])
{
	struct gpuprof_attribute *next = details;

	if (record->kind == GPUPROF_MESSAGE && record->text)
		*next++ = word("text", record->text);
	if (record->status)
		*next++ = word("status", record->status);
	if (record->bytes)
		*next++ = (struct gpuprof_attribute){"bytes", .as.uint = record->bytes};
	if (record->scope)
		*next++ = word("range", record->scope->name);
	if (record->kind == GPUPROF_SPAN && record->stack)
		next = add_site(next, record->stack->site);
	if (record->flags & GPUPROF_UNTIMED)
		*next++ = word("duration", record->flags & GPUPROF_ESTIMATE
						   ? "not measured, to keep to the budget"
						   : "not measured");
	else if (record->flags & GPUPROF_UNFINISHED)
		*next++ = word("duration", "still open when the process ended");
	if (record->kind == GPUPROF_SPAN && record->duration_ns != record->whole_ns)
		*next++ = number("uncut_ns", record->whole_ns);
	if (weight_of(record) > 0)
		*next++ = (struct gpuprof_attribute){"sample_weight", GPUPROF_ATTRIBUTE_REAL,
						     .as.real = record->value};
	if (vary && record->correlation)
		*next++ = (struct gpuprof_attribute){"correlation", .as.uint = record->correlation};
	if (vary && record->flags & GPUPROF_QUEUED) {
		*next++ = number("queued_ns", record->queued_ns);
		*next++ = number("submit_ns", record->submit_ns);
	}
	for (uint32_t i = 0; i < MIN(record->attribute_count, GPUPROF_MAX_ATTRIBUTES); i++) {
		const struct gpuprof_attribute *attribute = &record->attributes[i];

		if (attribute->type <= GPUPROF_ATTRIBUTE_TEXT &&
		    (attribute->type != GPUPROF_ATTRIBUTE_REAL || isfinite(attribute->as.real)))
			*next++ = *attribute;
	}
	return (size_t)(next - details);
}

static int note_budget(void *context, const struct gpuprof_cell *row)
{
	*(bool *)context |= row->present;
	return 0;
}

int read_warnings(const struct gpuprof_report *report, gpuprof_row_fn each, void *context)
{
	static const struct gpuprof_cell of_budget = {
		.present = true,
		.as.text =
			"a budget left gaps, whose work is missing here or only sampled, and which "
			"are not idle time; the table unrecorded says when"};
	bool has_gaps = false;
	int status = table_read(report, "run", (const char *const[]){"traced_ns", NULL},
				note_budget, &has_gaps);

	if (!status && has_gaps)
		status = each(context, &of_budget);
	return status ? status
		      : table_read(report, "warnings", (const char *const[]){"text", NULL}, each,
				   context);
}

int require_one_run(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
	if (!report_is_diff(report))
		return 0;
	return host->fail(host, EINVAL, "this format holds one run; html shows two side by side");
}
