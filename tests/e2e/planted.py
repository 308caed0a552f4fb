"""Builds the programs of tests/stacks, and finds their marked lines in a report."""

import contextlib
import functools
import os
import re
from pathlib import Path

import pytest
from harness import BUILD, SOURCE, execute, gpuprof

PROGRAMS = SOURCE / "tests/stacks"
RIG = SOURCE / "tests/programs/rig.c"

needs_stacks = pytest.mark.skipif(
    not (BUILD / "plugins/.libs/stacks.so").exists(), reason="the stacks backend is not built"
)


def build(source, *flags):
    """Returns the program's path."""
    c = os.environ.get("CC", "cc").split()
    compiler = os.environ.get("CXX", "c++").split() if str(source).endswith(".cpp") else c
    execute(*c, "-c", "-g", RIG)
    execute(*compiler, *flags, PROGRAMS / source, "rig.o", "-lOpenCL", "-o", "app")
    return Path("app").resolve()


def tried_twice(test):
    """For shares of sampled time, since other tests' load can keep the sampler off its core."""

    @functools.wraps(test)
    def tries(**fixtures):
        with contextlib.suppress(AssertionError):
            return test(**fixtures)
        test(**fixtures)

    return tries


def line_of(source, mark):
    lines = (PROGRAMS / source).read_text().splitlines()
    [number] = [i for i, line in enumerate(lines, 1) if re.search(rf"@{mark}\b", line)]
    return number


def place_of(source, mark):
    return f"{source}:{line_of(source, mark)}"


def total(rows, place, column, state=None):
    return sum(
        row[column] for row in rows if row["place"] == place and state in (None, row["state"])
    )


def launches(result):
    return {row["place"]: row["launches"] for row in result["code"] if row["launches"]}


def skip_without_perf():
    if "running threads can be sampled" not in gpuprof("doctor", status=None).stdout:
        pytest.skip("perf_event_open is denied here")
