/* Applies the cuts by time, range and name to merged records. */
#include "pipeline/pipeline.h"

#include "base/log.h"
#include "guest/clock.h"
#include "host/text.h"
#include "pipeline/merge.h"

#include <fnmatch.h>

enum verdict {
	UNJUDGED,
	MATCHES,
	DIFFERS,
};

struct pass {
	struct pipeline *pipeline;
	int64_t from_ns, to_ns; /* what the reader asked for, on the run's clock */
	int64_t selected_until_ns; /* the latest end of the spans that --range has kept */
	gpuprof_batch_fn each;
	void *context;
};

static int select_range(struct pipeline *pipeline, const char *name)
{
	VEC(const char *) names = {0};
	struct map seen = {0};
	bool found = pipeline->cut.of_series; /* it may be in another window */

	vec_each (item, &ranges_scopes(pipeline->ranges)->values) {
		const struct gpuprof_scope *scope = *item;
		const bool selected =
			strcmp(scope->name, name) == 0 ||
			(scope->outer && pipeline->scope_selected.at[scope->outer->id]);
		bool added = false;

		*vec_slot(&pipeline->scope_selected, scope->id) = selected;
		found |= selected;
		map_get(&seen, scope->name, strlen(scope->name), 0, &added);
		if (added)
			*vec_add(&names) = scope->name;
	}
	*vec_add(&names) = NULL;
	if (!found) {
		char *suggestion = text_suggest(name, names.at);

		log_error("the run has no range named '%s'; %s", name, suggestion);
		free(suggestion);
	}
	map_free(&seen);
	vec_free(&names);
	return found ? 0 : -1;
}

int pipeline_open(struct pipeline *pipeline, struct source *source, const struct cut *cut)
{
	*pipeline = (struct pipeline){.source = source, .cut = *cut};
	if (cut->last_ns)
		pipeline->cut.from_ns = MAX(MIN(source->wall_ns, cut->to_ns) - cut->last_ns, 0);
	pipeline->stacks = stacks_new(source, cut->own_code);
	pipeline->ranges = ranges_derive(source, cut->range ? 0 : pipeline->cut.from_ns);
	pipeline->members = xcalloc(1, sizeof(*pipeline->members));
	if (!pipeline->ranges || members_choose(pipeline->members, source, &cut->members) < 0)
		return -1;
	if (cut->from_ns && cut->from_ns >= source->wall_ns)
		source_warn(source, "the cut starts at %.3f s, after the run's end at %.3f s",
			    (double)cut->from_ns / NS_PER_S, (double)source->wall_ns / NS_PER_S);
	return cut->range ? select_range(pipeline, cut->range) : 0;
}

void pipeline_narrow(struct pipeline *part, const struct pipeline *whole, int64_t from_ns,
		     int64_t to_ns)
{
	const struct cut *cut = &whole->cut;

	*part = *whole;
	part->narrowed = true;
	part->on_gap = NULL;
	memset(&part->label_verdicts, 0, sizeof(part->label_verdicts));
	part->cut.from_ns = cut->from_ns + MIN(from_ns, cut->to_ns - cut->from_ns);
	part->cut.to_ns = cut->from_ns + MIN(to_ns, cut->to_ns - cut->from_ns);
}

int pipeline_read_rank(const struct pipeline *pipeline, const struct gpuprof_process *process,
		       int64_t from_ns, int64_t to_ns, gpuprof_batch_fn each, void *context)
{
	struct pipeline part;

	pipeline_narrow(&part, pipeline, 0, INT64_MAX);
	part.cut.peer_of = process;

	const int status = pipeline_read(&part, from_ns, to_ns, each, context);

	pipeline_close(&part);
	return status;
}

/* A record without length touches the window if its one moment is in it. */
static inline bool touches(const struct gpuprof_record *record, int64_t from_ns, int64_t to_ns)
{
	return record->start_ns < to_ns &&
	       (record->start_ns >= from_ns || record->start_ns + record->duration_ns > from_ns);
}

static bool in_selected_range(struct pass *pass, const struct gpuprof_record *record)
{
	/* A sampler knows no ranges: its samples count while a selected span is in progress. */
	if (!record->scope)
		return record->kind == GPUPROF_COUNTER &&
		       record->start_ns < pass->selected_until_ns;
	if (!pass->pipeline->scope_selected.at[record->scope->id])
		return false;
	pass->selected_until_ns =
		MAX(pass->selected_until_ns, record->start_ns + record->duration_ns);
	return true;
}

static bool name_matches(struct pipeline *pipeline, const struct gpuprof_label *label)
{
	uint8_t *verdict = vec_slot(&pipeline->label_verdicts, label->id);

	/* A name with brackets in it is found as it stands, too. */
	if (*verdict == UNJUDGED)
		*verdict = fnmatch(pipeline->cut.match, label->name, 0) == 0 ||
					   strcmp(pipeline->cut.match, label->name) == 0
				   ? MATCHES
				   : DIFFERS;
	return *verdict == MATCHES;
}

static inline void clip(struct gpuprof_record *record, const struct cut *cut)
{
	const int64_t start_ns = MAX(record->start_ns, cut->from_ns);
	const int64_t end_ns = MIN(record->start_ns + record->duration_ns, cut->to_ns);

	record->duration_ns = MAX(end_ns - start_ns, 0);
	record->start_ns = start_ns - cut->from_ns;
	if (record->flags & GPUPROF_QUEUED) {
		record->queued_ns -= cut->from_ns;
		record->submit_ns -= cut->from_ns;
	}
}

static void offer_gap(const struct pipeline *pipeline, struct gpuprof_record *record)
{
	if (!pipeline->on_gap || record->kind > GPUPROF_STRETCH)
		return;
	clip(record, &pipeline->cut);
	pipeline->on_gap(pipeline->gap_context, record);
}

/* Would the cuts leave these records as they are? They are by start. */
static bool is_uncut(const struct pass *pass, struct gpuprof_record *const *records, size_t count)
{
	const struct cut *cut = &pass->pipeline->cut;

	return !cut->from_ns && cut->to_ns == INT64_MAX && !cut->range && !cut->match &&
	       !members_are_cut(&cut->members) && records[0]->start_ns >= MAX(pass->from_ns, 0) &&
	       records[count - 1]->start_ns < pass->to_ns;
}

/* Returns how many it kept. Always inlined, so that a batch without cuts pays for none. */
__attribute__((always_inline)) static inline size_t
select_records(struct pass *pass, struct gpuprof_record **records, size_t count, bool cuts)
{
	struct pipeline *pipeline = pass->pipeline;
	const struct cut *cut = &pipeline->cut;
	const bool by_member = members_are_cut(&cut->members);
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct gpuprof_record *record = records[i];

		if (cuts && (!touches(record, pass->from_ns, pass->to_ns) ||
			     (by_member && !members_keep(pipeline->members, record))))
			continue;
		if (UNLIKELY(record->kind > GPUPROF_SAMPLE)) {
			offer_gap(pipeline, record);
			continue;
		}
		if (record->range)
			record->scope = ranges_scope_of(pipeline->ranges, record);
		if (cuts && ((cut->range && !in_selected_range(pass, record)) ||
			     (cut->match && !name_matches(pipeline, record->label))))
			continue;
		if (cuts)
			clip(record, cut);
		records[kept++] = record;
	}
	return kept;
}

static int cut_batch(void *context, struct gpuprof_record **records, size_t count)
{
	struct pass *pass = context;
	const size_t kept = is_uncut(pass, records, count)
				    ? select_records(pass, records, count, false)
				    : select_records(pass, records, count, true);

	stacks_look_up(pass->pipeline->stacks, records, kept);
	return kept ? pass->each(pass->context, (const struct gpuprof_record *const *)records, kept)
		    : 0;
}

int pipeline_read(struct pipeline *pipeline, int64_t from_ns, int64_t to_ns, gpuprof_batch_fn each,
		  void *context)
{
	const struct cut *cut = &pipeline->cut;
	const int64_t length_ns = cut->to_ns - cut->from_ns;
	struct pass pass = {
		.pipeline = pipeline,
		.from_ns = cut->from_ns + MAX(MIN(from_ns, length_ns), 0),
		.to_ns = cut->from_ns + MAX(MIN(to_ns, length_ns), 0),
		.each = each,
		.context = context,
	};

	if (pass.from_ns >= pass.to_ns)
		return 0;
	/* A sampler sets up before the run starts. What it wrote then moves to the start. */
	if (!pass.from_ns)
		pass.from_ns = INT64_MIN;
	return merge_read(pipeline->source, pass.from_ns, pass.to_ns,
			  cut->peer_of ? cut->peer_of->rank : -1, cut_batch, &pass);
}

int64_t pipeline_window_ns(const struct pipeline *pipeline)
{
	return MAX(MIN(pipeline->source->wall_ns, pipeline->cut.to_ns) - pipeline->cut.from_ns, 0);
}

void pipeline_close(struct pipeline *pipeline)
{
	vec_free(&pipeline->label_verdicts);
	if (pipeline->narrowed)
		return;
	if (pipeline->ranges)
		ranges_free(pipeline->ranges);
	if (pipeline->stacks)
		stacks_free(pipeline->stacks);
	if (pipeline->members)
		members_free(pipeline->members);
	free(pipeline->members);
	vec_free(&pipeline->scope_selected);
}
