/* Splits gaps into launch latency, timed calls and pools, and shares the pools out. */
#include "analysis/code/blame.h"

#define LATENCY "launch latency"
#define UNSAMPLED "between calls"
/* Samples explain a pool up to twice their weight, and this much more. */
#define SLACK_NS 5e6
/* So much of one gap without a sample is no accident: the sampler was paused, or had ended. */
#define HOLE_NS 1e8
/* Bounds the work for each stretch, where a thread serves very many devices or has many workers. */
#define VISITS_FOR_EACH 256

struct pool {
	const struct gpuprof_stack *before, *next;
	/* One rank's samples say nothing of another's gaps. */
	const struct gpuprof_process *process;
	bool startup;
	double ns, weight_ns;
};

struct share {
	const struct pool *pool;
	const struct gpuprof_stack *stack;
	const char *state;
	double weight_ns;
};

struct gap {
	struct thread_history *thread;
	struct pool *pool;
	int64_t from_ns, to_ns;
};

static struct charge *charge_for(struct blame *blame, const struct gpuprof_stack *stack,
				 const char *state, const struct gpuprof_stack *after)
{
	const void *const key[] = {stack, state, after};
	struct charge *charge = map_get(&blame->charges, key, sizeof(key), sizeof(*charge), NULL);

	charge->stack = stack;
	charge->state = state;
	charge->after = after;
	return charge;
}

static bool may_visit(struct blame *blame)
{
	const bool may = blame->visits < VISITS_FOR_EACH * blame->history.count;

	blame->visits += may;
	return may;
}

static void ask_worker(struct blame *blame, const struct thread_history *worker,
		       const struct gap *wait, const struct gpuprof_stack *waiter)
{
	for (size_t i = history_seek(worker, wait->from_ns);
	     i < worker->stretches.count && worker->stretches.at[i].start_ns < wait->to_ns &&
	     may_visit(blame);
	     i++) {
		const struct stretch *work = &worker->stretches.at[i];
		const double ns = stretch_within(work, wait->from_ns, wait->to_ns);

		/* A library's timer sleeps all the time, and holds nobody up. */
		if (ns <= 0 || !work->stack || work->stack == waiter ||
		    state_is_wait(work->state) ||
		    (strcmp(work->state, GPUPROF_SAMPLE_SLEEPING) == 0 &&
		     !(work->stack->site->flags & GPUPROF_LOCATION_OWN)))
			continue;

		const struct gpuprof_location *key[] = {waiter->site, work->stack->site};
		struct help *help = map_get(&blame->helps, key, sizeof(key), sizeof(*help), NULL);

		*help = (struct help){key[0], key[1], help->ns + ns,
				      help->startup_ns + (wait->pool->startup ? ns : 0)};
	}
}

/* Workers are the run's other threads, but for those of other processes that feed a device. */
static void ask_workers(struct blame *blame, const struct gap *gap, const struct stretch *stretch)
{
	const struct gap wait = {gap->thread, gap->pool, MAX(gap->from_ns, stretch->start_ns),
				 MIN(gap->to_ns, stretch->end_ns)};

	for (size_t i = 0;
	     wait.from_ns < wait.to_ns && i < blame->history.sampled.count && may_visit(blame);
	     i++) {
		const struct thread_history *other = blame->history.sampled.at[i];

		if (other != gap->thread && other->sampler == gap->thread->sampler &&
		    (!other->process || other->process == gap->thread->process))
			ask_worker(blame, other, &wait, stretch->stack);
	}
}

static void add_share(struct blame *blame, struct pool *pool, const struct stretch *stretch,
		      double ns)
{
	const void *const key[] = {pool, stretch->stack, stretch->state};
	struct share *share = map_get(&blame->shares, key, sizeof(key), sizeof(*share), NULL);

	*share = (struct share){pool, stretch->stack, stretch->state, share->weight_ns + ns};
	pool->weight_ns += ns;
}

static void explain(struct blame *blame, const struct gap *gap)
{
	const struct thread_history *thread = gap->thread;
	double rest_ns = (double)(gap->to_ns - gap->from_ns), sampled_ns = 0;

	for (size_t i = history_seek(thread, gap->from_ns);
	     i < thread->stretches.count && thread->stretches.at[i].start_ns < gap->to_ns &&
	     may_visit(blame);
	     i++) {
		const struct stretch *stretch = &thread->stretches.at[i];
		const double ns = stretch_within(stretch, gap->from_ns, gap->to_ns);

		if (ns <= 0)
			continue;
		if (stretch->exact) {
			charge_add(charge_for(blame, stretch->stack, stretch->state, NULL),
				   MIN(ns, rest_ns), gap->pool->startup);
			rest_ns -= MIN(ns, rest_ns);
			continue;
		}
		add_share(blame, gap->pool, stretch, ns);
		sampled_ns += ns;
		if (stretch->stack && state_is_wait(stretch->state))
			ask_workers(blame, gap, stretch);
	}
	if (rest_ns - sampled_ns > HOLE_NS) {
		charge_add(charge_for(blame, gap->pool->next, UNSAMPLED, gap->pool->before),
			   rest_ns - sampled_ns, gap->pool->startup);
		rest_ns = sampled_ns;
	}
	gap->pool->ns += rest_ns;
}

static struct pool *pool_for(struct blame *blame, const struct asker *asker, bool startup)
{
	const uintptr_t key[] = {(uintptr_t)asker->before, (uintptr_t)asker->stack,
				 (uintptr_t)asker->thread->process, startup};
	struct pool *pool = map_get(&blame->pools, key, sizeof(key), sizeof(*pool), NULL);

	pool->before = asker->before;
	pool->next = asker->stack;
	pool->process = asker->thread->process;
	pool->startup = startup;
	return pool;
}

void blame_host(struct blame *blame, const struct asker *asker, struct period time, bool startup)
{
	struct shortcut *shortcut = &blame->shortcuts.at[asker->stack->id];

	if (!shortcut->pool || shortcut->pool->before != asker->before ||
	    shortcut->pool->startup != startup || shortcut->pool->process != asker->thread->process)
		shortcut->pool = pool_for(blame, asker, startup);

	const struct gap gap = {history_thread(&blame->history, asker->thread), shortcut->pool,
				time.start_ns, time.end_ns};

	gap.thread->process = asker->thread->process;
	explain(blame, &gap);
}

struct charge *blame_latency(struct blame *blame, const struct gpuprof_stack *stack)
{
	return charge_for(blame, stack, LATENCY, NULL);
}

static double explained_ns(const struct pool *pool)
{
	return pool->weight_ns > 0 ? MIN(pool->ns, 2 * pool->weight_ns + SLACK_NS) : 0;
}

void blame_finish(struct blame *blame)
{
	vec_each (item, &blame->shares.values) {
		const struct share *share = *item;
		const struct pool *pool = share->pool;

		charge_add(share->stack ? charge_for(blame, share->stack, share->state, NULL)
					: charge_for(blame, pool->next, UNSAMPLED, pool->before),
			   explained_ns(pool) * share->weight_ns / pool->weight_ns, pool->startup);
	}
	vec_each (item, &blame->pools.values) {
		const struct pool *pool = *item;

		if (pool->ns > explained_ns(pool))
			charge_add(charge_for(blame, pool->next, UNSAMPLED, pool->before),
				   pool->ns - explained_ns(pool), pool->startup);
	}
}

void blame_free(struct blame *blame)
{
	history_free(&blame->history);
	map_free(&blame->charges);
	map_free(&blame->helps);
	map_free(&blame->pools);
	map_free(&blame->shares);
	vec_free(&blame->shortcuts);
}
