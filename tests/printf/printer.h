/* What the scenarios of the printer share. */
#ifndef TESTS_PRINTER_H
#define TESTS_PRINTER_H

#include "../programs/rig.h"

/* Writes at once, so that the order on stdout is the order of events. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
cl_program program_of(const struct rig *rig, const char *source);
/* Builds it in rig->program, and returns its kernel `k`. */
cl_kernel kernel_of(struct rig *rig, const char *source, const char *options);

/* The scenarios. Each takes the arguments after its name. */
void show_objects(struct rig *rig, char **arguments);
void show_link(struct rig *rig, char **arguments);
void show_waits(struct rig *rig, char **arguments);
void show_threads(struct rig *rig, char **arguments);

#endif
