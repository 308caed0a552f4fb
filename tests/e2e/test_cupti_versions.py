"""The NVIDIA plugin with real CUPTI libraries, and the search for one that suits the driver."""

import shutil
from pathlib import Path

import pytest
from harness import conda, counts, gpuprof, named, profile, warned
from test_nvidia import (  # noqa: F401
    COUNTERS,
    NVIDIA,
    PLAYER,
    STANDIN,
    load,
    on_tape,
    play,
    pytestmark,
    tape,
)


def real(version):
    [library] = conda(f"cupti-{version}").glob("lib/libcupti.so.??")
    return library


def doctor(subject, *words):
    """Returns the verdict and the text of each of its lines on that subject."""
    lines = gpuprof(*NVIDIA[2:], *words, "doctor", status=None).stdout.splitlines()
    parts = [line.split(f"{subject}: ", 1) for line in lines if f"{subject}: " in line]
    return [(verdict.strip(), text) for verdict, text in parts]


@pytest.mark.parametrize("version", ["12.1", "12.6", "13.1"])
def test_a_real_library_is_accepted_and_doctor_fails_where_run_does(version):
    """Each gets as far as its first need of a real driver."""
    setting = ["-s", f"nvidia.cupti={real(version)}"]
    [warning] = [text for text in play([], *setting)["warnings"] if "not recorded" in text]
    cause = warning.partition("not recorded: ")[2]
    assert cause.startswith("CUPTI says CUPTI_ERROR_")
    [(verdict, text)] = doctor("CUDA trace", *setting)
    assert verdict == "note" and text.endswith(cause)


@pytest.mark.parametrize(
    "line, words",
    [
        ("version 18", None),
        ("version 17", "older than CUDA 12"),
        ("version 130001\ndriver 12080", "later major version of CUDA than the driver"),
        ("fail cuptiSubscribe 39", "holds CUPTI"),
        ("fail cuptiActivityEnable 27", "CUPTI says"),
    ],
)
def test_doctor_tries_the_trace(line, words):
    result = play([line, *tape("work")])
    [(verdict, text)] = doctor("CUDA trace")
    assert (verdict == "ok") == bool(counts(result, "kernel")) == (words is None)
    assert words is None or (words in text and warned(result, words))


def test_doctor_sees_another_tools_injection(monkeypatch):
    load()
    monkeypatch.setenv("CUDA_INJECTION64_PATH", "/opt/other/tool.so")
    [(verdict, text)] = doctor("CUDA trace")
    assert verdict == "note" and "holds CUDA_INJECTION64_PATH (/opt/other/tool.so)" in text


@pytest.mark.parametrize("driver, major", [(12080, 12), (13000, 13), (14000, 13)])
def test_the_search_takes_the_newest_that_the_driver_serves(monkeypatch, driver, major):
    for name in ("libcupti.so.12", "libcupti.so.13"):
        shutil.copy(STANDIN, name)
    load(f"driver {driver}", "version 26", "maps")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{STANDIN.parent}:{Path.cwd()}")
    result = profile(*NVIDIA, "env", "-u", "GPUPROF_CUPTI", PLAYER)
    loaded = {word for word in result["stdout"].split() if "libcupti" in word}
    assert loaded == {str(Path(f"libcupti.so.{major}").absolute())}


DEFAULT = {"sm_active": "%", "tensor_active": "%", "pcie_read": "B/s", "pcie_write": "B/s"}
DEFAULT |= {"sm_issue": "%", "l1_throughput": "%"}
DRAM = {
    "12.6": {"dram_read_share": "%", "dram_write_share": "%"},
    "13.1": {"dram_read": "B/s", "dram_write": "B/s"},
}


def sample(version, chip, *words):
    """The stand-in samples, and the real library answers for the chip's metrics."""
    lines = [line for line in tape("read") if not line.startswith("nvml")]
    result = play([f"real {real(version)} {chip}", *lines], "-s", "nvidia.telemetry=no", *words)
    units = {row["name"]: row["unit"] for row in result["counters"]}
    del units["memory_allocated"]
    return result, units


@pytest.mark.parametrize("version", DRAM)
@pytest.mark.parametrize("chip", ["TU104", "GH100"])
def test_the_default_counters_fit_each_chip_and_say_what_they_lack(version, chip):
    result, units = sample(version, chip, *COUNTERS)
    wanted = DEFAULT | DRAM[version]
    if chip == "TU104":
        del wanted["tensor_active"]
    else:
        wanted |= {"fp64_active": "%", "sfu_active": "%"}
    if version == "13.1":
        wanted["l2_throughput"] = "%"
    assert units == wanted
    assert warned(result, "tensor_active would need a second pass") == (chip == "TU104")
    assert warned(result, "dram_read needs CUPTI 12.9") == (version == "12.6")
    verdicts = [verdict for verdict, _ in doctor("hardware counters")]
    assert verdicts == ["ok"] + ["note"] * len(result["warnings"])


@pytest.mark.parametrize("version", DRAM)
def test_units_are_the_same_in_each_version(version):
    wanted = {
        "sm__cycles_active.avg": "1/s",
        "sm__cycles_active.avg.per_second": "gpc_cycle/second",
        "sm__cycles_active.avg.per_cycle_elapsed": "",
        "pcie__read_bytes.sum": "B/s",
        "pcie__read_bytes.sum.per_second": "B/s",
        "pcie__read_bytes.sum.per_cycle_elapsed": "byte/cycle",
        "pcie__read_bytes.sum.pct_of_peak_sustained_elapsed": "%",
    }
    result, units = sample(version, "GH100", "-s", "nvidia.counters=" + ",".join(wanted))
    assert units == wanted
    assert named(result["counters"], "pcie__read_bytes.sum")["max"] > 0


def test_doctor_tries_the_counters_that_are_set():
    load(f"real {real('12.6')} TU104")
    [(verdict, text)] = doctor("hardware counters", "-s", "nvidia.counters=default,tensor_active")
    assert verdict == "PROBLEM" and "needs 2 passes" in text
    load("fail cuptiPmSamplingEnable 35", *tape("read"))
    [(verdict, text)] = doctor("hardware counters")
    assert verdict == "note" and "NVreg_RestrictProfilingToAdminUsers" in text
