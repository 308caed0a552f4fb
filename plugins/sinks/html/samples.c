/* If there are too many samples, the run's start gets half of the limit, and windows the rest. */
#include "samples.h"

#include "host/tables.h"

#include <inttypes.h>

static char *thread_key(const struct gpuprof_track *track)
{
	return xprintf("%" PRId32 " %s", track->tid, track->process->host);
}

uint32_t samples_thread(struct samples *samples, const struct gpuprof_track *track)
{
	if (!track->tid)
		return 0;

	char *key = thread_key(track);
	const uint32_t number = map_number(&samples->threads, key, strlen(key), NULL);

	free(key);
	return number + 1;
}

void samples_survey(struct samples *samples, const struct gpuprof_record *sample)
{
	struct sampled_track *sampled = vec_slot(&samples->tracks, sample->track->id);

	sampled->track = sample->track;
	sampled->count++;
}

void samples_choose(struct samples *samples, uint64_t limit)
{
	samples->limit = limit;
	vec_each (sampled, &samples->tracks) {
		if (!sampled->track)
			continue;

		char *key = thread_key(sampled->track);
		const bool shown = map_find(&samples->threads, key, strlen(key));

		sampled->thread = shown ? samples_thread(samples, sampled->track) : 0;
		samples->wanted += shown ? sampled->count : 0;
		free(key);
	}
}

static int64_t weight_in_cut(const struct gpuprof_record *sample)
{
	const double share = record_part_in_cut(sample);

	return sample->value > 0 && sample->value < 1e15 ? llround(share * sample->value) : 0;
}

void samples_take(struct samples *samples, const struct gpuprof_record *sample, uint32_t frame,
		  const struct windows *windows)
{
	const uint32_t thread = vec_slot(&samples->tracks, sample->track->id)->thread;
	const char *state = sample->label->name;
	const bool ample =
		samples->wanted <= samples->limit || samples->written < samples->limit / 2;
	struct buffer *json = &samples->json;

	if (!thread || samples->written == samples->limit ||
	    !(ample || windows_mark(windows, sample)))
		return;
	if (samples->written++)
		buffer_add(json, ",");
	buffer_unsigned(json, thread);
	add_field(json, sample->start_ns - samples->last_start_ns);
	add_field(json, sample->duration_ns);
	add_field(json, weight_in_cut(sample));
	add_field(json, map_number(&samples->states, state, strnlen(state, 100), NULL));
	add_field(json, frame);
	samples->last_start_ns = sample->start_ns;
}

void add_samples(struct buffer *json, struct samples *samples)
{
	buffer_add(json, "{\"all\":[");
	buffer_add(json, buffer_take(&samples->json));
	buffer_format(json,
		      "],\"leftOut\":%" PRIu64 ",\"states\":", samples->wanted - samples->written);
	add_keys(json, &samples->states);
	buffer_add(json, "}");
}

void samples_free(struct samples *samples)
{
	vec_free(&samples->tracks);
	map_free(&samples->threads);
	map_free(&samples->states);
	vec_free(&samples->json);
}
