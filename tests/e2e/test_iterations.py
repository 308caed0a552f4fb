"""Finding the loop, on made-up programs whose times are known and on real ones."""

import os
import random
import statistics

import pytest
from harness import BUILD, CAPTURE, SOURCE, counts, execute, gpuprof, report, table, warned
from model import CALL, ESTIMATE, GAP, MS, S, STRETCH, UNTIMED, US, Program

SEEDS = int(os.environ.get("GPUPROF_SEEDS", 100))
TRAINING = SOURCE / "tests/analysis/training.gpuprof"


def one_kernel(program, busy, rng):
    program.launch("k", busy)
    program.finish()


def round_trip(program, busy, rng):
    program.write(busy / 3)
    program.launch("k", busy / 3)
    program.read(busy / 3, blocking=True)


def same_kernel_thrice(program, busy, rng):
    for _ in range(3):
        program.launch("k", busy / 3)
    program.finish()


def same_kernel_among_others(program, busy, rng):
    for name in "abaab":
        program.launch(name, busy / 5)
    program.finish()


def nested(program, busy, rng):
    program.write(busy / 18)
    for name in "ab" * 8:
        program.launch(name, busy / 18)
    program.read(busy / 18, blocking=True)


def only_a_pause_tells(program, busy, rng):
    for _ in range(4):
        program.launch("k", busy / 4)
        program.finish()


def inner_count_varies(program, busy, rng):
    program.write(busy / 12)
    for _ in range(rng.randint(4, 10)):
        program.launch("k", busy / 12)
    program.read(busy / 12, blocking=True)


def two_queues(program, busy, rng):
    for name in "abc":
        program.launch(name, busy / 4 * rng.uniform(0.5, 1.2), queue="left")
        program.launch(name.upper(), busy / 4 * rng.uniform(0.5, 1.2), queue="right")
    program.finish()


# With the shortest period that leaves each room for its calls.
BODIES = {
    one_kernel: 20 * US,
    round_trip: 20 * US,
    same_kernel_thrice: 20 * US,
    same_kernel_among_others: 30 * US,
    nested: 100 * US,
    only_a_pause_tells: 100 * US,
    inner_count_varies: 60 * US,
    two_queues: 40 * US,
}


def set_up(program, period, rng):
    program.build(rng.uniform(0.05, 2) * S)
    for _ in range(rng.randint(1, 30)):
        program.work(rng.expovariate(1 / period) * 3)
        program.command(*rng.choice([("h2d", "write"), ("kernel", "init"), ("fill", "fill")]), US)
    program.finish()
    program.work(rng.uniform(3, 50) * period)


def run_loop(program, body, period, count, jitter, rng):
    """Returns when each iteration began."""
    starts = []
    for _ in range(count):
        starts.append(program.now)
        length = period * (1 + rng.uniform(-jitter, jitter))
        body(program, length * 0.4, rng)
        program.work(max(starts[-1] + length - program.now, 0))
    return starts


@pytest.mark.parametrize("body", BODIES)
def test_period_and_count_of_generated_loops(body):
    for seed in range(SEEDS // 10):
        rng = random.Random(seed)
        shortest = BODIES[body]
        period = [shortest, 2 * S, shortest * (2 * S / shortest) ** rng.random()][min(seed, 2)]
        count = int(20 * 15 ** rng.random())
        program = Program(queued=seed % 2)
        set_up(program, period, rng)
        starts = run_loop(program, body, period, count, rng.choice([0, 0.05, 0.2, 0.2]), rng)
        program.work(5 * period)
        program.command("d2h", "result", period)
        loop = program.report()["iterations"]
        assert loop and abs(loop["count"] - count) <= 1, seed
        truth = (starts[-1] - starts[0]) / (count - 1)
        assert loop["period_ns"] == pytest.approx(truth, rel=0.01), seed


def aperiodic(seed):
    rng = random.Random(seed)
    program = Program()
    names = "abcdefghijkl"[: [1, 1, 2, 3, 5, 12][seed % 6]]
    scale = 10 ** rng.uniform(4.5, 8)
    gap = [
        lambda: rng.expovariate(1),
        lambda: rng.uniform(0, 2),
        lambda: rng.lognormvariate(0, 1),
        lambda: rng.expovariate(1) * rng.choice([0.05, 0.05, 5]),
        lambda: rng.expovariate(1) if len(names) < 3 else 1,
    ][seed % 5]
    for _ in range(int(30 * 30 ** rng.random())):
        program.launch(rng.choice(names), scale / 10 * rng.random())
        if seed % 7 < 4 or rng.random() < 0.3:
            program.finish()
        program.work(scale * gap())
    return program


def test_nothing_aperiodic_is_called_periodic():
    mistakes = [seed for seed in range(SEEDS) if aperiodic(seed).report()["iterations"]]
    assert len(mistakes) <= SEEDS // 1000, mistakes


def test_a_program_without_a_loop():
    program = Program()
    round_trip(program, MS, None)
    result = program.report()
    assert (result["iterations"], result["phases"], table("iterations_list")) == (None, [], [])
    assert "not periodic" in gpuprof("report", "--iteration", 1, CAPTURE, status=1).stderr


@pytest.mark.parametrize("body", [one_kernel, round_trip, same_kernel_thrice, nested])
def test_a_few_long_iterations_are_enough(body):
    program = Program()
    for _ in range(6):
        program.write(MS)
    run_loop(program, body, 2 * S, 6, 0.2, random.Random(1))
    assert program.report()["iterations"]["count"] == 6


@pytest.mark.parametrize("body", BODIES)
def test_boundaries_are_exact(body):
    rng = random.Random(2)
    program = Program()
    set_up(program, MS, rng)
    starts = run_loop(program, body, MS, 40, 0.2, rng)
    program.work(S)
    result = program.report()
    loop = result["iterations"]
    assert [row["start_ns"] for row in loop["list"]] == starts
    lengths = [b - a for a, b in zip(starts, starts[1:])]
    assert loop["spread"] == pytest.approx(statistics.pstdev(lengths) / statistics.mean(lengths))
    assert (loop["min_ns"], loop["p50_ns"], loop["max_ns"]) == tuple(sorted(lengths)[::19])
    assert [row["phase"] for row in result["phases"]] == ["setup", "loop", "teardown"]
    assert result["phases"][0]["duration_ns"] == starts[0]
    assert sum(row["duration_ns"] for row in result["phases"]) == result["run"]["wall_ns"]


def test_a_nested_loop_and_its_representative():
    program = Program()
    run_loop(program, nested, 9 * MS, 30, 0, random.Random(3))
    loop = program.report()["iterations"]
    assert (loop["commands"], loop["inner_count"], loop["first_command"]) == (18, 8, "write")
    assert (loop["inner_period_ns"], loop["busy_ns"]) == (400 * US, 3600 * US)
    assert counts(loop, "kernel") == {"a": 8, "b": 8} and loop["confidence"] > 0.95
    assert [row["iteration"] for row in loop["list"] if row["representative"]] == [
        loop["representative"]
    ]
    assert sum(value for key, value in loop["idle"][0].items() if key.endswith("_ns")) == 9 * MS
    assert report("--iteration", 3)["iterations"]["count"] == 8


def test_slow_iterations_and_what_differed():
    program = Program()
    for number in range(1, 101):
        program.write(100 * US)
        program.launch("k", 9 * MS if number == 17 else 300 * US)
        for _ in range(3 * (number == 40)):
            program.launch("repair", 2 * MS)
        program.read(100 * US, blocking=True)
        program.work(5 * MS if number == 71 else 500 * US)
        if number == 83:
            program.call("allocate", 3 * MS)
    loop = program.report()["iterations"]
    assert (loop["count"], loop["slow_count"], loop["period_ns"]) == (100, 4, 1004 * US)
    assert [(row["iteration"], row["difference"]) for row in loop["slow"]] == [
        (17, "k took 8.70 ms longer"),
        (40, "3 more of repair (+6.00 ms)"),
        (71, "idle 4.50 ms longer in the program's own code"),
        (83, "idle 3.00 ms longer in allocate"),
    ]
    text = gpuprof("report", CAPTURE).stdout
    assert "Step: 100 of 1.00 ms" in text and "#17 took 9.70 ms: k took" in text


def test_the_cut_by_iteration():
    program = Program()
    set_up(program, MS, random.Random(4))
    starts = run_loop(program, nested, MS, 12, 0.2, random.Random(4))
    cut = program.report("--iteration", "3-5")
    assert (cut["run"]["from_ns"], cut["run"]["to_ns"]) == (starts[2], starts[5])
    assert counts(cut, "api") == {"write": 3, "launch": 48, "read": 3}
    for number in (1, 12):
        assert len(table("events", "--iteration", number)) == 36
    assert counts(report("--iteration", 2, "--match", "a"), "kernel") == {"a": 8}
    assert "has 12" in gpuprof("report", "--iteration", "9-13", CAPTURE, status=1).stderr
    for wrong in ("0", "5-3", "x", "1-", "-1", "2.5", "1-99999999999999999999"):
        assert "N or N-M" in gpuprof("report", "--iteration", wrong, CAPTURE, status=2).stderr


def test_a_host_that_runs_ahead():
    program = Program(queued=False)
    for _ in range(200):
        for name in "abc":
            program.launch(name, MS)
    program.finish()
    loop = program.report()["iterations"]
    assert (loop["count"], loop["p50_ns"], loop["busy_ns"]) == (200, 3 * MS, 3 * MS)
    assert counts(report("--iteration", 150), "kernel") == {"a": 1, "b": 1, "c": 1}


def test_two_loops_and_the_longer_is_the_main_one():
    program = Program()
    run_loop(program, round_trip, MS, 50, 0.1, random.Random(5))
    program.work(10 * MS)
    for name in "xyz" * 80:
        program.launch(name, MS)
    result = program.report()
    assert result["iterations"]["count"] == 80
    assert [row["count"] for row in result["phases"]] == [50, None, 80]


def test_a_set_up_that_runs_the_loops_own_kernel_more_often():
    rng = random.Random(6)
    program = Program()
    for _ in range(300):
        one_kernel(program, 10 * US, rng)
        program.work(rng.expovariate(1 / MS))
    run_loop(program, one_kernel, 100 * MS, 40, 0.1, rng)
    assert abs(program.report()["iterations"]["count"] - 40) <= 1


def test_logging_now_and_then_does_not_make_an_outer_loop():
    program = Program()
    for step in range(100):
        for layer in range(30):
            program.launch(f"layer{layer}", 50 * US)
        if step % 10 == 9:
            program.read(US, 4, blocking=True)
    assert program.report()["iterations"]["count"] == 100


def test_a_budget_leaves_the_loop_and_hides_the_gaps():
    program = Program()
    for number in range(300):
        flags = {"flags": UNTIMED | ESTIMATE, "id": program.new_id()}
        program.record("kernel", "abc"[number % 3], program.now, 0, "q", "gpu", **flags)
        program.call("launch", 10 * US, id=flags["id"])
    result = program.report()
    assert (result["iterations"]["count"], result["iterations"]["period_ns"]) == (100, 30 * US)
    assert (result["iterations"]["busy_ns"], result["idle"][0]["host_ns"]) == (None, None)
    assert result["findings"] == result["waits"] == result["signal_list"] == []


class InStretches(Program):
    """Of each `cycle` commands, only the first `traced` are recorded."""

    def __init__(self, traced, cycle):
        super().__init__()
        self.traced, self.cycle, self.commands, self.gap_start = traced, cycle, 0, None

    def record(self, *fields, **more):
        if self.gap_start is None:
            super().record(*fields, **more)

    def end_gap(self):
        start, self.gap_start = self.gap_start, None
        if start is not None:
            self.record("gap", "budget", start, self.now - start, kind=GAP)

    def command(self, *fields, **more):
        if self.commands % self.cycle == 0:
            self.end_gap()
        if self.commands % self.cycle == self.traced:
            self.gap_start = self.now
        self.commands += 1
        super().command(*fields, **more)


def layers_and_no_wait(program, busy, rng):
    for name in "i" + "ab" * 8 + "o":
        program.launch(name, busy / 18)


def run_with_stalls(program, body, count, rng):
    for _ in range(count):
        run_loop(program, body, 200 * US, 1, 0.05, rng)
        program.work(3 * MS * (rng.random() < 0.1))


@pytest.mark.parametrize("body", [nested, layers_and_no_wait])
@pytest.mark.parametrize("steps, stretches", [(6, 3), (6, 9), (30, 2)])
def test_stretches_of_equal_length_are_no_outer_loop(body, steps, stretches):
    for seed in range(SEEDS // 20):
        rng = random.Random(seed)
        program = InStretches(18 * steps + rng.randrange(18), 18 * 2 * steps)
        run_with_stalls(program, body, 2 * steps * stretches + 2, rng)
        loop = program.report()["iterations"]
        assert loop and loop["commands"] == 18, seed
        assert loop["listed"] >= (steps - 4) * stretches, seed


def test_stretches_without_a_loop_get_a_warning():
    rng = random.Random(1)
    program = InStretches(200, 400)
    program.record("stretch", "budget", 0, MS, kind=STRETCH, value=200)
    for number in range(1000):
        program.launch(f"k{number}", 100 * US * rng.random())
    result = program.report()
    assert not result["iterations"] and warned(result, "stretches show no loop")


def test_two_rounds_of_an_outer_loop_do_not_count_as_three():
    for seed in range(SEEDS // 20):
        rng = random.Random(seed)
        program = Program()
        for steps in 1, 40, 40, 2:
            run_with_stalls(program, nested, steps, rng)
            program.launch("check", US)
        loop = program.report()["iterations"]
        assert loop and loop["commands"] == 18 and 81 <= loop["count"] <= 83, seed


def test_loops_side_by_side_on_one_device():
    program = Program()
    for queue, period, count in (("fast", 710 * US, 300), ("slow", 1730 * US, 120)):
        program.now = 0
        for _ in range(count):
            for name in "abc":
                program.launch(name, 100 * US, queue=queue)
            program.work(period - 3 * CALL)
    loop = program.report()["iterations"]
    assert (loop["count"], loop["commands"]) == (300, 3)
    assert loop["period_ns"] == pytest.approx(710 * US, rel=0.01)


def test_a_loop_longer_than_the_buffer():
    execute(BUILD / "bench/generate", "-n", 6e5, CAPTURE)
    result = report()
    steps = counts(result, "api")["clFinish"]
    assert (result["iterations"]["count"], result["iterations"]["commands"]) == (steps, 26)
    cut = report("--iteration", f"{steps - 9}-{steps}")
    assert counts(cut, "h2d") == {"clEnqueueWriteBuffer": 10} and cut["iterations"]["count"] == 10


def test_more_iterations_than_are_listed():
    program = Program()
    program.lines = [
        f"1 0 kernel k q gpu {(i + 50 * (i >= 135000)) * 20 * US} 900 0 0 0 0 - -\n"
        for i in range(140000)
    ]
    program.now = 3 * S
    program.save()
    [loop] = table("iterations")
    assert (loop["count"], loop["listed"], loop["period_ns"]) == (140000, 131072, 20 * US)
    assert [row["iteration"] for row in table("iterations_slow")] == [135000]
    assert table("run", "--iteration", 135000)[0]["window_ns"] == 1020 * US


def test_the_step_of_pytorch_on_a_real_gpu():
    result = report(capture=TRAINING)
    loop = result["iterations"]
    assert loop["count"] == 40 and loop["slow"][0]["iteration"] == 1
    assert "cuLibraryLoadData" in loop["slow"][0]["difference"]
    step, run = counts(loop, "kernel"), counts(result, "kernel")
    assert len(step) > 30 and all(0 <= run[name] - 40 * step[name] < 120 for name in step)
    assert [row["id"] for row in result["findings"]] == ["host-bound", "tiny-kernels"]


def test_one_short_round_among_long_ones_does_not_set_the_step():
    """A budget's gap makes such a round. Most runs of that many sweeps have one other kernel."""
    program = Program()
    for number in range(21):
        for _ in range(944 if number == 10 else 1200):
            program.launch("sweep", 4 * US)
        program.launch("norm", 4 * US)
    program.finish()
    program.save()
    [loop] = table("iterations")
    assert (loop["commands"], loop["count"]) == (1201, 21)
