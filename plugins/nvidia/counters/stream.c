/* Decodes one card's counter samples, and records them. */
#include "stream.h"

#include "../own_host.h"

#include <errno.h>

#define HARDWARE_BUFFER_SIZE ((size_t)64 << 20)
#define SAMPLES_AT_ONCE 1024

static CUptiResult make_configuration(const struct chip *chip, uint8_t **image, size_t *size,
				      size_t *passes)
{
	PARAMETERS(Profiler_Host_GetConfigImageSize, measure, .pHostObject = chip->metrics);
	CUptiResult result = profiler.cuptiProfilerHostGetConfigImageSize(&measure);

	if (result)
		return result;
	*size = measure.configImageSize;
	*image = calloc(1, *size + 1);

	PARAMETERS(Profiler_Host_GetConfigImage, fill, .pHostObject = chip->metrics,
		   .configImageSize = *size, .pConfigImage = *image);
	PARAMETERS(Profiler_Host_GetNumOfPasses, count, .configImageSize = *size,
		   .pConfigImage = *image);

	result = *image ? profiler.cuptiProfilerHostGetConfigImage(&fill)
			: CUPTI_ERROR_OUT_OF_MEMORY;
	if (!result)
		result = profiler.cuptiProfilerHostGetNumOfPasses(&count);
	*passes = count.numOfPasses;
	return result;
}

static CUptiResult apply(struct stream *stream, const uint8_t *image, size_t size)
{
	PARAMETERS(PmSampling_Enable, enable, .deviceIndex = stream->chip->ordinal);
	CUptiResult result = profiler.cuptiPmSamplingEnable(&enable);

	if (result)
		return result;
	stream->sampler = enable.pPmSamplingObject;

	PARAMETERS(PmSampling_SetConfig, set, .pPmSamplingObject = stream->sampler,
		   .configSize = size, .pConfig = image, .hardwareBufferSize = HARDWARE_BUFFER_SIZE,
		   .samplingInterval = (uint64_t)stream->period_ns,
		   .triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);

	result = profiler.cuptiPmSamplingSetConfig(&set);
	if (!result)
		return result;
	/* Turing and the A100 count the period in cycles, of about 1 ns. Samples have true times.
	 */
	set.triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL;
	return profiler.cuptiPmSamplingSetConfig(&set);
}

static int configure(struct stream *stream, const struct gpuprof_host *host)
{
	size_t size = 0, passes = 0;
	CUptiResult result =
		make_configuration(stream->chip, &stream->configuration, &size, &passes);

	if (!result && passes <= 1)
		result = apply(stream, stream->configuration, size);
	if (!result && passes > 1)
		return host->fail(
			host, E2BIG,
			"%s: %s needs %zu passes for these metrics, and sampling has one; "
			"name fewer",
			host->origin(host, "counters"), stream->chip->card.name, passes);
	return profiler_check(host, stream->chip, result);
}

static CUptiResult clear_image(const struct stream *stream)
{
	PARAMETERS(PmSampling_CounterDataImage_Initialize, clear,
		   .pPmSamplingObject = stream->sampler, .counterDataSize = stream->image_size,
		   .pCounterData = stream->image);

	return profiler.cuptiPmSamplingCounterDataImageInitialize(&clear);
}

static CUptiResult start(struct stream *stream)
{
	PARAMETERS(PmSampling_GetCounterDataSize, measure, .pPmSamplingObject = stream->sampler,
		   .pMetricNames = stream->metrics.names, .numMetrics = stream->metrics.count,
		   .maxSamples = SAMPLES_AT_ONCE);
	PARAMETERS(PmSampling_Start, go, .pPmSamplingObject = stream->sampler);
	CUptiResult result = profiler.cuptiPmSamplingGetCounterDataSize(&measure);

	if (result)
		return result;
	stream->image_size = measure.counterDataSize;
	stream->image = calloc(1, stream->image_size + 1);
	result = stream->image ? clear_image(stream) : CUPTI_ERROR_OUT_OF_MEMORY;
	if (!result)
		result = profiler.cuptiPmSamplingStart(&go);
	stream->running = !result;
	return result;
}

static int set_up(struct stream *stream, const struct gpuprof_host *host)
{
	int status = profiler_open_chip(host, stream->chip);

	if (!status)
		status = metrics_choose(host, stream->chip, &stream->metrics);
	return status ? status : configure(stream, host);
}

/* A metric cannot be taken out of a configuration, so each try starts afresh. */
static int set_up_again(struct stream *stream, const struct gpuprof_host *host, enum thrift thrift)
{
	const struct stream empty = {
		.chip = stream->chip, .period_ns = stream->period_ns, .metrics.thrift = thrift};

	stream_close(stream);
	*stream = empty;
	return set_up(stream, host);
}

int stream_open(struct stream *stream, const struct gpuprof_host *host)
{
	struct own_host own;

	*stream = (struct stream){.chip = stream->chip,
				  .period_ns = host->number(host, "counter_period")};

	int status = set_up(stream, own_host_init(&own, host));

	if (status == -E2BIG && stream->metrics.has_default)
		status = set_up_again(stream, own_host_init(&own, host), THRIFT_NO_RARE_PIPES);
	if (status == -E2BIG && stream->metrics.has_default)
		status = set_up_again(stream, own_host_init(&own, host), THRIFT_TURING);
	if (status)
		return host->fail(host, status, "%s", own_host_failure(&own, status));
	return profiler_check(host, stream->chip, start(stream));
}

void stream_attach(struct stream *stream, const struct gpuprof_recorder *recorder)
{
	const struct card *card = &stream->chip->card;
	const uint32_t device = recorder->device(card->key, card->name);

	stream->recorder = recorder;
	stream->track = recorder->track(device, "counters");
	properties_describe(recorder, device, (int)stream->chip->ordinal);
	for (size_t i = 0; i < stream->metrics.count; i++)
		stream->labels[i] = recorder->counter_label(BACKEND, stream->metrics.shown[i].name,
							    stream->metrics.shown[i].unit);
	if (*stream->metrics.note)
		recorder->warn("%s: of the default hardware counters, %s", card->name,
			       stream->metrics.note);
}

static void write_values(const struct stream *stream, int64_t start_ns, int64_t duration_ns,
			 const double *values)
{
	for (size_t i = 0; i < stream->metrics.count; i++) {
		const double scale = stream->metrics.shown[i].per_second
					     ? (double)NS_PER_S / (double)duration_ns
					     : 1;

		stream->recorder->write(&(struct gpuprof_entry){
			.size = sizeof(struct gpuprof_entry),
			.kind = GPUPROF_COUNTER,
			.flags = GPUPROF_JOINED,
			.label = stream->labels[i],
			.track = stream->track,
			.start_ns = start_ns,
			.duration_ns = duration_ns,
			.value = values[i] * scale,
		});
	}
}

static CUptiResult write_sample(struct stream *stream, size_t index, int64_t offset_ns)
{
	double values[MAX_METRICS];
	PARAMETERS(PmSampling_CounterData_GetSampleInfo, when, .pPmSamplingObject = stream->sampler,
		   .pCounterDataImage = stream->image, .counterDataImageSize = stream->image_size,
		   .sampleIndex = index);
	PARAMETERS(Profiler_Host_EvaluateToGpuValues, evaluate,
		   .pHostObject = stream->chip->metrics, .pCounterDataImage = stream->image,
		   .counterDataImageSize = stream->image_size, .rangeIndex = index,
		   .ppMetricNames = stream->metrics.names, .numMetrics = stream->metrics.count,
		   .pMetricValues = values);
	CUptiResult result = profiler.cuptiPmSamplingCounterDataGetSampleInfo(&when);

	if (!result)
		result = profiler.cuptiProfilerHostEvaluateToGpuValues(&evaluate);
	if (result)
		return result;

	const int64_t start_ns = (int64_t)when.startTimestamp + offset_ns;
	const int64_t end_ns = (int64_t)when.endTimestamp + offset_ns;

	/* The first one reaches back to before the sampling began. */
	if (!stream->samples++)
		return CUPTI_SUCCESS;
	if (start_ns < end_ns && start_ns > 0 && end_ns < clock_ns() + NS_PER_S)
		write_values(stream, start_ns, end_ns - start_ns, values);
	else
		stream->recorder->lose("impossible_time", stream->metrics.count, 0);
	return CUPTI_SUCCESS;
}

static CUptiResult decode_some(struct stream *stream, bool *more)
{
	PARAMETERS(PmSampling_DecodeData, decode, .pPmSamplingObject = stream->sampler,
		   .pCounterDataImage = stream->image, .counterDataImageSize = stream->image_size);
	PARAMETERS(PmSampling_GetCounterDataInfo, info, .pCounterDataImage = stream->image,
		   .counterDataImageSize = stream->image_size);
	CUptiResult result = profiler.cuptiPmSamplingDecodeData(&decode);
	const int64_t offset_ns = clock_ns() - clock_read(CLOCK_REALTIME);

	if (decode.overflow || result == CUPTI_ERROR_OUT_OF_MEMORY) {
		result = CUPTI_SUCCESS;
		stream->recorder->warn("%s: hardware counter samples were lost to a full buffer; "
				       "raise [nvidia] counter_period",
				       stream->chip->card.name);
	}
	if (!result)
		result = profiler.cuptiPmSamplingGetCounterDataInfo(&info);
	for (size_t i = 0; !result && i < info.numCompletedSamples; i++)
		result = write_sample(stream, i, offset_ns);
	*more = decode.decodeStopReason == CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL;
	return result ? result : clear_image(stream);
}

int stream_drain(struct stream *stream, const struct gpuprof_host *host)
{
	const int64_t limit_ns = clock_ns() + NS_PER_S;
	CUptiResult result = CUPTI_SUCCESS;

	/* With a period too short to keep up with, there is always more. */
	for (bool more = true; more && !result && clock_ns() < limit_ns;)
		result = decode_some(stream, &more);
	return profiler_check(host, stream->chip, result);
}

void stream_stop(struct stream *stream)
{
	PARAMETERS(PmSampling_Stop, stop, .pPmSamplingObject = stream->sampler);

	if (stream->running)
		profiler.cuptiPmSamplingStop(&stop);
	stream->running = false;
}

void stream_close(struct stream *stream)
{
	PARAMETERS(PmSampling_Disable, disable, .pPmSamplingObject = stream->sampler);

	stream_stop(stream);
	if (stream->sampler)
		profiler.cuptiPmSamplingDisable(&disable);
	profiler_close_chip(stream->chip);
	/* The analyser misses that set_up_again clears the stream between two calls. */
	// NOLINTBEGIN(clang-analyzer-unix.Malloc)
	free(stream->configuration);
	free(stream->image);
	free(stream->metrics.words);
	// NOLINTEND(clang-analyzer-unix.Malloc)
}
