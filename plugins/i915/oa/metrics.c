/* Computes metrics from the difference of two OA reports. */
#include "metrics.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Each flex register holds two selectors of 12 bits, for the counters from A7 on. */
#define FIRST_FLEX_COUNTER 7
#define EVENT_ACTIVE 4
#define EVENT_STALL 5
#define EVENT_OCCUPANCY 8
#define FIRST_QUARTER_FILTER 7
#define THREADS_PER_COUNT 8

static uint32_t a_counters(enum oa_layout layout)
{
	if (layout == OA_LAYOUT_HASWELL)
		return 45;
	return layout == OA_LAYOUT_DG2 ? 38 : 36;
}

static struct oa_field a_field(enum oa_layout layout, uint32_t n)
{
	const bool narrow = n >= 32 || (layout == OA_LAYOUT_DG2 && (n < 4 || (n >= 24 && n < 28)));

	if (layout == OA_LAYOUT_HASWELL)
		return (struct oa_field){(uint8_t)(12 + 4 * n), 0};
	/* A36 and A37 stand where A0 to A3 and A24 to A27 would have their fifth bytes. */
	if (n >= 36)
		return (struct oa_field){n == 36 ? 160 : 184, 0};
	return (struct oa_field){(uint8_t)(16 + 4 * n), narrow ? 0 : (uint8_t)(160 + n)};
}

/* Takes a name such as A7 off the front of `text`. */
static bool take_field(const char **text, enum oa_layout layout, struct oa_field *field)
{
	const char bank = (char)(**text & ~0x20);
	uint64_t n = 0;

	if (bank < 'A' || bank > 'C')
		return false;
	++*text;
	if (!take_number(text, &n) || n >= (bank == 'A' ? a_counters(layout) : 8))
		return false;
	*field = bank == 'A' ? a_field(layout, (uint32_t)n)
			     : (struct oa_field){(uint8_t)((bank == 'B' ? 192 : 224) + 4 * n), 0};
	return true;
}

static void add_share(struct oa_metrics *metrics, const char *name, double whole,
		      const struct oa_field *terms, uint32_t term_count)
{
	struct oa_metric *metric = &metrics->at[metrics->count++];

	*metric = (struct oa_metric){
		.unit = "%", .term_count = term_count, .per_clock = true, .scale = 100 / whole};
	snprintf(metric->name, NAME_SIZE, "%s", name);
	memcpy(metric->terms, terms, term_count * sizeof(*terms));
}

static bool find_selector(const struct oa_setup *setup, enum oa_layout layout, uint32_t selector,
			  struct oa_field *field)
{
	for (uint32_t i = 0; i < 2 * OA_FLEX_REGISTERS; i++) {
		if ((setup->flex[i / 2] >> 12 * (i % 2) & 0xfff) == selector) {
			*field = a_field(layout, FIRST_FLEX_COUNTER + i);
			return true;
		}
	}
	return false;
}

/* Adds nothing unless the flex registers count the event in all shader stages. */
static void add_event(struct oa_metrics *metrics, const struct oa_setup *setup,
		      const struct platform *platform, const char *name, uint32_t event,
		      double whole)
{
	const uint32_t count = platform->set->in_quarters ? 4 : 1;
	struct oa_field terms[4];

	for (uint32_t i = 0; i < count; i++) {
		const uint32_t filter = count > 1 ? FIRST_QUARTER_FILTER + i : 0;

		if (!find_selector(setup, platform->layout, filter << 8 | event, &terms[i]))
			return;
	}
	add_share(metrics, name, whole, terms, count);
}

static int derive_haswell(struct oa_metrics *metrics, const struct oa_setup *setup,
			  struct fault *fault)
{
	const struct oa_field fields[] = {a_field(OA_LAYOUT_HASWELL, 41),
					  a_field(OA_LAYOUT_HASWELL, 0),
					  a_field(OA_LAYOUT_HASWELL, 1)};
	char name[sizeof(setup->clock_counter) + 1] = "";
	const char *rest = memcpy(name, setup->clock_counter, sizeof(setup->clock_counter));

	if (!take_field(&rest, OA_LAYOUT_HASWELL, &metrics->clocks) || *rest)
		return FAULT(fault, EINVAL, "clock_counter must name a counter, such as C2");
	add_share(metrics, "gpu_busy", 1, &fields[0], 1);
	add_share(metrics, "eu_active", setup->eus, &fields[1], 1);
	add_share(metrics, "eu_stall", setup->eus, &fields[2], 1);
	return 0;
}

static void derive_later(struct oa_metrics *metrics, const struct oa_setup *setup,
			 const struct platform *platform)
{
	const struct oa_field busy = a_field(platform->layout, 0);

	metrics->clocks = (struct oa_field){12, 0};
	add_share(metrics, "gpu_busy", 1, &busy, 1);
	add_event(metrics, setup, platform, "eu_active", EVENT_ACTIVE, setup->eus);
	add_event(metrics, setup, platform, "eu_stall", EVENT_STALL, setup->eus);
	add_event(metrics, setup, platform, "eu_occupancy", EVENT_OCCUPANCY,
		  (double)setup->eus * platform->threads / THREADS_PER_COUNT);
}

int oa_metrics_derive(struct oa_metrics *metrics, const struct oa_setup *setup,
		      const struct platform *platform, struct fault *fault)
{
	int status = 0;

	metrics->count = 0;
	if (platform->layout == OA_LAYOUT_HASWELL)
		status = derive_haswell(metrics, setup, fault);
	else
		derive_later(metrics, setup, platform);
	metrics->at[metrics->count++] =
		(struct oa_metric){"gpu_clock", "MHz", {metrics->clocks}, 1, false, 1e3};
	return status;
}

static bool take_counter(const char **text, enum oa_layout layout, struct oa_metric *metric)
{
	const size_t length = strspn(*text, NAME_LETTERS);
	const char *after = *text + length + strspn(*text + length, " \t");

	*metric = (struct oa_metric){.unit = "1/s", .term_count = 1, .scale = 1e9};
	if (!length || length >= NAME_SIZE)
		return false;
	memcpy(metric->name, *text, length);
	if (*after == '=')
		*text = after + 1 + strspn(after + 1, " \t");
	return take_field(text, layout, metric->terms) && strchr(", \t", **text);
}

int oa_metrics_add(struct oa_metrics *metrics, enum oa_layout layout, const char *list,
		   const char *origin, struct fault *fault)
{
	while (list && *(list += strspn(list, ", \t"))) {
		const char *item = list;
		struct oa_metric metric;

		if (!take_counter(&list, layout, &metric))
			return FAULT(
				fault, EINVAL,
				"%.300s: counters takes A0 to A%u, B0 to B7 and C0 to C7, each "
				"perhaps after NAME=, not '%.*s'",
				origin, a_counters(layout) - 1, (int)strcspn(item, ","), item);
		for (size_t i = 0; i < metrics->count; i++) {
			if (strcmp(metrics->at[i].name, metric.name) == 0)
				return FAULT(fault, EINVAL,
					     "%.300s: there is already a counter named %s", origin,
					     metric.name);
		}
		if (metrics->count == OA_MAX_METRICS)
			return FAULT(fault, E2BIG,
				     "%.300s: counters names more than a report holds", origin);
		metrics->at[metrics->count++] = metric;
	}
	return 0;
}

static inline uint64_t read_field(const uint8_t *report, struct oa_field field)
{
	uint32_t low;

	memcpy(&low, report + field.low, sizeof(low));
	return low | (uint64_t)report[field.high] << 32;
}

static inline int64_t difference(const uint8_t *before, const uint8_t *after, struct oa_field field)
{
	const uint64_t mask = (UINT64_C(1) << (field.high ? 40 : 32)) - 1;

	return (int64_t)((read_field(after, field) - read_field(before, field)) & mask);
}

void oa_metrics_evaluate(const struct oa_metrics *metrics, const uint8_t *before,
			 const uint8_t *after, double ns, double values[OA_MAX_METRICS])
{
	const int64_t clocks = difference(before, after, metrics->clocks);
	const double per_clock = clocks ? 1 / (double)clocks : NAN, per_ns = 1 / ns;

	for (size_t i = 0; i < metrics->count; i++) {
		const struct oa_metric *metric = &metrics->at[i];
		int64_t sum = 0;

		for (uint32_t term = 0; term < metric->term_count; term++)
			sum += difference(before, after, metric->terms[term]);
		values[i] = (double)sum * metric->scale * (metric->per_clock ? per_clock : per_ns);
	}
}
