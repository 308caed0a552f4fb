"""Idle time, waits and findings. Every bad habit has a well-written twin."""

import random

import pytest
from harness import BUILD, CAPTURE, execute, gpuprof, profile, report
from model import CALL, ESTIMATE, LATENCY, MS, QUEUED, S, STATE, UNTIMED, US, Program

HABITS = BUILD / "tests/analysis/habits"
PARTS = ("busy_ns", "build_ns", "call_ns", "range_ns", "host_ns", "launch_ns")
needs_opencl = pytest.mark.skipif(not HABITS.exists(), reason="built without OpenCL")


def ids(result):
    return [row["id"] for row in result["findings"]]


@pytest.mark.parametrize("queued", [True, False])
def test_idle_time_by_what_the_host_was_doing(queued):
    program = Program(queued)
    program.work(1 * MS)
    with program.range("load"):
        program.build(20 * MS)
        program.work(300 * MS)
        program.call("allocate", 4 * MS)
    program.launch("k", 50 * MS)
    program.work(10 * MS)
    program.finish()
    program.work(6 * MS)
    [idle] = program.report()["idle"]
    assert [idle[part] for part in PARTS] == [
        50 * MS,
        20 * MS,
        4 * MS + US,
        300 * MS,
        7 * MS,
        LATENCY,
    ]
    assert report("--match", "k")["idle"][0]["host_ns"] is None


def test_the_split_agrees_with_a_look_at_every_microsecond():
    for seed in range(10):
        rng = random.Random(seed)
        program = Program(queued=seed % 2)
        for _ in range(60):
            length = rng.randint(1, 40) * US
            action = rng.randrange(6)
            if action < 2:
                program.launch("k", length, queue=rng.choice("ab"), device=rng.choice("xy"))
            elif action < 5:
                kind = [("api", "clBuildProgram"), ("api", "other"), ("host", "range")][action - 2]
                program.record(*kind, program.now, length, track=f"thread{len(program.lines)}")
            program.work(rng.randint(0, 30) * US)
        program.work(50 * US)
        spans = [line.split() for line in program.lines]
        spans = [(w[2], w[3], w[5], int(w[6]), int(w[6]) + int(w[7]), int(w[8])) for w in spans]
        result = program.report()
        for row in result["idle"]:
            commands = sorted(span[3:] for span in spans if span[2] == row["device"])
            expected = dict.fromkeys(PARTS, 0)
            for time in range(0, result["run"]["wall_ns"], US):
                now = {word for span in spans if span[3] <= time < span[4] for word in span[:3]}
                asked = next((queued <= time for start, _, queued in commands if start > time), 0)
                signs = (row["device"] in now, "clBuildProgram" in now, asked, "api" in now)
                order = ("busy_ns", "build_ns", "launch_ns", "call_ns", "range_ns", "host_ns")
                expected[order[[*signs, "host" in now, True].index(True)]] += US
            assert {part: row[part] for part in PARTS} == expected, seed


def test_what_blocking_calls_waited_for():
    program = Program()
    program.launch("a", 5 * MS)
    program.launch("b", 2 * MS)
    program.work(1 * MS)
    program.finish()
    program.launch("a", 3 * MS)
    program.read(1 * MS, blocking=True)
    program.launch("c", 7 * MS)
    program.call("free", 7 * MS + 2 * US)
    program.write(10 * US)
    program.build(9 * MS)
    rows = program.report()["waits"]
    assert [(row["call"], row["waited_for"], row["wait_ns"]) for row in rows[:5]] == [
        ("free", "c", 7 * MS),
        ("clFinish", "a", 4 * MS + LATENCY - 2 * CALL),
        ("read", "a", 3 * MS),
        ("clFinish", "b", 2 * MS),
        ("read", "read", 1 * MS),
    ]
    assert {(row["call"], row["waited_for"]) for row in rows[5:]} == {
        (call, None) for call in ("clFinish", "read", "free")
    }


def sync_every_launch(program, bad):
    for _ in range(200):
        program.launch("k", 40 * US)
        if bad:
            program.finish()


def tiny_kernels(program, bad):
    for _ in range(1000 if bad else 10):
        program.launch("k", US if bad else 100 * US)


def small_transfers(program, bad):
    for _ in range(1000 if bad else 1):
        program.write(US if bad else 50 * US, 256 if bad else 256000)
    program.launch("k", 2 * MS)


def pageable_copies(program, bad):
    program.write(8 * MS, attribute="host_memory " + ("pageable" if bad else "pinned"))
    program.launch("k", 10 * MS)


def no_overlap(program, bad):
    for _ in range(10):
        program.write(MS, queue="q" if bad else "copies")
        program.launch("k", MS)


def repeated_build(program, bad):
    for number in range(5):
        program.build(30 * MS)
        program.launch("k" if bad else f"k{number}", MS)
        program.finish()


def first_launch(program, bad):
    program.free["gpu", "q"] = 80 * MS if bad else 0
    for _ in range(100):
        program.launch("k", MS)


def throttled(program, bad):
    program.record("throttle", "power_cap", 0, 50 * MS, "state", "gpu", flags=STATE)
    program.work(20 * MS if bad else 50 * MS)
    program.launch("k", 100 * MS)


COSTS = {
    sync_every_launch: 199 * 4 * US,
    tiny_kernels: 1002 * US,
    small_transfers: 2002 * US,
    pageable_copies: 8 * MS,
    no_overlap: 9 * MS,
    repeated_build: 120 * MS,
    first_launch: 80 * MS,
    throttled: 30 * MS - LATENCY,
}


@pytest.mark.parametrize("habit", COSTS)
def test_a_habit_is_found_and_its_twin_is_healthy(habit):
    results = {}
    for bad in (False, True):
        program = Program(queued=False)
        habit(program, bad)
        program.finish()
        results[bad] = program.report()
    assert ids(results[False]) == []
    [found] = results[True]["findings"]
    assert (found["id"], found["cost_ns"]) == (habit.__name__.replace("_", "-"), COSTS[habit])
    assert found["start_ns"] + found["duration_ns"] <= results[True]["run"]["wall_ns"]
    text = " ".join(gpuprof("report", CAPTURE).stdout.split())
    assert text.index(f"{found['text']} {found['advice']}") < text.index("Top by time")


@pytest.mark.parametrize("clock_mhz, found", [(1600, []), (900, ["throttled"])])
def test_a_power_cap_that_keeps_most_of_the_clock_is_no_fault(clock_mhz, found, monkeypatch):
    monkeypatch.setenv("PROPERTIES", "clock_hz=1980000000")
    program = Program()
    program.record("throttle", "power~cap", 0, 50 * MS, "state", "gpu", flags=STATE)
    program.launch("k", 60 * MS)
    program.sample("sm_clock", clock_mhz)
    assert ids(program.report()) == found


@pytest.mark.parametrize("extra, costs", [(0.05, []), (1, [75 * MS])])
def test_rank_imbalance(extra, costs):
    for rank in range(4):
        program = Program()
        program.launch("k", 100 * MS * (1 + extra * (rank == 2)), device=f"gpu{rank}")
        program.save(f"{rank}.gpuprof", rank)
    rows = report("0.gpuprof", "1.gpuprof", "2.gpuprof", capture="3.gpuprof")["findings"]
    assert [row["cost_ns"] for row in rows] == costs
    assert all(row["id"] == "rank-imbalance" and "Rank 2 " in row["text"] for row in rows)


def test_findings_are_ranked_and_what_costs_little_is_left_out():
    program = Program()
    for habit in (pageable_copies, repeated_build, no_overlap):
        habit(program, True)
    assert ids(program.report()) == ["repeated-build", "no-overlap", "pageable-copies"]
    program.launch("long", 20 * S)
    assert ids(program.report()) == []


def test_waiting_for_long_kernels_is_healthy():
    program = Program()
    program.build(S)
    program.write(5 * MS)
    for _ in range(200):
        program.launch("k", 5 * MS)
        program.read(US, 4, blocking=True)
    assert ids(program.report()) == []


def test_a_first_launch_with_more_work_is_healthy():
    program = Program()
    for length in (50 * MS, 200 * US, 20 * US):
        program.launch("reduce", length)
    assert ids(program.report()) == []


def test_a_first_launch_that_waits_for_another_device_is_healthy():
    program = Program()
    program.launch("producer", 80 * MS, device="other")
    first_launch(program, True)
    assert ids(program.report()) == []


def test_the_first_launch_of_a_cut_is_not_the_first():
    program = Program()
    program.launch("k", MS)
    program.work(5 * MS)
    first_launch(program, True)
    program.save()
    assert ids(report("--from", "3ms")) == []


def test_a_launch_that_waits_for_untimed_commands_is_no_slow_start():
    program = Program()
    program.record("kernel", "skipped", 0, 0, "q", "gpu", flags=ESTIMATE | UNTIMED)
    for number in range(20):
        program.record("kernel", "k", (80 + number) * MS, MS, "q", "gpu", flags=QUEUED, queued=US)
    program.work(100 * MS)
    assert ids(program.report()) == []


@needs_opencl
@pytest.mark.parametrize(
    "habit",
    "sync-every-launch tiny-kernels small-transfers no-overlap repeated-build first-launch".split(),
)
def test_real_programs(habit):
    execute(HABITS, "steady", "good")

    def sometimes(kind, wanted):
        """Another test's load can hold a thread up for longer than these programs run."""
        for _ in range(4):
            result = profile(HABITS, habit, kind)
            [idle] = result["idle"]
            assert sum(idle[part] for part in PARTS) == result["run"]["wall_ns"]
            if (habit in ids(result)) == wanted:
                return True

    assert sometimes("bad", True) and sometimes("good", False)


@pytest.mark.parametrize("threads", [1, 2, 3, 9, 40])
def test_the_cause_of_idleness_does_not_depend_on_how_many_threads_launch(threads):
    program = Program(queued=False)
    for _ in range(50):
        program.work(10 * MS)
        start = program.now
        for thread in range(threads):
            program.thread, program.now = f"t{thread}", start + thread
            program.launch("k", 5 * US)
        program.finish()
    [idle] = program.report()["idle"]
    assert idle["launch_ns"] == 50 * LATENCY and idle["host_ns"] == 50 * 10 * MS
