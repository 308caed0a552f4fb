/* The contract of <gpuprof/importer.h>, tried on the user's file or else the plugin's example. */
#include "base/file.h"
#include "guest/hash.h"
#include "import/import.h"
#include "kit/trial.h"

#include <fcntl.h>
#include <unistd.h>

#define LARGEST_SAMPLE (4U << 20)
#define DAMAGED_COPIES 16

/* The plugin's own, while watched_read stands in its place. */
static int (*read_file)(const struct gpuprof_host *host, const struct gpuprof_import *import);

static int watched_read(const struct gpuprof_host *host, const struct gpuprof_import *import)
{
	const struct plugin *plugin = CONTAINER_OF(host, struct plugin, host);
	const int status = read_file(host, import);

	trial_judge_return(plugin, status);
	if (fcntl(import->fd, F_GETFD) < 0)
		trial_says(GPUPROF_VERDICT_PROBLEM, "it closed import->fd, which is the core's");
	return status;
}

static bool load_sample(const struct subject *subject, byte_vec *sample)
{
	const char *example = subject->plugin->importer.example;
	const int status =
		subject->program ? file_slurp(subject->program[0], LARGEST_SAMPLE, sample) : 0;

	read_file = subject->plugin->importer.read;
	subject->plugin->importer.read = watched_read;
	if (status)
		trial_says(GPUPROF_VERDICT_PROBLEM, "cannot read %s, of at most 4 MiB: %s",
			   subject->program[0], strerror(-status));
	else if (!subject->program && !example)
		trial_says(GPUPROF_VERDICT_NOTE, "it has no example; name a file after the plugin");
	else if (!subject->program)
		bytes_add(sample, example, strlen(example));
	return !status && sample->count;
}

/* Returns whether it made a capture of those bytes. */
static bool import_bytes(const struct subject *subject, const uint8_t *bytes, size_t size)
{
	const plugin_vec alone = {&(struct plugin *){subject->plugin}, 1, 1};
	char *path = xprintf("%s/sample-%d", subject->folder, getpid());
	const int in = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	const int out = file_open_scratch();
	byte_vec after = {0};

	if (in < 0 || out < 0 || file_write_at(in, bytes, size, 0) < 0)
		trial_says(GPUPROF_VERDICT_PROBLEM, "cannot write %s", path);

	const bool made = import_files(&alone, &path, 1, out) == 0;

	if (file_slurp(path, LARGEST_SAMPLE, &after) < 0 || after.count != size ||
	    memcmp(after.at, bytes, size) != 0)
		trial_says(GPUPROF_VERDICT_PROBLEM, "it changed the file that it read");
	vec_free(&after);
	close(in);
	close(out);
	free(path);
	return made;
}

static void try_strangers(const struct subject *subject)
{
	static const char *const heads[] = {"\n", "Hello, world.\n", "\177ELF\2\1\1",
					    "\211PNG\r\n"};
	struct plugin *plugin = subject->plugin;

	for (size_t i = 0; i < LENGTH(heads); i++) {
		const uint32_t answer =
			plugin->importer.recognise(&plugin->host, heads[i], strlen(heads[i]));

		if (answer > GPUPROF_PERHAPS_MINE)
			trial_says(
				GPUPROF_VERDICT_PROBLEM,
				"it claims files that are no trace, and so hides other importers");
	}
}

static void try_whole(const struct subject *subject)
{
	byte_vec sample = {0};

	if (load_sample(subject, &sample) && !import_bytes(subject, sample.at, sample.count))
		trial_says(GPUPROF_VERDICT_PROBLEM, "the file was not imported");
	vec_free(&sample);
}

/* A refusal is fine. What counts is that it returns, and says why. */
static void try_damaged(const struct subject *subject)
{
	byte_vec sample = {0};
	const bool loaded = load_sample(subject, &sample);

	for (size_t i = 0; loaded && i < DAMAGED_COPIES; i++) {
		uint8_t *spoilt = &sample.at[hash_word(1, i) % sample.count];

		import_bytes(subject, sample.at, sample.count * i / DAMAGED_COPIES);
		*spoilt = (uint8_t) ~*spoilt;
		import_bytes(subject, sample.at, sample.count);
		*spoilt = (uint8_t) ~*spoilt;
	}
	vec_free(&sample);
}

const struct trial importer_trials[] = {
	{"recognise, of files that are not its own", try_strangers},
	{"read, of a whole file", try_whole},
	{"read, of files that are cut short or damaged", try_damaged},
	{0},
};
