/* Reads the index of ranges, and looks up each record's scope. */
#include "pipeline/ranges.h"

#include "base/log.h"
#include "capture/format/facts.h"
#include "pipeline/range_index.h"
#include "pipeline/scopes.h"

/* With two more for each process. */
#define CACHED_PAGES 256

/* One block of scope numbers. */
struct page {
	uint64_t first;
	struct source_block *block;
	size_t first_name, name_count; /* its capture's part of `numbers` */
	VEC(uint32_t) scopes; /* numbers in `scopes`, once it is read */
};

struct ranges {
	struct source *source;
	struct scopes scopes;
	VEC(uint32_t) numbers; /* for each capture's scopes, those in `scopes` */
	struct map pages;
	VEC(struct page *) loaded;
	const struct page **recent; /* by process id */
	uint64_t unfinished;
};

static void add_names(struct ranges *ranges, const byte_vec *facts, size_t first)
{
	for (const char *text = NULL; (text = facts_next(facts, "scope", text));) {
		char *name = NULL;
		const uint64_t outer = strtoull(text, &name, 10) - 1;
		const uint32_t number = scopes_intern(
			&ranges->scopes,
			catalog_text(&ranges->source->catalog, name + (*name == ' ')),
			outer < ranges->numbers.count - first ? ranges->numbers.at[first + outer]
							      : 0);

		*vec_add(&ranges->numbers) = number;
	}
	ranges->unfinished += (uint64_t)facts_number(facts, "unfinished", 0);
	ranges->scopes.too_deep |= facts_number(facts, "too_deep", 0) != 0;
}

/* After a damaged block, the later names would have the wrong numbers. */
static void read_names(struct ranges *ranges, const struct source_capture *capture)
{
	const size_t first = ranges->numbers.count;
	byte_vec facts = {0};

	vec_each (block, &capture->range_blocks) {
		if (block->header.type != BLOCK_SCOPE_NAMES)
			continue;
		if (!source_read(ranges->source, block, &facts))
			break;
		add_names(ranges, &facts, first);
	}
	vec_free(&facts);
}

static int add_capture(struct ranges *ranges, struct source_capture *capture, int64_t from_ns)
{
	struct source *source = ranges->source;
	const size_t first_name = ranges->numbers.count;

	if (!capture->ranges_added && !range_index_is_whole(source, capture) &&
	    range_index_make(source, capture, capture->live ? from_ns : 0) < 0)
		return -1;
	read_names(ranges, capture);
	vec_each (block, &capture->range_blocks) {
		if (block->header.type == BLOCK_RANGE_SPANS && !capture->ranges_added)
			*vec_add(&source->blocks) = *block;
		if (block->header.type != BLOCK_RANGE_SCOPES)
			continue;

		const uint64_t key[] = {block->process->public.id, block->header.sequence};
		struct page *page = map_get(&ranges->pages, key, sizeof(key), sizeof(*page), NULL);

		*page = (struct page){
			key[1], block, first_name, ranges->numbers.count - first_name, {0}};
	}
	capture->ranges_added = true;
	return 0;
}

struct ranges *ranges_derive(struct source *source, int64_t from_ns)
{
	struct ranges *ranges = xcalloc(1, sizeof(*ranges));
	int status = 0;

	ranges->source = source;
	ranges->recent = xcalloc(source->processes.count, sizeof(const struct page *));
	progress_begin("finding ranges");
	for (size_t i = 0; i < source->captures.count && !status; i++)
		status = add_capture(ranges, source->captures.at[i], from_ns);
	progress_end();
	if (status || source_sort(source) < 0) {
		ranges_free(ranges);
		return NULL;
	}
	if (ranges->unfinished)
		source_warn(source, "ranges left open, and ended with their process: %zu",
			    (size_t)ranges->unfinished);
	if (ranges->scopes.too_deep)
		source_warn(source,
			    "ranges nest over %d deep, and deeper ones count as siblings; is a pop "
			    "missing?",
			    SCOPES_MAX_DEPTH);
	return ranges;
}

static void unload(struct ranges *ranges)
{
	vec_each (page, &ranges->loaded)
		vec_free(&(*page)->scopes);
	ranges->loaded.count = 0;
	memset(ranges->recent, 0, ranges->source->processes.count * sizeof(const struct page *));
}

static void load(struct ranges *ranges, struct page *page)
{
	byte_vec bytes = {0};

	if (ranges->loaded.count >= CACHED_PAGES + 2 * ranges->source->processes.count)
		unload(ranges);
	*vec_add(&ranges->loaded) = page;
	if (page->block->header.size <= SCOPES_PER_BLOCK * sizeof(uint32_t))
		source_read(ranges->source, page->block, &bytes);
	vec_reserve(&page->scopes, bytes.count / sizeof(uint32_t));
	for (size_t at = 0; at + sizeof(uint32_t) <= bytes.count; at += sizeof(uint32_t)) {
		uint32_t number = 0;

		memcpy(&number, bytes.at + at, sizeof(number));
		*vec_add(&page->scopes) =
			number - 1 < page->name_count
				? ranges->numbers.at[page->first_name + number - 1]
				: 0;
	}
	vec_free(&bytes);
}

static const struct page *find_page(struct ranges *ranges, uint32_t process, uint64_t first)
{
	const uint64_t key[] = {process, first};
	struct page *page = map_find(&ranges->pages, key, sizeof(key));

	if (page && !page->scopes.at)
		load(ranges, page);
	return ranges->recent[process] = page;
}

const struct gpuprof_scope *ranges_scope_of(struct ranges *ranges,
					    const struct gpuprof_record *record)
{
	const uint32_t process = record->track->process->id;
	const uint64_t place = record->range % SCOPES_PER_BLOCK, first = record->range - place;
	const struct page *page = ranges->recent[process];

	if (!page || page->first != first)
		page = find_page(ranges, process, first);
	return page && place < page->scopes.count
		       ? scopes_at(&ranges->scopes, page->scopes.at[place])
		       : NULL;
}

const struct map *ranges_scopes(const struct ranges *ranges)
{
	return &ranges->scopes.map;
}

void ranges_free(struct ranges *ranges)
{
	unload(ranges);
	vec_free(&ranges->loaded);
	vec_free(&ranges->numbers);
	map_free(&ranges->pages);
	map_free(&ranges->scopes.map);
	free(ranges->recent);
	free(ranges);
}
