/* The finding low-occupancy: a kernel of the user's keeps too few threads on the card to fill it.
 */
#include "findings.h"
#include "gain.h"
#include "host/units.h"
#include "names.h"

#include <math.h>
#include <stdio.h>

#define LEAST_SHARE 0.10
#define SHORTEST_NS 20000
/* Shares of the threads that the card can hold. Counters that show it waiting allow a higher one.
 */
#define LOW_FILL 0.2
#define LOW_FILL_IF_WAITING 0.34
/* Speed grows about in step with the threads up to here. */
#define ENOUGH_FILL 0.4
#define REACHABLE_SHARE_OF_PEAK 0.85
/* A kernel that has both of these keeps tiles in them, and hides latency without many warps. */
#define TILED_REGISTERS 96
#define TILED_SHARED_BYTES 8192

enum suspicion {
	NONE,
	SMALL_GRID, /* its occupancy is low by design, but it can still leave units empty */
	ANY,
};

typedef VEC(uint8_t) suspicion_vec; /* by kernel id */

static double wave_of(const struct kernel *kernel)
{
	return (double)kernel->occupancy.blocks * kernel->occupancy.units;
}

static double fill_of(const struct kernel *kernel, double blocks)
{
	const struct occupancy *occupancy = &kernel->occupancy;

	return MIN(blocks, wave_of(kernel)) * kernel->key.needs.threads /
	       ((double)occupancy->units * occupancy->unit_threads);
}

static enum suspicion suspicion_of(const struct kernel *kernel)
{
	const struct block_needs *needs = &kernel->key.needs;

	if (!kernel->occupancy.blocks || kernel->total_ns < SHORTEST_NS * (int64_t)kernel->count ||
	    kernel->shared_ns > kernel->total_ns / 2 || names_is_library(kernel->symbol))
		return NONE;
	if (kernel->load.bound)
		return kernel->load.bound == BOUND_LATENCY ? ANY : NONE;
	if (names_is_tiled(kernel->symbol) ||
	    (needs->registers >= TILED_REGISTERS && needs->shared_bytes >= TILED_SHARED_BYTES))
		return SMALL_GRID;
	return ANY;
}

static double speedup_of(const void *suspicions, const struct kernel *kernel, double blocks)
{
	const enum suspicion suspicion = ((const suspicion_vec *)suspicions)->at[kernel->id];
	const double units = kernel->occupancy.units;

	if (suspicion == NONE || blocks < 1)
		return 1;
	if (suspicion == SMALL_GRID)
		return blocks <= units / 2 ? units / blocks : 1;

	const double fill = fill_of(kernel, blocks);

	if (fill > (kernel->load.bound ? LOW_FILL_IF_WAITING : LOW_FILL))
		return 1;
	if (kernel->load.bound && kernel->load.share > 0)
		return MIN(ENOUGH_FILL / fill, REACHABLE_SHARE_OF_PEAK / kernel->load.share);
	return ENOUGH_FILL / fill;
}

/* Both are for the caller to free. */
struct wording {
	char *cause, *advice;
};

static struct wording word(const struct kernel *kernel, double blocks)
{
	const struct occupancy *occupancy = &kernel->occupancy;
	const struct block_needs *needs = &kernel->key.needs;
	const uint32_t enough = (uint32_t)ceil(occupancy->unit_threads / 2.0 / needs->threads);

	if (blocks < wave_of(kernel))
		return (struct wording){
			xprintf("it has %s block%s of %u thread%s for %u multiprocessors",
				figure_count((uint64_t)blocks).text, blocks == 1 ? "" : "s",
				needs->threads, needs->threads == 1 ? "" : "s", occupancy->units),
			xprintf("Split the work among more threads: the card holds %s at once.",
				figure_count((uint64_t)occupancy->units * occupancy->unit_threads)
					.text)};
	if (occupancy->limit == LIMIT_REGISTERS)
		return (struct wording){
			xprintf("with %u registers a thread, a multiprocessor has room for %u of "
				"its "
				"blocks",
				needs->registers, occupancy->blocks),
			xstrdup("Keep fewer values in each thread, or cap its registers with "
				"__launch_bounds__ or -maxrregcount.")};
	if (occupancy->limit == LIMIT_SHARED)
		return (struct wording){
			xprintf("with %s of shared memory a block, a multiprocessor has room for "
				"%u of "
				"them",
				figure_bytes(needs->shared_bytes).text, occupancy->blocks),
			xprintf("Use less shared memory%s, so that %u blocks fit, or give each "
				"block more "
				"threads.",
				needs->carveout < 100 ? " or a larger carveout" : "", enough)};
	return (struct wording){xprintf("its blocks have only %u thread%s", needs->threads,
					needs->threads == 1 ? "" : "s"),
				xstrdup("Use blocks of 128 or 256 threads.")};
}

static void report(const struct gpuprof_analysis *analysis, struct gain *gain)
{
	const struct kernel *kernel = gain->worst;
	const struct wording wording = word(kernel, gain->blocks);
	char counted[96] = "";

	if (kernel->load.bound)
		snprintf(counted, sizeof(counted),
			 " No part of the card passes %.0f%% of its peak.",
			 ceil(100 * kernel->load.share));

	char *text =
		xprintf("%s takes %.0f%% of the kernel time with %.2g%% of the threads that the "
			"card can hold: %s.%s",
			figure_name(kernel->key.label->name).text,
			100.0 * (double)gain->total_ns / (double)gain->kernel_ns,
			100 * fill_of(kernel, gain->blocks), wording.cause, counted);

	gain->finding.id = "low-occupancy";
	gain->finding.text = text;
	gain->finding.advice = wording.advice;
	analysis->add_finding(analysis, &gain->finding);
	free(text);
	free(wording.cause);
	free(wording.advice);
}

void low_occupancy_find(struct kernels *kernels, const struct gpuprof_analysis *analysis)
{
	suspicion_vec suspicions = {0};
	struct gain gain = {0};
	bool any = false;

	vec_each (kernel, &kernels->all.values)
		any |= (*vec_add(&suspicions) = (uint8_t)suspicion_of(*kernel)) != NONE;
	if (any)
		gain = gain_measure(kernels, analysis, speedup_of, &suspicions, true);
	if (gain.worst && gain.share >= LEAST_SHARE && gain.finding.cost_ns >= LEAST_COST_NS)
		report(analysis, &gain);
	vec_free(&suspicions);
}
