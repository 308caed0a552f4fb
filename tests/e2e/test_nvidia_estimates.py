"""Estimates of ranges and steps in the gaps of a CUDA budget, against the stand-in."""

import json
import os
import re
from pathlib import Path

from harness import end_of, gpuprof, named, report, start, table, wait_until, warned
from test_nvidia import NVIDIA, on_tape  # noqa: F401
from test_nvidia_switching import STEPPER, pytestmark, run, within  # noqa: F401

STEP_NS, FORWARD_NS, BACKWARD_NS = 71_000, 40_000, 16_000
ATTACHED = ["-s", "nvidia.detach=no"]
KERNEL = "kernel_ns", "kernel_low_ns", "kernel_high_ns"
COUNT = "count", "count_low", "count_high"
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
    assert within(multiply, truth["multiply_ns"], *TOTAL) and width(multiply, *TOTAL) < 0.8

    for epoch in 3, 4, 5:
        part = report("--range", f"epoch{epoch}")
        if not warned(part, "traced too little of the range"):
            assert within(named(part["tally"], "multiply"), 1000 * FORWARD_NS, *TOTAL)
    matched = report("--match", "multiply")["ranges"]
    assert matched and all(row["kernel_ns"] is None for row in matched if row["name"])


def test_short_ranges_are_counted():
    """A stall, or a run with few stretches, widens the intervals. They must hold even then."""
    script = "init push:train marked 3000 push:save sleep 20 pop marked 3000 pop"
    truth = {"forward": 6000 * FORWARD_NS, "backward": 6000 * BACKWARD_NS, "train": 6000 * STEP_NS}
    for _ in range(4):
        rows = {row["name"]: row for row in run(script, "--budget", "5%", *ATTACHED)[0]["ranges"]}
        for name, ns in truth.items():
            assert rows[name]["estimate"] and within(rows[name], ns, *KERNEL)
        if narrow := rows["forward"]["kernel_low_ns"] > 0.9 * rows["forward"]["kernel_ns"]:
            break
    assert narrow
    for name, ns in truth.items():
        assert abs(rows[name]["kernel_ns"] / ns - 1) < 0.1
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
    """A stretch in which the program was not scheduled can give a wrong share of time."""

    def holds():
        result, _ = run("init steps 2 marked 1500 steps 500", "--budget", "1%", *ATTACHED)
        outside = named(result["ranges"], "")
        return outside["estimate"] and within(outside, 502 * STEP_NS, *KERNEL)

    assert holds() or holds()


def test_stretches_outside_the_ranges_do_not_stand_for_a_gap_inside_them():
    """The first gap outlasts the ranges, and has little else, since `attached` only waits."""

    def holds():
        script = "init detached push:inner marked 1000 attached pop steps 300"
        result, truth = run(script, "--budget", "0.5%")
        return named(result["ranges"], "")["kernel_low_ns"] < (truth["update"] - 1000) * STEP_NS

    assert holds() or holds()


def test_a_set_up_outside_the_ranges_does_not_stand_for_a_gap_inside_them():
    result, _ = run("init steps 30 marked 2000", "--budget", "0.1%", *ATTACHED)
    outside = named(result["ranges"], "")
    assert outside["kernel_low_ns"] < 40 * STEP_NS and outside["kernel_ns"] < 1000 * STEP_NS


def test_work_in_nested_ranges_that_were_never_traced_counts_once():
    result, _ = run("init push:outer steps 300 marked 2000 pop", "--budget", "0.1%", *ATTACHED)
    outer = named(result["ranges"], "outer")
    assert within(outer, 2300 * STEP_NS, *KERNEL) and outer["kernel_ns"] < 1.5 * 2300 * STEP_NS


def test_a_long_idle_range_takes_no_work_from_other_gaps():
    script = "init steps 3000 push:save sleep 3000 pop steps 3000"
    result, _ = run(script, "--budget", "8%", *ATTACHED)
    outside = named(result["ranges"], "")
    assert within(outside, 6000 * STEP_NS, *KERNEL) and outside["kernel_ns"] > 4000 * STEP_NS


def test_the_last_gap_may_be_as_fast_as_it_began():
    script = "init slow 60 detached stepped slow 1 steps 100 detached steps 2000"
    result, truth = run(script, "--budget", "0.5%")
    assert within(named(result["tally"], "update"), truth["update"], *COUNT)


def test_an_untraced_step_has_no_paused_time_and_stands_beside_a_mean():
    """The period is that of the gaps between stretches, so the pause has to fall into one."""
    script = "init steps 1000 pause sleep 500 resume steps 4000"
    for _ in range(8):
        result, _ = run(script, "--budget", "5%", *ATTACHED)
        last_ns = table("iterations_list")[-2]["start_ns"]
        [pause] = [gap for gap in result["unrecorded"] if gap["cause"] == "paused"]
        gaps = [gap for gap in result["unrecorded"] if gap != pause and end_of(gap) < last_ns]
        if inside := any(gap["start_ns"] < pause["start_ns"] < end_of(gap) for gap in gaps):
            break
    assert inside
    loop = result["iterations"]
    untraced_ns = loop["untraced_period_ns"] * (loop["count_low"] - loop["traced_count"])
    running_ns = sum(gap["duration_ns"] for gap in gaps) - pause["duration_ns"]
    assert abs(untraced_ns - running_ns) < pause["duration_ns"] / 2
    text = " ".join(gpuprof("report", "run.gpuprof").stdout.split())
    mean, unit = re.search(r"they take (\S+) (\S+) on average, and untraced steps", text).groups()
    assert abs(float(mean) * {"us": 1e3, "ms": 1e6}[unit] / loop["steady_ns"] - 1) < 0.01


def test_a_window_counts_its_steps_whatever_its_ends_cut():
    """Every fourth step is slow, so some gap ends far from the next whole step."""
    result, _ = run("init" + " marked 4 sleep 1" * 1000, "--budget", "4%", *ATTACHED)
    gaps = [(gap["start_ns"], gap["start_ns"] + gap["duration_ns"]) for gap in result["unrecorded"]]
    assert len(gaps) > 5
    for (start_ns, end_ns), (next_ns, _), (last_ns, _) in zip(gaps, gaps[1:], gaps[3:]):
        for from_ns in (start_ns + end_ns) // 2, (2 * end_ns + next_ns) // 3:
            part = report("--from", f"{from_ns}ns", "--to", f"{last_ns}ns")
            steps = named(part["ranges"], "forward")["count"]
            assert within(part["iterations"], steps, *COUNT)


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


def test_a_part_of_a_detached_gap_has_no_more_than_the_whole():
    """The program only waits in its first gap, on the processor, so the guesses are too high."""
    result, truth = run("init detached attached steps 200", "--budget", "0.5%")
    whole, gap = named(result["tally"], "update"), result["unrecorded"][0]
    part = report("--from", f"{gap['start_ns'] + gap['duration_ns'] // 4}ns")
    assert named(part["tally"], "update")["count"] <= whole["count"]
    assert within(whole, truth["update"], *COUNT)


def test_a_detached_gap_ends_with_what_max_size_has_kept():
    result, _ = run("init detached marked 6000", "--budget", "0.01%", "-s", "core.max_size=100K")
    gap, steps = result["unrecorded"][-1], named(result["ranges"], "forward")["count"]
    assert warned(result, "max_size") and steps < 4000
    assert gap["start_ns"] + gap["duration_ns"] <= result["run"]["window_ns"]
    last = report("--to", f"{result['run']['window_ns']}ns")
    assert named(result["tally"], "update")["count"] == named(last["tally"], "update")["count"]


def launches_counted():
    metrics = Path("m.prom").read_text()
    return sum(map(int, re.findall(r'launches_total.*"update".* (\d+)', metrics)))


def test_a_gap_that_still_goes_on_has_a_guess_that_a_kill_leaves():
    def guess():
        return sum(row["count"] for row in report()["tally"] if row["name"] == "update")

    run("init")
    flags = [*NVIDIA, "-s", "nvidia.telemetry=no", "--budget", "0.01%", "--every", "100s"]
    script = "init detached ready steps 100000000".split()
    process = start(*flags, "-f", "m.prom", STEPPER, *script)
    try:
        wait_until(lambda: guess() > 1000)
    finally:
        process.terminate()
        process.communicate(timeout=60)
    assert abs(launches_counted() - guess()) <= 1


def record_windows(script, period, *flags):
    run("init")
    words = [*NVIDIA, "-s", "nvidia.telemetry=no", "--budget", "0.5%", "--every", period, *flags]
    return gpuprof("run", "-o", "job.gpuprof", *words, STEPPER, *script.split()).stderr


def test_windows_without_a_stretch_leave_their_gaps_to_a_later_one():
    """On a busy machine the last stretch may not be whole, and its gap is then lost."""

    def adds_up():
        script = "init " + "steps 2000 sleep 100 " * 4 + "attached steps 300"
        said = record_windows(script, "100ms", "-f", "m.prom")
        told = "counts in a later window" in said and "in earlier windows" in said
        return told and 0.9 < launches_counted() / 8300 < 1.1

    assert any(adds_up() for _ in range(4))


def test_windows_of_a_range_promise_nothing_of_later_ones():
    """The windows are written at a low priority, so the program makes room for that."""
    script = "init marked 100 detached sleep 700 marked 500 sleep 500"
    flags = "--budget", "0.01%", "--range", "forward", "-f", "m.prom"
    said = record_windows(script, "100ms", *flags)
    assert "is missing" in said and "later window" not in said and "earlier windows" not in said


def test_a_window_that_cannot_take_back_a_guess_stays_an_estimate_and_says_so():
    """It waits in its first gap. Only guesses in the window of its first stretch count at once."""

    def says_so():
        record_windows("init detached attached steps 300", "200ms", "-f", "json=last.json")
        last = json.loads(Path("last.json").read_text())
        updates = [row for row in last["tally"] if row["name"] == "update"]
        return warned(last, "too many") and updates and updates[0]["estimate"]

    assert any(says_so() for _ in range(6))


def test_a_last_window_that_loses_its_gap_does_not_claim_too_much():
    script = "init detached steps 100 attached steps 100 detached sleep 700 steps 300"
    said = record_windows(script, "200ms", "-f", "m.prom")
    assert "is missing" in said and "too many" not in said
