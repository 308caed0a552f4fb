/* What all parts of the i915 backend share. */
#ifndef I915_I915_H
#define I915_I915_H

#include "guest/clock.h"
#include "host/memory.h"

#include <gpuprof/recorder.h>
#include <sys/types.h>

#define BACKEND "i915"
#define NAME_SIZE 48

/* The cause and remedy of a failure. The caller decides whether it is an error or a note. */
struct fault {
	char text[1024];
};

/* Returns -error. */
#define FAULT(fault, error, ...) (fault_describe(fault, __VA_ARGS__), -(error))

/* Keeps errno. */
void fault_describe(struct fault *fault, const char *format, ...) GPUPROF_PRINTF(2, 3);

/* Reads a small file of sysfs or procfs. Returns the length of the text, or -errno. */
ssize_t read_text(char *text, size_t size, const char *path_format, ...) GPUPROF_PRINTF(3, 4);

/* Takes a decimal or 0x number off the front of `text`. A leading 0 does not mean octal. */
bool take_number(const char **text, uint64_t *number);

/* One counter on one track. */
struct series {
	uint32_t track, label;
	uint16_t flags;
};

static inline void series_write(const struct gpuprof_recorder *recorder,
				const struct series *series, int64_t start_ns, int64_t end_ns,
				double value)
{
	recorder->write(&(const struct gpuprof_entry){
		.size = sizeof(struct gpuprof_entry),
		.kind = GPUPROF_COUNTER,
		.flags = series->flags,
		.label = series->label,
		.track = series->track,
		.start_ns = start_ns,
		.duration_ns = end_ns - start_ns,
		.value = value,
	});
}

/* The label of the counter `stem` + `suffix`, with the kernel's dashes as underscores. */
uint32_t counter_label(const struct gpuprof_recorder *recorder, const char *stem,
		       const char *suffix, const char *unit);

#endif
