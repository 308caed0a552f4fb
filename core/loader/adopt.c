/* Makes full-size copies of a plugin's structs, and checks them. */
#include "host/tables.h"
#include "host/text.h"
#include "loader/plugin.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_-"
#define MAX_STRUCT_SIZE 4096

/* Functions that return char * give NULL, or a problem that the caller frees. */

/* Copies a struct that may be shorter than ours, or longer if the rest is unused. */
static char *copy_struct(void *ours, size_t our_size, const void *theirs, size_t their_size,
			 const char *what)
{
	const uint8_t *bytes = theirs;

	if (their_size < 2 * sizeof(void *) || their_size > MAX_STRUCT_SIZE)
		return xprintf("its %s has the impossible size %zu", what, their_size);
	for (size_t i = our_size; i < their_size; i++) {
		if (bytes[i])
			return xprintf("its %s uses a feature newer than ABI %d.%d: update gpuprof",
				       what, GPUPROF_ABI_MAJOR, GPUPROF_ABI_MINOR);
	}
	memcpy(ours, theirs, MIN(our_size, their_size));
	return NULL;
}

static bool is_name(const char *name)
{
	return name && *name && !name[strspn(name, NAME_CHARACTERS)];
}

static char *add_option(struct plugin *plugin, struct gpuprof_option option)
{
	struct value value = {0};

	if (!is_name(option.name))
		return xstrdup("the name of one of its options is not made of a-z, 0-9, _ and -");
	if (option.type > GPUPROF_OPTION_FILE)
		return xprintf("its option '%s' has the unknown type %u", option.name, option.type);
	if (option.type == GPUPROF_OPTION_TABLE)
		option.choices = plugin->table_names.at;
	*vec_add(&plugin->options) = option;

	char *wrong = option.fallback ? value_parse(&option, option.fallback, NULL, &value) : NULL;
	char *problem =
		wrong ? xprintf("the default of its option '%s': %s", option.name, wrong) : NULL;

	free(wrong);
	free(value.text);
	return problem;
}

static char *adopt_options(struct plugin *plugin)
{
	static const struct gpuprof_option path = {
		.name = "path",
		.type = GPUPROF_OPTION_FILE,
		.help = "the file to write; - is stdout for report, and stderr for run",
		.fallback = "-",
	};
	const struct gpuprof_plugin *descriptor = &plugin->descriptor;
	char *problem = descriptor->sink ? add_option(plugin, path) : NULL;

	for (size_t i = 0; descriptor->options && i < descriptor->option_count && !problem; i++) {
		struct gpuprof_option option = {0};

		problem =
			copy_struct(&option, sizeof(option),
				    (const char *)descriptor->options + i * descriptor->option_size,
				    descriptor->option_size, "option table");
		if (!problem)
			problem = add_option(plugin, option);
	}
	return problem;
}

static char *adopt_backend(struct plugin *plugin, const struct gpuprof_backend *theirs)
{
	struct gpuprof_backend *backend = &plugin->backend;
	char *problem = copy_struct(backend, sizeof(*backend), theirs, theirs->size, "backend");

	if (backend->flags & ~(GPUPROF_BACKEND_INTRUSIVE | GPUPROF_BACKEND_BUDGET))
		return xstrdup("its backend has a flag that this gpuprof does not know");
	if (backend->sample)
		vec_add(&plugin->samplers)->sample = backend->sample;
	for (size_t i = 0; backend->samplers && backend->samplers[i] && !problem; i++) {
		struct gpuprof_sampler *sampler = vec_add(&plugin->samplers);

		problem = copy_struct(sampler, sizeof(*sampler), backend->samplers[i],
				      backend->samplers[i]->size, "sampler");
		if (!problem && (!sampler->name || !sampler->sample))
			problem = xstrdup("one of its samplers has no name, or no sample function");
		if (!problem && sampler->flags & ~GPUPROF_SAMPLER_OPTIONAL)
			problem = xstrdup("its sampler has a flag that this gpuprof does not know");
	}
	return problem;
}

static char *adopt_sink(struct plugin *plugin, const struct gpuprof_sink *theirs)
{
	char *problem =
		copy_struct(&plugin->sink, sizeof(plugin->sink), theirs, theirs->size, "sink");

	if (!problem && (!plugin->sink.open != !plugin->sink.window ||
			 !plugin->sink.open != !plugin->sink.close))
		return xstrdup("its sink has only some of the functions open, window and close");
	return problem || plugin->sink.write ? problem : xstrdup("its sink has no write function");
}

static const char *column_fault(const struct gpuprof_table *table)
{
	if (!table->columns || !table->column_count)
		return "has no columns";
	for (size_t i = 0; i < table->column_count; i++) {
		if (!table->columns[i].name || table_column(table, table->columns[i].name) != i)
			return "has a column without a name of its own";
		if (GPUPROF_BASE_TYPE(table->columns[i].type) > GPUPROF_TYPE_INTEGER)
			return "has a column of an unknown type";
		if (table->flags & GPUPROF_TABLE_ADDITIVE &&
		    (GPUPROF_BASE_TYPE(table->columns[i].type) == GPUPROF_TYPE_REAL ||
		     table->columns[i].type == GPUPROF_TYPE_LIST))
			return "is additive, and has a column of real numbers or lists";
	}
	for (size_t i = 0; i < table->heading_count; i++) {
		const struct gpuprof_heading *heading =
			table->headings ? &table->headings[i] : NULL;

		if (!heading || !heading->column || !heading->text ||
		    table_column(table, heading->column) == table->column_count)
			return "has a heading without text, or for no column";
	}
	return NULL;
}

static char *add_table(struct plugin *plugin, struct gpuprof_table table)
{
	static const char nested[] = "iterations_";
	const char *fault = column_fault(&table);

	if (!is_name(table.name) || strchr(table.name, '-'))
		return xstrdup("the name of one of its tables is not made of a-z, 0-9 and _");
	/* JSON has a use for the last two. */
	if (text_find(table.name, plugin->table_names.at) >= 0 ||
	    strcmp(table.name, "schema") == 0 || strncmp(table.name, nested, strlen(nested)) == 0)
		fault = "has a name that is taken";
	if (table.flags & ~(GPUPROF_TABLE_SINGLE | GPUPROF_TABLE_MINOR | GPUPROF_TABLE_REFERENCE |
			    GPUPROF_TABLE_ADDITIVE))
		fault = "has a flag that an analyser cannot set";
	if (fault)
		return xprintf("its table '%s' %s", table.name, fault);
	table.size = sizeof(table);
	table.flags |= GPUPROF_TABLE_ADDED;
	table.title = table.title ? table.title : table.name;
	*vec_add(&plugin->tables) = table;
	plugin->table_names.at[plugin->table_names.count - 1] = table.name;
	*vec_add(&plugin->table_names) = NULL;
	return NULL;
}

static char *adopt_analyser(struct plugin *plugin, const struct gpuprof_analyser *theirs)
{
	struct gpuprof_analyser *analyser = &plugin->analyser;
	char *problem = copy_struct(analyser, sizeof(*analyser), theirs, theirs->size, "analyser");

	if (!problem && !analyser->finish)
		return xstrdup("its analyser has no finish function");
	for (size_t i = 0; analyser->tables && analyser->tables[i] && !problem; i++) {
		struct gpuprof_table table = {0};

		problem = copy_struct(&table, sizeof(table), analyser->tables[i],
				      analyser->tables[i]->size, "table");
		if (!problem)
			problem = add_table(plugin, table);
	}
	return problem;
}

static char *adopt_importer(struct plugin *plugin, const struct gpuprof_importer *theirs)
{
	struct gpuprof_importer *importer = &plugin->importer;
	char *problem = copy_struct(importer, sizeof(*importer), theirs, theirs->size, "importer");

	return problem || (importer->recognise && importer->read)
		       ? problem
		       : xstrdup("its importer lacks a recognise or a read function");
}

void plugin_offer_tables(struct plugin *plugin, const char *const *tables)
{
	plugin->table_names.count = 0;
	do
		*vec_add(&plugin->table_names) = *tables;
	while (*tables++);
	vec_each (option, &plugin->options) {
		if (option->type == GPUPROF_OPTION_TABLE)
			option->choices = plugin->table_names.at;
	}
}

char *plugin_adopt(struct plugin *plugin, const struct gpuprof_plugin *entry,
		   const char *const *tables)
{
	struct gpuprof_plugin *descriptor = &plugin->descriptor;

	if (entry->abi_major != GPUPROF_ABI_MAJOR)
		return xprintf("it was built for plugin ABI %u.%u, and this gpuprof has ABI %d.%d",
			       entry->abi_major, entry->abi_minor, GPUPROF_ABI_MAJOR,
			       GPUPROF_ABI_MINOR);

	char *problem =
		copy_struct(descriptor, sizeof(*descriptor), entry, entry->size, "descriptor");

	if (problem)
		return problem;
	if (!is_name(descriptor->name))
		return xstrdup("its name is not made of a-z, 0-9, _ and -");
	if (strcmp(descriptor->name, "core") == 0 || strcmp(descriptor->name, "pipeline") == 0)
		return xprintf("the name '%s' is reserved", descriptor->name);
	if (!descriptor->backend && !descriptor->sink && !descriptor->analyser &&
	    !descriptor->importer)
		return xstrdup(
			"it is neither a backend nor a sink nor an analyser nor an importer");
	plugin_offer_tables(plugin, tables);
	if (descriptor->backend)
		problem = adopt_backend(plugin, descriptor->backend);
	if (!problem && descriptor->sink)
		problem = adopt_sink(plugin, descriptor->sink);
	if (!problem && descriptor->analyser)
		problem = adopt_analyser(plugin, descriptor->analyser);
	if (!problem && descriptor->importer)
		problem = adopt_importer(plugin, descriptor->importer);
	return problem ? problem : adopt_options(plugin);
}
