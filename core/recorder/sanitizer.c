/*
 * A program built with gcc's ASan exits under any preload, unless it has this option. gpuprof puts
 * it in ASAN_OPTIONS too, for a program that defines this function itself, but a script may replace
 * that.
 */
#include <gpuprof/plugin.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
GPUPROF_EXPORT const char *__asan_default_options(void);

__attribute__((no_sanitize("address", "thread", "undefined"))) const char *
__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
