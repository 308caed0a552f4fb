/* Turns the clients' running totals into counters of load and memory. */
#include "load.h"

#include <string.h>

/* A client's counts, as far as they have been accounted for. */
struct client {
	uint64_t id;
	int64_t read_ns;
	bool shown; /* in this interval */
	size_t engine_count;
	struct fdinfo_engine engines[FDINFO_ITEMS];
};

/* An engine class or a memory region. It is written from when it is first not 0. */
struct gauge {
	char name[NAME_SIZE];
	bool is_memory;
	double value;
	struct series series;
};

static void add(struct load *load, const char *name, bool is_memory, double value)
{
	for (size_t i = 0; i < load->gauges.count; i++) {
		struct gauge *gauge = &load->gauges.at[i];

		if (gauge->is_memory == is_memory && strcmp(gauge->name, name) == 0) {
			gauge->value += value;
			return;
		}
	}
	if (value <= 0)
		return;

	struct gauge *gauge = vec_add(&load->gauges);

	memcpy(gauge->name, name, NAME_SIZE);
	gauge->is_memory = is_memory;
	gauge->value = value;
}

/* amdgpu leaves an engine out while its time is 0. */
static struct fdinfo_engine *counted(struct client *client, const struct fdinfo_engine *engine)
{
	for (size_t i = 0; i < client->engine_count; i++) {
		if (strcmp(client->engines[i].name, engine->name) == 0)
			return &client->engines[i];
	}
	if (client->engine_count == FDINFO_ITEMS)
		return NULL;
	client->engines[client->engine_count] = *engine;
	client->engines[client->engine_count].busy = 0;
	return &client->engines[client->engine_count++];
}

/*
 * A time that drops counts again when it has caught up. One that leaps, as when the driver learns
 * of it only at a context switch, counts at 100% until it is used up.
 */
static double advance(struct fdinfo_engine *before, const struct fdinfo_engine *now,
		      int64_t passed_ns)
{
	const uint64_t cycles = now->cycles > before->cycles ? now->cycles - before->cycles : 0;
	const uint64_t passed = now->in_cycles ? cycles : (uint64_t)passed_ns;
	uint64_t room = 0;

	before->cycles = now->cycles;
	if (now->busy <= before->busy || __builtin_mul_overflow(passed, now->capacity, &room) ||
	    !room)
		return 0;

	const uint64_t busy = MIN(now->busy - before->busy, room);

	before->busy += busy;
	return 100 * (double)busy / (double)room;
}

/* What a client did before it was first seen has no known time, and is left out. */
static struct client *client_of(struct load *load, const struct fdinfo *info, int64_t read_ns)
{
	for (size_t i = 0; i < load->clients.count; i++) {
		if (load->clients.at[i].id == info->client)
			return &load->clients.at[i];
	}

	struct client *client = vec_add(&load->clients);

	*client = (struct client){
		.id = info->client, .read_ns = read_ns, .engine_count = info->engine_count};
	memcpy(client->engines, info->engines, info->engine_count * sizeof(*info->engines));
	return client;
}

void load_take(struct load *load, const struct fdinfo *info, int64_t read_ns)
{
	struct client *client = client_of(load, info, read_ns);
	const bool amdgpu = strcmp(info->driver, "amdgpu") == 0;

	if (client->shown)
		return;
	for (size_t i = 0; i < info->engine_count; i++) {
		const struct fdinfo_engine *engine = &info->engines[i];
		struct fdinfo_engine *before = counted(client, engine);

		if (before)
			add(load, engine->name, false,
			    advance(before, engine, read_ns - client->read_ns));
		/* Its time never leaps: an excess is that of jobs which overlapped. */
		if (before && amdgpu)
			before->busy = MAX(before->busy, engine->busy);
		load->used |= engine->busy > 0;
	}
	/* The others list idle engines too, so without any, no one can tell. */
	if (!info->engine_count && !amdgpu)
		load->used = load->untimed = true;
	for (size_t i = 0; i < info->region_count; i++)
		add(load, info->regions[i].name, true, (double)info->regions[i].bytes);
	load->measured |= read_ns > client->read_ns;
	client->read_ns = read_ns;
	client->shown = true;
}

static void write_gauge(const struct load *load, struct gauge *gauge, int64_t end_ns)
{
	const struct gpuprof_recorder *recorder = load->recorder;

	if (!gauge->series.label) {
		gauge->series.track = device_track(load->device, recorder, "DRM clients");
		gauge->series.label = gauge->is_memory
					      ? counter_label(recorder, gauge->name, "_memory", "B")
					      : counter_label(recorder, gauge->name, "_load", "%");
		/* So that all engines' means are over the same time. */
		if (!gauge->is_memory && load->written_ns > load->start_ns)
			series_write(recorder, &gauge->series, load->start_ns, load->written_ns, 0);
	}
	series_write(recorder, &gauge->series, load->written_ns, end_ns,
		     gauge->is_memory ? gauge->value : MIN(gauge->value, 100));
}

void load_write(struct load *load, int64_t end_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < load->clients.count; i++) {
		if (load->clients.at[i].shown) {
			load->clients.at[i].shown = false;
			load->clients.at[kept++] = load->clients.at[i];
		}
	}
	for (size_t i = 0; i < load->gauges.count; i++) {
		if (load->used && load->measured)
			write_gauge(load, &load->gauges.at[i], end_ns);
		load->gauges.at[i].value = 0;
	}
	if (!load->measured)
		load->start_ns = end_ns;
	load->measured = false;
	load->clients.count = kept;
	load->written_ns = end_ns;
}

void load_free(struct load *load)
{
	vec_free(&load->clients);
	vec_free(&load->gauges);
}
