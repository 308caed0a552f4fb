/* Parses a DRM client's fdinfo. */
#include "fdinfo.h"

#include <string.h>

#define BLANKS " \t\r"

enum meaning {
	CAPACITY,
	BUSY_NS,
	ALL_CYCLES,
	BUSY_CYCLES,
	RESIDENT,
	ALLOCATED,
};

/* Each comes before any that is a prefix of it. */
static const struct {
	const char *prefix;
	enum meaning meaning;
} families[] = {
	{"drm-engine-capacity-", CAPACITY}, {"drm-engine-", BUSY_NS},
	{"drm-total-cycles-", ALL_CYCLES},  {"drm-cycles-", BUSY_CYCLES},
	{"drm-resident-", RESIDENT},	    {"drm-memory-", RESIDENT},
	{"drm-total-", ALLOCATED},
};

struct line {
	char key[2 * NAME_SIZE], value[NAME_SIZE];
};

static bool copy_trimmed(char *to, size_t size, const char *from, const char *end)
{
	from += strspn(from, BLANKS);
	while (end > from && strchr(BLANKS, end[-1]))
		end--;
	if (end <= from || (size_t)(end - from) >= size)
		return false;
	*(char *)mempcpy(to, from, (size_t)(end - from)) = '\0';
	return true;
}

static struct fdinfo_engine *engine_named(struct fdinfo *info, const char *name)
{
	for (size_t i = 0; i < info->engine_count; i++) {
		if (strcmp(info->engines[i].name, name) == 0)
			return &info->engines[i];
	}
	if (info->engine_count == FDINFO_ITEMS)
		return NULL;

	struct fdinfo_engine *engine = &info->engines[info->engine_count++];

	*engine = (struct fdinfo_engine){.capacity = 1};
	memcpy(engine->name, name, strlen(name));
	return engine;
}

static void take_engine(struct fdinfo *info, enum meaning meaning, const char *name,
			uint64_t number, const char *unit)
{
	struct fdinfo_engine *engine =
		strcmp(unit, meaning == BUSY_NS ? "ns" : "") == 0 ? engine_named(info, name) : NULL;

	if (!engine)
		return;
	if (meaning == CAPACITY) {
		engine->capacity = MAX(number, 1);
	} else if (meaning == ALL_CYCLES) {
		engine->cycles = number;
	} else {
		engine->busy = number;
		engine->in_cycles = meaning == BUSY_CYCLES;
	}
}

static bool to_bytes(uint64_t *number, const char *unit)
{
	static const char *const units[] = {"", "KiB", "MiB", "GiB"};

	for (size_t i = 0; i < LENGTH(units); i++) {
		if (strcmp(unit, units[i]) == 0)
			return !__builtin_mul_overflow(*number, UINT64_C(1) << 10 * i, number);
	}
	return false;
}

static void take_region(struct fdinfo *info, bool resident, const char *name, uint64_t bytes)
{
	size_t i = 0;

	while (i < info->region_count && strcmp(info->regions[i].name, name) != 0)
		i++;
	if (i == FDINFO_ITEMS || (i < info->region_count && info->regions[i].resident && !resident))
		return;
	info->regions[i] = (struct fdinfo_region){.bytes = bytes, .resident = resident};
	memcpy(info->regions[i].name, name, strlen(name));
	info->region_count = MAX(info->region_count, i + 1);
}

static void take_figure(struct fdinfo *info, const char *key, uint64_t number, const char *unit)
{
	for (size_t i = 0; i < LENGTH(families); i++) {
		const size_t length = strlen(families[i].prefix);
		const enum meaning meaning = families[i].meaning;

		if (strncmp(key, families[i].prefix, length) != 0)
			continue;

		const char *name = key + length;

		if (!*name || strlen(name) >= NAME_SIZE)
			return;
		if (meaning != RESIDENT && meaning != ALLOCATED)
			take_engine(info, meaning, name, number, unit);
		else if (to_bytes(&number, unit))
			take_region(info, meaning == RESIDENT, name, number);
		return;
	}
}

/* Returns whether it gave the client's id. */
static bool take_line(struct fdinfo *info, const struct line *line)
{
	const char *rest = line->value;
	uint64_t number = 0;

	if (strcmp(line->key, "drm-driver") == 0)
		memcpy(info->driver, line->value, NAME_SIZE);
	else if (strcmp(line->key, "drm-pdev") == 0)
		memcpy(info->address, line->value, NAME_SIZE);
	if (!take_number(&rest, &number))
		return false;
	if (strcmp(line->key, "drm-client-id") == 0) {
		info->client = number;
		return true;
	}
	take_figure(info, line->key, number, rest + strspn(rest, BLANKS));
	return false;
}

bool fdinfo_parse(struct fdinfo *info, const char *text)
{
	bool has_client = false;

	*info->driver = *info->address = '\0';
	info->engine_count = info->region_count = 0;
	/* A last line without its end was cut short, perhaps in a number. */
	for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
		const char *colon = memchr(text, ':', (size_t)(end - text));
		struct line line = {0};

		if (colon && copy_trimmed(line.key, sizeof(line.key), text, colon) &&
		    copy_trimmed(line.value, sizeof(line.value), colon + 1, end))
			has_client |= take_line(info, &line);
	}
	return has_client && *info->driver;
}
