/*
 * Decodes a saved OA stream from memory, and prints the processor time that a report took.
 * Under `gpuprof run` it also records every counter, as the sampler does.
 */
#include "../plugins/i915/oa/publisher.h"
#include "../plugins/i915/oa/replay.h"
#include "../plugins/i915/oa/summary.h"

#include <inttypes.h>

#define MOST_BYTES (256 << 20)

static int decode(FILE *file, uint8_t *bytes, struct fault *fault)
{
	const struct gpuprof_recorder *recorder = gpuprof_recorder_attach();
	struct oa_decoder decoder;
	struct oa_publisher publisher;
	struct oa_summary summary = {.decoder = &decoder};
	struct oa_setup setup;

	if (oa_replay_setup(file, &setup, fault) ||
	    oa_decoder_init(&decoder, &setup, recorder ? oa_publish_interval : oa_summary_add,
			    recorder ? (void *)&publisher : &summary, fault))
		return -1;
	if (recorder)
		oa_publisher_init(&publisher, &decoder, recorder, recorder->track(0, "OA"));

	size_t size = fread(bytes, 1, MOST_BYTES, file);
	const int64_t before_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (oa_decoder_feed(&decoder, bytes, size, &size, fault))
		return -1;
	printf("%" PRIu64 " reports in %" PRId64 " ns\n", decoder.reports,
	       clock_read(CLOCK_THREAD_CPUTIME_ID) - before_ns);
	return 0;
}

int main(int argc, char **argv)
{
	FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
	uint8_t *bytes = malloc(MOST_BYTES);
	struct fault fault = {"usage: i915_decode FILE"};
	const bool failed = !file || !bytes || decode(file, bytes, &fault);

	if (failed)
		fprintf(stderr, "%s\n", fault.text);
	if (file)
		fclose(file);
	free(bytes);
	return failed;
}
