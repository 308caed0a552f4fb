/* Finds a file's importer, runs it, and writes the facts of the run and its processes. */
#include "import/import.h"

#include "base/file.h"
#include "base/log.h"
#include "capture/format/facts.h"
#include "config.h"
#include "guest/hash.h"
#include "host/file_kinds.h"
#include "host/units.h"
#include "import/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

/* From the first event of some files to their last. */
struct extent {
	int64_t start_ns, end_ns;
};

#define NO_EXTENT ((struct extent){INT64_MAX, 0})

/* One capture, of one file or more. Its clock is the wall clock, as far as the files tell. */
struct job {
	struct writer *writer;
	byte_vec facts;
	uint32_t processes, files;
	struct extent extent;
	struct extent *run; /* of all the files that are reported together */
	uint64_t id;
	struct map files_by_id;
};

static int open_file(const char *path, struct stat *info)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 || (fstat(fd, info) == 0 && S_ISREG(info->st_mode)))
		return fd;
	close(fd);
	errno = S_ISDIR(info->st_mode) ? EISDIR : ESPIPE;
	return -1;
}

static struct plugin *find_importer(const plugin_vec *plugins, int fd)
{
	char head[GPUPROF_IMPORT_HEAD + 1] = "";
	const ssize_t size = pread(fd, head, GPUPROF_IMPORT_HEAD, 0);
	struct plugin *candidate = NULL;

	if (size <= 0 || memcmp(head, CAPTURE_MAGIC, strlen(CAPTURE_MAGIC)) == 0)
		return NULL;
	vec_each (plugin, plugins) {
		if (!plugin_is(*plugin, KIND_IMPORTER))
			continue;

		const uint32_t answer =
			(*plugin)->importer.recognise(&(*plugin)->host, head, (size_t)size);

		if (answer == GPUPROF_MINE)
			return *plugin;
		if (answer == GPUPROF_PERHAPS_MINE && !candidate)
			candidate = *plugin;
	}
	return candidate;
}

/* NULL if no importer recognises the file. None is asked about a capture. */
static struct plugin *import_recognise(const plugin_vec *plugins, const char *path)
{
	struct stat info = {0};
	/* Even opening a named pipe would disturb its writer. */
	const int fd =
		stat(path, &info) == 0 && S_ISREG(info.st_mode) ? open_file(path, &info) : -1;

	if (fd < 0)
		return NULL;

	struct plugin *plugin = find_importer(plugins, fd);

	close(fd);
	return plugin;
}

/* Ranks may well be on different hosts, and have the same pids and devices there. */
static void name_unnamed(struct intake *intake)
{
	char text[64];

	snprintf(text, sizeof(text), "rank %" PRId32 "'s host", intake->rank);
	if (!intake->host)
		intake->host = catalog_text(&intake->catalog, intake->rank < 0 ? "" : text);
	vec_each (item, &intake->devices.values) {
		struct gpuprof_device *device = &((struct intake_device *)*item)->public;

		snprintf(text, sizeof(text), "GPU %" PRIu64, *(const uint64_t *)map_key(*item));
		if (!device->key)
			device->key = catalog_text(&intake->catalog, text);
		if (!device->name)
			device->name = catalog_text(&intake->catalog, text);
	}
}

static void add_properties(const struct intake *intake, byte_vec *facts)
{
	vec_each (item, &intake->devices.values) {
		const struct intake_device *device = *item;

		vec_each (property, &device->properties)
			facts_add(facts, "property", "%" PRIu64 " %s %s", property->as.uint,
				  property->key, device->public.key);
	}
}

static void write_processes(struct job *job, const struct intake *intake, int64_t end_ns)
{
	byte_vec facts = {0};

	add_properties(intake, &facts);
	vec_each (item, &intake->processes.values) {
		const struct intake_process *process = *item;
		struct block_header header = {.type = BLOCK_PROCESS,
					      .process = job->processes + process->public.id,
					      .pid = process->public.pid};

		if (!process->events)
			continue;
		facts_add(&facts, "pid", "%" PRId32, process->public.pid);
		if (process->name)
			facts_add(&facts, "argument", "%s", process->name);
		facts_add(&facts, "host", "%s", intake->host);
		facts_add(&facts, "rank", "%" PRId32,
			  process->public.rank < 0 ? intake->rank : process->public.rank);
		facts_add(&facts, "ending", "exit");
		facts_add(&facts, "end_ns", "%" PRId64, end_ns);
		writer_facts(job->writer, &header, &facts);
		facts.count = 0;
	}
	job->processes += (uint32_t)intake->processes.values.count;
	vec_free(&facts);
}

/* The first file speaks for the run. */
static void describe_run(byte_vec *facts, const struct intake *intake, bool alone)
{
	facts_add(facts, "version", PACKAGE_VERSION);
	facts_add(facts, "host", "%s", intake->host);
	if (*intake->host)
		facts_add(facts, "boot", "wall clock of %s", intake->host);
	if (intake->rank >= 0 && alone)
		facts_add(facts, "rank", "%" PRId32, intake->rank);
	if (intake->ranks)
		facts_add(facts, "ranks", "%" PRId32, intake->ranks);
	vec_each (word, &intake->arguments)
		facts_add(facts, "argument", "%s", *word);
	if (!intake->arguments.count)
		facts_add(facts, "argument", "%s", path_base(intake->public.path));
}

static void describe_file(byte_vec *facts, const struct intake *intake)
{
	const char *name = path_base(intake->public.path);

	facts_add(facts, "imported", "%s %s", intake->backend, name);
	if (intake->cut_short) {
		facts_add(facts, "cut_short", "1");
		facts_add(facts, "warning",
			  "%s is cut short: figures cover only the %" PRIu64 " events that it has",
			  name, intake->events);
	}
	vec_each (warning, &intake->warnings.values)
		facts_add(facts, "warning", "%s: %s", name, (const char *)map_key(*warning));
	vec_each (count, &intake->skipped.values)
		facts_add(facts, "skipped", "%" PRIu64 " %s", *(const uint64_t *)*count,
			  (const char *)map_key(*count));
}

/* It is the same for a file and its compressed copy, so that they are not counted twice. */
static uint64_t id_of(const struct intake *intake)
{
	const struct intake_process *first = intake->processes.values.at[0];
	char *marks = xprintf("%" PRId64 " %" PRId64 " %" PRId64 " %" PRIu64 " %d %d %s",
			      intake->first_ns, intake->last_ns, intake->offset_ns, intake->events,
			      intake->rank, first->public.pid, intake->host);
	const uint64_t id = hash_stable(HASH_STABLE_START, marks, strlen(marks));

	free(marks);
	return id;
}

static int check_twins(struct job *job, const struct intake *intake)
{
	const uint64_t id = id_of(intake);
	const char **twin = map_get(&job->files_by_id, &id, sizeof(id), sizeof(*twin), NULL);

	if (*twin)
		return log_error("%s and %s are the same run, which would be counted twice", *twin,
				 intake->public.path);
	*twin = intake->public.path;
	job->id ^= id;
	return 0;
}

static int refuse_for_scratch(const struct intake *intake)
{
	return log_error("cannot import %s: a temporary file in %s failed: %s", intake->public.path,
			 file_temporary_folder(), strerror(-sorter_status(intake->sorter)));
}

static int judge_reading(const struct intake *intake, const struct plugin *plugin, int status)
{
	const char *cause = NULL;

	if (sorter_status(intake->sorter))
		return refuse_for_scratch(intake);
	if (intake->refusal)
		cause = intake->refusal;
	else if (status)
		cause = plugin_failure(plugin, status);
	else if (!intake->events && intake->skipped.values.count)
		return log_error(
			"cannot import %s: all of its events had to be skipped, such as: %s",
			intake->public.path, (const char *)map_key(intake->skipped.values.at[0]));
	else if (!intake->events)
		cause = intake->cut_short ? "it is cut short before its first event"
					  : "it has no events";
	else if (intake->last_ns - intake->first_ns >= TIME_LIMIT / 2)
		cause = "its events are over 36 years apart";
	return cause ? log_error("cannot import %s: %s", intake->public.path, cause) : 0;
}

static void widen(struct extent *all, struct extent one)
{
	*all = (struct extent){MIN(all->start_ns, one.start_ns), MAX(all->end_ns, one.end_ns)};
}

/* A profiler with a schedule writes a file for each of its cycles, all into one folder. */
static void warn_of_gap(const struct intake *intake, struct extent own, struct extent others)
{
	const int64_t gap_ns = MAX(own.start_ns - others.end_ns, others.start_ns - own.end_ns);

	if (others.start_ns <= others.end_ns && gap_ns > 0)
		intake->public.warn(
			&intake->public,
			"it lies %s apart from the files named before it, and that time "
			"counts as idle; report recordings of different times one by one",
			figure_time((double)gap_ns).text);
}

static int refuse_unknown(const char *path, int fd)
{
	const char *kind = file_kind_read(fd);

	close(fd);
	if (kind)
		return log_error("cannot import %s: it is %s", path, kind);
	return log_error("cannot import %s: no importer recognises it, or it is a capture "
			 "already; `gpuprof list` names the importers",
			 path);
}

static int write_intake(struct job *job, struct intake *intake, bool alone)
{
	struct import_blocks blocks = {intake, job->writer, job->processes, intake->offset_ns};

	name_unnamed(intake);
	if (check_twins(job, intake) < 0)
		return -1;
	if (intake->first_ns + blocks.shift_ns < 0 ||
	    intake->last_ns + blocks.shift_ns >= TIME_LIMIT)
		blocks.shift_ns = -intake->first_ns;

	const struct extent extent = {intake->first_ns + blocks.shift_ns,
				      intake->last_ns + blocks.shift_ns};

	warn_of_gap(intake, extent, *job->run);
	widen(job->run, extent);
	widen(&job->extent, extent);
	if (!job->files++) {
		describe_run(&job->facts, intake, alone);
		writer_facts(job->writer, &(struct block_header){.type = BLOCK_RUN}, &job->facts);
	}
	write_processes(job, intake, extent.end_ns);
	progress_begin("linking");
	import_replay(intake, &blocks);
	import_blocks_finish(&blocks);
	progress_end();
	describe_file(&job->facts, intake);
	return sorter_status(intake->sorter) ? refuse_for_scratch(intake) : 0;
}

static int add_file(struct job *job, const plugin_vec *plugins, const char *path, bool alone)
{
	struct stat info = {0};
	const int fd = open_file(path, &info);

	if (fd < 0)
		return log_error("cannot import %s: %s", path,
				 errno == ESPIPE   ? "it must be a file, not a pipe or a device"
				 : errno == EISDIR ? "it is a folder; name the files in it"
						   : strerror(errno));

	struct plugin *plugin = find_importer(plugins, fd);
	struct intake intake;

	if (!plugin)
		return refuse_unknown(path, fd);
	intake_open(&intake, plugin->name, path, fd);
	intake.public.file_size = (uint64_t)info.st_size;
	plugin_forget_failure(plugin);
	progress_begin("importing");

	int status = plugin->importer.read(&plugin->host, &intake.public);

	progress_end();
	close(fd);
	status = judge_reading(&intake, plugin, status);
	if (!status)
		status = write_intake(job, &intake, alone);
	intake_close(&intake);
	return status;
}

static int write_capture(const plugin_vec *plugins, char *const *paths, size_t count, int fd,
			 struct extent *run)
{
	struct job job = {writer_new(fd), .extent = NO_EXTENT, .run = run};
	int status = 0;

	for (size_t i = 0; i < count && !status && !writer_status(job.writer); i++)
		status = add_file(&job, plugins, paths[i], count == 1);
	facts_add(&job.facts, "id", "%016" PRIx64, job.id);
	facts_add(&job.facts, "start_ns", "%" PRId64, job.extent.start_ns);
	facts_add(&job.facts, "wall_clock_ns", "%" PRId64, job.extent.start_ns);
	facts_add(&job.facts, "end_ns", "%" PRId64, job.extent.end_ns);
	if (!status &&
	    writer_facts(job.writer, &(struct block_header){.type = BLOCK_END}, &job.facts) < 0)
		status = log_error("cannot write the capture of %s: %s", paths[0],
				   strerror(-writer_status(job.writer)));
	writer_free(job.writer);
	vec_free(&job.facts);
	map_free(&job.files_by_id);
	return status;
}

int import_files(const plugin_vec *plugins, char *const *paths, size_t count, int fd)
{
	return write_capture(plugins, paths, count, fd, &NO_EXTENT);
}

/* Returns its descriptor, or -1 after saying why. */
static int import_to_scratch(const plugin_vec *plugins, char *path, struct extent *run)
{
	struct rlimit limit;

	/* There is one for each rank of a job. */
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});

	const int fd = file_open_scratch();

	if (fd < 0)
		return log_error("cannot create a temporary file in %s: %s",
				 file_temporary_folder(), strerror(-fd));
	if (write_capture(plugins, &path, 1, fd, run) == 0)
		return fd;
	close(fd);
	return -1;
}

int *import_for_report(const plugin_vec *plugins, char *const *paths, size_t count)
{
	int *fds = xcalloc(count, sizeof(*fds));
	struct extent run = NO_EXTENT;

	for (size_t i = 0; i < count; i++) {
		const bool foreign = plugins && import_recognise(plugins, paths[i]);

		fds[i] = foreign ? import_to_scratch(plugins, paths[i], &run) : -1;
		if (!foreign || fds[i] >= 0)
			continue;
		while (i-- > 0) {
			if (fds[i] >= 0)
				close(fds[i]);
		}
		free(fds);
		return NULL;
	}
	return fds;
}
