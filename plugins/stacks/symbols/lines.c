/*
 * Finds an address's line and inlined calls in DWARF. libdw's own searches are linear, and need
 * an index that clang leaves out, so units and functions are sorted here.
 */
#include "symbols.h"

#include <dwarf.h>

#define DEEPEST_SCOPE 256

typedef VEC(Dwarf_Die) entry_vec;

static int add_extents(Dwarf_Die *entry, void *context)
{
	extent_vec *extents = context;
	Dwarf_Addr base = 0, start = 0, end = 0;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;) {
		/* The linker gives code that it has dropped an address of 0 or 1. */
		if (start > 1 && start < end)
			*vec_add(extents) = (struct extent){start, end, NULL, *entry};
	}
	return DWARF_CB_OK;
}

static const struct extent *unit_at(struct binary *binary, Dwarf *dwarf, uint64_t address)
{
	if (!binary->units.at) {
		Dwarf_Die entry;

		vec_reserve(&binary->units, 1);
		for (Dwarf_CU *unit = NULL;
		     dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;)
			add_extents(&entry, &binary->units);
		extents_sort(&binary->units);
	}
	return extents_find(&binary->units, address);
}

static const struct extent *function_at(struct binary *binary, Dwarf_Die *unit, uint64_t address)
{
	bool added = false;
	extent_vec *functions = map_get(&binary->functions, &unit->addr, sizeof(unit->addr),
					sizeof(*functions), &added);

	if (added) {
		dwarf_getfuncs(unit, add_extents, functions, 0);
		extents_sort(functions);
	}
	return extents_find(functions, address);
}

/* Outermost first. */
static void add_inlined(Dwarf_Die scope, uint64_t address, entry_vec *calls)
{
	Dwarf_Die child;

	for (size_t depth = 0; depth < DEEPEST_SCOPE && dwarf_child(&scope, &child) == 0; depth++) {
		while (dwarf_haspc(&child, address) <= 0) {
			if (dwarf_siblingof(&child, &child) != 0)
				return;
		}
		if (dwarf_tag(&child) == DW_TAG_inlined_subroutine)
			*vec_add(calls) = child;
		scope = child;
	}
}

static const char *text_of(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static uint64_t number_of(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;

	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : 0;
}

static char *name_of(Dwarf_Die *entry)
{
	const char *name = text_of(entry, DW_AT_linkage_name);

	name = name ? name : text_of(entry, DW_AT_MIPS_linkage_name);
	name = name ? name : text_of(entry, DW_AT_name);
	return name ? function_name(name) : NULL;
}

static char *path_of(Dwarf_Die *unit, const char *file)
{
	const char *directory = text_of(unit, DW_AT_comp_dir);

	if (!file)
		return NULL;

	char *path = *file != '/' && directory && *directory == '/'
			     ? xprintf("%s/%s", directory, file)
			     : xstrdup(file);
	char *plain = *path == '/' && strstr(path, "/.") ? realpath(path, NULL) : NULL;

	if (plain)
		free(path);
	return plain ? plain : path;
}

static struct frame innermost(Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int line = 0;

	if (!row || dwarf_lineno(row, &line) != 0)
		return (struct frame){0};
	return (struct frame){NULL, path_of(unit, dwarf_linesrc(row, NULL, NULL)), (uint32_t)line};
}

static struct frame caller_of(Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Files *files = NULL;

	if (dwarf_getsrcfiles(unit, &files, NULL) != 0)
		return (struct frame){0};

	const char *file = dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL);

	return (struct frame){NULL, path_of(unit, file),
			      (uint32_t)number_of(call, DW_AT_call_line)};
}

/* With -gsplit-dwarf a unit has only its lines, and its functions are in a .dwo file. */
static Dwarf_Die entries_of(Dwarf_Die unit)
{
	Dwarf_Die split = {0};
	uint8_t type = 0;

	dwarf_cu_info(unit.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
	return type == DW_UT_skeleton && split.addr ? split : unit;
}

/* Returns the outermost frame, with the name that DWARF has for its function. */
static struct frame follow(struct binary *binary, Dwarf_Die unit, uint64_t address,
			   frame_vec *frames)
{
	Dwarf_Die entries = entries_of(unit);
	const struct extent *function = function_at(binary, &entries, address);
	struct frame frame = innermost(&unit, address);
	entry_vec calls = {0};

	if (!function)
		return frame;

	Dwarf_Die outermost = function->entry;

	add_inlined(outermost, address, &calls);
	for (size_t i = calls.count; i-- > 0;) {
		frame.function = name_of(&calls.at[i]);
		*vec_add(frames) = frame;
		frame = caller_of(&unit, &calls.at[i]);
	}
	vec_free(&calls);
	frame.function = name_of(&outermost);
	return frame;
}

void lines_look_up(struct binary *binary, uint64_t address, frame_vec *frames)
{
	Dwarf_Addr bias = 0;
	/* The C library's lines explain nothing, and take long to unpack. */
	Dwarf *dwarf = binary->module && !binary->plumbing
			       ? dwfl_module_getdwarf(binary->module, &bias)
			       : NULL;
	const struct extent *unit = dwarf ? unit_at(binary, dwarf, address - bias) : NULL;
	const struct extent *symbol = extents_find(&binary->symbols, address);
	struct frame frame = {0};

	if (unit)
		frame = follow(binary, unit->entry, address - bias, frames);
	/* For a static C++ function, only the symbol has the namespace. */
	if (symbol) {
		free(frame.function);
		frame.function = function_name(symbol->symbol);
	}
	*vec_add(frames) = frame;
}
