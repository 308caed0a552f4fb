/* Notes how far each device's work is known, and sums what comes later from before a window. */
#include "capture/read/late_work.h"

#include "capture/format/facts.h"
#include "capture/read/pauses.h"

#include <inttypes.h>

#define MOST_PAUSES 1024

struct device_work {
	int64_t known_ns; /* where the work in earlier windows ends */
	int64_t latest_ns; /* the same with this window */
	/* Commands in progress count from when a probe saw them run, which may be after their
	 * start. */
	int64_t running_ns, next_running_ns; /* the earliest such time, likewise; 0 for none */
	period_vec late;
	const struct gpuprof_process *process; /* of the latest of those */
};

static void note_pause(struct late_work *work, const struct gpuprof_record *gap)
{
	if (work->pauses.count == MOST_PAUSES) {
		work->pauses.count /= 2;
		memcpy(work->pauses.at, work->pauses.at + work->pauses.count,
		       work->pauses.count * sizeof(*work->pauses.at));
	}
	*vec_add(&work->pauses) = (struct past_pause){
		{gap->start_ns, gap->start_ns + gap->duration_ns}, gap->track->process->pid};
}

void late_work_add(struct late_work *work, const struct gpuprof_record *record, int64_t from_ns,
		   int64_t to_ns)
{
	if (record->kind == GPUPROF_GAP && strcmp(record->label->name, GPUPROF_GAP_BUDGET) != 0)
		note_pause(work, record);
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
	if (record->start_ns < from_ns && end_ns > device->known_ns) {
		periods_add(&device->late, MAX(record->start_ns, device->known_ns),
			    MIN(end_ns, from_ns));
		device->process = record->track->process;
	}
}

static period_vec list_pauses(const struct late_work *work, const struct gpuprof_process *process)
{
	period_vec pauses = {0};

	vec_each (pause, &work->pauses) {
		if (pause->pid == process->pid)
			*vec_add(&pauses) = pause->time;
	}
	pauses_list_unwritten(source_process_of(process), &pauses);
	return pauses;
}

static int64_t settle(const struct late_work *work, struct device_work *device)
{
	period_vec pauses =
		device->late.count ? list_pauses(work, device->process) : (period_vec){0};
	int64_t total_ns = 0;

	periods_join(&device->late);
	vec_each (late, &device->late)
		total_ns += late->end_ns - late->start_ns - periods_within(&pauses, *late);
	vec_free(&pauses);
	vec_free(&device->late);
	device->known_ns = device->latest_ns;
	device->running_ns = device->next_running_ns;
	device->next_running_ns = 0;
	return total_ns;
}

void late_work_settle(struct late_work *work, byte_vec *facts)
{
	vec_each (device, &work->devices.values)
		facts_add(facts, "late", "%" PRId64 " %s", settle(work, *device),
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
	vec_free(&work->pauses);
}
