/*
 * A gpuprof importer for a log of kernels, one to a line. Put your format in its place.
 * Try it with: gpuprof -s core.plugin_path=. report FILE
 */
#include <errno.h>
#include <gpuprof/importer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FIRST_LINE "# @NAME@: start_ns duration_ns kernel\n"

static uint32_t recognise(const struct gpuprof_host *host, const char *head, size_t size)
{
	return strncmp(head, FIRST_LINE, strlen(FIRST_LINE)) == 0 ? GPUPROF_MINE : GPUPROF_NOT_MINE;
}

static int read_line(const struct gpuprof_import *import, uint32_t queue, char *line)
{
	struct gpuprof_event event = {.size = sizeof(event), .kind = GPUPROF_SPAN, .track = queue};
	char *rest = NULL, *name = NULL;

	event.start_ns = strtoll(line, &rest, 10);
	event.duration_ns = strtoll(rest, &name, 10);
	if (name == rest || *name++ != ' ') {
		import->skip(import, "line that is not a kernel", 1);
		return 0;
	}
	name[strcspn(name, "\r\n")] = '\0';
	event.label = import->label(import, GPUPROF_CATEGORY_KERNEL, name, 0);
	return import->write(import, &event);
}

/* Events may come in any order. A span on a track that has a device is that device's work. */
static int read_log(const struct gpuprof_host *host, const struct gpuprof_import *import)
{
	const uint32_t process = import->process(import, 0, 0, NULL);
	const uint32_t device = import->device(import, 0, NULL, host->text(host, "device"));
	const uint32_t queue = import->track(import, process, device, "queue");
	FILE *file = fdopen(dup(import->fd), "r");
	char line[512];
	int status = 0;

	if (!file)
		return host->fail(host, errno, "%s", strerror(errno));
	while (!status && fgets(line, sizeof(line), file)) {
		if (!strchr(line, '\n') && feof(file))
			import->cut_short(import);
		else if (*line != '#')
			status = read_line(import, queue, line);
	}
	fclose(file);
	return status;
}

/* The keys of the INI section [@NAME@]. */
static const struct gpuprof_option options[] = {
	{"device", GPUPROF_OPTION_TEXT, "GPU", "the device's name, which the log lacks", NULL},
};

static const struct gpuprof_importer importer = {
	.size = sizeof(importer),
	.recognise = recognise,
	.read = read_log,
	.example = FIRST_LINE "1000 400 scale\n2000 700 reduce\n",
};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,	  .name = "@NAME@",	 .summary = "a log of kernels",
	GPUPROF_OPTIONS(options), .importer = &importer,
};
