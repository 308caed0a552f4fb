"""`--last`: the window at the end of a run."""

from harness import CAPTURE, MARKER, counts, gpuprof, profile, report, table

ALONE = ["-b", "none"]


def test_last_is_the_window_at_the_end():
    whole = profile(*ALONE, MARKER, *"push early pop sleep 50 push late sleep 5 pop".split())
    wall = whole["run"]["wall_ns"]
    start = table("events", "--match", "late")[0]["start_ns"] - 1000
    result = report("--last", f"{wall - start}ns")
    assert counts(result, "host") == {"late": 1} and result == report("--from", f"{start}ns")
    assert report("--last", "1h") == report()
    assert report("--last", "2ms", "--to", "30ms") == report("--from", "28ms", "--to", "30ms")


def test_last_refuses_what_makes_no_window():
    def refusal(*words):
        return gpuprof("report", *words, CAPTURE, status=2).stderr

    assert "--from and --last both" in refusal("--last", "1s", "--from", "1s")
    assert "longer than 0" in refusal("--last", "0s")
