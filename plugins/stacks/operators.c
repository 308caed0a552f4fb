/* Sums kernels by PyTorch operator, which the frames of their launches name. */
#include "operators.h"

#include "host/map.h"
#include "host/operators.h"
#include "host/tables.h"

struct operator_sum {
	const char *name;
	bool backward;
	uint64_t launches;
	int64_t kernel_ns;
};

struct stack_sum {
	const struct gpuprof_stack *stack;
	uint64_t launches;
	int64_t kernel_ns;
};

struct operators {
	VEC(struct stack_sum) stacks; /* by id */
	struct map sums;
	bool sampled; /* a budget left kernels untimed */
};

static int feed(const struct gpuprof_host *host, void *state,
		const struct gpuprof_record *const *records, size_t count)
{
	struct operators *operators = state;
	const char *judged = NULL; /* the kernels of a run share one string as their category */
	bool kernel = false;

	for (size_t i = 0; i < count; i++) {
		const struct gpuprof_record *record = records[i];

		if (!record->stack || !gpuprof_is_command(record))
			continue;
		if (record->label->category != judged)
			kernel = strcmp(record->label->category, GPUPROF_CATEGORY_KERNEL) == 0;
		judged = record->label->category;
		if (!kernel)
			continue;

		struct stack_sum *sum = vec_slot(&operators->stacks, record->stack->id);

		operators->sampled |= (record->flags & GPUPROF_ESTIMATE) != 0;
		*sum = (struct stack_sum){record->stack, sum->launches + 1,
					  sum->kernel_ns + record->duration_ns};
	}
	return 0;
}

static int compare_sums(const void *left, const void *right)
{
	const struct operator_sum *a = *(void *const *)left, *b = *(void *const *)right;

	return a->kernel_ns != b->kernel_ns ? COMPARE(b->kernel_ns, a->kernel_ns)
					    : strcmp(map_key(a), map_key(b));
}

static const struct gpuprof_column columns[] = {
	{"operator", GPUPROF_TYPE_TEXT},
	{"pass", GPUPROF_TYPE_TEXT},
	{"launches", GPUPROF_TYPE_COUNT},
	{"kernel_ns", GPUPROF_TYPE_NS},
};

static const struct gpuprof_heading headings[] = {
	{"operator", "Operator"},
	{"pass", "Pass"},
	{"launches", "Launches"},
	{"kernel_ns", "GPU time"},
};

static const struct gpuprof_table table = {
	sizeof(table), GPUPROF_TABLE_ADDITIVE, "operators", "GPU time by operator",
	columns,       LENGTH(columns),	       headings,    LENGTH(headings),
};

static void add_stack(struct operators *operators, const struct stack_sum *stack)
{
	bool backward = false;
	char *name = stack_operator(stack->stack, &backward);

	if (!name)
		return;

	char *key = xprintf("%d%s", backward, name);
	struct operator_sum *sum = map_get(&operators->sums, key, strlen(key), sizeof(*sum), NULL);

	*sum = (struct operator_sum){(const char *)map_key(sum) + 1, backward,
				     sum->launches + stack->launches,
				     sum->kernel_ns + stack->kernel_ns};
	free(key);
	free(name);
}

static int finish(const struct gpuprof_host *host, void *state,
		  const struct gpuprof_analysis *analysis)
{
	struct operators *operators = state;

	vec_each (stack, &operators->stacks)
		add_stack(operators, stack);
	vec_sort(&operators->sums.values, compare_sums);
	vec_each (item, &operators->sums.values) {
		const struct operator_sum *sum = *item;
		const struct gpuprof_cell cells[LENGTH(columns)] = {
			cell_text(sum->name),
			cell_text(sum->backward ? "backward" : "forward"),
			cell_number(sum->launches),
			cell_if(!operators->sampled, (uint64_t)sum->kernel_ns),
		};

		analysis->add_row(analysis, &table, cells);
	}
	return 0;
}

static void release(void *state)
{
	struct operators *operators = state;

	vec_free(&operators->stacks);
	map_free(&operators->sums);
}

const struct gpuprof_analyser operators_analyser = {
	.size = sizeof(struct gpuprof_analyser),
	.state_size = sizeof(struct operators),
	.tables = (const struct gpuprof_table *const[]){&table, NULL},
	.after = "code",
	.feed = feed,
	.finish = finish,
	.release = release,
};
