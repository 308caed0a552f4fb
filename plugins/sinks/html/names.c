/* Chooses and writes the labels of the HTML page. */
#include "names.h"

#include "guest/demangle.h"
#include "host/symbols.h"

#include <math.h>

#define ALL_NAMES_BYTES (1500 << 10)
#define ALL_SYMBOLS_BYTES (512 << 10)
#define HISTOGRAM_BINS 32
/* What a label takes besides its name. */
#define LABEL_BYTES (60 + 3 * HISTOGRAM_BINS)

static bool is_timed(const struct gpuprof_record *record)
{
	return record->kind == GPUPROF_SPAN && !(record->flags & GPUPROF_UNTIMED);
}

void names_survey(struct names *names, const struct gpuprof_record *record)
{
	struct name *name = vec_slot(&names->by_id, record->label->id);

	if (UNLIKELY(!name->label) && record->track->device) {
		const struct gpuprof_attribute *symbol =
			record_attribute(record, "symbol", GPUPROF_ATTRIBUTE_TEXT);

		name->symbol = symbol ? xstrdup(symbol->as.text) : NULL;
	}
	name->label = record->label;
	if (!is_timed(record))
		return;
	name->min_ns = name->timed++ ? MIN(name->min_ns, record->whole_ns) : record->whole_ns;
	name->max_ns = MAX(name->max_ns, record->whole_ns);
	name->total_ns += (uint64_t)record->duration_ns;
}

static int by_time(const void *left, const void *right)
{
	const struct name *a = *(const struct name *const *)left;
	const struct name *b = *(const struct name *const *)right;

	if (a->total_ns != b->total_ns)
		return a->total_ns > b->total_ns ? -1 : 1;
	return strcmp(a->label->name, b->label->name);
}

static float log_of(int64_t ns)
{
	return log2f((float)MAX(ns, 1));
}

static void give_histogram(struct name *name)
{
	const float width = log_of(name->max_ns) - log_of(name->min_ns);

	if (width <= 0)
		return;
	name->log_min = log_of(name->min_ns);
	name->bins_per_log = HISTOGRAM_BINS / width;
	name->histogram = xcalloc(HISTOGRAM_BINS, sizeof(*name->histogram));
}

void names_choose(struct names *names, uint32_t runs)
{
	struct map categories = {0};
	size_t bytes = 0, kept = 0;

	for (size_t i = 0; i < names->by_id.count; i++) {
		if (names->by_id.at[i].label)
			*vec_add(&names->named) = &names->by_id.at[i];
	}
	if (names->named.count)
		qsort(names->named.at, names->named.count, sizeof(*names->named.at), by_time);
	for (size_t i = 0; i < names->named.count; i++) {
		struct name *name = &names->by_id.at[names->named.at[i]->label->id];
		const char *category = name->label->category;

		name->category = map_number(&categories, category, strlen(category), NULL);
		bytes += LABEL_BYTES + strnlen(name->label->name, NAME_BYTES);
		if (bytes > ALL_NAMES_BYTES / runs) {
			name->number = (uint32_t)kept + map_number(&names->categories, category,
								   strlen(category) + 1, NULL);
			continue;
		}
		name->number = (uint32_t)kept++;
		give_histogram(name);
	}
	names->named.count = kept;
	map_free(&categories);
}

const struct name *names_count(struct names *names, const struct gpuprof_record *record)
{
	const struct name *name = vec_slot(&names->by_id, record->label->id);

	if (name->histogram && is_timed(record)) {
		const float bin = (log_of(record->whole_ns) - name->log_min) * name->bins_per_log;

		name->histogram[(size_t)MIN(MAX(bin, 0), HISTOGRAM_BINS - 1)] +=
			MAX(weight_of(record), 1);
	}
	return name;
}

static void add_name(struct buffer *json, const struct name *name)
{
	buffer_add(json, "{\"name\":");
	json_start(json, name->label->name, NAME_BYTES);
	buffer_add(json, ",\"category\":");
	json_start(json, name->label->category, NAME_BYTES);
	buffer_add(json, ",\"backend\":");
	json_start(json, name->label->backend, NAME_BYTES);
	if (name->label->role == GPUPROF_ROLE_COLLECTIVE)
		buffer_add(json, ",\"collective\":true");
	buffer_add(json, ",\"histogram\":[");
	for (size_t i = 0; name->histogram && i < HISTOGRAM_BINS; i++) {
		json_comma(json);
		buffer_real(json, round(name->histogram[i]));
	}
	if (!name->histogram && name->timed)
		buffer_unsigned(json, name->timed);
	buffer_add(json, "]}");
}

void add_names(struct buffer *json, const struct names *names)
{
	buffer_add(json, "[");
	for (size_t i = 0; i < names->named.count; i++) {
		json_comma(json);
		add_name(json, names->named.at[i]);
	}
	vec_each (category, &names->categories.values) {
		const struct gpuprof_label rest = {.name = "(one of the names with least time)",
						   .category = map_key(*category),
						   .backend = ""};

		json_comma(json);
		add_name(json, &(struct name){&rest});
	}
	buffer_add(json, "]");
}

void add_full_names(struct buffer *json, const struct names *names, uint32_t runs)
{
	const size_t limit = json->count + ALL_SYMBOLS_BYTES / runs;
	VEC(const char *) symbols = {0};

	vec_each (name, &names->named) {
		if ((*name)->symbol)
			*vec_add(&symbols) = (*name)->symbol;
	}

	const bool safe = symbols.count && symbols_can_be_demangled(symbols.at, symbols.count);

	buffer_add(json, "[");
	for (size_t i = 0; safe && i < names->named.count && json->count < limit; i++) {
		const char *symbol = names->named.at[i]->symbol;
		char *full_name = symbol ? demangle_symbol(symbol) : NULL;

		if (!symbol)
			continue;
		json_comma(json);
		buffer_format(json, "[%zu,", i);
		json_start(json, symbol, SYMBOL_BYTES);
		buffer_add(json, ",");
		json_start(json, full_name ? full_name : symbol, SYMBOL_BYTES);
		buffer_add(json, "]");
		free(full_name);
	}
	buffer_add(json, "]");
	vec_free(&symbols);
}

void names_free(struct names *names)
{
	for (size_t i = 0; i < names->by_id.count; i++) {
		free(names->by_id.at[i].histogram);
		free(names->by_id.at[i].symbol);
	}
	free(names->by_id.at);
	free(names->named.at);
	map_free(&names->categories);
}
