"""The findings about a step, and its replay. A mended twin says what the prediction should be."""

import pytest
from harness import CAPTURE, gpuprof, named, report
from model import MS, US, Program
from scenes import SAMPLE, Scene


def starved_input(program, step, bad):
    program.work(30 * MS * bad)
    program.write(MS)
    program.launch("k", 20 * MS)
    program.finish()


def periodic_stall(program, step, bad):
    program.launch("a", 2 * MS)
    program.launch("b", 2 * MS)
    program.finish()
    program.work(50 * MS * (bad and step % 10 == 9))


def hidden_wait(program, step, bad):
    for name in "abc":
        program.launch(name, 3 * MS)
    program.read(US, 4, blocking=bad)
    program.work(5 * MS)


def host_bound(program, step, bad):
    for number in range(40):
        program.work(100 * US * bad)
        program.launch(f"k{number}", 30 * US)


def small_transfers(program, step, bad):
    for _ in range(100 if bad else 1):
        program.work(20 * US * bad)
        program.write(2 * US if bad else 82 * US, 8192 if bad else 819200, blocking=True)
    program.launch("k", MS)
    program.finish()


def pageable_copies(program, step, bad):
    memory = "host_memory " + ("pageable" if bad else "pinned")
    program.write(4 * MS if bad else MS, blocking=bad, attribute=memory)
    program.launch("k", 20 * MS)


def run(body, bad):
    program = Program()
    for step in range(60):
        body(program, step, bad)
    program.finish()
    return program.report()


@pytest.mark.parametrize(
    "body",
    [starved_input, periodic_stall, hidden_wait, host_bound, small_transfers, pageable_copies],
)
def test_the_cause_comes_first_and_predicts_its_twin(body):
    good, bad = run(body, False), run(body, True)
    first = bad["findings"][0]
    assert good["findings"] == [] and first["id"] == body.__name__.replace("_", "-")
    assert first["predicted_period_ns"] == pytest.approx(good["iterations"]["steady_ns"], rel=0.05)
    assert sum(row["share"] for row in bad["critical_path"]) == pytest.approx(1, abs=0.01)
    text = gpuprof("report", CAPTURE).stdout
    assert text.index("Step: ") < text.index(f"1. {first['id']}") < text.index("if mended")


def test_a_wait_that_finds_the_kernel_done_still_costs_its_call():
    program = Program()
    for _ in range(500):
        program.launch("k", 20 * US)
        program.call("clFlush", 25 * US)
        program.call("clFinish", 15 * US)
    found = {row["id"]: row["step_cost_ns"] for row in program.report()["findings"]}
    assert found["sync-every-launch"] == pytest.approx(15 * US, rel=0.02)


def test_a_kernel_beside_a_longer_one_gains_nothing():
    def body(program, step, bad):
        program.launch("long", 10 * MS)
        program.launch("short", 8 * MS, queue="side")
        program.finish()

    path = run(body, True)["critical_path"]
    assert named(path, "short")["gain_if_halved_ns"] == named(path, "short")["critical_ns"] == 0
    assert named(path, "long")["gain_if_halved_ns"] == pytest.approx(2 * MS, rel=0.01)


def test_a_blocking_copy_waits_for_the_kernels_before_it():
    def body(program, step, bad):
        program.launch("a", 8 * MS)
        program.launch("b", 2 * MS)
        program.read(US, 4, blocking=True)

    path = run(body, True)["critical_path"]
    assert named(path, "a")["gain_if_halved_ns"] == pytest.approx(4 * MS, rel=0.01)


def test_kernels_that_start_early_do_not_exceed_the_step():
    scene = Scene()
    for i in range(300):
        scene.launch("abc"[i % 3], i * 4 * US, 2 * MS + i * 90 * US, 100 * US)
    scene.write()
    assert sum(row["share"] for row in report()["critical_path"]) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    "steps, stalls", [(100, {7, 12, 31, 38, 70, 91}), (100, {39, 79}), (1500, {20, 150, 230})]
)
def test_stalls_at_no_fixed_interval(steps, stalls):
    program, each = Program(), steps * 4 * MS // len(stalls)
    for step in range(steps):
        periodic_stall(program, step, False)
        program.work(each * (step in stalls))
    [found] = program.report()["findings"]
    assert found["text"].startswith(f"{len(stalls)} of {steps:,} steps stall")
    assert found["cost_ns"] == pytest.approx(steps * 4 * MS, rel=0.01)
    predicted = pytest.approx(4 * MS, rel=0.02) if len(stalls) > 2 else None
    assert found["predicted_period_ns"] == predicted


@pytest.mark.parametrize("line, cause", [(2, "starved-input"), (6, "host-bound")])
def test_work_on_a_download_is_not_input(line, cause):
    scene = Scene()
    at_line = {number: scene.stack(("main", "p.py", number, "work()")) for number in range(2, 7)}
    for step in range(40):
        at = step * 20 * MS
        for i, category in enumerate(["h2d", "kernel", "d2h"]):
            more = {"category": category, "bytes": 32768, "stack": at_line[3 + i]}
            scene.launch(category, at + i * MS, at + i * MS + 5 * US, MS - 10 * US, **more)
        sample = {"kind": SAMPLE, "stack": at_line[line], "value": 17 * MS}
        scene.add("computing", "sample", at + 3 * MS, 17 * MS, **sample)
    scene.write()
    first = report()["findings"][0]
    assert (first["id"], first["line"]) == (cause, line)


@pytest.mark.parametrize("every, wait_ms, gain_ms", [(1, 1, 0), (4, 8, 0), (10, 1, 10)])
def test_only_a_producer_that_is_waited_for_limits_the_gain(every, wait_ms, gain_ms):
    scene, at = Scene(), 0
    reader, launcher = (scene.stack(("main", "p.py", line, "work()")) for line in (2, 3))
    for step in range(60):
        waits = step % every == 0
        gap = wait_ms * MS if waits else MS
        sample = {"kind": SAMPLE, "stack": reader, "value": gap}
        scene.add("waiting for a lock" if waits else "computing", "sample", at, gap, **sample)
        at += gap
        scene.launch("up", at, at + 5 * US, 20 * US, category="h2d", bytes=32768, stack=launcher)
        scene.launch("k", at + 30 * US, at + 35 * US, 20 * MS, stack=launcher)
        scene.add("clFinish", "api", at + 40 * US, 20 * MS, stack=launcher)
        at += 20 * MS + 40 * US
    scene.write()
    gain_ns = named(report()["critical_path"], "k")["gain_if_halved_ns"]
    assert gain_ns == pytest.approx(gain_ms * MS, abs=MS)


def test_a_long_place_is_whole_where_no_source_needs_the_room():
    scene, file = Scene(), "a_module_with_a_name_of_forty_characters.py"
    stack = scene.stack(("", file, 3, ""))
    for step in range(20):
        scene.launch("k", step * MS, step * MS + 5 * US, 900 * US, stack=stack)
    scene.write()
    text = gpuprof("report", CAPTURE).stdout
    assert f"{file}:3" in text.split("GPU time by line")[1]


def test_several_middling_pauses_are_not_the_cost_of_launching():
    def body(program, step, bad):
        for number in range(16):
            program.launch(f"k{number}", 200 * US)
            program.work(2 * MS)

    [found] = run(body, True)["findings"]
    assert (found["id"], found["situation"]) == ("host-bound", "pause")


def test_a_host_that_is_quicker_than_its_gpu_is_not_called_slower():
    def body(program, step, bad):
        for _ in range(2):
            for number in range(4):
                program.work(90 * US * (number == 0))
                program.launch(f"k{number}", 100 * US)
            program.finish()
        program.launch("last", 20 * US)

    [found] = run(body, True)["findings"]
    assert found["situation"] == "wait" and "wait less often" in found["advice"]


def test_a_set_up_of_many_brief_kernels_hides_no_finding():
    program = Program()
    for number in range(600):
        program.launch(f"fill{number % 2}", 20 * US)
    for step in range(40):
        starved_input(program, step, True)
    assert program.report()["findings"][0]["id"] == "starved-input"


def test_a_faster_kernel_gains_nothing_where_the_host_is_the_slower():
    run(host_bound, True)
    assert "twice as fast would gain nothing" in gpuprof("report", CAPTURE).stdout


def test_the_step_ranks_findings_and_not_the_run():
    program = Program()
    for _ in range(4):
        program.build(900 * MS)
    for step in range(60):
        hidden_wait(program, step, True)
    first, *others = program.report()["findings"]
    assert first["id"] == "hidden-wait" and others[0]["cost_ns"] > 5 * first["cost_ns"]


@pytest.mark.parametrize(
    "kernel, advice", [("elementwise_kernel<4>", ".item()"), ("cupy_add", ".get()"), ("k", "Keep")]
)
def test_advice_fits_the_framework(kernel, advice):
    def body(program, step, bad):
        program.launch(kernel, 9 * MS)
        program.read(US, 4, blocking=True)
        program.launch(kernel + "b", 10 * US)
        program.launch(kernel + "c", 10 * US)
        program.work(5 * MS)

    [found] = run(body, True)["findings"]
    assert advice in found["advice"] and (".item()" in found["advice"]) == (kernel != "k")


def test_advice_for_pyopencl_is_in_python():
    scene = Scene()
    library = ("wrapper", "/usr/lib/python3/dist-packages/pyopencl/array.py", 9, "")
    stack = scene.stack(("main", "p.py", 3, "x = x * 2 + 1"), library)
    for i in range(900):
        scene.launch("abc"[i % 3], i * 50 * US, i * 50 * US + 5 * US, 2 * US, stack=stack)
    scene.write()
    assert "ElementwiseKernel" in report()["findings"][0]["advice"]


def test_kernels_in_a_graph_are_not_told_to_become_one():
    scene = Scene()
    for step in range(200):
        at = step * 400 * US
        call = scene.launch("first", at, at + 10 * US, 2 * US)
        for i in range(1, 20):
            start = at + (10 + 3 * i) * US
            scene.add(f"k{i}", "kernel", start, 2 * US, "queue 0", correlation=call)
    scene.write()
    [found] = report()["findings"]
    assert found["id"] == "host-bound" and "replay" not in found["advice"]
