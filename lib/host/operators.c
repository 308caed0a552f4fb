/* Finds the PyTorch operator that the frames of a launch name. */
#include "host/operators.h"

#include "host/memory.h"

#include <ctype.h>

/* Every call of an operator goes through at::_ops::NAME::call, with any overload after NAME. */
#define DISPATCHER "at::_ops::"
#define NODE "torch::autograd::generated::"
#define ENGINE "torch::autograd::Engine::"
#define ENGINE_IN_PYTHON "_engine_run_backward"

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

char *stack_operator(const struct gpuprof_stack *stack, bool *backward)
{
	*backward = false;

	char *name = operator_of(stack, backward);

	if (name)
		return name;
	*backward = false;
	return imported_operator_of(stack, backward);
}
