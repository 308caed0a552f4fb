/* What becomes of each table in a report from summaries. */
#include "summary/tables.h"

static const char remade[] = " run processes tally totals ranges ranks collectives overhead lost "
			     "skipped warnings messages ";

static const struct rule rules[] = {
	{"devices", " host key ", .combine = combine_device},
	{"device_properties", " host key property "},
	{"idle", " host key ", .combine = combine_idle},
	{"waits", " call waited_for category ", " wait_ns ", .needs_all_timed = true},
	{"findings", " id ", .keeps_worst = true},
	{"code", " file line function module offset ", " kernel_ns transfer_ns "},
	{"blame", " file line function state place after ", " idle_ns ", "startup_ns", true},
	{"workers", " file line function place waiter ", " total_ns ", .needs_all_timed = true},
	{"unfinished"},
	{"unrecorded"},
	{"counters", " name unit device_key host "},
	{"errors", " call error ", " count "},
};

const struct rule *rule_of(const char *table, uint32_t flags)
{
	static const struct rule additive = {"", "*", "*"}, none;

	for (size_t i = 0; i < LENGTH(rules); i++) {
		if (strcmp(rules[i].table, table) == 0)
			return &rules[i];
	}
	return flags & GPUPROF_TABLE_ADDITIVE ? &additive : &none;
}

enum treatment treatment_of(const char *table, uint32_t flags)
{
	if (names_have(remade, table))
		return TREAT_REMAKE;
	if (flags & GPUPROF_TABLE_PER_RECORD)
		return TREAT_READ;
	return rule_of(table, flags)->table ? TREAT_MERGE : TREAT_LEAD;
}

bool names_have(const char *names, const char *name)
{
	const size_t length = strlen(name);

	for (const char *at = names; length && at && (at = strstr(at + 1, name));) {
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	}
	return false;
}
