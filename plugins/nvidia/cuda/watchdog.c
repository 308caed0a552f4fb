/*
 * Attaching and detaching CUPTI wait until the card is idle, and cannot be cut short. If a kernel
 * waits for the program meanwhile, both hang. This puts the cause and the remedy in the report.
 */
#include "probe.h"

#define PATIENCE_S 2

/* It grows as each wait begins and as it ends. */
static _Atomic uintptr_t turn;

static void *watch(void *watched_turn)
{
	clock_sleep(PATIENCE_S * NS_PER_S);
	recorder->internal_begin();
	if (turn == (uintptr_t)watched_turn)
		recorder->warn("attaching or detaching CUPTI held the program up for over %d s, "
			       "since it waits until the GPU is idle; that never ends if a kernel "
			       "waits for the program, and [nvidia] detach = no avoids it",
			       PATIENCE_S);
	return NULL;
}

void watchdog_start(void)
{
	thread_start_quiet("gpuprof-watch", watch, (void *)++turn);
}

void watchdog_stop(void)
{
	turn++;
}
