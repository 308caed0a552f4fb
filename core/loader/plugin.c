#include "loader/plugin.h"

#include "base/file.h"
#include "loader/trust.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <ltdl.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENTRY_SYMBOL "gpuprof_plugin_entry"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_-"
#define MAX_STRUCT_SIZE 4096

/* Functions that return char * give NULL, or a problem that the caller frees. */

/* dlopen() maps a library that was cut short and dies of SIGBUS in it. */
static char *check_file(const char *path)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char *problem = NULL;
	struct stat info;
	ElfW(Ehdr) header;

	if (fd < 0)
		return xstrdup(strerror(errno));

	char *unsafe = trust_open_to_all(path);

	if (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode))
		problem = xstrdup("it is not a regular file");
	else if (unsafe)
		problem = xprintf("anyone can write to %s", unsafe);
	else if (file_read_at(fd, &header, sizeof(header), 0) == 0 &&
		 memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
		 header.e_ehsize == sizeof(header) && header.e_shoff > (uint64_t)info.st_size)
		problem = xstrdup("the file is cut short");
	free(unsafe);
	close(fd);
	return problem;
}

static char *open_library(const char *path, const struct gpuprof_plugin **entry)
{
	/*
	 * ltdl binds lazily, and calls every failure "file not found". Binding everything first
	 * finds a missing symbol now rather than in mid-run, and gets the linker's own words.
	 */
	void *bound = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	lt_dladvise advice = NULL;
	lt_dlhandle library = NULL;

	if (!bound) {
		const char *cause = dlerror();
		const size_t length = strlen(path);

		return xstrdup(strncmp(cause, path, length) == 0 && cause[length] == ':'
				       ? cause + length + 2
				       : cause);
	}
	if (lt_dlinit() == 0 && lt_dladvise_init(&advice) == 0) {
		lt_dladvise_local(&advice);
		lt_dladvise_resident(&advice);
		library = lt_dlopenadvise(path, advice);
		lt_dladvise_destroy(&advice);
	}
	dlclose(bound);
	if (!library)
		return xstrdup(lt_dlerror());
	*entry = lt_dlsym(library, ENTRY_SYMBOL);
	return *entry ? NULL : xstrdup("it does not define " ENTRY_SYMBOL);
}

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

static char *add_option(struct plugin *plugin, struct gpuprof_option option,
			const char *const *tables)
{
	struct value value = {0};

	if (!is_name(option.name))
		return xstrdup("the name of one of its options is not made of a-z, 0-9, _ and -");
	if (option.type > GPUPROF_OPTION_FILE)
		return xprintf("its option '%s' has the unknown type %u", option.name, option.type);
	if (option.type == GPUPROF_OPTION_TABLE)
		option.choices = tables;
	*vec_add(&plugin->options) = option;

	char *wrong = option.fallback ? value_parse(&option, option.fallback, NULL, &value) : NULL;
	char *problem =
		wrong ? xprintf("the default of its option '%s': %s", option.name, wrong) : NULL;

	free(wrong);
	free(value.text);
	return problem;
}

static char *adopt_options(struct plugin *plugin, const char *const *tables)
{
	static const struct gpuprof_option path = {
		.name = "path",
		.type = GPUPROF_OPTION_FILE,
		.help = "the file to write; - is stdout for report, and stderr for run",
		.fallback = "-",
	};
	const struct gpuprof_plugin *descriptor = &plugin->descriptor;
	char *problem = descriptor->sink ? add_option(plugin, path, tables) : NULL;

	for (size_t i = 0; descriptor->options && i < descriptor->option_count && !problem; i++) {
		struct gpuprof_option option = {0};

		problem =
			copy_struct(&option, sizeof(option),
				    (const char *)descriptor->options + i * descriptor->option_size,
				    descriptor->option_size, "option table");
		if (!problem)
			problem = add_option(plugin, option, tables);
	}
	return problem;
}

static char *adopt(struct plugin *plugin, const struct gpuprof_plugin *entry)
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
	if (!descriptor->backend && !descriptor->sink)
		return xstrdup("it is neither a backend nor a sink");
	if (descriptor->backend)
		problem = copy_struct(&plugin->backend, sizeof(plugin->backend),
				      descriptor->backend, descriptor->backend->size, "backend");
	if (!problem &&
	    plugin->backend.flags & ~(GPUPROF_BACKEND_INTRUSIVE | GPUPROF_BACKEND_BUDGET))
		return xstrdup("its backend has a flag that this gpuprof does not know");
	if (!problem && descriptor->sink)
		problem = copy_struct(&plugin->sink, sizeof(plugin->sink), descriptor->sink,
				      descriptor->sink->size, "sink");
	if (!problem && descriptor->sink && !plugin->sink.write)
		return xstrdup("its sink has no write function");
	return problem;
}

struct plugin *plugin_load(const char *path, const char *const *tables)
{
	struct plugin *plugin = xcalloc(1, sizeof(*plugin));
	const struct gpuprof_plugin *entry = NULL;
	char *problem = check_file(path);

	if (!problem)
		problem = open_library(path, &entry);
	if (entry)
		problem = adopt(plugin, entry);
	if (!problem)
		problem = adopt_options(plugin, tables);
	plugin->path = xstrdup(path);
	plugin->folder = path_folder(path);
	plugin->load_problem = problem;
	if (problem) {
		plugin->descriptor = (struct gpuprof_plugin){0};
		plugin->name = xstrndup(path_base(path), strcspn(path_base(path), "."));
	} else {
		plugin->name = xstrdup(plugin->descriptor.name);
	}
	plugin_init_host(plugin);
	return plugin;
}

void plugin_free(struct plugin *plugin)
{
	vec_free(&plugin->options);
	free(plugin->name);
	free(plugin->path);
	free(plugin->folder);
	free(plugin->load_problem);
	free(plugin->failure);
	free(plugin);
}
