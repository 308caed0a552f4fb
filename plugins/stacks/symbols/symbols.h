/* Shared by the files that turn a recorded location into functions, files and lines. */
#ifndef STACKS_SYMBOLS_SYMBOLS_H
#define STACKS_SYMBOLS_SYMBOLS_H

#include "host/map.h"

#include <elfutils/libdwfl.h>
#include <gpuprof/backend.h>

/* Addresses, and the symbol or the DWARF entry that they belong to. */
struct extent {
	uint64_t start, end;
	const char *symbol;
	Dwarf_Die entry;
};

typedef VEC(struct extent) extent_vec;

/* An ELF file. Without `module` it could not be read, or is not the one that the program ran. */
struct binary {
	Dwfl_Module *module;
	extent_vec symbols, units;
	struct map functions; /* an extent_vec for each unit that has been looked into */
	struct map kernels; /* the names of the host functions that nvcc wraps launches in */
	bool installed;
	bool plumbing; /* its callers say more than its own frames */
};

struct frame {
	char *function, *file; /* NULL if not known */
	uint32_t line;
};

typedef VEC(struct frame) frame_vec;

/* resolve.c. The backend's callback. */
void resolve_location(const struct gpuprof_host *host, const struct gpuprof_location *recorded,
		      gpuprof_location_fn each, void *context);

/* binary.c. Each is opened once, and stays open. */
struct binary *binary_get(const char *path, const char *build_id, const char *debug_path);
void extents_sort(extent_vec *extents);
const struct extent *extents_find(const extent_vec *extents, uint64_t address);

/* lines.c. Adds a frame for each inlined call, innermost first, and one for their function. */
void lines_look_up(struct binary *binary, uint64_t address, frame_vec *frames);

/* names.c. Demangled, without a return type and parameters. The caller frees it. */
char *function_name(const char *symbol);
/* The patterns are fnmatch's. */
bool matches_any(const char *text, const char *const *patterns, size_t count);

/* ownership.c. Is it gpuprof's, or the language's runtime? */
bool binary_is_plumbing(const char *path);
/* Each guesses whether the file came with a package, and is not the user's own. */
bool binary_is_installed(const char *path);
bool source_is_installed(const char *path);
bool script_is_installed(const struct gpuprof_location *location);

#endif
