/* Gives an importer its ids, checks its events, and passes them to the sorter. */
#include "import/intake.h"

#include "base/log.h"
#include "capture/format/format.h"
#include "guest/clock.h"
#include "guest/hash.h"

#include <errno.h>
#include <stdio.h>

#define MOST_PROCESSES 65536U
#define MOST_DEVICES 4096U
#define MOST_TRACKS (1U << 18)
#define MOST_LABELS (1U << 20)
#define MOST_LOCATIONS (1U << 18)
#define MOST_STACKS (1U << 20)
#define MOST_NAME_BYTES (128U << 20)
#define MOST_VALUE_BYTES (32U << 20)
#define MOST_NOTES 64U /* warnings, kinds of skipped events, and a device's properties */
#define MOST_ARGUMENTS 1024U
#define LONGEST_KIND 64U
/* Tools map a device's clock roughly, and so a command may seem to start before its call. */
#define COMMAND_LAG_NS (50 * NS_PER_MS)

_Static_assert(sizeof(struct item) + GPUPROF_MAX_ATTRIBUTES * sizeof(struct gpuprof_attribute) <=
		       SORTER_LARGEST_ITEM,
	       "the sorter takes any item");

static struct intake *intake_of(const struct gpuprof_import *import)
{
	return CONTAINER_OF(import, struct intake, public);
}

static const char *intern(struct intake *intake, const char *text)
{
	if (!text)
		return NULL;
	if (intake->catalog.text_size - intake->value_size >= MOST_NAME_BYTES) {
		intake->refusal = "it has over 128 MiB of different names";
		return "";
	}
	if (strnlen(text, LONGEST_IMPORTED_TEXT) < LONGEST_IMPORTED_TEXT)
		return catalog_text(&intake->catalog, text);

	char *start = xstrndup(text, LONGEST_IMPORTED_TEXT);

	text = catalog_text(&intake->catalog, start);
	free(start);
	return text;
}

static void skip(const struct gpuprof_import *import, const char *kind, uint64_t count)
{
	struct map *skipped = &intake_of(import)->skipped;

	if (!count)
		return;
	if (skipped->values.count >= MOST_NOTES &&
	    !map_find(skipped, kind, strnlen(kind, LONGEST_KIND)))
		kind = CATALOG_OTHERS;
	*(uint64_t *)map_get(skipped, kind, strnlen(kind, LONGEST_KIND), sizeof(count), NULL) +=
		count;
}

/* Values may all differ, and so are the first thing to go. NULL if there is no room. */
static const char *intern_value(struct intake *intake, const char *text)
{
	const size_t before = intake->catalog.text_size;

	if (intake->value_size >= MOST_VALUE_BYTES &&
	    !map_find(&intake->catalog.texts, text, strlen(text))) {
		skip(&intake->public, "text past 32 MiB of different ones", 1);
		return NULL;
	}
	text = intern(intake, text);
	intake->value_size += intake->catalog.text_size - before;
	return text;
}

/* As map_get, but NULL if the map is full. */
static void *admit(struct map *map, size_t most, const void *key, size_t key_size, size_t size)
{
	return map->values.count < most ? map_get(map, key, key_size, size, NULL)
					: map_find(map, key, key_size);
}

static uint32_t refuse(struct intake *intake, const char *refusal)
{
	if (!intake->refusal)
		intake->refusal = refusal;
	return 0;
}

static uint32_t process_id(const struct gpuprof_import *import, uint64_t number, int32_t pid,
			   const char *name)
{
	struct intake *intake = intake_of(import);
	struct intake_process *process = admit(&intake->processes, MOST_PROCESSES, &number,
					       sizeof(number), sizeof(*process));

	if (!process)
		return refuse(intake, "it has over 65,536 processes");
	if (!process->public.id)
		process->public = (struct gpuprof_process){(uint32_t)intake->processes.values.count,
							   .rank = -1};
	if (pid)
		process->public.pid = pid;
	if (name)
		process->name = intern(intake, name);
	return process->public.id;
}

static uint32_t device_id(const struct gpuprof_import *import, uint64_t number, const char *key,
			  const char *name)
{
	struct intake *intake = intake_of(import);
	struct intake_device *device =
		admit(&intake->devices, MOST_DEVICES, &number, sizeof(number), sizeof(*device));

	if (!device)
		return refuse(intake, "it has over 4,096 devices");
	if (!device->public.id)
		device->public.id = (uint32_t)intake->devices.values.count;
	if (key)
		device->public.key = intern(intake, key);
	if (name && *name)
		device->public.name = intern(intake, name);
	return device->public.id;
}

static struct gpuprof_track *find_track(struct intake *intake, uint32_t process, uint32_t device,
					int32_t tid, const char *name)
{
	const uintptr_t key[] = {process, device, (uintptr_t)tid, (uintptr_t)name};
	const struct intake_process *owner = intake_at(&intake->processes, process);
	const struct intake_device *card = intake_at(&intake->devices, device);
	struct gpuprof_track *track =
		owner ? admit(&intake->tracks, MOST_TRACKS, key, sizeof(key), sizeof(*track))
		      : NULL;

	if (!track)
		refuse(intake, owner ? "it has over 262,144 threads and queues"
				     : "its importer made a track without a process");
	else if (!track->id)
		*track = (struct gpuprof_track){(uint32_t)intake->tracks.values.count, tid, name,
						&owner->public, card ? &card->public : NULL};
	return track;
}

/* A track is a thread by having a tid. */
static uint32_t thread_id(const struct gpuprof_import *import, uint32_t process, int32_t tid,
			  const char *name)
{
	struct intake *intake = intake_of(import);
	struct gpuprof_track *track = find_track(intake, process, 0, tid ? tid : INT32_MAX, NULL);

	if (track && (name || !track->name)) {
		char number[32];

		snprintf(number, sizeof(number), "thread %d", tid);
		track->name = intern(intake, name ? name : number);
	}
	return track ? track->id : 0;
}

static uint32_t track_id(const struct gpuprof_import *import, uint32_t process, uint32_t device,
			 const char *name)
{
	struct intake *intake = intake_of(import);
	const struct gpuprof_track *track =
		find_track(intake, process, device, 0, intern(intake, name ? name : ""));

	return track ? track->id : 0;
}

static uint32_t find_label(struct intake *intake, const char *category, const char *name,
			   const char *unit, uint32_t role)
{
	const char *const texts[] = {intern(intake, name && *name ? name : "(unnamed)"),
				     intern(intake, category ? category : ""), intake->backend,
				     intern(intake, unit ? unit : "")};

	if (intake->catalog.labels.values.count >= MOST_LABELS)
		return refuse(intake, "it has over 1,048,576 different names");
	return catalog_give_role(catalog_label_of(&intake->catalog, texts), role)->id + 1;
}

static uint32_t label_id(const struct gpuprof_import *import, const char *category,
			 const char *name, uint32_t role)
{
	return find_label(intake_of(import), category, name, NULL, role);
}

static uint32_t counter_label_id(const struct gpuprof_import *import, const char *name,
				 const char *unit)
{
	return find_label(intake_of(import), "counter", name, unit, 0);
}

static uint32_t location_id(const struct gpuprof_import *import,
			    const struct gpuprof_location *given)
{
	struct intake *intake = intake_of(import);
	const struct gpuprof_location key = {.flags = given->flags,
					     .line = given->line,
					     .function = intern(intake, given->function),
					     .file = intern(intake, given->file),
					     .module = intern(intake, given->module)};
	struct gpuprof_location *location =
		admit(&intake->locations, MOST_LOCATIONS, &key, sizeof(key), sizeof(key));

	if (!location) {
		skip(import, "frame past 262,144 different ones", 1);
		return 0;
	}
	if (!location->id) {
		*location = key;
		location->id = (uint32_t)intake->locations.values.count;
	}
	return location->id;
}

static uint32_t stack_id(const struct gpuprof_import *import, uint32_t callers, uint32_t location)
{
	struct intake *intake = intake_of(import);
	const uint32_t key[] = {intake_at(&intake->stacks, callers) ? callers : 0, location};

	if (!intake_at(&intake->locations, location))
		return key[0];

	struct intake_stack *stack =
		admit(&intake->stacks, MOST_STACKS, key, sizeof(key), sizeof(*stack));

	if (!stack) {
		skip(import, "frame past 1,048,576 different stacks", 1);
		return key[0];
	}
	if (!stack->id)
		*stack = (struct intake_stack){(uint32_t)intake->stacks.values.count, key[0],
					       location};
	return stack->id;
}

/* Most keys are constants, and so come again at the same address. */
static const char *intern_key(struct intake *intake, const char *key)
{
	const char **recent = &intake->keys[hash_word(0, (uintptr_t)key) % LENGTH(intake->keys)];

	if (!*recent || strcmp(*recent, key) != 0)
		*recent = intern(intake, key);
	return *recent;
}

static uint16_t keep_attributes(struct intake *intake, const struct gpuprof_event *event,
				struct gpuprof_attribute *kept)
{
	const uint32_t given =
		event->attributes ? MIN(event->attribute_count, GPUPROF_MAX_ATTRIBUTES) : 0;
	uint16_t count = 0;

	for (uint32_t i = 0; i < given; i++) {
		const struct gpuprof_attribute *at = &event->attributes[i];
		const bool text = at->type == GPUPROF_ATTRIBUTE_TEXT;

		if (!at->key || at->type > GPUPROF_ATTRIBUTE_TEXT || (text && !at->as.text))
			continue;
		/* Descriptions are compared as bytes, padding too. */
		memset(&kept[count], 0, sizeof(*kept));
		kept[count].key = intern_key(intake, at->key);
		kept[count].type = at->type;
		kept[count].as = at->as;
		if (text)
			kept[count].as.text = intern_value(intake, at->as.text);
		if (!text || kept[count].as.text)
			count++;
	}
	return count;
}

/* Of the spans that start together, the outer come first: the longer, and a call last. */
static struct sort_key key_of(const struct gpuprof_event *event, const struct gpuprof_track *track)
{
	const uint64_t length =
		event->treatment & GPUPROF_EVENT_OPEN ? TIME_LIMIT : (uint64_t)event->duration_ns;

	return (struct sort_key){
		.group = track->process->id,
		.time = event->start_ns + (track->device ? COMMAND_LAG_NS : 0),
		.tie = (uint64_t)(event->correlation != 0) << 63 | ((uint64_t)TIME_LIMIT - length),
	};
}

static void add_item(struct intake *intake, const struct gpuprof_event *event,
		     const struct gpuprof_track *track)
{
	struct gpuprof_attribute attributes[GPUPROF_MAX_ATTRIBUTES];
	const uint16_t count = keep_attributes(intake, event, attributes);
	const char *text = event->kind == GPUPROF_MESSAGE
				   ? intern_value(intake, event->text ? event->text : "")
				   : intern(intake, event->status);
	struct sort_key key = key_of(event, track);

	if (event->kind == GPUPROF_MESSAGE && !text)
		return;
	key.size = (uint32_t)(sizeof(struct item) + count * sizeof(*attributes));

	struct item *item = sorter_add(intake->sorter, &key);

	*item = (struct item){
		.key = key,
		.start_ns = event->start_ns,
		.duration_ns = event->duration_ns,
		.bytes = event->bytes,
		.correlation = event->correlation,
		.link = event->link,
		.text = text,
		.label = event->label,
		.track = event->track,
		.location = intake_at(&intake->locations, event->location) ? event->location : 0,
		.callers = intake_at(&intake->stacks, event->callers) ? event->callers : 0,
		.kind = event->kind,
		.flags = event->flags & (uint16_t)~GPUPROF_QUEUED,
		.treatment = (uint16_t)event->treatment,
		.attribute_count = count,
	};
	if (event->kind == GPUPROF_COUNTER)
		item->value = event->value;
	memcpy(item->attributes, attributes, count * sizeof(*attributes));
	intake->first_ns = MIN(intake->first_ns, event->start_ns);
	intake->last_ns = MAX(intake->last_ns, event->start_ns + event->duration_ns);
	intake->events++;
	((struct intake_process *)intake_at(&intake->processes, key.group))->events++;
}

static int write_event(const struct gpuprof_import *import, const struct gpuprof_event *event)
{
	struct intake *intake = intake_of(import);
	const bool whole = event->size >= sizeof(*event);
	const struct gpuprof_track *track = whole ? intake_at(&intake->tracks, event->track) : NULL;

	if (!track)
		refuse(intake, "its importer wrote an event without a size or a track");
	else if (event->kind < GPUPROF_SPAN || event->kind > GPUPROF_MESSAGE)
		refuse(intake, "its importer wrote an event of an unknown kind");
	else if (event->label ? !intake_at(&intake->catalog.labels, event->label)
			      : event->kind != GPUPROF_SPAN || !track->tid || !event->location)
		refuse(intake, "its importer wrote an event without a label");
	if (intake->refusal)
		return -EINVAL;
	if (event->start_ns <= -TIME_LIMIT || event->start_ns >= TIME_LIMIT ||
	    event->duration_ns < 0 || event->duration_ns >= TIME_LIMIT - MAX(event->start_ns, 0))
		skip(import, "event with an impossible time", 1);
	else
		add_item(intake, event, track);
	return sorter_status(intake->sorter);
}

static void describe_device(const struct gpuprof_import *import, uint32_t id, const char *property,
			    uint64_t value)
{
	struct intake *intake = intake_of(import);
	struct intake_device *device = intake_at(&intake->devices, id);

	if (device && device->properties.count < MOST_NOTES && !strchr(property, ' '))
		*vec_add(&device->properties) =
			(struct gpuprof_attribute){intern(intake, property), .as.uint = value};
}

static void set_host(const struct gpuprof_import *import, const char *name)
{
	intake_of(import)->host = name && *name ? intern(intake_of(import), name) : NULL;
}

static void set_rank(const struct gpuprof_import *import, uint32_t process, int32_t rank,
		     int32_t ranks)
{
	struct intake *intake = intake_of(import);
	struct intake_process *one = intake_at(&intake->processes, process);

	*(one ? &one->public.rank : &intake->rank) = MAX(rank, -1);
	intake->ranks = MAX(ranks, intake->ranks);
}

static void set_clock(const struct gpuprof_import *import, int64_t offset_ns)
{
	if (offset_ns > -TIME_LIMIT && offset_ns < TIME_LIMIT)
		intake_of(import)->offset_ns = offset_ns;
}

static void add_argument(const struct gpuprof_import *import, const char *word)
{
	if (intake_of(import)->arguments.count < MOST_ARGUMENTS)
		strings_add(&intake_of(import)->arguments, xstrndup(word, LONGEST_IMPORTED_TEXT));
}

static void cut_short(const struct gpuprof_import *import)
{
	intake_of(import)->cut_short = true;
}

GPUPROF_PRINTF(2, 3) static void warn(const struct gpuprof_import *import, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = xvprintf(format, arguments);
	va_end(arguments);
	admit(&intake_of(import)->warnings, MOST_NOTES, text, strnlen(text, LONGEST_IMPORTED_TEXT),
	      0);
	free(text);
}

static void progress(const struct gpuprof_import *import, uint64_t done, uint64_t total)
{
	progress_update(done, total);
}

void intake_open(struct intake *intake, const char *backend, const char *path, int fd)
{
	*intake = (struct intake){
		.public = {sizeof(intake->public),
			   fd,
			   path,
			   .process = process_id,
			   .device = device_id,
			   .thread = thread_id,
			   .track = track_id,
			   .label = label_id,
			   .counter_label = counter_label_id,
			   .location = location_id,
			   .stack = stack_id,
			   .write = write_event,
			   .describe_device = describe_device,
			   .set_host = set_host,
			   .set_rank = set_rank,
			   .set_clock = set_clock,
			   .add_argument = add_argument,
			   .skip = skip,
			   .cut_short = cut_short,
			   .warn = warn,
			   .progress = progress},
		.sorter = sorter_new(),
		.first_ns = INT64_MAX,
		.last_ns = INT64_MIN,
		.rank = -1,
	};
	intake->backend = intern(intake, backend);
}

void intake_close(struct intake *intake)
{
	struct map *const maps[] = {&intake->processes, &intake->devices, &intake->tracks,
				    &intake->locations, &intake->stacks,  &intake->warnings,
				    &intake->skipped};

	vec_each (device, &intake->devices.values)
		vec_free(&((struct intake_device *)*device)->properties);
	for (size_t i = 0; i < LENGTH(maps); i++)
		map_free(maps[i]);
	strings_free(&intake->arguments);
	catalog_free(&intake->catalog);
	sorter_free(intake->sorter);
}
