/* What NVML says of each card, as counters, and its throttling as spans. */
#include "../sources.h"
#include "utilisation.h"

#include <errno.h>
#include <gpuprof/recorder.h>
#include <gpuprof/vocabulary.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>

#define SLOW_PERIOD_NS (500 * NS_PER_MS)
/* A long throttling is written in pieces, so that a report of a run in progress has it. */
#define THROTTLE_PIECE_NS (5 * NS_PER_S)

enum gauge {
	UTILISATION,
	MEMORY_UTILISATION,
	MEMORY_USED,
	POWER,
	SM_CLOCK,
	MEMORY_CLOCK,
	TEMPERATURE,
	GAUGES,
};

static const char *const gauge_names[GAUGES][2] = {
	[UTILISATION] = {"gpu_utilisation", "%"},
	[MEMORY_UTILISATION] = {"memory_utilisation", "%"},
	[MEMORY_USED] = {"memory_used", "B"},
	[POWER] = {"power", "W"},
	[SM_CLOCK] = {GPUPROF_COUNTER_CLOCK, "MHz"},
	[MEMORY_CLOCK] = {"memory_clock", "MHz"},
	[TEMPERATURE] = {"temperature", "C"},
};

/* An idle card and clocks that its owner chose are reasons too, but cost the program nothing. */
static const struct {
	uint64_t bit;
	const char *name;
} reasons[] = {
	{0x04, GPUPROF_THROTTLE_POWER}, {0x08, "hardware slowdown"},	     {0x10, "sync boost"},
	{0x20, "thermal cap"},		{0x40, "hardware thermal slowdown"}, {0x80, "power brake"},
};

struct watched {
	nvml_device handle;
	uint32_t track, throttle_track;
	bool lacks[GAUGES];
	int64_t throttled_since_ns[LENGTH(reasons)];
	struct utilisation logs[MEMORY_UTILISATION + 1]; /* by gauge */
	bool has_logs, has_energy;
	uint64_t first_millijoules;
};

struct telemetry {
	const struct gpuprof_sampling *sampling;
	/* It writes during a pause too, since a total needs its samples at both ends of the run. */
	const struct gpuprof_recorder *energy_recorder;
	struct nvml nvml;
	struct watched cards[MAX_CARDS];
	size_t count;
	uint32_t labels[GAUGES], energy_label;
};

static void write_counter(const struct gpuprof_recorder *recorder, const struct watched *card,
			  uint32_t label, int64_t time_ns, double value)
{
	recorder->write(&(struct gpuprof_entry){
		.size = sizeof(struct gpuprof_entry),
		.kind = GPUPROF_COUNTER,
		.label = label,
		.track = card->track,
		.start_ns = time_ns,
		.value = value,
	});
}

/* Since Ampere the plain query gives the mean of the last second. Older cards have only that one.
 */
static double read_power(const struct nvml *nvml, nvml_device handle)
{
	struct nvml_field field = {.id = NVML_FIELD_INSTANT_POWER};
	uint32_t milliwatts = 0;

	if (!nvml->fields(handle, 1, &field) && !field.status)
		return field.value / 1e3;
	return nvml->power(handle, &milliwatts) ? NAN : milliwatts / 1e3;
}

static void read_gauges(const struct nvml *nvml, const struct watched *card, double values[GAUGES])
{
	nvml_device handle = card->handle;
	struct nvml_utilisation busy = {0};
	struct nvml_memory memory = {0};
	uint32_t number = 0;
	const bool has_busy = !card->has_logs && !nvml->utilisation(handle, &busy);

	values[UTILISATION] = has_busy ? (double)busy.gpu : NAN;
	values[MEMORY_UTILISATION] = has_busy ? (double)busy.memory : NAN;
	values[MEMORY_USED] = nvml->memory(handle, &memory) ? NAN : (double)memory.used;
	values[POWER] = read_power(nvml, handle);
	values[SM_CLOCK] = nvml->clock(handle, NVML_CLOCK_SM, &number) ? NAN : (double)number;
	values[MEMORY_CLOCK] =
		nvml->clock(handle, NVML_CLOCK_MEMORY, &number) ? NAN : (double)number;
	values[TEMPERATURE] =
		nvml->temperature(handle, NVML_SENSOR_DIE, &number) ? NAN : (double)number;
}

static void follow_throttling(const struct telemetry *telemetry, struct watched *card,
			      uint64_t active, int64_t time_ns)
{
	const struct gpuprof_recorder *recorder = telemetry->sampling->recorder;

	for (size_t i = 0; i < LENGTH(reasons); i++) {
		int64_t *since_ns = &card->throttled_since_ns[i];
		const bool on = active & reasons[i].bit;

		if (*since_ns && (!on || time_ns - *since_ns > THROTTLE_PIECE_NS)) {
			recorder->write(&(struct gpuprof_entry){
				.size = sizeof(struct gpuprof_entry),
				.kind = GPUPROF_SPAN,
				.flags = GPUPROF_STATE,
				.label = recorder->label(BACKEND, GPUPROF_CATEGORY_THROTTLE,
							 reasons[i].name),
				.track = card->throttle_track,
				.start_ns = *since_ns,
				.duration_ns = time_ns - *since_ns,
			});
			*since_ns = 0;
		}
		if (on && !*since_ns)
			*since_ns = time_ns;
	}
}

/* What a card lacks gets one sample with no value, which reports show as n/a. */
static void sample_card(const struct telemetry *telemetry, struct watched *card, bool last)
{
	const int64_t time_ns = clock_ns();
	double values[GAUGES];
	uint64_t active = 0;

	read_gauges(&telemetry->nvml, card, values);
	for (enum gauge gauge = card->has_logs ? LENGTH(card->logs) : 0; gauge < GAUGES; gauge++) {
		if (!isnan(values[gauge]) || !card->lacks[gauge])
			write_counter(telemetry->sampling->recorder, card, telemetry->labels[gauge],
				      time_ns, values[gauge]);
		card->lacks[gauge] = isnan(values[gauge]);
	}
	if (last || telemetry->nvml.throttling(card->handle, &active))
		active = 0;
	follow_throttling(telemetry, card, active, time_ns);
}

/* The value counts from the start. */
static void sample_energy(const struct telemetry *telemetry, const struct watched *card, bool first)
{
	const int64_t time_ns = clock_ns();
	uint64_t total = 0;

	if (card->has_energy && !telemetry->nvml.energy(card->handle, &total) &&
	    total >= card->first_millijoules)
		write_counter(telemetry->energy_recorder, card, telemetry->energy_label, time_ns,
			      (double)(total - card->first_millijoules) / 1e3);
	else if (first)
		write_counter(telemetry->energy_recorder, card, telemetry->energy_label, time_ns,
			      NAN);
}

/* Returns as `wait` does. */
static bool sit_out_pause(const struct gpuprof_sampling *sampling)
{
	while (sampling->paused(sampling)) {
		if (!sampling->rest(sampling))
			return false;
	}
	return true;
}

/* These queries take milliseconds, so they have a thread of their own. */
static void *sample_slowly(void *context)
{
	struct telemetry *telemetry = context;
	const struct gpuprof_sampling *sampling = telemetry->sampling;

	for (size_t i = 0; i < telemetry->count; i++)
		sample_energy(telemetry, &telemetry->cards[i], true);
	for (bool more = true; more;) {
		/* A pause that begins during the wait gets one more turn, for what came before. */
		const bool rests = sampling->paused(sampling);

		more = rests ? sit_out_pause(sampling) : sampling->wait(sampling, SLOW_PERIOD_NS);
		for (size_t i = 0; i < telemetry->count; i++) {
			struct watched *card = &telemetry->cards[i];

			sample_energy(telemetry, card, false);
			for (size_t j = 0; card->has_logs && j < LENGTH(card->logs); j++) {
				/* The driver's log has gone on through the pause. */
				if (rests)
					utilisation_start(&card->logs[j]);
				utilisation_write(&card->logs[j], sampling->recorder, !more);
			}
		}
	}
	return NULL;
}

static void watch(struct telemetry *telemetry, const struct card *card, nvml_device handle)
{
	static const uint32_t logs[] = {
		[UTILISATION] = NVML_LOG_GPU, [MEMORY_UTILISATION] = NVML_LOG_MEMORY};
	const struct gpuprof_recorder *recorder = telemetry->sampling->recorder;
	struct watched *watched = &telemetry->cards[telemetry->count++];
	const uint32_t device = recorder->device(card->key, card->name);

	watched->handle = handle;
	watched->track = recorder->track(device, "telemetry");
	watched->throttle_track = recorder->track(device, "throttling");
	watched->has_energy = !telemetry->nvml.energy(handle, &watched->first_millijoules);
	watched->has_logs = true;
	for (size_t i = 0; watched->has_logs && i < LENGTH(logs); i++) {
		watched->logs[i] = (struct utilisation){&telemetry->nvml, handle, logs[i],
							telemetry->labels[i], watched->track};
		watched->has_logs = utilisation_start(&watched->logs[i]);
	}
}

/* The setting `device` overrides CUDA_VISIBLE_DEVICES. */
static int set_up(struct telemetry *telemetry, const struct gpuprof_host *host)
{
	const struct gpuprof_recorder *recorder = telemetry->sampling->recorder;
	const struct nvml *nvml = &telemetry->nvml;
	const char *choice = host->text(host, "device");
	bool visible[MAX_CARDS];

	for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
		telemetry->labels[gauge] = recorder->counter_label(BACKEND, gauge_names[gauge][0],
								   gauge_names[gauge][1]);
	telemetry->energy_label = recorder->counter_label(BACKEND, "energy", "J");
	nvml_find_visible(nvml, visible);
	for (uint32_t i = 0; i < nvml->card_count; i++) {
		if (choice ? card_is_chosen(&nvml->cards[i].card, choice) : visible[i])
			watch(telemetry, &nvml->cards[i].card, nvml->cards[i].handle);
	}
	if (!telemetry->count && choice)
		return host->fail(host, ENODEV,
				  "%s: no card's UUID starts with '%s'; see gpuprof list devices",
				  host->origin(host, "device"), choice);
	return telemetry->count ? 0
				: host->fail(host, ENODEV,
					     "CUDA_VISIBLE_DEVICES hides every card; [nvidia] "
					     "device can name one");
}

static int follow(struct telemetry *telemetry, int64_t period_ns)
{
	const struct gpuprof_sampling *sampling = telemetry->sampling;
	pthread_t slow;
	const int error = pthread_create(&slow, NULL, sample_slowly, telemetry);
	int64_t pause_ns = 0;

	if (error)
		return -error;
	for (bool more = true; more; pause_ns = period_ns) {
		more = sampling->wait(sampling, pause_ns) && sit_out_pause(sampling);
		for (size_t i = 0; i < telemetry->count; i++)
			sample_card(telemetry, &telemetry->cards[i], !more);
	}
	pthread_join(slow, NULL);
	return 0;
}

static int sample(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling)
{
	const int64_t period_ns = host->number(host, "period");
	struct telemetry telemetry = {sampling, gpuprof_recorder_attach()};
	int status = nvml_open(&telemetry.nvml, host);

	if (status)
		return status;
	status = set_up(&telemetry, host);
	if (!status)
		status = follow(&telemetry, period_ns < NS_PER_MS ? NS_PER_MS : period_ns);
	telemetry.nvml.shut_down();
	return status;
}

static bool wanted(const struct gpuprof_host *host)
{
	return host->number(host, "telemetry");
}

static int check(const struct gpuprof_host *host)
{
	return host->text(host, "nvml") ? 0 : card_check_driver(host);
}

static int open_if_there(struct nvml *nvml, const struct gpuprof_host *host)
{
	const int status = check(host);

	return status ? status : nvml_open(nvml, host);
}

static int list_devices(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	struct nvml nvml = {0};
	const int status = open_if_there(&nvml, host);

	for (uint32_t i = 0; !status && i < nvml.card_count; i++) {
		struct nvml_memory memory = {0};
		char selector[32], details[32] = "";

		snprintf(selector, sizeof(selector), "device = GPU-%.8s", nvml.cards[i].card.key);
		if (!nvml.memory(nvml.cards[i].handle, &memory))
			snprintf(details, sizeof(details), "%zu MiB", (size_t)(memory.total >> 20));
		survey->device(survey, selector, nvml.cards[i].card.name, details);
	}
	return status;
}

static int doctor(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	struct nvml nvml = {0};
	char version[96] = "unknown";
	const int status = open_if_there(&nvml, host);

	if (status)
		return status;
	nvml.driver_version(version, sizeof(version));
	survey->finding(survey, GPUPROF_VERDICT_OK, "telemetry: driver %s, cards: %u", version,
			nvml.card_count);
	return 0;
}

const struct source telemetry_source = {
	.name = "telemetry",
	.wanted = wanted,
	.check = check,
	.sample = sample,
	.list_devices = list_devices,
	.doctor = doctor,
};
