/* Keeps the costliest frames that fit the page. The time of the others goes to their callers. */
#include "stacks.h"

#include "../common/records.h"
#include "host/operators.h"

#define ALL_STACKS_BYTES (2 << 20)
/* About what each takes, besides a place's texts. */
#define FRAME_BYTES 28
#define PLACE_BYTES 24

/* Of times that are not negative. */
static int64_t saturated_sum(int64_t a, int64_t b)
{
	return a + MIN(b, INT64_MAX - a);
}

void stacks_survey(struct stacks *stacks, const struct gpuprof_record *record)
{
	if (!record->stack)
		return;

	struct stack_use *use = vec_slot(&stacks->uses, record->stack->id);

	use->stack = record->stack;
	if (gpuprof_is_command(record))
		use->launches = true;
	else if (record->kind == GPUPROF_SPAN)
		use->called_ns = saturated_sum(use->called_ns, span_ns(record));
}

static struct frame *frame_of(struct stacks *stacks, const struct gpuprof_stack *stack)
{
	const struct profile_node *node = *vec_slot(&stacks->profile.by_stack, stack->id);

	return node ? &stacks->frames.at[node->id] : NULL;
}

static uint32_t operator_number(struct stacks *stacks, const struct gpuprof_stack *stack)
{
	bool backward = false;
	char *name = stack_operator(stack, &backward);

	if (!name)
		return 0;

	char *title = xprintf("%.200s, %s", name, backward ? "backward" : "forward");
	const uint32_t number = map_number(&stacks->operators, title, strlen(title), NULL);

	free(title);
	free(name);
	return number + 1;
}

static void weigh(struct stacks *stacks)
{
	vec_each (item, &stacks->profile.nodes.values) {
		const struct profile_node *node = *item;
		struct frame *frame = vec_slot(&stacks->frames, node->id);

		frame->node = node;
		for (size_t i = 0; i < MEASURES; i++)
			frame->weight += (double)(frame->values[i] = MAX(node->values[i], 0));
	}
	vec_each (use, &stacks->uses) {
		struct frame *frame = use->stack ? frame_of(stacks, use->stack) : NULL;

		if (!frame)
			continue;
		frame->weight++;
		frame->called_ns = saturated_sum(frame->called_ns, use->called_ns);
		if (use->launches && !frame->operator)
			frame->operator= operator_number(stacks, use->stack);
	}
	for (size_t i = stacks->frames.count; i--;) {
		const struct frame *frame = &stacks->frames.at[i];

		if (frame->node->caller)
			stacks->frames.at[frame->node->caller->id].weight += frame->weight;
	}
}

/* So a caller comes before its callees. */
static int by_weight(const void *left, const void *right)
{
	const struct frame *a = *(struct frame *const *)left, *b = *(struct frame *const *)right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a, b);
}

static size_t text_bytes(const char *text)
{
	return text ? strnlen(text, NAME_BYTES) : 0;
}

static void keep_heaviest(struct stacks *stacks, size_t limit)
{
	size_t bytes = 0, kept = 0;

	vec_each (frame, &stacks->frames) {
		if (frame->weight > 0)
			*vec_add(&stacks->kept) = frame;
	}
	vec_sort(&stacks->kept, by_weight);
	for (; kept < stacks->kept.count && bytes < limit; kept++) {
		struct frame *frame = stacks->kept.at[kept];
		const struct profile_place *place = frame->node->place;
		bool added = false;

		frame->place = map_number(&stacks->places, &place, sizeof(const void *), &added);
		bytes += FRAME_BYTES;
		if (added)
			bytes += PLACE_BYTES + text_bytes(place->name) + text_bytes(place->file) +
				 text_bytes(place->text);
		frame->number = (uint32_t)kept + 1;
	}
	stacks->left_out = stacks->kept.count - kept;
	stacks->kept.count = kept;
}

static uint32_t caller_number(const struct stacks *stacks, const struct frame *frame)
{
	return frame->node->caller ? stacks->frames.at[frame->node->caller->id].number : 0;
}

static void fold_the_rest(struct stacks *stacks)
{
	vec_each (frame, &stacks->frames) {
		if (frame->number || !(frame->number = caller_number(stacks, frame)))
			continue;

		struct frame *caller = stacks->kept.at[frame->number - 1];

		for (size_t i = 0; i < MEASURES; i++)
			caller->values[i] = saturated_sum(caller->values[i], frame->values[i]);
		caller->called_ns = saturated_sum(caller->called_ns, frame->called_ns);
	}
}

int stacks_choose(struct stacks *stacks, const struct gpuprof_report *run, uint32_t runs)
{
	const int status = stacks->uses.count ? profile_read(&stacks->profile, run) : 0;

	if (status)
		return status;
	weigh(stacks);
	keep_heaviest(stacks, ALL_STACKS_BYTES / runs);
	fold_the_rest(stacks);
	return 0;
}

uint32_t stacks_number(struct stacks *stacks, const struct gpuprof_record *record)
{
	const struct frame *frame = record->stack ? frame_of(stacks, record->stack) : NULL;

	return frame ? frame->number : 0;
}

static void add_frame(struct buffer *json, const struct stacks *stacks, const struct frame *frame)
{
	json_comma(json);
	buffer_unsigned(json, caller_number(stacks, frame));
	add_field(json, frame->place);
	add_field(json, frame->operator);
	add_field(json, frame->values[MEASURE_GPU]);
	add_field(json, frame->values[MEASURE_WAIT]);
	add_field(json, frame->values[MEASURE_IDLE]);
	add_field(json, frame->values[MEASURE_STARTUP]);
	add_field(json, frame->called_ns);
}

static const struct profile_place *place_at(const void *item)
{
	const struct profile_place *place = NULL;

	memcpy(&place, map_key(item), sizeof(const void *));
	return place;
}

static void add_place(struct page *page, const struct profile_place *place)
{
	struct buffer *json = &page->json;
	const char *kind = place->own ? "own" : place->native ? "native" : "script";

	json_comma(json);
	buffer_format(json, "[\"%s\",", place->command ? "command" : kind);
	json_start(json, place->name, NAME_BYTES);
	buffer_add(json, ",");
	json_start(json, place->file ? place->file : "", NAME_BYTES);
	add_field(json, place->line);
	buffer_add(json, ",");
	json_start(json, place->text && page->source != SOURCE_NO ? place->text : "", NAME_BYTES);
	buffer_add(json, "]");
}

/* Each line of the user's that has a text, and whether it costs time after start-up. */
static void add_own_lines(struct page *page, const struct stacks *stacks)
{
	bool *costly = xcalloc(stacks->kept.count + 1, sizeof(*costly));
	line_vec lines = {0};

	for (size_t number = stacks->kept.count; number; number--) {
		const struct frame *frame = stacks->kept.at[number - 1];
		const struct profile_place *place = frame->node->place;

		costly[number] |= frame->values[MEASURE_GPU] || frame->values[MEASURE_WAIT] ||
				  frame->values[MEASURE_IDLE];
		costly[caller_number(stacks, frame)] |= costly[number];
		if (place->own && place->file && place->line && place->text)
			*vec_add(&lines) = (struct line){place->file, place->text, place->line,
							 costly[number]};
	}
	add_sources(page, &lines);
	vec_free(&lines);
	free(costly);
}

void add_stacks(struct page *page, const struct stacks *stacks)
{
	struct buffer *json = &page->json;

	buffer_format(json, "{\"leftOut\":%zu,\"frames\":[", stacks->left_out);
	vec_each (frame, &stacks->kept)
		add_frame(json, stacks, *frame);
	buffer_add(json, "],\"places\":[");
	vec_each (item, &stacks->places.values)
		add_place(page, place_at(*item));
	buffer_add(json, "],\"operators\":");
	add_keys(json, &stacks->operators);
	buffer_add(json, ",\"sources\":");
	add_own_lines(page, stacks);
	buffer_add(json, "}");
}

void stacks_free(struct stacks *stacks)
{
	vec_free(&stacks->uses);
	profile_free(&stacks->profile);
	vec_free(&stacks->frames);
	vec_free(&stacks->kept);
	map_free(&stacks->places);
	map_free(&stacks->operators);
}
