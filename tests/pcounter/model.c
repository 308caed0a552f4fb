/*
 * A model of the counter unit of NV40 to GT21x, behind the plugin's bus.h. It counts the accesses
 * that it receives. Settings are stored in the file that libpciaccess mapped as BAR0, and
 * machine.py wires the signals. Addresses are spelt out anew, so that a slip in the plugin's shows.
 */
#include "../../plugins/nvidia/pcounter/bus.h"

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define VIDEO_MEMORY_MARK 0x4D415256U /* the second word of BAR1 */
#define CYCLES_PER_ACCESS 500
#define REGISTER(offset) (registers[(offset) / 4])

enum access {
	MMIO_READ,
	MMIO_WRITE,
	MEMORY_READ,
	MEMORY_WRITE,
	ACCESSES
};

/* What a signal counts: the sum of all these. */
struct wire {
	uint32_t per_access[ACCESSES];
	uint32_t percent; /* of the cycles */
	uint32_t pulse_every; /* so many cycles */
	uint32_t burst, burst_percent; /* so many at once, with this chance in each period */
	uint32_t uneven; /* if not 0, a sum of 1000 or more grows by a random amount */
	uint32_t mirror; /* if not 0, it is the EVENT input of the domain one below this */
};

/* The file in PCOUNTER_MODEL, which machine.py maps too. */
struct shared {
	uint64_t accesses[ACCESSES];
	uint64_t swaps[8];
	uint64_t period_cycles[8]; /* if not 0, every period is this long */
	uint64_t signal_at_write, dead_at_write;
	uint32_t signal, seed, domains;
	uint32_t stopped_clocks, foreign_swaps; /* a bit for each domain */
	uint32_t offences, last_offence; /* accesses that could harm a card, and one's offset */
	struct wire wires[8][256];
};

struct domain {
	uint64_t clock, accesses[ACCESSES]; /* as of the last catch_up */
	uint64_t hidden[5]; /* the four slots, then cycles */
	uint32_t visible[5];
	uint32_t state; /* 0 empty, 1 valid, 3 overflow */
	uint32_t polls[8];
};

static struct shared *shared;
static uint32_t *registers;
static struct domain domains[8];

static void attach(void)
{
	const char *path = getenv("PCOUNTER_MODEL");
	const int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (shared == MAP_FAILED)
		abort();
	close(file);
}

static void offend(uint32_t offset)
{
	shared->offences++;
	shared->last_offence = offset;
}

static bool in_quad_mode(uint32_t d)
{
	return (REGISTER(0xA7C0 + 4 * d) & 3) == 1;
}

static bool is_g84_or_later(void)
{
	return REGISTER(0) >> 20 >= 0x84;
}

/* 500 MHz. An access takes as long as it would on a card, on top of the real time. */
static uint64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);

	uint64_t cycles = (uint64_t)now.tv_sec * 500000000 + (uint64_t)now.tv_nsec / 2;

	for (int kind = 0; kind < ACCESSES; kind++)
		cycles += CYCLES_PER_ACCESS * shared->accesses[kind];
	return cycles;
}

/* Of the truth tables, only the one that passes the first signal is modelled. */
static const struct wire *input(uint32_t d, uint32_t slot)
{
	const uint32_t source = 0xA400 + 0x40 * slot + 4 * d;

	return REGISTER(source + 0x20) == 0xAAAA ? &shared->wires[d][REGISTER(source) & 0xFF]
						 : NULL;
}

static uint64_t count(const struct wire *wire, const struct domain *domain, uint64_t cycles)
{
	if (wire && wire->mirror)
		wire = input(wire->mirror - 1, 2);
	if (!wire)
		return 0;

	uint64_t sum = cycles * wire->percent / 100;

	for (int kind = 0; kind < ACCESSES; kind++)
		sum += wire->per_access[kind] * (shared->accesses[kind] - domain->accesses[kind]);
	if (wire->pulse_every)
		sum += (domain->clock % wire->pulse_every + cycles) / wire->pulse_every;
	if (wire->burst && (uint32_t)rand_r(&shared->seed) % 100 < wire->burst_percent)
		sum += wire->burst;
	if (wire->uneven && sum >= 1000)
		sum += (uint32_t)rand_r(&shared->seed) % 8;
	return sum;
}

static void show(uint32_t d)
{
	struct domain *domain = &domains[d];

	for (int i = 0; i < 5; i++) {
		domain->visible[i] =
			domain->hidden[i] < UINT32_MAX ? (uint32_t)domain->hidden[i] : UINT32_MAX;
		domain->hidden[i] = 0;
	}
	domain->state = domain->state || shared->foreign_swaps >> d & 1 ? 3 : 1;
}

/* From G84, the signal in SPEC_SRC swaps too. It is taken to have been set in the last cycle. */
static bool signal_swaps(uint32_t d, uint64_t cycles)
{
	return is_g84_or_later() &&
	       count(&shared->wires[d][REGISTER(0xA560 + 4 * d) & 0xFF], &domains[d], cycles);
}

/* Brings the hidden counters up to date, before a swap or a change of settings. */
static void catch_up(uint32_t d, bool swapping)
{
	struct domain *domain = &domains[d];
	const uint64_t now = clock_now(), fixed = shared->period_cycles[d];
	const uint64_t cycles = !fixed ? now - domain->clock : swapping ? fixed : 0;

	if (domain->clock && in_quad_mode(d) && !(shared->stopped_clocks >> d & 1)) {
		for (uint32_t slot = 0; slot < 4; slot++)
			domain->hidden[slot] += count(input(d, slot), domain, cycles);
		domain->hidden[4] += cycles;
		if (signal_swaps(d, cycles))
			show(d);
	}
	domain->clock = now;
	for (int kind = 0; kind < ACCESSES; kind++)
		domain->accesses[kind] = shared->accesses[kind];
}

static void swap(uint32_t d)
{
	if (!in_quad_mode(d))
		return;
	catch_up(d, true);
	show(d);
	shared->swaps[d]++;
}

static uint32_t read_status(uint32_t d, uint32_t word)
{
	const uint32_t phase = domains[d].polls[word]++ % 100;
	uint32_t bits = 0;

	for (uint32_t bit = 0; bit < 32; bit++)
		bits |= (uint32_t)(phase < shared->wires[d][32 * word + bit].percent) << bit;
	return bits;
}

static uint32_t read_unit(uint32_t offset)
{
	static const uint32_t counters[5] = {0xA700, 0xA6C0, 0xA680, 0xA740, 0xA600};
	const uint32_t d = offset >= 0xA800 ? offset / 0x20 % 8 : offset / 4 % 8;

	if (d >= shared->domains || (offset - 4 * d == 0xA560 && !is_g84_or_later()))
		offend(offset);
	if (offset >= 0xA800)
		return read_status(d, offset / 4 % 8);
	for (int i = 0; i < 5; i++) {
		if (offset - 4 * d == counters[i])
			return domains[d].visible[i];
	}
	return REGISTER(offset) | (offset - 4 * d == 0xA7C0 ? domains[d].state << 24 : 0);
}

static void write_unit(uint32_t offset, uint32_t value)
{
	const uint32_t d = offset / 4 % 8, base = offset - 4 * d;
	const bool is_setting =
		base <= 0xA520 || base == 0xA7C0 || (base == 0xA560 && is_g84_or_later());

	if (d >= shared->domains || (!is_setting && base != 0xA7E0)) {
		offend(offset);
	} else if (base == 0xA7E0) {
		domains[d].state >>= value & 1;
	} else {
		/* The flag's two truth tables do not bear on the counters. */
		if (base != 0xA500 && base != 0xA520)
			catch_up(d, false);
		REGISTER(offset) = value;
	}
	/* In single mode, a write to PRE_OP starts a count. */
	if (base == 0xA420 && !in_quad_mode(d))
		offend(offset);
	else if (base == 0xA420 && is_g84_or_later())
		swap(d);
}

/* Whether NV40 keeps the trigger's bit is not known, so the model assumes the worse. */
static void write_debug(uint32_t value)
{
	if ((value ^ REGISTER(0x400084)) & ~0x20U)
		offend(0x400084);
	REGISTER(0x400084) = REGISTER(0) >> 20 == 0x40 ? value : value & ~0x20U;
	for (uint32_t d = 0; d < shared->domains && value & 0x20 && !is_g84_or_later(); d++)
		swap(d);
}

/* Counts an access, and says whether it is to video memory. */
static bool receive(uint32_t *bar, uint32_t offset, bool write)
{
	const bool memory = bar[1] == VIDEO_MEMORY_MARK;

	if (!shared)
		attach();
	shared->accesses[(memory ? MEMORY_READ : MMIO_READ) + write]++;
	if (!memory)
		registers = bar;
	if (offset % 4 || (offset >= 0x400000 && !(REGISTER(0x200) & 0x1000)))
		offend(offset);
	return memory;
}

static bool in_unit(uint32_t offset)
{
	return offset >= 0xA400 && offset < 0xA900;
}

uint32_t bus_read(void *bar, uint32_t offset)
{
	const bool memory = receive(bar, offset, false);

	if (shared->dead_at_write && shared->accesses[MMIO_WRITE] >= shared->dead_at_write)
		return UINT32_MAX;
	return !memory && in_unit(offset) ? read_unit(offset) : ((uint32_t *)bar)[offset / 4];
}

void bus_write(void *bar, uint32_t offset, uint32_t value)
{
	if (receive(bar, offset, true)) {
		((uint32_t *)bar)[offset / 4] = value;
		return;
	}
	if (in_unit(offset))
		write_unit(offset, value);
	else if (offset == 0x400084)
		write_debug(value);
	else
		offend(offset);
	if (shared->accesses[MMIO_WRITE] == shared->signal_at_write)
		raise((int)shared->signal);
}
