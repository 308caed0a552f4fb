/*
 * A model of the i915 driver and its GPUs, preloaded below libdrm. ../i915_machine.py builds the
 * folder that I915_MODEL names: its /dev and /sys, and the files that script it. What the kernel
 * shares between processes is kept there too. It shares no code with the plugin.
 */
#ifndef MODEL_H
#define MODEL_H

#include "guest/macros.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define EXPORT __attribute__((visibility("default")))
#define PRINTF(text, first) __attribute__((format(printf, text, first)))

/* libc's function of that name. */
#define REAL(name) \
	({ \
		static __typeof__(&name) real; \
		if (!real) \
			real = (__typeof__(&name))dlsym(RTLD_NEXT, #name); \
		real; \
	})

/* Lines of key=value. A node's file holds those of its GPU. */
struct settings {
	char text[4096];
};

struct config {
	uint32_t mux_count;
	uint32_t flex[7];
	bool halved; /* its stream has turned off half the subslices */
};

/* What a context has by default: one slice, with all its subslices. */
#define ALL_SUBSLICES 0xff
#define EUS_IN_SUBSLICE 8

/* state.c */
const char *model_root(void);
char *model_path(char path[PATH_MAX], const char *format, ...) PRINTF(2, 3);
int64_t model_now(void);
bool settings_load(struct settings *settings, const char *path);
/* False unless `link` in /proc leads to a node. */
bool settings_of_link(struct settings *settings, const char *link);
const char *setting_text(const struct settings *settings, const char *key, char value[64]);
int64_t setting(const struct settings *settings, const char *key, int64_t fallback);
int64_t sysctl_value(const char *name);
bool model_is_admin(void);
bool model_capable(void);
/* A line for the tests to read. */
void journal(const char *format, ...) PRINTF(1, 2);

/* These return as a system call does: a result, or -errno. */
int drm_ioctl(const struct settings *gpu, unsigned long request, void *argument);
int perf_add_config(const struct settings *gpu, const void *argument);
int perf_remove_config(const struct settings *gpu, const uint64_t *id);
int perf_open(const struct settings *gpu, const void *argument);
bool config_find(const struct settings *gpu, uint64_t id, struct config *config, char uuid[37]);

void unit_start(const struct settings *gpu, int fd, const struct config *config, int exponent);
bool unit_owns(int fd);
ssize_t unit_read(void *buffer, size_t size);
void unit_stop(void);
uint64_t unit_engine_ticks(void);

int pmu_event_open(const void *attributes, pid_t pid, int cpu, int group, unsigned long flags);
bool pmu_owns(int fd);
ssize_t pmu_read(int fd, void *buffer, size_t size);
void pmu_forget(int fd);

/* Gives a node that was just opened an id of its own. */
void client_start(int fd);
/* A descriptor for the text, or -1 if the path is not a client's fdinfo. */
int client_fdinfo(const char *path);

#endif
