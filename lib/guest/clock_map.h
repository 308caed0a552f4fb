/*
 * Maps a device's clock to the host's, from the program's own commands. No extra command is run,
 * and the runtime need not be able to read both clocks at once, which PoCL cannot.
 *
 * A command is queued during its call and has ended by the time it is seen to. That bounds the
 * offset between the clocks. The offset in use moves as little as keeps it inside each command's
 * bounds, and so follows drift to within the length of an enqueue call.
 */
#ifndef GUEST_CLOCK_MAP_H
#define GUEST_CLOCK_MAP_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct clock_map {
	_Atomic bool known;
	_Atomic int64_t offset; /* host minus device */
};

/* `likely` are offsets that a runtime using one of the host's own clocks would have. */
static inline void clock_map_start(struct clock_map *map, int64_t least, int64_t most,
				   const int64_t *likely, size_t count)
{
	int64_t offset = least;

	for (size_t i = 0; i < count; i++) {
		if (likely[i] >= least && likely[i] <= most)
			offset = likely[i];
	}
	map->offset = offset;
	map->known = true;
}

/* If the bounds cross, `least` wins: a command never comes before its call. */
static inline int64_t clock_map_nearest(const struct clock_map *map, int64_t least, int64_t most)
{
	const int64_t current = atomic_load_explicit(&map->offset, memory_order_relaxed);
	const int64_t offset = current < most ? current : most;

	return offset < least ? least : offset;
}

/* The same, and later commands start from it. */
static inline int64_t clock_map_fit(struct clock_map *map, int64_t least, int64_t most)
{
	const int64_t offset = clock_map_nearest(map, least, most);

	if (offset != map->offset)
		atomic_store_explicit(&map->offset, offset, memory_order_relaxed);
	return offset;
}

#endif
