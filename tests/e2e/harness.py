"""Runs the real gpuprof, from the build folder in GPUPROF_BUILD."""

import csv
import functools
import io
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUPROF_BUILD", SOURCE / "build"))
GPUPROF = BUILD / "gpuprof"
MARKER = BUILD / "tests/programs/marker"
WORKLOAD = BUILD / "tests/programs/workload"
SERVICE = BUILD / "tests/programs/service"
LATE = BUILD / "tests/capture/late"
OPENER = BUILD / "tests/programs/opener"
MODULE = BUILD / "tests/programs/.libs/module.so"
PLAIN_LOADER = BUILD / "tests/models/.libs"
STRANGER = ["-s", f"core.plugin_path={BUILD}/tests/plugins/stranger/.libs"]
HOOK = ["-s", f"core.plugin_path={BUILD}/tests/plugins/hook/.libs"]
CAPTURE = "run.gpuprof"
USERS_ENVIRONMENT = dict(os.environ)


def execute(*words, status=0, **options):
    result = subprocess.run(
        [str(word) for word in words],
        capture_output=True,
        text=True,
        errors="surrogateescape",
        timeout=120,
        **options,
    )
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result


@functools.cache
def conda(name):
    """The folder of a line of tests/conda-packages.txt. Without it, the test or module skips."""
    found = execute(
        SOURCE / "scripts/conda-package", "--find", name, status=None, env=USERS_ENVIRONMENT
    )
    if found.returncode == 1:
        pytest.skip(found.stderr.strip(), allow_module_level=True)
    assert found.returncode == 0, found.stderr
    return Path(found.stdout.strip())


def gpuprof(*words, **options):
    return execute(GPUPROF, *words, **options)


def report(*words, capture=CAPTURE):
    return json.loads(gpuprof("report", "-f", "json", *words, capture).stdout)


def profile(*words, **options):
    """Returns the JSON report, with the program's output under "stdout"."""
    result = gpuprof("run", "-o", CAPTURE, "-f", "json=report.json", *words, **options)
    return json.loads(Path("report.json").read_text()) | {"stdout": result.stdout}


def start(*words, **options):
    """Returns a running gpuprof, once its program has said "ready"."""
    process = subprocess.Popen(
        [GPUPROF, "run", "-o", CAPTURE, "-f", "json=report.json", *map(str, words)],
        stdout=subprocess.PIPE,
        text=True,
        **options,
    )
    assert process.stdout.readline() == "ready\n"
    return process


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def name_of(pid):
    return Path(f"/proc/{pid}/comm").read_text().strip()


def wakes_of(*pids):
    """How often the processes' main threads have slept."""
    texts = [Path(f"/proc/{pid}/status").read_text() for pid in pids]
    return sum(int(text.split("\nvoluntary_ctxt_switches:")[1].split()[0]) for text in texts)


def table(name, *words, capture=CAPTURE):
    text = gpuprof("report", "-f", "csv", "--table", name, *words, capture).stdout
    return [
        {key: int(value) if value.lstrip("-").isdigit() else value for key, value in row.items()}
        for row in csv.DictReader(io.StringIO(text))
    ]


def counts(result, category):
    return {row["name"]: row["count"] for row in result["tally"] if row["category"] == category}


def named(rows, name, category=None):
    [row] = [row for row in rows if row["name"] == name and category in (None, row.get("category"))]
    return row


def idle_sum(result):
    """What the times of the only device in the table `idle` add up to."""
    [idle] = result["idle"]
    return sum(ns for name, ns in idle.items() if name.endswith("_ns"))


def end_of(event):
    return event["start_ns"] + event["duration_ns"]


NO_STRETCH = (
    "the budget left commands untimed and no whole traced stretch, so there are no idle times, "
    "waits or times by line; take a longer part, a larger budget, or none"
)


def warned(result, words):
    return any(words in warning for warning in result["warnings"])


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def compile_c(output, source, *flags):
    Path(output).parent.mkdir(exist_ok=True)
    execute(
        *os.environ.get("CC", "cc").split(),
        "-x",
        "c",
        "-",
        "-x",
        "none",
        "-o",
        output,
        f"-I{SOURCE}/include",
        *flags,
        input=source,
        # What a test preloads may be built with a sanitizer, and is not meant for the compiler.
        env=os.environ | {"LD_PRELOAD": ""},
    )
