/* Makes the names of C++ kernels readable. */
#ifndef GUEST_DEMANGLE_H
#define GUEST_DEMANGLE_H

/* Opens the C++ runtime. Call it first, on a thread that may wait for the dynamic linker. */
void demangle_start(void);
/* To be freed. NULL if it is not a C++ name, or the C++ runtime is missing. */
char *demangle_symbol(const char *symbol);
/*
 * Drops the return type and parameters. A name that is still long loses its namespaces and
 * lambdas, and then its template arguments, deepest first.
 */
void demangle_shorten(char *name);

#endif
