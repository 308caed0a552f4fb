"""A run of the tests names what it skipped, and why."""

import os
import re
import sys
from pathlib import Path

import pytest
from harness import SOURCE, execute

CONDA_PACKAGE = SOURCE / "scripts/conda-package"


def skipped():
    return execute(SOURCE / "scripts/skipped", ".").stdout


def run_tests(*words):
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", *words]
    return execute(*command, env=os.environ | {"GPUPROF_BUILD": os.getcwd()}).stdout


@pytest.fixture
def micromamba(monkeypatch):
    """A stand-in that makes the folder, counts its calls, and fails while "offline" exists."""
    script = Path("bin/micromamba").resolve()
    script.parent.mkdir()
    script.write_text('#!/bin/sh\necho "$*" >>calls; mkdir "$5"; [ ! -e offline ]\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(script.parent), prepend=":")
    monkeypatch.setenv("GPUPROF_TEST_CACHE", "cache")


def test_a_build_without_a_part_names_it_and_its_tests():
    assert "did not run to their end" in skipped()
    Path("not-built.txt").write_text("  printf  (disabled)\n")
    output = run_tests("-n1", SOURCE / "tests/e2e/test_printf_decode.py")
    count = re.search(r"(\d+) skipped", output)[1]
    assert skipped().splitlines()[1:] == [
        "These parts were not built, so nothing tested them:",
        "  printf  (disabled)",
        "These tests were skipped:",
        f"  {count:>3} of test_printf_decode.py: the printf backend is not built",
    ]


def test_a_package_that_cannot_be_had_is_a_named_skip(micromamba, monkeypatch):
    Path("offline").touch()
    cause = execute(CONDA_PACKAGE, "trace-processor", status=1).stderr.splitlines()[-1]
    assert "trace-processor is not installed: micromamba could not get" in cause
    Path("test_it.py").write_text("import harness\ndef test(): harness.conda('trace-processor')")
    monkeypatch.setenv("PYTHONPATH", str(SOURCE / "tests/e2e"))
    monkeypatch.setenv("GPUPROF_TEST_CACHE", os.path.abspath("cache"))
    run_tests("-p", "conftest", "test_it.py")
    assert skipped().splitlines()[-1] == f"    1 of test_it.py: {cause}"


def test_a_package_is_installed_once_and_only_when_asked(micromamba):
    assert "run scripts/conda-package" in execute(CONDA_PACKAGE, "--find", status=1).stderr
    assert "is not in tests/conda-packages.txt" in execute(CONDA_PACKAGE, "x", status=2).stderr
    folder = execute(CONDA_PACKAGE, "trace-processor").stdout
    assert Path(folder.strip()).is_dir()
    assert execute(CONDA_PACKAGE, "trace-processor").stdout == folder
    assert execute(CONDA_PACKAGE, "--find", "trace-processor").stdout == folder
    assert len(Path("calls").read_text().splitlines()) == 1
