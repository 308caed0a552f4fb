/* The table of operations. */
#include "analysis/collectives/operations.h"

#include "guest/macros.h"

#include <math.h>
#include <string.h>

/* A name comes before those that are part of it. */
static const struct operation {
	const char *name;
	enum meeting meeting;
	double rounds; /* in each, all but the rank's own share moves; 0 if everything moves once */
} operations[] = {
	{"AllReduce", MEETING_FULL, 2},
	{"AllGather", MEETING_FULL, 1},
	{"ReduceScatter", MEETING_FULL, 1},
	{"AllToAll", MEETING_FULL, 1},
	{"Barrier", MEETING_FULL},
	{"Broadcast", MEETING_LOOSE},
	{"Reduce", MEETING_LOOSE},
	{"Gather", MEETING_LOOSE, 1},
	{"Scatter", MEETING_LOOSE, 1},
	{"SendRecv", MEETING_PAIRS},
	{"Send", MEETING_PAIRS},
	{"Recv", MEETING_PAIRS},
};

static const struct operation *find(const char *name)
{
	for (size_t i = 0; i < LENGTH(operations); i++) {
		if (strcasecmp(operations[i].name, name) == 0)
			return &operations[i];
	}
	return NULL;
}

const char *operation_within(const char *name)
{
	for (size_t i = 0; i < LENGTH(operations); i++) {
		if (strcasestr(name, operations[i].name))
			return operations[i].name;
	}
	return name;
}

enum meeting operation_meeting(const char *operation)
{
	return find(operation) ? find(operation)->meeting : MEETING_LOOSE;
}

double operation_bus_factor(const char *operation, uint64_t ranks)
{
	const struct operation *known = find(operation);

	if (!known || ranks < 2)
		return NAN;
	return known->rounds ? known->rounds * (double)(ranks - 1) / (double)ranks : 1;
}
