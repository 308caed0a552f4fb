/*
 * Decides which commands are timed under --budget; docs/budget.md gives the rules.
 *
 * A command's chance is fixed before its draw, from earlier commands alone. That is all that the
 * report's estimates need, so the rules may use anything that is known by then.
 */
#ifndef GUEST_BUDGET_H
#define GUEST_BUDGET_H

#include "guest/handles.h"
#include "guest/stretches.h"

#include <gpuprof/recorder.h>

struct budget {
	const struct gpuprof_recorder *recorder;
	double share; /* of the program's time; 0 without a budget */
	struct handles families;
	_Atomic double credit_ns;
	_Atomic int64_t credited_until_ns;
	struct stretches stretches;
};

/* What is known of a command before it is enqueued. */
struct budget_command {
	uint32_t device, label; /* the recorder's ids; without a label it is always timed */
	uint64_t size; /* in any unit */
	int64_t cost_ns; /* of timing it */
	int64_t usual_cost_ns; /* of timing a command on that device */
};

/* Commands of one name and about one size, which are likely to take about as long. */
struct family;

struct ticket {
	struct family *family; /* NULL without a budget */
	uint32_t weight; /* it was timed with a chance of 1 in this many; 0 if it is not timed */
};

void budget_start(struct budget *budget, const struct gpuprof_recorder *recorder);
/*
 * After budget_start. When not all can be timed, half of the budget then goes to stretches in which
 * they are, so that the report can still analyse the step.
 */
void budget_add_stretches(struct budget *budget, const char *backend);
/* Only if there is a budget, and once the command's call has begun. Without one, every command has
 * the ticket {.weight = 1}. */
struct ticket budget_draw(struct budget *budget, const struct budget_command *command,
			  int64_t now_ns);
/* Tells the report what a command has cost, with or without a budget. */
void budget_account(const struct budget *budget, struct ticket ticket, int64_t cost_ns);
/* A timed command has ended. */
void budget_learn(const struct budget *budget, struct ticket ticket, int64_t usual_cost_ns,
		  int64_t duration_ns);

#endif
