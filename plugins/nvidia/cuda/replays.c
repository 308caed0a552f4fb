/*
 * Follows the launches of graphs around the switching of records. Nodes that CUPTI has not
 * delivered when the records go off get wrong end times, so the records stay on until those that
 * count have come.
 */
#include "probe.h"

/* For one that hangs, or is far behind in its queue. */
#define LONGEST_WAIT_NS (200 * NS_PER_MS)

/* Ids of launches: the latest that was timed, until it has come, and the latest with records on. */
static _Atomic uint32_t awaited, last_traced;
static _Atomic uint32_t returned; /* the awaited one, once its call has */
static _Atomic int64_t waiting_since_ns;
static _Atomic bool strays;
static uint32_t delivered; /* goes with the lock of the buffers */

/* Ids wrap. */
static bool is_after(uint32_t a, uint32_t b)
{
	return (int32_t)(a - b) > 0;
}

void replays_note_launch(uint32_t id, bool timed)
{
	if (records_on)
		last_traced = id;
	if (!timed)
		return;
	awaited = id;
	waiting_since_ns = 0;
}

void replays_note_return(uint32_t id)
{
	if (id == awaited)
		returned = id;
}

void replays_note_record(uint32_t id)
{
	const bool is_new = id != delivered;

	delivered = id;
	if (!is_after(id, last_traced))
		return;
	strays = true;
	if (is_new && !stretches_trace(&stretches))
		stretches_charge(&stretches, costs_of_graph(REPLAY_TRACED));
}

/* A graph's records may fill several buffers, and more of them can come until its call returns. */
void replays_settle(void)
{
	uint32_t id = awaited;

	if (id && (is_after(delivered, id) ||
		   (delivered == id && returned == id && !pending_has_loans())))
		atomic_compare_exchange_strong(&awaited, &id, 0);
}

bool replays_are_awaited(void)
{
	if (!awaited)
		return false;

	const int64_t now_ns = clock_ns();

	if (atomic_compare_exchange_strong(&waiting_since_ns, &(int64_t){0}, now_ns))
		buffers_hurry();
	if (now_ns - waiting_since_ns > LONGEST_WAIT_NS)
		awaited = 0;
	return awaited != 0;
}

bool replays_hold_records_on(void)
{
	const int64_t since_ns = waiting_since_ns;

	return awaited && since_ns && clock_ns() - since_ns < LONGEST_WAIT_NS;
}

bool replays_take_strays(void)
{
	return atomic_exchange(&strays, false);
}
