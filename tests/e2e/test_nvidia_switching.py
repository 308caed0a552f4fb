"""Budgets, pauses and the program's own profiler under CUDA, on a stand-in that knows the truth."""

import json
import time
from pathlib import Path

import pytest
from harness import BUILD, compile_c, counts, end_of, gpuprof, named, profile, report, start, table
from harness import children, name_of, wait_until, wakes_of, warned
from planted import needs_stacks
from test_nvidia import CARD, NVIDIA, on_tape  # noqa: F401

STEPPER = BUILD / "tests/nvidia/stepper"
CALLS = dict(cuCtxSynchronize=17, cuLaunchKernel=307, cuProfilerStart=308, cuProfilerStop=309)
CALLS |= dict(cuGraphLaunch=514, cuMemcpyHtoDAsync_v2=277)
IN_A_STEP = {"load": 1, "multiply": 8, "add": 8, "update": 1}
MS = 1_000_000

pytestmark = pytest.mark.skipif(not STEPPER.exists(), reason="built without the CUDA toolkit")


def tape(version=130001, lines=()):
    names = [f"enter 0 1 {number} {name}" for name, number in CALLS.items()]
    return "\n".join([*names, f"version {version}", CARD, *lines])


def run(script, *flags, version=130001, lines=()):
    Path("tape").write_text(tape(version, lines))
    result = profile(*NVIDIA, "-s", "nvidia.telemetry=no", *flags, STEPPER, *script.split())
    truth = {key: int(value) for key, value in map(str.split, result["stdout"].splitlines())}
    return result, truth


def kernel_events():
    return [row for row in table("events") if row["category"] == "kernel"]


def in_steps(steps):
    return {name: count * steps for name, count in IN_A_STEP.items()}


def within(row, truth, middle, low, high):
    """With twice the margins, an honest interval hardly ever fails."""
    return 2 * row[low] - row[middle] <= truth <= 2 * row[high] - row[middle]


def check_estimates(result, truth):
    for name in IN_A_STEP:
        row = named(result["tally"], name)
        assert row["estimate"] and row["timed"] < truth[name]
        assert within(row, truth[f"{name}_ns"], "total_ns", "total_low_ns", "total_high_ns")
        assert within(row, truth[name], "count", "count_low", "count_high")


def test_a_budget_traces_stretches_and_estimates_the_rest():
    """The stretches are a random sample of a run whose pace follows the machine's load."""
    try:
        check_a_run_in_stretches()
    except AssertionError:
        check_a_run_in_stretches()


def check_a_run_in_stretches():
    steps = 12000  # enough for the four stretches that a narrow interval needs
    result, truth = run(f"init steps {steps}", "--budget", "5%", "-s", "nvidia.detach=no")
    check_estimates(result, truth)
    assert truth["records"] < 18 * steps * 0.9 and truth["detachments"] == 0
    multiply = named(result["tally"], "multiply")
    assert abs(multiply["total_ns"] / truth["multiply_ns"] - 1) < 0.03
    assert multiply["total_high_ns"] - multiply["total_low_ns"] < 0.2 * multiply["total_ns"]
    assert abs(sum(counts(result, "kernel").values()) - 18 * steps) < 100
    assert abs(counts(result, "api")["cuCtxSynchronize"] / steps - 1) < 0.05
    [device] = result["devices"]
    everything = sum(truth[f"{name}_ns"] for name in IN_A_STEP)
    assert device["estimate"] and abs(device["busy_ns"] / everything - 1) < 0.03

    loop = result["iterations"]
    assert loop["commands"] == 18 and abs(loop["count"] / steps - 1) < 0.03
    assert loop["traced_count"] == loop["listed"] < 0.9 * steps
    assert loop["untraced_period_ns"] > 170_000
    assert abs(loop["busy_ns"] / 71_000 - 1) < 0.05 and result["critical_path"]
    gaps = result["unrecorded"]
    assert len(gaps) >= 3 and {gap["cause"] for gap in gaps} == {"budget"}
    assert len({gap["duration_ns"] // MS for gap in gaps}) > 1
    for step in table("iterations_list"):
        assert step["commands"] == 18 or step["iteration"] in (1, loop["listed"])
        assert not any(step["start_ns"] < g["start_ns"] < end_of(g) < end_of(step) for g in gaps)
    assert sum(counts(report("--iteration", loop["listed"] - 2), "kernel").values()) >= 17
    [idle] = result["idle"]
    explained_ns = sum(value for key, value in idle.items() if key.endswith("_ns"))
    assert explained_ns < result["run"]["window_ns"] - 0.9 * sum(g["duration_ns"] for g in gaps)
    text = gpuprof("report", "run.gpuprof").stdout
    assert "Step: ~" in text and "traced steps" in text and "The budget traced" in text
    assert not warned(result, "cannot keep to a budget")


def test_diff_compares_estimated_counts():
    run("init steps 1500")
    Path("run.gpuprof").rename("whole.gpuprof")
    run("init steps 1500", "--budget", "5%", "-s", "nvidia.detach=no")
    for pair in ("whole.gpuprof", "run.gpuprof"), ("run.gpuprof", "whole.gpuprof"):
        result = json.loads(gpuprof("diff", "-f", "json", "--fail-above", "50%", *pair).stdout)
        row = named(result["diff"], "multiply")
        assert row["estimate"] and abs(row["count_change"]) < 0.05 and row["status"] == "same"


def test_a_timeline_tells_of_its_gaps():
    result, _ = run("init steps 500 pause sleep 100", "--budget", "1%")
    assert "a budget left gaps" in gpuprof("report", "-f", "chrome", "run.gpuprof").stdout
    gpuprof("report", "-f", "run.prv", "run.gpuprof")
    assert f"):{result['run']['wall_ns']}_ns:" in Path("run.prv").read_text()


@pytest.mark.skipif(not (BUILD / "plugins/.libs/top.so").exists(), reason="top is not built")
def test_top_marks_counts_that_are_estimates():
    result, _ = run("init steps 3000", "--budget", "5%", "-s", "nvidia.detach=no")
    lines = gpuprof("report", "-f", "top", "run.gpuprof").stdout.splitlines()
    [share, time, _, count, mean, _, _] = next(line for line in lines if "multiply" in line).split()
    assert count == f"~{named(result['tally'], 'multiply')['count']:,}"
    assert share[0] == time[0] == mean[0] == "~"


def test_records_stay_on_until_a_graphs_have_come():
    result, truth = run("init replays 12000", "--budget", "3%")
    gemm = named(result["tally"], "gemm")
    assert result["unrecorded"] and (gemm["max_ns"], result["lost"]["records"]) == (3000, 0)
    assert abs(gemm["count"] / truth["gemm"] - 1) < 0.01 and truth["records"] < truth["gemm"]


def test_a_flush_in_the_middle_of_a_graphs_launch_does_not_end_the_wait():
    result, _ = run("init slow 150000 replays 1 stop")
    gemm = named(result["tally"], "gemm")
    assert (gemm["count"], gemm["max_ns"]) == (20, 3000)


def test_a_budget_that_suffices_traces_everything():
    result, _ = run("init steps 5 sleep 100 steps 5", "--budget", "10%")
    assert counts(result, "kernel") == in_steps(10) and not result["unrecorded"]
    assert not any(row["estimate"] for row in result["tally"])
    assert result["run"]["traced_ns"] is None


def test_the_kernels_of_a_detached_gap_are_counted_by_their_numbers():
    result, truth = run("init steps 6000 attached steps 2", "--budget", "1%")
    check_estimates(result, truth)
    assert truth["detachments"] >= 1 and warned(result, "memory_allocated ends")
    assert abs(sum(counts(result, "kernel").values()) - 18 * 6002) < 50
    assert result["iterations"]["commands"] == 18


def test_copies_at_the_start_do_not_swell_the_kernels_of_later_gaps():
    result, truth = run("init copies 500 steps 3000 attached steps 200", "--budget", "2%")
    assert truth["detachments"] and not warned(result, "no traced stretch")
    assert named(result["tally"], "multiply")["count"] < 1.15 * truth["multiply"]


def test_detached_gaps_between_stretches_of_copies_are_guessed_from_the_pace():
    """The guess is too low if the machine was slow just while the pace was taken."""

    def holds():
        result, truth = run("init steps 10 copies 80000", "--budget", "2%")
        [row] = [row for row in result["tally"] if row["category"] == "h2d"]
        return truth["detachments"] and row["count_low"] <= truth["copies"] <= row["count_high"]

    assert holds() or holds()


def test_sleep_in_a_detached_gap_adds_no_commands():
    result, truth = run("init steps 1000 detached sleep 1500", "--budget", "0.5%")
    assert named(result["tally"], "update")["count"] < 2 * truth["update"]


def test_stretches_go_on_after_the_programs_own_profiler_in_a_detached_gap():
    """Its kernels have numbers too, but are no part of the gap."""
    theirs = "subscribe profile gemm 50000 unprofile finalize"
    result, truth = run(f"init detached {theirs} attached steps 1000", "--budget", "2%")
    update = named(result["tally"], "update")
    assert truth["own_kernels"] == 50000 and update["count_low"] <= truth["update"] + 1


def test_a_pause_that_has_detached_cupti_still_hears_the_profiler_start():
    result, truth = run("init steps 20 pause detached listening start steps 100")
    assert truth["detachments"] == 1 and counts(result, "kernel") == in_steps(120)


def test_it_is_heard_after_the_program_has_subscribed_in_a_detached_gap():
    result, _ = run("init detached subscribe pause listening start sleep 200", "--budget", "2%")
    pauses = [gap for gap in result["unrecorded"] if gap["cause"] == "paused"]
    assert pauses and max(map(end_of, pauses)) < result["run"]["wall_ns"] - 100 * MS


def test_a_stretch_of_mostly_copies_stands_for_no_more_than_the_pace_allows():
    result, _ = run("init detached steps 600 attached gemm 3 copies 600", "--budget", "2%")
    copies = sum(counts(result, "h2d").values())
    assert copies * 1000 < result["run"]["wall_ns"]


def test_a_run_with_gaps_hears_it_without_cupti():
    script = "runtime pause detached sleep 150 look wake steps 100"
    result, truth = run(script, "--budget", "100%")
    assert not truth["attached"] and counts(result, "kernel") == in_steps(100)


def test_a_detached_cupti_comes_back_before_the_card_may_wait_for_others():
    result, truth = run("runtime detached peer look attached steps 1000", "--budget", "2%")
    assert truth["attached"] and truth["detachments"] == 1
    assert any(row["start_ns"] >= end_of(result["unrecorded"][0]) for row in kernel_events())


def test_a_detached_gap_hears_the_profiler_stop():
    result, _ = run("runtime detached rest steps 100", "--budget", "2%")
    assert "paused" in [gap["cause"] for gap in result["unrecorded"]]


def test_replays_that_began_in_a_detached_gap_do_not_get_the_pace_of_launches():
    result, truth = run("init detached graph replayed replays 2000", "--budget", "2%")
    gemm = named(result["tally"], "gemm")
    assert gemm["count_low"] <= truth["gemm"] <= gemm["count_high"]
    assert gemm["count"] < 3 * truth["gemm"]


def test_a_detached_gap_may_have_been_like_the_start():
    result, _ = run("init gemm 4000 attached steps 100", "--budget", "0.4%")
    assert named(result["tally"], "gemm")["count_high"] >= 3900


def test_a_last_detached_gap_is_guessed_from_the_pace():
    result, truth = run("init steps 1000", "--budget", "0.1%")
    update = named(result["tally"], "update")
    assert truth["detachments"] == 1
    assert update["timed"] <= update["count_low"] < update["count"] < update["count_high"]
    assert update["count_low"] <= 1000 and update["count"] > 2 * update["timed"]


@pytest.mark.parametrize(
    "script, version",
    [
        ("init graph", 130001),
        ("init stream 64 gemm 1 stream 128", 130001),
        ("init subscribe", 130001),
        ("init start", 130001),
        ("init", 24),
    ],
)
def test_cupti_stays_attached_where_detaching_may_do_harm(script, version):
    result, truth = run(f"{script} steps 800", "--budget", "1%", version=version)
    assert truth["detachments"] == 0 and result["unrecorded"]


@pytest.mark.parametrize(
    "name, harmless",
    [
        ("cuMemHostGetDevicePointer_v2", False),
        ("cuLaunchHostFunc_ptsz", False),
        ("cuStreamWaitValue32_v2", False),
        ("cuIpcOpenMemHandle_v2", False),
        ("cuMemHostAlloc", True),
    ],
)
def test_cupti_stays_attached_once_the_card_may_wait_for_others(name, harmless):
    lines = [f"enter 0 1 900 {name}"]
    _, truth = run("init call 900 steps 800", "--budget", "1%", lines=lines)
    assert bool(truth["detachments"]) == harmless


def test_a_window_without_a_stretch_says_so():
    result, _ = run("init steps 2000", "--budget", "0.1%", "-s", "nvidia.detach=no")
    part = report("--from", f"{result['unrecorded'][0]['start_ns'] + 10 * MS}ns")
    assert warned(part, "no traced stretch") and not warned(result, "no traced stretch")


@pytest.mark.parametrize(
    "pause, resume, detachments", [("pause", "resume", 1), ("stop", "start", 0)]
)
def test_a_long_pause_makes_no_records_and_loses_nothing_after_it(pause, resume, detachments):
    result, truth = run(f"init steps 20 {pause} steps 8000 {resume} steps 30")
    assert counts(result, "kernel") == in_steps(50) and truth["records"] <= 18 * 50 + 1
    assert truth["detachments"] == detachments
    [gap] = result["unrecorded"]
    assert gap["cause"] == "paused" and gap["duration_ns"] > 1400 * MS
    assert result["run"]["window_ns"] == result["run"]["wall_ns"] - gap["duration_ns"]
    [device] = result["devices"]
    assert device["busy_ns"] + device["idle_ns"] == result["run"]["window_ns"]
    assert result["iterations"]["max_ns"] < 1000 * MS and result["iterations"]["count"] >= 46


@pytest.mark.parametrize("after, lost", [("stop", 1), ("", 0)])
def test_a_graph_that_outlasts_its_records_has_no_absurd_times(after, lost):
    """Only the last flush gets the records: a card would not give one before its node has ended."""
    held = ["fail cuptiActivityFlushAll 1"]
    result, _ = run(f"init node 2 sleep 50 node 5 node 750 {after} sleep 100", lines=held)
    assert counts(result, "kernel") == {"node": 3 - lost} and result["lost"]["records"] == lost


@pytest.mark.parametrize(
    "script", ["init recorded", "profile init unprofile attached gemm 1 recorded"]
)
def test_a_pause_that_is_ended_from_outside_needs_no_call(script):
    result, _ = run(f"{script} gemm 1 steps 30", "--delay", "300ms")
    assert counts(result, "kernel").items() >= in_steps(30).items()
    assert counts(result, "api")["cuCtxSynchronize"] == 30


@pytest.mark.parametrize(
    "script",
    [
        "init steps 1 subscribe profile gemm 10 steps 1 unprofile gemm 10 steps 1",
        "init steps 1 subscribe2 profile gemm 10 steps 1 unprofile gemm 10 steps 1",
        "init steps 1 profile gemm 10 steps 1 unprofile gemm 10 steps 1",
        "subscribe profile init gemm 10 steps 1 unprofile finalize gemm 10 steps 2",
        "init subscribe profile gemm 10 steps 1 disable sleep 1500 gemm 10 steps 2",
    ],
)
def test_the_programs_own_profiler_comes_first(script):
    result, truth = run(script)
    assert truth["own_kernels"] == 10 + 18 and abs(truth["own_age_ns"]) < 100_000 * MS
    waits = 1 if "finalize" in script else 3 if "disable" in script else 2
    assert truth["own_calls"] == (waits if "subscribe" in script else 0)
    assert counts(result, "kernel") == in_steps(2) | {"gemm": 10}
    assert counts(result, "api")["cuCtxSynchronize"] == 2 and result["lost"]["records"] == 0
    assert [gap["cause"] for gap in result["unrecorded"]] == ["own profiler"]
    assert warned(result, "own profiler had CUPTI")


def mebibytes():
    rows = table("signals", "--signal", "memory_allocated")
    return [row["value"] / 2**20 for row in rows if row["signal"] == "memory_allocated"]


@pytest.mark.parametrize("resume", ["wake", "resume"])
def test_a_run_that_starts_paused_needs_no_cupti_until_it_resumes(resume):
    before = "runtime allocate allocate free allocate steps 5 look"
    result, truth = run(f"{before} {resume} steps 3 allocate free free free", "--paused")
    assert not truth["attached"] and counts(result, "kernel") == in_steps(3)
    assert mebibytes() == [3, 2, 1, 0]


def test_a_delay_attaches_cupti_without_a_call():
    result, _ = run("runtime recorded gemm 1 steps 30", "--delay", "300ms")
    assert counts(result, "kernel").items() >= in_steps(30).items()


@pytest.mark.parametrize(
    "before, flags, lines",
    [
        ("init find allocate allocate", [], []),
        ("load runtime allocate allocate", [], []),
        ("runtime allocate load allocate", [], []),
        ("runtime allocate array", [], []),
        ("runtime allocate allocate", [], ["changed"]),
        ("runtime allocate allocate", ["-s", "nvidia.detach=no"], []),
    ],
)
def test_a_paused_run_keeps_cupti_for_what_it_would_else_miss(before, flags, lines):
    source = """int cuMemAlloc_v2(long *, long);
    int allocate(long *at, long bytes) { return cuMemAlloc_v2(at, bytes); }"""
    compile_c("./linked.so", source, "-shared", "-fPIC")
    script = f"{before} look wake steps 3 allocate free"
    result, truth = run(script, "--paused", *flags, lines=lines)
    assert truth["attached"] and counts(result, "kernel") == in_steps(3)
    assert mebibytes() == [3, 2]


def test_the_programs_own_profiler_works_before_cupti_is_attached():
    result, truth = run("runtime subscribe profile gemm 10 unprofile wake steps 3", "--paused")
    assert truth["own_kernels"] == 10 and counts(result, "kernel") == in_steps(3)


def test_a_paused_run_leaves_the_drivers_names_to_the_program():
    library = """void *cuMemAlloc_v2;
    void load(void) { cuMemAlloc_v2 = load; }"""
    source = """#include <dlfcn.h>
    void load(void);
    int main(void) { load(); return dlsym(0, "cuProfilerStart") || !dlerror(); }"""
    compile_c("./loader.so", library, "-shared", "-fPIC")
    compile_c("./seeker", source, "./loader.so")
    Path("tape").write_text(CARD)
    profile(*NVIDIA, "--paused", "./seeker")


def test_a_paused_run_lets_a_library_wrap_the_drivers_functions():
    wrapper = """#include <dlfcn.h>
    int cuMemAlloc_v2(long *at, long bytes) {
        int (*real)(long *, long), (*get)(const char *, void *, int, long, void *) =
            dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
        return get("cuMemAlloc", &real, 13000, 0, 0) || real(at, bytes);
    }"""
    source = """int cuMemAlloc_v2(long *, long);
    int main(void) { long at = 0; return cuMemAlloc_v2(&at, 1) || !at; }"""
    compile_c("./wrapper.so", wrapper, "-shared", "-fPIC")
    compile_c("./wrapped", source, "./wrapper.so")
    Path("tape").write_text(CARD)
    profile(*NVIDIA, "--paused", "./wrapped")


def test_a_command_is_charged_as_much_as_its_call_takes():
    """Under a sanitizer, a stack could make each call too long to count."""
    result, _ = run("init slow 25 gemm 4000", "-s", "core.stacks=no")
    assert 24_000 < result["overhead"]["estimated_ns"] / 4000 < 62_000


def test_slow_calls_make_an_attached_cupti_cost_more():
    """At 1 us a command, these gaps would seem to cost a third of the budget."""
    _, truth = run("init slow 30 gemm 20000", "-s", "core.stacks=no", "--budget", "10%")
    assert truth["detachments"]


def test_short_waits_for_the_card_do_not_pass_for_a_very_slow_host():
    """A fifth of each of these calls would be 10 us."""
    result, _ = run("init graph slow 50 gemm 20000", "-s", "core.stacks=no", "--budget", "2%")
    assert 3000 < result["overhead"]["estimated_ns"] / 20000 < 7000


def test_a_budget_keeps_a_reserve_for_costs_that_cannot_be_seen():
    """Three fifths of it are 30% of the run, or 43% more than the rest. The head start adds 3."""
    flags = ["-s", "core.stacks=no", "-s", "nvidia.detach=no", "--budget", "50%"]
    result, _ = run("init slow 30 gemm 100000", *flags)
    assert 25 < result["overhead"]["estimated_percent"] < 50


def test_a_graph_that_the_card_waits_for_costs_more_in_a_gap():
    def cost(word):
        result, _ = run(f"init {word} 3000", "--budget", "0.1%")
        return result["overhead"]["estimated_ns"] / 3000

    # Switching is charged as long as it took, which a busy machine only adds to.
    awaited, queued = (min(cost(word) for _ in range(3)) for word in ("awaited", "replays"))
    assert awaited - queued > 20 * 200 / 2


def test_sleep_earns_no_credit():
    """A busy machine's stalls do earn some, so the budget is small and the sleep long."""
    result, _ = run("init" + " sleep 150 gemm 500" * 10, "--budget", "2%", "-s", "nvidia.detach=no")
    assert named(result["tally"], "gemm")["timed"] < 4000


def test_sleep_does_not_end_a_detached_gap_or_look_like_a_hang():
    result, truth = run("init detached sleep 2200 look", "--budget", "0.5%")
    assert not truth["attached"] and not warned(result, "held the program up")


def test_attaching_that_is_held_up_makes_the_stretch_no_longer():
    result, _ = run("init detached attached steps 1500", "--budget", "2%", lines=["stall 400"])
    assert named(result["tally"], "update")["timed"] < 900


@needs_stacks
def test_the_sampler_of_threads_rests_in_a_detached_gap():
    Path("tape").write_text(tape())
    flags = [*NVIDIA, "-s", "nvidia.telemetry=no", "--budget", "0.1%"]
    process = start(*flags, STEPPER, "init", "detached", "ready", "sleep", "1500")
    helpers = [pid for pid in children(process.pid) if "stepper" not in name_of(pid)]
    before, started = wakes_of(*helpers), time.monotonic()
    time.sleep(0.5)
    wakes, seconds = wakes_of(*helpers) - before, time.monotonic() - started
    process.communicate(timeout=60)
    assert 0 < wakes < 40 * seconds


def test_attaching_that_hangs_gets_its_cause_and_remedy():
    Path("tape").write_text(tape(lines=["stall 600000"]))
    flags = [*NVIDIA, "-s", "nvidia.telemetry=no", "--budget", "2%"]
    process = start(*flags, STEPPER, "init", "detached", "ready", "attached")
    try:
        wait_until(lambda: warned(report(), "detach = no avoids it"))
    finally:
        process.terminate()
        process.communicate(timeout=60)
    assert warned(report(), "detach = no avoids it")
