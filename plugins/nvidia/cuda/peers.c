/*
 * Decides whether to ask for the records of copies between cards when records come back on. Once a
 * context exists, CUPTI cannot take that back, and a graph's launch then takes twice as long in
 * every gap and pause. So a process goes without them while it cannot reach a second card.
 */
#include "probe.h"

/* Each function sets one of these before it reads the other, so one of them enables the records. */
static _Atomic bool has_others, goes_without;

CUptiResult peers_switch_work(bool on)
{
	if (on)
		goes_without =
			!has_others && libraries_card_count() == 1 && !dormancy_may_have_missed();

	const CUptiResult result = trace_switch_work(on, has_others || !goes_without);

	goes_without = goes_without && on && !result;
	return result;
}

/* No thread returns before the records are on. None waits for the lock while CUPTI is detaching. */
void peers_note_others(void)
{
	habits_forbid_detaching();
	has_others = true;
	if (!goes_without || !tracing)
		return;
	attachment_lock();
	if (goes_without && cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY2))
		recorder->warn("CUPTI refused to record copies between cards");
	goes_without = false;
	attachment_unlock();
}
