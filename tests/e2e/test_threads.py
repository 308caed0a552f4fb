"""The recorder under threads that run at once, and a report's own. TSan runs these too."""

import json
import os

import pytest
from harness import BUILD, CAPTURE, GPUPROF, MARKER, SOURCE, counts, execute, named, profile, report


def test_threads_share_names_and_chunks():
    result = profile(MARKER, "crowd", 6, 0, "fork", "crowd", 2, 0)
    expected = {"a": 5000, "b": 5000, "thread": 10} | {f"name {i}": 1 for i in range(1000)}
    assert counts(result, "host") == {name: 10 * count for name, count in expected.items()}
    assert named(result["counters"], "done")["samples"] == 10
    assert result["run"]["complete"] and not result["warnings"]


def test_pauses_from_another_thread_leave_ranges_whole():
    result = profile(MARKER, "crowd", 4, 20000, "ranges", 1)
    ranges = [row for row in result["tally"] if row["category"] == "host"]
    assert all(row["count"] == row["timed"] for row in ranges)
    assert 1 <= counts(result, "host")["b"] <= counts(result, "host")["a"] <= 20001
    assert [text for text in result["warnings"] if "paused for" not in text] == []


@pytest.mark.parametrize("made_up", [True, False])
def test_a_report_is_the_same_with_a_second_thread_as_without(made_up):
    """The real capture has attributes with texts, and roles that come with later blocks."""
    capture = CAPTURE if made_up else SOURCE / "tests/analysis/tutorial/fast.gpuprof"
    if made_up:
        execute(BUILD / "bench/generate", "-n", "1.5e5", "-t", 3, "-m", "-s", CAPTURE)
    processor = str(min(os.sched_getaffinity(0)))
    alone = execute("taskset", "-c", processor, GPUPROF, "report", "-f", "json", capture)
    assert report(capture=capture) == json.loads(alone.stdout)
    assert sum(row["count"] for row in json.loads(alone.stdout)["tally"]) > 60000
