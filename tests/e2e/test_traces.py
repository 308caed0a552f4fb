"""The perfetto, chrome, sqlite and paraver formats, and how a format finds its file."""

import json
import os
import pty
import re
import resource
import signal
import sqlite3
import struct
import subprocess
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

import perfetto
import pytest
from harness import BUILD, CAPTURE, GPUPROF, MARKER, NO_STRETCH
from harness import compile_c, execute, gpuprof, report, table
from scenes import CONTROLS, COUNTER, ESTIMATE, LOSS, MARKUP, MENDED, UNTIMED, Scene, awkward

HAS_SQLITE = (BUILD / "plugins/.libs/sqlite.so").exists()
needs_sqlite = pytest.mark.skipif(not HAS_SQLITE, reason="the sqlite sink is not built")
FILES = ["t.pftrace", "t.trace.json", "t.prv", "t.html"] + ["t.db"] * HAS_SQLITE
CUTS = [[], ["--from", "55us", "--to", "1050us"], ["--range", "step"], ["--match", "k[12]"]]
NOT_SPANS = ("warning", "message")


def expected(*words, capture=CAPTURE):
    """Each span's start, duration and name, as the csv sink has them."""
    events = table("events", *words, capture=capture)
    return Counter((row["start_ns"], row["duration_ns"] or 0, row["name"]) for row in events)


def nest(slices):
    """Fails unless each of (start, duration) is inside or outside every other."""
    ends = []
    for start, duration in slices:
        while ends and ends[-1] <= start:
            ends.pop()
        assert not ends or start + duration <= ends[-1]
        ends.append(start + duration)


def read_perfetto(path):
    """Pairs begins with ends as a reader does: by time, each end with the latest begin."""
    names, categories, tracks, events = {}, {}, set(), []
    packets = [perfetto.parse(packet) for packet in perfetto.parse(Path(path).read_bytes())[1]]
    assert packets[0][13] == [1] and all(packet[10] == [1] for packet in packets)
    for packet in packets:
        tracks.update(perfetto.parse(track)[1][0] for track in packet.get(60, []))
        for data in map(perfetto.parse, packet.get(12, [])):
            for number, interned in ((1, categories), (2, names)):
                for entry in map(perfetto.parse, data.get(number, [])):
                    interned[entry[1][0]] = entry[2][0].decode()
        for event in map(perfetto.parse, packet.get(11, [])):
            assert event[11][0] in tracks
            shown = 10 in event and categories[event[3][0]] not in NOT_SPANS
            events.append((packet[8][0], event, names[event[10][0]] if shown else None))
    spans, stacks, values = Counter(), defaultdict(list), []
    for time, event, name in sorted(events, key=lambda item: item[0]):
        [kind], stack = event[9], stacks[event[11][0]]
        if kind == 1:
            stack.append((time, name))
        elif kind == 2:
            start, name = stack.pop()
            spans[start, time - start, name] += 1
        elif kind == 4:
            values += struct.unpack("<d", event[44][0])
        elif name is not None:
            spans[time, 0, name] += 1
    assert not any(stacks.values())
    return spans, values


def read_chrome(path):
    text = Path(path).read_text(encoding="utf-8")
    events = json.loads(text, parse_float=Decimal, parse_constant=pytest.fail)["traceEvents"]
    spans, rows = Counter(), defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            place = int(event["ts"] * 1000), int(event["dur"] * 1000)
            spans[(*place, event["name"])] += 1
            rows[event["pid"], event["tid"]].append(place)
    for row in rows.values():
        nest(row)
    return spans, events


def read_paraver(stem):
    header, *lines = Path(f"{stem}.prv").read_text().splitlines()
    date = r"\d\d/\d\d/\d{4} at \d\d:\d\d"
    end, tasks, model = re.fullmatch(
        rf"#Paraver \({date}\):(\d+)_ns:0:1:(\d+)\((.*)\)", header
    ).groups()
    sizes = [int(size.removesuffix(":0")) for size in model.split(",")]
    rows = Path(f"{stem}.row").read_text(encoding="utf-8").split("\n\n")
    assert [len(level.strip().split("\n")) - 1 for level in rows] == [int(tasks), sum(sizes)]
    titles, labels = {}, {}
    for block in Path(f"{stem}.pcf").read_text(encoding="utf-8").split("\nEVENT_TYPE\n0 ")[1:]:
        first, *values = block.strip("\n").split("\n")
        kind, title = first.split(" ", 1)
        titles[int(kind)] = title
        labels[title] = dict(value.split(" ", 1) for value in values[1:])
    states, events, free, now = Counter(), defaultdict(list), defaultdict(int), 0
    for kind, _, _, task, thread, time, *rest in (map(int, line.split(":")) for line in lines):
        assert now <= time <= int(end) and 1 <= thread <= sizes[task - 1]
        now = time
        if kind == 1:
            assert free[task, thread] <= time <= rest[0]
            free[task, thread] = rest[0]
            continue
        for title, value in zip(map(titles.get, rest[::2]), rest[1::2]):
            if title == "Name" and value:
                states[time, free[task, thread] - time, labels[title][str(value)]] += 1
            elif title == "Name":
                assert time == free[task, thread]
            events[title].append(labels[title].get(str(value), value))
    assert events["Name"].count("End") == sum(states.values())
    return states, events


def on_one_line(spans):
    def plain(name):
        return re.sub("[\0-\x1f\x7f-\x9f]", " ", name).rstrip(" ") or "(empty)"

    return Counter((*span[:2], plain(span[2])) for span in spans.elements())


@pytest.mark.parametrize("cut", CUTS, ids=" ".join)
def test_every_format_has_every_span_of_the_cut(cut):
    gpuprof("report", *(f"-f{name}" for name in FILES), *cut, awkward().write())
    spans = expected(*cut)
    assert 30 < sum(spans.values()) < 500
    assert read_perfetto("t.pftrace")[0] == spans
    assert read_chrome("t.trace.json")[0] == spans
    assert read_paraver("t")[0] == on_one_line(spans)
    if HAS_SQLITE:
        rows = sqlite3.connect("t.db").execute(
            "SELECT start_ns, coalesce(duration_ns, 0), name FROM events"
        )
        assert Counter(rows) == spans


@pytest.mark.parametrize("path", FILES[:2])
def test_perfettos_trace_processor_agrees_with_the_capture(path):
    """Two hosts use the same pid, tids and correlations."""
    captures = [awkward(host).write(f"{host}.gpuprof") for host in ("a", "b")]
    gpuprof("report", "-f", path, *captures)
    flows = "flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in"
    found = perfetto.ask(
        path,
        trouble=("name", "stats WHERE value AND (severity <> 'info' OR name GLOB '*skipped*')"),
        spans=(
            "ts, dur, replace(coalesce(name, ''), '[No name]', '')",
            f"slice WHERE category NOT IN {NOT_SPANS}",
        ),
        flows=(
            "b.category, extract_arg(a.arg_set_id, k), extract_arg(b.arg_set_id, k)",
            f"{flows}, (SELECT key AS k FROM args WHERE key GLOB '*.correlation' LIMIT 1)",
        ),
        nested=("name", "slice WHERE category = 'kernel' AND depth"),
        counters=("name, value", "counter JOIN counter_track t ON t.id = track_id"),
        warnings=("name", "slice WHERE category = 'warning'"),
        notes=("string_value", "args WHERE key GLOB '*.note'"),
        texts=("string_value", "args WHERE key GLOB '*.text'"),
    )
    assert found["trouble"] == found["nested"] == []
    assert Counter(map(tuple, found["spans"])) == expected(captures[0], capture=captures[1])
    assert sum(kind == "kernel" for kind, _, _ in found["flows"]) == 2 * 107
    assert all(call and call == command for _, call, command in found["flows"])
    assert sorted(value for _, value in found["counters"]) == [1e-3] * 4 + [10.5] * 4 + [250] * 4
    assert sum("occupancy (estimate)" in name for name, _ in found["counters"]) == 6
    assert ["6 records and 8 messages were lost: ring_overflow"] in found["warnings"]
    assert {MARKUP, CONTROLS, MENDED} <= {note for [note] in found["notes"]}
    assert found["texts"][0] == [MARKUP + MENDED]


def test_chrome_keeps_text_and_numbers_whole():
    gpuprof("report", "-f", "t.trace.json", awkward().write())
    events = read_chrome("t.trace.json")[1]
    named = {event["name"]: event.get("args") for event in events}
    assert [named[name]["note"] for name in (MARKUP, CONTROLS, MENDED)] == [
        MARKUP,
        CONTROLS,
        MENDED,
    ]
    assert {key: named["copy"].get(key) for key in ("bytes", "huge", "below", "share", "odd")} == {
        "bytes": 4096,
        "huge": str(2**64 - 1),
        "below": -5,
        "share": 0.25,
        "odd": None,
    }
    assert named["picked"]["sample_weight"] == 2.5
    assert named["failed"]["duration"] == "not measured" and LOSS in named
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f]", Path("t.trace.json").read_text("utf-8"))


def test_a_comma_locale_changes_nothing():
    """The locale is made here, since one that is not installed is silently ignored."""
    Path("charmap").write_text("CHARMAP\n<U002C> \\x2c\nEND CHARMAP\n")
    numbers = 'decimal_point "<U002C>"\nthousands_sep ""\ngrouping -1'
    Path("source").write_text(f"LC_NUMERIC\n{numbers}\nEND LC_NUMERIC\n")
    execute("localedef", "-c", "-f", "./charmap", "-i", "./source", "./comma", status=None)
    comma = os.environ | {"LOCPATH": os.getcwd(), "LANG": "C", "LC_ALL": "", "LC_NUMERIC": "comma"}
    assert execute("printf", "%.1f", 1, env=comma).stdout == "1,0"
    words = ["report", "-f", "chrome", "-f", "html", awkward().write()]
    assert gpuprof(*words, env=comma).stdout == gpuprof(*words).stdout


def test_paraver_scales_counters_and_labels_texts():
    scene = awkward()
    scene.add("huge", "counter", 5, 0, kind=COUNTER, value=-1e300)
    scene.add("whole", "counter", 5, 0, kind=COUNTER, value=2**40)
    gpuprof("report", "-f", "paraver=t.prv", scene.write())
    events = read_paraver("t")[1]
    assert events["Card: power (W) x 1e6"] == [10_500_000, 1000, 250_000_000]
    assert len(events["Card: occupancy (estimate) x 1e6"]) == 3
    assert (events["huge x 1e-292"], events["whole"]) == ([-(10**8)], [2**40])
    assert (events["Warning"], events["Message"]) == ([NO_STRETCH, LOSS], [MARKUP + MENDED])
    assert events["Sample weight x 1e3"] == [2500]
    assert (events["Bytes"], events["Failed"]) == ([4096], [1])


@needs_sqlite
def test_sqlite_answers_the_common_questions():
    gpuprof("report", "-f", "t.db", awkward().write())
    database, whole = sqlite3.connect("t.db"), report()

    def ask(sql):
        return database.execute(sql).fetchall()

    assert ask("PRAGMA integrity_check") == [("ok",)] and not ask("PRAGMA foreign_key_check")
    tally = sorted((row["name"], row["count"], row["total_ns"] or 0) for row in whole["tally"])
    assert sorted(ask("SELECT name, count, coalesce(total_ns, 0) FROM tally")) == tally
    totals = "SELECT name, count(*), total(duration_ns) FROM events GROUP BY name, category"
    assert sorted(ask(totals)) == tally
    assert ask("SELECT count(*) FROM kernels WHERE range = 'step'") == [(100,)]
    assert ask("SELECT bytes_per_s, attributes ->> 'below' FROM transfers") == [(2e9, -5)]
    assert ask("SELECT call, latency_ns FROM launches WHERE name = 'copy'") == [("launch", 10_000)]
    assert ask("SELECT count(*), count(latency_ns) FROM launches") == [(108, 107)]
    [(first, last)] = ask(
        "SELECT min(start_ns), max(start_ns + duration_ns) FROM events WHERE command"
    )
    idle = last - first - whole["devices"][0]["busy_ns"]
    assert ask("SELECT sum(duration_ns) FROM gaps") == [(idle,)]
    assert ask("SELECT name, max(value), estimate FROM samples GROUP BY name") == [
        ("occupancy", 250, 1),
        ("power", 250, 0),
    ]
    assert ask("SELECT kernel, text FROM messages") == [("k0", MARKUP + MENDED)]
    assert ask("SELECT name, weight FROM events WHERE weight") == [("picked", 2.5)]
    assert (LOSS,) in ask("SELECT text FROM warnings")
    assert json.loads(ask("SELECT command FROM run")[0][0]) == [MARKUP]


@needs_sqlite
def test_sqlites_views_are_not_misled_by_a_cut_or_a_budget():
    scene = Scene()
    scene.launch("copy", 0, 10_000, 10**6, category="h2d", bytes=10**6)
    scene.launch("late", 2_000_000, 2_010_000, 1000)
    for i in range(3):
        sample = {"flags": ESTIMATE | UNTIMED} if i == 1 else {"flags": ESTIMATE, "value": 1.5}
        scene.add("tick", "kernel", i * 1000, 1000 * (i != 1), "q", device="Other", **sample)
    scene.write()

    def ask(sql, *cut):
        gpuprof("report", "-f", "t.db", *cut, CAPTURE)
        return sqlite3.connect("t.db").execute(sql).fetchall()

    launches = "SELECT name, call, latency_ns FROM launches WHERE name <> 'tick' ORDER BY name"
    assert ask("SELECT bytes_per_s FROM transfers", "--from", "900us") == [(1e9,)]
    assert ask(launches, "--from", "2us") == [("copy", "launch", None), ("late", "launch", 10_000)]
    assert ask(launches, "--match", "late") == [("late", None, None)]
    assert ask("SELECT device, duration_ns FROM gaps") == [("Card", 10**6)]


@needs_sqlite
def test_sqlite_takes_any_name_for_a_column():
    scene = Scene()
    scene.process += [("lost", "1 0 Records"), ("lost", '2 0 x"); DROP TABLE run; --')]
    gpuprof("report", "-f", "t.db", scene.write())
    rows = sqlite3.connect("t.db").execute("SELECT * FROM lost")
    names = [column[0] for column in rows.description]
    assert dict(zip(names, rows.fetchone())) == {
        "records": 3,
        "messages": 0,
        "Records (3)": 1,
        'x"); DROP TABLE run; --': 2,
    }


def test_an_empty_run_gives_valid_files():
    gpuprof("run", "-o", CAPTURE, *(f"-f{name}" for name in FILES), "true")
    assert not read_perfetto("t.pftrace")[0] and not read_chrome("t.trace.json")[0]
    assert not read_paraver("t")[0] and "nothing was recorded" in Path("t.pcf").read_text()


def test_a_path_alone_picks_the_format():
    Path("lr=0.1").mkdir()
    paths = ["a.json", "a.trace.json", "A.HTML", "./lr=0.1/a.csv", "a.txt", "paraver=b.out"]
    gpuprof("report", *(f"-f{path}" for path in paths), awkward().write())
    starts = ['{\n  "schema"', '{"display', "<!DOCTYPE html>", "name,category", "gpuprof: "]
    for path, start in zip(paths, starts):
        assert Path(path).read_text().startswith(start)
    assert sorted(map(str, Path().glob("b.*"))) == ["b.out", "b.out.pcf", "b.out.row"]
    assert ".html" in gpuprof("report", "-f", "a.xyz", CAPTURE, status=2).stderr
    assert "did you mean 'html'" in gpuprof("report", "-f", "htm=a.html", CAPTURE, status=2).stderr


@pytest.mark.parametrize(
    "words, complaint",
    [
        (["-f", "paraver"], "not written to a stream; name a file: -f paraver=run.prv"),
        (["-f", "paraver=/dev/null"], "not written to a stream"),
        (["-f", "t.prv", "-f", "csv=t.row"], "two reports would be written"),
        (["-f", "csv=t.row", "-f", "t.prv"], "two reports would be written"),
        (["-o", "t.pcf", "-f", "t.prv"], "would overwrite the capture"),
        (["-f", "folder.prv"], "folder.row: Is a directory"),
    ],
)
def test_a_file_that_cannot_be_written_stops_the_run_before_it_starts(words, complaint):
    Path("folder.row").mkdir()
    assert complaint in gpuprof("run", *words, "touch", "started", status=125).stderr
    assert not Path("started").exists()


@pytest.mark.parametrize("name", ["perfetto", "html"])
def test_a_terminal_is_spared(name):
    reader, terminal = pty.openpty()
    words = [GPUPROF, "report", "-f", name, awkward().write()]
    result = subprocess.run(words, stdout=terminal, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1 and "not written to a terminal" in result.stderr
    words = [GPUPROF, "run", "-f", name, MARKER]
    assert subprocess.run(words, stdout=terminal, stderr=terminal).returncode == 125
    assert os.read(reader, 1000).startswith(b"gpuprof: error: the " + name.encode())


@pytest.mark.parametrize("path", FILES)
def test_a_full_disk_leaves_the_old_files(path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))

    awkward().write()
    old = [Path(name) for name in (path, "t.pcf", "t.row")]
    for file in old:
        file.write_text("old")
    result = gpuprof("report", "-f", path, CAPTURE, status=1, preexec_fn=limit)
    assert f"cannot write {path}: File too large" in result.stderr
    assert [file.read_text() for file in old] == ["old"] * 3
    assert not list(Path().glob(".gpuprof*"))


DYING_SINK = """
#include <gpuprof/sink.h>
#include <stdlib.h>
static int die(const struct gpuprof_host *host, const struct gpuprof_report *report)
{
    if (getenv("BY_ABORT"))
        abort();
    exit(7);
}
static const struct gpuprof_sink sink = {sizeof(sink), die};
const struct gpuprof_plugin gpuprof_plugin_entry = {
    GPUPROF_PLUGIN_HEAD, .name = "dying", .summary = "", .sink = &sink};
"""


def test_a_sink_that_dies_leaves_no_file():
    """Running out of memory is an exit."""
    compile_c("plugins/dying.so", DYING_SINK, "-shared", "-fPIC")
    words = ["-s", "core.plugin_path=plugins", "report", "-f", "dying=out/a", Scene().write()]
    Path("out").mkdir()
    gpuprof(*words, status=7)
    gpuprof(*words, status=-signal.SIGABRT, env=os.environ | {"BY_ABORT": "1"})
    assert not os.listdir("out")


@pytest.mark.parametrize("name", ["perfetto", "chrome", "html"])
def test_a_closed_pipe_is_no_error(name):
    reader, writer = os.pipe()
    os.close(reader)
    words = [GPUPROF, "report", "-f", name, awkward().write()]
    result = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 0 and "error" not in result.stderr
