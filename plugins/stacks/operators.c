/* Sums kernels by PyTorch operator, which the frames of their launches name. */
#include "operators.h"

#include "host/map.h"
#include "host/operators.h"
#include "host/tables.h"

#include <ctype.h>

/* Every call of an operator goes through at::_ops::NAME::call, with any overload after NAME. */
#define DISPATCHER "at::_ops::"
#define NODE "torch::autograd::generated::"
#define ENGINE "torch::autograd::Engine::"
#define ENGINE_IN_PYTHON "_engine_run_backward"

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

/* An overload's name starts with a capital, as in add__Tensor, or is one of these. */
static size_t length_without_overload(const char *name, size_t length)
{
	static const char *const overloads[] = {
		"_out",	       "_low",	   "_dtype",  "_dtype_layout", "_device",    "_other",
		"_self",       "_dim",	   "_int",    "_vec",	       "_float",     "_scalar",
		"_src",	       "_value",   "_stable", "_correction",   "_generator", "_start",
		"_start_step", "_padding", "_default"};
	size_t shortest = length;

	for (size_t i = length; i-- > 1;) {
		if (name[i] == '_' && name[i + 1] >= 'A' && name[i + 1] <= 'Z')
			shortest = i;
	}
	length = shortest;
	for (size_t i = 0; i < LENGTH(overloads); i++) {
		const size_t size = strlen(overloads[i]);

		if (size < length && memcmp(name + length - size, overloads[i], size) == 0)
			shortest = MIN(shortest, length - size);
	}
	return shortest;
}

static const char *after_prefix(const char *function, const char *prefix)
{
	return function && strncmp(function, prefix, strlen(prefix)) == 0
		       ? function + strlen(prefix)
		       : NULL;
}

/* The node NativeLayerNormBackward0 is the backward pass of native_layer_norm. */
static char *operator_of_node(const char *node)
{
	const char *end = strstr(node, "Backward");
	char *name = xcalloc(2, strlen(node) + 1), *at = name;

	for (const char *letter = node; letter < end; letter++) {
		if (letter > node && isupper((unsigned char)*letter) &&
		    !isdigit((unsigned char)letter[-1]) && letter[-1] != '_')
			*at++ = '_';
		*at++ = (char)tolower((unsigned char)*letter);
	}
	return name;
}

static bool is_of(const struct gpuprof_location *location, const char *module)
{
	return location->function && location->module && strcmp(location->module, module) == 0;
}

/* An imported trace names operators and nodes itself. One node runs all of a compiled graph. */
static char *imported_operator_of(const struct gpuprof_stack *stack, bool *backward)
{
	const char *found = NULL;

	for (; stack && !*backward; stack = stack->caller) {
		const char *name = stack->location->function;

		if (is_of(stack->location, MODULE_OF_OPERATORS))
			found = after_prefix(name, "aten::") ? after_prefix(name, "aten::") : name;
		*backward = is_of(stack->location, MODULE_OF_NODES);
		if (*backward && strstr(name, "Backward") && !after_prefix(name, "Backward") &&
		    !strchr(name, ':') && !after_prefix(name, "CompiledFunction"))
			return operator_of_node(name);
	}
	return found ? xstrdup(found) : NULL;
}

/* The outermost is the one that the program called, or the node of autograd's graph that runs. */
static char *operator_of(const struct gpuprof_stack *stack, bool *backward)
{
	const char *found = NULL;

	for (; stack && !*backward; stack = stack->caller) {
		const char *function = stack->location->function;
		const char *called = after_prefix(function, DISPATCHER);
		const char *node = after_prefix(function, NODE);

		found = called ? called : found;
		*backward =
			after_prefix(function, ENGINE) || after_prefix(function, ENGINE_IN_PYTHON);
		if (node && isupper((unsigned char)*node) && strstr(node, "Backward")) {
			*backward = true;
			return operator_of_node(node);
		}
	}
	return found ? xstrndup(found, length_without_overload(found, strcspn(found, ":"))) : NULL;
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
	char *name = operator_of(stack->stack, &backward);

	if (!name) {
		backward = false;
		name = imported_operator_of(stack->stack, &backward);
	}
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
