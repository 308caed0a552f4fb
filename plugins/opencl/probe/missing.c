/* What a call gets when the loader, or any loader at all, does not have the function. */
#include "probe.h"

#define STATUS(name, ...) \
	static cl_int missing_##name(PARAMETERS(__VA_ARGS__)) \
	{ \
		return CALL_##name == CALL_clGetPlatformIDs ? CL_PLATFORM_NOT_FOUND_KHR \
							    : CL_INVALID_OPERATION; \
	}
#define MAKER(name, type, ...) \
	static type missing_##name(PARAMETERS(__VA_ARGS__), cl_int *error) \
	{ \
		if (error) \
			*error = CL_INVALID_OPERATION; \
		return NULL; \
	}
#define POINTER(name, ...) \
	static void *missing_##name(PARAMETERS(__VA_ARGS__)) \
	{ \
		return NULL; \
	}
#define PROCEDURE(name, ...) \
	static void missing_##name(PARAMETERS(__VA_ARGS__)) \
	{ \
	}
#define COMMAND(name, guess, work, blocks, ...) STATUS(name, ON_QUEUE(__VA_ARGS__))
#define MAP(name, guess, work, blocks, ...) MAKER(name, void *, ON_QUEUE(__VA_ARGS__))
#include "calls.def"

const cl_icd_dispatch missing = {
#define CALL(name, ...) .name = missing_##name,
#include "calls.def"
};
