/* Programs, reads and restores the counter unit. */
#include "unit.h"

#include "bus.h"
#include "rescue.h"

#include <errno.h>

/* CTRL is first. Counters, triggers and acknowledgements hold nothing that could be put back. */
static uint32_t setting(uint32_t domain, uint32_t index)
{
	const uint32_t offsets[SETTINGS] = {
		CTRL(domain),	     SETFLAG_OP(domain),  CLRFLAG_OP(domain),  SLOT_SRC(domain, 0),
		SLOT_SRC(domain, 1), SLOT_SRC(domain, 2), SLOT_SRC(domain, 3), SLOT_OP(domain, 0),
		SLOT_OP(domain, 1),  SLOT_OP(domain, 2),  SLOT_OP(domain, 3),  SPEC_SRC(domain),
	};

	return offsets[index];
}

/* SPEC_SRC is last, and older cards lack it. */
static uint32_t setting_count(const struct unit *unit)
{
	return chipset_swaps_by_pre_op(unit->board->chipset) ? SETTINGS : SETTINGS - 1;
}

static uint32_t get(const struct unit *unit, uint32_t offset)
{
	return bus_read(unit->board->registers, offset);
}

/* A crash on another thread starts the restoring while this one goes on. */
static void put(const struct unit *unit, uint32_t offset, uint32_t value)
{
	if (!unit->restoring)
		bus_write(unit->board->registers, offset, value);
}

bool unit_uses(const struct unit *unit, uint32_t domain)
{
	return unit->domains >> domain & 1;
}

bool unit_can_swap(const struct unit *unit)
{
	return chipset_swaps_by_pre_op(unit->board->chipset) ||
	       get(unit, PMC_ENABLE) & PMC_ENABLE_PGRAPH;
}

/* Outside quad mode, writing PRE_OP would start a count, so the mode returns last. */
static void restore_domain(const struct unit *unit, uint32_t domain)
{
	void *registers = unit->board->registers;

	bus_write(registers, CTRL(domain), CTRL_QUAD);
	for (uint32_t i = setting_count(unit) - 1; i > 0; i--)
		bus_write(registers, setting(domain, i), unit->saved[domain][i]);
	bus_write(registers, QUAD_ACK(domain), 1);
	bus_write(registers, QUAD_ACK(domain), 1);
	bus_write(registers, CTRL(domain), unit->saved[domain][0] & ~CTRL_NOT_SETTINGS);
}

static void restore(void *context)
{
	struct unit *unit = context;

	unit->restoring = true;
	/* The other bits are the program's, which may have changed them since. */
	if (unit->left_trigger && unit_can_swap(unit))
		bus_write(unit->board->registers, PGRAPH_DEBUG_1,
			  get(unit, PGRAPH_DEBUG_1) & ~PGRAPH_PM_TRIGGER);
	for (uint32_t domain = MAX_DOMAINS; domain-- > 0;) {
		if (unit_uses(unit, domain))
			restore_domain(unit, domain);
	}
	/* Writes are posted, and a read waits for them. */
	get(unit, PMC_BOOT_0);
}

int unit_claim(struct unit *unit, struct board *board, uint32_t domains)
{
	const int status = board_lock(board);

	if (status)
		return status;
	*unit = (struct unit){.board = board, .domains = domains};
	for (uint32_t domain = 0; domain < MAX_DOMAINS; domain++) {
		for (uint32_t i = 0; i < setting_count(unit) && unit_uses(unit, domain); i++)
			unit->saved[domain][i] = get(unit, setting(domain, i));
		if ((unit->saved[domain][0] & CTRL_MODE) == CTRL_RECORD)
			return board->host->fail(
				board->host, EBUSY,
				"domain %u of %s is in record mode, which could not "
				"be resumed; nothing was written",
				domain, board->address);
	}
	return 0;
}

void unit_open(struct unit *unit)
{
	rescue_arm(restore, unit);
}

void unit_close(struct unit *unit)
{
	restore(unit);
	rescue_disarm();
}

void unit_program(struct unit *unit, uint32_t domain, const uint8_t *signals, uint32_t count)
{
	const uint8_t *zeros = unit->board->chipset->zeros;

	/* Only our write to PRE_OP may swap. */
	if (zeros)
		put(unit, SPEC_SRC(domain),
		    (unit->saved[domain][SETTINGS - 1] & ~SPEC_SRC_SWAP) | zeros[domain]);
	put(unit, CTRL(domain), CTRL_QUAD);
	put(unit, SETFLAG_OP(domain), 0);
	put(unit, CLRFLAG_OP(domain), 0);
	for (uint32_t slot = 0; slot < SLOTS; slot++) {
		put(unit, SLOT_SRC(domain, slot), slot < count ? signals[slot] : 0);
		put(unit, SLOT_OP(domain, slot), slot < count ? OP_FIRST_SIGNAL : 0);
	}
}

static void pulse_trigger(struct unit *unit)
{
	const uint32_t debug = get(unit, PGRAPH_DEBUG_1);

	if (!(debug & PGRAPH_PM_TRIGGER))
		unit->left_trigger = true;
	put(unit, PGRAPH_DEBUG_1, debug | PGRAPH_PM_TRIGGER);
}

static int collect(const struct unit *unit, uint32_t domain, struct reading *reading)
{
	const uint32_t counters[SLOTS] = {CTR_PRE(domain), CTR_START(domain), CTR_EVENT(domain),
					  CTR_STOP(domain)};
	const struct board *board = unit->board;

	if ((get(unit, CTRL(domain)) & (CTRL_MODE | CTRL_VALID)) == (CTRL_QUAD | CTRL_VALID)) {
		reading->cycles += get(unit, CTR_CYCLES(domain));
		for (uint32_t slot = 0; slot < SLOTS; slot++)
			reading->counts[slot] += get(unit, counters[slot]);
	} else {
		reading->missed = true;
	}

	/* Read again, since a swap or a failure in between would have mixed the figures. */
	const uint32_t control = get(unit, CTRL(domain));

	if (control == UINT32_MAX && get(unit, PMC_BOOT_0) == UINT32_MAX)
		return board->host->fail(board->host, EIO, "%s has stopped answering",
					 board->address);
	put(unit, QUAD_ACK(domain), 1);
	put(unit, QUAD_ACK(domain), 1);
	reading->disturbed |= (control & CTRL_OVERFLOW) != 0;
	return 0;
}

int unit_swap(struct unit *unit, struct reading readings[MAX_DOMAINS])
{
	const bool by_pre_op = chipset_swaps_by_pre_op(unit->board->chipset);
	int status = 0;

	if (!by_pre_op && unit_can_swap(unit))
		pulse_trigger(unit);
	for (uint32_t domain = 0; domain < MAX_DOMAINS && by_pre_op; domain++) {
		if (unit_uses(unit, domain))
			put(unit, SLOT_OP(domain, 0), OP_FIRST_SIGNAL);
	}
	for (uint32_t domain = 0; domain < MAX_DOMAINS && !status; domain++) {
		if (unit_uses(unit, domain))
			status = collect(unit, domain, &readings[domain]);
	}
	return status;
}
