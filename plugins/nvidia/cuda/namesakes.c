/* The table of kernels that share a short name, from the attribute `symbol` of their launches. */
#include "../analysers.h"
#include "guest/demangle.h"
#include "host/symbols.h"
#include "host/tables.h"

#include <ctype.h>

#define DIFFERENCE_LENGTH 64

struct kernel {
	const struct gpuprof_label *label;
	char *full_name; /* only where the label is shared */
	size_t differs_at;
	uint64_t count, total_ns;
};

struct named {
	enum {
		UNJUDGED,
		OURS,
		FOREIGN,
	} owner;
	struct map kernels; /* by symbol */
	struct kernel *recent;
};

typedef VEC(struct kernel *) kernel_vec;

static inline struct named *named_of(struct namesakes *namesakes, const struct gpuprof_label *label)
{
	struct named *named = vec_slot(namesakes, label->id);

	if (named->owner == UNJUDGED)
		named->owner = strcmp(label->category, GPUPROF_CATEGORY_KERNEL) == 0 &&
					       strcmp(label->backend, BACKEND) == 0
				       ? OURS
				       : FOREIGN;
	return named->owner == OURS ? named : NULL;
}

void namesakes_feed(struct namesakes *namesakes, const struct gpuprof_record *const *records,
		    size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *span = records[i];

		/* So that the names of others take no room here. */
		if (!span->attribute_count || *span->label->backend != *BACKEND)
			continue;

		struct named *named = named_of(namesakes, span->label);
		const struct gpuprof_attribute *symbol =
			named ? record_attribute(span, "symbol", GPUPROF_ATTRIBUTE_TEXT) : NULL;

		if (!symbol)
			continue;
		if (!named->recent || strcmp(map_key(named->recent), symbol->as.text) != 0)
			named->recent =
				map_get(&named->kernels, symbol->as.text, strlen(symbol->as.text),
					sizeof(struct kernel), NULL);
		named->recent->label = span->label;
		named->recent->count++;
		named->recent->total_ns += (uint64_t)span->duration_ns;
	}
}

static int by_names(const void *left, const void *right)
{
	const struct kernel *a = *(struct kernel *const *)left, *b = *(struct kernel *const *)right;

	return a->label != b->label ? strcmp(a->label->name, b->label->name)
				    : strcmp(a->full_name, b->full_name);
}

static int by_time(const void *left, const void *right)
{
	const struct kernel *a = *(struct kernel *const *)left, *b = *(struct kernel *const *)right;

	return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns)
					  : by_names(left, right);
}

/* The start of the word in which two names first differ. */
static size_t first_difference(const char *a, const char *b)
{
	size_t at = 0;

	while (a[at] && a[at] == b[at])
		at++;
	while (at && (isalnum((unsigned char)a[at - 1]) || strchr("_#", a[at - 1])))
		at--;
	return at;
}

/* In sorted order, the name that is most like another is its neighbour. */
static void give_full_names(kernel_vec *kernels, const struct gpuprof_analysis *analysis)
{
	VEC(const char *) symbols = {0};

	vec_each (kernel, kernels)
		*vec_add(&symbols) = map_key(*kernel);

	const bool safe = symbols_can_be_demangled(symbols.at, symbols.count);

	vec_free(&symbols);
	if (!safe)
		analysis->warn(analysis,
			       "the symbols in kernel_names could not be demangled in time");
	vec_each (kernel, kernels) {
		char *name = safe ? demangle_symbol(map_key(*kernel)) : NULL;

		(*kernel)->full_name = name ? name : xstrdup(map_key(*kernel));
	}
	vec_sort(kernels, by_names);
	for (size_t i = 1; i < kernels->count; i++) {
		struct kernel *a = kernels->at[i - 1], *b = kernels->at[i];

		if (a->label != b->label)
			continue;
		b->differs_at = first_difference(a->full_name, b->full_name);
		a->differs_at = MAX(a->differs_at, b->differs_at);
	}
}

static const struct gpuprof_column columns[] = {
	{"name", GPUPROF_TYPE_TEXT},	  {"count", GPUPROF_TYPE_COUNT},
	{"total_ns", GPUPROF_TYPE_NS},	  {"difference", GPUPROF_TYPE_TEXT},
	{"full_name", GPUPROF_TYPE_TEXT}, {"symbol", GPUPROF_TYPE_TEXT},
};

const struct gpuprof_table namesakes_table = {sizeof(namesakes_table),
					      GPUPROF_TABLE_REFERENCE | GPUPROF_TABLE_ADDITIVE,
					      "kernel_names",
					      "Kernels that share a name",
					      columns,
					      LENGTH(columns)};

static void add_row(const struct gpuprof_analysis *analysis, const struct kernel *kernel)
{
	char *difference = xstrndup(kernel->full_name + kernel->differs_at, DIFFERENCE_LENGTH);
	const struct gpuprof_cell cells[LENGTH(columns)] = {
		cell_text(kernel->label->name), cell_number(kernel->count),
		cell_number(kernel->total_ns),	cell_text(difference),
		cell_text(kernel->full_name),	cell_text(map_key(kernel)),
	};

	analysis->add_row(analysis, &namesakes_table, cells);
	free(difference);
}

void namesakes_finish(const struct namesakes *namesakes, const struct gpuprof_analysis *analysis)
{
	kernel_vec shared = {0};

	vec_each (named, namesakes) {
		if (named->kernels.values.count < 2)
			continue;
		vec_each (kernel, &named->kernels.values)
			*vec_add(&shared) = *kernel;
	}
	if (shared.count)
		give_full_names(&shared, analysis);
	vec_sort(&shared, by_time);
	vec_each (kernel, &shared) {
		add_row(analysis, *kernel);
		free((*kernel)->full_name);
	}
	vec_free(&shared);
}

void namesakes_release(struct namesakes *namesakes)
{
	vec_each (named, namesakes)
		map_free(&named->kernels);
	vec_free(namesakes);
}
