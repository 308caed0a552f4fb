/* `gpuprof i915 VERB`. */
#ifndef I915_SUBCOMMANDS_H
#define I915_SUBCOMMANDS_H

#include "../i915.h"
#include "guest/macros.h"

#define USAGE(fault, ...) (fault_describe(fault, __VA_ARGS__), EXIT_USAGE)

/* These get the verb in argv[0], and return an exit status or -errno. A `fault` is printed. */
int command_decode(const struct gpuprof_host *host, int argc, char **argv, struct fault *fault);
int command_perfmon_set(const struct gpuprof_host *host, int argc, char **argv,
			struct fault *fault);
int command_selftest(const struct gpuprof_host *host, int argc, char **argv, struct fault *fault);

bool is_duration_flag(const char *word);
/* Takes the flag at argv[*at] and its time, which may be the next word. Returns an exit status. */
int take_duration(char **argv, int *at, int64_t *ns, struct fault *fault);

#endif
