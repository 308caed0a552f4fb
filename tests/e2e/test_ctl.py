"""`gpuprof ctl`, --delay and --duration."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CAPTURE,
    GPUPROF,
    MARKER,
    STRANGER,
    WORKLOAD,
    children,
    compile_c,
    counts,
    end_of,
    execute,
    gpuprof,
    idle_sum,
    named,
    profile,
    report,
    start,
    table,
    wait_until,
    wakes_of,
    warned,
)

CALLER = BUILD / "tests/capture/caller"
ALONE = ["-b", "none"]


@pytest.fixture
def run():
    """Starts runs that wait for a line wherever their script says `await`."""
    started = []

    def begin(*words):
        started.append(start(*words, stdin=subprocess.PIPE, start_new_session=True))
        return started[-1]

    yield begin
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def go_on(process):
    print(file=process.stdin, flush=True)
    if process.stdout.readline() != "ready\n":
        assert process.wait() == 0


def status(pid):
    return dict(line.split(None, 1) for line in gpuprof("ctl", pid, "status").stdout.splitlines())


def test_a_run_is_found_by_any_of_its_processes(run):
    os.mkdir("else where")
    limits = ["-s", "core.spool_dir=else where", "-s", "core.keep_last=30s"]
    process = run(*ALONE, *limits, MARKER, "fork", "await")
    found = status(process.pid)
    [grandchild] = children(found["program"])
    assert found["state"].startswith("recording") and found["keep_last"] == "30.0 s"
    assert found["capture"] == str(Path(CAPTURE).resolve())
    assert found["command"] == f"{MARKER} fork await"
    assert status(found["program"])["pid"] == status(grandchild)["pid"] == str(process.pid)
    assert f"{process.pid} records" in gpuprof("ctl", status=2).stderr
    assert str(process.pid) in gpuprof("complete", "--", "ctl", "").stdout.split()


def test_pause_and_resume(run):
    script = "push a pop await push b pop await push c pop await".split()
    process = run(*ALONE, MARKER, *script)
    assert "recording already" in gpuprof("ctl", process.pid, "resume").stderr
    assert not gpuprof("ctl", process.pid, "pause").stderr
    assert "paused already" in gpuprof("ctl", process.pid, "pause").stderr
    assert status(process.pid)["state"].startswith("paused for")
    go_on(process)
    gpuprof("ctl", process.pid, "resume")
    go_on(process)
    go_on(process)
    assert set(counts(report(), "host")) == {"a", "c"}


def test_pause_stops_a_program_that_resumed_by_itself(run):
    process = run(*ALONE, "--paused", MARKER, *"resume push a pop await push b pop".split())
    gpuprof("ctl", process.pid, "pause")
    go_on(process)
    assert set(counts(report(), "host")) == {"a"}


@pytest.mark.parametrize("flags", [["--paused"], ["--delay", "1h"]])
def test_a_process_that_starts_after_a_pause_leaves_it_out_too(run, flags):
    process = run(*ALONE, *flags, "sh", "-c", f"echo ready; read x; {MARKER} push kept pop")
    time.sleep(0.1)
    gpuprof("ctl", process.pid, "resume")
    go_on(process)
    result = report()
    [gap] = result["unrecorded"]
    assert gap["duration_ns"] > 100e6 and set(counts(result, "host")) == {"kept"}
    assert result["run"]["window_ns"] == result["run"]["wall_ns"] - gap["duration_ns"]


def switch(process, *verbs):
    for verb in verbs:
        gpuprof("ctl", process.pid, verb)


def pauses_of(result):
    """Every process is to have the same, and the window is to leave them out."""
    pauses = sorted({(gap["start_ns"], end_of(gap)) for gap in result["unrecorded"]})
    paused_ns = sum(end - start for start, end in pauses)
    assert result["run"]["window_ns"] == result["run"]["wall_ns"] - paused_ns
    return pauses


@pytest.mark.parametrize("afterwards", ["push b pop", ""])
def test_a_quiet_process_misses_no_pause(run, afterwards):
    process = run(*ALONE, MARKER, "push", "a", "pop", "await", *afterwards.split())
    switch(process, "pause", "resume", "pause", "resume", "pause")
    wait_until(lambda: len(report()["unrecorded"]) == 3)
    gpuprof("ctl", process.pid, "dump", "dump")
    dumped = report(capture="dump")
    switch(process, "resume")
    go_on(process)
    result = report()
    first, second, third = pauses_of(result)
    assert pauses_of(dumped) == [first, second, (third[0], dumped["run"]["wall_ns"])]
    assert third[1] < result["run"]["wall_ns"]
    paused_s = (result["run"]["wall_ns"] - result["run"]["window_ns"]) / 1e9
    assert warned(result, f"paused for {paused_s:.3f} s")


def test_a_pause_holds_for_processes_that_have_ended_or_are_yet_to_start(run):
    brief = f"{MARKER} push a pop"
    process = run(*ALONE, "sh", "-c", f"{brief}; echo ready; read x; {brief}")
    switch(process, "pause", "resume", "pause", "resume")
    go_on(process)
    result = report()
    assert len(pauses_of(result)) == 2 and [g["pid"] for g in result["unrecorded"]] == [None] * 2


def test_a_process_that_can_open_no_file_misses_no_pause(run):
    process = run(*ALONE, MARKER, *"push a pop nofiles await push b pop".split())
    switch(process, "pause", "resume", "pause", "resume")
    go_on(process)
    assert len(pauses_of(report())) == 2


@pytest.mark.skipif(not WORKLOAD.exists(), reason="built without OpenCL")
def test_a_device_is_not_idle_in_pauses_outside_the_life_of_its_process(run):
    script = f"echo ready; read x; {WORKLOAD} launches 3 >/dev/null; echo ready; read x"
    process = run("--delay", "1h", "sh", "-c", script)
    switch(process, "resume")
    go_on(process)
    switch(process, "pause")
    go_on(process)
    result = report()
    assert [gap["pid"] for gap in result["unrecorded"]].count(None) == 2 and pauses_of(result)
    assert idle_sum(result) == result["run"]["window_ns"]


def test_a_process_and_its_run_take_turns_to_switch(run):
    script = "push a pop await resume push b pop pause await push c pop".split()
    process = run(*ALONE, MARKER, *script)
    switch(process, "pause")
    go_on(process)
    switch(process, "resume", "pause", "resume")
    go_on(process)
    result = report()
    assert set(counts(result, "host")) == {"a", "b", "c"}
    first, second, _ = pauses_of(result)
    assert first[1] <= named(table("events"), "b")["start_ns"] <= second[0]


def test_a_killed_run_keeps_its_pauses(run):
    process = run(*ALONE, "-s", "core.keep_last=1h", MARKER, "push", "a", "pop", "await")
    switch(process, "pause", "resume", "pause")
    wait_until(lambda: len(report()["unrecorded"]) == 2)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    wait_until(lambda: not gpuprof("pack", CAPTURE, status=None).returncode)
    assert len(pauses_of(report())) == 2


def test_a_report_of_a_live_run_does_not_warn_of_the_sampler(run):
    run(*STRANGER, "-b", "stranger", MARKER, "push", "a", "pop", "await")
    wait_until(lambda: len(table("processes")) == 2)
    [warning] = [text for text in report()["warnings"] if "still running" in text]
    assert "(marker)" in warning


def test_delay_and_duration(run):
    script = "push early pop await push kept pop await push late pop".split()
    process = run(*ALONE, "--delay", "1h", MARKER, *script)
    assert status(process.pid)["state"].startswith("paused")
    gpuprof("ctl", process.pid, "resume")
    go_on(process)
    go_on(process)
    assert set(counts(report(), "host")) == {"kept", "late"}

    process = run(*ALONE, "--paused", "--delay", "1ms", MARKER, "await", "push", "kept", "pop")
    wait_until(lambda: status(process.pid)["state"].startswith("recording"))
    go_on(process)
    assert set(counts(report(), "host")) == {"kept"}

    process = run(*ALONE, "-s", "core.duration=1ms", MARKER, "await", "push", "late", "pop")
    wait_until(lambda: status(process.pid)["state"].startswith("paused"))
    go_on(process)
    assert not counts(report(), "host") and report()["run"]["exit_code"] == 0
    assert warned(profile(*ALONE, "--delay", "1h", MARKER, "ranges", 1), "before the delay")
    assert "more than 0" in gpuprof("run", "--duration", "0s", "true", status=125).stderr


@pytest.mark.parametrize("by_ctl", [False, True])
def test_the_duration_of_a_paused_run_counts_from_its_first_resume(run, by_ctl):
    script = ["await", *([] if by_ctl else ["resume"]), *"await push late pop".split()]
    process = run(*ALONE, "--paused", "--duration", "50ms", MARKER, *script)
    time.sleep(0.2)
    assert status(process.pid)["state"].startswith("paused, but")
    if by_ctl:
        gpuprof("ctl", process.pid, "resume")
    go_on(process)
    wait_until(lambda: status(process.pid)["state"].startswith("paused for"))
    go_on(process)
    result = report()
    first, second = result["unrecorded"]
    assert not counts(result, "host") and second["start_ns"] - end_of(first) >= 50e6


def test_record_is_found_by_the_process_that_it_watches():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as watched:
        words = [*STRANGER, "record", "-o", CAPTURE, "-f", "json=out", "-p", str(watched.pid)]
        process = subprocess.Popen([GPUPROF, *words, "--delay", "1h"])
        wait_until(lambda: not gpuprof("ctl", watched.pid, "status", status=None).returncode)
        assert status(watched.pid)["state"].startswith("paused")
        gpuprof("ctl", watched.pid, "dump", "dump")
    assert process.wait() == 0 and report(capture="dump")["run"]["complete"]


def test_a_dump_is_whole_and_stands_alone(run):
    process = run(*ALONE, MARKER, *"push all ranges 30000 await ranges 5 pop".split())
    os.chmod(CAPTURE, 0o600)
    gpuprof("ctl", process.pid, "dump", "dump")
    assert "another gpuprof" in gpuprof("ctl", process.pid, "dump", CAPTURE, status=1).stderr
    assert "cannot create" in gpuprof("ctl", process.pid, "dump", "no/dump", status=1).stderr
    gpuprof("pack", "dump")
    go_on(process)
    result = report(capture="dump")
    assert counts(result, "host") == {"all": 1, "a": 30000, "b": 30000}
    assert result["run"]["complete"] and result["run"]["exit_code"] is None
    assert os.stat("dump").st_mode & 0o777 == 0o600 and not os.listdir("tmp")
    assert counts(report(), "host")["a"] == 30005 and not report()["warnings"]


@pytest.mark.parametrize("limits", [[], ["-s", "core.keep_last=20ms"]])
def test_a_dump_of_a_busy_run_has_each_call_once(limits):
    words = [*limits, "run", *ALONE, "-o", CAPTURE, "-f", "json=out", CALLER, "progress", "1"]
    process = subprocess.Popen([GPUPROF, *words, "2000000000"], start_new_session=True)
    try:
        wait_until(lambda: os.path.exists(CAPTURE) and os.path.getsize(CAPTURE) > 100000)
        for _ in range(3):
            gpuprof("ctl", process.pid, "dump", "dump")
            result = report(capture="dump")
            [row] = result["tally"]
            dropped = result["lost"].get("keep_last", 0)
            assert result["run"]["complete"] or warned(result, "trimmed the capture while")
            if result["run"]["complete"]:
                made = dropped + row["count"] - len(result["unfinished"])
                assert row["bytes"] == sum(range(made // 8 * 8, dropped, -8))
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def check_that_samplers_rest(process, resume):
    """The stack sampler looks about 200 times a second at a thread that gives a GPU no work."""
    helpers = set(children(process.pid)) - {status(process.pid)["program"]}

    def wakes():
        return wakes_of(process.pid, *helpers)

    before, started = wakes(), time.monotonic()
    time.sleep(0.5)
    assert helpers and wakes() - before < 10 + 25 * (time.monotonic() - started)
    resume()
    wait_until(lambda: wakes() - before > 100 + 25 * (time.monotonic() - started))


def test_a_paused_run_rests(run):
    process = run("/usr/bin/python3", "-c", "print('ready', flush=True); input()")
    gpuprof("ctl", process.pid, "pause")
    check_that_samplers_rest(process, lambda: gpuprof("ctl", process.pid, "resume"))


def test_a_run_that_starts_paused_rests_until_its_program_resumes(run):
    process = run("--paused", MARKER, "await", "resume", "await")
    check_that_samplers_rest(process, lambda: go_on(process))


def test_ctl_says_why_it_cannot(run):
    def refusal(*words, status=1):
        return gpuprof("ctl", *words, status=status).stderr

    assert "not a process id" in refusal("me", "status")
    assert "not part of a gpuprof run" in refusal(os.getpid(), "pause")
    assert "did you mean 'pause'" in refusal(1, "puase", status=2)
    assert "one file" in refusal(1, "dump", status=2)
    process = run(*ALONE, MARKER, "push", "a", "await")
    program = status(process.pid)["program"]
    process.kill()
    process.wait()
    assert "no process" in refusal(process.pid, "status")
    assert f"process {program} has ended" in refusal(program, "status")
    process.stdin.close()


def test_another_users_process_is_refused():
    """Root is refused too. Others have no way to start a process as somebody else."""
    if os.geteuid():
        pytest.skip("it needs root")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=65534, cwd="/") as other:
        assert "another user's" in gpuprof("ctl", other.pid, "pause", status=1).stderr


def test_the_files_of_another_users_run_are_not_opened():
    """Opening this one would never return."""
    if os.geteuid():
        pytest.skip("it needs root")
    source = """
        #include <fcntl.h>
        #include <stdio.h>
        #include <sys/mman.h>
        #include <unistd.h>
        int main(void) {
            const int fd = open("gpuprof-other/session", O_RDWR | O_CREAT, 0600);
            if (mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED || setuid(65534))
                return 1;
            puts("ready");
            fflush(stdout);
            return getchar() == 0;
        }"""
    compile_c("./gpuprof-mock", source)
    os.mkdir("gpuprof-other")
    os.mkfifo("gpuprof-other/run")
    with subprocess.Popen("./gpuprof-mock", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline() == b"ready\n"
        assert str(other.pid) not in execute("timeout", 20, GPUPROF, "ctl", status=2).stderr
