"""The CUDA probe as NCCL's profiler plugin, called by a stand-in."""

import struct
from pathlib import Path

import pytest
from harness import table
from test_nvidia import STANDIN, TIMES_AT, launch, on_tape, play, pytestmark, tape  # noqa: F401

KERNEL = "_Z39ncclDevKernel_AllReduce_Sum_f32_RING_LL24ncclDevKernelArgsStorageILm4096EE"


def collective(number, event):
    """Its kernel runs after all those of the tape."""
    lines = launch(number, KERNEL)
    record = bytearray.fromhex(lines[2].split()[1])
    last_ns = max(int(line.split()[1]) for line in tape("work") if line.startswith("leave"))
    struct.pack_into("<QQ", record, TIMES_AT, last_ns, last_ns + 1000)
    lines[2] = f"record {record.hex()} {KERNEL}"
    return [*lines, f"nccl {event}"]


def rows(result):
    return {row["operation"]: (row["count"], row["bytes"]) for row in result["collectives"]}


@pytest.mark.parametrize("version", [3, 4])
def test_collectives_are_described(version):
    work = collective(901, f"{version} 7 AllReduce 100 ncclFloat32")
    work += collective(902, f"{version} 0 ReduceScatter 10 ncclBfloat16 3")
    work += collective(903, f"{version} 0 Send 5 ncclFloat8e4m3")
    # As at a graph's replay, this has no launch before it.
    work += [f"nccl {version} 0 Broadcast 1 ncclInt8"]
    assert rows(play([*tape("work"), *work])) == {
        "AllReduce": (1, 400),
        "ReduceScatter": (3, 240 if version == 4 else None),
        "Send": (1, 5),
    }
    first = [row for row in table("events") if row["category"] == "collective"][0]
    assert first["attributes"] == (
        "operation=AllReduce communicator=0000000000000abc member=2 "
        + "ranks=4 " * (version == 4)
        + "sequence=7 algorithm=RING LL"
    )


@pytest.mark.parametrize("way", ["variable", "file", "library", "setting"])
def test_the_users_plugin_stays_and_kernel_names_are_the_fallback(way, monkeypatch):
    Path("nccl.conf").write_text("NCCL_DEBUG=WARN\nNCCL_PROFILER_PLUGIN=mine\n")
    Path("libnccl-profiler.so").touch()
    variable = {
        "variable": ("NCCL_PROFILER_PLUGIN", "mine"),
        "file": ("NCCL_CONF_FILE", "nccl.conf"),
        "library": ("LD_LIBRARY_PATH", f"{STANDIN.parent}:{Path.cwd()}"),
    }
    monkeypatch.setenv(*variable.get(way, ("NCCL_DEBUG", "WARN")))
    words = ["-s", "nvidia.nccl=no"] * (way == "setting")
    work = collective(901, "4 7 AllReduce 100 ncclFloat32")
    assert rows(play([*tape("work"), *work], *words)) == {"AllReduce": (1, None)}
