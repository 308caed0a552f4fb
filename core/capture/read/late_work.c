/* Notes how far each device's work is known, and sums what comes later from before a window. */
#include "capture/read/late_work.h"

#include "base/period.h"
#include "capture/format/facts.h"

#include <inttypes.h>

struct device_work {
	int64_t known_ns; /* where the work in earlier windows ends */
	int64_t latest_ns; /* the same with this window */
	/* Commands in progress count from when a probe saw them run, which may be after their
	 * start. */
	int64_t running_ns, next_running_ns; /* the earliest such time, likewise; 0 for none */
	VEC(struct period) late;
};

void late_work_add(struct late_work *work, const struct gpuprof_record *record, int64_t from_ns,
		   int64_t to_ns)
{
	if (!gpuprof_is_command(record) || record->flags & GPUPROF_UNTIMED)
		return;

	const char *key = record->track->device->key;
	struct device_work *device =
		map_get(&work->devices, key, strlen(key), sizeof(*device), NULL);
	const int64_t end_ns = record->start_ns + record->duration_ns;

	if (!(record->flags & GPUPROF_UNFINISHED))
		device->latest_ns = MAX(device->latest_ns, MIN(end_ns, to_ns));
	else if (record->start_ns < (device->next_running_ns ? device->next_running_ns : to_ns))
		device->next_running_ns = record->start_ns;
	if (device->running_ns)
		from_ns = MIN(from_ns, device->running_ns);
	if (record->start_ns < from_ns && end_ns > device->known_ns)
		*vec_add(&device->late) = (struct period){record->start_ns, MIN(end_ns, from_ns)};
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct period *)left)->start_ns,
		       ((const struct period *)right)->start_ns);
}

static int64_t settle(struct device_work *device)
{
	int64_t total_ns = 0, until_ns = device->known_ns;

	vec_sort(&device->late, compare_starts);
	vec_each (late, &device->late) {
		total_ns += MAX(late->end_ns - MAX(late->start_ns, until_ns), 0);
		until_ns = MAX(until_ns, late->end_ns);
	}
	vec_free(&device->late);
	device->known_ns = device->latest_ns;
	device->running_ns = device->next_running_ns;
	device->next_running_ns = 0;
	return total_ns;
}

void late_work_settle(struct late_work *work, byte_vec *facts)
{
	vec_each (device, &work->devices.values)
		facts_add(facts, "late", "%" PRId64 " %s", settle(*device),
			  (const char *)map_key(*device));
}

int64_t late_work_ns(const byte_vec *facts, const struct gpuprof_device *device)
{
	for (const char *fact = NULL; (fact = facts_next(facts, "late", fact));) {
		char *key = NULL;
		const int64_t ns = strtoll(fact, &key, 10);

		if (*key && strcmp(key + 1, device->key) == 0)
			return ns;
	}
	return 0;
}

void late_work_free(struct late_work *work)
{
	map_free(&work->devices);
}
