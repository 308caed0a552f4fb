/* Groups costs, charges and workers' time by file and line. */
#include "analysis/code/lines.h"

#include "host/places.h"

#include <inttypes.h>
#include <math.h>

#define MOST_DIRECTORIES 8 /* in a place */

/* A line can hold several functions: a template's instances, or a comprehension and its owner. */
static bool has_plainer_name(const struct gpuprof_location *a, const struct gpuprof_location *b)
{
	if (!a->function || !b->function || a->function == b->function)
		return a->function && !b->function;

	const int order = COMPARE(strlen(a->function), strlen(b->function));

	return (order ? order : strcmp(a->function, b->function)) < 0;
}

/* A location's strings are interned. Without a line a function is one place, if it has a name. */
static struct line *line_of(struct lines *lines, const struct gpuprof_location *site)
{
	const uint64_t key[] = {(uintptr_t)site->file, site->line,
				site->line ? 0 : (uintptr_t)site->function,
				site->line ? 0 : (uintptr_t)site->module,
				site->line || site->function ? 0 : site->offset};
	struct line *line = map_get(&lines->lines, key, sizeof(key), sizeof(*line), NULL);

	if (!line->site)
		*line = (struct line){site, location_place(site)};
	else if (has_plainer_name(site, line->site))
		line->site = site;
	return line;
}

/* Puts one more of its file's directories before the place, if there is one. */
static bool lengthen_place(struct line *line)
{
	const char *file = line->site->file;
	const size_t shown = (size_t)(strrchr(line->place, ':') - line->place);
	const size_t hidden = strlen(file) - shown;

	if (!hidden)
		return false;

	const char *slash = memrchr(file, '/', hidden - 1);

	free(line->place);
	line->place = xprintf("%s:%" PRIu32, slash ? slash + 1 : file, line->site->line);
	return true;
}

static void add_path_to_place(struct line *line)
{
	const char *path = line->site->file ? line->site->file : line->site->module;
	char *place = line->place;

	line->place = xprintf("%s in %s", place, path ? path : "no file");
	free(place);
}

/* Files can share a name, as every __init__.py does. */
static void tell_places_apart(struct lines *lines)
{
	bool changed = true;

	for (size_t round = 0; changed && round < MOST_DIRECTORIES; round++) {
		struct map uses = {0};

		changed = false;
		vec_each (item, &lines->lines.values) {
			const char *place = ((const struct line *)*item)->place;

			++*(size_t *)map_get(&uses, place, strlen(place), sizeof(size_t), NULL);
		}
		vec_each (item, &lines->lines.values) {
			struct line *line = *item;

			if (*(size_t *)map_find(&uses, line->place, strlen(line->place)) == 1)
				continue;
			if (line->site->file && line->site->line)
				changed |= lengthen_place(line);
			else if (!round)
				add_path_to_place(line);
		}
		map_free(&uses);
	}
}

static void add_cost(struct cost *sum, const struct cost *cost)
{
	sum->launches += cost->launches;
	sum->kernel_ns += cost->kernel_ns;
	sum->transfer_ns += cost->transfer_ns;
	sum->wait_ns += cost->wait_ns;
	sum->build_ns += cost->build_ns;
	sum->idle_ns += cost->idle_ns;
	sum->startup_ns += cost->startup_ns;
}

/* A compiler's or the C library's function has to do only if there is no other. */
static const char *innermost_name(const struct gpuprof_stack *stack)
{
	const struct gpuprof_location *site = stack->site;
	const char *glue = NULL;

	for (; stack->location != site; stack = stack->caller) {
		const char *function = stack->location->function;

		if (function && !(stack->location->flags & GPUPROF_LOCATION_GENERATED))
			return function;
		glue = function ? function : glue;
	}
	return glue;
}

static void add_charge(struct lines *lines, cost_vec *costs, const struct charge *charge)
{
	const struct cost cost = {.idle_ns = llround(charge->idle_ns),
				  .startup_ns = llround(charge->startup_ns)};

	if (!cost.idle_ns)
		return;

	const struct line *line = line_of(lines, charge->stack->site);
	const struct line *after = charge->after ? line_of(lines, charge->after->site) : NULL;
	const void *const key[] = {line, after, charge->state};
	struct cause *cause = map_get(&lines->causes, key, sizeof(key), sizeof(*cause), NULL);
	const bool costliest = charge->idle_ns > cause->inside_ns;

	add_cost(&cost_of(costs, charge->stack)->cost, &cost);
	*cause = (struct cause){line,
				after,
				charge->state,
				cause->idle_ns + cost.idle_ns,
				cause->startup_ns + cost.startup_ns,
				costliest ? innermost_name(charge->stack) : cause->inside,
				MAX(cause->inside_ns, charge->idle_ns)};
}

/* A line that waits again and again is judged without its first wait, while its workers start. */
static void add_help(struct lines *lines, const struct help *help)
{
	const struct line *waiter = line_of(lines, help->waiter);
	const struct gpuprof_location *site = help->worker;
	const bool recurs = waiter->cost.idle_ns > waiter->cost.startup_ns;
	const double ns = help->ns - (recurs ? help->startup_ns : 0);
	const void *const key[] = {waiter, site->function, site->line ? site->file : site->module};

	if (ns < 1)
		return;

	struct work *work = map_get(&lines->works, key, sizeof(key), sizeof(*work), NULL);
	double *all_ns = map_get(&lines->totals, key, sizeof(key[0]), sizeof(*all_ns), NULL);

	*all_ns += ns;
	*work = (struct work){waiter,
			      ns > work->site_ns ? site : work->site,
			      NULL,
			      work->ns + ns,
			      MAX(work->site_ns, ns),
			      all_ns};
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = *(void *const *)left, *b = *(void *const *)right;
	int order = COMPARE(b->cost.kernel_ns + b->cost.transfer_ns,
			    a->cost.kernel_ns + a->cost.transfer_ns);

	order = order ? order : COMPARE(b->cost.idle_ns, a->cost.idle_ns);
	return order ? order : COMPARE(a->site->id, b->site->id);
}

static int compare_causes(const void *left, const void *right)
{
	const struct cause *a = *(void *const *)left, *b = *(void *const *)right;
	int order = COMPARE(b->idle_ns - b->startup_ns, a->idle_ns - a->startup_ns);

	order = order ? order : COMPARE(b->idle_ns, a->idle_ns);
	order = order ? order : COMPARE(a->line->site->id, b->line->site->id);
	return order ? order : strcmp(a->state, b->state);
}

static int compare_works(const void *left, const void *right)
{
	const struct work *a = *(void *const *)left, *b = *(void *const *)right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->site->id, b->site->id);
}

void lines_sum(struct lines *lines, cost_vec *costs, const struct blame *blame)
{
	vec_each (charge, &blame->charges.values)
		add_charge(lines, costs, *charge);
	vec_each (stack, costs) {
		if (stack->stack)
			add_cost(&line_of(lines, stack->stack->site)->cost, &stack->cost);
	}
	vec_each (help, &blame->helps.values)
		add_help(lines, *help);
	vec_each (work, &lines->works.values)
		((struct work *)*work)->place = location_place(((struct work *)*work)->site);
	tell_places_apart(lines);
	vec_sort(&lines->causes.values, compare_causes);
	for (size_t i = lines->causes.values.count; i-- > 0;) {
		const struct cause *cause = lines->causes.values.at[i];

		line_of(lines, cause->line->site)->cause = cause;
	}
	vec_sort(&lines->lines.values, compare_lines);
	vec_sort(&lines->works.values, compare_works);
}

void lines_free(struct lines *lines)
{
	vec_each (line, &lines->lines.values)
		free(((struct line *)*line)->place);
	vec_each (work, &lines->works.values)
		free(((struct work *)*work)->place);
	map_free(&lines->lines);
	map_free(&lines->causes);
	map_free(&lines->works);
	map_free(&lines->totals);
}
