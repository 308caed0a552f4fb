/* A saved OA stream. */
#include "../../plugins/i915/oa/replay.h"
#include "fuzz.h"

#include <assert.h>
#include <math.h>

static void check(void *decoder, int64_t start_ns, int64_t end_ns, const double *values)
{
	assert(end_ns > start_ns);
	for (size_t i = 0; i < ((const struct oa_decoder *)decoder)->metrics.count; i++)
		assert(isnan(values[i]) || (values[i] >= 0 && isfinite(values[i])));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;
	struct oa_decoder decoder;
	struct oa_setup setup;
	struct fault fault = {""};

	if (!file)
		return 0;

	const bool whole = oa_replay_setup(file, &setup, &fault) == 0 &&
			   oa_decoder_init(&decoder, &setup, check, &decoder, &fault) == 0 &&
			   oa_metrics_add(&decoder.metrics, decoder.platform->layout, "A31 A35 C7",
					  "", &fault) == 0 &&
			   oa_replay(file, &decoder, &fault) == 0;

	assert(whole == !*fault.text);
	fclose(file);
	return 0;
}
