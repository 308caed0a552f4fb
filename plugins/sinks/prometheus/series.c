/* Keeps series by their labels, and writes them in Prometheus's text format, version 0.0.4. */
#include "series.h"

#include "guest/hash.h"
#include "host/text.h"
#include "host/utf8.h"

#include <inttypes.h>

#define LONGEST_VALUE 200

/* Returns how many bytes it took. */
static size_t add_character(struct buffer *labels, const char *text)
{
	const size_t length = utf8_length(text);

	if (*text == '"' || *text == '\\' || *text == '\n')
		buffer_format(labels, "\\%c", *text == '\n' ? 'n' : *text);
	else if (!length || utf8_is_control(text))
		buffer_add(labels, REPLACEMENT_CHARACTER);
	else
		buffer_bytes(labels, text, length);
	return MAX(length, 1);
}

/* Long names of C++ kernels often differ only far in, so a hash of the whole ends one that is cut.
 */
void label_add(struct buffer *labels, const char *name, const char *value)
{
	size_t taken = 0;

	buffer_format(labels, ",%s=\"", name);
	while (value[taken] && taken < LONGEST_VALUE)
		taken += add_character(labels, value + taken);
	if (value[taken])
		buffer_format(labels, "...%08" PRIx32,
			      (uint32_t)hash_stable(HASH_STABLE_START, value, strlen(value)));
	buffer_add(labels, "\"");
}

static void write_labels(struct buffer *labels, const struct group *group,
			 const char *const *values)
{
	labels->count = 0;
	vec_reserve(labels, 1);
	for (size_t i = 0; i < MOST_LABELS && group->labels[i]; i++) {
		if (!values || (values[i] && *values[i]))
			label_add(labels, group->labels[i], values ? values[i] : OTHERS);
	}
}

struct series *series_get(struct series_set *set, const struct group *group,
			  const char *const *values, bool estimate, size_t most)
{
	struct buffer labels = {0};

	write_labels(&labels, group, values);
	if (set->names.values.count < most)
		map_get(&set->names, labels.at, labels.count, 0, NULL);
	else if (!map_find(&set->names, labels.at, labels.count))
		write_labels(&labels, group, NULL);
	if (estimate)
		label_add(&labels, "estimate", "true");

	struct series *series =
		map_get(&set->series, labels.at, labels.count, sizeof(*series), NULL);

	vec_free(&labels);
	return series;
}

void series_add(struct series *series, size_t family, double value)
{
	series->values[family] += value;
	series->present[family] = true;
}

static void print_family(struct buffer *out, const struct series_set *set,
			 const struct family *family, size_t index, const char *common)
{
	const double unit = strstr(family->name, "_seconds") ? 1e9 : 1;
	bool first = true;

	vec_each (item, &set->series.values) {
		const struct series *series = *item;

		if (!series->present[index])
			continue;
		if (first)
			buffer_format(out, "# HELP gpuprof_%s %s\n# TYPE gpuprof_%s %s\n",
				      family->name, family->help, family->name,
				      text_ends_with(family->name, "_total") ? "counter" : "gauge");
		first = false;
		buffer_format(out, "gpuprof_%s{%s%s} ", family->name, common + 1,
			      (const char *)map_key(series));
		buffer_real(out, series->values[index] / unit);
		buffer_add(out, "\n");
	}
}

void series_print(struct buffer *out, const struct series_set *set, const struct group *group,
		  const char *common)
{
	for (size_t i = 0; i < MOST_FAMILIES && group->families[i].name; i++)
		print_family(out, set, &group->families[i], i, common);
}

void series_free(struct series_set *set)
{
	map_free(&set->series);
	map_free(&set->names);
}
