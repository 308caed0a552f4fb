"""The lines that native programs get for their launches, waits and idle time."""

import os
import platform
import re
import shutil
from pathlib import Path

import pytest
from harness import (
    CAPTURE,
    GPUPROF,
    compile_c,
    counts,
    execute,
    gpuprof,
    named,
    profile,
    report,
    table,
    warned,
)
from planted import (
    PROGRAMS,
    build,
    launches,
    line_of,
    needs_stacks,
    place_of,
    skip_without_perf,
    total,
    tried_twice,
)

pytestmark = needs_stacks


def in_c(mark):
    return place_of("planted.c", mark)


@pytest.mark.parametrize(
    "source, flags",
    [
        ("planted.c", "-O2 -g"),
        ("planted.c", "-O0 -g -no-pie"),
        ("planted.cpp", "-O2 -g"),
    ],
)
@tried_twice
def test_planted_launches_and_host_work_get_their_lines(source, flags):
    result = profile(build(source, *flags.split()))
    computed, slept = (float(word) * 1e9 for word in result["stdout"].split())
    assert launches(result) == {
        place_of(source, "plain"): 20,
        place_of(source, "inlined"): 20 if source == "planted.c" else 40,
    }
    assert total(result["code"], place_of(source, "wait"), "wait_ns") > 0
    assert sum(row["kernel_ns"] for row in result["code"]) == sum(
        row["total_ns"] for row in result["tally"] if row["category"] == "kernel"
    )
    asleep = total(result["blame"], place_of(source, "sleeping"), "idle_ns")
    assert 0.9 * slept < asleep < 1.5 * slept
    assert total(result["blame"], place_of(source, "sleeping"), "idle_ns", "sleeping") > 0
    skip_without_perf()
    computing = total(result["blame"], place_of(source, "computing"), "idle_ns", "computing")
    assert 0.9 * computed < computing < 1.5 * computed


def test_running_code_gets_its_line_where_addresses_are_not_randomised():
    """The main thread's stack then ends the address space, and the kernel copies less of it."""
    skip_without_perf()
    if execute("setarch", "-R", "true", status=None).returncode:
        pytest.skip("address randomisation cannot be turned off here")
    program = build("planted.c", "-O2", "-g")
    blame = profile("setarch", "-R", program)["blame"]
    assert total(blame, in_c("computing"), "idle_ns", "computing") > 0


def test_under_a_budget_a_long_stall_keeps_its_line_and_weighs_nothing_after_it():
    skip_without_perf()
    program = build("stall.c", "-O2", "-g")

    def holds():
        blame = profile("--budget", "100%", program)["blame"]
        late, *after = (
            total(blame, place_of("stall.c", mark), "idle_ns", "computing")
            for mark in ("late", "after0", "after1")
        )
        return late > 1.7e9 and all(4e6 < ns < 12e6 for ns in after)

    assert any(holds() for _ in range(4))


def test_all_idle_time_before_the_last_command_is_charged_once():
    result = profile(build("planted.c", "-O2", "-g"))
    commands = [row for row in table("events") if row["category"] in ("kernel", "d2h")]
    end_ns = max(row["start_ns"] + row["duration_ns"] for row in commands)
    idle_ns = end_ns - result["devices"][0]["busy_ns"]
    assert sum(row["idle_ns"] for row in result["code"]) == pytest.approx(idle_ns, abs=1000)
    [built] = [row for row in result["code"] if row["build_ns"]]
    assert "clBuildProgram" in built["text"] and built["startup_ns"] >= built["build_ns"]
    assert total(result["code"], in_c("read"), "transfer_ns") > 0
    assert named(table("events"), "clGetProgramInfo")["line"] == line_of("planted.c", "query")
    assert {row["startup_ns"] for row in report("--from", "1ms")["code"]} == {0}
    assert all(row["idle_ns"] is None for row in report("--match", "tick")["code"])


def test_each_devices_gap_gets_the_samples_that_fell_into_it():
    compile_c("scene", (PROGRAMS / "scene.c").read_text())
    rows = profile("-s", "stacks.sample=no", "./scene")["code"]
    idle_ms = {row["line"]: (row["idle_ns"] - row["startup_ns"]) / 1e6 for row in rows}
    assert idle_ms == pytest.approx({1: 20, 2: 20, 3: 75, 4: 25, 9: 0}, abs=0.02)


def test_samples_of_a_wait_get_none_of_the_time_between_its_calls():
    compile_c("scene", (PROGRAMS / "scene.c").read_text())
    rows = profile("-s", "stacks.sample=no", "./scene", "waits")["code"]
    idle_ms = {row["line"]: (row["idle_ns"] - row["startup_ns"]) / 1e6 for row in rows}
    assert idle_ms == pytest.approx({1: 0, 2: 20, 9: 0}, abs=0.02)


def test_findings_and_hangs_name_their_lines():
    program = build("awkward.c", "-O2", "-g")
    [finding] = [row for row in profile(program, "syncs")["findings"] if "sync" in row["id"]]
    assert (finding["line"], finding["function"]) == (line_of("awkward.c", "sync"), "syncs")
    assert f"at {place_of('awkward.c', 'sync')}  OK(clFinish" in gpuprof("report", CAPTURE).stdout
    result = profile(program, "stuck", status=-14)
    [wait] = [row for row in result["unfinished"] if row["name"] == "clFinish"]
    [hang] = [row for row in result["findings"] if row["id"] == "hang"]
    assert wait["line"] == hang["line"] == line_of("awkward.c", "stuck")


@pytest.mark.parametrize("flag", ["-gdwarf-4", "-gsplit-dwarf"])
def test_an_inlined_call_has_a_frame_of_its_own(flag):
    profile(build("planted.c", "-O2", "-g", flag))
    frames = table("frames")
    [inlined] = [row for row in frames if row["function"] == "inlined" and row["launches"]]
    caller = frames[inlined["caller"]]
    assert (caller["function"], caller["line"]) == ("main", line_of("planted.c", "calls_inlined"))


def test_the_first_screen_shows_the_lines_and_their_text():
    profile(build("planted.c", "-O2", "-g"))
    screen = gpuprof("report", CAPTURE).stdout
    assert re.search(rf"{in_c('sleeping')} .* sleeping +usleep\(10000\);", screen)
    assert re.search(rf"GPU time by line.*\n(.*\n)*{in_c('plain')} .* 20  clEnq", screen)


def test_without_perf_a_gap_lies_between_two_calls_and_doctor_has_the_remedy():
    compile_c("no_perf", (PROGRAMS / "no_perf.c").read_text())
    execute("./no_perf", GPUPROF, "run", "-o", CAPTURE, build("planted.c", "-O2", "-g"))
    result = report()
    assert warned(result, "the calls around each gap")
    [gap] = [row for row in result["code"] if row["place"] == in_c("inlined")]
    assert (gap["state"], gap["after"]) == ("between calls", in_c("wait"))
    assert total(result["blame"], in_c("sleeping"), "idle_ns", "sleeping") > 0.15e9
    assert f"from {in_c('wait')} to here" in gpuprof("report", CAPTURE).stdout
    said = execute("./no_perf", GPUPROF, "doctor", status=None).stdout
    assert re.search("note .*cannot be sampled.*(perf_event_paranoid=2|CAP_PERFMON)", said)


def test_a_long_place_before_a_gap_does_not_crowd_out_the_lines():
    source = shutil.copy(PROGRAMS / "planted.c", Path(f"{32 * 'x'}.c").resolve())
    compile_c("no_perf", (PROGRAMS / "no_perf.c").read_text())
    execute("./no_perf", GPUPROF, "run", "-o", CAPTURE, build(source, "-O2", "-g", "-I", PROGRAMS))
    place = f"x.c:{line_of('planted.c', 'inlined')}"
    assert re.search(f"{place} .* between calls", gpuprof("report", CAPTURE).stdout)


def test_a_capture_holds_its_lines_unless_told_not_to():
    shutil.copytree(PROGRAMS.parent / "programs", "tests/programs")
    shutil.copytree(PROGRAMS, "tests/stacks")
    Path("plugins").symlink_to(PROGRAMS.parents[1] / "plugins")
    program = build(Path("tests/stacks/planted.c").resolve(), "-O2", "-g")
    bare = profile("-s", "core.source_text=no", program)
    assert in_c("plain") in launches(bare) and not any(row["text"] for row in bare["code"])
    before = profile(program)["code"]
    shutil.rmtree("tests")
    program.unlink()
    assert report()["code"] == before and any("usleep" in (row["text"] or "") for row in before)


def test_a_stripped_program_gets_offsets_and_then_lines_from_its_debug_file():
    program = build("planted.c", "-O2", "-g", "-Wl,--build-id=0xabcdef0123456789")
    Path("debug/.build-id/ab").mkdir(parents=True)
    debug_file = "debug/.build-id/ab/cdef0123456789.debug"
    execute("objcopy", "--only-keep-debug", program, debug_file)
    execute("strip", program)
    rows = [row for row in profile(program)["code"] if row["launches"]]
    assert {(row["module"], row["file"], row["line"]) for row in rows} == {
        (str(program), None, None)
    }
    offsets = [hex(row["offset"]) for row in rows]
    found = execute("addr2line", "--basenames", "-e", debug_file, *offsets).stdout
    wanted = {in_c("plain"), in_c("inlined")}
    assert {line.split()[0] for line in found.splitlines()} == wanted
    assert set(launches(profile("-s", "stacks.debug_path=debug", program))) == wanted


def test_own_code_overrides_the_guess():
    program = build("awkward.c", "-O2", "-g")
    assert any(place.startswith("rig.c:") for place in launches(profile(program)))
    chosen = ["-s", f"core.own_code={os.path.relpath(PROGRAMS)}/."]
    assert [place.split(":")[0] for place in launches(report(*chosen))] == ["awkward.c"]


def test_an_installed_programs_time_in_libc_goes_to_its_caller():
    Path("site-packages").mkdir()
    program = build("planted.c", "-O2", "-g").rename("site-packages/app")
    rows = [row for row in profile(program)["blame"] if row["state"] == "sleeping"]
    assert rows[0]["place"] == in_c("sleeping") and "sleep" in rows[0]["inside"]


def test_stacks_can_be_turned_off():
    result = profile("-s", "core.stacks=no", build("awkward.c", "-O2", "-g"))
    assert result["tally"] and result["code"] == []


@pytest.mark.parametrize(
    "scenario, count",
    [("recurse", 1), ("threads", 200), ("generated", 1), ("undisturbed", 2), ("killed", 1)],
)
def test_awkward_programs_run_and_keep_their_lines(scenario, count):
    if scenario == "generated" and platform.machine() != "x86_64":
        pytest.skip("its machine code is x86-64's")
    program = build("awkward.c", "-O2", "-g")
    result = profile(program, scenario, status=-9 if scenario == "killed" else 0)
    assert launches(result)[place_of("awkward.c", "launch")] == count


def test_a_fork_handler_may_wait_for_a_thread_that_makes_calls():
    result = profile(build("awkward.c", "-O2", "-g"), "fork_handler")
    assert counts(result, "kernel") == {"tick": 102}
    assert launches(result)[place_of("awkward.c", "launch")] == 1


def test_a_constructor_may_make_a_call_while_another_thread_makes_the_first():
    source = "extern void in_constructor(void);"
    source += "__attribute__((constructor)) static void start(void) { in_constructor(); }"
    compile_c("module.so", source, "-shared", "-fPIC")
    assert profile(build("first_call.c", "-O2", "-g", "-rdynamic"))["stdout"] == "done\n"


def test_a_program_can_use_libunwind_itself():
    program = build("own_unwinder.c", "-O1", "-g", "-Wl,--no-as-needed", "-lunwind")
    result = profile(program)
    assert result["stdout"] == execute(program).stdout
    assert sum(launches(result).values()) == 1


def test_workers_are_the_programs_threads_and_not_gpuprofs():
    result = profile(build("awkward.c", "-O2", "-g"), "joins")
    rows = [row for row in result["workers"] if row["waiter"] == place_of("awkward.c", "joining")]
    assert rows[0]["place"] == place_of("awkward.c", "working")
    assert "poll_queues" not in [row["function"] for row in table("frames")]


def test_without_lines_a_library_of_headers_is_not_the_users_own():
    result = profile(build("wrapped.cpp", "-O0"))
    assert launches(result) == {"step<int> (app)": 1, "step<float> (app)": 1}


def test_a_templates_instances_share_their_line():
    rows = [row for row in profile(build("wrapped.cpp", "-O0", "-g"))["code"] if row["launches"]]
    assert [(row["launches"], row["function"]) for row in rows] == [(2, "cl::launch<int>")]


def test_a_module_that_takes_an_unloaded_ones_address_gets_its_own_name():
    for name in ("first", "second"):
        source = "int call(void (*f)(void)) { f(); return 1; }"
        compile_c(f"{name}.so", source, "-shared", "-fPIC")
    profile(build("awkward.c", "-O2", "-g"), "unloaded")
    frames = table("frames")
    callers = [frames[row["caller"]] for row in frames if row["launches"]]
    modules = [os.path.basename(row["module"]) for row in callers if row["function"] == "call"]
    assert modules == ["first.so", "second.so"]


def test_operators_are_the_outermost_of_a_launchs_frames():
    result = profile(build("torch_like.cpp", "-O0"))
    assert {(row["operator"], row["pass"]): row["launches"] for row in result["operators"]} == {
        ("linear", "forward"): 2,
        ("add_", "forward"): 1,
        ("sum", "forward"): 1,
        ("max_pool2d_with_indices", "backward"): 1,
        ("add_", "backward"): 1,
    }


def test_a_real_training_run_has_its_lines_operators_and_backward_range():
    result = report(capture=PROGRAMS.parent / "analysis/lines.gpuprof")
    kernels = [row for row in result["tally"] if row["category"] == "kernel"]
    by_text = {row["text"]: row for row in result["code"] if row["launches"]}
    backward = by_text["loss.backward()"]
    assert backward["launches"] == 40 * 189
    assert by_text["loss = model(batch).square().mean()"]["launches"] == 40 * 78
    assert sum(row["launches"] for row in result["operators"]) == sum(k["count"] for k in kernels)
    assert named(result["ranges"], "backward")["kernel_ns"] == backward["kernel_ns"]
    # backward() also makes the loss's own gradient, with a forward operator.
    passed = sum(row["launches"] for row in result["operators"] if row["pass"] == "backward")
    assert passed == backward["launches"] - 40
