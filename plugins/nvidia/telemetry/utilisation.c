/* Reads the driver's log of utilisation, and gives each entry its interval. */
#include "utilisation.h"

#include <math.h>

#define MOST_ENTRIES 256

static int read_log(const struct utilisation *utilisation, struct nvml_entry entries[MOST_ENTRIES],
		    uint32_t *count)
{
	uint32_t type = 0;

	*count = MOST_ENTRIES;
	return utilisation->nvml->log(utilisation->handle, utilisation->log, utilisation->seen_us,
				      &type, count, entries);
}

bool utilisation_start(struct utilisation *utilisation)
{
	struct nvml_entry entries[MOST_ENTRIES];
	uint32_t count = 0;

	utilisation->seen_us = (uint64_t)clock_read(CLOCK_REALTIME) / 1000;
	utilisation->covered_until_ns = clock_ns();

	const int status = read_log(utilisation, entries, &count);

	return !status || status == NVML_NOT_FOUND;
}

static void write_mean(struct utilisation *utilisation, const struct gpuprof_recorder *recorder,
		       int64_t end_ns, double percent)
{
	recorder->write(&(struct gpuprof_entry){
		.size = sizeof(struct gpuprof_entry),
		.kind = GPUPROF_COUNTER,
		.label = utilisation->label,
		.track = utilisation->track,
		.start_ns = utilisation->covered_until_ns,
		.duration_ns = end_ns - utilisation->covered_until_ns,
		.value = percent,
	});
	utilisation->covered_until_ns = end_ns;
	utilisation->written = true;
}

void utilisation_write(struct utilisation *utilisation, const struct gpuprof_recorder *recorder,
		       bool last)
{
	struct nvml_entry entries[MOST_ENTRIES];
	uint32_t count = 0;
	const int status = read_log(utilisation, entries, &count);
	const int64_t now_ns = clock_ns(), offset_ns = now_ns - clock_read(CLOCK_REALTIME);

	for (uint32_t i = 0; !status && i < MIN(count, MOST_ENTRIES); i++) {
		const int64_t end_ns = MIN((int64_t)entries[i].time_us * 1000 + offset_ns, now_ns);

		if (entries[i].time_us <= utilisation->seen_us)
			continue;
		utilisation->seen_us = entries[i].time_us;
		if (end_ns > utilisation->covered_until_ns)
			write_mean(utilisation, recorder, end_ns, entries[i].value);
	}
	if (last && !utilisation->written)
		write_mean(utilisation, recorder, utilisation->covered_until_ns, NAN);
}
