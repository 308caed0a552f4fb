"""[core] dump_slow: the flight recorder saves the time around a slow step."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import SERVICE, children, gpuprof, name_of, report, start, table, wait_until, warned

SETTINGS = ["-s", "core.keep_last=4s", "-s", "core.dump_slow=40x", "-s", "core.max_dumps=1"]


def helpers(pid):
    return {name_of(child): child for child in children(pid)}


@pytest.mark.skipif(not SERVICE.exists(), reason="the OpenCL programs are not built")
def test_a_slow_step_without_marks_is_saved():
    """The program does 60 steps for each line of its input, so the wait for one is a slow step."""
    options = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with start(*SETTINGS, SERVICE, 60, 5, "no mark", **options) as process:
        lookout = Path(f"/proc/{helpers(process.pid)['gpuprof-slow']}/stat")
        assert int(lookout.read_text().split()[18]) > os.nice(0)
        while not Path("run.slow-1.gpuprof").exists():
            subprocess.run(["sleep", "0.7"], check=True)
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "ready\n"
            assert report()["run"]["wall_ns"] < 30e9
        note = process.stderr.readline()
        wait_until(lambda: lookout.read_text().split()[2] == "Z")
        process.communicate()
    assert "times the usual" in note and "run.slow-1.gpuprof, and core.max_dumps" in note
    result = report(capture="run.slow-1.gpuprof")
    assert result["run"]["complete"] and warned(result, "saved because a step took")
    assert table("iterations_slow", capture="run.slow-1.gpuprof")[0]["duration_ns"] > 2e8
    assert process.returncode == 0 and not Path("run.slow-2.gpuprof").exists()


@pytest.mark.skipif(not SERVICE.exists(), reason="the OpenCL programs are not built")
def test_a_slow_step_in_a_gap_of_a_budget_is_saved():
    """A dump's report has only the traced steps, and so not the one that caused it."""

    def is_of_a_gap(dump):
        result = report(capture=dump)
        loop = result["iterations"]
        return loop and loop["traced_count"] and loop["max_ns"] < 3e8

    flags = ["-s", "core.keep_last=2s", "-s", "core.dump_slow=500x", "-s", "core.max_dumps=99"]
    flags += ["--budget", "20%", "-s", "opencl.event_cost=100us"]
    with start(*flags, SERVICE, 2000, 0, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while not any(map(is_of_a_gap, Path().glob("run.slow-*.gpuprof"))):
            subprocess.run(["sleep", "0.3"], check=True)
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "ready\n"
            assert report()["run"]["wall_ns"] < 30e9
        assert "cannot see" not in process.communicate()[1]


def test_a_run_without_a_loop_saves_nothing():
    result = gpuprof(*SETTINGS, "run", "-o", "run.gpuprof", "--every", "1s", "sleep", "1.4")
    assert "error" not in result.stderr and sorted(os.listdir()) == ["run.gpuprof", "tmp"]


@pytest.mark.parametrize(
    "setting, words",
    [("dump_slow=fast", "such as 3x"), ("keep_last=1s", "2s or more"), ("max_dumps=0", "1 dump")],
)
def test_settings_are_checked(setting, words):
    assert words in gpuprof(*SETTINGS, "-s", f"core.{setting}", "run", "true", status=125).stderr
