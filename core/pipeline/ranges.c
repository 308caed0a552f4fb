#include "pipeline/ranges.h"

#include "base/file.h"
#include "base/log.h"
#include "pipeline/range_store.h"
#include "recorder/layout.h"

#define SPANS_PER_BLOCK 4096
/* Keeps a program that forgets to pop from making a new scope with every push. */
#define MAX_DEPTH 256

struct scope {
	struct gpuprof_scope public;
	uint32_t depth;
};

struct ranges {
	struct source *source;
	struct range_store *store;
	struct map scopes;
	VEC(struct gpuprof_record) spans; /* waiting to become a block */
	VEC(const struct gpuprof_label *) dual_labels; /* by the id of the host label */
	uint64_t unfinished;
	bool too_deep;
	int status;
};

static void add_work(struct range *range, int64_t begin_ns, int64_t end_ns)
{
	const bool first = !(range->flags & RANGE_HAS_WORK);

	range->work_begin_ns = first ? begin_ns : MIN(range->work_begin_ns, begin_ns);
	range->work_end_ns = first ? end_ns : MAX(range->work_end_ns, end_ns);
	range->flags |= RANGE_HAS_WORK;
}

static struct range *range_of(struct ranges *ranges, const struct gpuprof_record *record)
{
	return range_store_at(ranges->store, record->track->process->id, (uint32_t)record->range);
}

static void collect(struct ranges *ranges, const struct gpuprof_record *record)
{
	if (gpuprof_is_command(record) && !(record->flags & GPUPROF_UNTIMED)) {
		add_work(range_of(ranges, record), record->start_ns,
			 record->start_ns + record->duration_ns);
	} else if (record->kind == RECORD_RANGE_BEGIN || record->kind == RECORD_RANGE_END) {
		struct range *range = range_of(ranges, record);
		const bool begins = record->kind == RECORD_RANGE_BEGIN;

		/* Either edge describes the range, in case the other is lost. */
		*(begins ? &range->begin_ns : &range->end_ns) = record->start_ns;
		range->flags |= begins ? RANGE_BEGUN : RANGE_ENDED;
		range->label = record->label->id;
		range->track = record->track->id;
		if (record->correlation < (uint32_t)record->range)
			range->outer = (uint32_t)record->correlation;
	}
}

static void collect_block(struct ranges *ranges, struct source_block *block)
{
	struct decoder *decoder = source_decode(ranges->source, block);
	struct gpuprof_record *records = NULL;

	if (!decoder)
		return;
	for (size_t count; (count = source_next(ranges->source, block, decoder, &records));) {
		for (size_t i = 0; i < count; i++) {
			if (records[i].range)
				collect(ranges, &records[i]);
		}
	}
	decoder_close(decoder);
}

/* Inner ranges have the greater numbers, so one sweep downwards reaches every outer one. */
static void pass_work_outwards(void *context, uint32_t process, uint32_t number)
{
	struct ranges *ranges = context;
	const struct range range = *range_store_at(ranges->store, process, number);

	if (range.outer && (range.flags & RANGE_HAS_WORK))
		add_work(range_store_at(ranges->store, process, range.outer), range.work_begin_ns,
			 range.work_end_ns);
}

static void flush_spans(struct ranges *ranges)
{
	if (ranges->spans.count && !ranges->status)
		ranges->status =
			source_add_records(ranges->source, ranges->spans.at, ranges->spans.count);
	ranges->spans.count = 0;
}

static void add_span(struct ranges *ranges, const struct gpuprof_record *span)
{
	if (ranges->spans.count == SPANS_PER_BLOCK ||
	    (ranges->spans.count && ranges->spans.at[0].track->process != span->track->process))
		flush_spans(ranges);
	*vec_add(&ranges->spans) = *span;
}

static const struct gpuprof_scope *scope_numbered(const struct ranges *ranges, uint32_t number)
{
	return number ? ranges->scopes.values.at[number - 1] : NULL;
}

static uint32_t intern_scope(struct ranges *ranges, const char *name, uint32_t outer_number)
{
	const struct scope *outer = (const struct scope *)scope_numbered(ranges, outer_number);

	if (outer && outer->depth == MAX_DEPTH) {
		outer = (const struct scope *)outer->public.outer;
		ranges->too_deep = true;
	}

	const void *const key[] = {name, outer};
	bool added = false;
	struct scope *scope = map_get(&ranges->scopes, key, sizeof(key), sizeof(*scope), &added);

	if (added)
		*scope = (struct scope){{(uint32_t)ranges->scopes.values.count - 1, name,
					 outer ? &outer->public : NULL},
					outer ? outer->depth + 1 : 1};
	return scope->public.id + 1;
}

static void time_host_span(struct ranges *ranges, const struct range *range,
			   struct gpuprof_record *span)
{
	const struct source_process *process =
		ranges->source->processes.at[span->track->process->id];
	int64_t end_ns = range->end_ns;

	if (!(range->flags & RANGE_BEGUN)) {
		span->flags = GPUPROF_UNTIMED;
		span->start_ns = end_ns;
		return;
	}
	if (!(range->flags & RANGE_ENDED)) {
		span->flags = GPUPROF_UNFINISHED;
		end_ns = process->end_ns + process->capture->shift_ns;
		ranges->unfinished++;
	}
	span->start_ns = range->begin_ns;
	span->duration_ns = MAX(end_ns - range->begin_ns, 0);
}

static void make_spans(void *context, uint32_t process, uint32_t number)
{
	struct ranges *ranges = context;
	struct catalog *catalog = &ranges->source->catalog;
	const struct range range = *range_store_at(ranges->store, process, number);

	if (!(range.flags & (RANGE_BEGUN | RANGE_ENDED)))
		return;

	const struct gpuprof_label *label = catalog->labels.values.at[range.label];
	const uint32_t outer =
		range.outer ? range_store_at(ranges->store, process, range.outer)->scope : 0;
	struct gpuprof_record span = {
		.kind = GPUPROF_SPAN,
		.label = label,
		.track = catalog->tracks.values.at[range.track],
		.range = number,
	};

	range_store_at(ranges->store, process, number)->scope =
		intern_scope(ranges, label->name, outer);
	time_host_span(ranges, &range, &span);
	add_span(ranges, &span);
	if (!(range.flags & RANGE_HAS_WORK))
		return;

	const struct gpuprof_label **dual = vec_slot(&ranges->dual_labels, label->id);

	if (!*dual)
		*dual = catalog_label(catalog, label->name, GPUPROF_CATEGORY_DUAL, label->backend,
				      "");
	span.flags = 0;
	span.label = *dual;
	span.track = catalog_track(catalog, span.track->process, NULL, 0, GPUPROF_CATEGORY_DUAL);
	span.start_ns = range.work_begin_ns;
	span.duration_ns = range.work_end_ns - range.work_begin_ns;
	add_span(ranges, &span);
}

struct ranges *ranges_derive(struct source *source)
{
	struct ranges *ranges = xcalloc(1, sizeof(*ranges));

	ranges->source = source;
	ranges->store = range_store_new();
	progress_begin("finding ranges");
	vec_each (block, &source->blocks) {
		if (block->header.flags & BLOCK_HAS_RANGES)
			collect_block(ranges, block);
		progress_update((size_t)(block - source->blocks.at), source->blocks.count);
	}
	range_store_each(ranges->store, true, pass_work_outwards, ranges);
	range_store_each(ranges->store, false, make_spans, ranges);
	flush_spans(ranges);
	progress_end();
	vec_free(&ranges->spans);
	vec_free(&ranges->dual_labels);
	if (range_store_status(ranges->store))
		ranges->status =
			log_error("cannot use a temporary file in %s: %s", file_temporary_folder(),
				  strerror(-range_store_status(ranges->store)));
	if (ranges->status) {
		ranges_free(ranges);
		return NULL;
	}
	if (ranges->unfinished)
		source_warn(source, "ranges left open, and ended with their process: %zu",
			    (size_t)ranges->unfinished);
	if (ranges->too_deep)
		source_warn(source,
			    "ranges nest over %d deep, and deeper ones count as siblings; is a pop "
			    "missing?",
			    MAX_DEPTH);
	source_sort(source);
	return ranges;
}

const struct gpuprof_scope *ranges_scope_of(struct ranges *ranges,
					    const struct gpuprof_record *record)
{
	return scope_numbered(ranges, range_of(ranges, record)->scope);
}

const struct map *ranges_scopes(const struct ranges *ranges)
{
	return &ranges->scopes;
}

void ranges_free(struct ranges *ranges)
{
	range_store_free(ranges->store);
	map_free(&ranges->scopes);
	free(ranges);
}
