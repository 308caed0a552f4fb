"""A storm of launches without stacks does without the runtime's callbacks, and reads the same."""

import pytest
from harness import BUILD, counts, profile, table
from test_nvidia import NVIDIA, load, on_tape  # noqa: F401

LAUNCHER = BUILD / "tests/nvidia/launcher"

pytestmark = pytest.mark.skipif(not LAUNCHER.exists(), reason="built without the CUDA toolkit")


def run(script, *settings):
    load("enter 0 1 307 cuLaunchKernel", "enter 0 2 211 cudaLaunchKernel_v7000")
    flags = [f"--set={text}" for text in ["nvidia.telemetry=no", "core.stacks=no", *settings]]
    result = profile(*NVIDIA, *flags, LAUNCHER, *script.split())
    *looks, calls = result["stdout"].split()
    return result, looks, int(calls)


def test_each_launch_keeps_its_name_and_its_kernel():
    result, looks, calls = run("storm burst look")
    assert looks == ["off"]
    assert counts(result, "api") == {"cudaLaunchKernel": calls}
    assert counts(result, "kernel") == {"gemm": calls}
    events = table("events")
    of_calls, of_kernels = (
        {row["correlation"] for row in events if row["category"] == category}
        for category in ("api", "kernel")
    )
    assert of_calls == of_kernels and len(of_calls) == calls


@pytest.mark.parametrize("change", ["new", "fail"])
def test_a_change_ends_the_storm_until_the_next(change):
    result, looks, calls = run(f"storm {change} look storm look")
    assert looks == ["on", "off"]
    assert counts(result, "api") == {"cudaLaunchKernel": calls}
    errors = [row["status"] for row in table("events") if row["status"]]
    assert errors == ["cudaErrorInvalidValue"] * (change == "fail")


def test_a_second_thread_ends_storms_for_good():
    result, looks, calls = run("storm thread look burst look")
    assert looks == ["on", "on"]
    assert counts(result, "api") == {"cudaLaunchKernel": calls}


def test_only_the_first_direct_launch_after_a_storm_is_taken_for_the_runtimes():
    result, looks, calls = run("storm direct direct direct burst look")
    assert looks == ["on"]
    assert counts(result, "api") == {"cudaLaunchKernel": calls + 1, "cuLaunchKernel": 2}


@pytest.mark.parametrize(
    "script, settings",
    [
        ("slow", []),
        ("direct burst", []),
        ("subscribe burst", []),
        ("burst", ["core.stacks=native"]),
        ("burst", ["nvidia.api=all"]),
    ],
)
def test_other_programs_keep_the_callbacks(script, settings):
    result, looks, calls = run(f"{script} look", *settings)
    assert looks == ["on"]
    assert counts(result, "api")["cudaLaunchKernel"] == calls
