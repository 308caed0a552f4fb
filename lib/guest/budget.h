/*
 * Decides which commands are timed under --budget; docs/budget.md gives the rules.
 *
 * A command's chance is fixed before its draw, from earlier commands alone. That is all that the
 * report's estimates need, so the rules may use anything that is known by then.
 */
#ifndef GUEST_BUDGET_H
#define GUEST_BUDGET_H

#include "../../plugins/opencl/probe/device.h"
#include "../../plugins/opencl/probe/work.h"

/* Commands of one name and about one size, which are likely to take about as long. */
struct family;

struct ticket {
	struct family *family; /* NULL without a budget */
	uint32_t weight; /* it was timed with a chance of 1 in this many; 0 if it is not timed */
};

#pragma GCC visibility push(hidden)

/* The share of the program's time; 0 without a budget. */
extern double budget;

void budget_start(void);
/* What timing one command costs on a device, apart from reading its times. */
int64_t budget_event_cost(cl_device_id device);
/* `has_event`: the program asks for the event, and so pays for it in any case. */
struct ticket budget_draw(const struct device *device, struct guess guess, bool has_event,
			  int64_t now_ns);
/* Tells the report what a command has cost. */
void budget_account(const struct device *device, struct ticket ticket, bool has_event);
/* A timed command has ended. */
void budget_learn(const struct device *device, struct ticket ticket, int64_t duration_ns);

#pragma GCC visibility pop

#endif
