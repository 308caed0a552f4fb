"""Time that was not recorded is neither idle nor busy time."""

import pytest
from harness import (
    MARKER,
    WORKLOAD,
    end_of,
    gpuprof,
    idle_sum,
    named,
    profile,
    report,
    table,
    warned,
)
from model import GAP, MS, QUEUED, RANGE_BEGIN, RANGE_END, Program


def paused_ns_of(result):
    return sum(gap["duration_ns"] for gap in result["unrecorded"])


def test_a_pause_is_a_gap_and_no_part_of_the_window():
    result = profile(MARKER, *"push a pop pause sleep 100 resume push b pop pause sleep 50".split())
    first, last = result["unrecorded"]
    assert (first["cause"], first["backend"]) == ("paused", None)
    assert first["duration_ns"] >= 100 * MS and last["duration_ns"] >= 50 * MS
    events = table("events")
    assert end_of(named(events, "a")) <= first["start_ns"] < end_of(first)
    assert end_of(first) <= named(events, "b")["start_ns"]
    assert end_of(last) <= result["run"]["wall_ns"]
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
    result = profile("--paused", "sh", "-c", script + "; sleep 0.05")
    after, gap = result["unrecorded"]
    assert gap["start_ns"] == 0 and gap["duration_ns"] >= 100 * MS
    assert after["pid"] is None and end_of(after) == result["run"]["wall_ns"]
    assert result["run"]["window_ns"] == after["start_ns"] - end_of(gap)


def test_a_pause_of_a_process_ends_with_it():
    result = profile("sh", "-c", f"{MARKER} push a pop pause; sleep 0.05; {MARKER} push b pop")
    [gap] = result["unrecorded"]
    assert end_of(gap) + 50 * MS <= named(table("events"), "b")["start_ns"]
    assert result["run"]["window_ns"] == result["run"]["wall_ns"] - gap["duration_ns"]


def test_a_pause_of_a_run_lasts_as_long_as_its_capture():
    alone = profile("--paused", MARKER, *"resume push a pop pause sleep 20".split())
    assert end_of(alone["unrecorded"][-1]) == alone["run"]["wall_ns"]
    gpuprof("run", "-o", "later", MARKER, "push", "b", "pop")
    both = report("later")
    assert both["unrecorded"] == alone["unrecorded"]
    assert both["run"]["window_ns"] == both["run"]["wall_ns"] - paused_ns_of(alone)


@pytest.mark.skipif(not WORKLOAD.exists(), reason="built without OpenCL")
def test_a_device_is_not_idle_during_a_pause():
    result = profile("--paused", WORKLOAD, "pauses")
    [device] = result["devices"]
    recorded_ns = result["run"]["wall_ns"] - paused_ns_of(result)
    assert device["busy_ns"] + device["idle_ns"] == recorded_ns == result["run"]["window_ns"]
    assert idle_sum(result) <= recorded_ns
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
    [gap] = [gap for gap in result["unrecorded"] if gap["pid"]]
    assert gap["duration_ns"] >= 20 * MS
    assert result["run"]["window_ns"] == result["run"]["wall_ns"] - paused_ns_of(result)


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
    assert idle_sum(result) == 50 * MS
    assert idle["busy_ns"] == 45 * MS and named(result["tally"], "deep")["total_ns"] == 90 * MS
    means = {row["signal"]: row["mean"] for row in result["signal_list"]}
    assert means["busy"] == pytest.approx(0.9) and means["concurrency"] <= 1
    [part] = report("--from", "30ms", "--to", "80ms")["devices"]
    assert (part["busy_ns"], part["idle_ns"]) == (5 * MS, 0)

    inside = report("--from", "30ms", "--to", "70ms")
    means = {row["signal"]: row["mean"] for row in inside["signal_list"]}
    assert inside["run"]["window_ns"] == idle_sum(inside) == 0
    assert means["busy"] is None and means["concurrency"] == pytest.approx(1)


def test_a_range_leaves_out_the_pauses_inside_it():
    """Two ranges of 100 ms each have a kernel of 30 ms, of which 10 ms are in a pause of 60 ms."""
    program = Program()
    for start in (0, 200 * MS):
        inside = {"attribute": f"range {start // MS + 1}"}
        program.record("host", "r", start, 0, kind=RANGE_BEGIN, **inside)
        program.record("kernel", "k", start + MS, 30 * MS, "q", "gpu", **inside)
        program.record("gap", "paused", start + 21 * MS, 60 * MS, kind=GAP)
        program.record("host", "r", start + 100 * MS, 0, kind=RANGE_END, **inside)
        program.record("gap", "paused", start + 120 * MS, 50 * MS, kind=GAP)
    program.now = 400 * MS
    result = program.report("--range", "r")
    [device] = result["devices"]
    assert result["run"]["window_ns"] == 80 * MS
    assert (device["busy_ns"], device["idle_ns"]) == (40 * MS, 40 * MS)
    busy = {row["signal"]: row for row in result["signal_list"]}["busy"]
    assert busy["mean"] == pytest.approx(0.5) and busy["shape"][20] == " "


def test_a_long_range_leaves_out_a_pause_after_many_records():
    script = "push r ranges 5000 pause sleep 20 resume pop".split()
    [gap] = profile(MARKER, *script)["unrecorded"]
    result = report("--range", "r")
    whole_ns = named(result["tally"], "r")["total_ns"]
    assert result["run"]["window_ns"] == whole_ns - gap["duration_ns"]


def test_a_pause_is_idle_time_if_another_user_of_the_device_was_recording():
    paused, steady = Program(), Program()
    steady.launch("k", MS)
    steady.record("host", "alive", 0, 100 * MS)
    paused.launch("before", MS)
    paused.record("gap", "paused", 10 * MS, 50 * MS, kind=GAP)
    paused.work(90 * MS)
    paused.launch("after", MS)
    steady.now = 100 * MS
    result = paused.report(steady.save("steady"))
    assert idle_sum(result) == result["run"]["window_ns"] == 100 * MS


def test_a_late_start_after_a_pause_is_not_idle_time():
    program = Program()
    program.record("gap", "paused", 0, 50 * MS, kind=GAP)
    program.record("kernel", "k", 80 * MS, 20 * MS, "q", "gpu", flags=QUEUED, queued=60 * MS)
    program.work(100 * MS)
    [idle] = program.report()["idle"]
    assert (idle["host_ns"], idle["launch_ns"], idle["busy_ns"]) == (0, 0, 20 * MS)


def test_a_quiet_time_between_two_pauses_is_idle():
    program = Program()
    program.launch("before", MS)
    for start in (10 * MS, 50 * MS):
        program.record("gap", "paused", start, 20 * MS, kind=GAP)
    program.work(100 * MS)
    program.launch("after", MS)
    result = program.report()
    assert idle_sum(result) == result["run"]["window_ns"]


def test_the_pieces_of_overlapping_gaps_make_one_row_for_each():
    program = Program()
    for start in range(0, 500 * MS, 50 * MS):
        program.record("gap", "budget", start, 50 * MS, kind=GAP)
        program.record("gap", "own~profiler", start + 20 * MS, 50 * MS, kind=GAP)
    program.work(600 * MS)
    rows = [(gap["cause"], gap["start_ns"], end_of(gap)) for gap in program.report()["unrecorded"]]
    assert rows == [("budget", 0, 500 * MS), ("own profiler", 20 * MS, 520 * MS)]
