/*
 * The devices' energy. A counter in joules is a running total, which also grows between the
 * occurrences of a range. So a range's energy is its time, times the power between those pairs of
 * samples that have only the range between them.
 */
#include "page.h"

#include "host/map.h"

#include <math.h>

/* Of the time between two samples. The steps of a loop have small gaps. */
#define LEAST_SHARE 0.9

struct meter {
	bool begun;
	int64_t last_ns, selected_ns; /* at its latest sample */
	double last;
	double joules, measured_ns;
};

struct metering {
	struct map meters; /* by track and label */
	int64_t selected_ns, until_ns; /* the time that the spans so far cover, and their end */
};

static void take_sample(struct metering *metering, const struct gpuprof_record *sample)
{
	const void *const key[] = {sample->track, sample->label};
	struct meter *meter = map_get(&metering->meters, key, sizeof(key), sizeof(*meter), NULL);
	const int64_t selected_ns =
		metering->selected_ns - MAX(metering->until_ns - sample->start_ns, 0);
	const double between_ns = (double)(sample->start_ns - meter->last_ns);

	if (meter->begun &&
	    (double)(selected_ns - meter->selected_ns) >= LEAST_SHARE * between_ns) {
		meter->joules += sample->value - meter->last;
		meter->measured_ns += between_ns;
	}
	meter->begun = true;
	meter->last = sample->value;
	meter->last_ns = sample->start_ns;
	meter->selected_ns = selected_ns;
}

static int take_records(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct metering *metering = context;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *record = records[i];
		const int64_t end_ns = record->start_ns + record->duration_ns;

		if (record->kind == GPUPROF_SPAN && end_ns > metering->until_ns) {
			metering->selected_ns += end_ns - MAX(record->start_ns, metering->until_ns);
			metering->until_ns = end_ns;
		} else if (record->kind == GPUPROF_COUNTER && isfinite(record->value) &&
			   strcmp(record->label->unit, "J") == 0) {
			take_sample(metering, record);
		}
	}
	return 0;
}

/* NAN if some device has no such pair of samples. */
static double estimate_for_range(const struct gpuprof_report *report)
{
	struct metering metering = {0};
	double joules = report->records(report, 0, INT64_MAX, take_records, &metering) ? NAN : 0;

	vec_each (item, &metering.meters.values) {
		const struct meter *meter = *item;

		joules += meter->measured_ns > 0 ? meter->joules / meter->measured_ns *
							   (double)metering.selected_ns
						 : NAN;
	}
	map_free(&metering.meters);
	return joules;
}

static int add_energy(struct page *page)
{
	const struct gpuprof_cell *min = page_cell(page, "min"), *max = page_cell(page, "max");

	if (strcmp(page_text(page, "unit"), "J") == 0 && min->present && max->present)
		*(double *)page->notes += max->as.real - min->as.real;
	return 0;
}

void print_energy(struct page page)
{
	const bool of_range = page_cell(&page, "range")->present;
	double joules = 0;

	page.notes = &joules;
	page_read(&page, "counters", add_energy);
	if (joules > 0 && of_range)
		joules = estimate_for_range(page.report);
	if (joules > 0)
		fprintf(page.screen.out, ", %s%.*f J of device energy", of_range ? "about " : "",
			joules < 100, joules);
}
