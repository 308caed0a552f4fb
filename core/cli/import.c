/* `gpuprof import`: makes a capture of other tools' files. */
#include "import/import.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/cli.h"
#include "host/text.h"
#include "pipeline/range_index.h"
#include "run/capture_file.h"

#include <signal.h>

/* "runs/rank0.json.gz" gives "rank0.gpuprof". */
static char *name_after(const char *path)
{
	char *stem = xstrdup(path_base(path));

	if (text_ends_with(stem, ".gz"))
		*strrchr(stem, '.') = '\0';

	const char *dot = strrchr(stem, '.');
	char *name =
		xprintf("%.*s.gpuprof", (int)(dot ? (size_t)(dot - stem) : strlen(stem)), stem);

	free(stem);
	return name;
}

static int check_inputs(const struct arguments *arguments, const char *path)
{
	char *old = xprintf("%s.old", path);
	const char *const replaced[] = {path, old};
	int status = 0;

	for (size_t i = 0; i < arguments->operand_count * LENGTH(replaced) && !status; i++) {
		const char *input = arguments->operands[i / LENGTH(replaced)];
		struct stat in, out;

		if (stat(input, &in) == 0 && stat(replaced[i % LENGTH(replaced)], &out) == 0 &&
		    in.st_dev == out.st_dev && in.st_ino == out.st_ino)
			status = log_error("the capture would replace %s; name another with -o",
					   input);
	}
	free(old);
	return status;
}

static int write_capture(const struct context *context, char *path)
{
	const struct arguments *arguments = &context->arguments;
	struct capture_file file;
	int status = capture_file_create(&file, path);

	if (!status)
		status = import_files(&context->plugins, arguments->operands,
				      arguments->operand_count, file.fd);
	if (status)
		capture_file_undo(&file);
	else
		capture_file_commit(&file);
	capture_file_close(&file);
	return status;
}

/* Says what a report of it would warn of. */
static void sum_up(char *path)
{
	struct source *source = source_open(&path, 1);

	if (!source)
		return;
	vec_each (warning, &source->warnings.values)
		log_warning("%s", (const char *)map_key(*warning));
	source_close(source);
	log_note("wrote %s", path);
}

int subcommand_import(struct context *context)
{
	const struct arguments *arguments = &context->arguments;
	const struct value *wanted = section_value(context->core, "capture");

	if (!arguments->operand_count) {
		log_error("import needs a file: gpuprof import [-o CAPTURE] FILE...");
		return EXIT_USAGE;
	}
	signal(SIGXFSZ, SIG_IGN);
	registry_warn_of_failures(&context->plugins);

	char *path = wanted->text ? capture_name(wanted->text, NULL)
				  : name_after(arguments->operands[0]);
	const bool done =
		path && check_inputs(arguments, path) == 0 && write_capture(context, path) == 0;

	if (done) {
		range_index_save(path, 0);
		sum_up(path);
	}
	free(path);
	return done ? 0 : EXIT_FAILURE;
}
