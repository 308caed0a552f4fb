/* Reads a process's stacks when its first record needs one, and interns them across processes. */
#include "pipeline/stacks.h"

#include "capture/format/own_code.h"

/* Past these, a record gets no stack. Real programs stay far below them. */
#define MOST_ITEMS (1U << 20) /* in one process's dictionary */
#define MOST_LOCATIONS (1U << 20)
#define MOST_FRAMES (1U << 21) /* a report takes about 260 bytes for each */
#define MOST_BYTES (512U << 20)
#define RECENT_STACKS 4096U

/* What a number of one process stands for. */
struct item {
	uint32_t first, count; /* a location: its frames, in `frames` */
	const struct gpuprof_stack *stack;
};

struct table {
	bool loaded;
	struct map items; /* by number */
};

/* Spares the records of a loop their searches. No record has the number 0. */
struct recent {
	uint64_t number;
	uint32_t process;
	const struct gpuprof_stack *stack;
};

struct stacks {
	struct source *source;
	const char *own_code;
	struct table *tables; /* by process id */
	struct map locations, nodes;
	VEC(const struct gpuprof_location *) frames;
	uint64_t bytes_read;
	struct recent recent[RECENT_STACKS];
};

/* One block's facts, as they are read. */
struct parser {
	struct stacks *stacks;
	struct table *table;
	struct item *item; /* whose frames are coming; NULL if it is known already */
	uint64_t number;
	struct gpuprof_location frame; /* its size is 0 between frames */
	VEC(const struct item *) chain;
};

struct stacks *stacks_new(struct source *source, const char *own_code)
{
	struct stacks *stacks = xcalloc(1, sizeof(*stacks));

	stacks->source = source;
	stacks->own_code = own_code;
	stacks->tables = xcalloc(source->processes.count, sizeof(*stacks->tables));
	return stacks;
}

static bool has_room(struct stacks *stacks, const struct table *table)
{
	const bool room = table->items.values.count < MOST_ITEMS &&
			  stacks->locations.values.count < MOST_LOCATIONS &&
			  stacks->nodes.values.count < MOST_FRAMES &&
			  stacks->frames.count < MOST_FRAMES && stacks->bytes_read < MOST_BYTES;

	if (!room)
		source_warn(stacks->source,
			    "there are too many distinct stacks: later ones are left out");
	return room;
}

/* A library's frame with a line is better than one with a name, and that than an address. */
static uint32_t merit(const struct gpuprof_location *location)
{
	if (location->flags & GPUPROF_LOCATION_GENERATED)
		return 0;
	if (location->flags & GPUPROF_LOCATION_OWN)
		return location->line ? 6 : location->function ? 5 : 4;
	if (location->flags & GPUPROF_LOCATION_SCRIPT)
		return 3;
	return location->line || location->function ? 2 : 1;
}

static const struct gpuprof_stack *push(struct stacks *stacks, const struct gpuprof_stack *caller,
					const struct gpuprof_location *location)
{
	const void *const key[] = {caller, location};
	bool added = false;
	struct gpuprof_stack *node =
		map_get(&stacks->nodes, key, sizeof(key), sizeof(*node), &added);

	if (added)
		*node = (struct gpuprof_stack){
			(uint32_t)stacks->nodes.values.count - 1, location, caller,
			caller && merit(caller->site) > merit(location) ? caller->site : location};
	return node;
}

static void end_frame(struct parser *parser)
{
	struct stacks *stacks = parser->stacks;
	struct gpuprof_location *frame = &parser->frame;
	bool added = false;

	if (frame->size && parser->item) {
		frame->flags = own_code_flags(frame, stacks->own_code);

		struct gpuprof_location *location =
			map_get(&stacks->locations, frame, sizeof(*frame), sizeof(*frame), &added);

		if (added) {
			*location = *frame;
			location->id = (uint32_t)stacks->locations.values.count - 1;
		}
		*vec_add(&stacks->frames) = location;
		parser->item->count++;
	}
	*frame = (struct gpuprof_location){0};
}

/* A spool that is read after a crash repeats what the capture has. The first counts. */
static struct item *new_item(struct parser *parser, uint64_t number)
{
	bool added = false;
	struct item *item =
		map_get(&parser->table->items, &number, sizeof(number), sizeof(*item), &added);

	return added ? item : NULL;
}

static void begin_frame(struct parser *parser, const char *text)
{
	char *rest = NULL;
	const uint64_t number = strtoull(text, &rest, 16);

	end_frame(parser);
	if (number != parser->number) {
		parser->number = number;
		parser->item = new_item(parser, number);
		if (parser->item)
			parser->item->first = (uint32_t)parser->stacks->frames.count;
	}
	parser->frame.size = sizeof(parser->frame);
	parser->frame.flags = (uint32_t)strtoul(rest, &rest, 16);
	parser->frame.line = (uint32_t)strtoul(rest, &rest, 10);
	parser->frame.offset = strtoull(rest, &rest, 16);
}

static void add_stack(struct parser *parser, const char *text)
{
	struct stacks *stacks = parser->stacks;
	char *rest = NULL;

	end_frame(parser);

	struct item *made = new_item(parser, strtoull(text, &rest, 16));

	parser->chain.count = 0;
	for (uint64_t number; made && (number = strtoull(rest, &rest, 16));) {
		const struct item *item = map_find(&parser->table->items, &number, sizeof(number));

		if (item)
			*vec_add(&parser->chain) = item;
	}
	for (size_t i = parser->chain.count; made && i-- > 0;) {
		const struct item *item = parser->chain.at[i];

		for (size_t j = item->count; j-- > 0 && stacks->nodes.values.count < MOST_FRAMES;)
			made->stack = push(stacks, made->stack, stacks->frames.at[item->first + j]);
	}
}

static void parse_fact(struct parser *parser, char *fact)
{
	struct gpuprof_location *frame = &parser->frame;
	const struct {
		const char *key;
		const char **member;
	} texts[] = {{"function", &frame->function},
		     {"file", &frame->file},
		     {"text", &frame->text},
		     {"module", &frame->module},
		     {"build_id", &frame->build_id}};
	const char *key = strsep(&fact, "=");

	if (!fact)
		return;
	if (strcmp(key, "frame") == 0)
		begin_frame(parser, fact);
	else if (strcmp(key, "stack") == 0)
		add_stack(parser, fact);
	for (size_t i = 0; i < LENGTH(texts); i++) {
		if (strcmp(key, texts[i].key) == 0)
			*texts[i].member = catalog_text(&parser->stacks->source->catalog, fact);
	}
}

static void load(struct stacks *stacks, struct table *table, const struct source_process *process)
{
	struct parser parser = {stacks, table};
	byte_vec facts = {0};

	table->loaded = true;
	vec_each (block, &process->capture->stack_blocks) {
		if (block->process != process || !has_room(stacks, table) ||
		    !source_read(stacks->source, block, &facts))
			continue;
		stacks->bytes_read += facts.count;
		bytes_add(&facts, "", 1);
		parser.number = 0;
		parser.item = NULL;
		for (size_t at = 0, length = 0; at < facts.count && has_room(stacks, table);
		     at += length + 1) {
			length = strlen((const char *)facts.at + at);
			parse_fact(&parser, (char *)facts.at + at);
		}
		end_frame(&parser);
	}
	vec_free(&parser.chain);
	vec_free(&facts);
}

NOINLINE static const struct gpuprof_stack *search(struct stacks *stacks, uint32_t process,
						   uint64_t number)
{
	struct table *table = &stacks->tables[process];

	if (!table->loaded)
		load(stacks, table, stacks->source->processes.at[process]);

	const struct item *item = map_find(&table->items, &number, sizeof(number));

	return item ? item->stack : NULL;
}

void stacks_look_up(struct stacks *stacks, struct gpuprof_record *const *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const uint64_t number = stack_number(records[i]);

		if (!number)
			continue;

		const uint32_t process = records[i]->track->process->id;
		struct recent *recent =
			&stacks->recent[(number + 997 * (uint64_t)process) % RECENT_STACKS];

		if (UNLIKELY(recent->number != number || recent->process != process))
			*recent = (struct recent){number, process, search(stacks, process, number)};
		records[i]->stack = recent->stack;
	}
}

const struct map *stacks_frames(const struct stacks *stacks)
{
	return &stacks->nodes;
}

void stacks_free(struct stacks *stacks)
{
	for (size_t i = 0; i < stacks->source->processes.count; i++)
		map_free(&stacks->tables[i].items);
	map_free(&stacks->locations);
	map_free(&stacks->nodes);
	vec_free(&stacks->frames);
	free(stacks->tables);
	free(stacks);
}
