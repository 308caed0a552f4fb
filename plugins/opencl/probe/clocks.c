/* Bounds the offset of a device's clocks by each of its commands. */
#include "clocks.h"

#include "probe.h"

/* A runtime's errors in relating two clocks stay under this and 1%, and a suspend does not. */
#define SLACK_NS (100 * NS_PER_MS)

static void start_map(struct clock_map *map, int64_t least, int64_t most)
{
	const int64_t likely[] = {0, clock_ns() - clock_read(CLOCK_MONOTONIC_RAW)};

	clock_map_start(map, least, most, likely, LENGTH(likely));
}

/*
 * AMD's runtime takes QUEUED and SUBMIT from CLOCK_MONOTONIC, and START and END from
 * CLOCK_BOOTTIME, which is ahead by the time that the machine has been suspended. Each pair then
 * gets an offset of its own.
 */
static int64_t join_clocks(const struct pending *command, struct times *times, int64_t *now_ns)
{
	struct device *device = command->device;
	const int64_t first =
		clock_map_fit(&device->clock, clocks_gap(command->called_ns, times->queued),
			      clocks_gap(command->returned_ns, times->queued));
	const int64_t boot_ns = clock_read(CLOCK_BOOTTIME);

	*now_ns = clock_ns();

	const int64_t least = clocks_gap((int64_t)(times->queued + (uint64_t)first), times->start);
	const int64_t most = clocks_gap(*now_ns, times->end), likely = *now_ns - boot_ns;

	if (!device->second_clock.known || (likely >= least && likely <= most))
		clock_map_start(&device->second_clock, least, most, &likely, 1);

	const int64_t second = clock_map_fit(&device->second_clock, least, most);

	times->queued += (uint64_t)first - (uint64_t)second;
	times->submit += (uint64_t)first - (uint64_t)second;
	return second;
}

/* On one clock, a command cannot take longer from queued to started than the host has waited. */
static bool outlasts_its_wait(const struct pending *command, const struct times *times,
			      int64_t now_ns)
{
	const int64_t waited_ns = now_ns - command->called_ns;

	return (int64_t)(times->start - times->queued) > waited_ns + waited_ns / 100 + SLACK_NS;
}

int64_t clocks_fit(const struct pending *command, struct times *times, bool queued_known,
		   int64_t *now_ns)
{
	struct device *device = command->device;
	struct clock_map *map = &device->clock;
	const int64_t least =
		clocks_gap(command->called_ns, queued_known ? times->queued : times->start);

	if (!map->known || clocks_gap(*now_ns, times->end) < map->offset ||
	    clocks_gap(*now_ns, times->end) < least)
		*now_ns = clock_ns();

	int64_t most = clocks_gap(*now_ns, times->end);

	if (queued_known && most < least && outlasts_its_wait(command, times, *now_ns))
		device->two_clocks = true;

	const bool two = queued_known && device->two_clocks;

	if (two || (queued_known && clocks_gap(command->returned_ns, times->queued) < most))
		most = clocks_gap(command->returned_ns, times->queued);
	if (!map->known)
		start_map(map, least, most);
	if (two)
		return join_clocks(command, times, now_ns);
	/* NVIDIA gives a command that has nothing to do rough times, which must not move others. */
	return queued_known ? clock_map_fit(map, least, most) : clock_map_nearest(map, least, most);
}
