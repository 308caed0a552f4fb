/* Builds the tree of calls from the table `frames`, and hangs the commands on it. */
#include "profile.h"

#include "host/places.h"
#include "records.h"

const char *const measure_names[] = {"gpu", "commands", "wait", "idle", "startup", "build", NULL};

static struct profile_place *place_of(struct profile *profile,
				      const struct gpuprof_location *location)
{
	const char *file = location->file ? location->file : location->module;
	const char *function = location->function;
	char *title = location_title(location);
	char *key = xprintf("%zu %s%s", strlen(title), title, file ? file : "");
	bool added = false;
	struct profile_place *place =
		map_get(&profile->places, key, strlen(key), sizeof(*place), &added);

	if (added)
		*place =
			(struct profile_place){(uint32_t)profile->places.values.count,
					       location->line, xstrdup(function ? function : title),
					       file ? xstrdup(file) : NULL, xstrdup(title)};
	place->own |= (location->flags & GPUPROF_LOCATION_OWN) != 0;
	place->native |= location->module != NULL;
	free(key);
	free(title);
	return place;
}

static struct profile_node *node_of(struct profile *profile, const struct profile_node *caller,
				    const struct gpuprof_location *location)
{
	struct profile_place *place = place_of(profile, location);
	const void *const key[] = {caller, place};
	bool added = false;
	struct profile_node *node =
		map_get(&profile->nodes, key, sizeof(key), sizeof(*node), &added);

	if (added)
		*node = (struct profile_node){(uint32_t)profile->nodes.values.count - 1, caller,
					      place};
	return node;
}

static int take_frame(void *context, const struct gpuprof_cell *row)
{
	struct profile *profile = context;
	const struct gpuprof_location location = {.flags = row[7].as.integer ? GPUPROF_LOCATION_OWN
									     : 0,
						  .function = row[2].as.text,
						  .file = row[3].as.text,
						  .line = (uint32_t)row[4].as.integer,
						  .module = row[5].as.text,
						  .offset = (uint64_t)row[6].as.integer};
	const struct profile_node *caller =
		row[1].present ? *vec_slot(&profile->by_stack, row[1].as.integer) : NULL;

	*vec_slot(&profile->by_stack, row[0].as.integer) = node_of(profile, caller, &location);
	return 0;
}

static int take_costs(void *context, const struct gpuprof_cell *row)
{
	struct profile *profile = context;
	struct profile_node *node = profile->by_stack.at[row[0].as.integer];
	const struct gpuprof_cell *costs = row + 1;

	for (size_t measure = MEASURE_WAIT; measure < MEASURES; measure++, costs++) {
		profile->measured[measure] |= costs->present;
		node->values[measure] += costs->as.integer;
	}
	node->values[MEASURE_IDLE] -= row[1 + MEASURE_STARTUP - MEASURE_WAIT].as.integer;
	if (costs->present && !node->place->text)
		node->place->text = xstrdup(costs->as.text);
	return 0;
}

/* The commands of one name from one stack. */
struct leaf {
	const struct gpuprof_stack *stack;
	const struct gpuprof_label *label;
	int64_t count;
	double ns;
	bool estimate;
};

static int take_commands(void *leaves, const struct gpuprof_record *const *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *command = records[i];

		if (!gpuprof_is_command(command))
			continue;

		const void *const key[] = {command->stack, command->label};
		struct leaf *leaf = map_get(leaves, key, sizeof(key), sizeof(*leaf), NULL);

		leaf->stack = command->stack;
		leaf->label = command->label;
		leaf->count++;
		leaf->ns += (double)span_ns(command) * MAX(weight_of(command), 1);
		leaf->estimate |= (command->flags & GPUPROF_ESTIMATE) != 0;
	}
	return 0;
}

static void add_leaf(struct profile *profile, const struct leaf *leaf)
{
	static const struct gpuprof_location nowhere = {.function = "(no stack)"};
	const struct profile_node *caller =
		leaf->stack ? *vec_slot(&profile->by_stack, leaf->stack->id) : NULL;
	char *name = xprintf("%s%s", *leaf->label->name ? leaf->label->name : "(no name)",
			     leaf->estimate ? " (estimate)" : "");
	struct profile_node *node =
		node_of(profile, caller ? caller : node_of(profile, NULL, &nowhere),
			&(struct gpuprof_location){.function = name});

	node->place->command = true;
	node->values[MEASURE_GPU] =
		llround(MIN((double)node->values[MEASURE_GPU] + leaf->ns, 9e18));
	node->values[MEASURE_COMMANDS] += leaf->count;
	free(name);
}

int profile_read(struct profile *profile, const struct gpuprof_report *report)
{
	static const char *const frame[] = {"id",     "caller", "function", "file", "line",
					    "module", "offset", "own",	    NULL};
	/* After the id, in the order of the measures, and then the line's text. */
	static const char *const costs[] = {"id",	"wait_ns", "idle_ns", "startup_ns",
					    "build_ns", "text",	   NULL};
	struct map leaves = {0};
	int status = report->records(report, 0, INT64_MAX, take_commands, &leaves);

	if (!status)
		status = table_read(report, "frames", frame, take_frame, profile);
	if (!status)
		status = table_read(report, "frames", costs, take_costs, profile);
	vec_each (leaf, &leaves.values)
		add_leaf(profile, *leaf);
	profile->measured[MEASURE_GPU] = profile->measured[MEASURE_COMMANDS] = true;
	map_free(&leaves);
	return status;
}

void profile_free(struct profile *profile)
{
	vec_each (item, &profile->places.values) {
		struct profile_place *place = *item;

		free(place->name);
		free(place->file);
		free(place->title);
		free(place->text);
	}
	map_free(&profile->places);
	map_free(&profile->nodes);
	vec_free(&profile->by_stack);
}
