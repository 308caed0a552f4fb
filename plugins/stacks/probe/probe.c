/* Takes the stack of a call. One that has been seen before costs only its hash. */
#include "probe.h"

#include "guest/clock.h"
#include "guest/hash.h"
#include "guest/threads.h"

#include <pthread.h>

const struct gpuprof_recorder *recorder;

static struct mode mode;
static struct cache stacks;
static _Atomic bool is_set_up;

/*
 * Calls share it. Set-up takes it alone, and so does fork, which must not copy a lock that the
 * unwinder holds in libunwind or the dynamic linker.
 */
static pthread_rwlock_t unwinding = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static THREAD_LOCAL bool holds_for_fork;

static _Atomic bool is_stuck; /* a wait for the present holder has run out */

/*
 * The holder may need a lock that this thread has: the dynamic linker's, or one that a fork
 * handler of the program takes. So the wait is bounded, and a call then goes without a stack.
 */
static bool acquire(int (*lock)(pthread_rwlock_t *, clockid_t, const struct timespec *))
{
	const struct timespec limit = clock_timespec(clock_ns() + (is_stuck ? 0 : NS_PER_S));
	const bool acquired = lock(&unwinding, CLOCK_MONOTONIC, &limit) == 0;

	is_stuck = !acquired;
	return acquired;
}

static void before_fork(void)
{
	is_stuck = false;
	holds_for_fork = acquire(pthread_rwlock_clockwrlock);
}

static void after_fork(void)
{
	if (holds_for_fork)
		pthread_rwlock_unlock(&unwinding);
}

static void enter_child(void)
{
	unwinding = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
	handles_after_fork();
	callers_after_fork();
	/* It may be a data loader's worker. */
	if (python.runtime)
		enrol(false, false);
}

/* Most processes of a run make no call, and so never pay for this. */
static void set_up(void)
{
	if (mode.python)
		interpreter_find(true);
	mode.native = (mode.native || !python.runtime) && unwinder_start();
	callers_start();
	/* Handlers run newest first, so this one waits before an allocator's takes its locks. */
	pthread_atfork(before_fork, after_fork, NULL);
	is_set_up = true;
}

static bool try_to_set_up(void)
{
	if (acquire(pthread_rwlock_clockwrlock)) {
		if (!is_set_up)
			set_up();
		pthread_rwlock_unlock(&unwinding);
	}
	return is_set_up;
}

static size_t add(struct caller *caller, size_t count, uint32_t location)
{
	caller->locations[count] = location;
	return count + (location != 0);
}

/* The Python frames take the place of the interpreter's. */
static uint32_t define(struct caller *caller, const struct python_reader *reader,
		       struct natives natives)
{
	const struct principal *principal = caller->principal;
	bool runtime = false;
	size_t count = 0, inner = 0;

	for (; inner < natives.count &&
	       !(caller->python_count && interpreter_has(natives.slots[inner].address));
	     inner++) {
		const uint32_t location = modules_locate(natives.slots[inner].address, &runtime);

		count = count || !runtime ? add(caller, count, location) : 0;
	}
	for (size_t i = 0; i < caller->python_count; i++)
		count = add(caller, count, python_location(reader, &caller->frames[i]));
	for (size_t i = inner; mode.interpreter && i < natives.count; i++)
		count = add(caller, count, modules_locate(natives.slots[i].address, &runtime));
	for (size_t i = 0; principal && i < principal->trail.count; i++)
		count = add(caller, count, principal->trail.locations[i]);
	return recorder->stack(caller->locations, count);
}

static uint32_t look_up(struct caller *caller)
{
	const struct python_reader reader = interpreter_reader(caller, NULL);
	const uint64_t thread = interpreter_thread();
	const uint32_t era = mode.native ? modules_era() : 0;
	uint64_t hash = hash_word(era, caller->principal ? caller->principal->hash : 1);
	struct natives natives = {0};
	uint32_t id = 0;

	caller->python_count =
		thread ? python_walk(&reader, thread, caller->frames, PYTHON_MOST_FRAMES) : 0;
	if (mode.native)
		natives = traces_take(caller, era, caller->python_count && !mode.interpreter);
	hash = hash_word(hash, natives.hash);
	for (size_t i = 0; i < caller->python_count; i++)
		hash = hash_word(hash, python_hash(&reader, &caller->frames[i]));
	if (cache_get(&stacks, hash, &id))
		return id;
	if (cache_is_full(&stacks))
		return 0;
	id = cache_set(&stacks, hash, define(caller, &reader, natives));
	if (cache_is_full(&stacks))
		recorder->warn("a process has over %u distinct stacks: later ones are left out",
			       CACHE_MOST);
	return id;
}

static uint32_t take(const void **principal)
{
	struct caller *caller = is_set_up || try_to_set_up() ? caller_get() : NULL;

	if (!caller || caller->busy ||
	    (pthread_rwlock_tryrdlock(&unwinding) != 0 && !acquire(pthread_rwlock_clockrdlock)))
		return 0;
	caller->busy = true;
	enrol_note_stack();
	if (caller->principal) {
		principal_update(caller);
		*principal = caller->principal->recorder_thread;
	}

	const uint32_t id = look_up(caller);

	caller->busy = false;
	pthread_rwlock_unlock(&unwinding);
	return id;
}

__attribute__((constructor)) static void start(void)
{
	const int saved = errno;

	recorder = gpuprof_recorder_attach();
	if (recorder && GPUPROF_HAS(recorder, on_gap)) {
		mode = mode_of(recorder);
		if (mode.python)
			interpreter_find(false);
		if (python.runtime)
			enrol(false, false);
		fork_watch(enter_child);
		recorder->provide_stacks(take);
		recorder->on_gap(enrol_note_gap);
	}
	errno = saved;
}
