/* A sampler: the CPU and memory use of the profiled processes together, from /proc. */
#include <dirent.h>
#include <errno.h>
#include <gpuprof/backend.h>
#include <gpuprof/recorder.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct usage {
	double cpu_s, resident_bytes;
};

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Adds what a process uses, and returns its parent. It may have ended: that gives 0. */
static long read_process(long pid, struct usage *usage)
{
	char path[64], text[1024] = "";
	long parent = 0;

	snprintf(path, sizeof(path), "/proc/%ld/stat", pid);

	FILE *file = fopen(path, "re");

	if (!file)
		return 0;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);

	/* As proc(5) numbers the fields: the name is 2, and may hold anything. */
	char *at = strrchr(text, ')');

	for (int field = 3; at && field <= 24 && (at = strchr(at + 1, ' ')); field++) {
		if (field == 4)
			parent = strtol(at, NULL, 10);
		if (field >= 14 && field <= 17) /* its own time, and its ended children's */
			usage->cpu_s += strtod(at, NULL) / (double)sysconf(_SC_CLK_TCK);
		if (field == 24)
			usage->resident_bytes += strtod(at, NULL) * (double)sysconf(_SC_PAGESIZE);
	}
	return parent;
}

static struct usage measure_tree(long root)
{
	struct usage usage = {0}, ignored = {0};
	DIR *all = opendir("/proc");

	for (const struct dirent *entry; all && (entry = readdir(all));) {
		const long pid = strtol(entry->d_name, NULL, 10);
		long ancestor = pid;

		while (ancestor && ancestor != root)
			ancestor = read_process(ancestor, &ignored);
		if (ancestor)
			read_process(pid, &usage);
	}
	if (all)
		closedir(all);
	return usage;
}

static int sample(const struct gpuprof_host *host, const struct gpuprof_sampling *sampling)
{
	const struct gpuprof_recorder *recorder = sampling->recorder;
	struct gpuprof_entry cpu = {.size = sizeof(cpu), .kind = GPUPROF_COUNTER}, memory = cpu;
	struct usage before = measure_tree(sampling->pid);

	if (!sampling->pid)
		return host->fail(host, ESRCH, "it needs a process: use run, or record -p PID");
	cpu.track = memory.track = recorder->track(0, "procstat");
	cpu.label = recorder->counter_label("procstat", "process.cpu", "cores");
	memory.label = recorder->counter_label("procstat", "process.memory", "B");
	for (cpu.start_ns = now_ns(); sampling->wait(sampling, host->number(host, "period"));) {
		const struct usage usage = measure_tree(sampling->pid);

		/* Memory is a level at one time, and CPU use a mean over an interval. */
		memory.start_ns = now_ns();
		memory.value = usage.resident_bytes;
		cpu.duration_ns = memory.start_ns - cpu.start_ns;
		cpu.value = (usage.cpu_s - before.cpu_s) * 1e9 / (double)cpu.duration_ns;
		if (memory.value > 0)
			recorder->write(&memory);
		if (cpu.value >= 0) /* an orphan takes its time out of the tree */
			recorder->write(&cpu);
		cpu.start_ns = memory.start_ns;
		before = usage;
	}
	return 0;
}

static const struct gpuprof_option options[] = {
	{"period", GPUPROF_OPTION_TIME, "100ms", "between samples; CPU time ticks at 10ms", NULL},
};

static const struct gpuprof_backend backend = {.size = sizeof(backend), .sample = sample};

const struct gpuprof_plugin gpuprof_plugin_entry = {
	GPUPROF_PLUGIN_HEAD,
	.name = "procstat",
	.summary = "the program's CPU and memory use",
	GPUPROF_OPTIONS(options),
	.backend = &backend,
};
