/* What the preload, the layer and dlsym share about the program's loader. */
#ifndef PROBE_ENTRANCE_H
#define PROBE_ENTRANCE_H

#include "probe.h"

#pragma GCC visibility push(hidden)

/* entrance.c */
void *entrance_export(enum call_number call);
/* What dlsym should answer for a call that it found at `address`, in a loader. */
void *entrance_redirect(enum call_number call, void *address);
bool entrance_is_layer(void);

/* rebind.c: sends the calls of newly loaded libraries to the exports. */
void rebind_new_libraries(void);

/* dlsym.c */
/* The C library's dlsym, which this library's own stands in front of. */
void *real_dlsym(void *handle, const char *name);
void *libc_dlsym_address(void);
void *own_dlsym_address(void);

/* loader.c */
/* As real_dlsym, but NULL for a variable. */
void *find_function(void *handle, const char *name);
bool has_loader_name(const char *path);
/* A handle, never closed, to the library that holds `address`; NULL for the executable. */
void *pin_library(const void *address);
bool is_in_loader(const void *address);
bool is_in_executable(const void *address);
bool in_same_library(const void *a, const void *b);
/*
 * Fills `table` with what the program would call without us: from the global scope, or else from
 * the library at `hint` or one that it depends on. Returns whether it is the global scope.
 */
bool find_loader(const void *hint, cl_icd_dispatch *table);
/* The function in the loader that the library at `caller` is or depends on, or NULL. */
void *find_own_loader(const void *caller, enum call_number call);

#pragma GCC visibility pop

/* A quick test, which `close` and `clock_gettime` fail. */
#define is_call_name(name) \
	((name)[0] == 'c' && (name)[1] == 'l' && (name)[2] >= 'A' && (name)[2] <= 'Z')

#endif
