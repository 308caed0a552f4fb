#include "guest/budget.h"

#include "guest/handles.h"
#include "../../plugins/opencl/probe/probe.h"

#include <unistd.h>

/* Costs, in ns; docs/budget.md has their source. */
#define RECORDS_NS 70 /* of the call's record and the command's, which the report counts itself */
#define COUNTING_NS 100
#define READING_NS 200
#define GPU_EVENT_NS 8000
#define CPU_EVENT_NS 100

/* The costs are estimates, so some of the budget stays unspent. */
#define AIM 0.8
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

double budget;

/* Threads may overwrite each other's updates, which costs a little precision and no lock. */
#define GET(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define SET(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

static struct handles families;
static _Atomic double credit_ns;
static _Atomic int64_t credited_until_ns;
static THREAD_LOCAL uint64_t random_state;

void budget_start(void)
{
	budget = GPUPROF_HAS(recorder, budget) ? recorder->budget() : 0;
}

int64_t budget_event_cost(cl_device_id device)
{
	const char *setting = recorder->option(BACKEND, "event_cost");
	cl_device_type type = 0;

	if (setting)
		return strtoll(setting, NULL, 10);
	next.clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof(type), &type, NULL);
	return type & CL_DEVICE_TYPE_CPU ? CPU_EVENT_NS : GPU_EVENT_NS;
}

static int64_t timing_cost(const struct device *device, bool has_event)
{
	return READING_NS + (has_event ? 0 : device->event_ns);
}

static struct family *family_of(const struct device *device, struct guess guess)
{
	const uint32_t octave = guess.size ? 64 - (uint32_t)__builtin_clzll(guess.size) : 0;
	const void *key = (const void *)(uintptr_t)((uint64_t)device->id << 40 |
						    (uint64_t)guess.label << 8 | octave);
	struct family *family = (struct family *)handles_get(&families, key);

	/* Two threads may both get here. Either family serves. */
	if (!family && guess.label && (family = calloc(1, sizeof(*family)))) {
		family->shorts_due = 1;
		handles_set(&families, key, (uintptr_t)family);
	}
	return family;
}

/* A linear congruential generator; its upper half is the good one. */
static bool one_in(uint32_t count, int64_t now_ns)
{
	if (!random_state)
		random_state = (uint64_t)now_ns * UINT64_C(0x9e3779b97f4a7c15) + (uint32_t)gettid();
	random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (random_state >> 32) * count >> 32 == 0;
}

/* Time that passes earns credit, up to a limit. Counting a command spends some. */
static double earn(const struct device *device, int64_t now_ns)
{
	const double limit = 1.5 * RESERVE * (double)timing_cost(device, false);
	const double credit = GET(credit_ns) - (RECORDS_NS + COUNTING_NS) +
			      AIM * budget * (double)(now_ns - GET(credited_until_ns));

	SET(credited_until_ns, now_ns);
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

struct ticket budget_draw(const struct device *device, struct guess guess, bool has_event,
			  int64_t now_ns)
{
	struct family *family = family_of(device, guess);
	const double cost = (double)timing_cost(device, has_event);
	const double credit = earn(device, now_ns);
	const uint32_t weight = family ? weigh(family, credit, cost) : 1;

	/* The expected cost, so that luck does not move later chances. */
	SET(credit_ns, credit - cost / weight);
	return (struct ticket){family, one_in(weight, now_ns) ? weight : 0};
}

void budget_account(const struct device *device, struct ticket ticket, bool has_event)
{
	if (!GPUPROF_HAS(recorder, spend))
		return;
	recorder->spend(COUNTING_NS, false);
	if (ticket.weight)
		recorder->spend(timing_cost(device, has_event), true);
}

void budget_learn(const struct device *device, struct ticket ticket, int64_t duration_ns)
{
	struct family *family = ticket.family;

	if (!family)
		return;
	/* A long command pays for its own timing. */
	if (duration_ns >= LONG_AT_LEAST_NS &&
	    (double)duration_ns * budget >= (double)timing_cost(device, false))
		SET(family->shorts_due, SHORTS_AFTER_LONG);
	else if (GET(family->shorts_due) > 0)
		SET(family->shorts_due, GET(family->shorts_due) - 1);
}
