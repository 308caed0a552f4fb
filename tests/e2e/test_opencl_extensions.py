"""Command buffers and Intel's unified memory, which programs look up in their runtime."""

import re

import pytest
from harness import (
    BUILD,
    WORKLOAD,
    compile_c,
    conda,
    counts,
    end_of,
    execute,
    named,
    profile,
    table,
    warned,
)
from planted import needs_stacks

pytestmark = pytest.mark.skipif(not WORKLOAD.exists(), reason="built without OpenCL")


@pytest.fixture
def new_pocl(monkeypatch):
    library = str(conda("pocl") / "lib/libpocl.so.2")
    monkeypatch.setenv("OCL_ICD_VENDORS", library)
    monkeypatch.setenv("OCL_ICD_FILENAMES", library)


def waited(result, call):
    return {row["waited_for"] for row in result["waits"] if row["call"] == call}


@pytest.mark.parametrize(
    "form, order", [("old", "in-order"), ("new", "in-order"), ("new", "out-of-order")]
)
def test_each_run_of_a_command_buffer_is_device_time(form, order, request):
    if form == "new":
        request.getfixturevalue("new_pocl")
    elif execute(WORKLOAD, "command-buffers", form, order, status=None).returncode:
        pytest.skip("the system's PoCL does not have the old form of command buffers")
    result = profile(WORKLOAD, "command-buffers", form, order)
    name = "command buffer: spin, tick"
    assert result["stdout"] == "-59\n12 7\n" and not result["warnings"]
    assert counts(result, "kernel") == {name: 4}
    assert counts(result, "command_buffer") == {"clEnqueueCommandBufferKHR": 1}
    assert {call: n for call, n in counts(result, "api").items() if call.endswith("KHR")} == {
        "clCreateCommandBufferKHR": 2,
        "clCommandFillBufferKHR": 2,
        "clCommandCopyBufferRectKHR": 1,
        "clCommandNDRangeKernelKHR": 3,
        "clFinalizeCommandBufferKHR": 2,
        "clEnqueueCommandBufferKHR": 6,
        "clReleaseCommandBufferKHR": 1,
    }
    assert [error["error"] for error in result["errors"]] == ["CL_INVALID_OPERATION"]
    assert name in waited(result, "clFinish")
    events = table("events")
    runs = [event for event in events if event["name"] == name]
    # Ten million dependent additions in memory take longer than this on any processor.
    assert min(run["duration_ns"] for run in runs) > 500_000
    assert runs[-1]["start_ns"] >= named(events, "clSetUserEventStatus")["start_ns"]
    assert all(end_of(run) <= after["start_ns"] for run, after in zip(runs, runs[1:]))


def test_unified_memory(new_pocl, loader):
    result = profile(WORKLOAD, "unified-memory")
    assert result["stdout"] == execute(WORKLOAD, "unified-memory").stdout == "6 5 -30\n"
    commands = [row for row in result["tally"] if row["category"] != "api"]
    assert {(row["name"], row["category"]): (row["timed"], row["bytes"]) for row in commands} == {
        ("clEnqueueMemFillINTEL", "fill"): (1, 4096),
        ("clEnqueueMemcpyINTEL", "h2d"): (1, 1000),
        ("clEnqueueMemcpyINTEL", "d2d"): (1, 200),
        ("clEnqueueMemcpyINTEL", "h2h"): (1, 4),
        ("clEnqueueMemcpyINTEL", "d2h"): (1, 32),
        ("clEnqueueMigrateMemINTEL", "migrate"): (1, 4096),
        ("spin", "kernel"): (2, 0),
    }
    calls = counts(result, "api")
    assert (calls["clEnqueueMemcpyINTEL"], calls["clSetKernelArgMemPointerINTEL"]) == (5, 2)
    assert all(calls[f"cl{kind}MemAllocINTEL"] == 1 for kind in ("Host", "Device", "Shared"))
    assert "clEnqueueMemcpyINTEL" in waited(result, "clEnqueueMemcpyINTEL")
    assert waited(result, "clMemBlockingFreeINTEL")


@needs_stacks
@pytest.mark.parametrize("words", [("command-buffers", "new", "in-order"), ("unified-memory",)])
def test_commands_and_their_calls_have_the_programs_stack(new_pocl, words):
    profile(WORKLOAD, *words)
    scenario = "scenario_" + words[0].replace("-", "_")
    rows = [
        row
        for row in table("events")
        if re.search("^command buffer|^clEnqueue.*(KHR|INTEL)|(Alloc|Free)INTEL", row["name"])
    ]
    assert {row["category"] for row in rows} >= {"api", "kernel" if words[1:] else "d2h"}
    frames = table("frames")
    for row in rows:
        frame = frames[row["stack"]]
        assert frame["function"] and row["file"].endswith("extensions.c") and row["line"]
        while frame["function"] != scenario:
            frame = frames[frame["caller"]]


@pytest.mark.skipif(not (BUILD / "tests/printf/printer").exists(), reason="built without printf")
def test_printf_in_a_command_buffer_is_left_to_the_runtime_with_a_warning(new_pocl):
    result = profile("-b", "opencl,printf", WORKLOAD, "printing-buffer")
    assert result["stdout"] == "said\n"
    assert counts(result, "kernel") == {"command buffer: spin, say": 1}
    [warning] = result["warnings"]
    assert "a command buffer launches the kernel say" in warning


def test_each_runtime_gets_the_calls_of_its_own_functions():
    """The loader's platforms are numbers, and each one's function returns that number."""
    loader = "".join(f"static int f{n}(void) {{ return {n}; }}" for n in range(5))
    loader += """void *clGetExtensionFunctionAddressForPlatform(long platform, const char *name) {
        return (void *[]){f0, f1, f2, f3, f4}[platform];
    }"""
    program = """#include <stdio.h>
        void *clGetExtensionFunctionAddressForPlatform(long platform, const char *name);
        int main(void) {
            int (*all[10])(void *, void *);
            for (int i = 0; i < 10; i++)
                all[i] = clGetExtensionFunctionAddressForPlatform(i % 5, "clMemFreeINTEL");
            for (int i = 0; i < 10; i++)
                printf("%d", all[i](0, 0));
            clGetExtensionFunctionAddressForPlatform(0, "clEnqueueUnknownEXT");
        }"""
    compile_c("./libOpenCL-five.so", loader, "-shared", "-fPIC")
    compile_c("./program", program, "./libOpenCL-five.so")
    result = profile("./program")
    assert (result["stdout"], counts(result, "api")["clMemFreeINTEL"]) == ("0123401234", 8)
    assert warned(result, "more than 4 runtimes") and warned(result, "up clEnqueueUnknownEXT")
