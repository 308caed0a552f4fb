/* Gives calls their roles by name, shortens kernels' names, and recognises collectives. */
#include "gpu.h"

#include "guest/demangle.h"
#include "host/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#define LONGEST_CALL 128
#define LONGEST_KERNEL 8192
#define DEEPEST_TEMPLATE 32

/* The first match counts. Names come without their "cuda", "cu" or "hip". */
static const struct {
	const char *pattern;
	uint32_t role;
} roles[] = {
	{"*Synchronize", GPUPROF_ROLE_WAIT},
	{"@(Malloc|MemAlloc)?(Host|Managed|Async|FromPoolAsync)", GPUPROF_ROLE_ALLOCATION},
	{"?(Mem)Host@(Alloc|Malloc|Register)", GPUPROF_ROLE_ALLOCATION},
	{"Mem@(Create|Map|Unmap)", GPUPROF_ROLE_ALLOCATION},
	{"@(ModuleLoad*|LibraryLoad*|LinkAdd*|LinkComplete)", GPUPROF_ROLE_BUILD},
};

static uint32_t role_of(const char *verb)
{
	for (size_t i = 0; i < LENGTH(roles); i++) {
		if (fnmatch(roles[i].pattern, verb, FNM_EXTMATCH) == 0)
			return roles[i].role;
	}
	return GPUPROF_ROLE_CALL;
}

uint32_t gpu_call_label(const struct gpuprof_import *import, const char *name)
{
	static const char *const prefixes[] = {"cuda", "cu", "hip"};

	for (size_t i = 0; i < LENGTH(prefixes); i++) {
		const size_t prefix = strlen(prefixes[i]);
		char plain[LONGEST_CALL];

		if (!after_prefix(name, prefixes[i]) || !isupper((unsigned char)name[prefix]))
			continue;
		/* Without suffixes such as _v2, _ptsz and _v7000. */
		snprintf(plain, sizeof(plain), "%.*s", (int)strcspn(name, "_"), name);
		return import->label(import, GPUPROF_CATEGORY_API, plain, role_of(plain + prefix));
	}
	return import->label(import, GPUPROF_CATEGORY_API, name, GPUPROF_ROLE_CALL);
}

/* Shortening takes a pass for each level. */
static bool is_too_deep(const char *name)
{
	int depth = 0;

	for (; *name && depth <= DEEPEST_TEMPLATE; name++)
		depth += (*name == '<') - (*name == '>');
	return *name != '\0';
}

uint32_t gpu_kernel_label(const struct gpuprof_import *import, const char *name)
{
	char *plain = xstrndup(name, LONGEST_KERNEL);

	if (!is_too_deep(plain))
		demangle_shorten(plain);

	const bool collective = after_prefix(plain, "nccl") || after_prefix(plain, "rccl") ||
				after_prefix(plain, "msccl");
	const uint32_t label = import->label(import, GPUPROF_CATEGORY_KERNEL, *plain ? plain : name,
					     collective ? GPUPROF_ROLE_COLLECTIVE : 0);

	free(plain);
	return label;
}

const char *gpu_collective_operation(const char *name)
{
	/* Each comes before those that are a part of it. */
	static const char *const operations[] = {
		"AllReduce", "AllGather", "ReduceScatter", "AllToAll", "Barrier", "Broadcast",
		"Reduce",    "Gather",	  "Scatter",	   "SendRecv", "Send",	  "Recv"};
	char letters[LONGEST_CALL];
	size_t count = 0;

	for (; *name && count < sizeof(letters) - 1; name++) {
		if (*name != '_')
			letters[count++] = *name;
	}
	letters[count] = '\0';
	for (size_t i = 0; i < LENGTH(operations); i++) {
		if (strcasestr(letters, operations[i]))
			return operations[i];
	}
	return NULL;
}

bool gpu_collective_keeps_size(const char *operation)
{
	return text_find(operation,
			 (const char *const[]){"AllReduce", "Broadcast", "Reduce", NULL}) >= 0;
}
