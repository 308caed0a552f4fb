/* Orders, names and frees the parts of a job. */
#include "analysis/collectives/part.h"

#include <stdio.h>

void part_shift(struct part *part, int64_t by_ns)
{
	part->first_ns += by_ns;
	part->last_ns += by_ns;
	part->end_ns += by_ns;
	part->longest_start_ns += by_ns;
	part->stuck.start_ns += by_ns;
	vec_each (series, &part->series) {
		vec_each (visit, &series->visits)
			visit->start_ns += by_ns;
	}
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	if (a->rank != b->rank)
		return COMPARE((uint32_t)a->rank, (uint32_t)b->rank);
	if (strcmp(a->host, b->host) != 0)
		return strcmp(a->host, b->host);
	if (a->pid != b->pid)
		return COMPARE(a->pid, b->pid);
	return strcmp(a->device_key ? a->device_key : "", b->device_key ? b->device_key : "");
}

void parts_sort(part_vec *parts)
{
	vec_sort(parts, compare_parts);
}

void parts_free(part_vec *parts)
{
	vec_each (part, parts) {
		vec_each (series, &part->series)
			vec_free(&series->visits);
		vec_free(&part->series);
		vec_free(&part->doings);
	}
	vec_free(parts);
}

static bool are_devices_of_one_process(const struct part *a, const struct part *b)
{
	return a->pid == b->pid && a->rank == b->rank && a->device_key && b->device_key &&
	       strcmp(a->host, b->host) == 0;
}

struct figure part_name(const part_vec *parts, const struct part *part)
{
	const bool several =
		(part > parts->at && are_devices_of_one_process(part - 1, part)) ||
		(part + 1 < parts->at + parts->count && are_devices_of_one_process(part, part + 1));
	struct figure name;

	snprintf(name.text, sizeof(name.text), "%s %d%s%.48s", part->rank >= 0 ? "rank" : "process",
		 part->rank >= 0 ? part->rank : part->pid, several ? " on device " : "",
		 several ? part->device_key : "");
	return name;
}
