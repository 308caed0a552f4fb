"""Cuts, figures and the three sinks."""

import csv
import fcntl
import math
import os
import pty
import pwd
import signal
import socket
import struct
import subprocess
import termios
from pathlib import Path

import pytest
from harness import (
    CAPTURE,
    GPUPROF,
    MARKER,
    STRANGER,
    counts,
    end_of,
    gpuprof,
    named,
    profile,
    report,
    table,
    warned,
)

NASTY = [
    "=1+1",
    'a,"b"\nc',
    "\x1b[2Jwiped\u009b",
    os.fsdecode(b"bad\xff\xc3"),
    "größe\\",
    "x" * 3000,
]


def test_percentiles_are_within_one_percent():
    row = named(profile(MARKER, "ranges", 20000)["tally"], "a")
    durations = sorted(event["duration_ns"] for event in table("events", "--match", "a"))
    assert (row["min_ns"], row["max_ns"], row["total_ns"]) == (
        durations[0],
        durations[-1],
        sum(durations),
    )
    assert row["mean_ns"] == pytest.approx(sum(durations) / 20000, abs=0.5)
    for percent in (50, 99):
        assert row[f"p{percent}_ns"] == pytest.approx(
            durations[math.ceil(200 * percent) - 1], rel=0.01
        )


def test_a_window_clips_totals_and_keeps_whole_spans_for_extremes():
    profile(MARKER, *"push a sleep 5 pop push b sleep 5 pop push c sleep 5 pop".split())
    a, b, c = table("events")
    window = ["--from", f"{end_of(a) - 1000}ns", "--to", f"{c['start_ns']}ns"]
    cut = report(*window)
    assert counts(cut, "host") == {"a": 1, "b": 1}
    assert [named(cut["tally"], "a")[key] for key in ("total_ns", "max_ns")] == [
        1000,
        a["duration_ns"],
    ]
    assert cut["run"]["window_ns"] == c["start_ns"] - end_of(a) + 1000
    assert [event["start_ns"] for event in table("events", *window)] == [
        0,
        b["start_ns"] - end_of(a) + 1000,
    ]
    assert counts(report("--from", f"{end_of(a)}ns"), "host") == {"b": 1, "c": 1}
    assert warned(report("--from", "1m"), "after the run's end")


def test_match_and_range():
    profile(MARKER, *"push gemm1 push x[0] counter c 1 pop pop push gemm2 pop counter c 2".split())
    assert counts(report("--match", "gemm*"), "host") == {"gemm1": 1, "gemm2": 1}
    assert counts(report("--match", "x[0]"), "host") == {"x[0]": 1}
    assert warned(report("--match", "nothing"), "no name")
    cut = report("--range", "gemm1")
    assert counts(cut, "host") == {"gemm1": 1, "x[0]": 1} and cut["counters"][0]["max"] == 1
    assert "did you mean 'gemm2'" in gpuprof("report", "--range", "gem2", CAPTURE, status=1).stderr


def test_busy_time_is_the_union_of_commands():
    result = profile(*STRANGER, "true")
    [device] = result["devices"]
    assert (device["name"], device["busy_ns"], device["peak_concurrency"]) == (
        "Stranger 9000",
        400,
        2,
    )
    assert device["idle_ns"] == result["run"]["wall_ns"] - 400
    assert [result["tally"][0][key] for key in ("category", "total_ns", "bytes_per_s")] == [
        "warp",
        500,
        6e9,
    ]


def test_csv_headers():
    profile("true")
    for name, header in (
        (
            "tally",
            "name,category,backend,count,timed,total_ns,min_ns,mean_ns,p50_ns,p99_ns,max_ns,bytes",
        ),
        ("ranges", "name,count,host_ns,dual_ns,kernel_ns,h2d_ns,d2h_ns,d2d_ns"),
        ("events", "start_ns,duration_ns,category,name,backend,pid,track,bytes,correlation"),
        ("messages", "time_ns,pid,kernel,launch,work_item,text"),
    ):
        assert gpuprof("report", "-f", "csv", "--table", name, CAPTURE).stdout.startswith(header)


def test_names_stay_text_in_every_sink():
    result = profile(MARKER, *(word for name in NASTY for word in ("push", name, "pop")))
    readable = {os.fsencode(name).decode(errors="replace") for name in NASTY}
    assert set(counts(result, "host")) == readable
    gpuprof("report", "-f", "csv=out.csv", "-f", "text=out.txt", "-s", "text.rows=20", CAPTURE)
    with open("out.csv", newline="", encoding="utf-8") as file:
        assert {row["name"] for row in csv.DictReader(file)} == readable - {"=1+1"} | {"'=1+1"}
    lines = Path("out.txt").read_text(encoding="utf-8").split("\n")
    assert all(line.isprintable() and len(line) <= 100 for line in lines)
    assert any(line.startswith("größe\\ ") for line in lines)


@pytest.mark.parametrize("environment, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_only_on_a_terminal(environment, coloured):
    profile(MARKER, "ranges", 1)
    assert "\x1b" not in gpuprof("report", CAPTURE).stdout
    ours, theirs = pty.openpty()
    subprocess.run(
        [GPUPROF, "report", CAPTURE],
        stdout=theirs,
        check=True,
        env=os.environ | {"TERM": "xterm"} | environment,
    )
    text = os.read(ours, 65536)
    assert b"gpuprof" in text and (b"\x1b[1m" in text) == coloured


def test_a_failed_write_is_said_and_leaves_the_old_file():
    profile(MARKER, "ranges", 5000)
    events = ["--table", "events", CAPTURE]
    assert "No space left" in gpuprof("report", "-f", "csv=/dev/full", *events, status=1).stderr
    Path("out").write_text("old")
    failed = gpuprof(
        *STRANGER, "-s", "stranger.mode=fails", "report", "-f", "stranger=out", CAPTURE, status=1
    )
    assert "out of ink" in failed.stderr and Path("out").read_text() == "old"
    assert not list(Path().glob(".gpuprof-*"))


@pytest.mark.parametrize(
    "words, status",
    [
        (["report", "-f", "csv", "--table", "events", "-f", "json=after", CAPTURE], 0),
        (["report", "-f", "text=/dev/stdout", "-f", "json=after", CAPTURE], 0),
        (["diff", "-f", "text", "-f", "json=after", CAPTURE, CAPTURE], 0),
        (["run", "-f", "text", "-f", "json=after", "true"], 0),
        (["-c", "noisy.ini", "run", "-f", "text", "-f", "json=after", "sh", "-c", "exit 3"], 3),
        (["run", "-f", "json=after", "yes"], -signal.SIGPIPE),
        (["list", "options"], 0),
    ],
)
def test_a_reader_that_has_left_is_no_error(words, status):
    profile(MARKER, "ranges", 5000)
    Path("noisy.ini").write_text("[elsewhere]\nkey = 1\n")
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([GPUPROF, *words], stdout=writer, stderr=writer).returncode == status
    assert Path("after").exists() == ("json=after" in words)


def test_formulas_are_guarded_after_white_space():
    formulas = [" =1", "\n+1", " \t@a", "\u00a0-1", "\u3000 \ufeff=1"]
    plain = [" a=1", " ", "\u20ac=1"]
    profile(MARKER, *(word for name in formulas + plain for word in ("push", name, "pop")))
    assert {row["name"] for row in table("tally")} == {"'" + name for name in formulas} | set(plain)


def test_fields_in_a_reports_path():
    Path("lab.ini").write_text("[core]\nsinks = csv\n[csv]\npath = %h-%u-%t.csv\n")
    gpuprof("-c", "lab.ini", "run", "-o", "%h-%u-%t.gpuprof", "sleep", "1")
    stem = f"{socket.gethostname()}-{pwd.getpwuid(os.geteuid()).pw_name}"
    [capture] = Path().glob(f"{stem}-2*.gpuprof")
    assert capture.with_suffix(".csv").exists()
    gpuprof("report", "-f", "%h-%u.json", "-f", "csv=100%.%%h", capture)
    assert Path(f"{stem}.json").exists() and Path("100%.%h").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's link")
@pytest.mark.parametrize("path", ["shared/theirs", "ours", "shared/to-a-device"])
def test_another_users_link_in_a_sticky_folder_is_not_followed(path):
    profile("true")
    Path("precious").write_text("old")
    os.mkdir("shared")
    os.chmod("shared", 0o1777)
    os.symlink("shared/theirs", "ours")
    for link, target in ("shared/theirs", "../precious"), ("shared/to-a-device", "/dev/null"):
        os.symlink(target, link)
        os.lchown(link, 12345, 12345)
    assert "another user's link" in gpuprof("report", "-f", f"csv={path}", CAPTURE, status=1).stderr
    assert Path("precious").read_text() == "old"
    os.lchown("shared/theirs", 0, 0)
    gpuprof("report", "-f", "csv=ours", CAPTURE)
    assert Path("precious").read_text().startswith("name,")


def test_match_is_named_and_leaves_idle_time_unknown():
    profile(*STRANGER, "true")
    [device] = report("--match", "jump")["devices"]
    assert (device["busy_ns"], device["idle_ns"]) == (400, None)
    assert "Only matching jump" in gpuprof("report", "--match", "jump", CAPTURE).stdout


def test_warnings_reach_the_user_of_a_format_without_them():
    profile("true")
    assert "nothing was" in gpuprof("report", "-f", "text=out", "-f", "csv", CAPTURE).stderr
    assert gpuprof("report", "-f", "text", "-f", "csv=out", CAPTURE).stderr == ""


def test_the_text_fits_a_small_terminal():
    profile(*STRANGER, MARKER, "names", 30, "counter", "c", 1)
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 26, 80, 0, 0))
    subprocess.run([GPUPROF, "report", CAPTURE], stdout=theirs, check=True)
    os.close(theirs)
    text = b""
    while b"Capture: " not in text:
        text += os.read(ours, 65536)
    assert text.count(b"\n") < 26 < gpuprof("report", CAPTURE).stdout.count("\n")
