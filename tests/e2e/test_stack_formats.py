"""Call stacks in the events table and in each format."""

import gzip
import json
import os
import re
import shutil
import sqlite3
from collections import Counter
from pathlib import Path

import perfetto
import pytest
from harness import (
    BUILD,
    CAPTURE,
    SOURCE,
    compile_c,
    conda,
    execute,
    gpuprof,
    named,
    profile,
    table,
)
from planted import PROGRAMS, line_of, needs_stacks
from scenes import BROKEN, CONTROLS, ESTIMATE, LOSS, MENDED, SAMPLE, UNTIMED, Scene, awkward

MS = 10**6
MAIN = ("<module>", "/src/train.py", 50, "main()")
STEP = ("step", "/src/train.py", 38, "model(x)")
LIBRARY = ("forward", "/site-packages/nn.py", 7, "")
TO_GEMM = "<module> (train.py:50);step (train.py:38);forward (nn.py:7)"


def needs(sink):
    built = (BUILD / f"plugins/.libs/{sink}.so").exists()
    return pytest.mark.skipif(not built, reason=f"the {sink} sink is not built")


def training(sampled=True):
    """Three steps: two kernels, a wait of 2 ms, and then 5 ms of loading."""
    scene = Scene()
    launch = scene.stack(MAIN, STEP, LIBRARY)
    wait = scene.stack(MAIN, ("step", "/src/train.py", 39, "queue.finish()"))
    load = scene.stack(MAIN, ("load", "/src/data.py", 5, "read()"))
    build = scene.stack(("<module>", "/src/train.py", 3, "build()"))
    scene.add("clBuildProgram", "api", 0, MS, stack=build)
    for at in range(MS, 22 * MS, 7 * MS):
        scene.launch("gemm<a; b>", at, at + 3000, MS, stack=launch)
        scene.launch("relu", at + 3000, at + 3000 + MS, MS // 2, stack=launch)
        scene.add("clFinish", "api", at + 6000, 2 * MS, stack=wait)
    for at in [4 * MS, 11 * MS, 18 * MS] * sampled:
        looks = {"kind": SAMPLE, "value": 4 * MS, "stack": load}
        scene.add("computing", "sample", at, 3 * MS, **looks)
        scene.add("sleeping", "sample", at, 3 * MS, tid=101, **looks)
    scene.add("copy", "h2d", 22 * MS, 700, "queue 0")
    return scene


def folded(measure, *words):
    text = gpuprof("-s", f"folded.measure={measure}", "report", "-f", "folded", *words, CAPTURE)
    lines = [line.rpartition(" ") for line in text.stdout.split("\n")[:-1]]
    assert len({stack for stack, _, _ in lines}) == len(lines)
    return {stack: int(value) for stack, _, value in lines}


def pprof(*words):
    tool = next(conda("pprof").glob("go/pkg/tool/*/pprof"))
    result = execute(tool, *words, "t.pprof")
    assert not result.stderr
    return result.stdout


def test_folded_has_each_measure_under_its_stack():
    training().write()
    assert folded("gpu") == {
        f"{TO_GEMM};gemm<a, b>": 3 * MS,
        f"{TO_GEMM};relu": 3 * MS // 2,
        "(no stack);copy": 700,
    }
    assert folded("gpu", "--to", "5ms", "--match", "relu") == {f"{TO_GEMM};relu": MS // 2}
    assert sorted(folded("commands").values()) == [1, 3, 3]
    assert folded("wait") == {"<module> (train.py:50);step (train.py:39)": 6 * MS}
    assert folded("build") == {"<module> (train.py:3)": MS}
    idle, code = folded("idle"), table("code")
    assert idle["<module> (train.py:50);load (data.py:5)"] > 9 * MS
    assert sum(folded("startup").values()) == sum(row["startup_ns"] for row in code) > 0
    assert sum(idle.values()) == sum(row["idle_ns"] - row["startup_ns"] for row in code)


def test_folded_says_what_is_an_estimate_or_not_known():
    def refusal(measure, *words):
        setting = ["-s", f"folded.measure={measure}"]
        return gpuprof(*setting, "report", "-f", "t.folded", *words, CAPTURE, status=1).stderr

    training().write()
    assert "idle time is not known" in refusal("idle", "--match", "relu")
    scene = Scene()
    scene.launch("k", 0, 5000, 100, flags=ESTIMATE, value=2)
    scene.launch("k", 6000, 9000, 0, flags=ESTIMATE | UNTIMED)
    scene.write()
    assert folded("gpu") == {"(no stack);k (estimate)": 200}
    assert "call stacks" in refusal("wait") and not Path("t.folded").exists()
    assert "one run" in gpuprof("diff", "-f", "folded", CAPTURE, CAPTURE, status=1).stderr


def test_folded_keeps_an_odd_name_on_its_line():
    result = gpuprof("report", "-f", "folded", awkward().write())
    assert LOSS in result.stderr and f";{MENDED} 4001\n" in result.stdout
    assert re.fullmatch(r"(\(no stack\);[^;\0-\x1f\x7f-\x9f]+ \d+\n)+", result.stdout)


@pytest.mark.parametrize("name", ["aaa", "zzz"])
def test_another_plugin_keeps_the_extension_that_it_had(name):
    source = f"""#include <gpuprof/sink.h>
        static int put(const struct gpuprof_host *host, const struct gpuprof_report *report)
        {{ return fputs("theirs", report->out) < 0; }}
        static const char *const extensions[] = {{".folded", 0}};
        static const struct gpuprof_sink sink = {{sizeof(sink), put, extensions}};
        const struct gpuprof_plugin gpuprof_plugin_entry =
            {{GPUPROF_PLUGIN_HEAD, .name = "{name}", .summary = "s", .sink = &sink}};"""
    compile_c(f"plugins/{name}.so", source, "-shared", "-fPIC")
    shutil.copy(BUILD / "plugins/.libs/folded.so", "plugins")
    os.chmod("plugins", 0o755)
    files = ["-f", "t.folded", "-f", "t.collapsed"]
    gpuprof("-s", "core.plugin_path=plugins", "report", *files, training().write())
    assert Path("t.folded").read_text() == "theirs" and TO_GEMM in Path("t.collapsed").read_text()


@needs("pprof")
def test_gos_pprof_reads_what_folded_has():
    gpuprof("report", "-f", "t.pprof", training().write())
    assert gzip.decompress(Path("t.pprof").read_bytes())
    assert "Type: gpu" in pprof("-top")
    for measure in ("gpu", "commands", "wait", "idle", "startup", "build"):
        text = pprof("-traces", "-lines", "-unit=ns", f"-sample_index={measure}")
        found = {}
        for trace in re.split(r"-+\+-+\n", text)[1:-1]:
            value, frames = trace.split(maxsplit=1)
            frames = re.sub(r" /\S*/(\S+)", r" (\1)", frames.replace(";", ",")).splitlines()
            found[";".join(frame.strip() for frame in frames[::-1])] = int(value.rstrip("ns"))
        assert {stack: value for stack, value in found.items() if value} == folded(measure)


@needs("pprof")
def test_pprof_has_the_warnings_and_only_what_was_measured():
    scene = awkward()
    for number in range(3000):
        stack = scene.stack((CONTROLS, BROKEN, 1, ""), (f"f{number}", "a.py", number + 1, ""))
        scene.add("many", "kernel", 4 * MS + number, 1, "queue 0", stack=stack)
    gpuprof("report", "-f", "t.pprof", scene.write())
    assert LOSS in pprof("-comments")
    raw = pprof("-raw")
    assert "\ngpu/nanoseconds[dflt] commands/count\n" in raw and "\x1b" not in raw
    assert f" {MENDED}:1" in raw and " f2999 a.py:3000" in raw


def test_events_have_their_line_and_their_stack():
    training().write()
    events, frames = table("events"), table("frames")
    sites = {(row["name"], row["file"], row["line"], row["function"]) for row in events}
    assert sites == {
        *((name, "/src/train.py", 38, "step") for name in ("launch", "gemm<a; b>", "relu")),
        ("clFinish", "/src/train.py", 39, "step"),
        ("clBuildProgram", "/src/train.py", 3, "<module>"),
        ("copy", "", "", ""),
    }
    assert named(events, "copy")["stack"] == ""
    assert {frames[row["stack"]]["line"] for row in events if row["name"] == "relu"} == {7}


@needs("sqlite")
def test_sqlite_has_the_same_and_the_manuals_query_walks_a_stack():
    gpuprof("report", "-f", "t.db", training().write())
    database, columns = sqlite3.connect("t.db"), ["name", "file", "line", "function", "stack"]
    rows = database.execute(f"SELECT {', '.join(columns)} FROM events ORDER BY id")
    assert [["" if cell is None else cell for cell in row] for row in rows] == [
        [row[column] for column in columns] for row in table("events")
    ]
    assert set(database.execute("SELECT line FROM launches")) == {(38,), (None,)}
    query = re.search("WITH RECURSIVE.*?;", (SOURCE / "docs/formats.md").read_text(), re.S)[0]
    assert list(database.execute(query)) == [frame[:3] for frame in (LIBRARY, STEP, MAIN)]


def test_perfettos_trace_processor_has_each_slices_line_and_stack():
    gpuprof("report", "-f", "t.pftrace", "-f", "t.trace.json", training().write())
    keys = ["file", "line", "function", "stack"]
    columns = ", ".join(f"extract_arg(arg_set_id, 'debug.{key}')" for key in keys)
    found = perfetto.ask(
        "t.pftrace",
        trouble=("name", "stats WHERE value AND severity <> 'info'"),
        kernels=(columns, "slice WHERE category = 'kernel' OR name = 'launch'"),
        copies=(columns, "slice WHERE name = 'copy'"),
    )
    stack = "\n".join(TO_GEMM.split(";")[::-1])
    assert found["kernels"] == [["/src/train.py", 38, "step", stack]] * 12
    assert found["copies"] == [[None] * 4] and not found["trouble"]
    events = json.loads(Path("t.trace.json").read_text())["traceEvents"]
    assert named(events, "clBuildProgram")["args"]["line"] == 3


def test_samples_of_threads_make_no_row_on_any_timeline():
    def outputs(sampled):
        formats = ["-f", "t.pftrace", "-f", "t.trace.json", "-f", "t.prv", "-f", "t.html"]
        gpuprof("report", *formats, training(sampled).write())
        page = Path("t.html").read_text()
        [run] = json.loads(page.split('application/json">')[1].split("</script>")[0])
        timeline = [run["timeline"][part] for part in ("records", "lanes", "labels")]
        tables = [table(name) for name in ("tally", "totals", "counters", "ranges")]
        events = [row | {"stack": 0} for row in table("events")]
        files = [Path(name).read_bytes() for name in ("t.trace.json", "t.row")]
        packets = len(perfetto.parse(Path("t.pftrace").read_bytes())[1])
        return files, packets, timeline, tables, events

    assert outputs(True) == outputs(False)


@needs_stacks
def test_a_real_run_has_its_lines_in_the_formats_and_no_row_for_the_sampler():
    formats = ["-f", "t.trace.json", "-f", "t.folded"]
    result = profile(*formats, "/usr/bin/python3", PROGRAMS / "planted.py", "planted")
    builds = [row for row in table("events") if row["name"] == "clBuildProgram"]
    assert {row["line"] for row in builds} == {line_of("planted.py", "build")}
    launches = Counter()
    for stack, count in folded("commands").items():
        if stack.endswith(";tick"):
            launches[int(re.findall(r"planted.py:(\d+)", stack)[-1])] += count
    assert launches == {line_of("planted.py", "plain"): 20, line_of("planted.py", "inlined"): 40}
    events = json.loads(Path("t.trace.json").read_text())["traceEvents"]
    used = {(event["pid"], event["tid"]) for event in events if event["ph"] != "M"}
    assert all((e["pid"], e["tid"]) in used for e in events if e["name"] == "thread_name")
    assert [row["command"][0] for row in result["processes"]] == ["/usr/bin/python3"]
