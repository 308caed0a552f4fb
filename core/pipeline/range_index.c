/* Builds and stores a capture's index of ranges. */
#include "pipeline/range_index.h"

#include "base/file.h"
#include "base/log.h"
#include "capture/format/facts.h"
#include "pipeline/range_skip.h"
#include "pipeline/range_store.h"
#include "pipeline/scopes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define SPANS_PER_BLOCK 4096
#define NAMES_SIZE (1U << 20)
/* A pass over fewer records than this takes a few ms, and is not worth the space. */
#define WORTH_SAVING 200000

struct maker {
	struct source *source;
	const struct source_capture *capture;
	struct writer *writer;
	struct range_store *store;
	struct range_attributes attributes;
	struct scopes scopes;
	VEC(const struct gpuprof_label *) dual_labels; /* by the id of the host label */
	const struct gpuprof_track *dual_track;
	uint64_t unfinished;
	struct range_skip skip;
	int64_t from_ns;
	bool skipped_too_much;
	/* The blocks being filled, which are of one process: */
	struct block_header origin;
	size_t span_count;
	uint64_t first_number;
	VEC(uint32_t) numbers; /* of each range's scope */
};

static void add_work(struct range *range, int64_t begin_ns, int64_t end_ns)
{
	const bool first = !(range->flags & RANGE_HAS_WORK);

	range->work_begin_ns = first ? begin_ns : MIN(range->work_begin_ns, begin_ns);
	range->work_end_ns = first ? end_ns : MAX(range->work_end_ns, end_ns);
	range->flags |= RANGE_HAS_WORK;
}

static struct range *range_of(struct maker *maker, const struct gpuprof_record *record)
{
	return range_store_at(maker->store, record->track->process->id, record->range);
}

static void collect(struct maker *maker, const struct gpuprof_record *record)
{
	if (record->flags & GPUPROF_CONTINUES)
		return;
	if (gpuprof_is_command(record) && !(record->flags & GPUPROF_UNTIMED)) {
		add_work(range_of(maker, record), record->start_ns,
			 record->start_ns + record->duration_ns);
	} else if (gpuprof_is_command(record) && (record->flags & GPUPROF_ESTIMATE)) {
		range_of(maker, record)->flags |= RANGE_HAS_UNSAMPLED;
	} else if (record->kind == RECORD_RANGE_BEGIN || record->kind == RECORD_RANGE_END) {
		struct range *range = range_of(maker, record);
		const bool begins = record->kind == RECORD_RANGE_BEGIN;

		/* Either edge describes the range, in case the other is lost. */
		*(begins ? &range->begin_ns : &range->end_ns) = record->start_ns;
		range->flags |= begins ? RANGE_BEGUN : RANGE_ENDED;
		range->label = record->label->id;
		range->track = record->track->id;
		if (record->correlation < record->range)
			range->outer = record->correlation;
		if (record->attribute_count)
			range->attributes = range_attributes_keep(&maker->attributes,
								  &maker->source->catalog, record);
	}
}

static void collect_block(struct maker *maker, struct source_block *block)
{
	const bool covered = range_skip_covers(&maker->skip, block);

	if (covered && !range_skip_needs_block(&maker->skip, block))
		return;

	struct decoder *decoder = source_decode(maker->source, block);
	struct gpuprof_record *records = NULL;

	if (!decoder)
		return;
	for (size_t count; (count = source_next(maker->source, block, decoder, &records));) {
		for (size_t i = 0; i < count; i++) {
			if (records[i].range &&
			    (!covered ||
			     range_skip_needs_range(&maker->skip, block, records[i].range)))
				collect(maker, &records[i]);
		}
	}
	decoder_close(decoder);
}

/* A command can run long after its range has ended. */
static void look_for_orphan(void *context, uint32_t process, uint64_t number)
{
	struct maker *maker = context;
	const struct range *range = range_store_at(maker->store, process, number);

	maker->skipped_too_much |= range->flags & RANGE_HAS_WORK &&
				   !(range->flags & (RANGE_BEGUN | RANGE_ENDED)) &&
				   range->work_end_ns >= maker->from_ns;
}

/* False if it has to start earlier than `back` lists before the window. */
static bool collect_all(struct maker *maker, size_t back)
{
	const struct source_capture *capture = maker->capture;
	struct source *source = maker->source;

	if (maker->store)
		range_store_free(maker->store);
	maker->store = range_store_new();
	maker->skipped_too_much = false;
	if (maker->from_ns)
		range_skip_choose(&maker->skip, source, capture, maker->from_ns, back);
	for (size_t i = 0; i < capture->block_count && !range_store_status(maker->store); i++) {
		struct source_block *block = &source->blocks.at[capture->first_block + i];

		if (block->header.flags & BLOCK_HAS_RANGES)
			collect_block(maker, block);
		progress_update(capture->first_block + i, source->blocks.count);
	}
	if (maker->skip.any)
		range_store_each(maker->store, false, look_for_orphan, maker);
	range_skip_free(&maker->skip);
	return !maker->skipped_too_much;
}

/* Inner ranges have the greater numbers, so one sweep downwards reaches every outer one. */
static void pass_work_outwards(void *context, uint32_t process, uint64_t number)
{
	struct maker *maker = context;
	const struct range range = *range_store_at(maker->store, process, number);

	if (range.outer && (range.flags & RANGE_HAS_UNSAMPLED))
		range_store_at(maker->store, process, range.outer)->flags |= RANGE_HAS_UNSAMPLED;
	if (range.outer && (range.flags & RANGE_HAS_WORK))
		add_work(range_store_at(maker->store, process, range.outer), range.work_begin_ns,
			 range.work_end_ns);
}

static void flush_spans(struct maker *maker)
{
	if (maker->span_count)
		writer_end(maker->writer);
	maker->span_count = 0;
}

static void add_span(struct maker *maker, struct gpuprof_record span)
{
	if (!maker->span_count++)
		writer_begin(maker->writer, &maker->origin);
	span.start_ns -= maker->capture->shift_ns;
	writer_add(maker->writer, &span, 1);
	if (maker->span_count == SPANS_PER_BLOCK)
		flush_spans(maker);
}

static void flush_scopes(struct maker *maker)
{
	struct block_header header = maker->origin;
	const byte_vec bytes = {(uint8_t *)maker->numbers.at,
				maker->numbers.count * sizeof(uint32_t), 0};

	header.type = BLOCK_RANGE_SCOPES;
	header.sequence = maker->first_number;
	if (bytes.count) {
		writer_facts(maker->writer, &header, &bytes);
		memset(bytes.at, 0, bytes.count);
	}
	maker->numbers.count = 0;
}

static void add_scope(struct maker *maker, const struct source_process *process, uint64_t number,
		      uint32_t scope)
{
	const uint64_t first = number - number % SCOPES_PER_BLOCK;
	const uint32_t owner = source_process_number(process);

	if (owner != maker->origin.process)
		flush_spans(maker);
	if (owner != maker->origin.process || first != maker->first_number)
		flush_scopes(maker);
	maker->origin = (struct block_header){
		.type = BLOCK_RANGE_SPANS, .process = owner, .pid = process->public.pid};
	maker->first_number = first;
	*vec_slot(&maker->numbers, number - first) = scope;
}

static void time_host_span(struct maker *maker, const struct source_process *process,
			   const struct range *range, struct gpuprof_record *span)
{
	const struct source_capture *capture = maker->capture;
	int64_t end_ns = range->end_ns;

	if (!(range->flags & RANGE_BEGUN)) {
		span->flags = GPUPROF_UNTIMED;
		span->start_ns = end_ns;
		return;
	}
	if (!(range->flags & RANGE_ENDED)) {
		span->flags = GPUPROF_UNFINISHED | (process->running ? GPUPROF_CONTINUES : 0);
		end_ns = MIN(process->end_ns, capture->until_ns) + capture->shift_ns;
		maker->unfinished += !process->running && process->end_ns <= capture->until_ns;
	}
	span->start_ns = range->begin_ns;
	span->duration_ns = MAX(end_ns - range->begin_ns, 0);
}

/* `span` is the range's host span. */
static void add_dual_span(struct maker *maker, const struct range *range,
			  struct gpuprof_record span)
{
	struct catalog *catalog = &maker->source->catalog;
	const struct gpuprof_label **dual = vec_slot(&maker->dual_labels, span.label->id);
	const bool known = !(range->flags & RANGE_HAS_UNSAMPLED);

	if (!*dual)
		*dual = catalog_label(catalog, span.label->name, GPUPROF_CATEGORY_DUAL,
				      span.label->backend, "");
	if (!maker->dual_track || maker->dual_track->process != span.track->process)
		maker->dual_track =
			catalog_track(catalog, span.track->process, NULL, 0, GPUPROF_CATEGORY_DUAL);
	span.flags = known ? 0 : GPUPROF_UNTIMED | GPUPROF_ESTIMATE;
	span.label = *dual;
	span.track = maker->dual_track;
	if (range->flags & RANGE_HAS_WORK)
		span.start_ns = range->work_begin_ns;
	span.duration_ns = known ? range->work_end_ns - range->work_begin_ns : 0;
	add_span(maker, span);
}

static void make_spans(void *context, uint32_t process, uint64_t number)
{
	struct maker *maker = context;
	struct catalog *catalog = &maker->source->catalog;
	const struct range range = *range_store_at(maker->store, process, number);

	if (!(range.flags & (RANGE_BEGUN | RANGE_ENDED)))
		return;

	const struct source_process *owner = maker->source->processes.at[process];
	const struct gpuprof_label *label = catalog->labels.values.at[range.label];
	const uint32_t outer =
		range.outer ? range_store_at(maker->store, process, range.outer)->scope : 0;
	const uint32_t scope = scopes_intern(&maker->scopes, label->name, outer);
	struct gpuprof_record span = {
		.kind = GPUPROF_SPAN,
		.label = label,
		.track = catalog->tracks.values.at[range.track],
		.range = number,
	};

	range_store_at(maker->store, process, number)->scope = scope;
	add_scope(maker, owner, number, scope);
	time_host_span(maker, owner, &range, &span);
	range_attributes_restore(&maker->attributes, range.attributes, &span);
	add_span(maker, span);
	if (range.flags & (RANGE_HAS_WORK | RANGE_HAS_UNSAMPLED))
		add_dual_span(maker, &range, span);
}

static void list_written(struct source_capture *capture, struct scan *written)
{
	struct block_header header;

	for (uint64_t offset = 0; scan_next(written, &header, &offset);)
		source_add_range_block(capture, &header, offset, true);
}

static void write_names(struct maker *maker)
{
	byte_vec facts = {0};

	vec_each (item, &maker->scopes.map.values) {
		const struct gpuprof_scope *scope = *item;

		facts_add(&facts, "scope", "%" PRIu32 " %s",
			  scope->outer ? scope->outer->id + 1 : 0, scope->name);
		if (facts.count >= NAMES_SIZE || scope->id + 1 == maker->scopes.map.values.count) {
			writer_facts(maker->writer,
				     &(struct block_header){.type = BLOCK_SCOPE_NAMES}, &facts);
			facts.count = 0;
		}
	}
	vec_free(&facts);
}

/* The last block counts the others, so that a part of an index is never taken for the whole. */
static void write_summary(struct maker *maker)
{
	byte_vec facts = {0};

	facts_add(&facts, "blocks", "%zu", maker->capture->range_blocks.count);
	facts_add(&facts, "unfinished", "%" PRIu64, maker->unfinished);
	facts_add(&facts, "too_deep", "%d", maker->scopes.too_deep);
	writer_facts(maker->writer, &(struct block_header){.type = BLOCK_SCOPE_NAMES}, &facts);
	vec_free(&facts);
}

bool range_index_is_whole(struct source *source, struct source_capture *capture)
{
	const size_t count = capture->range_blocks.count;
	struct source_block *last = count ? &capture->range_blocks.at[count - 1] : NULL;
	byte_vec facts = {0};
	const bool whole = last && last->header.type == BLOCK_SCOPE_NAMES &&
			   source_read(source, last, &facts) &&
			   facts_number(&facts, "blocks", -1) == (int64_t)count - 1;

	vec_free(&facts);
	return whole;
}

static uint64_t marked_records(const struct source *source, const struct source_capture *capture)
{
	uint64_t count = 0;

	for (size_t i = 0; i < capture->block_count; i++) {
		const struct block_header *header =
			&source->blocks.at[capture->first_block + i].header;

		count += header->flags & BLOCK_HAS_RANGES ? header->count : 0;
	}
	return count;
}

static int check_store(const struct maker *maker)
{
	const int status = maker->attributes.status ? maker->attributes.status
						    : range_store_status(maker->store);

	if (status == -ERANGE)
		return log_error("%s numbers its ranges too sparsely to be a real capture",
				 maker->capture->path);
	return status ? log_error("cannot use a temporary file in %s: %s", file_temporary_folder(),
				  strerror(-status))
		      : source_scratch_status(maker->source);
}

int range_index_make(struct source *source, struct source_capture *capture, int64_t from_ns)
{
	capture->range_blocks.count = 0;
	if (!marked_records(source, capture))
		return 0;
	if (!source_scratch(source))
		return -1;

	struct maker maker = {.source = source,
			      .capture = capture,
			      .writer = source->scratch,
			      .from_ns = from_ns};
	struct scan written = {.fd = source->scratch_fd, .offset = writer_offset(source->scratch)};

	for (size_t back = 1; !collect_all(&maker, back);)
		back *= 4;
	range_store_each(maker.store, true, pass_work_outwards, &maker);
	range_store_each(maker.store, false, make_spans, &maker);
	flush_spans(&maker);
	flush_scopes(&maker);
	write_names(&maker);
	list_written(capture, &written);
	write_summary(&maker);
	list_written(capture, &written);

	const int status = check_store(&maker);

	range_store_free(maker.store);
	range_attributes_free(&maker.attributes);
	map_free(&maker.scopes.map);
	vec_free(&maker.dual_labels);
	vec_free(&maker.numbers);
	return status;
}

static void append(const struct source *source, const struct source_capture *capture)
{
	const int fd = open(capture->path, O_WRONLY | O_CLOEXEC);
	const off_t size = (off_t)capture->run_size;

	if (fd < 0)
		return;
	if (ftruncate(fd, size) == 0) {
		struct writer *writer = writer_new(fd);

		writer_seek(writer, capture->run_size);
		vec_each (block, &capture->range_blocks)
			writer_copy(writer, source->scratch_fd, block->offset, &block->header);
		if (writer_status(writer))
			(void)!ftruncate(fd, size);
		writer_free(writer);
	}
	close(fd);
}

void range_index_save(char *path, uint64_t max_size)
{
	struct source *source = source_open(&path, 1);

	if (!source)
		return;

	struct source_capture *capture = source->captures.at[0];

	progress_begin("finding ranges");
	if (capture->ended && marked_records(source, capture) >= WORTH_SAVING &&
	    !range_index_is_whole(source, capture) && range_index_make(source, capture, 0) == 0 &&
	    (!max_size || capture->run_size + writer_offset(source->scratch) <= max_size))
		append(source, capture);
	progress_end();
	source_close(source);
}
