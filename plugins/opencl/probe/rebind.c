/*
 * Binds to the exports the calls that the dynamic linker did not: those of code that was linked to
 * a loader without symbol versions, and those of a module opened with RTLD_DEEPBIND.
 *
 * It runs at the start, and whenever the program looks into a library with dlsym, which is how a
 * module is entered. A slot is changed only if the export passes the call to the same loader.
 */
#include "entrance.h"

#include "guest/imports.h"
#include "guest/walk.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A deep-bound module may open the loader itself, so its dlsym is bound as well. */
#define CALL_dlsym CALL_COUNT
#define MAX_LOADERS 4

enum moment {
	AT_START,
	AT_LOOKUP,
	AT_EXIT,
};

/* Two passes over the libraries. No symbol can be looked up during one, as that takes a lock. */
struct scan {
	enum moment moment;
	unsigned long long adds, subs; /* the linker's counts of loads and unloads */
	size_t position, first_new, count;
	bool stale; /* a library came or went between the passes */
	size_t loader_count;
	struct dl_phdr_info loaders[MAX_LOADERS];
	bool wanted[CALL_dlsym + 1];
	bool shadowed[CALL_dlsym + 1]; /* the executable defines it, or it is a variable */
	void *global[CALL_dlsym + 1];
	char missed[128]; /* a library whose calls have gone past us */
};

/* Of the last scan. */
static _Atomic unsigned long long done_adds, done_subs;
static _Atomic size_t done_count;
static _Atomic bool started, in_doubt;
static pid_t start_pid;

static void *entrance_for(size_t call)
{
	return call == CALL_dlsym ? own_dlsym_address() : entrance_export((enum call_number)call);
}

/* Returns whether the import is one of ours, and is bound elsewhere or not yet. */
static bool goes_past(const struct scan *scan, const struct import *import, size_t *call)
{
	if (is_call_name(import->name) && (*call = call_named(import->name)) < CALL_COUNT)
		return *import->slot != entrance_for(*call);
	*call = CALL_dlsym;
	return scan->moment == AT_LOOKUP && import->name[0] == 'd' &&
	       strcmp(import->name, "dlsym") == 0 && *import->slot != entrance_for(*call);
}

static void note_import(const struct import *import, void *context)
{
	struct scan *scan = context;
	size_t call = 0;

	if (goes_past(scan, import, &call))
		scan->wanted[call] = true;
}

static int survey_library(struct dl_phdr_info *library, size_t size, void *context)
{
	struct scan *scan = context;

	if (!scan->count) {
		const bool again = scan->moment == AT_EXIT && in_doubt;

		if (library->dlpi_adds == done_adds && !again)
			return 1;
		scan->adds = library->dlpi_adds;
		scan->subs = library->dlpi_subs;
		/* New libraries join the end of the list. */
		scan->first_new = scan->subs == done_subs && !again ? done_count : 0;
	}
	if (has_loader_name(library->dlpi_name) && scan->loader_count < MAX_LOADERS)
		scan->loaders[scan->loader_count++] = *library;
	if (scan->count++ >= scan->first_new)
		imports_each(library, note_import, scan);
	return 0;
}

/* A lookup also waits for another thread's dlopen, so the libraries counted are then relocated. */
static void look_up(struct scan *scan)
{
	for (size_t call = 0; call < CALL_COUNT; call++) {
		if (!scan->wanted[call])
			continue;
		scan->global[call] = find_function(RTLD_NEXT, call_names[call]);
		scan->shadowed[call] =
			real_dlsym(RTLD_DEFAULT, call_names[call]) != scan->global[call];
	}
	if (scan->wanted[CALL_dlsym]) {
		scan->global[CALL_dlsym] = libc_dlsym_address();
		scan->shadowed[CALL_dlsym] =
			real_dlsym(RTLD_DEFAULT, "dlsym") != own_dlsym_address();
	}
}

static bool is_in_a_loader(const struct scan *scan, const void *address)
{
	for (size_t i = 0; i < scan->loader_count; i++) {
		if (library_holds(&scan->loaders[i], address))
			return true;
	}
	return false;
}

static void rebind_import(const struct import *import, void *context)
{
	struct scan *scan = context;
	const char *library = import->library->dlpi_name;
	void *bound = *import->slot;
	size_t call = 0;

	if (!goes_past(scan, import, &call) || !scan->wanted[call] || !bound ||
	    (*library && scan->shadowed[call]))
		return;

	void *global = scan->global[call];
	const bool lazy = import->is_call && library_holds(import->library, bound);
	const bool to_loader = is_in_a_loader(scan, bound);
	/*
	 * Where a lazy slot would lead is in doubt only with two loaders. Without a global one, an
	 * export takes the loader of its caller.
	 */
	const bool same = lazy ? !global || scan->moment == AT_START || call == CALL_dlsym ||
					  scan->loader_count < 2
			       : bound == global || (!global && (import->is_call || to_loader));

	if (same)
		import_replace(import, bound, entrance_for(call));
	else if (lazy)
		in_doubt = true;
	if (to_loader && (!same || scan->moment == AT_EXIT))
		snprintf(scan->missed, sizeof(scan->missed), "%s", basename(library));
}

static int rebind_library(struct dl_phdr_info *library, size_t size, void *context)
{
	struct scan *scan = context;

	if (!scan->position) {
		scan->stale = library->dlpi_adds != scan->adds || library->dlpi_subs != scan->subs;
		if (scan->stale)
			return 1;
		done_adds = scan->adds;
		done_subs = scan->subs;
		done_count = scan->count;
		if (!memchr(scan->wanted, true, sizeof(scan->wanted)))
			return 1;
	}
	if (scan->position++ >= scan->first_new)
		imports_each(library, rebind_import, scan);
	return 0;
}

static void rebind(enum moment moment)
{
	const int saved = errno;
	struct scan scan;

	do {
		scan = (struct scan){.moment = moment};
		if (walk_libraries(survey_library, &scan))
			break;
		look_up(&scan);
		walk_libraries(rebind_library, &scan);
	} while (scan.stale);

	const struct gpuprof_recorder *attached = *scan.missed ? gpuprof_recorder_attach() : NULL;

	if (attached)
		attached->warn("OpenCL calls of %s may be missing: they went past the preload, as "
			       "those of a module opened with RTLD_DEEPBIND can",
			       scan.missed);
	errno = saved;
}

void rebind_new_libraries(void)
{
	rebind(started ? AT_LOOKUP : AT_START);
}

/* As a layer alone, this library changes nothing. */
__attribute__((constructor)) static void rebind_at_start(void)
{
	if (real_dlsym(RTLD_DEFAULT, "dlsym") == own_dlsym_address()) {
		walk_watch_forks();
		rebind(AT_START);
		start_pid = getpid();
	}
	started = true;
	dlerror();
}

/* A module may have worked from its constructor. In a forked child the list may be locked for good.
 */
__attribute__((destructor)) static void look_for_missed_calls(void)
{
	if (start_pid == getpid() && !entrance_is_layer())
		rebind(AT_EXIT);
}
