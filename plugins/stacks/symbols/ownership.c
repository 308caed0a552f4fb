/* Guesses from a file's path whether it belongs to an installed package. */
#include "host/text.h"
#include "symbols.h"

#include <fnmatch.h>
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

static bool matches(const char *path)
{
	for (size_t i = 0; i < LENGTH(installed); i++) {
		if (fnmatch(installed[i], path, 0) == 0)
			return true;
	}
	return false;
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

/* "<frozen runpy>" is no file. A package's command, such as torchrun, lies beside its Python. */
bool script_is_installed(const char *path)
{
	const char *slash = strrchr(path, '/');

	return *path == '<' || matches(path) ||
	       (slash && !text_ends_with(path, ".py") && exists(path, slash, "python3"));
}
