/* Turns recorded locations into frames with names, lines and the user's own source text. */
#include "spool/symbols.h"

#include "base/file.h"
#include "capture/format/facts.h"
#include "capture/format/own_code.h"
#include "host/map.h"
#include "host/text.h"

#include <inttypes.h>
#include <sys/stat.h>

#define LARGEST_SOURCE (16U << 20)
#define ALL_SOURCES (256U << 20)
#define LONGEST_LINE 200

struct description {
	byte_vec *facts;
	size_t id;
};

static struct symbol_settings settings;

void symbols_configure(struct symbol_settings chosen)
{
	settings = chosen;
}

/* Each file is read when it is first seen, and so as the program ran it. */
static const byte_vec *source_of(const char *path)
{
	static struct map sources;
	static size_t total;
	bool added = false;
	byte_vec *source = map_get(&sources, path, strlen(path), sizeof(*source), &added);
	struct stat info;

	if (added && total < ALL_SOURCES && *path == '/' && stat(path, &info) == 0 &&
	    S_ISREG(info.st_mode) && file_slurp(path, LARGEST_SOURCE, source) == 0)
		total += source->count;
	else if (added)
		vec_free(source);
	return source;
}

static void add_text(byte_vec *facts, const struct gpuprof_location *location)
{
	const char *line = (const char *)source_of(location->file)->at;

	for (uint32_t i = 1; line && i < location->line; i++) {
		line = strchr(line, '\n');
		line = line ? line + 1 : NULL;
	}
	if (!line)
		return;
	line += strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	line += strspn(line, " \t");

	char *copy = xstrndup(line, MIN(strcspn(line, "\r\n"), LONGEST_LINE));

	facts_add(facts, "text", "%s", text_trim(copy));
	free(copy);
}

static void add_frame(void *context, const struct gpuprof_location *location)
{
	const struct description *description = context;
	const char *const texts[][2] = {{"function", location->function},
					{"file", location->file},
					{"module", location->module},
					{"build_id", location->build_id}};
	const uint32_t flags = own_code_flags(location, settings.own_code);

	facts_add(description->facts, "frame", "%zx %" PRIx32 " %" PRIu32 " %" PRIx64,
		  description->id, flags, location->line, location->offset);
	for (size_t i = 0; i < LENGTH(texts); i++) {
		if (texts[i][1] && *texts[i][1])
			facts_add(description->facts, texts[i][0], "%s", texts[i][1]);
	}
	if (settings.source_text && flags & GPUPROF_LOCATION_OWN && location->file &&
	    location->line)
		add_text(description->facts, location);
}

void symbols_describe(byte_vec *facts, size_t id, const struct definition *definition,
		      const char *const strings[DEFINITION_STRINGS])
{
	struct description description = {facts, id};
	struct gpuprof_location location = {sizeof(location)};

	if (definition->kind == DEFINE_STACK) {
		facts_add(facts, "stack", "%zx %s", id, strings[0]);
		return;
	}
	if (definition->kind == DEFINE_LINE) {
		location.flags = GPUPROF_LOCATION_SCRIPT;
		location.function = strings[0];
		location.file = strings[1];
		location.line = definition->number;
	} else if (definition->kind == DEFINE_ADDRESS) {
		location.offset = strtoull(strings[0], NULL, 16);
		location.module = strings[1];
		location.build_id = strings[2];
	} else {
		return;
	}
	if (settings.backend)
		settings.backend->resolve(settings.host, &location, add_frame, &description);
	else
		add_frame(&description, &location);
}
