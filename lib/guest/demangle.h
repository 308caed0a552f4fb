/* Kernels' names. */
#ifndef GUEST_DEMANGLE_H
#define GUEST_DEMANGLE_H

void name_find_demangler(void);
/* To be freed. NULL if it is not a C++ name, or the C++ runtime is missing. */
char *name_demangle(const char *symbol);
/*
 * Drops the return type and parameters. A name that is still long loses its namespaces and
 * lambdas, and then its template arguments, deepest first.
 */
void name_shorten(char *name);

#endif
