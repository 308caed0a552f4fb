/* `gpuprof new-plugin`. */
#include "base/file.h"
#include "base/log.h"
#include "host/text.h"
#include "kit/kit.h"
#include "paths.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_NAME_LENGTH 64

static const char makefile[] =
#include "core/kit/Makefile.template.inc"
	;
static const char backend_source[] =
#include "core/kit/backend.c.inc"
	;
static const char sink_source[] =
#include "core/kit/sink.c.inc"
	;

struct blanks {
	const char *name;
	char *pkg_config_folder;
};

static const char *name_problem(const char *name)
{
	if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-")] || *name == '-')
		return "use a-z, 0-9, _ and, after the first, -";
	if (strlen(name) > MAX_NAME_LENGTH)
		return "it is too long";
	if (text_ends_with(name, "-probe"))
		return "NAME-probe.so is never loaded as a plugin";
	return kit_name_is_reserved(name) ? "the configuration gives it a meaning" : NULL;
}

/* Written for a place between double quotes in a Makefile's command. */
static char *find_pkg_config_folder(const struct home *home)
{
	const bool in_build_tree = text_ends_with(home->plugins, "/" LIBTOOL_FOLDER);
	char *path = path_absolute(home->plugins, in_build_tree ? "../.." : "../../pkgconfig");
	char *real = realpath(path, NULL);
	byte_vec quoted = {0};

	for (const char *at = real ? real : path; *at; at++) {
		if (strchr("\\\"`$#", *at))
			bytes_add(&quoted, "\\$", *at == '$' ? 2 : 1);
		bytes_add(&quoted, at, 1);
	}
	bytes_add(&quoted, "", 1);
	free(real);
	free(path);
	return (char *)quoted.at;
}

static void fill_in(FILE *out, const char *text, const struct blanks *blanks)
{
	const char *const pairs[][2] = {{"@NAME@", blanks->name},
					{"@PKG_CONFIG_FOLDER@", blanks->pkg_config_folder}};

	while (*text) {
		size_t i = 0;

		while (i < LENGTH(pairs) && strncmp(text, pairs[i][0], strlen(pairs[i][0])) != 0)
			i++;
		if (i < LENGTH(pairs)) {
			fputs(pairs[i][1], out);
			text += strlen(pairs[i][0]);
		} else {
			putc(*text++, out);
		}
	}
}

static int write_file(const char *path, const char *text, const struct blanks *blanks)
{
	FILE *out = fopen(path, "wxe");

	if (out)
		fill_in(out, text, blanks);
	if (!out || fclose(out) != 0)
		return log_error("cannot write %s: %s", path, strerror(errno));
	return 0;
}

static int write_plugin(const struct blanks *blanks, bool is_sink)
{
	const char *name = blanks->name;
	char *source = xprintf("%s/%s.c", name, name), *recipe = xprintf("%s/Makefile", name);
	int status = 0;

	if (mkdir(name, 0775) != 0 && errno != EEXIST)
		status = log_error("cannot create %s: %s", name, strerror(errno));
	else if (access(source, F_OK) == 0 || access(recipe, F_OK) == 0)
		status = log_error("%s exists already; choose another name or folder",
				   access(source, F_OK) == 0 ? source : recipe);
	else if (write_file(source, is_sink ? sink_source : backend_source, blanks) < 0 ||
		 write_file(recipe, makefile, blanks) < 0)
		status = -1;
	else
		printf("Wrote %s and %s. To try it:\n\n    make -C %s check\n"
		       "    gpuprof -s core.plugin_path=%s run %s %s PROGRAM\n",
		       source, recipe, name, name, is_sink ? "-f" : "-b", name);
	free(source);
	free(recipe);
	return status;
}

int command_new_plugin(struct context *context)
{
	char *const *words = context->arguments.operands;

	if (context->arguments.operand_count != 2 ||
	    (strcmp(words[0], "backend") != 0 && strcmp(words[0], "sink") != 0)) {
		log_error("new-plugin needs a kind and a name: gpuprof new-plugin backend|sink "
			  "NAME");
		return EXIT_USAGE;
	}
	if (name_problem(words[1])) {
		log_error("'%s' cannot name a plugin: %s", words[1], name_problem(words[1]));
		return EXIT_USAGE;
	}
	home_find(&context->home);

	const struct blanks blanks = {words[1], find_pkg_config_folder(&context->home)};
	const int status = write_plugin(&blanks, strcmp(words[0], "sink") == 0);

	free(blanks.pkg_config_folder);
	return status ? EXIT_FAILURE : 0;
}
