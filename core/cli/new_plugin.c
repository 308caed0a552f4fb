/* `gpuprof new-plugin`. */
#include "base/file.h"
#include "base/log.h"
#include "cli/cli.h"
#include "host/text.h"
#include "kit/descriptor.h"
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

static const char analyser_source[] =
#include "core/kit/analyser.c.inc"
	;
static const char importer_source[] =
#include "core/kit/importer.c.inc"
	;

static const struct kind {
	const char *name, *source;
	const char *flag; /* that chooses such a plugin in a run; NULL if it needs none */
	const char *use; /* the command that tries it, if that is not a run */
} kinds[] = {
	{"analyser", analyser_source, NULL},
	{"backend", backend_source, "-b"},
	{"importer", importer_source, NULL, "report FILE"},
	{"sink", sink_source, "-f"},
};

struct blanks {
	const char *name;
	char *table;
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
					{"@TABLE@", blanks->table},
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

static int write_plugin(const struct blanks *blanks, const struct kind *kind)
{
	const char *name = blanks->name;
	char *source = xprintf("%s/%s.c", name, name), *recipe = xprintf("%s/Makefile", name);
	char *choice = kind->flag ? xprintf("run %s %s PROGRAM", kind->flag, name)
				  : xstrdup(kind->use ? kind->use : "run PROGRAM");
	int status = 0;

	if (mkdir(name, 0775) != 0 && errno != EEXIST)
		status = log_error("cannot create %s: %s", name, strerror(errno));
	else if (access(source, F_OK) == 0 || access(recipe, F_OK) == 0)
		status = log_error("%s exists already; choose another name or folder",
				   access(source, F_OK) == 0 ? source : recipe);
	else if (write_file(source, kind->source, blanks) < 0 ||
		 write_file(recipe, makefile, blanks) < 0)
		status = -1;
	else
		printf("Wrote %s and %s. To try it:\n\n    make -C %s check\n"
		       "    gpuprof -s core.plugin_path=%s %s\n",
		       source, recipe, name, name, choice);
	free(choice);
	free(source);
	free(recipe);
	return status;
}

int subcommand_new_plugin(struct context *context)
{
	char *const *words = context->arguments.operands;
	const struct kind *kind = NULL;

	for (size_t i = 0; context->arguments.operand_count == 2 && i < LENGTH(kinds); i++)
		kind = strcmp(words[0], kinds[i].name) == 0 ? &kinds[i] : kind;
	if (!kind) {
		log_error("new-plugin needs a kind and a name: gpuprof new-plugin "
			  "analyser|backend|importer|sink NAME");
		return EXIT_USAGE;
	}
	if (name_problem(words[1])) {
		log_error("'%s' cannot name a plugin: %s", words[1], name_problem(words[1]));
		return EXIT_USAGE;
	}
	home_find(&context->home);

	const struct blanks blanks = {words[1], xprintf("%s_longest", words[1]),
				      find_pkg_config_folder(&context->home)};

	for (char *dash = blanks.table; (dash = strchr(dash, '-'));)
		*dash = '_';

	const int status = write_plugin(&blanks, kind);

	free(blanks.table);
	free(blanks.pkg_config_folder);
	return status ? EXIT_FAILURE : 0;
}
