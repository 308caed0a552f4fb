"""A storm of launches without stacks does without the runtime's callbacks, and reads the same."""

import pytest
from harness import BUILD, counts, profile, table, warned
from test_nvidia import NVIDIA, load, on_tape  # noqa: F401

LAUNCHER = BUILD / "tests/nvidia/launcher"
CALLS = ["1 307 cuLaunchKernel", "2 211 cudaLaunchKernel_v7000"]
CALLS += ["1 652 cuLaunchKernelEx", "2 430 cudaLaunchKernelExC_v11060"]

pytestmark = pytest.mark.skipif(not LAUNCHER.exists(), reason="built without the CUDA toolkit")


def run(script, *settings):
    load(*(f"enter 0 {call}" for call in CALLS), "version 130001")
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
    result, looks, calls = run("storm look threads look burst look")
    assert looks == ["off", "on", "on"]
    assert counts(result, "api") == {"cudaLaunchKernel": calls}


def test_only_the_first_launch_in_another_form_has_the_drivers_name():
    result, looks, calls = run("storm look other other look")
    assert looks == ["off", "on"]
    others = {"cuLaunchKernelEx": 1, "cudaLaunchKernelExC": 1}
    assert counts(result, "api") == {"cudaLaunchKernel": calls - 2} | others


def test_the_programs_own_profiler_ends_a_storm():
    assert run("storm look subscribe look burst look")[1] == ["off", "on", "on"]


def test_a_pause_in_a_storm_detaches_between_two_calls():
    result, looks, _ = run("storm look detached")
    assert looks == ["off"] and warned(result, "detached")


def test_buffers_grow_in_steps():
    [after_few, after_burst] = run("few largest burst largest")[1]
    assert int(after_few) <= 256 < int(after_burst) <= 1024


def test_only_the_first_direct_launch_after_a_storm_is_taken_for_the_runtimes():
    result, looks, calls = run("storm direct direct direct burst look")
    assert looks == ["on"]
    assert counts(result, "api") == {"cudaLaunchKernel": calls + 1, "cuLaunchKernel": 2}


@pytest.mark.parametrize(
    "script, settings",
    [
        ("slow", []),
        ("direct burst", []),
        ("burst", ["core.stacks=python"]),
        ("burst", ["nvidia.api=all"]),
    ],
)
def test_other_programs_keep_the_callbacks(script, settings):
    result, looks, calls = run(f"{script} look", *settings)
    assert looks == ["on"]
    assert counts(result, "api")["cudaLaunchKernel"] == calls
