/*
 * What every plugin has: a descriptor, its options, and the host that it talks to.
 *
 * A struct that starts with `size` grows only at its end, and a zero member means "the default".
 * It ends in a pointer or a 64-bit member, so that no padding can be taken for a new one.
 * The core refuses a plugin of another major version, or one that sets a member it does not know.
 * Test a member that the core passes in with GPUPROF_HAS before using one newer than ABI 1.0.
 */
#ifndef GPUPROF_PLUGIN_H
#define GPUPROF_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GPUPROF_ABI_MAJOR 1
#define GPUPROF_ABI_MINOR 2

#define GPUPROF_EXPORT __attribute__((visibility("default")))
#define GPUPROF_PRINTF(text, first) __attribute__((format(printf, text, first)))
#define GPUPROF_HAS(object, member) ((object)->size > offsetof(__typeof__(*(object)), member))

enum gpuprof_option_type {
	GPUPROF_OPTION_TEXT = 0,
	GPUPROF_OPTION_BOOL = 1, /* yes, true, on, 1 or their opposites; the number is 1 or 0 */
	GPUPROF_OPTION_NUMBER = 2, /* a whole number from 0, decimal or 0x */
	GPUPROF_OPTION_TIME = 3, /* with ns, us, ms, s, m or h; the number is in ns */
	GPUPROF_OPTION_SIZE = 4, /* with K, M or G (powers of 1024); the number is in bytes */
	GPUPROF_OPTION_CHOICE = 5, /* one of `choices`; the number is its index */
	GPUPROF_OPTION_PATHS = 6, /* joined by ':'; relative to the INI file that names them */
	GPUPROF_OPTION_TABLE = 7, /* the name of a result table; `--table` sets it too */
	GPUPROF_OPTION_FILE = 8, /* one path, relative to the current folder; ~/ is the home */
};

/* One key of the plugin's INI section. Checking and `gpuprof list options` both use it. */
struct gpuprof_option {
	const char *name; /* lower case */
	uint32_t type; /* enum gpuprof_option_type */
	const char *fallback; /* the default, as a user would write it; NULL for unset */
	const char *help;
	const char *const *choices; /* ends with NULL */
};

/* The core, as one plugin sees it. It and its strings live as long as the plugin. */
struct gpuprof_host {
	uint32_t size;
	uint16_t abi_major, abi_minor;
	const char *folder; /* where the plugin was loaded from */

	/* The checked value of one of the plugin's options; NULL or 0 if it is unset. */
	const char *(*text)(const struct gpuprof_host *host, const char *option);
	int64_t (*number)(const struct gpuprof_host *host, const char *option);
	/* "FILE:LINE" or the flag that set the option, for a message about its value. */
	const char *(*origin)(const struct gpuprof_host *host, const char *option);

	/* Gives the cause and remedy of the failure being returned. Returns -error. */
	int (*fail)(const struct gpuprof_host *host, int error, const char *format, ...)
		GPUPROF_PRINTF(3, 4);
	void (*warn)(const struct gpuprof_host *host, const char *format, ...) GPUPROF_PRINTF(2, 3);
};

struct gpuprof_analyser;
struct gpuprof_backend;
struct gpuprof_importer;
struct gpuprof_sink;

struct gpuprof_plugin {
	uint32_t size;
	uint16_t abi_major, abi_minor;
	const char *name; /* [a-z0-9_-]; also its INI section */
	const char *summary; /* one line */
	const struct gpuprof_option *options;
	uint32_t option_count;
	uint32_t option_size;
	const struct gpuprof_backend *backend; /* at least one of these four */
	const struct gpuprof_sink *sink;
	const struct gpuprof_analyser *analyser; /* since ABI 1.2 */
	const struct gpuprof_importer *importer; /* since ABI 1.2 */
};

#define GPUPROF_PLUGIN_HEAD \
	.size = sizeof(struct gpuprof_plugin), .abi_major = GPUPROF_ABI_MAJOR, \
	.abi_minor = GPUPROF_ABI_MINOR
#define GPUPROF_OPTIONS(array) \
	.options = (array), .option_count = sizeof(array) / sizeof((array)[0]), \
	.option_size = sizeof((array)[0])

/* The one symbol that a plugin defines. */
GPUPROF_EXPORT extern const struct gpuprof_plugin gpuprof_plugin_entry;

#ifdef __cplusplus
}
#endif

#endif
