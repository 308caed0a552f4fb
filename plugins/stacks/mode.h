/* What [core] stacks asks for. */
#ifndef STACKS_MODE_H
#define STACKS_MODE_H

#include <gpuprof/recorder.h>
#include <string.h>

#define BACKEND "stacks"
#define UNWINDER "libunwind.so.8"

struct mode {
	bool python, native;
	bool interpreter; /* also the native frames from the interpreter outwards */
};

static inline struct mode mode_of(const struct gpuprof_recorder *recorder)
{
	const char *setting = recorder->option("core", "stacks");
	const char *word = setting ? setting : "auto";

	return (struct mode){strcmp(word, "native") != 0, strcmp(word, "python") != 0,
			     strcmp(word, "all") == 0};
}

#endif
