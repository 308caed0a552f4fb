/* Sends each record to its process and device. A run without ranks or collectives costs nothing. */
#include "analysis/collectives/gather.h"

#include "analysis/analysis.h"
#include "analysis/collectives/lane.h"
#include "analysis/collectives/operations.h"
#include "analysis/roles.h"
#include "host/tables.h"

#define ASSUMED_JOB_SIZE 64
/* More than a host can have enqueued ahead of its device. */
#define MOST_DESCRIBED 4096

struct meaning {
	uint8_t role; /* enum role */
	bool collective;
};

struct member {
	const struct source_process *process;
	description_vec described;
	struct doings doings;
	struct doing whereabouts, longest;
	int64_t longest_start_ns;
	struct coverage busy;
	VEC(struct collective_lane *) lanes;
};

/* What a track stands for. For a sampler's, `member` is the owner of the thread. */
struct route {
	struct member *member;
	struct collective_lane *lane;
};

struct gatherer {
	const struct pipeline *pipeline;
	bool active;
	VEC(struct meaning) meanings; /* by label id */
	VEC(struct member *) members; /* by process id */
	VEC(struct route) routes; /* by track id */
	struct map threads; /* their members, by capture and tid */
};

static const struct source_process *owner_of(const struct gpuprof_track *track)
{
	return source_process_of(track->process);
}

static void add_thread(struct gatherer *gatherer, struct member *member, int32_t tid)
{
	const uintptr_t key[] = {(uintptr_t)member->process->capture, (uintptr_t)tid};

	*(struct member **)map_get(&gatherer->threads, key, sizeof(key), sizeof(void *), NULL) =
		member;
}

static struct member *member_of(struct gatherer *gatherer, const struct source_process *process)
{
	struct member **member = vec_slot(&gatherer->members, process->public.id);

	if (!*member) {
		*member = xcalloc(1, sizeof(**member));
		(*member)->process = process;
		add_thread(gatherer, *member, process->public.pid);
	}
	return *member;
}

struct gatherer *gather_start(const struct pipeline *pipeline)
{
	struct gatherer *gatherer = xcalloc(1, sizeof(*gatherer));

	gatherer->pipeline = pipeline;
	vec_each (item, &pipeline->source->processes) {
		const struct source_process *process = *item;

		/* A rank may hang the others before it has made any collective. */
		if (process->public.rank >= 0 && !process->is_sampler && !process->left_out) {
			member_of(gatherer, process);
			gatherer->active = true;
		}
	}
	return gatherer;
}

static struct collective_lane *lane_of(struct gatherer *gatherer, struct member *member,
				       const struct gpuprof_device *device)
{
	const struct source_process *process = member->process;
	const struct source_capture *capture = process->capture;
	const size_t job_size = capture->job_size ? (size_t)capture->job_size : ASSUMED_JOB_SIZE;

	vec_each (lane, &member->lanes) {
		if ((*lane)->part.device_key == (device ? device->key : NULL))
			return *lane;
	}

	struct collective_lane *lane = xcalloc(1, sizeof(*lane));

	*lane = (struct collective_lane){
		{.rank = process->public.rank,
		 .pid = process->public.pid,
		 .host = process->public.host,
		 .clock = source_clock(capture),
		 .device_key = device ? device->key : NULL,
		 .device_name = device ? device->name : NULL,
		 .end_ns = process->end_ns + capture->shift_ns - gatherer->pipeline->cut.from_ns},
		&member->described,
		lane_most_visits(job_size)};
	return *vec_add(&member->lanes) = lane;
}

static const char *text_of(struct gatherer *gatherer, const struct gpuprof_record *span,
			   const char *key)
{
	const struct gpuprof_attribute *found = record_attribute(span, key, GPUPROF_ATTRIBUTE_TEXT);

	return found ? catalog_text(&gatherer->pipeline->source->catalog, found->as.text) : NULL;
}

static struct description describe(struct gatherer *gatherer, const struct gpuprof_record *span)
{
	const char *operation = text_of(gatherer, span, GPUPROF_COLLECTIVE_OPERATION);
	const struct gpuprof_attribute *ranks =
		record_attribute(span, GPUPROF_COLLECTIVE_RANKS, GPUPROF_ATTRIBUTE_UINT);
	const struct gpuprof_attribute *sequence =
		record_attribute(span, GPUPROF_COLLECTIVE_SEQUENCE, GPUPROF_ATTRIBUTE_UINT);

	return (struct description){
		.operation = operation ? operation
				       : catalog_text(&gatherer->pipeline->source->catalog,
						      operation_within(span->label->name)),
		.communicator = text_of(gatherer, span, GPUPROF_COLLECTIVE_COMMUNICATOR),
		.algorithm = text_of(gatherer, span, GPUPROF_COLLECTIVE_ALGORITHM),
		.ranks = ranks ? ranks->as.uint : 0,
		.sequence = sequence ? sequence->as.uint : 0,
		.numbered = sequence != NULL,
		.bytes = span->bytes,
		.correlation = span->correlation,
	};
}

static void hold(description_vec *described, struct description description)
{
	if (described->count == MOST_DESCRIBED) {
		described->count /= 2;
		memcpy(described->at, described->at + described->count,
		       described->count * sizeof(*described->at));
	}
	*vec_add(described) = description;
}

static void take_collective(struct gatherer *gatherer, struct route *route,
			    const struct gpuprof_record *span)
{
	const struct description description = describe(gatherer, span);

	if (!span->track->device && span->correlation) {
		hold(&route->member->described, description);
		return;
	}
	if (!route->lane)
		route->lane = lane_of(gatherer, route->member, NULL);
	lane_add_collective(route->lane, span, &description);
	route->member->doings.collectives += !(span->flags & GPUPROF_UNFINISHED);
}

static void take_work(struct route *route, const struct gpuprof_record *span, bool computes)
{
	struct member *member = route->member;

	lane_add_work(route->lane, span, computes);
	doings_add(&member->doings, DOING_COMMAND, span, span->duration_ns);
	coverage_add(&member->busy, span);
	if (span->duration_ns <= member->longest.ns)
		return;
	member->longest = (struct doing){DOING_COMMAND, span->label->name, site_of(span->stack),
					 span->duration_ns};
	member->longest_start_ns = span->start_ns;
}

static void take_sample(struct gatherer *gatherer, const struct gpuprof_record *sample)
{
	const uintptr_t key[] = {(uintptr_t)owner_of(sample->track)->capture,
				 (uintptr_t)sample->track->tid};
	struct member **member = map_find(&gatherer->threads, key, sizeof(key));

	if (!member || !(sample->value > 0 && sample->value < (double)TIME_LIMIT))
		return;
	doings_add(&(*member)->doings, DOING_SAMPLE, sample, (int64_t)sample->value);
	if (sample->track->tid == (*member)->process->public.pid)
		(*member)->whereabouts =
			(struct doing){DOING_SAMPLE, sample->label->name, site_of(sample->stack)};
}

static void take_span(struct gatherer *gatherer, const struct gpuprof_record *span)
{
	const struct gpuprof_track *track = span->track;
	const struct meaning meaning = gatherer->meanings.at[span->label->id];
	struct route *route = vec_slot(&gatherer->routes, track->id);

	if (span->flags & GPUPROF_STATE)
		return;
	if (!route->member) {
		route->member = member_of(gatherer, owner_of(track));
		if (track->device)
			route->lane = lane_of(gatherer, route->member, track->device);
		else
			add_thread(gatherer, route->member, track->tid);
	}
	if (meaning.collective) {
		take_collective(gatherer, route, span);
	} else if (track->device) {
		take_work(route, span, meaning.role == IS_KERNEL);
	} else if (meaning.role == IS_RANGE) {
		doings_add(&route->member->doings, DOING_RANGE, span, span->duration_ns);
	}
}

int gather_feed(void *context, const struct gpuprof_record *const *records, size_t count)
{
	struct gatherer *gatherer = context;
	const struct map *labels = &gatherer->pipeline->source->catalog.labels;

	while (gatherer->meanings.count < labels->values.count) {
		const struct gpuprof_label *label = labels->values.at[gatherer->meanings.count];
		const struct meaning meaning = {(uint8_t)role_of(label), role_is_collective(label)};

		*vec_add(&gatherer->meanings) = meaning;
		gatherer->active |= meaning.collective;
	}
	for (size_t i = 0; gatherer->active && i < count; i++) {
		if (records[i]->kind == GPUPROF_SPAN)
			take_span(gatherer, records[i]);
		else if (records[i]->kind == GPUPROF_SAMPLE)
			take_sample(gatherer, records[i]);
	}
	return 0;
}

/* A rank without collectives still gets a part, which says where it was. */
static void finish_member(struct gatherer *gatherer, struct member *member, part_vec *parts)
{
	struct collective_lane *chief =
		member->lanes.count ? member->lanes.at[0] : lane_of(gatherer, member, NULL);

	vec_each (lane, &member->lanes) {
		lane_finish(*lane);
		if ((*lane)->part.series.count > chief->part.series.count)
			chief = *lane;
	}
	chief->part.busy_ns = member->busy.total_ns;
	chief->part.longest = member->longest;
	chief->part.longest_start_ns = member->longest_start_ns;
	vec_each (description, &member->described)
		lane_note_entry(chief, description);
	vec_each (item, &member->lanes) {
		struct collective_lane *lane = *item;

		if (lane->part.series.count || (lane == chief && lane->part.rank >= 0)) {
			lane->part.whereabouts = member->whereabouts;
			doings_list(&member->doings, &lane->part);
			*vec_add(parts) = lane->part;
		}
		lane_free(lane);
		free(lane);
	}
	vec_free(&member->lanes);
	vec_free(&member->described);
	map_free(&member->doings.sums);
	free(member);
}

void gather_finish(struct gatherer *gatherer, part_vec *parts)
{
	vec_each (member, &gatherer->members) {
		if (*member)
			finish_member(gatherer, *member, parts);
	}
	parts_sort(parts);
	vec_free(&gatherer->meanings);
	vec_free(&gatherer->members);
	vec_free(&gatherer->routes);
	map_free(&gatherer->threads);
	free(gatherer);
}
