/* The machine that was profiled: its clock, its GPUs, and the program's processes and threads. */
#include "nsys.h"

#include <gpuprof/vocabulary.h>
#include <inttypes.h>
#include <stdio.h>

/* A global id holds the machine, the pid and the tid, the last two in 24 bits each. */
#define ID_BITS 24
#define ID_MASK ((INT64_C(1) << ID_BITS) - 1)
#define MOST_OWNERS (1U << 19)
#define MOST_GPU_USES 65536U

static int32_t pid_of(int64_t id)
{
	return (int32_t)(id >> ID_BITS & ID_MASK);
}

static void note_owner(struct nsys *nsys, int64_t id)
{
	if (nsys->owners.values.count < MOST_OWNERS)
		map_get(&nsys->owners, &id, sizeof(id), 0, NULL);
}

static bool has_events(const struct nsys *nsys, int64_t id)
{
	return map_find(&nsys->owners, &id, sizeof(id)) != NULL;
}

uint32_t target_process(struct nsys *nsys, int64_t id)
{
	note_owner(nsys, id & ~ID_MASK);

	const uint32_t process =
		nsys->import->process(nsys->import, (uint64_t)(id & ~ID_MASK), pid_of(id), NULL);

	nsys->has_processes |= nsys->process && process != nsys->process;
	nsys->process = process;
	return process;
}

uint32_t target_thread(struct nsys *nsys, int64_t id)
{
	note_owner(nsys, id);
	return nsys->import->thread(nsys->import, target_process(nsys, id), (int32_t)(id & ID_MASK),
				    NULL);
}

uint32_t target_queue(struct nsys *nsys, const struct row *row)
{
	const struct gpuprof_import *import = nsys->import;
	const int64_t key[] = {row_number(row, "globalPid", 0), row_number(row, "deviceId", 0),
			       row_number(row, "streamId", 0)};
	bool added = false;
	struct meaning *meaning = meanings_get(&nsys->queues, key, sizeof(key), &added);

	if (!added)
		return meaning->kind;

	/* CUDA_VISIBLE_DEVICES gives each process its own numbers. */
	const int64_t use[] = {pid_of(key[0]), key[1]};
	const int64_t *gpu = map_find(&nsys->gpus, use, sizeof(use));
	char name[32];

	snprintf(name, sizeof(name), "stream %" PRId64, key[2]);
	meaning->kind = import->track(
		import, target_process(nsys, key[0]),
		import->device(import, (uint64_t)(gpu ? *gpu : key[1]), NULL, NULL), name);
	return meaning->kind;
}

static int read_gpu_use(struct nsys *nsys, struct row *row)
{
	const int64_t use[] = {row_number(row, "pid", -1), row_number(row, "cudaId", -1)};
	const int64_t gpu = row_number(row, "gpuId", -1);

	if (gpu >= 0 && nsys->gpus.values.count < MOST_GPU_USES)
		*(int64_t *)map_get(&nsys->gpus, use, sizeof(use), sizeof(gpu), NULL) = gpu;
	return 0;
}

static int read_gpu(struct nsys *nsys, struct row *row)
{
	static const char *const properties[][2] = {
		{"smCount", GPUPROF_DEVICE_UNITS},
		{"clockRate", GPUPROF_DEVICE_CLOCK},
		{"totalMemory", GPUPROF_DEVICE_MEMORY},
		{"memoryBandwidth", GPUPROF_DEVICE_BANDWIDTH},
		{"l2CacheSize", GPUPROF_DEVICE_CACHE},
		{"threadsPerWarp", GPUPROF_DEVICE_WARP},
		{"maxThreadsPerBlock", GPUPROF_DEVICE_BLOCK_THREADS},
		{"maxShmemPerBlock", GPUPROF_DEVICE_BLOCK_SHARED},
		{"maxBlocksPerSm", GPUPROF_DEVICE_UNIT_BLOCKS},
		{"maxRegistersPerSm", GPUPROF_DEVICE_UNIT_REGISTERS},
		{"maxShmemPerSm", GPUPROF_DEVICE_UNIT_SHARED},
		{"computeMajor", GPUPROF_DEVICE_CAPABILITY_MAJOR},
		{"computeMinor", GPUPROF_DEVICE_CAPABILITY_MINOR},
	};
	const struct gpuprof_import *import = nsys->import;
	const char *uuid = row_text(row, "uuid");
	char *key = uuid && *uuid ? xprintf("GPU-%.64s", uuid) : NULL;
	const uint32_t device = import->device(import, (uint64_t)row_number(row, "id", 0), key,
					       row_text(row, "name"));
	const uint64_t threads = (uint64_t)row_number(row, "maxWarpsPerSm", 0) *
				 (uint64_t)row_number(row, "threadsPerWarp", 0);

	for (size_t i = 0; i < LENGTH(properties); i++) {
		const int64_t value = row_number(row, properties[i][0], -1);

		if (value > 0 || (!value && i == LENGTH(properties) - 1))
			import->describe_device(import, device, properties[i][1], (uint64_t)value);
	}
	if (threads)
		import->describe_device(import, device, GPUPROF_DEVICE_UNIT_THREADS, threads);
	free(key);
	return 0;
}

/* Exports from before mid-2021 have this table instead. */
static int read_cuda_gpu(struct nsys *nsys, struct row *row)
{
	if (!nsys_has(nsys, "TARGET_INFO_GPU"))
		nsys->import->device(nsys->import, (uint64_t)row_number(row, "deviceId", 0), NULL,
				     row_text(row, "name"));
	return 0;
}

/* With --ts-normalize, the events' times are Unix times already. */
static int read_start(struct nsys *nsys, struct row *row)
{
	if (!nsys->unix_times)
		nsys->import->set_clock(nsys->import, row_number(row, "utcEpochNs", 0));
	return 0;
}

static int64_t variable_in(const char *assignment, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *value = after_prefix(assignment, names[i]);
		char *end = NULL;

		if (!value || *value != '=')
			continue;
		value += 1 + (value[1] == '"');

		const long number = strtol(value, &end, 10);

		return end > value && number < INT32_MAX ? number : -1;
	}
	return -1;
}

/* Where a launcher starts one nsys for each rank, that one's environment has the rank. */
static void read_variable(struct nsys *nsys, const char *assignment)
{
	static const char *const ranks[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"};
	const int64_t rank = variable_in(assignment, ranks, LENGTH(ranks));
	const int64_t task = variable_in(assignment, (const char *const[]){"SLURM_PROCID"}, 1);

	nsys->rank = MAX(nsys->rank, rank);
	nsys->slurm_task = MAX(nsys->slurm_task, task);
}

static int read_setting(struct nsys *nsys, struct row *row)
{
	const char *name = row_text(row, "name"), *value = row_text(row, "value");

	if (!name || !value)
		return 0;
	if (strcmp(name, "Hostname") == 0)
		nsys->import->set_host(nsys->import, value);
	else if (strcmp(name, "PROCESS_0:COMMAND") == 0 ||
		 after_prefix(name, "PROCESS_0:ARGUMENT_"))
		nsys->import->add_argument(nsys->import, value);
	else if (strcmp(name, "PROCESS_0:ENVIRONMENT_VARIABLE") == 0)
		read_variable(nsys, value);
	else if (strcmp(name, "EXPORT_PARAM_TIME_NORMALIZE") == 0)
		nsys->unix_times = strcmp(value, "true") == 0;
	return 0;
}

int target_read(struct nsys *nsys)
{
	static const struct table_reader readers[] = {
		{"META_DATA_EXPORT", read_setting},
		{"EXPORT_META_DATA", read_setting},
		{"META_DATA_CAPTURE", read_setting},
		{"TARGET_INFO_SYSTEM_ENV", read_setting},
		{"TARGET_INFO_SESSION_START_TIME", read_start},
		{"TARGET_INFO_GPU", read_gpu},
		{"TARGET_INFO_CUDA_GPU", read_cuda_gpu},
		{"TARGET_INFO_CUDA_DEVICE", read_gpu_use},
	};

	return nsys_read(nsys, readers, LENGTH(readers));
}

static int name_process(struct nsys *nsys, struct row *row)
{
	const int64_t id = row_number(row, "globalPid", 0) & ~ID_MASK;

	if (has_events(nsys, id))
		nsys->import->process(nsys->import, (uint64_t)id, 0, row_text(row, "name"));
	return 0;
}

static void give_rank(struct nsys *nsys, int64_t id, int64_t rank)
{
	if (has_events(nsys, id & ~ID_MASK) && rank >= 0 && rank < INT32_MAX)
		nsys->import->set_rank(nsys->import, target_process(nsys, id), (int32_t)rank, 0);
}

static int name_thread(struct nsys *nsys, struct row *row)
{
	const int64_t id = row_number(row, "globalTid", 0);
	const char *name = has_events(nsys, id) ? row_string(nsys, row, "nameId") : NULL;
	const char *rank = name ? after_prefix(name, "MPI Rank ") : NULL;

	if (name)
		nsys->import->thread(nsys->import, target_process(nsys, id),
				     (int32_t)(id & ID_MASK), name);
	if (rank)
		give_rank(nsys, id, strtoll(rank, NULL, 10));
	return 0;
}

static int rank_process(struct nsys *nsys, struct row *row)
{
	give_rank(nsys, row_number(row, "globalTid", 0), row_number(row, "rank", -1));
	return 0;
}

int target_name(struct nsys *nsys)
{
	static const struct table_reader readers[] = {
		{"PROCESSES", name_process},
		{"ThreadNames", name_thread},
		{"MPI_RANKS", rank_process},
	};
	/* A task of Slurm's with several processes is a launcher itself, such as torchrun. */
	const int64_t rank = nsys->rank < 0 && !nsys->has_processes ? nsys->slurm_task : nsys->rank;

	nsys->import->set_rank(nsys->import, 0, (int32_t)rank, 0);
	return nsys_read(nsys, readers, LENGTH(readers));
}
