/* Advances the modelled OA counters. */
#include "counters.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void counters_read_script(struct counters *counters)
{
	char path[PATH_MAX], line[256];
	FILE *file = fopen(model_path(path, "/load"), "re");

	counters->phase_count = 0;
	while (counters->phase_count < MAX_PHASES && fgets(line, sizeof(line), file)) {
		struct phase *phase = &counters->phases[counters->phase_count++];
		double *const fields[] = {&phase->from_ns, &phase->busy,      &phase->active,
					  &phase->stall,   &phase->occupancy, &phase->mhz};
		char *at = line;

		for (size_t i = 0; i < LENGTH(fields); i++)
			*fields[i] = strtod(at, &at);
	}
	fclose(file);
}

/* For each clock. A counter with no meaning here has a rate that tells which it is. */
static double own_rate(int counter)
{
	return (counter + 1) / 100.0;
}

static double flex_rate(const struct counters *counters, const struct phase *phase, int counter)
{
	const uint32_t selector =
		counters->config.flex[(counter - 7) / 2] >> (counter % 2 ? 0 : 12) & 0xfff;
	const uint32_t filter = selector >> 8;
	double part = filter == 0;

	/* Gen12 splits an event over four filters. The model makes them unequal. */
	if (counters->version == 1200)
		part = filter >= 7 && filter <= 10 ? (filter - 6) / 10.0 : 0;
	part *= (double)counters->eus / 100;
	switch (selector & 0xff) {
	case 4:
		return part * phase->active;
	case 5:
		return part * phase->stall;
	case 8:
		return part * phase->occupancy * (double)counters->threads / 8;
	default:
		return own_rate(counter);
	}
}

static double rate(const struct counters *counters, const struct phase *phase, int counter)
{
	if (counter == CLOCKS)
		return 1;
	if (counters->version > 750 && counter == 0)
		return phase->busy / 100;
	if (counters->version > 750)
		return counter >= 7 && counter <= 20 ? flex_rate(counters, phase, counter)
						     : own_rate(counter);
	if (counter == C0 + counters->haswell_clock)
		return counters->config.mux_count > 0;
	if (counter <= 1)
		return (double)counters->eus * (counter ? phase->stall : phase->active) / 100;
	return counter == 41 ? phase->busy / 100 : own_rate(counter);
}

static void run_for(struct counters *counters, const struct phase *phase, double ns)
{
	for (int i = 0; i < COUNTERS; i++)
		counters->values[i] += rate(counters, phase, i) * phase->mhz / 1000 * ns;
}

void counters_start(struct counters *counters, const struct settings *gpu,
		    const struct config *config, double now_ns, double wrap_ns)
{
	*counters = (struct counters){
		.version = setting(gpu, "version", 0),
		.eus = setting(gpu, "eus", 0) / (config->halved ? 2 : 1),
		.threads = setting(gpu, "threads", 7),
		.haswell_clock = setting(gpu, "haswell_clock", 2),
		.config = *config,
		.at_ns = now_ns,
	};
	counters_read_script(counters);
	run_for(counters, &counters->phases[0], -wrap_ns);
}

void counters_advance(struct counters *counters, double to_ns)
{
	for (size_t i = 0; i < counters->phase_count; i++) {
		const double end_ns = i + 1 < counters->phase_count
					      ? fmin(to_ns, counters->phases[i + 1].from_ns)
					      : to_ns;

		if (end_ns > counters->at_ns) {
			run_for(counters, &counters->phases[i], end_ns - counters->at_ns);
			counters->at_ns = end_ns;
		}
	}
}

static void put(struct counters *counters, uint8_t *report, int counter, int word, bool wide)
{
	const int bits = wide ? 40 : 32;
	const uint64_t value =
		(uint64_t)(int64_t)floor(counters->values[counter]) & ((UINT64_C(1) << bits) - 1);

	if (value < counters->shown[counter])
		journal("wrap %d bits=%d", counter, bits);
	counters->shown[counter] = value;
	memcpy(report + sizeof(uint32_t) * (size_t)word, &value, sizeof(uint32_t));
	if (wide)
		report[160 + counter] = (uint8_t)(value >> 32);
}

void counters_report(struct counters *counters, uint8_t report[256])
{
	const bool dg2 = counters->version >= 1255;

	for (int i = 0; i < 16; i++)
		put(counters, report, B0 + i, 48 + i, false);
	if (counters->version == 750) {
		for (int i = 0; i < 45; i++)
			put(counters, report, i, 3 + i, false);
		return;
	}
	put(counters, report, CLOCKS, 3, false);
	for (int i = 0; i < 36; i++)
		put(counters, report, i, 4 + i,
		    dg2 ? (i >= 4 && i <= 23) || (i >= 28 && i <= 31) : i <= 31);
	if (dg2) {
		put(counters, report, 36, 40, false);
		put(counters, report, 37, 46, false);
	}
}
