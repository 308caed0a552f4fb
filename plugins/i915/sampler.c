/* The sampler: fdinfo always, the PMU of a device that is in use, and OA on request. */
#include "backend.h"
#include "load.h"
#include "oa/publisher.h"
#include "oa/stream.h"
#include "pmu.h"
#include "tree.h"

#include <string.h>

#define FDINFO_SIZE 8192
#define SHORTEST_INTERVAL_NS NS_PER_MS

struct watch {
	struct load load;
	struct pmu pmu;
	bool pmu_tried;
};

struct sampler {
	const struct gpuprof_host *host;
	const struct gpuprof_recorder *recorder;
	struct devices devices;
	struct tree tree;
	VEC(struct watch) watches;
	const struct device *oa_device; /* NULL while there is no stream */
	struct oa_stream stream;
	struct oa_publisher publisher;
};

static void read_client(struct sampler *sampler, const struct descriptor *descriptor)
{
	char text[FDINFO_SIZE];
	struct fdinfo info;

	read_text(text, sizeof(text), "/proc/%d/fdinfo/%d", descriptor->pid, descriptor->fd);

	const int64_t read_ns = clock_ns();

	if (!fdinfo_parse(&info, text))
		return;
	for (size_t i = 0; i < sampler->watches.count; i++) {
		struct load *load = &sampler->watches.at[i].load;

		if (strcmp(load->device->address, info.address) == 0)
			load_take(load, &info, read_ns);
	}
}

/* The PMU counts every program's work, which is noise unless this one uses the device. */
static bool wants_pmu(const struct sampler *sampler, const struct watch *watch)
{
	const int64_t choice = sampler->host->number(sampler->host, "pmu");

	if (watch->pmu_tried || choice == PMU_NO || !device_is_i915(watch->load.device))
		return false;
	return choice == PMU_YES || watch->load.used;
}

static void sample_pmu(const struct sampler *sampler, struct watch *watch)
{
	const struct device *device = watch->load.device;
	struct fault fault;
	int status = 0;

	if (watch->pmu.count) {
		status = pmu_sample(&watch->pmu, device, sampler->recorder, &fault);
	} else if (wants_pmu(sampler, watch)) {
		watch->pmu_tried = true;
		status = pmu_open(&watch->pmu, device, device != sampler->oa_device, &fault);
	}
	if (status)
		sampler->recorder->warn(
			"%s. Frequency, RC6 and interrupts are left out; [i915] pmu "
			"= no hides this",
			fault.text);
}

static void sample_slow_sources(struct sampler *sampler)
{
	tree_refresh(&sampler->tree);
	for (size_t i = 0; i < sampler->tree.descriptors.count; i++)
		read_client(sampler, &sampler->tree.descriptors.at[i]);
	for (size_t i = 0; i < sampler->watches.count; i++) {
		load_write(&sampler->watches.at[i].load, clock_ns());
		sample_pmu(sampler, &sampler->watches.at[i]);
	}
}

static int start_oa(struct sampler *sampler, struct fault *fault)
{
	const struct gpuprof_host *host = sampler->host;
	const struct device *device = devices_first(&sampler->devices);
	const int status = oa_stream_open(&sampler->stream, host, device, host->text(host, "raw"),
					  oa_publish_interval, &sampler->publisher, fault);

	if (status)
		return status;
	sampler->oa_device = device;
	oa_publisher_init(&sampler->publisher, &sampler->stream.decoder, sampler->recorder,
			  device_track(device, sampler->recorder, "OA"));
	for (size_t i = 0; i < sampler->watches.count; i++) {
		const struct device *other = sampler->watches.at[i].load.device;

		if (other != device && device_is_i915(other))
			sampler->recorder->warn("OA counters are those of %s; for %s, set [i915] "
						"device = %s",
						device->name, other->name, other->address);
	}
	return 0;
}

static void sample_oa(struct sampler *sampler, bool is_last)
{
	struct oa_stream *stream = &sampler->stream;
	struct fault fault;

	if (!sampler->oa_device)
		return;

	const int status =
		is_last ? oa_stream_finish(stream, &fault) : oa_stream_read(stream, &fault);

	oa_publish_losses(&sampler->publisher);
	if (*stream->raw_fault.text)
		sampler->recorder->warn("%s", stream->raw_fault.text);
	*stream->raw_fault.text = '\0';
	if (status)
		sampler->recorder->warn("the OA counters end early: %s", fault.text);
	else if (is_last && !stream->decoder.reports)
		sampler->recorder->warn(
			"the OA stream of %s gave no report; try `gpuprof i915 selftest`",
			sampler->oa_device->name);
	if (status || is_last) {
		oa_stream_close(stream);
		sampler->oa_device = NULL;
	}
}

static void warn_of_gaps(const struct sampler *sampler)
{
	if (sampler->tree.denied)
		sampler->recorder->warn(
			"the engine load and memory of process %d are left out: only "
			"its own user may see its descriptors",
			sampler->tree.root);
	for (size_t i = 0; i < sampler->watches.count; i++) {
		const struct load *load = &sampler->watches.at[i].load;

		if (load->untimed)
			sampler->recorder->warn("the engine load of the program is left out: this "
						"kernel gives no engine times for %s",
						load->device->name);
	}
}

static void run(struct sampler *sampler, const struct gpuprof_sampling *sampling)
{
	const int64_t wanted_ns = sampler->host->number(sampler->host, "interval");
	const int64_t interval_ns = MAX(wanted_ns, SHORTEST_INTERVAL_NS);
	int64_t wait_ns = interval_ns, sampled_ns = clock_ns();

	sample_slow_sources(sampler);
	if (sampler->oa_device)
		wait_ns = MIN(wait_ns, oa_stream_patience_ns(&sampler->stream));
	while (sampling->wait(sampling, wait_ns)) {
		sample_oa(sampler, false);
		if (clock_ns() - sampled_ns >= interval_ns) {
			sampled_ns = clock_ns();
			sample_slow_sources(sampler);
		}
	}
	sample_slow_sources(sampler);
	sample_oa(sampler, true);
	warn_of_gaps(sampler);
}

static int set_up(struct sampler *sampler, struct fault *fault)
{
	const struct gpuprof_host *host = sampler->host;
	const bool oa = host->number(host, "oa");
	struct devices *devices = &sampler->devices;

	devices_find(devices);

	const int status = devices_choose(devices, host, fault);

	if (status)
		return status;
	for (const struct device *device = devices->at; device < devices->at + devices->count;
	     device++) {
		if (!device->chosen)
			continue;

		struct load *load = &vec_add(&sampler->watches)->load;

		load->device = device;
		load->recorder = sampler->recorder;
		/* One that was asked for is of interest, whatever the program does. */
		load->used = !sampler->tree.root || host->text(host, "device") ||
			     (oa && device == devices_first(devices));
	}
	return oa ? start_oa(sampler, fault) : 0;
}

int sample(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling)
{
	struct sampler sampler = {
		.host = host, .recorder = sampling->recorder, .tree.root = sampling->pid};
	struct fault fault;
	const int status = set_up(&sampler, &fault);

	if (!status)
		run(&sampler, sampling);
	for (size_t i = 0; i < sampler.watches.count; i++) {
		load_free(&sampler.watches.at[i].load);
		pmu_close(&sampler.watches.at[i].pmu);
	}
	vec_free(&sampler.watches);
	tree_free(&sampler.tree);
	return status ? host->fail(host, -status, "%s", fault.text) : 0;
}
