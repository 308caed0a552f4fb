"""What the CUDA probe records for the table `kernels`, and of managed memory, on the stand-in."""

import struct

import pytest
from harness import named, table, warned
from test_nvidia import COUNTERS, attributes, on_tape, play, pytestmark, tape  # noqa: F401

KIND, TO_CARD, TO_HOST, BY_USER, BY_FAULT, BY_GUESS = 25, 1, 2, 1, 2, 3
US, MS, PAGE = 10**3, 10**6, 4096
# Numbers of CUdevice_attribute, with the values that NVIDIA states for an H200.
H200 = {75: 9, 76: 0, 16: 132, 39: 2048, 106: 32, 82: 65536, 81: 233472, 36: 3201000, 37: 6144}


def call(name, number, time_ns):
    words = f"{time_ns} 2 {number} {name} {number} 4096 0"
    return [f"enter {words}", f"leave {words}"]


def burst(direction, start_ns, count, cause=BY_FAULT):
    """Made up from CUpti_ActivityUnifiedMemoryCounter2: a page every 20 us."""
    times = [start_ns + 20 * US * page for page in range(count)]
    causes = [BY_GUESS if cause == BY_FAULT and page % 2 else cause for page in range(count)]
    return [
        "record "
        + struct.pack("<IIQQQQ6I", KIND, direction, PAGE, at, at + US, 0, 0, 0, 0, 0, why, 0).hex()
        for at, why in zip(times, causes)
    ]


ALLOCATE = call("cudaMallocManaged_v6000", 206, 1 * MS)
MOVES = [*burst(TO_CARD, 2 * MS, 200), *burst(TO_HOST, 7 * MS, 300), *burst(TO_CARD, 14 * MS, 100)]
END = call("cudaDeviceSynchronize_v3020", 165, 20 * MS)


def moved(result):
    return {row["category"]: row["bytes"] for row in result["totals"] if row["bytes"]}


def test_transfers_are_merged_and_their_bytes_are_exact():
    result = play([*ALLOCATE, *END, *MOVES, *burst(TO_CARD, 16 * MS, 7, BY_USER)])
    assert moved(result) == {"h2d": 307 * PAGE, "d2h": 300 * PAGE}
    assert not result["devices"] and not result["warnings"]
    spans = [event for event in table("events") if event["name"] == "page migration"]
    assert 4 <= len(spans) <= 8  # a flush may split one
    assert sum(int(attributes(span)["transfers"]) for span in spans) == 607
    assert sum(span["bytes"] for span in spans if "prefetch" in span["attributes"]) == 7 * PAGE


def test_a_program_without_managed_memory_never_turns_them_on():
    assert moved(play([*call("cudaMalloc_v3020", 20, MS), *END, *MOVES])) == {}


def test_a_pause_leaves_them_out():
    stop = call("cudaProfilerStop_v4000", 170, 10 * MS)
    start = call("cudaProfilerStart_v4000", 169, 900 * MS)
    inside, after = burst(TO_HOST, 600 * MS, 50), burst(TO_CARD, 1700 * MS, 5)
    assert moved(play([*ALLOCATE, *stop, *start, *inside, *after])) == {"h2d": 5 * PAGE}


def test_memory_from_before_a_resume_is_followed():
    start = call("cudaProfilerStart_v4000", 169, 2 * MS)
    moves, end = burst(TO_CARD, 22 * MS, 5), call("cudaDeviceSynchronize_v3020", 165, 40 * MS)
    assert moved(play([*ALLOCATE, *start, *end, *moves], "--paused")) == {"h2d": 5 * PAGE}


def test_a_refusal_is_a_warning():
    result = play(["fail cuptiActivityConfigureUnifiedMemoryCounter 28", *ALLOCATE, *END, *MOVES])
    assert warned(result, "migration of managed memory is not recorded") and moved(result) == {}


def test_a_real_reduction_is_bound_by_memory():
    card = [f"attribute {number} {value}" for number, value in H200.items()]
    result = play([*card, *tape("read")], *COUNTERS)
    row = named(result["kernels"], "read_all")
    assert (row["occupancy"], row["bound"], row["busiest"]) == (1, "memory", "dram")
    true = 80 * 2**30 / row["total_ns"] * 1e9 / (3201e6 * 2 * 768)
    assert row["share_of_peak"] == pytest.approx(true, abs=0.02)
