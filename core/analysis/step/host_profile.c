/* Sums the samples that fell into chosen gaps, by line, by function and by worker. */
#include "analysis/step/host_profile.h"

#include <fnmatch.h>

struct sum {
	const struct glimpse *heaviest;
	double ns, heaviest_ns;
};

struct sums {
	struct map sites, states, frames, workers, works;
	double ns, loader_ns, waiting_ns, works_ns;
};

typedef VEC(struct interval) interval_vec; /* by their ends */

bool names_input(const char *name)
{
	static const char *const patterns[] = {"*dataloader*",	   "*data_load*",  "*load_data*",
					       "*load_batch*",	   "*next_batch*", "*get_batch*",
					       "*IteratorGetNext*"};

	for (size_t i = 0; name && i < LENGTH(patterns); i++) {
		if (fnmatch(patterns[i], name, FNM_CASEFOLD) == 0)
			return true;
	}
	return false;
}

static bool is_of_loader(const struct gpuprof_location *frame)
{
	const char *file = frame->file ? strrchr(frame->file, '/') : NULL;

	/* A user's file may have such a name and hold the whole program. */
	return frame->flags & (GPUPROF_LOCATION_SCRIPT | GPUPROF_LOCATION_OWN) &&
	       (names_input(frame->function) ||
		(!(frame->flags & GPUPROF_LOCATION_OWN) && names_input(file ? file : frame->file)));
}

bool stack_is_in_loader(const struct gpuprof_stack *stack, byte_vec *verdicts)
{
	enum {
		UNJUDGED,
		LOADER,
		OTHER
	};

	for (; stack; stack = stack->caller) {
		uint8_t *verdict = vec_slot(verdicts, stack->location->id);

		if (*verdict == UNJUDGED)
			*verdict = is_of_loader(stack->location) ? LOADER : OTHER;
		if (*verdict == LOADER)
			return true;
	}
	return false;
}

bool glimpse_is_waiting(const struct glimpse *sample)
{
	return strncmp(sample->name, GPUPROF_SAMPLE_WAITING, strlen(GPUPROF_SAMPLE_WAITING)) == 0;
}

double glimpse_weight_in(const struct glimpse *sample, const struct interval *interval)
{
	const int64_t length_ns = sample->end_ns - sample->start_ns;
	const int64_t inside_ns =
		MIN(sample->end_ns, interval->to_ns) - MAX(sample->start_ns, interval->from_ns);

	if (inside_ns < 0)
		return 0;
	return length_ns ? sample->weight_ns * (double)inside_ns / (double)length_ns
			 : sample->weight_ns;
}

struct interval gap_of(const struct node *call)
{
	return (struct interval){call->start_ns - call->timing.gap_ns, call->start_ns, call->tid};
}

static void add(struct map *map, const void *first, const void *second,
		const struct glimpse *sample, double ns)
{
	const void *const key[] = {first, second};
	struct sum *sum = map_get(map, key, sizeof(key), sizeof(*sum), NULL);

	sum->ns += ns;
	if (ns > sum->heaviest_ns) {
		sum->heaviest = sample;
		sum->heaviest_ns = ns;
	}
}

static const void *key_of(const struct sum *sum)
{
	const void *first = NULL;

	memcpy(&first, map_key(sum), sizeof(first));
	return first;
}

/* Of those whose key begins with `first`, if it is given. */
static const struct sum *largest(const struct map *map, const void *first)
{
	const struct sum *best = NULL;

	vec_each (item, &map->values) {
		const struct sum *sum = *item;

		if ((!first || key_of(sum) == first) && (!best || sum->ns > best->ns))
			best = sum;
	}
	return best;
}

static void add_own(struct sums *sums, const struct glimpse *sample, double ns)
{
	const struct gpuprof_stack *stack = sample->stack;

	sums->ns += ns;
	sums->loader_ns += sample->in_loader ? ns : 0;
	sums->waiting_ns += glimpse_is_waiting(sample) ? ns : 0;
	add(&sums->sites, stack->site, NULL, sample, ns);
	add(&sums->states, stack->site, sample->name, sample, ns);
	for (; stack; stack = stack->caller) {
		if (stack->location->flags & (GPUPROF_LOCATION_SCRIPT | GPUPROF_LOCATION_OWN))
			add(&sums->frames, stack, NULL, sample, ns);
	}
}

/* A library's timer sleeps all the time, and holds nobody up. */
static void add_other(struct sums *sums, const struct glimpse *sample, double ns)
{
	const struct gpuprof_location *site = sample->stack->site;
	const bool own = stack_is_own(sample->stack);

	if (glimpse_is_waiting(sample) ||
	    (!own && strcmp(sample->name, GPUPROF_SAMPLE_SLEEPING) == 0))
		return;
	sums->works_ns += ns;
	add(&sums->workers, sample->track, NULL, sample, ns);
	add(&sums->works, site->function, site->file, sample, ns);
}

static void add_sample(struct sums *sums, const interval_vec *gaps, const struct glimpse *sample)
{
	size_t low = 0;
	double own_ns = 0, other_ns = 0;

	for (size_t high = gaps->count; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (gaps->at[middle].to_ns < sample->start_ns)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < gaps->count && gaps->at[low].from_ns <= sample->end_ns; low++)
		*(gaps->at[low].tid == sample->track->tid ? &own_ns : &other_ns) +=
			glimpse_weight_in(sample, &gaps->at[low]);
	if (own_ns > 0)
		add_own(sums, sample, own_ns);
	if (other_ns > 0)
		add_other(sums, sample, other_ns);
}

/* A callee's id is higher than its caller's. Names such as __call__ and wrapper say nothing. */
static const struct gpuprof_location *innermost_of_half(const struct sums *sums,
							const struct gpuprof_location *site)
{
	const struct gpuprof_stack *best = NULL;

	vec_each (item, &sums->frames.values) {
		const struct gpuprof_stack *frame = key_of(*item);
		const char *function = frame->location->function;

		if (((const struct sum *)*item)->ns * 2 >= sums->ns && frame->site == site &&
		    frame->location != site && function && !strstr(function, "__") &&
		    !strstr(function, "._") && !strchr(function, '<') &&
		    (!best || frame->id > best->id))
			best = frame;
	}
	return best ? best->location : NULL;
}

static void describe_workers(const struct sums *sums, struct host_profile *profile)
{
	const struct sum *work = largest(&sums->works, NULL);

	if (!work || sums->waiting_ns * 2 < sums->ns)
		return;
	vec_each (worker, &sums->workers.values)
		profile->workers += ((const struct sum *)*worker)->ns * 3 >= sums->waiting_ns;
	profile->workers_site = profile->workers ? work->heaviest->stack->site : NULL;
	profile->workers_share = work->ns / sums->works_ns;
}

struct host_profile host_profile_of(const struct graph *graph, gap_filter chosen,
				    const void *context)
{
	struct host_profile profile = {0};
	struct sums sums = {0};
	interval_vec gaps = {0};

	vec_each (node, &graph->nodes) {
		if (node_is_command(node) || !node->timing.gap_ns || !chosen(node, context))
			continue;
		*vec_add(&gaps) = gap_of(node);
		if (!profile.longest || node->timing.gap_ns > profile.longest->timing.gap_ns)
			profile.longest = node;
	}
	vec_each (sample, &graph->samples)
		add_sample(&sums, &gaps, sample);

	const struct sum *site = largest(&sums.sites, NULL);

	if (site) {
		profile.stack = site->heaviest->stack;
		profile.share = site->ns / sums.ns;
		profile.state = largest(&sums.states, key_of(site))->heaviest->name;
		profile.inside = innermost_of_half(&sums, key_of(site));
		profile.in_loader = sums.loader_ns * 2 >= sums.ns;
		profile.waits = sums.waiting_ns * 2 >= sums.ns;
		describe_workers(&sums, &profile);
	} else if (profile.longest) {
		profile.stack = profile.longest->stack;
	}
	map_free(&sums.sites);
	map_free(&sums.states);
	map_free(&sums.frames);
	map_free(&sums.workers);
	map_free(&sums.works);
	vec_free(&gaps);
	return profile;
}
