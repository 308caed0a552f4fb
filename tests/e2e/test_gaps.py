"""Time that was not recorded is neither idle nor busy time."""

import pytest
from harness import MARKER, WORKLOAD, end_of, gpuprof, named, profile, report, table, warned
from model import GAP, MS, QUEUED, Program


def test_a_pause_is_a_gap_and_no_part_of_the_window():
    result = profile(MARKER, *"push a pop pause sleep 100 resume push b pop pause sleep 50".split())
    first, last = result["unrecorded"]
    assert (first["cause"], first["backend"]) == ("paused", None)
    assert first["duration_ns"] >= 100 * MS and last["duration_ns"] >= 50 * MS
    events = table("events")
    assert end_of(named(events, "a")) <= first["start_ns"] < end_of(first)
    assert end_of(first) <= named(events, "b")["start_ns"]
    assert end_of(last) == result["run"]["wall_ns"]
    paused_ns = first["duration_ns"] + last["duration_ns"]
    assert result["run"]["window_ns"] == result["run"]["wall_ns"] - paused_ns
    assert warned(result, "which the figures leave out")
    assert "Shares are of the" in gpuprof("report", "run.gpuprof").stdout

    middle_ns = first["start_ns"] + 30 * MS
    part = report("--to", f"{middle_ns}ns")
    assert [gap["duration_ns"] for gap in part["unrecorded"]] == [30 * MS]
    assert part["run"]["window_ns"] == first["start_ns"]


def test_a_process_that_starts_in_a_pause_has_a_gap_from_its_start():
    script = f"sleep 0.1; {MARKER} resume push a pop"
    [gap] = profile("--paused", "sh", "-c", script)["unrecorded"]
    assert gap["start_ns"] == 0 and gap["duration_ns"] >= 100 * MS


@pytest.mark.skipif(not WORKLOAD.exists(), reason="built without OpenCL")
def test_a_device_is_not_idle_during_a_pause():
    result = profile("--paused", WORKLOAD, "pauses")
    [device], [idle] = result["devices"], result["idle"]
    recorded_ns = result["run"]["wall_ns"] - sum(gap["duration_ns"] for gap in result["unrecorded"])
    assert device["busy_ns"] + device["idle_ns"] == recorded_ns == result["run"]["window_ns"]
    assert sum(ns for name, ns in idle.items() if name.endswith("_ns")) <= recorded_ns + MS
    busy = {row["signal"]: row for row in result["signal_list"]}["busy"]
    assert busy["mean"] == pytest.approx(device["busy_ns"] / recorded_ns, rel=1e-3)
    assert busy["shape"].startswith(" ")


def test_a_process_that_was_not_alive_does_not_cancel_a_pause():
    brief = f"{MARKER} push a pop"
    result = profile("sh", "-c", f"{brief}; {brief} pause sleep 20 resume push b pop; {brief}")
    [gap] = result["unrecorded"]
    assert result["run"]["window_ns"] == result["run"]["wall_ns"] - gap["duration_ns"]


def test_a_forked_child_does_not_cancel_its_parents_pause():
    result = profile("--paused", MARKER, *"sleep 20 resume push a pop fork push b pop".split())
    [gap] = result["unrecorded"]
    assert result["run"]["window_ns"] == result["run"]["wall_ns"] - gap["duration_ns"]


def test_a_run_that_never_resumes_has_no_recorded_time():
    result = profile("--delay", "1h", MARKER, "push", "a", "pop")
    [gap] = result["unrecorded"]
    assert (gap["pid"], gap["duration_ns"]) == (None, result["run"]["wall_ns"])
    assert result["run"]["window_ns"] == 0


def test_work_that_runs_on_into_a_pause_is_not_busy_time():
    """Ten kernels of 9 ms start 10 ms apart. The pause is from 25 ms to 75 ms."""
    program = Program()
    for start in range(0, 100 * MS, 10 * MS):
        program.record("kernel", "deep", start + MS, 9 * MS, "q", "gpu", flags=QUEUED, queued=1)
    program.record("gap", "paused", 25 * MS, 50 * MS, kind=GAP)
    program.work(100 * MS)
    result = program.report()
    [device], [idle] = result["devices"], result["idle"]
    assert (device["busy_ns"], device["idle_ns"]) == (45 * MS, 5 * MS)
    assert sum(ns for name, ns in idle.items() if name.endswith("_ns")) == 50 * MS
    assert idle["busy_ns"] == 45 * MS and named(result["tally"], "deep")["total_ns"] == 90 * MS
    means = {row["signal"]: row["mean"] for row in result["signal_list"]}
    assert means["busy"] == pytest.approx(0.9) and means["concurrency"] <= 1
    [part] = report("--from", "30ms", "--to", "80ms")["devices"]
    assert (part["busy_ns"], part["idle_ns"]) == (5 * MS, 0)


def test_a_quiet_time_between_two_pauses_is_idle():
    program = Program()
    program.launch("before", MS)
    for start in (10 * MS, 50 * MS):
        program.record("gap", "paused", start, 20 * MS, kind=GAP)
    program.work(100 * MS)
    program.launch("after", MS)
    result = program.report()
    [idle], window_ns = result["idle"], result["run"]["window_ns"]
    assert sum(ns for name, ns in idle.items() if name.endswith("_ns")) == window_ns


def test_the_pieces_of_overlapping_gaps_make_one_row_for_each():
    program = Program()
    for start in range(0, 500 * MS, 50 * MS):
        program.record("gap", "budget", start, 50 * MS, kind=GAP)
        program.record("gap", "own~profiler", start + 20 * MS, 50 * MS, kind=GAP)
    program.work(600 * MS)
    rows = [(gap["cause"], gap["start_ns"], end_of(gap)) for gap in program.report()["unrecorded"]]
    assert rows == [("budget", 0, 500 * MS), ("own profiler", 20 * MS, 520 * MS)]
