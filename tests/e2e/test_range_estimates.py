"""Estimates of ranges in gaps without records, on made-up captures whose truth is known."""

from collections import Counter

import pytest
from harness import CAPTURE, gpuprof, named, report, warned
from model import GAP, RANGE_BEGIN, RANGE_END, STRETCH, US, Program

TRACED, CYCLE = 100, 997
COMMAND_NS = 4 * US


@pytest.fixture(autouse=True)
def with_a_budget(monkeypatch):
    monkeypatch.setenv("BUDGET_PPM", "50000")


class Budgeted(Program):
    """Traces the first commands of each cycle. Tracing makes the host half as fast."""

    def __init__(self):
        super().__init__()
        self.commands = self.ranges = self.since = self.counted = 0
        self.truth = Counter()

    def is_traced(self):
        return self.counted % CYCLE < TRACED

    def switch(self):
        kind = STRETCH if self.is_traced() else GAP
        length, count = self.now - self.since, self.commands - self.counted
        self.record("gap", "budget", self.since, length, kind=kind, value=count)
        self.since, self.counted = self.now, self.commands

    def run(self, name, count, kernel="multiply", category="kernel"):
        """One occurrence of a range, or unmarked work."""
        self.ranges += 1
        inside = {"attribute": f"range {self.ranges}"} if name else {}
        if name:
            self.record("host", name, self.now, 0, kind=RANGE_BEGIN, **inside)
        for _ in range(count):
            if self.is_traced():
                self.command(category, kernel, COMMAND_NS, **inside)
                self.work(8 * US)
            self.work(10 * US)
            self.commands += 1
            if self.commands % CYCLE in (0, TRACED):
                self.switch()
        self.work(US)
        if name:
            self.record("host", name, self.now, 0, kind=RANGE_END, **inside)
        self.truth.update({name: count * COMMAND_NS, kernel: count * COMMAND_NS})

    def repeat(self, times, *ranges):
        for name, count in ranges * times:
            self.run(name, count)

    def end(self):
        self.switch()
        return self.report()


def holds(row, truth, part="kernel"):
    return row["estimate"] and row[f"{part}_low_ns"] <= truth <= row[f"{part}_high_ns"]


def kernels(result):
    return next(row for row in result["totals"] if row["category"] == "kernel")


def test_even_ranges_have_narrow_intervals():
    program = Budgeted()
    program.repeat(500, ("forward", 8), ("backward", 12))
    row = named(program.end()["ranges"], "forward")
    assert holds(row, program.truth["forward"])
    assert row["kernel_high_ns"] - row["kernel_low_ns"] < 0.1 * row["kernel_ns"]


@pytest.mark.parametrize("between", [0, 10])
def test_a_range_of_mixed_lengths(between):
    program = Budgeted()
    for _ in range(10):
        program.repeat(60, ("request", 10), ("other", between))
        program.run("request", 400)
    row, truth = named(program.end()["ranges"], "request"), program.truth["request"]
    assert holds(row, truth)
    assert holds(named(report("--range", "request")["tally"], "multiply"), truth, "total")
    assert between or row["kernel_ns"] == pytest.approx(truth, rel=0.05)


def test_a_long_occurrence_in_a_gap_is_not_like_the_short_ones():
    program = Budgeted()
    usual = ("fc1", 2), ("fc2", 18), ("poll", 0)
    program.repeat(210, *usual)
    program.repeat(1, ("fc3", 400), ("poll", 30))
    program.repeat(200, *usual)
    rows = program.end()["ranges"]
    assert named(rows, "fc3")["kernel_ns"] is None
    assert holds(named(rows, "poll"), program.truth["poll"])

    part = report("--range", "fc3")
    assert warned(part, "traced too little of the range 'fc3'")
    assert kernels(part)["estimate"] and kernels(part)["total_ns"] is None


def test_a_range_keeps_the_uncertainty_of_each_kernel():
    program = Budgeted()
    for _ in range(9):
        program.run("train", 700)
        program.run("train", 500, "gemm")
    whole = named(program.end()["tally"], "gemm")
    part = named(report("--range", "train")["tally"], "gemm")
    assert holds(part, program.truth["gemm"], "total")
    for low, high in ("total_low_ns", "total_high_ns"), ("count_low", "count_high"):
        assert part[high] - part[low] > 0.9 * (whole[high] - whole[low])


def test_a_match_does_not_spread_a_range_over_the_gaps():
    program = Budgeted()
    program.repeat(200, ("step", 10))
    program.run("once", 8)
    program.repeat(200, ("step", 10))
    assert not named(program.end()["ranges"], "once")["estimate"]
    assert named(report("--range", "once")["tally"], "multiply")["total_ns"] == 8 * COMMAND_NS
    part = report("--range", "once", "--match", "multiply")
    row = named(part["tally"], "multiply")
    assert (row["count"], row["total_ns"]) == (8, None) and warned(part, "leave out --match")


def test_a_range_that_only_the_set_up_has_traced_is_not_exact():
    program = Budgeted()
    program.repeat(15, ("first", 10))
    program.repeat(400, ("step", 10))
    program.end()
    part = report("--range", "first")
    assert holds(named(part["ranges"], "first"), program.truth["first"])
    assert warned(part, "traced too little")
    for row in kernels(part), named(part["tally"], "multiply"):
        assert row["estimate"] and row["total_ns"] is None


def test_unmarked_work_wholly_in_a_gap_has_a_row():
    program = Budgeted()
    program.repeat(220, ("step", 10))
    program.run("", 300)
    program.repeat(200, ("step", 10))
    assert holds(named(program.end()["ranges"], ""), program.truth[""])
    assert [row["name"] for row in report("--range", "step")["ranges"]] == ["step"]

    ranks = [program.save(f"job.{rank}.gpuprof", rank) for rank in (0, 1)]
    merged = report("-s", "core.summaries=yes", ranks[0], capture=ranks[1])
    assert holds(named(merged["ranges"], ""), 2 * program.truth[""])


def test_work_that_no_stretch_saw_is_not_an_exact_zero():
    program = Budgeted()
    program.run("phase1", 2200)
    program.run("phase2", 300, "write", "h2d")
    program.run("phase3", 2000)
    rows = program.end()["ranges"]
    assert named(rows, "phase2")["h2d_ns"] is None
    assert named(rows, "phase1")["h2d_high_ns"] is not None
    text = " ".join(gpuprof("report", CAPTURE).stdout.split())
    assert "CUDA's other totals" in text and "count only the traced part" in text
