"""What earlier releases wrote, and what was built against them, keeps working."""

import csv
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import CAPTURE, NO_STRETCH, SOURCE, execute, gpuprof, named, profile, report, warned
from scenes import START_NS, Scene

FROZEN = SOURCE / "tests/frozen"


def assert_holds(now, then, where):
    """New keys may be added. Old ones keep their values, and rows their order."""
    if isinstance(then, dict):
        for key in then:
            assert key in now, f"{where} has lost {key}"
            assert_holds(now[key], then[key], f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, pair in enumerate(zip(now, then)):
            assert_holds(*pair, f"{where}[{index}]")
    else:
        assert now == then, where


def figures_of(text):
    """The text's layout may change, but the rows of its tables keep their figures."""
    rows = [re.split(r"  +", line) for line in text.splitlines() if not line.startswith(" ")]
    timed = [row for row in rows if len(row) > 2 and row[1] != "0 ns" and row[1][0].isdigit()]
    named = [row for row in rows if row[1:2] in (["api"], ["kernel"])]
    return {tuple(row[1:]) for row in timed + named}


@pytest.mark.parametrize("folder", sorted(FROZEN.glob("format-*")), ids=lambda path: path.name)
def test_an_old_capture_gives_its_old_report(folder):
    captures = [os.path.basename(shutil.copy(path, ".")) for path in folder.glob("*.gpuprof")]

    def reported(*words):
        return gpuprof("report", *words, *sorted(captures)).stdout

    now, then = json.loads(reported("-f", "json")), json.loads((folder / "report.json").read_text())
    assert set(then.pop("warnings")) <= set(now["warnings"])
    # There may be new kinds of finding, and better advice.
    for old in then.pop("findings", []):
        del old["advice"]
        [new] = [row for row in now["findings"] if row["id"] == old["id"]]
        assert_holds(new, old, old["id"])
    assert_holds(now, then, "report")
    for path in folder.glob("*.csv"):
        rows = reported("-f", "csv", "--table", path.stem).splitlines()
        old = path.read_text().splitlines()
        assert rows[0].startswith(old[0]) and len(old) > 1
        assert_holds(list(csv.DictReader(rows)), list(csv.DictReader(old)), path.stem)
    for path in folder.glob("report.txt"):
        old = figures_of(path.read_text())
        assert len(old) > 5 and old <= figures_of(reported("-s", "text.rows=100"))


@pytest.mark.parametrize("name", ["crashed-1", "crashed-1-paused"])
def test_an_old_capture_is_recovered_from_its_spool(name):
    """The signal paused the first run for a while. The second started paused, then resumed."""
    shutil.unpack_archive(FROZEN / name / "run.tar.xz")
    then = json.loads((FROZEN / name / "report.json").read_text())
    del then["findings"]
    from_spool, *warnings = then.pop("warnings")
    recovered = report()
    gpuprof("pack", CAPTURE)
    assert from_spool in recovered["warnings"] and not list(Path().glob("gpuprof-*"))
    for now in recovered, report():
        assert set(warnings) <= set(now["warnings"])
        assert_holds(now, then, "report")


def test_an_old_capture_that_ends_in_a_pause_counts_it_as_idle_time():
    """The first release's processes have no fact `gaps`."""
    scene = Scene()
    scene.launch("only", 0, 10_000, 90_000)
    scene.end_ns = 3 * 10**8
    scene.process += [("paused_ns", 0), ("paused_since_ns", START_NS + 10**8)]
    scene.process.append(("end_ns", START_NS + scene.end_ns))
    result = report(capture=scene.write())
    assert result["run"]["window_ns"] == result["run"]["wall_ns"] and not result["unrecorded"]
    assert warned(result, "paused for 0.200 s, which counts as idle time")


def test_the_format_that_is_written_has_a_frozen_capture():
    gpuprof("run", "-b", "none", "-o", CAPTURE, "true")
    with open(CAPTURE, "rb") as file:
        version = int.from_bytes(file.read(12)[8:], "little")
    assert (FROZEN / f"format-{version}" / CAPTURE).exists()


def build_plugin(abi, name):
    os.mkdir("plugins")
    compiler = [*os.environ.get("CC", "cc").split(), "-shared", "-fPIC", f"-I{FROZEN}/abi-{abi}"]
    for part in (name, f"{name}-probe"):
        execute(*compiler, FROZEN / f"abi-{abi}/{part}.c", "-o", f"plugins/{part}.so")
    os.chmod("plugins", 0o755)


def test_a_plugin_of_the_first_abi_works():
    build_plugin("1.0", "old")
    old = ["-s", "core.plugin_path=plugins", "-s", "old.word=hi"]
    shown = gpuprof(*old, "run", "-b", "old", "-o", CAPTURE, "printenv", "OLD_SET", "OLD_LIST")
    assert shown.stdout == "hi\nlast\n"
    result = report()
    assert warned(result, "a warning of ABI 1.0") and result["lost"]["old_age"] == 3
    assert sorted(gpuprof(*old, "report", "-f", "old", CAPTURE).stdout.splitlines()) == [
        "record 1 api/oldFail on - in -: 0 0 OLD_ERROR -",
        "record 1 api/oldLaunch on - in day: 512 0 - -",
        "record 1 dual/day on - in day: 0 0 - -",
        "record 1 dual/era on - in era: 0 0 - -",
        "record 1 host/day on - in day: 0 0 - -",
        "record 1 host/era on - in era: 0 0 - -",
        "record 1 kernel/relic on Old card in day: 512 0 - - size=64",
        "record 2 counter/age on - in era: 0 1.5 - -",
        "record 2 counter/power on Old card in -: 0 75 - -",
        "record 3 message/relic on - in day: 512 0 - hi size=64",
        *[f"row {name} 1" for name in "day day era era oldFail oldLaunch relic".split()],
    ]
    assert gpuprof(*old, "old", "greet").stdout == "greet 1, from -s old.word=hi\n"
    assert "Old card" in gpuprof(*old, "list", "devices").stdout
    assert "the card is old" in gpuprof(*old, "doctor", status=None).stdout
    absent = gpuprof(*old, "-s", "old.present=no", "run", "-b", "old", "true", status=125)
    assert "no old card" in absent.stderr


def test_a_plugin_of_the_second_abi_works():
    build_plugin("1.1", "second")
    path = ["-s", "core.plugin_path=plugins"]
    whole = profile(*path, "-b", "second", "true")
    assert named(whole["tally"], "work")["lit"] == 50 and whole["idle"][0]["build_ns"] == 500
    assert ("xFinish", "work", 800) in [
        (row["call"], row["waited_for"], row["wait_ns"]) for row in whole["waits"]
    ]
    os.rename(CAPTURE, "whole.gpuprof")

    budgeted = profile(*path, "-b", "second", "--budget", "2%", "-f", "out.second", "true")
    assert budgeted["warnings"] == ["the budget is 0.02", NO_STRETCH]
    assert budgeted["overhead"]["estimated_ns"] >= 5e6
    assert named(budgeted["tally"], "work")["estimate"]
    assert Path("out.beside").read_text() == "path there\n"
    assert Path("out.second").read_text().splitlines() == [
        "api/xBuildProgram flags 0 value 0",
        "kernel/work flags 2 value 2",
        "counter/lit flags 32 value 50",
        "api/xFinish flags 0 value 0",
        "kernel/work flags 3 value 0",
    ]
    gpuprof(*path, "diff", "-f", "out.second", "whole.gpuprof", CAPTURE)
    assert Path("out.second").read_text().startswith("baseline work\n")
    assert "a stream" in gpuprof(*path, "report", "-f", "second", CAPTURE, status=1).stderr
