/* Chooses and reads the lists of open ranges for a late window. */
#include "pipeline/range_skip.h"

#include "capture/format/facts.h"

struct skipped {
	size_t passed; /* later lists */
	uint64_t offset; /* of the chosen one; 0 for none */
	struct map ranges;
	time_vec edges_ns;
};

static struct skipped *skipped_of(const struct range_skip *skip, const struct source_block *block)
{
	return map_find(&skip->processes, &block->process->public.id, sizeof(uint32_t));
}

static void read_list(struct skipped *skipped, struct source *source, struct source_block *list)
{
	byte_vec facts = {0};

	if (source_read(source, list, &facts))
		skipped->offset = list->offset;
	for (const char *edge = NULL; (edge = facts_next(&facts, "edge", edge));) {
		char *rest = NULL;
		const uint64_t range = strtoull(edge, &rest, 10);

		map_get(&skipped->ranges, &range, sizeof(range), 0, NULL);
		*vec_add(&skipped->edges_ns) = strtoll(rest, NULL, 10);
	}
	vec_free(&facts);
}

void range_skip_choose(struct range_skip *skip, struct source *source,
		       const struct source_capture *capture, int64_t from_ns, size_t back)
{
	for (size_t i = capture->open_lists.count; i-- > 0;) {
		struct source_block *list = &capture->open_lists.at[i];

		if (list->header.last_ns + capture->shift_ns >= from_ns)
			continue;

		struct skipped *skipped = map_get(&skip->processes, &list->process->public.id,
						  sizeof(uint32_t), sizeof(*skipped), NULL);

		if (skipped->passed++ == back)
			read_list(skipped, source, list);
		skip->any |= skipped->offset != 0;
	}
}

/* A trim puts the edges that it carries over after the lists that name them. */
bool range_skip_covers(const struct range_skip *skip, const struct source_block *block)
{
	const struct skipped *skipped = skipped_of(skip, block);

	return skipped && skipped->offset && !block->in_scratch &&
	       (block->offset < skipped->offset || block->header.flags & BLOCK_CARRIED);
}

bool range_skip_needs_block(const struct range_skip *skip, const struct source_block *block)
{
	vec_each (ns, &skipped_of(skip, block)->edges_ns) {
		if (*ns >= block->header.first_ns && *ns <= block->header.last_ns)
			return true;
	}
	return false;
}

bool range_skip_needs_range(const struct range_skip *skip, const struct source_block *block,
			    uint64_t range)
{
	return map_find(&skipped_of(skip, block)->ranges, &range, sizeof(range)) != NULL;
}

void range_skip_free(struct range_skip *skip)
{
	vec_each (item, &skip->processes.values) {
		struct skipped *skipped = *item;

		map_free(&skipped->ranges);
		vec_free(&skipped->edges_ns);
	}
	map_free(&skip->processes);
	skip->any = false;
}
