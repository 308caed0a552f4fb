/* Opens one plugin's file. */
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

void plugin_reject(struct plugin *plugin, char *problem)
{
	const char *file = path_base(plugin->path);

	free(plugin->name);
	plugin->name = xstrndup(file, strcspn(file, "."));
	plugin->load_problem = problem;
	plugin->descriptor = (struct gpuprof_plugin){0};
	plugin->tables.count = 0;
}

struct plugin *plugin_load(const char *path, const char *const *tables)
{
	struct plugin *plugin = xcalloc(1, sizeof(*plugin));
	const struct gpuprof_plugin *entry = NULL;
	char *problem = check_file(path);

	if (!problem)
		problem = open_library(path, &entry);
	if (entry)
		problem = plugin_adopt(plugin, entry, tables);
	plugin->path = xstrdup(path);
	plugin->folder = path_folder(path);
	if (problem)
		plugin_reject(plugin, problem);
	else
		plugin->name = xstrdup(plugin->descriptor.name);
	plugin_init_host(plugin);
	return plugin;
}

void plugin_free(struct plugin *plugin)
{
	vec_free(&plugin->options);
	vec_free(&plugin->samplers);
	vec_free(&plugin->tables);
	vec_free(&plugin->table_names);
	free(plugin->name);
	free(plugin->path);
	free(plugin->folder);
	free(plugin->load_problem);
	free(plugin->failure);
	free(plugin);
}
