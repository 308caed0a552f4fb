"""Time that was not recorded is not idle time."""

import pytest
from harness import MARKER, WORKLOAD, end_of, gpuprof, named, profile, report, table, warned

MS = 1_000_000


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
