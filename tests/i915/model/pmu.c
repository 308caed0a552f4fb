/* perf_event_open for the PMU of type N, whose file `pmuN` gives each event's growth in a second.
 */
#include "model.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>

#define MAX_EVENTS 64

static struct event {
	bool open;
	int fd, leader, read_errno, good_reads;
	int64_t start_ns, per_second;
} events[MAX_EVENTS];
static size_t event_count;

int pmu_event_open(const void *attributes, pid_t pid, int cpu, int group, unsigned long flags)
{
	const struct perf_event_attr *wanted = attributes;
	char path[PATH_MAX], config[32];
	struct settings pmu;

	if (!settings_load(&pmu, model_path(path, "/pmu%u", wanted->type)))
		return -ENOENT;
	if (setting(&pmu, "open_errno", 0))
		return (int)-setting(&pmu, "open_errno", 0);
	/* Debian's own level. */
	if (sysctl_value("kernel/perf_event_paranoid") > 2 && !model_is_admin())
		return -EACCES;
	if (sysctl_value("kernel/perf_event_paranoid") > 0 && !model_capable())
		return -EACCES;
	if (pid != -1 || wanted->sample_period || cpu != setting(&pmu, "cpu", 0) ||
	    wanted->read_format != (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_GROUP))
		return -EINVAL;
	if (group != -1 && !pmu_owns(group))
		return -EBADF;
	snprintf(config, sizeof(config), "0x%llx", wanted->config);
	if (setting(&pmu, config, -1) < 0)
		return wanted->config < 0x100000 ? -ENODEV : -ENOENT;
	if (event_count == MAX_EVENTS)
		return -EMFILE;

	const int fd = memfd_create("event", flags & PERF_FLAG_FD_CLOEXEC ? MFD_CLOEXEC : 0);

	events[event_count++] = (struct event){true,
					       fd,
					       group == -1 ? fd : group,
					       (int)setting(&pmu, "read_errno", 0),
					       (int)setting(&pmu, "good_reads", 0),
					       model_now(),
					       setting(&pmu, config, 0)};
	journal("event %u %s", wanted->type, config);
	return fd;
}

static struct event *event_of(int fd)
{
	for (size_t i = 0; i < event_count; i++) {
		if (events[i].open && events[i].fd == fd)
			return &events[i];
	}
	return NULL;
}

bool pmu_owns(int fd)
{
	return event_of(fd);
}

ssize_t pmu_read(int fd, void *buffer, size_t size)
{
	struct event *leader = event_of(fd);
	const int64_t ns = model_now() - leader->start_ns;
	uint64_t *words = buffer;
	size_t count = 0;

	if (leader->read_errno && leader->good_reads-- <= 0)
		return -leader->read_errno;
	for (size_t i = 0; i < event_count; i++) {
		if (!events[i].open || events[i].leader != fd)
			continue;
		if ((count + 3) * sizeof(*words) > size)
			return -ENOSPC;
		words[2 + count++] = (uint64_t)((double)events[i].per_second * (double)ns / 1e9);
	}
	words[0] = count;
	words[1] = (uint64_t)ns;
	journal("pmu read");
	return (ssize_t)((2 + count) * sizeof(*words));
}

void pmu_forget(int fd)
{
	struct event *event = event_of(fd);

	if (event)
		event->open = false;
}
