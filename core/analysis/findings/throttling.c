/* Looks at a device's clock during its longest spell of throttling. */
#include "analysis/findings/throttling.h"

#include "host/tables.h"

#include <gpuprof/vocabulary.h>

/* Matrix products take an H100 to its power cap, where it keeps 80% of its highest clock. */
#define ORDINARY_SHARE 0.7
#define HZ_PER_MHZ 1e6

struct clock {
	const struct gpuprof_device *device;
	double sum_mhz, count;
};

static int take_batch(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct clock *clock = context;

	for (size_t i = 0; i < count; i++) {
		if (records[i]->kind == GPUPROF_COUNTER &&
		    records[i]->track->device == clock->device &&
		    strcmp(records[i]->label->name, GPUPROF_COUNTER_CLOCK) == 0) {
			clock->sum_mhz += records[i]->value;
			clock->count++;
		}
	}
	return 0;
}

bool throttling_is_ordinary(const struct analysis *analysis, const struct device_evidence *device)
{
	const struct example *spell = &device->throttled.example;
	const double highest_hz = (double)device_property(device->device, GPUPROF_DEVICE_CLOCK, 0);
	struct clock clock = {device->device};

	if (highest_hz == 0 || strcmp(spell->label->name, GPUPROF_THROTTLE_POWER) != 0)
		return false;
	pipeline_read(analysis->pipeline, spell->start_ns, spell->end_ns + 1, take_batch, &clock);
	return clock.count > 0 &&
	       clock.sum_mhz / clock.count * HZ_PER_MHZ >= ORDINARY_SHARE * highest_hz;
}
