"""Estimates of ranges and steps in the gaps of a CUDA budget, against the stand-in."""

import os
import re
from pathlib import Path

from harness import gpuprof, named, report, start, wait_until, warned
from test_nvidia import NVIDIA, on_tape  # noqa: F401
from test_nvidia_switching import STEPPER, pytestmark, run, within  # noqa: F401

STEP_NS, FORWARD_NS, BACKWARD_NS = 71_000, 40_000, 16_000
ATTACHED = ["-s", "nvidia.detach=no"]
KERNEL = "kernel_ns", "kernel_low_ns", "kernel_high_ns"
TOTAL = "total_ns", "total_low_ns", "total_high_ns"


def record(script, *flags, **options):
    run("init")
    words = [*NVIDIA, "-s", "nvidia.telemetry=no", *ATTACHED, *flags, STEPPER, *script.split()]
    return gpuprof("run", "-o", "job.gpuprof", *words, **options)


def width(row, middle, low, high):
    return (row[high] - row[low]) / row[middle]


def test_long_ranges_share_the_gaps_by_their_time():
    result, truth = run("init ranged 8", "--budget", "4%", *ATTACHED)
    for epoch in range(8):
        row = named(result["ranges"], f"epoch{epoch}")
        assert row["estimate"] and row["dual_ns"] is None
        assert within(row, 1000 * STEP_NS, *KERNEL)
        assert 1 / 3 < row["kernel_ns"] / (1000 * STEP_NS) < 3
    assert all(row["total_ns"] is None for row in result["tally"] if row["category"] == "dual")
    multiply = named(result["tally"], "multiply")
    assert within(multiply, truth["multiply_ns"], *TOTAL) and width(multiply, *TOTAL) < 0.5

    for epoch in 3, 4, 5:
        part = report("--range", f"epoch{epoch}")
        if not warned(part, "traced too little of the range"):
            assert within(named(part["tally"], "multiply"), 1000 * FORWARD_NS, *TOTAL)
    matched = report("--match", "multiply")["ranges"]
    assert matched and all(row["kernel_ns"] is None for row in matched if row["name"])


def test_short_ranges_are_counted():
    script = "init push:train marked 3000 push:save sleep 20 pop marked 3000 pop"
    result, _ = run(script, "--budget", "5%", *ATTACHED)
    rows = {row["name"]: row for row in result["ranges"]}
    for name, ns in ("forward", FORWARD_NS), ("backward", BACKWARD_NS), ("train", STEP_NS):
        assert rows[name]["estimate"] and within(rows[name], 6000 * ns, *KERNEL)
        assert abs(rows[name]["kernel_ns"] / (6000 * ns) - 1) < 0.1
    assert rows["forward"]["kernel_low_ns"] > 0.9 * rows["forward"]["kernel_ns"]
    assert not rows["save"]["kernel_ns"]
    assert rows["save"]["kernel_ns"] is None or not rows["save"]["estimate"]

    steps = [rows[f"step {number}"] for number in range(6000)]
    estimated = [row for row in steps if row["estimate"] and row["kernel_ns"] is not None]
    assert 1000 < len(estimated) < 6000
    assert all(abs(row["kernel_ns"] / STEP_NS - 1) < 0.2 for row in steps if not row["estimate"])
    assert sum(within(row, STEP_NS, *KERNEL) for row in estimated) > 0.95 * len(estimated)

    part = report("--range", "forward")
    assert abs(named(part["tally"], "multiply")["total_ns"] / (6000 * FORWARD_NS) - 1) < 0.1


def test_summaries_keep_the_estimates_of_ranges_without_a_record():
    for rank in "01":
        record("init marked 400", "--budget", "0.1%", env=os.environ | {"PMI_RANK": rank})
    merged, read = (
        named(report("-s", way, "job.0.gpuprof", capture="job.1.gpuprof")["ranges"], "step 399")
        for way in ("core.summaries=yes", "core.summaries=no")
    )
    assert merged == read and merged["estimate"]


def test_work_outside_the_ranges_may_lie_in_a_gap():
    result, _ = run("init steps 2 marked 1500 steps 500", "--budget", "1%", *ATTACHED)
    outside = named(result["ranges"], "")
    assert outside["estimate"] and within(outside, 502 * STEP_NS, *KERNEL)


def test_an_untraced_step_has_no_paused_time_and_stands_beside_a_mean():
    script = "init steps 1000 pause sleep 500 resume steps 2500"
    result, _ = run(script, "--budget", "5%", *ATTACHED)
    loop = result["iterations"]
    untraced_ns = loop["untraced_period_ns"] * (loop["count"] - loop["traced_count"])
    assert untraced_ns < result["run"]["wall_ns"] - 250e6
    text = " ".join(gpuprof("report", "run.gpuprof").stdout.split())
    mean, unit = re.search(r"they take (\S+) (\S+) on average, and untraced steps", text).groups()
    assert abs(float(mean) * {"us": 1e3, "ms": 1e6}[unit] / loop["steady_ns"] - 1) < 0.01


def test_dump_slow_says_once_that_it_cannot_see_into_gaps():
    settings = ["-s", "core.keep_last=2s", "-s", "core.dump_slow=1000x"]
    result = record("init steps 500 sleep 1400", "--budget", "0.1%", *settings)
    assert result.stderr.count("dump_slow cannot see") == 1


def test_a_window_gets_its_share_of_a_detached_gap():
    """Ranges are recorded in a gap too, and so tell the truth."""
    result, _ = run("init detached marked 3000 attached marked 300", "--budget", "0.5%")
    gap = result["unrecorded"][0]
    part = report("--from", f"{gap['start_ns'] + gap['duration_ns'] * 3 // 4}ns")
    update, steps = named(part["tally"], "update"), named(part["ranges"], "forward")["count"]
    assert update["count_low"] <= steps + 1 and steps - 1 <= update["count_high"]


def test_a_gap_that_still_goes_on_has_a_guess():
    def is_guessed():
        rows = [row for row in report()["tally"] if row["name"] == "update"]
        return rows and rows[0]["count"] > 1000

    run("init")
    flags = [*NVIDIA, "-s", "nvidia.telemetry=no", "--budget", "0.01%"]
    process = start(*flags, STEPPER, *"init detached ready steps 100000000".split())
    try:
        wait_until(is_guessed)
    finally:
        process.terminate()
        process.communicate(timeout=60)


def test_counters_take_each_detached_gap_once():
    """On a busy machine, a window may have no stretch, and then loses its gap."""

    def share():
        script = "init steps 8000 attached steps 200"
        _, truth = run(script, "--budget", "4%", "--every", "400ms", "-f", "m.prom")
        [count] = re.findall(r'launches_total.*"update".* (\d+)', Path("m.prom").read_text())
        return int(count) / truth["update"]

    assert any(0.95 < share() < 1.05 for _ in range(5))
