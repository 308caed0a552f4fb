/* Finds the process's Python interpreter, and the thread that a thread of autograd works for. */
#include "../python/autograd.h"
#include "guest/clock.h"
#include "guest/hash.h"
#include "probe.h"

#include <link.h>
#include <unistd.h>

/* A backward pass cannot end, and the next one begin, in less. */
#define SAME_PASS_NS (50 * NS_PER_US)

struct python python;

static void *(*thread_state)(void);
static int (*is_initialized)(void);
static struct span code;
static struct cache locations;

void interpreter_find(bool warn)
{
	if (python.runtime)
		return;

	const char *(*version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
	const void *runtime = version ? dlsym(RTLD_DEFAULT, "_PyRuntime") : NULL;
	const ElfW(Sym) *symbol = NULL;
	Dl_info info;

	if (runtime) {
		thread_state = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
		is_initialized = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
		python.code_type = (uintptr_t)dlsym(RTLD_DEFAULT, "PyCode_Type");
	}
	/* Builds that trace references or lack the GIL have an object's type in another place. */
	if (runtime && thread_state && is_initialized && python.code_type &&
	    memory_word(NULL, python.code_type + PYTHON_OBJECT_TYPE) ==
		    (uintptr_t)dlsym(RTLD_DEFAULT, "PyType_Type") &&
	    python_offsets_for(version(), runtime, &python.at)) {
		code = modules_span(dlsym(RTLD_DEFAULT, "PyEval_EvalCode"));
		if (dladdr1(runtime, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol)
			python.runtime_size = symbol->st_size;
		python.runtime = (uintptr_t)runtime;
	} else if (version && warn) {
		recorder->warn(
			"stacks have native frames only: this Python (%.*s) is not one of the "
			"standard builds of 3.10 to 3.14, with the GIL",
			(int)strcspn(version(), " "), version());
	}
	dlerror();
}

/* An interpreter that is ending frees the states of its threads, also of those that still run. */
uint64_t interpreter_thread(void)
{
	return python.runtime && is_initialized() ? (uintptr_t)thread_state() : 0;
}

bool interpreter_has(const void *address)
{
	return (uintptr_t)address - code.start < code.end - code.start;
}

struct python_reader interpreter_reader(struct caller *caller, struct memory *memory)
{
	return (struct python_reader){&python, memory, recorder, &locations, &caller->line};
}

void principal_update(struct caller *caller)
{
	struct principal *principal = caller->principal;
	const struct python_reader reader = interpreter_reader(caller, &principal->memory);
	const int64_t before_ns = principal->seen_ns;

	principal->seen_ns = clock_ns();
	if (principal->python_thread && principal->seen_ns - before_ns < SAME_PASS_NS)
		return;
	memory_turn_to(&principal->memory, getpid());
	if (principal->python_thread &&
	    !python_follow(&reader, principal->python_thread, &principal->trail)) {
		principal->seen_ns = clock_ns();
		return;
	}

	const uint64_t thread = principal->python_thread = autograd_principal(&reader);

	python_follow(&reader, thread, &principal->trail);
	principal->hash = hash_bytes(0, principal->trail.locations,
				     principal->trail.count * sizeof(uint32_t));
	principal->recorder_thread =
		thread ? caller_recorder_thread(python_pthread(&reader, thread)) : NULL;
	principal->seen_ns = clock_ns();
}
