"""`record`: samplers without a program."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import CAPTURE, GPUPROF, STRANGER, counts, gpuprof, report, wait_until, warned

RECORD = [*STRANGER, "record", "-o", CAPTURE, "-f", "json"]


def begin(*words):
    process = subprocess.Popen([GPUPROF, *RECORD, *map(str, words)], stdout=subprocess.PIPE)
    wait_until(lambda: Path(CAPTURE).exists() and Path(CAPTURE).stat().st_size)
    return process


def outcome(process):
    result = json.loads(process.communicate(timeout=20)[0])
    assert process.returncode == 0 and os.listdir("tmp") == []
    assert counts(result, "warp") == {"jump": 3} and result["run"]["complete"]
    return result


def test_for_a_time():
    result = outcome(begin("--duration", "30ms"))
    assert result["run"]["wall_ns"] >= 30e6 and result["run"]["exit_code"] is None
    assert result["run"]["command"] == ["gpuprof", "record"]
    assert not warned(result, "nothing was recorded") and result["tally"] == report()["tally"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_until_a_signal(number):
    process = begin()
    process.send_signal(number)
    outcome(process)


def test_while_a_process_lives():
    with subprocess.Popen(["cat", "-"], stdin=subprocess.PIPE) as watched:
        wait_until(lambda: Path(f"/proc/{watched.pid}/cmdline").read_text() == "cat\0-\0")
        process = begin("-p", watched.pid)
        assert process.poll() is None
    assert outcome(process)["run"]["command"] == ["cat", "-"]


def test_a_process_that_ends_as_soon_as_the_capture_exists_keeps_its_name():
    with subprocess.Popen(["cat", "-"], stdin=subprocess.PIPE) as watched:
        wait_until(lambda: Path(f"/proc/{watched.pid}/cmdline").read_text() == "cat\0-\0")
        process = subprocess.Popen(
            [GPUPROF, *RECORD, "-p", str(watched.pid)], stdout=subprocess.PIPE
        )
        while not os.path.exists(CAPTURE):
            assert process.poll() is None
        process.send_signal(signal.SIGSTOP)
    process.send_signal(signal.SIGCONT)
    assert outcome(process)["run"]["command"] == ["cat", "-"]


def test_it_ends_with_its_last_sampler():
    result = json.loads(gpuprof(*RECORD, "-s", "stranger.mode=crashes", "-b", "stranger").stdout)
    assert warned(result, "sampler died")


@pytest.mark.parametrize(
    "flags, status, cause",
    [
        (["./app"], 2, "gpuprof run ./app"),
        (["-p", "me"], 2, "not a process id"),
        (["-p", "2000000000"], 1, "there is no process"),
        (["--duration", "5"], 2, "is not a time"),
        (["--duration", "0"], 2, "more than 0"),
        (["--paused"], 2, "not an option here"),
        (["-b", "none"], 1, "no backend with a sampler"),
        (["-b", "stranger", "-s", "stranger.mode=fails"], 1, "counters are denied"),
    ],
)
def test_mistakes(flags, status, cause):
    assert cause in gpuprof(*RECORD, *flags, status=status).stderr
    assert os.listdir() == ["tmp"] and os.listdir("tmp") == []
