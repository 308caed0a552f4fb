"""The recorder under threads that run at once. scripts/sanitize runs these under TSan."""

from harness import MARKER, counts, named, profile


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
