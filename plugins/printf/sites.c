/* Counts messages by the kernel and the call that printed them. */
#include "sites.h"

#include "host/map.h"
#include "host/tables.h"
#include "settings.h"

#include <inttypes.h>

/* From a message's attributes. What they do not say is NULL or 0. */
struct call_site {
	const char *file, *format;
	uint64_t line;
};

struct site {
	const char *kernel;
	char *file, *format, *place, *first;
	uint64_t line, count, number;
};

struct sites {
	struct map map;
	byte_vec key;
};

static struct call_site call_site_of(const struct gpuprof_record *message)
{
	struct call_site site = {0};

	for (uint32_t i = 0; i < message->attribute_count; i++) {
		const struct gpuprof_attribute *attribute = &message->attributes[i];
		const bool text = attribute->type == GPUPROF_ATTRIBUTE_TEXT;

		if (attribute->type == GPUPROF_ATTRIBUTE_UINT &&
		    strcmp(attribute->key, "line") == 0)
			site.line = attribute->as.uint;
		else if (text && strcmp(attribute->key, "file") == 0)
			site.file = attribute->as.text;
		else if (text && strcmp(attribute->key, "format") == 0)
			site.format = attribute->as.text;
	}
	return site;
}

static char *copy_of(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static char *place_of(const char *kernel, struct call_site call)
{
	if (!call.line)
		return xstrdup(kernel);
	return xprintf("%s, %s%s%" PRIu64, kernel, call.file ? basename(call.file) : "line",
		       call.file ? ":" : " ", call.line);
}

static struct site *site_for(struct sites *sites, const struct gpuprof_record *message,
			     struct call_site call)
{
	const char *const texts[] = {message->label->name, call.file, call.format};
	bool added = false;

	sites->key.count = 0;
	bytes_add(&sites->key, &call.line, sizeof(call.line));
	for (size_t i = 0; i < LENGTH(texts); i++)
		bytes_add(&sites->key, texts[i] ? texts[i] : "",
			  texts[i] ? strlen(texts[i]) + 1 : 1);

	struct site *site =
		map_get(&sites->map, sites->key.at, sites->key.count, sizeof(*site), &added);

	if (added)
		*site = (struct site){.kernel = texts[0],
				      .file = copy_of(call.file),
				      .format = copy_of(call.format),
				      .place = place_of(texts[0], call),
				      .first = copy_of(message->text),
				      .line = call.line,
				      .number = sites->map.values.count};
	return site;
}

static int feed(const struct gpuprof_host *host, void *state,
		const struct gpuprof_record *const *records, size_t count)
{
	struct call_site last = {0};
	struct site *site = NULL;

	for (size_t i = 0; i < count; i++) {
		if (records[i]->kind != GPUPROF_MESSAGE)
			continue;

		const struct call_site call = call_site_of(records[i]);

		/* Messages come in runs from one site. */
		if (!site || site->kernel != records[i]->label->name || call.line != last.line ||
		    call.file != last.file || call.format != last.format)
			site = site_for(state, records[i], call);
		last = call;
		site->count++;
	}
	return 0;
}

static int compare_sites(const void *left, const void *right)
{
	const struct site *a = *(void *const *)left, *b = *(void *const *)right;

	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->number, b->number);
}

static const struct gpuprof_column columns[] = {
	{"site", GPUPROF_TYPE_TEXT},   {"kernel", GPUPROF_TYPE_TEXT},
	{"file", GPUPROF_TYPE_TEXT},   {"line", GPUPROF_TYPE_INTEGER},
	{"format", GPUPROF_TYPE_TEXT}, {"count", GPUPROF_TYPE_COUNT},
	{"first", GPUPROF_TYPE_TEXT},
};

static const struct gpuprof_heading headings[] = {
	{"first", "First message"},
	{"site", "Printed by"},
	{"count", "Count"},
};

static const struct gpuprof_table table = {
	sizeof(table),	 0,	   "sites",	     "Messages by call site", columns,
	LENGTH(columns), headings, LENGTH(headings),
};

static int finish(const struct gpuprof_host *host, void *state,
		  const struct gpuprof_analysis *analysis)
{
	struct sites *sites = state;

	vec_sort(&sites->map.values, compare_sites);
	vec_each (item, &sites->map.values) {
		const struct site *site = *item;
		const struct gpuprof_cell cells[LENGTH(columns)] = {
			cell_text(site->place),	 cell_text(site->kernel),
			cell_text(site->file),	 cell_if(site->line, site->line),
			cell_text(site->format), cell_number(site->count),
			cell_text(site->first),
		};

		analysis->add_row(analysis, &table, cells);
	}
	return 0;
}

static void release(void *state)
{
	struct sites *sites = state;

	vec_each (item, &sites->map.values) {
		struct site *site = *item;

		free(site->file);
		free(site->format);
		free(site->place);
		free(site->first);
	}
	map_free(&sites->map);
	vec_free(&sites->key);
}

const struct gpuprof_analyser sites_analyser = {
	.size = sizeof(struct gpuprof_analyser),
	.state_size = sizeof(struct sites),
	.tables = (const struct gpuprof_table *const[]){&table, NULL},
	.categories = (const char *const[]){CATEGORY_MESSAGE, NULL},
	.feed = feed,
	.finish = finish,
	.release = release,
};
