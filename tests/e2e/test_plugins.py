"""Loading plugins, and what the ABI lets a stranger's do."""

import os
import shutil
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CAPTURE,
    MARKER,
    SOURCE,
    STRANGER,
    WORKLOAD,
    compile_c,
    counts,
    execute,
    gpuprof,
    profile,
    report,
    table,
    warned,
)

SINK = """
    #include <gpuprof/sink.h>
    #include <stdlib.h>
    extern int elsewhere(void);
    static int put(const struct gpuprof_host *h, const struct gpuprof_report *r) { return %s; }
    static const struct { struct gpuprof_sink known; long more; } sink = {{sizeof(sink), put}, %d};
    const struct gpuprof_plugin gpuprof_plugin_entry = {
        GPUPROF_PLUGIN_HEAD, .name = "odd", .sink = &sink.known, %s};
"""
HERE = ["-s", "core.plugin_path=plugins"]


def build(source, *flags):
    compile_c("plugins/odd.so", source, "-shared", "-fPIC", "-w", *flags)
    os.chmod("plugins", 0o755)


def missing_library():
    compile_c("./libgone.so", "int elsewhere(void) { return 0; }", "-shared", "-fPIC")
    build(SINK % ("elsewhere()", 0, ""), "-L.", "-lgone")


def cut_short():
    build(SINK % ("0", 0, ""))
    os.truncate("plugins/odd.so", 2000)


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: build(SINK % ("elsewhere()", 0, "")), "undefined symbol: elsewhere"),
        (missing_library, "libgone.so: cannot open shared object file"),
        (cut_short, "cut short"),
        (lambda: build("int unrelated;"), "does not define gpuprof_plugin_entry"),
        (lambda: build(SINK % ("0", 0, ".abi_major = 2")), "built for plugin ABI 2."),
        (lambda: build(SINK % ("0", 1, "")), "feature newer than ABI"),
        (lambda: build(SINK.replace("put}", "put, .close = free}") % ("0", 0, "")), "only some of"),
        (lambda: build(SINK % ("0", 0, ".sink = 0")), "neither a backend nor a sink"),
    ],
)
def test_one_that_cannot_load_gives_its_cause_and_stops_no_other(make, cause):
    make()
    assert cause in gpuprof(*HERE, "list").stdout
    assert cause in gpuprof(*HERE, "doctor", status=1).stdout
    result = gpuprof(*HERE, "-s", "odd.key=1", "run", MARKER, "push", "fine", "pop")
    assert cause in result.stderr and "\nfine " in result.stderr
    assert cause in gpuprof(*HERE, "run", "-f", "odd", "true", status=125).stderr


def test_a_newer_plugin_that_uses_nothing_new_loads_and_can_shadow_ours():
    build(SINK % ('fputs("mine", r->out) < 0', 0, '.abi_minor = 9, .name = "csv"'))
    assert gpuprof(*HERE, "run", "-f", "csv=/dev/stdout", "true").stdout == "mine"


@pytest.mark.parametrize(
    "path, mode, loads",
    [
        ("plugins", 0o777, False),
        ("plugins", 0o1777, False),
        ("outer/inner/odd.so", 0o777, False),
        ("outer/inner", 0o1777, False),
        ("outer", 0o777, False),
        ("outer", 0o1777, True),
    ],
)
def test_nothing_is_loaded_that_anyone_could_have_put_there(path, mode, loads):
    build(SINK % ("0", 0, ""))
    os.makedirs("outer/inner")
    os.rename("plugins/odd.so", "outer/inner/odd.so")
    os.symlink("../outer/inner/odd.so", "plugins/odd.so")
    os.chmod(path, mode)
    result = gpuprof(*HERE, "run", "-b", "none", "-f", "odd", "true", status=0 if loads else 125)
    assert ("anyone can write" in result.stderr) != loads


def test_a_capture_cannot_name_a_plugin():
    """The run's backends are in its capture, and their file is where a search could find it."""
    build(
        SINK % ("0", 0, "") + '__attribute__((constructor)) void hi(void) { dprintf(1, "loaded"); }'
    )
    shutil.copy(BUILD / "tests/plugins/stranger/.libs/stranger.so", "plugins")
    assert (
        "loaded"
        in gpuprof(*HERE, "run", "-b", "stranger", "-o", f"plugins/{CAPTURE}", "true").stdout
    )
    os.replace("plugins/odd.so", "plugins/stranger.so")
    result = gpuprof("report", "-f", "csv", CAPTURE, cwd="plugins")
    assert "jump,warp,stranger" in result.stdout and "loaded" not in result.stdout


def test_a_sampler_writes_every_kind_of_record():
    result = profile(
        *STRANGER, "-s", "stranger.greeting=a, b", "-s", "stranger.period=2ms", "sleep", "0.02"
    )
    assert counts(result, "warp") == {"jump": 3} and result["run"]["complete"]
    assert [
        [row[key] for key in ("device", "unit", "min", "mean", "max")] for row in result["counters"]
    ] == [["Stranger 9000", "W", 10, 20, 50], ["Stranger 1", "W", 50, 50, 50]]
    assert counts(result, "early") == {"set-up": 1}
    assert warned(result, "nothing was recorded inside the program")
    assert result["lost"] == {"records": 3, "messages": 4, "ring_overflow": 7}
    assert warned(result, "the period is 2000000 ns")
    [message] = table("messages")
    assert [message[key] for key in ("kernel", "launch", "work_item", "text")] == [
        "jump",
        42,
        "1,2,3",
        "a, b",
    ]
    assert "were lost: ring_overflow" in gpuprof("report", "-f", "csv", CAPTURE).stderr


@pytest.mark.parametrize(
    "mode, words",
    [
        ("crashes", "sampler died"),
        ("hangs", "did not stop"),
        ("fails", "sampler cannot run: counters are denied"),
    ],
)
def test_a_bad_sampler_costs_nothing_else(mode, words):
    result = profile(
        *STRANGER, "-s", f"stranger.mode={mode}", MARKER, "push", "a", "sleep", 300, "pop"
    )
    assert counts(result, "host") == {"a": 1} and warned(result, words)


def test_a_backend_that_cannot_run_is_skipped_unless_it_is_named():
    absent = [*STRANGER, "-s", "stranger.mode=absent"]
    assert "plug one in" in gpuprof(*absent, "list").stdout
    assert counts(profile(*absent, "true"), "warp") == {}
    assert "plug one in" in gpuprof(*absent, "run", "-b", "stranger", "true", status=125).stderr


def test_a_named_sampler_that_cannot_set_up_stops_the_run():
    result = gpuprof(
        *STRANGER, "-s", "stranger.mode=fails", "run", "-b", "stranger", "echo", "ran", status=125
    )
    assert (
        "counters are denied" in result.stderr and result.stdout == "" and os.listdir() == ["tmp"]
    )


def test_the_manuals_example_works():
    source = (SOURCE / "docs/plugins.md").read_text().split("```c")[1].split("```")[0]
    build(source)
    assert gpuprof(*HERE, "run", "-f", "count", MARKER, "ranges", 2).stderr == "4 records\n"


def test_a_sink_makes_passes_by_window_and_obeys_the_cut():
    profile(MARKER, *"push a pop push b pop sleep 20 push a pop".split())
    between = ["-s", f"stranger.period={table('events')[2]['start_ns']}ns"]
    assert gpuprof(*STRANGER, *between, "report", "-f", "stranger", CAPTURE).stdout == "3 1\n"
    assert (
        gpuprof(*STRANGER, *between, "report", "-f", "stranger", "--match", "b", CAPTURE).stdout
        == "1 0\n"
    )


def test_a_backends_command_is_in_the_help():
    assert "stranger greet [WORD]" in gpuprof(*STRANGER, "--help").stdout
    assert gpuprof(*STRANGER, "stranger", "greet", "-x", status=5).stdout.startswith("greet 2 ")


def test_an_installed_tree_can_be_moved_anywhere():
    execute("make", "-C", BUILD, "install", f"DESTDIR={Path('staged').resolve()}")
    shutil.move("staged", "a b:c")
    [program] = Path("a b:c").resolve().glob("**/bin/gpuprof")
    os.symlink(program, "link")
    assert "a b:c" in execute("./link", "list").stdout
    work = [WORKLOAD, "marks"] if WORKLOAD.exists() else [MARKER, *["push", "outer", "pop"] * 3]
    execute("./link", "run", "-o", CAPTURE, *work)
    assert counts(report(), "host")["outer"] == 3
    assert counts(report(), "kernel") == ({"tick": 15, "tock": 1} if WORKLOAD.exists() else {})
