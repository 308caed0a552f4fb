"""Input past a stated limit gets a clear answer, under a cap on memory and processor time."""

import json
import os
import re
import resource
from pathlib import Path

import forge
import pytest
from harness import BUILD, CAPTURE, MARKER, execute, gpuprof, warned
from model import Program

GENERATE = BUILD / "bench/generate"
# A sanitizer reserves terabytes of addresses, and is several times slower.
SANITIZED = "GPUPROF_SANITIZED" in os.environ


def capped(*words, mib=128, seconds=2, files=1024, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds * (10 if SANITIZED else 1),) * 2)
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_DATA, (mib << 20,) * 2)

    return gpuprof(*words, preexec_fn=cap, **options)


def capped_report(*words, **options):
    return json.loads(capped("report", "-f", "json", *words, **options).stdout)


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: "; comment\n" * 500000, "over 4 MiB"),
        (lambda: "[core]\nsinks = " + '"a",' * 900000, "lab.ini:2: the line is over 64 KiB"),
        (lambda: "[core]\n" + "sinks = text\n" * 300000, "at most 10000 settings"),
        (lambda: "[core]\n" + "sink = text\n" * 9000, "further mistakes"),
        (lambda: "a = 1\n" * 600000, "further mistakes"),
    ],
)
def test_an_ini_file_past_a_limit(make, cause):
    Path("lab.ini").write_text(make())
    message = capped("-c", "lab.ini", "list", status=1).stderr
    assert cause in message and message.count("\n") <= 21


def test_what_has_no_end_or_no_offsets():
    assert "over 4 MiB" in capped("-c", "/dev/zero", "list", status=1).stderr
    assert "not a gpuprof capture" in capped("report", "/dev/zero", status=1).stderr
    os.mkfifo("pipe")
    assert "not a pipe" in capped("report", "pipe", status=1).stderr


@pytest.mark.parametrize(
    "name, size, count, kept",
    [
        (b"x" * 65536, None, 65536, True),
        (b"x" * 65537, None, 5, False),
        (b"x", None, 65537, False),
        (b"x", 32 << 20, 5, False),
        (b"x", 0xFFFFFFFF, 5, False),
    ],
    ids=["at the limits", "name", "records", "false size", "size"],
)
def test_a_block_past_a_limit_is_skipped(name, size, count, kept):
    good = forge.block(forge.RECORDS, forge.records(3), count=3)
    odd = forge.block(forge.RECORDS, forge.records(count, name), count=count, size=size)
    forge.write("odd", odd, good)
    result = capped_report("odd")
    assert sum(row["count"] for row in result["tally"]) == 3 + count * kept
    assert warned(result, "damaged") != kept


def test_small_files_that_would_unpack_to_gigabytes():
    bomb = forge.block(forge.RECORDS, forge.records(1), filler=31 << 20, count=1)
    forge.write("blocks", bomb * 1000)
    assert "over 8 GiB of blocks cover one moment" in capped("report", "blocks", status=1).stderr
    talk = [forge.block(forge.PROCESS, b"pid=1", 31 << 20, process=n) for n in range(1000)]
    forge.write("facts", *talk)
    assert "over 256 MiB" in capped("report", "facts", status=1, mib=512, seconds=10).stderr


def wide_histograms(category):
    """The payload of 8,192 names, each with 8 durations from 0 to 2^56 ns: 30 KB in a report."""
    strings = forge.numbers(8193) + b"c%d\0" % category + b"".join(b"%d\0" % n for n in range(8192))
    shapes = b"".join(
        forge.numbers(8, 1, 0, 0, name + 2, 1, 0, 0, 0, 2, 0, 8, 0, 0) for name in range(8192)
    )
    order = bytes(n % 256 for n in range(8192)) * 8 + bytes(n // 256 for n in range(8192)) * 8
    planes = bytes(2 * (plane == row) for plane in range(8) for row in range(8))
    return strings + forge.numbers(1, 1, 7, 0, 0, 8192) + shapes + order + planes * 8192


def test_a_small_capture_cannot_take_all_memory():
    bomb = forge.block(forge.RECORDS, forge.records(1), filler=31 << 20, count=1)
    forge.write("blocks", bomb * 250)
    message = capped("report", "blocks", status=1, mib=1280, seconds=10).stderr
    assert re.search(r"blocks needs over 10\d\d MiB of memory.*core.max_memory", message)


def test_max_memory_covers_the_tables():
    wide = [
        forge.block(forge.RECORDS, wide_histograms(n), count=65536, last_ns=1 << 57)
        for n in range(2)
    ]
    forge.write("wide", *wide, end_ns=1 << 57)
    words = ["report", "-f", "csv=out", "wide"]
    assert "over 32 MiB" in capped("-s", "core.max_memory=32M", *words, status=1, mib=256).stderr
    assert not list(Path().glob("*out*")) and not list(Path().glob(".gpuprof-*"))


def test_scattered_range_numbers_do_not_fill_the_disk():
    every_4096th = forge.records(65536, kind=16, columns=(7, 1, 0, 2 * 4096, 0))
    forge.write("sparse", forge.block(forge.RECORDS, every_4096th, count=65536, flags=1))
    assert "too sparsely" in capped("report", "sparse", status=1, seconds=5).stderr


def test_many_names_cost_linear_time():
    """A quadratic cost would be thousands of seconds. bench/captures.py measures a million."""
    execute(GENERATE, "-n", "4.42e5", "-k", "2e5", "names")
    capped("report", "-f", "csv=tally.csv", "names", mib=400, seconds=10)
    assert Path("tally.csv").read_text().count(",kernel,") == 200000


@pytest.mark.parametrize("sink", ["html", "paraver", "perfetto", "chrome"])
def test_overlapping_spans_cost_no_quadratic_time(sink):
    program = Program()
    for start in range(100000):
        program.record("host", "open", start, 100000)
    capped("report", "-f", f"{sink}=out", program.save(), mib=256, seconds=4)
    assert Path("out").stat().st_size > 100000


def test_many_devices_cost_no_quadratic_time():
    program = Program()
    for turn in range(120000):
        program.record("kernel", "k", turn * 10, 5, "q", f"gpu{turn % 60000}")
        program.record("api", "launch", turn * 10, 5)
    program.work(1200000)
    rows = capped("report", "-f", "csv", program.save(), mib=768, seconds=4).stdout
    assert re.search(r"kernel.*,120000,", rows)


def test_many_waiting_threads_cost_no_quadratic_time():
    program = Program()
    for turn in range(40000):
        program.record("api", "clFinish", turn, 900000, f"thread{turn}")
        program.record("kernel", "k", 40000 + turn * 10, 5, "q", "gpu")
    program.work(1000000)
    words = ["report", "-f", "csv", "--table", "waits", program.save()]
    assert f",{1024 * 40000}," in capped(*words, mib=256, seconds=4).stdout


def test_many_names_in_one_call_cost_no_quadratic_time():
    program = Program()
    program.call("unknown", 2400000)
    for turn in range(240000):
        program.record("kernel", f"k{turn % 120000}", turn * 10, 10, "q", "gpu")
    words = ["report", "-f", "csv", "--table", "waits", program.save()]
    assert capped(*words, mib=512, seconds=4).stdout.count(",2,20") == 120000


@pytest.mark.parametrize("name, script", [("ranges", "push {} pop"), ("counters", "counter {} 1")])
def test_a_name_costs_at_most_a_kilobyte_or_so(name, script):
    words = [word for number in range(30000) for word in script.format(number).split()]
    gpuprof("run", "-b", "none", "-s", "core.sinks=none", "-o", CAPTURE, MARKER, *words)
    rows = capped("report", "-f", "csv", "--table", name, CAPTURE, mib=48).stdout
    assert rows.count("\n") > 30000


def crowd(tracks, names):
    """Makes payloads of 65,536 records of the last name and track, which list many more."""
    strings = b"".join(b"%d\0" % number for number in range(names))
    rest = forge.numbers(tracks, *(n for tid in range(tracks) for n in (1, tid, 0, 0)), names)
    rest += b"".join(
        forge.numbers(65536 * (name == names), 1, 0, tracks - 1, name + 1, 1, 0, 0, 0, 0)
        for name in range(1, names + 1)
    )
    rest += b"\xff" * 2 * 65536 * (names > 1)
    return lambda category: forge.numbers(names + 1) + b"c%d\0" % category + strings + rest


@pytest.mark.parametrize("tracks, names, blocks", [(1, 65536, 33), (65536, 1, 17)])
def test_names_and_tracks_past_their_limits_count_as_others(tracks, names, blocks):
    payload = crowd(tracks, names)
    crowded = [
        forge.block(forge.RECORDS, payload(n), count=65536, process=n) for n in range(blocks)
    ]
    forge.write("crowded", *crowded)
    result = capped_report("crowded", mib=1536, seconds=15)
    assert sum(row["count"] for row in result["tally"]) == blocks * 65536
    assert warned(result, "too many distinct") and not warned(result, "damaged")
    assert ("(others)" in [row["name"] for row in result["tally"]]) == (names > 1)


def test_more_captures_than_open_files():
    for rank in range(1024):
        spans = forge.block(forge.RECORDS, forge.records(rank + 1), count=rank + 1)
        forge.write(f"job.{rank}", spans, rank=rank, boot="same")
    result = capped_report(*Path().glob("job.*"), files=32, seconds=5)
    assert result["tally"][0]["count"] == 1024 * 1025 // 2 and result["run"]["complete"]
    assert sorted(process["rank"] for process in result["processes"]) == list(range(1024))
