"""What the author of a plugin does, with nothing but an installed prefix."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, CAPTURE, GPUPROF, SOURCE, STRANGER, compile_c, execute, gpuprof, named
from harness import report
from model import MS, Program

STRICT = "-O1 -Wall -Werror"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    execute("make", "-C", BUILD, "install", f"DESTDIR={stage}")
    [program] = stage.glob("**/bin/gpuprof")
    return program.parent.parent


def exported(library):
    lines = execute("nm", "-D", "--defined-only", library).stdout.splitlines()
    return {line.split()[2] for line in lines if line.split()[1] != "A"}


def check_new_plugins(program):
    for kind in ("analyser", "backend", "importer", "sink"):
        execute(program, "new-plugin", kind, f"my-{kind}")
        made = execute("make", "-C", f"my-{kind}", f"CFLAGS={STRICT}", "check").stdout
        assert "It keeps the contract" in made and "note" not in made
    here = "core.plugin_path=my-backend:my-sink"
    run = execute(program, "-s", here, "run", "-o", CAPTURE, "-f", "my-sink", "true")
    assert run.stderr.startswith("my-sink: the largest totals")
    assert named(report()["counters"], "my-backend.load")["samples"] >= 1
    Path("log").write_text("# my-importer: start_ns duration_ns kernel\n90 7 b\n10 5 a\n")
    execute(program, "-s", "core.plugin_path=my-importer", "import", "-o", CAPTURE, "log")
    assert report()["devices"][0]["busy_ns"] == 12


def check_examples(program):
    shutil.copytree(SOURCE / "examples", "examples", copy_function=shutil.copyfile)
    for folder in Path("examples").glob("**"):
        folder.chmod(0o755)
    execute("make", "-B", "-C", "examples", f"CFLAGS={STRICT}", "CXXFLAGS=-Wall -Werror")
    for name in ("procstat", "fileio", "flame", "roundtrip"):
        execute(program, "check-plugin", f"examples/{name}/{name}.so")

    # A grandchild holds 64 MiB and burns CPU time, and then sleeps while it is sampled.
    work = "import time\nb = b'x' * 2**26\nwhile time.process_time() < .2: pass\ntime.sleep(.4)"
    script = '"$0" -c "$1"; head -c 100000 /dev/zero | sort >/dev/null'
    here = ["-s", "core.plugin_path=examples/procstat:examples/fileio:examples/flame"]
    options = ["-s", "procstat.period=20ms", "-o", CAPTURE, "-b", "procstat"]
    execute(program, *here, "run", *options, "sh", "-c", script, sys.executable, work)
    counters = report()["counters"]
    assert 2**26 < named(counters, "process.memory")["max"] < 2**28
    assert named(counters, "process.cpu")["max"] > 0

    compile_c(
        "./copy",
        """#include <stdio.h>
        int main(void) { char b[100]; size_t n; while ((n = fread(b, 1, 100, stdin)))
        fwrite(b, 1, n, stdout); }""",
    )
    copied = execute(
        program, *here, "run", "-o", CAPTURE, "-b", "fileio", "./copy", input="x" * 250
    )
    rows = {row["name"]: (row["count"], row["bytes"]) for row in report()["tally"]}
    assert copied.stdout == "x" * 250 and rows == {"fread": (4, 250), "fwrite": (3, 250)}

    gpuprof(*STRANGER, "run", "-o", CAPTURE, "sleep", "0.01")
    execute(program, *here, "report", "-f", "run.folded", CAPTURE)
    assert Path("run.folded").read_text() == "Stranger 9000;jump 500\n"


def check_analysers(program):
    model = Program()
    for _ in range(10):
        model.launch("long", 101 * MS)
        model.read(30 * MS, blocking=True)
        model.write(30 * MS, blocking=True)
    here = ["-s", "core.plugin_path=examples/roundtrip:my-analyser"]
    formats = [f"-freport.{extension}" for extension in ("txt", "json", "html")]
    execute(program, *here, "report", *formats, model.save())

    result = json.loads(Path("report.json").read_text())
    assert result["roundtrips"] == [{"bytes": 2**20, "count": 10, "total_ns": 600 * MS}]
    assert result["my_analyser_longest"] == [
        {"name": "long", "device": "gpu", "duration_ns": 101 * MS}
    ]
    costs = {row["id"]: row["cost_ns"] for row in result["findings"]}
    assert list(costs.items())[0] == ("round-trips", 600 * MS) and costs["my-analyser"] is None

    sentence = "1.00 MiB went to the host and straight back, 10 times."
    text = " ".join(Path("report.txt").read_text().split())
    assert f"round-trips (60.0 ms a step) {sentence}" in text
    assert "Round trip of Count Time 1.00 MiB 10 600 ms" in text
    assert "Longest command device duration_ns long gpu 101 ms" in text
    page = Path("report.html").read_text()
    assert sentence in page and "Round trips through the host" in page


def check_symbols(prefix):
    headers = "".join(path.read_text() for path in prefix.glob("include/gpuprof/*.h"))
    libraries = [
        path for path in prefix.glob("**/*.so") if "gpuprof" in str(path.relative_to(prefix))
    ]
    assert len(libraries) > 5
    for library in libraries:
        for symbol in exported(library):
            name, _, version = symbol.partition("@@")
            if name.startswith("gpuprof"):
                assert version == "GPUPROF_1.0" and re.search(rf"\b{name}\b", headers), library
            elif name != "__asan_default_options":
                # A probe stands in for other libraries' functions, and sets no default version.
                assert library.name.endswith("-probe.so") and not version, (library, symbol)


# One test, so that one worker installs once.
def test_an_installed_prefix_is_all_that_an_author_needs(prefix, monkeypatch):
    monkeypatch.delenv("PKG_CONFIG_PATH", raising=False)
    check_new_plugins(prefix / "bin/gpuprof")
    [description] = prefix.glob("**/gpuprof.pc")
    monkeypatch.setenv("PKG_CONFIG_PATH", str(description.parent))
    folder = execute("pkg-config", "--variable=plugindir", "gpuprof").stdout.strip()
    assert Path(folder, "text.so").resolve().is_relative_to(prefix)
    check_examples(prefix / "bin/gpuprof")
    check_analysers(prefix / "bin/gpuprof")
    check_symbols(prefix)
    execute("make", "-C", "my-sink", "install")
    assert "my-sink" in execute(prefix / "bin/gpuprof", "list").stdout


def test_a_new_plugin_builds_against_the_build_tree():
    gpuprof("new-plugin", "sink", "mine")
    execute("make", "-C", "mine")
    assert "the largest totals" in gpuprof("-s", "core.plugin_path=mine", "list").stdout
    Path("mine/mine.c").write_text("my work")
    assert "exists already" in gpuprof("new-plugin", "backend", "mine", status=1).stderr
    assert Path("mine/mine.c").read_text() == "my work"


@pytest.mark.parametrize("name", ["My", "../up", "core", "x-probe", "", "a b"])
def test_a_name_that_could_not_load_is_refused(name):
    assert "cannot name a plugin" in gpuprof("new-plugin", "sink", name, status=2).stderr
    assert os.listdir() == ["tmp"]


BROKEN = """
#include <gpuprof/backend.h>
#include <gpuprof/recorder.h>
#include <gpuprof/sink.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#define IF(name) if (strcmp(getenv("FAULT"), name) == 0)
#define HOST const struct gpuprof_host *host
static void *idle(void *unused) { pause(); return 0; }
static struct gpuprof_option options[] = {{"a", .help = "a"}, {"b", .help = "b"}};
__attribute__((constructor)) static void start(void) {
    IF("constructor") abort();
    IF("path") options[1].name = "path";
}
static int check(HOST) {
    IF("positive") return 1;
    IF("silent") return -1;
    IF("exit") exit(0);
    IF("stdout") puts("chatter");
    return 0;
}
static int prepare(HOST, const struct gpuprof_launch *launch) {
    IF("thread") pthread_create(&(pthread_t){0}, 0, idle, 0);
    IF("probe") return launch->locate(launch, "gone-probe.so") ? 0 : -1;
    return 0;
}
static int sample(HOST, const struct gpuprof_sampling *sampling) {
    struct gpuprof_entry entry = {sizeof(entry), GPUPROF_COUNTER};
    struct timespec now;
    clockid_t clock = CLOCK_MONOTONIC;
    sampling->wait(sampling, 1);
    IF("sampler") abort();
    IF("clock") clock = CLOCK_REALTIME;
    clock_gettime(clock, &now);
    entry.start_ns = now.tv_sec * 1000000000 + now.tv_nsec;
    entry.label = sampling->recorder->counter_label("broken", "n", "");
    sampling->recorder->write(&entry);
    return 0;
}
static int devices(HOST, const struct gpuprof_survey *survey) {
    IF("device") survey->device(survey, "0", "card", 0);
    return 0;
}
static int each(void *out, const struct gpuprof_record *const *records, size_t count) {
    IF("null") for (size_t i = 0; i < count; i++) fputs(records[i]->track->device->name, out);
    return 0;
}
static int put(HOST, const struct gpuprof_report *report) {
    fputs("report", report->out);
    IF("close") fclose(report->out);
    return report->records(report, 0, INT64_MAX, each, report->out);
}
static const struct gpuprof_backend backend = {
    sizeof(backend), .check = check, .prepare = prepare, .sample = sample, .list_devices = devices};
static const struct gpuprof_sink sink = {sizeof(sink), put};
const struct gpuprof_plugin gpuprof_plugin_entry = {
    GPUPROF_PLUGIN_HEAD, "broken", "breaks", GPUPROF_OPTIONS(options), &backend, &sink};
"""
FAULTS = {
    "constructor": "loading: it crashed",
    "path": "'path' is declared twice",
    "positive": "check: it returned 1",
    "silent": "check: it refused without a reason",
    "exit": "check: it called exit",
    "stdout": "check: it wrote to standard output",
    "thread": "a run: it left a thread",
    "probe": "gone-probe.so",
    "sampler": "a run: the broken sampler died",
    "clock": "CLOCK_MONOTONIC",
    "device": "list_devices: a device has NULL",
    "null": "awkward names: it crashed",
    "close": "it closed report->out",
}


def test_check_plugin_names_each_breach_of_the_contract(monkeypatch):
    compile_c("p/broken.so", BROKEN, "-shared", "-fPIC", "-pthread")
    monkeypatch.setenv("FAULT", "none")
    assert "PROBLEM" not in gpuprof("check-plugin", "p/broken.so", "sleep", "0.01").stdout
    for fault, words in FAULTS.items():
        monkeypatch.setenv("FAULT", fault)
        assert words in gpuprof("check-plugin", "p/broken.so", "true", status=1).stdout, fault
    assert "No such file" in gpuprof("check-plugin", "p/none.so", status=1).stdout
    assert os.listdir("tmp") == []


BROKEN_IMPORTER = """
#include <fcntl.h>
#include <gpuprof/importer.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define IF(name) if (strcmp(getenv("FAULT"), name) == 0)
static uint32_t recognise(const struct gpuprof_host *host, const char *head, size_t size) {
    IF("greedy") return GPUPROF_MINE;
    return *head == '#' ? GPUPROF_MINE : GPUPROF_NOT_MINE;
}
static int take(const struct gpuprof_host *host, const struct gpuprof_import *in) {
    struct gpuprof_event event = {sizeof(event), GPUPROF_SPAN, .label = in->label(in, "a", "b", 0),
                                  .track = in->thread(in, in->process(in, 0, 1, 0), 1, 0)};
    IF("label") event.label = 7;
    IF("close") close(in->fd);
    IF("write") (void)!write(open(in->path, O_WRONLY), "#!", 2);
    IF("short") if (in->file_size < 5) abort();
    return in->write(in, &event);
}
static const struct gpuprof_importer importer = {sizeof(importer), recognise, take, "# example"};
const struct gpuprof_plugin gpuprof_plugin_entry = {
    GPUPROF_PLUGIN_HEAD, "broken", "breaks", .importer = &importer};
"""
IMPORTER_FAULTS = {
    "greedy": "it claims files that are no trace",
    "label": "an event without a label",
    "close": "it closed import->fd",
    "write": "it changed the file",
    "short": "cut short or damaged: it crashed",
}


def test_check_plugin_names_each_breach_of_an_importer(monkeypatch):
    compile_c("p/broken.so", BROKEN_IMPORTER, "-shared", "-fPIC")
    monkeypatch.setenv("FAULT", "none")
    assert "It keeps the contract" in gpuprof("check-plugin", "p/broken.so").stdout
    for fault, words in IMPORTER_FAULTS.items():
        monkeypatch.setenv("FAULT", fault)
        assert words in gpuprof("check-plugin", "p/broken.so", status=1).stdout, fault


def test_our_own_plugins_keep_the_contract():
    plugins = set(GPUPROF.parent.glob("plugins/.libs/*.so"))
    plugins -= set(GPUPROF.parent.glob("plugins/.libs/*-probe.so"))
    # It needs a library, so test_parquet.py checks it.
    plugins -= set(GPUPROF.parent.glob("plugins/.libs/parquet.so"))
    assert len(plugins) >= 3
    for plugin in plugins:
        gpuprof("check-plugin", plugin, *([] if plugin.stem in ("kineto", "nsys") else ["true"]))
