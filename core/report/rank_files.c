/* Puts a job's rank into the names of captures and reports. */
#include "report/rank_files.h"

#include "base/file.h"
#include "base/log.h"
#include "host/text.h"
#include "run/capture_file.h"
#include "run/job.h"

#include <ctype.h>
#include <sys/stat.h>

static bool has_field(const char *pattern, char letter)
{
	for (const char *at = pattern; (at = strchr(at, '%')) && at[1]; at += 2) {
		if (at[1] == letter)
			return true;
	}
	return false;
}

/* A script around gpuprof may have put it there. Only one rank can be a name's last number. */
static bool ends_in_rank(const char *name, int32_t rank)
{
	const char *at = name + strlen(name);

	while (at > name && !isdigit((unsigned char)at[-1]))
		at--;
	while (at > name && isdigit((unsigned char)at[-1]))
		at--;
	return isdigit((unsigned char)*at) && strtoll(at, NULL, 10) == rank;
}

/* Such a script may also have left the job's folder for one that is named for the rank. */
static bool is_in_own_folder(const struct job *job)
{
	char *here = realpath(".", NULL), *start = job->folder ? realpath(job->folder, NULL) : NULL;
	const bool own = here && start && strcmp(here, start) != 0 && ends_in_rank(here, job->rank);

	free(start);
	free(here);
	return own;
}

static bool is_shared(const char *pattern, const struct job *job)
{
	return job_has_peers(job) && !has_field(pattern, 'r') && !has_field(pattern, 'p') &&
	       !(job->alone_on_host && has_field(pattern, 'h')) &&
	       !ends_in_rank(pattern, job->rank) &&
	       (*pattern == '/' || strstr(pattern, "../") || !is_in_own_folder(job));
}

/* Before the first dot of the file's name, since an extension may have two. */
static char *insert(const char *path, const char *text)
{
	const char *base = path_base(path) + strspn(path_base(path), ".");
	const char *extension = base + strcspn(base, ".");

	if (text_ends_with(base, ".gpuprof"))
		extension = strrchr(base, '.');
	return xprintf("%.*s%s%s", (int)(extension - path), path, text, extension);
}

static char *with_rank(const char *path, const struct job *job)
{
	char rank[16];

	snprintf(rank, sizeof(rank), ".%d", job->rank);
	return insert(path, rank);
}

static void advise(const char *pattern, const struct job *job)
{
	byte_vec glob = {0};

	if (job->rank || !job_has_peers(job))
		return;
	for (const char *at = pattern; *at; at++) {
		const bool field = *at == '%' && at[1] && *++at != '%';

		bytes_add(&glob, field ? "*" : at, 1);
	}
	bytes_add(&glob, "", 1);
	log_note("each rank writes a capture; for the job's report: gpuprof report %s",
		 strchr(pattern, '%') ? (const char *)glob.at : "CAPTURE...");
	vec_free(&glob);
}

static char *fresh_name(const char *program, const struct job *job)
{
	const char *base = path_base(program) + strspn(path_base(program), ".-");
	char *pattern = xprintf("%.100s-%s.%%r.gpuprof", base, *job->id ? job->id : "%t-%p");
	char *name =
		capture_name(job_has_peers(job) && !strchr(base, '%') ? pattern : NULL, program);

	advise(pattern, job);
	free(pattern);
	return name;
}

char *rank_capture_name(const char *pattern, const char *program)
{
	const struct job job = job_find();

	if (!pattern)
		return fresh_name(program, &job);

	const bool shared = is_shared(pattern, &job);
	char *own = shared ? with_rank(pattern, &job) : xstrdup(pattern);
	char *all = shared ? insert(pattern, ".%r") : xstrdup(pattern);
	char *name = capture_name(own, program);

	if (name)
		advise(all, &job);
	free(all);
	free(own);
	return name;
}

static bool is_stream(const char *path)
{
	struct stat info;

	return strcmp(path, "-") == 0 || strncmp(path, "/dev/std", strlen("/dev/std")) == 0 ||
	       strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
	       (stat(path, &info) == 0 && !S_ISREG(info.st_mode));
}

static void set_path(struct report_plan *plan, struct output *output, char *path)
{
	strings_add(&plan->paths, path);
	output->path = path;
}

void rank_outputs(struct report_plan *plan, const struct report_settings *settings)
{
	const struct job job = plan->of_one_rank ? job_find() : (struct job){.rank = -1};
	const bool quiet = job_has_peers(&job) && !settings->formats->count;
	size_t kept = 0;

	vec_each (output, &plan->outputs) {
		if (is_stream(output->path) && quiet)
			continue;
		if (!is_stream(output->path) && is_shared(output->path, &job))
			set_path(plan, output, with_rank(output->path, &job));
		set_path(plan, output, name_expand(output->path));
		plan->outputs.at[kept++] = *output;
	}
	plan->outputs.count = kept;
}
