"""What the OpenCL backend records, through both entrances."""

import os
import re
import signal
import sys
from collections import Counter, defaultdict

import pytest
from harness import (
    BUILD,
    CAPTURE,
    HOOK,
    MODULE,
    OPENER,
    PLAIN_LOADER,
    SOURCE,
    WORKLOAD,
    compile_c,
    counts,
    end_of,
    execute,
    gpuprof,
    named,
    profile,
    report,
    start,
    table,
    warned,
)

pytestmark = pytest.mark.skipif(not WORKLOAD.exists(), reason="built without OpenCL")


@pytest.fixture
def two_platforms(monkeypatch):
    """PoCL with two devices, and rusticl."""
    os.mkdir("vendors")
    for name, library in (("a", "libpocl.so.2"), ("b", "libRusticlOpenCL.so.1")):
        with open(f"vendors/{name}.icd", "w") as icd:
            print(library, file=icd)
    monkeypatch.setenv("OCL_ICD_VENDORS", os.path.abspath("vendors"))
    monkeypatch.setenv("OCL_ICD_FILENAMES", "libpocl.so.2:libRusticlOpenCL.so.1")
    for setting in (
        "POCL_DEVICES=pthread basic",
        "RUSTICL_ENABLE=llvmpipe",
        "LP_CL=1",
        "LP_DEBUG=cl",
    ):
        monkeypatch.setenv(*setting.split("="))


@pytest.mark.parametrize("order", ["in-order", "out-of-order"])
def test_tally_equals_the_programs_own_event_times(loader, order):
    result = profile(WORKLOAD, "commands", order)
    own = defaultdict(list)
    for line in result["stdout"].splitlines():
        name, category, size, duration, _ = line.split(",")
        own[name, category].append((int(size), int(duration)))
    assert len(own) >= 25
    assert {
        (row["name"], row["category"]): (
            row["count"],
            row["timed"],
            row["bytes"],
            row["total_ns"],
            row["min_ns"],
            row["max_ns"],
        )
        for row in result["tally"]
        if row["category"] != "api"
    } == {
        key: (
            len(runs),
            len(runs),
            sum(size for size, _ in runs),
            sum(ns for _, ns in runs),
            min(ns for _, ns in runs),
            max(ns for _, ns in runs),
        )
        for key, runs in own.items()
    }
    assert result["devices"][0]["busy_ns"] == sum(ns for runs in own.values() for _, ns in runs)
    assert result["run"]["complete"] and not result["warnings"]


def test_commands_are_linked_to_their_calls_on_the_host_clock(loader):
    own = profile(WORKLOAD, "commands")["stdout"].splitlines()
    events = table("events")
    calls = {event["correlation"]: event for event in events if event["category"] == "api"}
    commands = [event for event in events if event["device"]]
    waits = [event for event in events if event["name"] == "clWaitForEvents"]
    assert len(commands) == len(own) == len(waits)
    for command, line, wait in zip(commands, own, waits):
        call = calls[command["correlation"]]
        assert call["name"] == command["name"] or command["category"] == "kernel"
        assert call["start_ns"] <= command["queued_ns"] <= end_of(call)
        assert command["queued_ns"] <= command["submit_ns"] <= command["start_ns"]
        assert command["start_ns"] - command["queued_ns"] == int(line.split(",")[4])
        assert end_of(command) <= end_of(wait)
    assert {event["attributes"] for event in commands if event["name"] == "tock"} == {
        "global_x=64 global_y=4 local_x=16 local_y=2"
    }


def test_every_call_is_recorded_once(loader):
    result = profile(WORKLOAD, "launches", 5000)
    assert result["stdout"] == "result 5000\n"
    assert counts(result, "kernel") == {"tick": 5000}
    assert counts(result, "api") == {"clEnqueueNDRangeKernel": 5000} | dict.fromkeys(
        [
            "clGetPlatformIDs",
            "clGetDeviceIDs",
            "clCreateContext",
            "clCreateCommandQueue",
            "clCreateBuffer",
            "clCreateProgramWithSource",
            "clBuildProgram",
            "clCreateKernel",
            "clSetKernelArg",
            "clEnqueueWriteBuffer",
            "clEnqueueReadBuffer",
        ],
        1,
    )


def test_the_probe_has_every_function_of_the_system_loader():
    def functions(library):
        symbols = execute("nm", "-D", "--defined-only", library).stdout.split()
        return {symbol.split("@")[0] for symbol in symbols if symbol.startswith("cl")}

    [system] = [word for word in execute("ldd", WORKLOAD).stdout.split() if "/libOpenCL" in word]
    assert functions(system) <= functions(BUILD / "plugins/.libs/opencl-probe.so")
    assert len(functions(system)) > 120


def test_the_program_cannot_tell(loader):
    bare = execute(WORKLOAD, "unseen").stdout
    result = profile(WORKLOAD, "unseen")
    assert result["stdout"] == bare
    assert named(result["tally"], "tick")["timed"] == 14
    assert {"call": "clSetKernelArg", "error": "CL_INVALID_ARG_INDEX", "count": 1} in result[
        "errors"
    ]


def test_many_threads_and_a_shared_queue(loader):
    result = profile(WORKLOAD, "threads")
    assert counts(result, "kernel") == {"tick": 2000, "tock": 2000}
    events = table("events")
    kernels = [event for event in events if event["category"] == "kernel"]
    assert sorted(Counter(event["track"] for event in kernels).values()) == [500] * 4 + [2000]
    assert len({event["correlation"] for event in kernels}) == 4000
    assert [event["start_ns"] for event in events] == sorted(event["start_ns"] for event in events)


def test_several_platforms_and_made_up_times(loader, two_platforms):
    result = profile(WORKLOAD, "platforms")
    upload = named(result["tally"], "clEnqueueWriteBuffer", "h2d")
    assert (result["stdout"], upload["count"], upload["bytes"]) == ("3\n", 3, 3000)
    untimed = [device["name"] for device in result["devices"] if device["busy_ns"] is None]
    assert len(result["devices"]) == 3 and upload["timed"] == 3 - len(untimed)
    # Whether rusticl's times are real depends on its version. doctor tries that on its own.
    assert len(untimed) == gpuprof("doctor").stdout.count("no real times")
    assert all("llvmpipe" in name and warned(result, f"{name} gave made-up") for name in untimed)


def test_platforms_keep_their_order(two_platforms, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(PLAIN_LOADER))
    monkeypatch.setenv("OCL_ICD_FILENAMES", "libRusticlOpenCL.so.1:libpocl.so.2")
    assert profile(OPENER, "dlsym", "libOpenCL.so.1")["devices"][0]["name"].startswith("llvmpipe")


def test_choosing_devices(two_platforms):
    listing = gpuprof("list", "devices").stdout
    first, second, third = re.findall(r"device = \d+ +(.*): ", listing)
    for settings, expected in (
        (["platform=rusticl"], [third]),
        (["platform=0", "device=1"], [second]),
        (["platform=PoCL"], [first, second]),
        ([f"device={first.upper()}, llvmpipe"], [first, third]),
    ):
        result = profile(*(f"-sopencl.{setting}" for setting in settings), WORKLOAD, "platforms")
        assert sorted(device["name"] for device in result["devices"]) == sorted(expected)
        assert counts(result, "h2d") == {"clEnqueueWriteBuffer": len(expected)}


def test_under_auto_an_absent_device_is_a_note():
    result = gpuprof("-s", "opencl.device=H100", "run", "sh", "-c", "echo $OPENCL_LAYERS")
    assert "no device 'H100'" in result.stderr and "error" not in result.stderr
    assert "opencl-probe.so" in result.stdout


def test_a_complaint_longer_than_a_pipe_names_its_cause():
    words = ["-s", "opencl.device=" + "x" * 66000, "run", "-b", "opencl", "true"]
    assert "there is no device 'xxx" in gpuprof(*words, status=125).stderr


def test_a_wrong_index_gets_the_valid_ones(two_platforms):
    listing = gpuprof("list", "devices").stdout
    assert "platform = 1" in listing and "device = 1" in listing and "llvmpipe" in listing
    result = gpuprof("-s", "opencl.platform=7", "run", "-b", "opencl", "echo", "ran", status=125)
    assert (
        "no platform '7'; valid ones: 0 (Portable Computing Language), 1 (rusticl)" in result.stderr
    )
    assert result.stdout == ""
    assert "valid ones: 0 (" in gpuprof("-s", "opencl.device=9", "doctor", status=1).stdout


def test_doctor_without_a_runtime(monkeypatch):
    gpuprof("doctor")
    monkeypatch.setenv("OCL_ICD_VENDORS", "tmp")
    assert "pocl-opencl-icd" in gpuprof("doctor", status=1).stdout


@pytest.mark.parametrize("path", ["libOpenCL.so.1", f"{PLAIN_LOADER}/libOpenCL.so.1"])
def test_a_loader_opened_with_dlopen(path):
    result = profile(OPENER, "dlsym", path)
    assert named(result["tally"], "clEnqueueWriteBuffer", "h2d")["bytes"] == 2 * 777
    assert counts(result, "api")["clGetPlatformIDs"] == 2 and not result["warnings"]


def test_a_loader_that_came_with_a_module(loader):
    assert counts(profile(OPENER, "local", MODULE, "launches", 9), "kernel") == {"tick": 9}


def test_the_layer_sees_what_goes_past_the_preload(loader):
    result = profile("env", "-u", "LD_PRELOAD", WORKLOAD, "launches", 9)
    assert counts(result, "kernel") == ({"tick": 9} if loader == "ocl-icd" else {})
    assert warned(result, "nothing was recorded") == (loader == "plain")


def test_lookups_still_start_from_their_caller():
    assert profile(OPENER, "next")["stdout"] == "libgpuprof-recorder.so\n"


def test_the_users_preload_still_gets_its_calls(loader, monkeypatch):
    compile_c(
        "own.so",
        """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        int clFinish(void *queue) {
            puts("own");
            return ((int (*)(void *))dlsym(RTLD_NEXT, "clFinish"))(queue);
        }""",
        "-shared",
        "-fPIC",
    )
    monkeypatch.setenv("LD_PRELOAD", os.path.abspath("own.so"))
    result = profile(WORKLOAD, "marks")
    assert (result["stdout"], counts(result, "api")["clFinish"]) == ("own\n", 1)


def test_pyopencl(loader):
    command = ["/usr/bin/python3", SOURCE / "tests/programs/saxpy.py"]
    result = profile(*command)
    assert result["stdout"] == execute(*command).stdout == "0 7857664.0\n"
    assert counts(result, "kernel")["saxpy"] == 7


def test_scripts_fork_and_exec_go_into_one_capture():
    result = profile(
        "sh", "-c", f"{WORKLOAD} launches 3 & {WORKLOAD} forks {WORKLOAD} launches 4; wait"
    )
    assert counts(result, "kernel") == {"tick": 3 + 10 + 4}
    assert counts(result, "api")["clRetainKernel"] == 3
    assert len(result["processes"]) == 4 and len({p["pid"] for p in result["processes"]}) == 3
    assert len(result["devices"]) == 1 and result["run"]["complete"]


@pytest.mark.parametrize(
    "wait", ["finish", "event", "read", "poll", "marker", "other-queue", "callback"]
)
def test_a_kill_loses_nothing_that_was_waited_for(loader, wait):
    result = profile(WORKLOAD, "crash", wait, "kill", status=-signal.SIGKILL)
    assert (
        named(result["tally"], "tick")["timed"]
        == counts(result, "api")["clEnqueueNDRangeKernel"]
        == 20
    )
    assert result["run"]["signal"] == signal.SIGKILL and not result["run"]["complete"]


@pytest.mark.parametrize("end, complete", [("fault", False), ("_exit", False), ("exec", True)])
def test_other_endings(end, complete):
    status = execute(WORKLOAD, "crash", "finish", end, status=None).returncode
    result = profile(WORKLOAD, "crash", "finish", end, status=status)
    assert counts(result, "kernel") == {"tick": 20} and counts(result, "api")["clFinish"] == 1
    assert result["run"]["complete"] == complete != warned(result, "ended abruptly")


def test_ctrl_c():
    process = start(
        WORKLOAD,
        "crash",
        "finish",
        "hang",
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(20) == -signal.SIGINT
    assert counts(report(), "kernel") == {"tick": 20} and os.path.exists("report.json")


def test_commands_left_at_exit_are_counted_and_do_not_block():
    tick = named(profile(WORKLOAD, "abandons")["tally"], "tick")
    assert (tick["count"], tick["timed"]) == (4, 2)


def test_a_command_waited_for_in_an_exit_handler_is_timed():
    fill = named(profile(WORKLOAD, "waits-at-exit")["tally"], "clEnqueueFillBuffer", "fill")
    assert (fill["count"], fill["timed"]) == (1, 1)


def test_a_failed_command_is_counted_and_not_timed():
    result = profile(WORKLOAD, "fails")
    assert result["stdout"] == execute(WORKLOAD, "fails").stdout
    tick = named(result["tally"], "tick")
    assert (tick["count"], tick["timed"], tick["total_ns"]) == (1, 0, None)
    assert {"call": "tick", "error": "cancelled by a user event", "count": 1} in result["errors"]


def test_memory_is_flat_in_a_program_that_never_waits():
    execute(WORKLOAD, "never-waits", 500)
    short, long = (int(profile(WORKLOAD, "never-waits", n)["stdout"]) for n in (15000, 150000))
    assert long - short < 16 << 10
    assert counts(report(), "kernel") == {"tick": 150000}


def test_ranges_own_the_commands_enqueued_in_them():
    result = profile(WORKLOAD, "marks")
    events = table("events")
    ticks = [event for event in events if event["name"] == "tick"]
    uploads = [event for event in events if event["category"] == "h2d"]
    kernel_ns = sum(tick["duration_ns"] for tick in ticks)
    outer, inner = named(result["ranges"], "outer"), named(result["ranges"], "inner")
    assert outer["kernel_ns"] == inner["kernel_ns"] == kernel_ns
    assert (outer["h2d_ns"], inner["h2d_ns"]) == (sum(u["duration_ns"] for u in uploads), 0)
    assert outer["dual_ns"] == sum(
        end_of(ticks[5 * i + 4]) - uploads[i]["start_ns"] for i in range(3)
    )
    assert inner["dual_ns"] == sum(
        end_of(ticks[5 * i + 4]) - ticks[5 * i]["start_ns"] for i in range(3)
    )
    assert named(result["ranges"], "")["kernel_ns"] == named(result["tally"], "tock")["total_ns"]
    totals = {row["category"]: row["total_ns"] for row in result["totals"]}
    assert (totals["host"], totals["dual"]) == (outer["host_ns"], outer["dual_ns"])

    assert max(end_of(e) for e in events if e["category"] == "host") < ticks[0]["start_ns"]
    cut = report("--range", "inner")
    assert (counts(cut, "kernel"), counts(cut, "h2d"), counts(cut, "host")) == (
        {"tick": 15},
        {},
        {"inner": 3},
    )
    assert named(cut["tally"], "tick")["total_ns"] == kernel_ns
    assert counts(report("--range", "outer"), "api") == {
        "clEnqueueNDRangeKernel": 15,
        "clEnqueueWriteBuffer": 3,
    }


@pytest.mark.parametrize("flags, expected", [([], 3), (["--paused"], 2)])
def test_pause_and_resume(flags, expected):
    result = profile(*flags, WORKLOAD, "pauses")
    assert named(result["tally"], "tick")["timed"] == expected
    assert "clFinish" not in counts(result, "api") and warned(result, "paused for")


def test_a_hook_stands_below_the_recording(loader):
    assert not profile(*HOOK, WORKLOAD, "launches", 2)["warnings"]
    result = profile(*HOOK, "-b", "hook", WORKLOAD, "launches", 2)
    assert result["warnings"] == [f"launch {n} had a call id: yes" for n in (1, 2)]
    assert counts(result, "d2h") == {"clEnqueueReadBuffer": 1}


def test_the_example_under_lab_ini():
    text = gpuprof(
        "-c", SOURCE / "conf/lab.ini", "run", "-o", CAPTURE, BUILD / "examples/heat"
    ).stderr
    lines = text.splitlines()
    assert lines[1].startswith("Wall time") and len(lines) <= 64 and max(map(len, lines)) <= 100
    assert {"Kernel", "H2D", "D2H", "D2D", "Host", "Dual", "diffuse"} <= {
        line.split(" ")[0] for line in lines
    }
    with open("tally.csv") as tally:
        assert "diffuse,kernel,opencl,320,320," in tally.read()


def test_the_benchmark_runner_compares_with_a_peer():
    text = execute(
        SOURCE / "bench/run.py",
        "--gpuprof",
        BUILD / "gpuprof",
        "--program",
        BUILD / "bench/storm",
        "--rounds",
        2,
        "--scale",
        0.001,
        "--storm",
        "calls-2",
        "--peer",
        "a peer=env A=b",
    ).stdout
    assert [line[:8] for line in text.splitlines()[-4:-1]] == ["bare    ", "gpuprof ", "a peer  "]


@pytest.fixture(params=["libpocl.so.2", "libRusticlOpenCL.so.1"])
def runtime(request, two_platforms, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", request.param)
    monkeypatch.delenv("POCL_DEVICES")


def test_callbacks_on_several_queues(runtime):
    assert counts(profile(WORKLOAD, "calls-back"), "h2d") == {"clEnqueueWriteBuffer": 8000}


def test_times_without_profiling_are_given_or_refused_as_the_runtime_does(runtime):
    assert profile(WORKLOAD, "peeks")["stdout"] == execute(WORKLOAD, "peeks").stdout


def test_a_held_event_does_not_keep_a_context_alive():
    assert (
        named(profile(WORKLOAD, "destroys")["tally"], "clEnqueueWriteBuffer", "h2d")["timed"] == 1
    )


def test_the_layer_alone():
    result = profile(
        "-s", "opencl.preload=no", "sh", "-c", f"echo $LD_PRELOAD; {WORKLOAD} launches 3"
    )
    assert "opencl-probe" not in result["stdout"] and counts(result, "kernel") == {"tick": 3}


def test_a_module_with_a_loader_of_its_own_keeps_its_platforms(two_platforms, monkeypatch):
    monkeypatch.setenv("OCL_ICD_FILENAMES", "libpocl.so.2")
    compile_c(
        "./libOpenCL-own.so",
        "",
        "-shared",
        "-fPIC",
        "-D_GNU_SOURCE",
        "-Wl,-Bsymbolic",
        SOURCE / "tests/models/plain_loader.c",
    )
    source = """
        int clGetPlatformIDs(unsigned, void *, unsigned *);
        int count(void) { unsigned n = 0; clGetPlatformIDs(0, 0, &n); return n; }"""
    compile_c("./system.so", source, "-shared", "-fPIC", "-lOpenCL")
    compile_c("./wheel.so", source, "-shared", "-fPIC", os.path.abspath("libOpenCL-own.so"))
    script = (
        "from ctypes import CDLL; print(CDLL('./system.so').count(), CDLL('./wheel.so').count())"
    )
    result = profile(sys.executable, "-c", script)
    assert result["stdout"] == "2 1\n" and warned(result, "two OpenCL loaders")


def test_builds_of_the_same_program_are_marked_alike():
    script = """
import pyopencl as cl
context = cl.create_some_context(False)
for body, options in [("", ""), ("", ""), ("", "-DX"), (" ", "")]:
    cl._cl._Program(context, "kernel void k(void) {%s}" % body)._build(options.encode())"""
    profile("/usr/bin/python3", "-c", script)
    marks = [event["attributes"] for event in table("events", "--match", "clBuildProgram")]
    assert marks[0].startswith("program=") and marks[0] == marks[1] and len(set(marks)) == 3
