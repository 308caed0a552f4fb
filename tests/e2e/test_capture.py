"""Captures that are unfinished, damaged or foreign."""

import ctypes
import json
import os
import random
import signal
import struct
import time
from pathlib import Path

import forge
from harness import (
    CAPTURE,
    MARKER,
    counts,
    gpuprof,
    profile,
    report,
    start,
    table,
    wait_until,
    warned,
)


def test_an_unfinished_capture_opens_while_it_runs_and_after_a_kill():
    process = start(MARKER, "ranges", 30000, "hang", start_new_session=True)
    try:
        live = report()
    finally:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    wait_until(lambda: warned(report(), "ended abruptly"))
    dead = report()
    assert counts(live, "host") == counts(dead, "host") == {"a": 30000, "b": 30000}
    assert warned(live, "still being written") and warned(dead, "did not finish")
    assert not live["run"]["complete"] and not dead["run"]["complete"]
    assert dead["run"]["exit_code"] is None


def test_killing_gpuprof_while_it_packs_loses_and_doubles_nothing():
    """The program goes on alone, and the spool grows to hold the rest."""
    for delay in (0, 0.002, 0.005, 0.01, 0.02):
        process = start("sh", "-c", f"echo ready; {MARKER} ranges 150000; echo done")
        time.sleep(delay)
        process.kill()
        assert process.stdout.readline() == "done\n"
        process.wait()
        result = report()
        assert counts(result, "host") == {"a": 150000, "b": 150000}
        assert result["run"]["wall_ns"] >= result["tally"][0]["total_ns"] > 0


def test_chunks_are_handed_back():
    process = start(MARKER, *["ranges", 4000, "sleep", 20] * 40, "hang")
    [spool] = Path("tmp").glob("*/*.spool")
    size, mode = spool.stat().st_size, spool.parent.stat().st_mode
    process.terminate()
    process.wait(20)
    # 20 MB of records have gone through it.
    assert size < 10e6 and mode & 0o777 == 0o700
    assert counts(report(), "host")["a"] == 160000


def test_damage_gives_the_intact_blocks_and_a_warning():
    whole = profile(MARKER, *["counter", "c", 1, "ranges", 2000] * 6)
    original = Path(CAPTURE).read_bytes()
    places = random.Random(1).sample(range(len(original)), 60)
    for place in [0, 8, 13, 16, 20, 80, len(original) - 1] + places:
        damaged = bytearray(original)
        damaged[place] ^= 1 << place % 8
        Path("damaged").write_bytes(damaged)
        result = report(capture="damaged")
        assert result["tally"] == whole["tally"] or warned(result, "damaged"), place
        assert 9000 < counts(result, "host")["a"] <= 12000
    for length in places[:15]:
        Path("short").write_bytes(original[:length])
        outcome = gpuprof("report", "-f", "json", "short", status=None)
        assert "cut short" in outcome.stdout + outcome.stderr and outcome.returncode in (0, 1)


def test_what_is_not_a_capture_is_refused_by_name():
    profile("true")
    newer = bytearray(Path(CAPTURE).read_bytes())
    newer[8:16] = struct.pack("<II", 2, 0xFFFFFFFD)
    Path("newer").write_bytes(newer)
    Path("empty").write_bytes(b"")
    Path("text").write_text("name,category\n" * 9)
    for name, cause in (
        ("newer", "format version 2"),
        ("empty", "empty"),
        ("text", "not a gpuprof capture"),
        ("tmp", "Is a directory"),
        ("missing", "No such file"),
    ):
        message = gpuprof("report", name, status=1).stderr
        assert name in message and cause in message
    assert "same run" in gpuprof("report", CAPTURE, f"./{CAPTURE}", status=1).stderr


def test_captures_merge_in_time_order():
    for name in "ab":
        gpuprof("run", "-o", name, MARKER, "push", name, "sleep", 10, "pop")
    merged = json.loads(gpuprof("report", "-f", "json", "b", "a").stdout)
    first, second = table("events", "b", capture="a")
    assert (first["name"], second["name"]) == ("a", "b") and len(merged["processes"]) == 2
    assert first["start_ns"] + 10e6 < second["start_ns"] < merged["run"]["wall_ns"]


def test_hosts_are_aligned_by_wall_clock_and_the_report_says_how_well():
    def host(name, wall_clock_ns, **more):
        span = forge.block(forge.RECORDS, forge.records(1, name.encode()), count=1)
        forge.write(name, span, host=name, boot=name, wall_clock_ns=wall_clock_ns, **more)

    host("a", 7000, wall_clock_error_ns=2000000)
    host("b", 5000, wall_clock_error_ns=500000)
    host("c", 6000, wall_clock_error_ns=1000000)
    host("loose", 6000)
    events = table("events", "a", "b", capture="c")
    assert [(row["name"], row["start_ns"]) for row in events] == [
        ("b", 0),
        ("c", 1000),
        ("a", 2000),
    ]
    result = report("a", "b", capture="c")
    assert result["run"]["alignment_ns"] == 3000000 and warned(result, "within 3.000 ms")
    result = report("a", capture="loose")
    assert result["run"]["alignment_ns"] is None and warned(result, "loose is not known to be")
    assert report(capture="loose")["run"]["alignment_ns"] == 0


def test_a_capture_holds_no_environment_variable(monkeypatch):
    monkeypatch.setenv("SECRET_NAME", "secret value")
    profile(MARKER, "push", "visible", "pop")
    zstd = ctypes.CDLL("libzstd.so.1")
    data, unpacked = Path(CAPTURE).read_bytes(), b""
    for _, place, length in forge.blocks(CAPTURE):
        frame, room = data[place:][56:length], ctypes.create_string_buffer(1 << 20)
        size = zstd.ZSTD_decompress(
            room, ctypes.c_size_t(len(room)), frame, ctypes.c_size_t(len(frame))
        )
        assert size > 0
        unpacked += room.raw[:size]
    assert b"visible" in unpacked and b"secret" not in unpacked.lower()
