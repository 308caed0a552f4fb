/* Time that passes earns credit, and timing a command spends it. */
#include "guest/budget.h"

#include "guest/hash.h"
#include "guest/macros.h"
/* Threads may overwrite each other's updates, which costs a little precision and no lock. */
#include "guest/relaxed.h"

#include <stdatomic.h>
#include <unistd.h>

/* Costs, in ns; docs/budget.md has their source. */
#define RECORDS_NS 70 /* of the call's record and the command's, which the report counts itself */
#define COUNTING_NS 100

/* The costs are estimates, so some of the budget stays unspent. */
#define AIM 0.8
#define FOR_STRETCHES 0.5
#define FIRST_LAUNCHES 32
#define MAX_WEIGHT 256
/* With credit for this many, every command is timed. It also sets how smoothly chances change. */
#define RESERVE 192
#define LONG_AT_LEAST_NS 100000
#define SHORTS_AFTER_LONG 256

struct family {
	_Atomic uint64_t launched;
	_Atomic int32_t shorts_due; /* all are timed until this many more have proved short */
};

static THREAD_LOCAL uint64_t random_state;

void budget_start(struct budget *budget, const struct gpuprof_recorder *recorder)
{
	budget->recorder = recorder;
	budget->share = GPUPROF_HAS(recorder, budget) ? recorder->budget() : 0;
}

void budget_add_stretches(struct budget *budget, const char *backend)
{
	if (budget->share && GPUPROF_HAS(budget->recorder, paused))
		stretches_start(&budget->stretches, budget->recorder, backend,
				budget->share * FOR_STRETCHES, true);
}

static struct family *family_of(struct handles *families, const struct budget_command *command)
{
	const uint32_t octave = command->size ? 64 - (uint32_t)__builtin_clzll(command->size) : 0;
	const void *key = (const void *)(uintptr_t)((uint64_t)command->device << 40 |
						    (uint64_t)command->label << 8 | octave);
	struct family *family = (struct family *)handles_get(families, key);

	/* Two threads may both get here. Either family serves. */
	if (!family && command->label && (family = calloc(1, sizeof(*family)))) {
		family->shorts_due = 1;
		handles_set(families, key, (uintptr_t)family);
	}
	return family;
}

/* A linear congruential generator; its upper half is the good one. */
static bool one_in(uint32_t count, int64_t now_ns)
{
	if (!random_state)
		random_state = hash_word((uint64_t)now_ns, (uint64_t)gettid() << 32);
	random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (random_state >> 32) * count >> 32 == 0;
}

/* Time that passes earns credit, up to a limit. Counting a command spends some. */
static double earn(struct budget *budget, int64_t usual_cost_ns, int64_t now_ns)
{
	const double limit = 1.5 * RESERVE * (double)usual_cost_ns;
	const double share = budget->share -
			     (budget->stretches.state == STRETCH_ALL ? 0 : budget->stretches.share);
	const double credit = GET(budget->credit_ns) - (RECORDS_NS + COUNTING_NS) +
			      AIM * share * (double)(now_ns - GET(budget->credited_until_ns));

	SET(budget->credited_until_ns, now_ns);
	return credit < 0 ? 0 : credit > limit ? limit : credit;
}

/* The chance falls with the cube of the credit, so that it is steady where it is small. */
static uint32_t weigh(struct family *family, double credit, double cost)
{
	const uint64_t launched = GET(family->launched);
	const uint64_t by_age = 1 + launched / FIRST_LAUNCHES;
	const double limit = by_age < MAX_WEIGHT ? (double)by_age : MAX_WEIGHT;
	const double shortage = RESERVE * cost / (credit + 1);
	const double weight = shortage * shortage * shortage;

	SET(family->launched, launched + 1);
	if (GET(family->shorts_due) > 0 || weight <= 1)
		return 1;
	return (uint32_t)(weight < limit ? weight + 0.5 : limit);
}

struct ticket budget_draw(struct budget *budget, const struct budget_command *command,
			  int64_t now_ns)
{
	struct family *family = family_of(&budget->families, command);
	const double cost = (double)command->cost_ns;
	const double credit = earn(budget, command->usual_cost_ns, now_ns);
	const bool in_stretch = GET(budget->stretches.state) == STRETCH_SAMPLE;
	uint32_t weight = family && !in_stretch ? weigh(family, credit, cost) : 1;

	if (weight > 1 && budget->stretches.share && !stretches_run_out(&budget->stretches, now_ns))
		weight = 1;
	/* The expected cost, so that luck does not move later chances. */
	SET(budget->credit_ns, in_stretch ? credit : credit - cost / weight);
	if (budget->stretches.share) {
		stretches_count(&budget->stretches, command->label,
				in_stretch ? command->cost_ns : 0);
		stretches_review(&budget->stretches);
		stretches_resume(&budget->stretches);
	}
	return (struct ticket){family, one_in(weight, now_ns) ? weight : 0};
}

void budget_account(const struct budget *budget, struct ticket ticket, int64_t cost_ns)
{
	const struct gpuprof_recorder *recorder = budget->recorder;

	if (!GPUPROF_HAS(recorder, spend))
		return;
	recorder->spend(COUNTING_NS, false);
	if (ticket.weight)
		recorder->spend(cost_ns, true);
}

void budget_learn(const struct budget *budget, struct ticket ticket, int64_t usual_cost_ns,
		  int64_t duration_ns)
{
	struct family *family = ticket.family;

	if (!family)
		return;
	/* A long command pays for its own timing. */
	if (duration_ns >= LONG_AT_LEAST_NS &&
	    (double)duration_ns * budget->share >= (double)usual_cost_ns)
		SET(family->shorts_due, SHORTS_AFTER_LONG);
	else if (GET(family->shorts_due) > 0)
		SET(family->shorts_due, GET(family->shorts_due) - 1);
}
