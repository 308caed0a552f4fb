"""What programs/known.cu and buffer.c must give, from a card and from its tapes alike."""

from itertools import groupby

KIB, MIB = 1 << 10, 1 << 20

# Name and category: count and bytes. The seven launches of `unseen` come during a pause.
WORK = {
    ("maths::add<float>", "kernel"): (10, 0),
    ("in_graph", "kernel"): (15, 0),
    ("cudaMemcpy", "h2d"): (1, MIB),
    ("cudaMemcpyAsync", "h2d"): (1, 2 * MIB),
    ("cudaMemcpy", "d2h"): (3, 12 * KIB),
    ("cuMemcpyDtoD", "d2d"): (1, 512 * KIB),
    ("cudaGraphLaunch", "d2d"): (5, 5 * 256 * KIB),
    ("cudaMemset", "fill"): (1, 64 * KIB),
}
READ_BYTES = 10 * 8 * KIB * MIB


def device_work(tally):
    return {
        (row["name"], row["category"]): (row["count"], row["bytes"])
        for row in tally
        if row["category"] not in ("api", "driver", "host", "dual", "mark", "throttle")
    }


def large_buffer(buffers):
    [row] = [row for row in buffers if row["bytes"] == 64 * MIB]
    return row


# The values in MiB that the counters of `known memory` take, one after another.
MEMORY = {"memory_allocated": [1, 4, 1, 9, 1, 8, 1, 0], "managed_allocated": [5, 0]}


def steps_in_mib(signal):
    """Leaves out the few bytes of the program's own variables."""
    return [size for size, _ in groupby(round(float(row["value"]) / MIB) for row in signal)]


def occupancy_misses(theirs, rows):
    """`theirs` are CUDA's: threads, registers, shared bytes, carveout or -1, and blocks."""
    ours = {
        (row["block_threads"], row["registers"], row["shared_bytes"], row["shared_carveout"]): row
        for row in rows
    }
    found = [(case, ours.get((*case[:3], None if case[3] < 0 else case[3]))) for case in theirs]
    blocks = [(case, row and row["blocks_per_unit"]) for case, row in found]
    return [(case, count) for case, count in blocks if count != case[4]]
