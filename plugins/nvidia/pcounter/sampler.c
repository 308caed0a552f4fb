/* The sampling loop of PCOUNTER's signals. */
#include "sampler.h"
#include "guest/clock.h"

#include "../source.h"
#include "names.h"
#include "unit.h"

#include <errno.h>
#include <gpuprof/recorder.h>
#include <math.h>
#include <string.h>
#include <time.h>

#define MIN_PERIOD_NS 100000

/* The signals of a domain take turns at its four counters. */
struct domain {
	uint8_t numbers[SIGNALS];
	uint32_t count, turn; /* numbers[turn] is in the first slot */
	bool warned_of_no_data, warned_of_saturation, warned_of_disturbance;
};

struct sampler {
	struct board board;
	struct names chosen;
	struct domain domains[MAX_DOMAINS];
	uint32_t used;

	struct unit unit;
	struct reading readings[MAX_DOMAINS];
	const struct gpuprof_recorder *recorder;
	uint32_t track;
	int64_t start_ns, end_ns;
};

static int choose(struct sampler *sampler, const struct gpuprof_host *host)
{
	struct names known = {.host = host, .chipset = sampler->board.chipset};

	sampler->chosen = known;

	int status = names_load(&known);

	if (!status)
		status =
			names_choose(&sampler->chosen, &known, host->text(host, "pcounter_signals"),
				     host->origin(host, "pcounter_signals"));
	names_free(&known);

	/* Two names for one signal share its counter. */
	for (size_t i = 0; i < sampler->chosen.count; i++) {
		const struct signal *signal = &sampler->chosen.at[i];
		struct domain *domain = &sampler->domains[signal->domain];

		if (!memchr(domain->numbers, signal->number, domain->count))
			domain->numbers[domain->count++] = signal->number;
		sampler->used |= 1U << signal->domain;
	}
	return status;
}

static uint32_t slots_in_use(const struct domain *domain)
{
	return domain->count - domain->turn < SLOTS ? domain->count - domain->turn : SLOTS;
}

static void emit(const struct sampler *sampler, const char *name, const char *unit, double value,
		 bool estimate, bool saturated)
{
	const struct gpuprof_recorder *recorder = sampler->recorder;
	const struct gpuprof_entry_attribute mark = {recorder->text("saturated"),
						     GPUPROF_ATTRIBUTE_UINT, 1};

	recorder->write(&(struct gpuprof_entry){
		.size = sizeof(struct gpuprof_entry),
		.kind = GPUPROF_COUNTER,
		.flags = estimate || saturated ? GPUPROF_ESTIMATE : 0,
		.label = recorder->counter_label(BACKEND, name, unit),
		.track = sampler->track,
		.start_ns = sampler->start_ns,
		.duration_ns = sampler->end_ns - sampler->start_ns,
		.value = value,
		.attribute_count = saturated,
		.attributes = &mark,
	});
}

static bool has_data(const struct reading *reading)
{
	return reading->cycles && !reading->missed;
}

/* NULL if it was not the signal's turn. */
static const uint64_t *count_of(const struct sampler *sampler, const struct signal *signal)
{
	const struct domain *domain = &sampler->domains[signal->domain];
	const uint8_t *first = domain->numbers + domain->turn;
	const uint8_t *slot = memchr(first, signal->number, slots_in_use(domain));

	return slot ? &sampler->readings[signal->domain].counts[slot - first] : NULL;
}

static bool is_estimate(const struct sampler *sampler, const struct signal *signal)
{
	return sampler->domains[signal->domain].count > SLOTS ||
	       sampler->readings[signal->domain].disturbed;
}

static void emit_percentage(const struct sampler *sampler, const struct signal *signal)
{
	const struct reading *reading = &sampler->readings[signal->domain];
	const uint64_t *count = count_of(sampler, signal);
	/* No count outruns its clock, so the cycles saturate first. */
	const bool saturated = reading->cycles >= UINT32_MAX;
	const bool known = has_data(reading) && !saturated;

	if (count)
		emit(sampler, signal->name, "%",
		     known ? (double)(100 * *count) / (double)reading->cycles : NAN,
		     is_estimate(sampler, signal), saturated);
}

static void emit_count(const struct sampler *sampler, const struct signal *signal)
{
	const struct reading *reading = &sampler->readings[signal->domain];
	const uint64_t *count = count_of(sampler, signal);
	char name[NAME_SIZE + 8];

	snprintf(name, sizeof(name), "%s count", signal->name);
	if (count)
		emit(sampler, name, "cycles", has_data(reading) ? (double)*count : NAN,
		     is_estimate(sampler, signal), *count >= UINT32_MAX);
}

static void warn_once(const struct sampler *sampler, uint32_t domain, bool *warned,
		      const char *text)
{
	if (!*warned)
		sampler->recorder->warn("pcounter: domain %u %s", domain, text);
	*warned = true;
}

static void emit_domain(struct sampler *sampler, uint32_t index)
{
	struct domain *domain = &sampler->domains[index];
	const struct reading *reading = &sampler->readings[index];
	const bool saturated = reading->cycles >= UINT32_MAX;
	char name[32];

	snprintf(name, sizeof(name), "domain %u cycles", index);
	emit(sampler, name, "cycles", has_data(reading) ? (double)reading->cycles : NAN,
	     reading->disturbed, saturated);
	if (!has_data(reading))
		warn_once(sampler, index, &domain->warned_of_no_data,
			  reading->missed
				  ? "has samples with no data: the card was reset, or is "
				    "older than G84 and had its graphics engine off"
				  : "has samples with no data: its clock counted no cycles");
	else if (reading->disturbed)
		warn_once(sampler, index, &domain->warned_of_disturbance,
			  "has estimates: something else swapped its counters, or held a swap up");
	if (saturated)
		warn_once(sampler, index, &domain->warned_of_saturation,
			  "saturated: those samples have no percentages, and their counts are "
			  "lower bounds; shorten pcounter_period");
}

/* Programs the domains in `which`, and starts their period anew. The others lose nothing. */
static int start(struct sampler *sampler, uint32_t which)
{
	for (uint32_t i = 0; i < MAX_DOMAINS; i++) {
		const struct domain *domain = &sampler->domains[i];

		if (which >> i & 1)
			unit_program(&sampler->unit, i, domain->numbers + domain->turn,
				     slots_in_use(domain));
	}

	const int status = unit_swap(&sampler->unit, sampler->readings);

	for (uint32_t i = 0; i < MAX_DOMAINS; i++) {
		if (which >> i & 1)
			sampler->readings[i] =
				(struct reading){.disturbed = sampler->readings[i].missed};
	}
	return status;
}

static int take_sample(struct sampler *sampler)
{
	uint32_t changing = 0;

	sampler->start_ns = sampler->end_ns;
	sampler->end_ns = clock_ns();

	const int status = unit_swap(&sampler->unit, sampler->readings);

	if (status)
		return status;
	/* Percentages come first, since a short report shows only the first counters. */
	for (size_t i = 0; i < sampler->chosen.count; i++)
		emit_percentage(sampler, &sampler->chosen.at[i]);
	for (size_t i = 0; i < sampler->chosen.count; i++)
		emit_count(sampler, &sampler->chosen.at[i]);
	for (uint32_t i = 0; i < MAX_DOMAINS; i++) {
		struct domain *domain = &sampler->domains[i];

		if (!domain->count)
			continue;
		emit_domain(sampler, i);
		if (domain->count > SLOTS || sampler->readings[i].missed)
			changing |= 1U << i;
		domain->turn = domain->turn + SLOTS < domain->count ? domain->turn + SLOTS : 0;
	}
	memset(sampler->readings, 0, sizeof(sampler->readings));
	return changing ? start(sampler, changing) : 0;
}

static int sample(struct sampler *sampler, const struct gpuprof_sampling *sampling,
		  int64_t period_ns)
{
	const struct gpuprof_recorder *recorder = sampler->recorder = sampling->recorder;
	char name[64];

	snprintf(name, sizeof(name), "NVIDIA %s", sampler->board.chipset->name);
	sampler->track =
		recorder->track(recorder->device(sampler->board.address, name), "pcounter");

	int status = start(sampler, sampler->used);

	sampler->end_ns = clock_ns();
	for (bool more = true; more && !status;) {
		more = sampling->wait(sampling, period_ns);
		status = take_sample(sampler);
	}
	return status;
}

/* Without `sampling`, it stops short of the first write. */
int pcounter_sample(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling)
{
	const int64_t period_ns = host->number(host, "pcounter_period");
	struct sampler sampler = {0};

	if (period_ns < MIN_PERIOD_NS)
		return host->fail(host, EINVAL, "%s: pcounter_period must be at least 100us",
				  host->origin(host, "pcounter_period"));

	int status = board_open(&sampler.board, host, host->text(host, "pcounter"));

	if (status)
		return status;
	status = choose(&sampler, host);
	status = status ? status : unit_claim(&sampler.unit, &sampler.board, sampler.used);
	if (!status && sampling) {
		unit_open(&sampler.unit);
		status = sample(&sampler, sampling, period_ns);
		unit_close(&sampler.unit);
	}
	names_free(&sampler.chosen);
	board_close(&sampler.board);
	return status;
}

int pcounter_check(const struct gpuprof_host *host)
{
	return pcounter_sample(host, NULL);
}
