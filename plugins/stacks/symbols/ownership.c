/* Guesses from a file's path whether it belongs to an installed package. */
#include "../locations.h"
#include "host/text.h"
#include "symbols.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

static const char *const installed[] = {
	/* The system's: */
	"/lib/*", "/lib64/*", "/bin/*", "/usr/bin/*", "/usr/lib*", "/usr/include/*", "/usr/share/*",
	"/usr/local/lib*", "/usr/local/include/*", "/nix/store/*", "/gnu/store/*", "/snap/*",
	/* Toolkits and compilers: */
	"/usr/local/cuda*", "/usr/local/nvidia/*", "/opt/cuda*", "/opt/nvidia/*", "/opt/rocm*",
	"/opt/intel/*", "*/targets/*-linux/*", "*/include/c++/*", "*/lib/gcc/*", "*/lib/clang/*",
	"*/opt/spack/*", "*/.cargo/registry/*", "/rustc/*",
	/* Python's: */
	"*/site-packages/*", "*/dist-packages/*", "*/lib/python3*/*", "*/lib64/python3*/*",
	"*/libpython3*", "*/bin/python*",
	/* What just-in-time compilers write: */
	"*/.cache/*", "*/.triton/*", "*/torchinductor_*/*"};

static const char *const runtimes[] = {
	"*/libc.so.*",	    "*/libm.so.*",	   "*/libpthread.so.*",
	"*/lib[cm]-2.*.so", "*/libpthread-2.*.so", "*/ld-linux*",
	"*/libgcc_s.so.*",  "*/libstdc++.so.*",	   "*/libc++.so.*"};

static bool matches(const char *path)
{
	return matches_any(path, installed, LENGTH(installed));
}

bool binary_is_plumbing(const char *path)
{
	return is_gpuprofs_module(path) || matches_any(path, runtimes, LENGTH(runtimes));
}

static bool exists(const char *path, const char *slash, const char *name)
{
	char *beside = xprintf("%.*s/%s", (int)(slash - path), path, name);
	const bool found = access(beside, F_OK) == 0;

	free(beside);
	return found;
}

/* A conda environment can have any path. */
static bool is_in_environment(const char *path)
{
	static const char *const folders[] = {"/lib/", "/bin/", "/include/"};

	for (size_t i = 0; i < LENGTH(folders); i++) {
		for (const char *at = path; (at = strstr(at, folders[i])); at++) {
			if (exists(path, at, "conda-meta"))
				return true;
		}
	}
	return false;
}

bool source_is_installed(const char *path)
{
	return matches(path) || is_in_environment(path);
}

bool binary_is_installed(const char *path)
{
	return *path != '/' || source_is_installed(path);
}

/*
 * Libraries generate code with names such as "<frozen runpy>". "<string>" is that of `python -c`
 * too, but also of a class's generated methods, of TorchInductor's launchers, and of the one line
 * that starts a spawned worker.
 */
static bool is_typed_in(const struct gpuprof_location *location)
{
	if (strcmp(location->file, "<string>") == 0)
		return location->line > 1 && location->function &&
		       !strstr(location->function, "__") &&
		       strcmp(location->function, "launcher") != 0;
	return strcmp(location->file, "<stdin>") == 0 ||
	       fnmatch("<*python-input-*>", location->file, 0) == 0;
}

/* A package's command, such as torchrun, lies beside its Python, or where pip puts it otherwise. */
static bool is_command(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && !text_ends_with(path, ".py") &&
	       (exists(path, slash, "python3") || fnmatch("/usr/local/bin/*", path, 0) == 0 ||
		fnmatch("*/.local/bin/*", path, 0) == 0);
}

/* As PyG writes them. No module of the user's could be imported by a name with dots in it. */
static bool is_generated(const char *path)
{
	return strstr(path, "/tmp/") && fnmatch("*.*.*_*.py", basename(path), 0) == 0;
}

bool script_is_installed(const struct gpuprof_location *location)
{
	const char *path = location->file;

	return *path == '<' ? !is_typed_in(location)
			    : matches(path) || is_command(path) || is_generated(path);
}
