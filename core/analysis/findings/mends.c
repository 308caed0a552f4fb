/* Changes the times of calls and commands as a remedy would. docs/findings.md states each. */
#include "analysis/findings/mends.h"

#include "analysis/findings/evidence.h"

/* Pinned memory is taken to be this much faster, if the steps have no such copy to go by. */
#define PINNED_SPEED_UP 4
/* The same for a large copy's rate. */
#define USUAL_BYTES_PER_NS 10
#define QUICK_CALL_NS INT64_C(10000)

static void drop_call(struct timing *timing)
{
	timing->own_ns = 0;
	timing->waits = false;
}

void mend_input(const struct node *node, struct timing *timing, const void *graph)
{
	if (node->work == HOST_INPUT) {
		timing->gap_ns = 0;
		timing->paced = false;
	}
}

/* A wait costs its call even when it finds nothing to wait for. A full queue still blocks. */
void mend_waits(const struct node *node, struct timing *timing, const void *graph)
{
	if (node->role == IS_WAIT)
		drop_call(timing);
	else if (!node->command || node->command->role != IS_KERNEL)
		timing->waits = false;
}

static bool is_small_transfer(const struct node *command)
{
	return node_is_transfer(command) && command->bytes < SMALL_TRANSFER_BYTES;
}

/* A copy and the wait that follows it are often one call of the program's. */
static const struct node *copy_behind(const struct node *call)
{
	if (call->role == IS_WAIT && call->before && call->timing.gap_ns < 5 * QUICK_CALL_NS)
		call = call->before;
	return node_is_transfer(call->command) ? call->command : NULL;
}

bool is_hidden_wait(const struct node *call)
{
	return call->timing.waits &&
	       (is_small_transfer(copy_behind(call)) || (call->role == IS_CALL && !call->command));
}

void mend_hidden_waits(const struct node *node, struct timing *timing, const void *graph)
{
	timing->waits &= !is_hidden_wait(node);
}

/* As a graph would: the commands stay as they are, and so do the waits. */
void mend_launches(const struct node *node, struct timing *timing, const void *graph)
{
	if (node_is_command(node)) {
		timing->lag_ns = MIN(timing->lag_ns, QUICK_CALL_NS);
		return;
	}
	timing->gap_ns = node->work == HOST_OWN ? 0 : timing->gap_ns;
	timing->own_ns = 0;
}

static bool is_tiny(const struct node *command)
{
	return command && command->role == IS_KERNEL && !command->in_graph &&
	       command->end_ns - command->start_ns < TINY_KERNEL_NS;
}

/* Fused kernels save their calls, and some of the host's work of preparing them. */
void mend_tiny_kernels(const struct node *node, struct timing *timing, const void *graph)
{
	if (is_tiny(node)) {
		timing->gap_ns = MIN(timing->gap_ns, 0);
		timing->lag_ns = 0;
	} else if (is_tiny(node->command)) {
		timing->gap_ns -= node->work == HOST_OWN ? MIN(timing->gap_ns, timing->own_ns) : 0;
		drop_call(timing);
	}
}

/* All but the first of those in a row go, with their calls and the host's work between them. */
static bool is_packed_away(const struct node *command)
{
	return is_small_transfer(command) && command->before &&
	       command->before->role == command->role;
}

static int64_t packed_ns(const struct node *copy, const struct graph *graph)
{
	const double rate =
		graph->pinned_bytes_per_ns > 0 ? graph->pinned_bytes_per_ns : USUAL_BYTES_PER_NS;

	return MIN((int64_t)((double)copy->bytes / rate), copy->timing.own_ns);
}

void mend_small_transfers(const struct node *node, struct timing *timing, const void *graph)
{
	const struct node *copy = node_is_command(node) ? node : copy_behind(node);

	if (is_packed_away(copy))
		*timing = (struct timing){.own_ns = copy == node ? packed_ns(copy, graph) : 0};
	else if (is_small_transfer(copy) && copy != node)
		drop_call(timing);
}

static bool is_large_copy(const struct node *command)
{
	return node_is_transfer(command) && command->bytes >= SMALL_TRANSFER_BYTES;
}

void mend_pageable_copies(const struct node *node, struct timing *timing, const void *graph)
{
	const double rate = ((const struct graph *)graph)->pinned_bytes_per_ns;

	if (is_large_copy(node) && node->pageable) {
		timing->own_ns =
			rate > 0 ? MIN(timing->own_ns, (int64_t)((double)node->bytes / rate))
				 : timing->own_ns / PINNED_SPEED_UP;
		timing->lag_ns = MIN(timing->lag_ns, QUICK_CALL_NS);
	} else if (is_large_copy(node->command) && node->command->pageable) {
		timing->own_ns = MIN(timing->own_ns, QUICK_CALL_NS);
		timing->waits &= node->command->role == IS_D2H;
	}
}

/* Whichever of the two is shorter hides behind the other. */
void mend_no_overlap(const struct node *node, struct timing *timing, const void *graph)
{
	const struct graph *whole = graph;
	const double hidden = MIN((double)whole->kernel_ns / (double)MAX(whole->transfer_ns, 1), 1);

	if (is_large_copy(node))
		timing->own_ns -= (int64_t)((double)timing->own_ns * hidden);
}

void mend_builds(const struct node *node, struct timing *timing, const void *graph)
{
	if (node->role == IS_BUILD)
		drop_call(timing);
}
