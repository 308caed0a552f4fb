/* Opens, reads and closes a live OA stream. */
#include "stream.h"

#include "kernel.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#define KERNEL_BUFFER_SIZE (16 << 20)
#define BATCH_SIZE (256 << 10)
/* The kernel looks for new reports every 5 ms, and a read gives only those that it has seen. */
#define KERNEL_LAG_NS (6 * NS_PER_MS)
#define LONGEST_FINISH_NS (100 * NS_PER_MS)

int oa_stream_check(const struct gpuprof_host *host, const struct device *device,
		    struct fault *fault)
{
	struct oa_config config;
	struct oa_metrics metrics = {.count = 0};
	const int status = oa_config_read(&config, NULL, host, fault);

	if (status || !device->platform)
		return status;
	return oa_metrics_add(&metrics, device->platform->layout, host->text(host, "counters"),
			      host->origin(host, "counters"), fault);
}

/* The period is a power of two of ticks: the nearest to what is wanted. */
static int choose_period(struct oa_stream *stream, const struct gpuprof_host *host,
			 struct fault *fault)
{
	const struct node *node = &stream->node;
	const double wanted_ns = (double)host->number(host, "period");
	const double longest_ns = (double)oa_longest_gap_ns(node->device->platform, node->eus) / 2;
	double period_ns = 2e9 / node->oa_hz;

	if (wanted_ns > longest_ns)
		return FAULT(fault, ERANGE,
			     "%s: the counters of %s could wrap unseen in that period; take %.0fms "
			     "or less",
			     host->origin(host, "period"), node->device->name,
			     floor(longest_ns / 1e6));
	while (period_ns * M_SQRT2 < wanted_ns) {
		period_ns *= 2;
		stream->setup.exponent++;
	}
	stream->period_ns = (int64_t)period_ns + 1;
	return 0;
}

static int describe(struct oa_stream *stream, const struct oa_config *config,
		    const struct gpuprof_host *host, struct fault *fault)
{
	const struct node *node = &stream->node;
	struct oa_setup *setup = &stream->setup;

	if (!node->eus || !node->oa_hz)
		return FAULT(
			fault, ENOTSUP, "the kernel does not give the %s of %s; try a newer one",
			node->eus ? "timestamp frequency" : "number of EUs", node->device->name);
	*setup = (struct oa_setup){
		.header = {OA_RECORD_SETUP, 0, sizeof(*setup)},
		.magic = OA_MAGIC,
		.chip = node->device->chip,
		.eus = node->eus,
		.oa_hz = node->oa_hz,
		.engine_hz = node->engine_hz,
	};
	for (uint32_t i = 0; i < config->counts[OA_FLEX]; i++) {
		const struct oa_register *flex = &config->lists[OA_FLEX][i];

		setup->flex[oa_flex_index(flex->address)] = flex->value;
	}
	snprintf(setup->clock_counter, sizeof(setup->clock_counter), "%s",
		 host->text(host, "clock_counter"));
	return choose_period(stream, host, fault);
}

static int start(struct oa_stream *stream, const struct gpuprof_host *host, oa_interval_fn each,
		 void *context, struct fault *fault)
{
	const struct platform *platform = stream->node.device->platform;
	struct oa_config config;
	int status = oa_check_device(&stream->node, fault);

	if (!status)
		status = oa_config_read(&config, platform->set, host, fault);
	if (!status)
		status = describe(stream, &config, host, fault);
	if (!status)
		status = oa_decoder_init(&stream->decoder, &stream->setup, each, context, fault);
	if (!status)
		status = oa_metrics_add(&stream->decoder.metrics, platform->layout,
					host->text(host, "counters"),
					host->origin(host, "counters"), fault);
	return status ? status
		      : oa_open(&stream->node, &config, (int)stream->setup.exponent, fault);
}

static void save(struct oa_stream *stream, const void *bytes, size_t size)
{
	if (!stream->raw || (fwrite(bytes, size, 1, stream->raw) == 1 && fflush(stream->raw) == 0))
		return;
	fault_describe(&stream->raw_fault, "the raw OA stream is saved only in part: %s",
		       strerror(errno));
	fclose(stream->raw);
	stream->raw = NULL;
}

static int take(struct oa_stream *stream, const void *bytes, size_t size, struct fault *fault)
{
	size_t used = 0;

	save(stream, bytes, size);

	const int status = oa_decoder_feed(&stream->decoder, bytes, size, &used, fault);

	if (!status && used < size)
		return FAULT(fault, EBADMSG,
			     "the kernel gave part of an OA record; please report this");
	return status;
}

static int take_clocks(struct oa_stream *stream, struct fault *fault)
{
	struct oa_clock clock;
	const int status = oa_read_clocks(&stream->node, &clock, fault);

	return status ? status : take(stream, &clock, sizeof(clock), fault);
}

static int start_saving(struct oa_stream *stream, const char *path, struct fault *fault)
{
	stream->raw = fopen(path, "we");
	if (!stream->raw)
		return FAULT(fault, errno, "cannot save the raw OA stream in %s: %s", path,
			     strerror(errno));
	save(stream, &stream->setup, sizeof(stream->setup));
	return 0;
}

int oa_stream_open(struct oa_stream *stream, const struct gpuprof_host *host,
		   const struct device *device, const char *raw_path, oa_interval_fn each,
		   void *context, struct fault *fault)
{
	*stream = (struct oa_stream){.fd = -1};

	int status = node_open(&stream->node, device, fault);

	if (status)
		return status;
	stream->fd = start(stream, host, each, context, fault);
	status = MIN(stream->fd, 0);
	if (!status && raw_path)
		status = start_saving(stream, raw_path, fault);
	if (!status)
		status = take_clocks(stream, fault);
	if (status)
		oa_stream_close(stream);
	return status;
}

int64_t oa_stream_patience_ns(const struct oa_stream *stream)
{
	return stream->period_ns * (KERNEL_BUFFER_SIZE / OA_REPORT_SIZE / 8);
}

/* It does not chase what comes later: a starved sampler would never catch up. */
static int read_until(struct oa_stream *stream, int64_t until_ns, struct fault *fault)
{
	static uint8_t batch[BATCH_SIZE];
	int status = 0;

	do {
		const ssize_t got = oa_read(&stream->node, stream->fd, batch, sizeof(batch), fault);

		if (got <= 0)
			return (int)got;
		status = take_clocks(stream, fault);
		if (!status)
			status = take(stream, batch, (size_t)got, fault);
	} while (!status && stream->decoder.base_ns < until_ns);
	return status;
}

int oa_stream_read(struct oa_stream *stream, struct fault *fault)
{
	return read_until(stream, clock_ns(), fault);
}

static int await_next_report(struct oa_stream *stream, struct fault *fault)
{
	const int64_t end_ns = clock_ns();

	clock_sleep(MIN(stream->period_ns, LONGEST_FINISH_NS) + KERNEL_LAG_NS);
	return read_until(stream, end_ns, fault);
}

/* A buffer that was full is empty, and only a later report tells how much it lost. */
int oa_stream_finish(struct oa_stream *stream, struct fault *fault)
{
	const int status = await_next_report(stream, fault);

	return !status && stream->decoder.restarted ? await_next_report(stream, fault) : status;
}

void oa_stream_close(struct oa_stream *stream)
{
	if (stream->raw)
		fclose(stream->raw);
	if (stream->fd >= 0)
		close(stream->fd);
	node_close(&stream->node);
}
