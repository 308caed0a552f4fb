/*
 * Walks the loaded libraries at a time when no thread forks. A child inherits the list's lock as it
 * was, so a fork during a walk would hang its dlopen and our dlsym.
 *
 * Neither side waits for ever, since either may hold a lock of the program's that the other needs.
 */
#include "guest/walk.h"

#include "guest/clock.h"
#include "guest/macros.h"
#include "guest/threads.h"

#include <pthread.h>
#include <sched.h>

#define PATIENCE_NS NS_PER_S

static _Atomic uint32_t walks, forks;
/* Other fork handlers run between ours, and may look symbols up. */
static THREAD_LOCAL bool forking;

static void before_fork(void)
{
	const int64_t until_ns = clock_ns() + PATIENCE_NS;

	forking = true;
	forks++;
	while (walks && clock_ns() < until_ns)
		sched_yield();
}

static void after_fork_in_parent(void)
{
	forks--;
	forking = false;
}

static void after_fork_in_child(void)
{
	walks = forks = 0;
	forking = false;
}

void walk_watch_forks(void)
{
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static void begin_walk(void)
{
	walks++;
	if (!forks || forking)
		return;
	for (const int64_t until_ns = clock_ns() + PATIENCE_NS; forks && clock_ns() < until_ns;) {
		walks--;
		sched_yield();
		walks++;
	}
}

int walk_libraries(int (*each)(struct dl_phdr_info *library, size_t size, void *context),
		   void *context)
{
	begin_walk();

	const int result = dl_iterate_phdr(each, context);

	walks--;
	return result;
}
