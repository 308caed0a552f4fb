/* Builds the program's environment from what each backend asks for. */
#include "run/environment.h"

#include "base/file.h"
#include "base/log.h"
#include "host/text.h"
#include "spool/layout.h"

#include <errno.h>
#include <unistd.h>

struct launch {
	struct gpuprof_launch public;
	string_vec *changes;
	const char *spool_folder;
	struct plugin *plugin; /* the one being prepared */
	string_vec paths, preloads;
};

static struct launch *launch_of(const struct gpuprof_launch *public)
{
	return CONTAINER_OF(public, struct launch, public);
}

/* LD_PRELOAD has no quoting, so an awkward path is reached through a link in the spool folder. */
static const char *listable(struct launch *launch, const char *path)
{
	char *usable = strpbrk(path, " :$") ? xprintf("%s/%zu-%s", launch->spool_folder,
						      launch->paths.count, path_base(path))
					    : xstrdup(path);

	strings_add(&launch->paths, usable);
	if (access(path, R_OK) != 0)
		return NULL;
	if (strpbrk(usable, " :$")) {
		errno = EINVAL;
		return NULL;
	}
	return strcmp(usable, path) == 0 || symlink(path, usable) == 0 ? usable : NULL;
}

static const char *why_not_listable(void)
{
	return errno == EINVAL ? "its path and the spool's both hold a space, ':' or '$'"
			       : strerror(errno);
}

static const char *locate(const struct gpuprof_launch *public, const char *file)
{
	struct plugin *plugin = launch_of(public)->plugin;
	char *path = path_absolute(plugin->folder, file);
	const char *usable = listable(launch_of(public), path);

	if (!usable)
		plugin->host.fail(&plugin->host, errno, "cannot use %s: %s", path,
				  why_not_listable());
	free(path);
	return usable;
}

static void preload(const struct gpuprof_launch *public, const char *path)
{
	strings_add(&launch_of(public)->preloads, xstrdup(path));
}

static void set(const struct gpuprof_launch *public, const char *name, const char *value)
{
	strings_add(launch_of(public)->changes, xprintf("%s=%s", name, value));
}

static const char *current(const struct launch *launch, const char *name)
{
	const size_t length = strlen(name);
	const char *value = getenv(name);

	vec_each (change, launch->changes) {
		if (strncmp(*change, name, length) == 0 && (*change)[length] == '=')
			value = *change + length + 1;
	}
	return value ? value : "";
}

static void set_joined(struct launch *launch, const char *name, const char *first,
		       const char *second)
{
	strings_add(launch->changes,
		    xprintf("%s=%s%s%s", name, first, *first && *second ? ":" : "", second));
}

static void append(const struct gpuprof_launch *public, const char *name, const char *value)
{
	set_joined(launch_of(public), name, current(launch_of(public), name), value);
}

/* The folder holds one module and comes last, so it hides none of the user's. */
static void offer_python_marks(struct launch *launch, const char *recorder)
{
	char *libraries = path_folder(recorder), *folder = path_absolute(libraries, "python");
	const char *usable = listable(launch, folder);

	if (usable)
		append(&launch->public, "PYTHONPATH", usable);
	free(folder);
	free(libraries);
}

static int prepare_backends(struct launch *launch, const plugin_vec *backends, plugin_vec *probed)
{
	vec_each (item, backends) {
		struct plugin *plugin = launch->plugin = *item;
		const size_t before = launch->changes->count + launch->preloads.count;
		const int status = plugin->backend.prepare
					   ? plugin->backend.prepare(&plugin->host, &launch->public)
					   : 0;

		/* One INI file serves machines with different cards. */
		if (status == -ENODEV && !plugin->required)
			log_note("%s: %s; the run goes on without it", plugin->name,
				 plugin_failure(plugin, status));
		else if (status)
			return log_error("%s: %s", plugin->name, plugin_failure(plugin, status));
		if (launch->changes->count + launch->preloads.count > before &&
		    !plugin->backend.resolve)
			*vec_add(probed) = plugin;
	}
	return 0;
}

int environment_prepare(struct environment *environment, const char *recorder,
			const char *spool_folder, const plugin_vec *backends, bool has_gaps)
{
	struct launch launch = {
		.public = {sizeof(launch.public), locate, preload, set, append, has_gaps},
		.changes = &environment->changes,
		.spool_folder = spool_folder,
	};
	const char *library = listable(&launch, recorder);
	int status = library ? 0 : log_error("cannot use %s: %s", recorder, why_not_listable());

	if (library) {
		set(&launch.public, SESSION_VARIABLE, spool_folder);
		set(&launch.public, "GPUPROF_RECORDER", library);
		vec_each (change, &environment->changes)
			strings_add(&environment->for_samplers, xstrdup(*change));
		preload(&launch.public, library);
		offer_python_marks(&launch, recorder);
		status = backends ? prepare_backends(&launch, backends, &environment->probed) : 0;
	}

	/* Ours go first and pass every call on, so the user's own preloads still get them. */
	char *preloads = text_join((const char *const *)launch.preloads.at, ":");

	set_joined(&launch, "LD_PRELOAD", preloads, current(&launch, "LD_PRELOAD"));
	/* A program built with gcc's ASan exits under any preload without this. */
	append(&launch.public, "ASAN_OPTIONS", "verify_asan_link_order=0");
	free(preloads);
	strings_free(&launch.paths);
	strings_free(&launch.preloads);
	return status;
}

void environment_apply(const string_vec *changes)
{
	vec_each (change, changes)
		putenv(*change);
}

void environment_free(struct environment *environment)
{
	strings_free(&environment->changes);
	strings_free(&environment->for_samplers);
	vec_free(&environment->probed);
}
