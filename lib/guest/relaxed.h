/* Atomic reads and writes that order nothing, and so cost as much as plain ones. */
#ifndef GUEST_RELAXED_H
#define GUEST_RELAXED_H

#include <stdatomic.h>

#define GET(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define SET(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

#endif
