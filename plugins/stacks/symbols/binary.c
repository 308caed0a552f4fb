/* Opens ELF files with their separate debug files, and sorts their symbols for quick searches. */
#include "../locations.h"
#include "symbols.h"

#include <sys/stat.h>

#define LAUNCH_STUB "__device_stub_"

/* libdw would otherwise ask the servers named there, and hold the run up while it downloads. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			   const char *file, const char *link, GElf_Word checksum, char **found)
{
	char none = '\0';
	char *servers = getenv("DEBUGINFOD_URLS");
	char *first = servers ? servers : &none;
	const char saved = *first;

	*first = '\0';

	const int fd =
		dwfl_standard_find_debuginfo(module, data, name, base, file, link, checksum, found);

	*first = saved;
	return fd;
}

static bool has_build_id(Dwfl_Module *module, const char *wanted)
{
	const unsigned char *bytes = NULL;
	GElf_Addr address = 0;
	const size_t size = (size_t)MAX(dwfl_module_build_id(module, &bytes, &address), 0);
	char text[BUILD_ID_TEXT];

	build_id_text(bytes, size, text);
	return strcmp(text, wanted) == 0;
}

static Dwfl_Module *open_module(const char *path, const char *build_id, const char *debug_path)
{
	static char *places;
	static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file,
						 .debuginfo_path = &places};
	struct stat info;

	if (!places)
		places = xprintf(":.debug:/usr/lib/debug%s%s", debug_path ? ":" : "",
				 debug_path ? debug_path : "");
	if (*path != '/' || stat(path, &info) != 0 || !S_ISREG(info.st_mode))
		return NULL;

	Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_elf(session, path, path, -1, 0, true);

	if (module && dwfl_report_end(session, NULL, NULL) == 0 &&
	    (!*build_id || has_build_id(module, build_id)))
		return module;
	dwfl_end(session);
	return NULL;
}

/* Of aliases, the one with the fewest underscores before it comes last, and is found. */
static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	if (a->start != b->start || !a->symbol)
		return COMPARE(a->start, b->start);

	const int order = COMPARE(strspn(b->symbol, "_"), strspn(a->symbol, "_"));

	return order ? order : strcmp(b->symbol, a->symbol);
}

void extents_sort(extent_vec *extents)
{
	vec_sort(extents, compare_extents);
}

const struct extent *extents_find(const extent_vec *extents, uint64_t address)
{
	size_t low = 0;

	for (size_t high = extents->count; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (extents->at[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < extents->at[low - 1].end ? &extents->at[low - 1] : NULL;
}

/* nvcc names a kernel's launch stub after the kernel's own symbol. */
static void note_kernel(struct binary *binary, const char *symbol)
{
	char *stub = function_name(symbol);

	if (strncmp(stub, LAUNCH_STUB "_Z", strlen(LAUNCH_STUB "_Z")) == 0) {
		char *kernel = function_name(stub + strlen(LAUNCH_STUB));

		map_get(&binary->kernels, kernel, strlen(kernel), 0, NULL);
		free(kernel);
	}
	free(stub);
}

static void read_symbols(struct binary *binary)
{
	const int count = dwfl_module_getsymtab(binary->module);

	for (int i = 1; i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address = 0;
		const char *name = dwfl_module_getsym_info(binary->module, i, &symbol, &address,
							   NULL, NULL, NULL);

		if (!name || !symbol.st_size || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
			continue;
		*vec_add(&binary->symbols) =
			(struct extent){address, address + symbol.st_size, name};
		if (!binary->installed && strstr(name, LAUNCH_STUB))
			note_kernel(binary, name);
	}
	extents_sort(&binary->symbols);
}

struct binary *binary_get(const char *path, const char *build_id, const char *debug_path)
{
	static struct map binaries;
	char *key = xprintf("%s %s", build_id, path);
	bool added = false;
	struct binary *binary = map_get(&binaries, key, strlen(key), sizeof(*binary), &added);

	free(key);
	if (added) {
		binary->installed = binary_is_installed(path);
		binary->plumbing = binary_is_plumbing(path);
		binary->module = open_module(path, build_id, debug_path);
		if (binary->module)
			read_symbols(binary);
	}
	return binary;
}
