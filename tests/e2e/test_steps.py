"""Which of a program's loops is its step."""

import random

import pytest
from harness import CAPTURE, gpuprof, report
from model import MS, US, Program
from scenes import Scene

ROUND = [("write", "h2d"), ("a", "kernel"), ("b", "kernel")]


def launch_all(program, names, each=100 * US):
    for name in names:
        program.launch(name, each)


def said(*words):
    return " ".join(gpuprof("report", *words, CAPTURE).stdout.split())


def test_a_stall_in_every_twelfth_step_does_not_make_them_one():
    program = Program()
    for step in range(96):
        launch_all(program, "abc", MS)
        program.read(US, 4, blocking=True)
        program.work(36 * MS * (step % 12 == 11))
    result = program.report()
    [recurring] = result["iterations"]["recurring"]
    assert (result["iterations"]["count"], recurring["every"]) == (96, 12)
    assert recurring["excess_ns"] == pytest.approx(36 * MS, rel=0.01)
    assert result["iterations"]["steady_ns"] == pytest.approx(6 * MS, rel=0.07)
    assert "Every 12th step takes 36.0 ms longer" in said() and "slow steps take 5" in said()


def test_a_stall_in_every_third_step_of_two_kernels():
    program, rng = Program(), random.Random(1)
    for step in range(90):
        launch_all(program, "ab", rng.uniform(1, 3) * MS)
        program.finish()
        program.work(30 * MS * (step % 3 == 2))
    result = program.report()
    assert result["iterations"]["count"] == 90
    assert [found["id"] for found in result["findings"]] == ["periodic-stall"]


def test_sweeps_of_one_kernel_between_checks():
    program = Program()
    for _ in range(20):
        launch_all(program, ["sweep"] * 10 + ["residual"], MS)
        program.read(US, 4, blocking=True)
    loop = program.report()["iterations"]
    assert (loop["count"], loop["recurring"][0]["every"]) == (200, 10)


@pytest.mark.parametrize("kernels", ["a", "abc"])
def test_a_snapshot_after_the_first_step_and_every_thirtieth(kernels):
    program = Program()
    for step in range(150):
        launch_all(program, kernels, MS)
        if step % 30 == 0:
            program.read(100 * US, blocking=True)
            program.work(100 * MS)
    result = program.report()
    assert abs(result["iterations"]["count"] - 150) <= 1
    assert result["findings"][0]["text"].startswith("Every 30th step")


def test_rare_work_that_comes_first_and_a_rarer_stall():
    program = Program()
    for step in range(120):
        launch_all(program, ["neighbours"] * (step % 5 == 0) + ["force", "move"], 2 * MS)
        program.finish()
        if step % 15 == 7:
            program.read(100 * US, blocking=True)
            program.work(100 * MS)
    result = program.report()
    [found] = result["findings"]
    assert result["iterations"]["count"] == 120 and found["text"].startswith("Every 15th step")


def test_the_batches_of_a_validation_are_not_steps():
    program = Program()
    for _ in range(5):
        for _ in range(25):
            program.write(100 * US)
            launch_all(program, ["forward", "loss", "backward", "update"], MS)
        for _ in range(8):
            program.write(100 * US)
            launch_all(program, ["forward", "score"], 1500 * US)
            program.read(US, 4, blocking=True)
    loop = program.report()["iterations"]
    assert (loop["count"], loop["recurring"][0]["every"]) == (125, 25)


def test_rounds_of_ever_more_commands_are_one_loop():
    program = Program()
    for size in range(1, 31):
        program.launch("product", 3 * MS)
        launch_all(program, ["dot", "subtract"] * size, 150 * US)
        program.read(US, 4, blocking=True)
    loop = program.report()["iterations"]
    assert abs(loop["count"] - 30) <= 1 and loop["drifts"]


def test_periodic_work_that_is_slow_only_the_first_time():
    program = Program()
    for step in range(300):
        launch_all(program, "abcd", 400 * US)
        if step % 25 == 24:
            program.work(300 * MS * (step == 24))
            launch_all(program, "xy", 500 * US)
            program.read(US, 4, blocking=True)
    result = program.report()
    assert result["iterations"]["count"] == 300 and result["findings"] == []
    assert result["iterations"]["steady_ns"] == pytest.approx(1640 * US, rel=0.02)


@pytest.mark.parametrize("prompt", [False, True])
def test_layers_are_not_the_step(prompt):
    program = Program()
    for token in range(40):
        first = "wide" * (prompt and not token)
        launch_all(program, ["place", "embed", "mask", "scale", f"project{first}"])
        launch_all(program, ["norm", "attend", f"product{first}", "add", "act", "sum"] * 12)
        launch_all(program, ["logits", "pick"])
        program.read(US, 8, blocking=True)
    loop = program.report()["iterations"]
    assert abs(loop["count"] - 40) <= 1 and loop["inner_count"] == 12


def test_a_prompts_pass_counts_though_it_lacks_a_kernel_of_the_other_tokens():
    program = Program()
    for token in range(144):
        first = "wide" * (token % 48 == 0)
        launch_all(program, [f"place{first}", *(f"k{i}" for i in range(70))], 10 * US)
        program.read(US, 8, blocking=True)
    assert program.report()["iterations"]["count"] == 144


def test_the_unlike_halves_of_a_solvers_step_are_one():
    program = Program()
    for _ in range(250):
        launch_all(program, ["divide", "times", "add", "split", "apply", "dot", "sum"], 10 * US)
        launch_all(program, ["divide", "times", "add", "times", "less", "norm"], 10 * US)
        program.read(US, 1, blocking=True)
        launch_all(program, ["dot", "sum"], 10 * US)
    assert abs(program.report()["iterations"]["count"] - 250) <= 1


@pytest.mark.parametrize("sizes", [range(60, 0, -1), [*range(1, 31), *range(30, 0, -1)]])
def test_rounds_that_grow_or_shrink_are_one_loop(sizes):
    program = Program()
    for size in sizes:
        launch_all(program, "ab", size * size * 10 * US)
        program.finish()
    loop = program.report()["iterations"]
    assert (loop["count"], loop["drifts"]) == (60, True) and "growing or shrinking" in said()


def test_a_slow_start_is_no_drift():
    program = Program()
    for step in range(24):
        program.work(1200 * MS if step < 6 else (240 - step / 2) * MS)
        launch_all(program, "abc", 10 * MS)
        program.finish()
    loop = program.report()["iterations"]
    assert (loop["count"], loop["drifts"], loop["warm_up_count"]) == (24, False, 5)


@pytest.mark.parametrize("in_the_first_step", [False, True])
def test_an_autotuner_is_not_the_main_loop(in_the_first_step):
    program = Program()
    launch_all(program, ["work"] * in_the_first_step, 500 * US)
    for _ in range(12):
        program.build(20 * MS)
        for _ in range(2):
            launch_all(program, ["flush", "work"] * 20, 500 * US)
            program.finish()
    program.build(MS)
    launch_all(program, ["work", "other"] * 30, 500 * US)
    program.finish()
    result = program.report()
    found = result["findings"][0]
    assert abs(result["iterations"]["count"] - 30) <= 1
    assert (found["id"], found["situation"]) == ("warm-up", "tuning")
    assert found["cost_ns"] == pytest.approx(720 * MS, rel=0.08)


def write_epochs(name):
    """Six epochs of five marked parts, each of four uploads with their kernels."""
    scene = Scene()
    for part in range(30):
        at = part * 4 * MS
        if part % 5 == 0:
            scene.mark(f"epoch {part // 5}", at, at + 20 * MS - US)
        scene.mark(name, at + US, at + 4 * MS - 2 * US)
        for i, (command, category) in enumerate(ROUND * 4):
            start = at + (10 + 330 * i) * US
            scene.launch(command, start, start + 5 * US, 300 * US, category=category)
    scene.write()


@pytest.mark.parametrize(
    "name, words, count",
    [
        ("part", [], 120),
        ("train_step", [], 30),
        ("part", ["--loop", "part"], 30),
        ("train_step", ["--loop", "epoch *"], 6),
        ("train_step", ["-s", "pipeline.loop=b"], 120),
    ],
)
def test_ranges_and_the_user_name_the_step(name, words, count):
    write_epochs(name)
    assert report(*words)["iterations"]["count"] == count


def test_a_named_step_can_be_cut_to_and_a_wrong_name_is_refused():
    write_epochs("part")
    [kernels] = [
        row
        for row in report("--loop", "part", "--iteration", "3-4")["totals"]
        if row["category"] == "kernel"
    ]
    assert kernels["count"] == 16
    assert "the nearest is 'part'" in gpuprof("report", "--loop=prat", CAPTURE, status=1).stderr


def test_a_loop_inside_the_only_marked_step_is_doubted():
    scene = Scene()
    scene.mark("train_step", 0, 10 * MS)
    for i in range(60):
        scene.launch("abc"[i % 3], (1 + i) * 100 * US, (1 + i) * 100 * US + 5 * US, 90 * US)
    scene.write()
    assert "named as a step" in report()["iterations"]["doubt"]


def test_an_unsure_step_is_said_to_be_so():
    program, rng = Program(), random.Random(1)
    for _ in range(300):
        program.launch(f"k{rng.randrange(200)}", rng.randrange(5, 50) * US)
    for _ in range(20):
        launch_all(program, "abc", 5 * MS)
        program.finish()
    assert "kernels are outside" in program.report()["iterations"]["doubt"]
    assert "This may not be the program's step" in said()
    assert "may not be" not in said("--loop", "a")
