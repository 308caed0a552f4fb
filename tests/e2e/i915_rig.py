"""What the tests of the i915 backend share. Each runs the built plugin against the model."""

import json
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, SOURCE, gpuprof, start, table, wait_until

sys.path.append(str(SOURCE / "tests/i915"))

from i915_machine import EVENTS, LOAD, Machine  # noqa: E402, F401

RENDER = "/dev/dri/renderD128"
OA = ["-s", "i915.oa=yes", "-s", "i915.pmu=no"]


@pytest.fixture(name="machine")
def machine_fixture(tmp_path, monkeypatch):
    if not (BUILD / "plugins/i915.la").exists():
        pytest.skip("the i915 plugin is not built")
    assert (BUILD / "tests/i915/.libs/model.so").exists()
    made = Machine(tmp_path / "machine", BUILD)
    for name, value in made.environment.items():
        monkeypatch.setenv(name, value)
    # Vulkan's drivers would open the model's devices too.
    monkeypatch.setenv("VK_DRIVER_FILES", "/nonexistent")
    return made


def settings(**values):
    return [word for key, value in values.items() for word in ("-s", f"i915.{key}={value}")]


def watch(condition, *words, script=f"exec 3<{RENDER}"):
    """Profiles a shell that runs `script`, and then stays until the condition holds.

    3 is the first free descriptor. With another, a search could come while the shell moves it.
    """
    program = ["sh", "-c", f"{script}\necho ready; exec cat"]
    process = start(*settings(interval="2ms"), *words, *program, stdin=subprocess.PIPE)
    try:
        wait_until(condition)
    finally:
        process.communicate()
    assert process.returncode == 0
    return json.loads(Path("report.json").read_text())


def samples(name):
    return [
        (row["start_ns"], row["duration_ns"], float(row["value"]))
        for row in table("signals", "--signal", name)
    ]


def median(name):
    """One sample is off if the sampler loses its processor between two reads of the clock."""
    return statistics.median(value for _, _, value in samples(name))


def counters(result):
    return {row["name"]: row for row in result["counters"]}


def findings(verdict, *words):
    """What `doctor` says of this backend with that verdict."""
    section = gpuprof(*words, "doctor", status=None).stdout.split("[i915]\n")[1].split("\n[")[0]
    return "\n".join(line for line in section.splitlines() if line.split()[0] == verdict)
