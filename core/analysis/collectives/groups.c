/* Sorts series into groups, and joins their visits by sequence number. */
#include "analysis/collectives/groups.h"

static void seat(struct map *groups, const struct part *part, const struct series *series)
{
	char *key = xprintf("%d %zu %s%s", series->numbered, strlen(series->operation),
			    series->operation, series->communicator ? series->communicator : "");
	struct group *group = map_get(groups, key, strlen(key), sizeof(*group), NULL);

	free(key);
	*vec_add(&group->seats) = (struct seat){part, series};
	group->operation = series->operation;
	group->communicator = series->communicator;
	group->meeting = operation_meeting(series->operation);
	group->ranks = MAX(group->ranks, series->ranks);
	group->count = MAX(group->count, series->count);
}

static void survey(struct group *group)
{
	struct map devices = {0};

	group->one_clock = true;
	vec_each (member, &group->seats) {
		const struct part *part = member->part;
		char *key = xprintf("%s %s", part->host, part->device_key ? part->device_key : "");
		bool added = false;

		map_get(&devices, key, strlen(key), 0, &added);
		free(key);
		group->shares_devices |= !added && part->device_key;
		group->one_clock &= same_text(part->clock, group->seats.at[0].part->clock) &&
				    same_text(part->host, group->seats.at[0].part->host);
	}
	map_free(&devices);
}

struct map groups_of(const part_vec *parts)
{
	struct map groups = {0};

	vec_each (part, parts) {
		vec_each (series, &part->series) {
			if (series->count)
				seat(&groups, part, series);
		}
	}
	vec_each (group, &groups.values)
		survey(*group);
	return groups;
}

void groups_free(struct map *groups)
{
	vec_each (group, &groups->values)
		vec_free(&((struct group *)*group)->seats);
	map_free(groups);
}

bool group_begin(struct group *group)
{
	bool usable = group->seats.count > 1 && group->meeting != MEETING_PAIRS;

	vec_each (member, &group->seats) {
		const struct series *series = member->series;

		/* Counting gives the same numbers only if no rank has missed any. */
		usable &=
			series->visits.count && (series->numbered || series->count == group->count);
		member->visit = NULL;
	}
	return usable;
}

bool group_next(struct group *group)
{
	const struct visit *last = group->seats.at[0].visit;
	uint64_t wanted = last ? last->sequence + 1 : 0;

	if (last && !wanted)
		return false;
	for (size_t agreed = 0, i = 0; agreed < group->seats.count;
	     i = (i + 1) % group->seats.count) {
		struct seat *member = &group->seats.at[i];
		const struct visit *visit =
			member->visit ? member->visit : member->series->visits.at;
		const struct visit *end = member->series->visits.at + member->series->visits.count;

		while (visit < end && visit->sequence < wanted)
			visit++;
		if (visit == end)
			return false;
		agreed = visit->sequence == wanted ? agreed + 1 : 1;
		wanted = visit->sequence;
		member->visit = visit;
	}
	return true;
}
