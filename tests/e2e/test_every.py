"""--every: the windows of a run add up to the run."""

import json
import os
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CAPTURE,
    GPUPROF,
    LATE,
    MARKER,
    SERVICE,
    STRANGER,
    children,
    gpuprof,
    name_of,
    named,
    report,
    start,
    wait_until,
    warned,
)

CALLER = BUILD / "tests/capture/caller"
needs_opencl = pytest.mark.skipif(not SERVICE.exists(), reason="the OpenCL programs are not built")


def parse(text):
    """The whole JSON documents in a stream of them."""
    documents = []
    while text := text.lstrip():
        try:
            document, end = json.JSONDecoder().raw_decode(text)
        except json.JSONDecodeError:
            break
        documents.append(document)
        text = text[end:]
    return documents


def follow(*words, least=3, status=0):
    """The windows of a run, whose input ends once it is ready and has had that many."""
    with open("windows", "w") as stream:
        process = subprocess.Popen(
            [GPUPROF, "run", "-o", CAPTURE, "--every", "100ms", "-f", "json", *map(str, words)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stream,
            text=True,
        )
    with process:
        assert process.stdout.readline() == "ready\n"
        wait_until(lambda: len(parse(Path("windows").read_text())) >= least)
        process.communicate()
    assert process.returncode == status
    return parse(Path("windows").read_text())


def sums(windows, column, categories=("api", "kernel", "h2d", "host")):
    total = Counter()
    for window in windows:
        for row in window["tally"]:
            if row["category"] in categories:
                total[row["name"]] += row[column]
    return total


def latest(path="report.json"):
    return json.loads(Path(path).read_text()) if Path(path).exists() else {"run": {}, "tally": []}


@needs_opencl
def test_the_windows_of_a_real_program_add_up_and_meet():
    windows = follow(SERVICE, 300, 2)
    whole = report()
    assert sums(windows, "count") == sums([whole], "count")
    assert sums(windows, "count")["tick"] == 1200 and sums(windows, "count")["serving"] == 1
    assert sums(windows, "bytes") == sums([whole], "bytes")
    commands = ("kernel", "h2d")
    assert sums(windows, "total_ns", commands) == sums([whole], "total_ns", commands)
    runs = [window["run"] for window in windows]
    assert [run["from_ns"] for run in runs] == [None] + [run["to_ns"] for run in runs[:-1]]
    assert sum(run["window_ns"] for run in runs) == whole["run"]["wall_ns"]
    assert [run["exit_code"] for run in runs] == [None] * (len(runs) - 1) + [0]
    assert all(window["run"]["complete"] and not window["warnings"] for window in windows)
    assert any(window["iterations"] and window["code"] for window in windows)


@needs_opencl
def test_a_window_has_its_own_stacks_and_no_others():
    def launches(results):
        total = Counter()
        for row in (row for result in results for row in result["code"]):
            total[row["place"]] += row["launches"]
        return +total

    windows = follow(SERVICE, 100, 2)
    parts, whole = launches(windows), launches([report()])
    assert parts.keys() == whole.keys() and whole
    # A line has its part of a kernel on either side of a window's end.
    assert all(0 <= parts[place] - whole[place] < len(windows) for place in whole)
    words = ["--every", "100ms", "-f", "csv=frames.csv", "--table", "frames", SERVICE, 0, 2]
    with subprocess.Popen([GPUPROF, "run", *map(str, words)], stdin=subprocess.PIPE) as process:
        frames = Path("frames.csv")
        wait_until(lambda: frames.exists() and "rig_launch" in frames.read_text())
        wait_until(lambda: "rig_open" not in (text := frames.read_text()) and "rig_launch" in text)
        process.stdin.close()


@pytest.mark.parametrize("delay_ms", [0, 50, 900])
def test_commands_that_are_reported_late_count_once_and_keep_their_range(delay_ms):
    windows = follow(LATE, 250, delay_ms, "one", "two")
    assert sums(windows, "count") == {"one": 250, "two": 250, "round": 250}
    assert sums(windows, "total_ns", ["kernel"]) == {"one": 750_000_000, "two": 750_000_000}
    rows = [row for window in windows for row in window["ranges"] if row["name"] == "round"]
    assert sum(row["kernel_ns"] for row in rows) == 1_500_000_000
    devices = [row for window in windows for row in window["devices"]]
    # A late command is moved to touch its window by 1 ns.
    busy_ns = sum(row["busy_ns"] + row["late_ns"] for row in devices)
    assert 750_000_000 <= busy_ns <= 750_000_000 + len(windows)
    assert report()["devices"][0]["late_ns"] is None


def test_a_window_of_a_run_that_has_been_paused_from_its_start_has_no_length():
    words = ["--paused", "--every", "100ms", "-f", "json=now.json", MARKER, "push", "a", "await"]
    with start(*words, stdin=subprocess.PIPE) as process:
        wait_until(Path("now.json").exists)
        assert json.loads(Path("now.json").read_text())["run"]["window_ns"] == 0
        process.stdin.close()


def test_windows_leave_out_a_pause_that_the_program_has_not_noticed():
    with start("--every", "100ms", MARKER, "push", "a", "await", stdin=subprocess.PIPE) as process:
        gpuprof("ctl", process.pid, "pause")
        wait_until(lambda: latest()["run"].get("window_ns") == 0)
        assert [gap["cause"] for gap in latest()["unrecorded"]] == ["paused"]
        gpuprof("ctl", process.pid, "resume")
        wait_until(lambda: not latest()["unrecorded"] and latest()["run"]["window_ns"])
        process.stdin.close()


def test_a_pause_that_is_noticed_late_does_not_come_back():
    words = ["--every", "100ms", MARKER, *"push a pop await push b pop".split()]
    with start(*words, stdin=subprocess.PIPE) as process:
        gpuprof("ctl", process.pid, "pause")
        wait_until(lambda: latest().get("unrecorded"))
        gpuprof("ctl", process.pid, "resume")
        wait_until(lambda: not latest()["unrecorded"])
        process.stdin.close()
    assert named(latest()["tally"], "b") and not latest()["unrecorded"]


def test_late_commands_that_ran_in_a_pause_are_not_busy_time():
    windows = follow("--duration", "100ms", LATE, 60, 60000, "one", least=4)
    whole = report()
    late = [row for window in windows for row in window["devices"]]
    busy_ns = sum(row["busy_ns"] + row["late_ns"] for row in late)
    assert busy_ns == pytest.approx(whole["devices"][0]["busy_ns"], abs=len(windows))
    assert busy_ns <= sum(window["run"]["window_ns"] for window in windows)


def test_no_call_of_a_storm_is_missed_or_repeated():
    script = f"for i in 1 2 3; do {CALLER} words 2 300000; sleep 0.2; done; echo ready; read x; :"
    windows = follow("sh", "-c", script)
    assert sums(windows, "count") == {"call 1": 900_000, "call 2": 900_000}
    assert sums(windows, "bytes") == sums([report()], "bytes")


def test_the_windows_add_up_while_keep_last_trims_the_capture():
    burst = f"{CALLER} words 1 200000; sleep 0.3; ls -i {CAPTURE} >>inodes; echo >>bursts"
    script = f"{burst}; until [ $(uniq inodes | wc -l) -gt 2 ]; do {burst}; done; {MARKER} await"
    windows = follow("-s", "core.keep_last=1500ms", "sh", "-c", script)
    if any(warned(window, "keep_last may have dropped") for window in windows):
        pytest.skip("the machine is too busy for the windows to keep up")
    calls = 200_000 * len(Path("bursts").read_text())
    assert sums(windows, "count") == {"call 1": calls}
    assert sums([report()], "count")["call 1"] < calls


def test_ranges_count_once_however_their_process_ends():
    script = (
        f"{MARKER} push left ranges 20000 sleep 300; {MARKER} push long sleep 500 pop await; exit 3"
    )
    windows = follow("sh", "-c", script, status=3)
    assert sums(windows, "count") == sums([report()], "count")
    assert sums(windows, "count")["left"] == 1
    assert sums(windows, "total_ns")["long"] >= 500_000_000
    assert windows[-1]["run"]["exit_code"] == 3


def test_a_file_is_replaced_whole_and_nothing_is_left_behind():
    Path("every.ini").write_text("[core]\nevery = 100ms\n")
    words = ["-c", "every.ini", "-f", "run.prv", MARKER, "push", "a", "await", "pop"]
    with start(*words, stdin=subprocess.PIPE) as process:
        ends = set()
        wait_until(lambda: ends.add(latest()["run"].get("to_ns")) or len(ends) > 3)
        process.communicate("\n")
    assert process.returncode == 0
    assert named(latest()["tally"], "a")["count"] == 1
    assert not [name for name in os.listdir() if name.startswith(".gpuprof")]
    assert not os.listdir("tmp") and Path("run.pcf").exists()
    assert not report()["warnings"]


def test_record_has_windows_too():
    words = ["-o", CAPTURE, "-f", "json", "--every", "100ms", "--duration", "800ms"]
    windows = parse(gpuprof(*STRANGER, "record", *words).stdout)
    assert sums(windows, "count", ["warp"]) == {"jump": 3}
    assert sum(window["run"]["window_ns"] for window in windows) == report()["run"]["wall_ns"]


def test_a_named_pipe_stays_open_from_window_to_window():
    os.mkfifo("pipe")
    words = [GPUPROF, "run", "--every", "100ms", "-f", "json=pipe", MARKER, "push", "a", "await"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        with open("pipe") as pipe:
            text = ""
            while text.count('"schema"') < 3:
                text += next(pipe)
            process.stdin.close()
            assert sums(parse(text + pipe.read()), "count") == {"a": 1}
    assert process.returncode == 0


def test_the_windows_go_on_when_the_capture_is_removed():
    script = f"{MARKER} ranges 5 sleep 500; rm {CAPTURE}; {MARKER} ranges 7 await"
    windows = follow("sh", "-c", script, least=8)
    assert sums(windows, "count") == sums([report()], "count")
    assert set(sums(windows, "count").values()) == {12}


def reporter_of(process):
    [pid] = [pid for pid in children(process.pid) if name_of(pid) == "gpuprof-every"]
    return int(pid)


def test_the_recording_goes_on_while_the_windows_are_held_up():
    script = f"echo ready; read x; {CALLER} words 1 500000; echo done; read x; :"
    with start("--every", "100ms", "sh", "-c", script, stdin=subprocess.PIPE) as process:
        os.kill(reporter_of(process), signal.SIGSTOP)
        try:
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "done\n"
            wait_until(lambda: len(list(Path("tmp").glob("*/*.spool"))) <= 1)
            assert os.path.getsize(CAPTURE) > 10_000
        finally:
            os.kill(reporter_of(process), signal.SIGCONT)
        process.communicate()
    assert process.returncode == 0


def test_the_death_of_either_process_is_no_harm_to_the_other():
    words = ["--every", "100ms", MARKER, "await", "push", "a", "pop"]
    with start(*words, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        os.kill(reporter_of(process), signal.SIGKILL)
        errors = process.communicate("\n")[1]
    assert process.returncode == 125 and "writes the windows died: Killed" in errors
    assert named(report()["tally"], "a")["count"] == 1

    with start(*words, stdin=subprocess.PIPE) as process:
        status = Path(f"/proc/{reporter_of(process)}/status")
        process.kill()
        wait_until(lambda: not status.exists() or "zombie" in status.read_text())


def test_a_window_may_lack_the_range_or_loop_that_was_named():
    windows = follow("--range", "late", "--loop", "late", MARKER, "await", "push", "late", "pop")
    assert sums(windows, "count") == {"late": 1}


@pytest.mark.parametrize(
    "words, complaint",
    [
        (["--every", "1ms"], "100ms or more"),
        (["--every", "1s", "--from", "1s"], "--from cannot cut the windows of --every"),
        (["--every", "1s", "-s", "core.keep_last=2s"], "keep at least two windows"),
        (["--every", "1s", "-s", "core.max_size=1M"], "set core.keep_last too"),
        (["--every", "1s", "-f", "parquet=results"], "cannot be rewritten"),
        (["--every", "1s", "-s", "core.sinks=none"], "has nothing to write"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_the_program_starts(words, complaint):
    result = gpuprof("run", *words, "touch", "started", status=125)
    assert complaint in result.stderr
    assert os.listdir() == ["tmp"]
