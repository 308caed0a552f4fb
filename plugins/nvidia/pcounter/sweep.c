/* Counts every signal under each known stimulus. */
#include "sweep.h"

#include "bus.h"

#include <errno.h>
#include <time.h>

#define REST_NS 1000000
#define MIN_RESPONSE 10
#define CONFIRMATIONS 20U

/* Swapping is traffic too. The empty period measures it, and it is taken off the others. */
enum period {
	PERIOD_EMPTY,
	PERIOD_REST,
	PERIOD_MMIO,
	PERIOD_BAR1,
	PERIODS
};

/* A disturbance only adds to a count, so the least is the true one. */
struct tally {
	uint64_t least;
	uint32_t hits, runs; /* how many gave `least`, and how many there were */
};

struct trial {
	struct tally tallies[MAX_DOMAINS][SLOTS][PERIODS];
};

static void tally_add(struct tally *tally, uint64_t count)
{
	if (!tally->runs++ || count < tally->least) {
		tally->least = count;
		tally->hits = 0;
	}
	tally->hits += count == tally->least;
}

static bool is_steady(const struct tally *tally)
{
	return tally->hits >= tally->runs - tally->runs / 5;
}

/* Writes back what it read, so nothing changes. */
static void exercise(void *bar, uint32_t offset)
{
	uint32_t value = 0;

	for (uint32_t i = 0; i < SWEEP_READS; i++)
		value = bus_read(bar, offset);
	for (uint32_t i = 0; i < SWEEP_WRITES; i++)
		bus_write(bar, offset, value);
}

static void stimulate(const struct board *board, enum period period)
{
	if (period == PERIOD_REST)
		nanosleep(&(struct timespec){.tv_nsec = REST_NS}, NULL);
	/* One of the unit's own registers: another engine's might be off, or act on a write. */
	if (period == PERIOD_MMIO)
		exercise(board->registers, SETFLAG_OP(0));
	if (period == PERIOD_BAR1 && board->memory)
		exercise(board->memory, 0);
}

static int run_period(struct unit *unit, enum period period, struct trial *trial)
{
	struct reading readings[MAX_DOMAINS] = {0};

	stimulate(unit->board, period);

	const int status = unit_swap(unit, readings);

	for (uint32_t domain = 0; domain < MAX_DOMAINS; domain++) {
		const struct reading *reading = &readings[domain];

		for (uint32_t slot = 0; slot < SLOTS && reading->cycles && !reading->disturbed;
		     slot++)
			tally_add(&trial->tallies[domain][slot][period], reading->counts[slot]);
	}
	return status;
}

static int run_trial(struct unit *unit, uint32_t first, uint32_t count, uint32_t repeats,
		     struct trial *trial)
{
	struct reading spoilt[MAX_DOMAINS] = {0};
	uint8_t signals[SLOTS];

	*trial = (struct trial){0};
	for (uint32_t slot = 0; slot < count; slot++)
		signals[slot] = (uint8_t)(first + slot);
	for (uint32_t domain = 0; domain < MAX_DOMAINS; domain++) {
		if (unit_uses(unit, domain))
			unit_program(unit, domain, signals, count);
	}

	int status = unit_swap(unit, spoilt);

	for (uint32_t i = 0; i < repeats * PERIODS && !status; i++)
		status = run_period(unit, i % PERIODS, trial);
	return status;
}

static struct discovery judge(const struct tally tallies[PERIODS], bool strictly)
{
	const struct tally *empty = &tallies[PERIOD_EMPTY], *rest = &tallies[PERIOD_REST];
	const bool calm = is_steady(empty) && is_steady(rest);

	for (enum period period = 0; period < PERIODS; period++) {
		if (!tallies[period].runs)
			return (struct discovery){.meaning = MEANING_NO_DATA};
	}
	if (rest->least != empty->least || (strictly && !calm))
		return (struct discovery){.meaning = MEANING_NOISY};
	/* A signal that answers to both watches the bus, and so is not one of host memory. */
	for (enum period period = PERIOD_MMIO; period <= PERIOD_BAR1; period++) {
		const struct tally *tally = &tallies[period];

		if (tally->least >= empty->least + MIN_RESPONSE)
			return (struct discovery){period == PERIOD_MMIO ? MEANING_MMIO
									: MEANING_HOST_MEM,
						  tally->least - empty->least, is_steady(tally)};
	}
	return (struct discovery){.meaning = calm ? MEANING_NONE : MEANING_NOISY};
}

/*
 * A few runs can be luck, so a signal that answered is tried again, at length. It is also tried
 * alone: each domain has signals that merely repeat what the domains' EVENT slots are counting.
 */
static int confirm(struct unit *unit, uint32_t number, uint32_t repeats,
		   struct discovery found[MAX_DOMAINS][SIGNALS])
{
	struct trial trial;
	bool tried = false;

	for (uint32_t domain = 0; domain < MAX_DOMAINS; domain++) {
		if (!found[domain][number].count)
			continue;

		const int status = tried ? 0 : run_trial(unit, number, 1, repeats, &trial);

		if (status)
			return status;
		tried = true;
		found[domain][number] = judge(trial.tallies[domain][0], true);
	}
	return 0;
}

int sweep_group(struct unit *unit, uint32_t first, uint32_t repeats,
		struct discovery found[MAX_DOMAINS][SIGNALS])
{
	const struct board *board = unit->board;
	struct trial trial;
	int status = run_trial(unit, first, SLOTS, repeats, &trial);

	for (uint32_t slot = 0; slot < SLOTS && !status; slot++) {
		for (uint32_t domain = 0; domain < board->chipset->domains; domain++)
			found[domain][first + slot] = judge(trial.tallies[domain][slot], false);
		status = confirm(unit, first + slot, repeats + CONFIRMATIONS, found);
	}
	if (!status && found[0][first].meaning == MEANING_NO_DATA)
		return board->host->fail(
			board->host, EIO,
			"the host domain of %s does not count, or something else "
			"swaps its counters; has the card's firmware initialised it?",
			board->address);
	return status;
}
