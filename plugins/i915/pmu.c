/* Opens and samples the events of the i915 PMU. */
#include "pmu.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PMU_FOLDER "/sys/bus/event_source/devices/"
#define AWAKE "software-gt-awake-time"
#define FREQUENCY "*-frequency*"
/* Linux adds to the frequencies every 5 ms, so less time than this gives a coarse figure. */
#define ENOUGH_AWAKE_NS (25 * NS_PER_MS)
/* The events of a group are read one after another. */
#define READ_SKEW_NS (200 * NS_PER_US)

/* With several GTs, the names of all but the engines' events end in -gt0, -gt1... */
static const struct kind {
	const char *pattern, *unit;
	double scale;
} kinds[] = {
	{"*-busy", "%", 100},
	{FREQUENCY, "MHz", 1e9},
	{"rc6-residency*", "%", 100},
	{"interrupts", "1/s", 1e9},
	/* Linux answers for the other GTs with the first one's time. */
	{AWAKE, NULL, 0},
	{AWAKE "-gt0", NULL, 0},
};

struct source {
	char folder[128];
	uint32_t type;
	int cpu;
};

static const struct kind *kind_of(const char *name)
{
	for (size_t i = 0; !strchr(name, '.') && strlen(name) < NAME_SIZE && i < LENGTH(kinds);
	     i++) {
		if (fnmatch(kinds[i].pattern, name, 0) == 0)
			return &kinds[i];
	}
	return NULL;
}

static bool read_number(const struct source *source, const char *file, uint64_t *number)
{
	char text[64];

	read_text(text, sizeof(text), "%s/%s", source->folder, file);

	const char *digits = text + strcspn(text, "0123456789");

	return take_number(&digits, number);
}

static bool find_source(struct source *source, const struct device *device)
{
	const bool integrated = strcmp(device->address, "0000:00:02.0") == 0;
	uint64_t type = 0, cpu = 0;

	snprintf(source->folder, sizeof(source->folder), PMU_FOLDER "i915%s%s",
		 integrated ? "" : "_", integrated ? "" : device->address);
	for (char *colon = source->folder; (colon = strchr(colon, ':'));)
		*colon = '_';
	if (!read_number(source, "type", &type))
		return false;
	read_number(source, "cpumask", &cpu);
	source->type = (uint32_t)type;
	source->cpu = (int)cpu;
	return true;
}

/* Returns 0 or -errno. An event that this device lacks is skipped. */
static int add_event(struct pmu *pmu, const struct source *source, const char *name)
{
	const struct kind *kind = kind_of(name);
	char file[2 * NAME_SIZE];
	uint64_t config = 0;

	snprintf(file, sizeof(file), "events/%.47s", name);
	if (!kind || pmu->count == PMU_MAX_EVENTS || !read_number(source, file, &config))
		return 0;

	const struct perf_event_attr attributes = {
		.type = source->type,
		.size = sizeof(attributes),
		.config = config,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_GROUP,
	};
	const int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, source->cpu,
				    pmu->count ? pmu->events[0].fd : -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return errno == ENODEV || errno == ENOENT ? 0 : -errno;
	pmu->events[pmu->count] =
		(struct pmu_event){.unit = kind->unit, .scale = kind->scale, .fd = fd};
	memcpy(pmu->events[pmu->count++].name, name, strlen(name));
	return 0;
}

static int add_events(struct pmu *pmu, const struct source *source, bool with_rc6)
{
	char path[sizeof(source->folder) + 8];
	struct dirent **entries = NULL;
	int status = 0;

	snprintf(path, sizeof(path), "%s/events", source->folder);

	const int count = scandir(path, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		if (!status && (with_rc6 || strncmp(entries[i]->d_name, "rc6", 3) != 0))
			status = add_event(pmu, source, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return status;
}

static bool is_frequency(const struct pmu_event *event)
{
	return fnmatch(FREQUENCY, event->name, 0) == 0;
}

static void pair_frequencies(struct pmu *pmu)
{
	for (struct pmu_event *event = pmu->events; event < pmu->events + pmu->count; event++) {
		if (!is_frequency(event))
			continue;

		const char *gt = strstr(event->name, "-gt");
		char name[2 * NAME_SIZE];

		snprintf(name, sizeof(name), AWAKE "%s", gt ? gt : "");
		for (size_t i = 0; i < pmu->count; i++) {
			if (strcmp(pmu->events[i].name, name) == 0)
				event->awake = &pmu->events[i];
		}
		event->series.flags = GPUPROF_ESTIMATE;
	}
}

/* From level 3, which Debian's and Ubuntu's kernels add, CAP_PERFMON is not enough. */
static bool takes_admin(void)
{
	char text[32] = "";

	read_text(text, sizeof(text), "/proc/sys/kernel/perf_event_paranoid");
	return strtol(text, NULL, 10) >= 3;
}

static int explain(int error, const struct device *device, struct fault *fault)
{
	const char *remedy = "the kernel refused its own event; please report this";
	const bool blocked = error == EPERM || error == ENOSYS;

	if (error == EACCES && takes_admin())
		remedy = "it takes CAP_SYS_ADMIN, or `sysctl kernel.perf_event_paranoid=0`";
	else if (error == EACCES)
		remedy = "it takes CAP_PERFMON, or `sysctl kernel.perf_event_paranoid=0`";
	else if (blocked && takes_admin())
		remedy = "perf_event_open is blocked; in a container, add CAP_SYS_ADMIN";
	else if (blocked)
		remedy = "perf_event_open is blocked; in a container, add CAP_PERFMON";
	else if (error == EMFILE)
		remedy = "raise `ulimit -n`";
	return FAULT(fault, error, "cannot open the PMU of %s: %s; %s", device->name,
		     strerror(error), remedy);
}

static int read_group(struct pmu *pmu, const struct device *device, struct fault *fault)
{
	const ssize_t got = read(pmu->events[0].fd, &pmu->last, sizeof(pmu->last));
	const int error = got < 0 ? errno : EIO;

	pmu->last_ns = clock_ns();
	if (got == (ssize_t)((2 + pmu->count) * sizeof(uint64_t)))
		return 0;
	pmu_close(pmu);
	return FAULT(fault, error,
		     "cannot read the PMU of %s: %s; see dmesg for what the driver says",
		     device->name, strerror(error));
}

int pmu_open(struct pmu *pmu, const struct device *device, bool with_rc6, struct fault *fault)
{
	struct source source;

	pmu->count = 0;
	if (!find_source(&source, device))
		return FAULT(fault, ENOENT,
			     "%s has no PMU at %s; it takes Linux 4.16 with CONFIG_PERF_EVENTS",
			     device->name, source.folder);

	const int status = add_events(pmu, &source, with_rc6);

	if (status) {
		pmu_close(pmu);
		return explain(-status, device, fault);
	}
	if (!pmu->count)
		return FAULT(
			fault, ENODEV,
			"the PMU of %s has no event that opens; see dmesg for what the driver says",
			device->name);
	pair_frequencies(pmu);
	return read_group(pmu, device, fault);
}

/*
 * A frequency grows only while its GT is awake, so it is a mean over that time. Returns false while
 * there has been too little of it. Linux's timer starts anew at each wake-up and so misses the end
 * of each burst of work: the mean is then too low, and there is none if every burst was short.
 */
static bool take_frequency(struct pmu_event *event, uint64_t awake_ns, uint64_t *growth,
			   uint64_t *ns)
{
	event->held += *growth;
	event->held_ns += awake_ns;
	event->slept |= awake_ns + MIN((uint64_t)READ_SKEW_NS, *ns / 16) < *ns;
	if (!event->held_ns || event->held_ns < MIN(*ns / 2, (uint64_t)ENOUGH_AWAKE_NS))
		return false;

	const bool measured = event->held || !event->slept;

	*growth = event->held;
	*ns = event->held_ns;
	event->series.flags = event->slept ? GPUPROF_ESTIMATE : 0;
	event->held = event->held_ns = 0;
	event->slept = false;
	return measured;
}

int pmu_sample(struct pmu *pmu, const struct device *device,
	       const struct gpuprof_recorder *recorder, struct fault *fault)
{
	const struct pmu_reading before = pmu->last;
	const int64_t start_ns = pmu->last_ns;
	const int status = read_group(pmu, device, fault);
	uint64_t growths[PMU_MAX_EVENTS] = {0};

	if (status || pmu->last.enabled_ns <= before.enabled_ns)
		return status;
	for (size_t i = 0; i < pmu->count; i++) {
		pmu->last.values[i] = MAX(pmu->last.values[i], before.values[i]);
		growths[i] = pmu->last.values[i] - before.values[i];
	}
	for (size_t i = 0; i < pmu->count; i++) {
		struct pmu_event *event = &pmu->events[i];
		uint64_t growth = growths[i], ns = pmu->last.enabled_ns - before.enabled_ns;

		if (!event->unit ||
		    (event->awake &&
		     !take_frequency(event, growths[event->awake - pmu->events], &growth, &ns)))
			continue;
		if (!event->series.label) {
			event->series.track = device_track(device, recorder, "PMU");
			event->series.label = counter_label(recorder, event->name, "", event->unit);
		}
		series_write(recorder, &event->series, start_ns, pmu->last_ns,
			     event->scale * (double)growth / (double)ns);
	}
	return 0;
}

void pmu_close(struct pmu *pmu)
{
	while (pmu->count)
		close(pmu->events[--pmu->count].fd);
}
