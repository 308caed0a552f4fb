/* The importer of Nsight Systems' SQLite exports. */
#include "nsys.h"

#include <errno.h>
#include <unistd.h>

#define SQLITE_MAGIC "SQLite format 3"
/* An .nsys-rep, and the older .qdrep, start so. */
#define REPORT_MAGIC "NVIDIA Tegra Profiler Report"
/* Where SQLite's header has the size of a page, and the number of pages, big-endian. */
#define PAGE_SIZE_AT 16
#define PAGE_COUNT_AT 28

static uint32_t recognise(const struct gpuprof_host *host, const char *head, size_t size)
{
	if (after_prefix(head, REPORT_MAGIC))
		return GPUPROF_MINE;
	return strcmp(head, SQLITE_MAGIC) == 0 ? GPUPROF_PERHAPS_MINE : GPUPROF_NOT_MINE;
}

static bool is_cut_short(const uint8_t *head, uint64_t size)
{
	const uint64_t page = (uint64_t)head[PAGE_SIZE_AT] << 8 | (uint64_t)head[PAGE_SIZE_AT + 1]
									  << 16;
	uint64_t pages = 0;

	for (size_t i = 0; i < sizeof(uint32_t); i++)
		pages = pages << 8 | head[PAGE_COUNT_AT + i];
	return size < page * pages;
}

static int read_tables(struct nsys *nsys)
{
	static int (*const steps[])(struct nsys *) = {target_read, activities_read, nvtx_read,
						      target_name};
	int status = nsys_open(nsys);

	if (!status && !nsys_has(nsys, "StringIds") && !nsys_has(nsys, "NVTX_EVENTS"))
		return nsys->host->fail(nsys->host, EINVAL,
					"it is an SQLite database, but has none of the tables that "
					"Nsight Systems exports");
	for (size_t i = 0; i < LENGTH(steps) && !status; i++)
		status = steps[i](nsys);
	if (!status)
		nsys_skip_rest(nsys);
	return status;
}

static int read_export(const struct gpuprof_host *host, const struct gpuprof_import *import)
{
	struct nsys nsys = {host, import, .rank = -1, .slurm_task = -1, .torch = {import}};
	struct map *const maps[] = {&nsys.calls.map, &nsys.kernels.map, &nsys.queues.map,
				    &nsys.gpus,	     &nsys.owners,	&nsys.domains,
				    &nsys.schemas,   &nsys.ranked};
	char head[64] = "";

	if (pread(import->fd, head, sizeof(head) - 1, 0) > 0 && after_prefix(head, REPORT_MAGIC))
		return host->fail(
			host, ENOTSUP,
			"only Nsight Systems can read its own reports. Export it, and give "
			"gpuprof the .sqlite file: nsys export --type sqlite "
			"--include-blobs true '%s'",
			import->path);

	const bool cut_short = is_cut_short((const uint8_t *)head, import->file_size);
	int status = read_tables(&nsys);

	if (status && cut_short && !nsys.tables.values.count)
		status =
			host->fail(host, EINVAL, "it is cut short, and its list of tables is lost");
	if (cut_short || nsys.damaged)
		import->cut_short(import);
	if (nsys.damaged && !cut_short)
		import->warn(import,
			     "SQLite finds it damaged, and parts of its tables are missing");
	nsys_close(&nsys);
	torch_free(&nsys.torch);
	for (size_t i = 0; i < LENGTH(maps); i++)
		map_free(maps[i]);
	return status;
}

static const struct gpuprof_importer importer = {sizeof(importer), recognise, read_export};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "nsys",
	.summary = "SQLite exports of Nsight Systems",
	.importer = &importer,
};
