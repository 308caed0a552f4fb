"""SIGKILL at seeded moments. GPUPROF_KILLS=1000 makes that many."""

import fcntl
import json
import mmap
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD, CAPTURE, GPUPROF, counts, gpuprof, named, report, wait_until, warned

CALLER = BUILD / "tests/capture/caller"
KILLS = int(os.environ.get("GPUPROF_KILLS", 36))
COUNT = 200000
VICTIMS = ("program", "gpuprof", "both")


def is_locked(path):
    with open(path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def wait_for_the_end():
    """A dying process lets go of its locks after its pipe, and counts as running until then."""
    files = [*Path().glob(CAPTURE), *Path("tmp").glob("*/ledger"), *Path("tmp").glob("*/*.spool")]
    wait_until(lambda: not any(map(is_locked, files)))


def kill_at_a_moment(chance, victim, settings):
    """Returns how many calls of each thread had returned."""
    Path("progress").write_bytes(bytes(64))
    with open("progress", "r+b") as file:
        words = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")
    command = [*settings, "-s", "core.sinks=none", "run", "-b", "none", "-o", CAPTURE]
    process = subprocess.Popen(
        [GPUPROF, *command, CALLER, "progress", "2", str(COUNT)],
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    # Some moments are while gpuprof starts, and some while it packs the rest and ends.
    calls = min(chance.randint(-COUNT // 8, COUNT * 9 // 8), COUNT)
    while words[1] < calls or (victim == "program" and not words[0]):
        assert process.poll() is None or words[1] == COUNT
        time.sleep(0.0002)
    time.sleep(chance.random() * (0.001 if 0 < calls < COUNT else 0.01))
    try:
        target = {"program": words[0], "gpuprof": process.pid, "both": -process.pid}[victim]
        if process.poll() is None:
            os.kill(target, signal.SIGKILL)
    except ProcessLookupError:
        pass
    process.communicate(timeout=60)
    wait_for_the_end()
    return words[1:3].tolist()


def check_calls(result, returned):
    """A thread may have one more call than it lived to count: recorded, or else unfinished."""
    found = counts(result, "api")
    dropped = result["lost"].get("keep_last", 0)
    assert result["lost"]["records"] == dropped and not warned(result, "damaged")
    unfinished = [row["name"] for row in result["unfinished"]]
    assert len(unfinished) <= sum(found.values()) + dropped - sum(returned) <= len(returned)
    for thread, calls in enumerate(returned, 1):
        if calls and not dropped:
            row = named(result["tally"], f"call {thread}")
            eighths = row["count"] // 8
            assert unfinished.count(row["name"]) <= row["count"] - calls <= 1
            assert row["bytes"] == 4 * eighths * (eighths + 1)
    if result["run"]["complete"]:
        assert returned == [COUNT, COUNT] and result["run"]["exit_code"] == 0
    else:
        assert result["warnings"] or result["run"]["signal"] == signal.SIGKILL


def pack(result):
    gpuprof("pack", CAPTURE)
    packed = report()
    for key in ("tally", "unfinished", "lost", "run", "processes"):
        assert packed[key] == result[key]
    assert not os.listdir("tmp") and not list(Path().glob("*.trimming"))


@pytest.mark.parametrize("victim", VICTIMS)
def test_every_call_that_returned_is_there(victim):
    incomplete = 0
    for seed in range(VICTIMS.index(victim), KILLS, len(VICTIMS)):
        print("seed", seed)
        settings = ["-s", "core.keep_last=2ms"] if seed % 4 == 3 else []
        returned = kill_at_a_moment(random.Random(seed), victim, settings)
        outcome = gpuprof("report", "-f", "json", CAPTURE, status=None)
        if outcome.returncode:
            assert returned == [0, 0] and not os.listdir("tmp"), outcome.stderr
        else:
            result = json.loads(outcome.stdout)
            check_calls(result, returned)
            pack(result)
            incomplete += not result["run"]["complete"]
        Path(CAPTURE).unlink(missing_ok=True)
    print(f"{victim}: {incomplete} incomplete runs")
    assert incomplete


def test_a_kill_while_gpuprof_sets_up_leaves_nothing_that_pack_cannot_remove():
    for seed in range(KILLS // 3):
        process = subprocess.Popen(
            [GPUPROF, "-s", "core.sinks=none", "run", "-b", "none", "-o", CAPTURE, "true"]
        )
        while not os.path.exists(CAPTURE):
            assert process.poll() in (None, 0)
        time.sleep(random.Random(seed).random() ** 3 * 0.005)
        process.kill()
        process.wait()
        wait_until(lambda: "still" not in gpuprof("pack", CAPTURE, status=None).stderr)
        assert not os.listdir("tmp"), seed
        os.unlink(CAPTURE)
