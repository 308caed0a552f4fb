"""`gpuprof diff`."""

import csv
import json
import random

import pytest
from harness import gpuprof, named, report
from model import ESTIMATE, MS, UNTIMED, US, Program


def save(path, seed, kernels, noise=0.1):
    """`kernels` gives each name's count and length. The machine stalls one launch in ten."""
    rng = random.Random(seed)
    program = Program()
    program.write(rng.uniform(1, 2.5) * MS)
    for name, (count, length) in kernels.items():
        for _ in range(count):
            stall = rng.expovariate(1 / (4 * MS)) * (count > 1 and rng.random() < 0.1)
            program.launch(name, length * rng.uniform(1 - noise, 1 + noise) + stall)
    return program.save(path)


def compare(old, new, *words, status=0, noise=0.1, seed=0):
    paths = save("old", 2 * seed, old, noise), save("new", 2 * seed + 1, new, noise)
    return json.loads(gpuprof("diff", "-f", "json", *words, *paths, status=status).stdout)


def test_every_kind_of_change_in_every_format():
    old = {"same": (40, MS), "slow": (40, MS), "fast": (40, MS), "more": (40, MS), "gone": (1, MS)}
    new = old | {"slow": (40, 2 * MS), "fast": (40, MS / 2), "more": (60, MS), "came": (1, MS)}
    del new["gone"]
    result = compare(old, new, noise=0)
    assert {row["name"]: (row["status"], row["regression"]) for row in result["diff"]} == {
        "same": ("same", False),
        "write": ("same", False),
        "slow": ("slower", True),
        "fast": ("faster", False),
        "more": ("slower", True),
        "gone": ("removed", False),
        "came": ("added", False),
    }
    assert named(result["diff"], "slow")["p50_change"] == pytest.approx(1, abs=0.02)
    assert named(result["diff"], "more")["count_change"] == 0.5
    assert named(result["diff"], "came")["old_p50_ns"] is None
    assert not result["comparison"]["failed"]
    rows = list(csv.DictReader(gpuprof("diff", "-f", "csv", "old", "new").stdout.splitlines()))
    assert [row["name"] for row in rows] == [row["name"] for row in result["diff"]]
    text = gpuprof("diff", "old", "new").stdout
    assert "2 regressions" in text and "40 -> 60" in text and "slower !" in text


@pytest.mark.parametrize("count, noise", [(1, 0.1), (10, 0.1), (200, 0.1), (200, 0.9)])
def test_the_gate_passes_noise_and_fails_twice_as_slow(count, noise):
    old = {"main": (50, 2 * MS), "minor": (count, 200 * US)}
    for seed in range(10):
        gate = {"noise": noise, "seed": seed}
        compare(old, old, "--fail-above", "25%", **gate)
        slower = old | {"minor": (count, 400 * US)}
        result = compare(old, slower, "--fail-above", "25%", status=1, **gate)
        assert [row["name"] for row in result["diff"] if row["regression"]] == ["minor"]


def judge(old, new, status):
    """Of two runs of one kernel, given by the length of each launch."""
    for path, lengths in (("old", old), ("new", new)):
        program = Program()
        for length in lengths:
            program.launch("k", length)
        program.save(path)
    gpuprof("diff", "--fail-above", "25%", "old", "new", status=status)


def test_a_kernel_whose_time_is_in_a_few_long_launches():
    judge([5 * MS, 4 * US, 3 * US] * 10, [10 * MS, 4 * US, 3 * US] * 10, 1)
    judge([5 * MS, 4 * US, 3 * US] * 10, [10 * MS, 8 * US, 3 * US] * 10, 1)
    judge([40 * US] * 26 + [4 * MS] * 4, [40 * US] * 26 + [4 * MS, 4 * MS, 8 * MS, 24 * MS], 0)


def test_a_stalled_median_does_not_hide_the_quickest_launches():
    judge([2 * MS] * 2 + [6 * MS] * 10, [4 * MS] * 2 + [7 * MS] * 10, 1)


def test_a_budget_gives_the_figures_of_the_report():
    program = Program()
    for number in range(400):
        timed = number < 32 or number % 20 == 0
        more = {"flags": ESTIMATE if timed else ESTIMATE | UNTIMED, "value": 1 + 15 * (number > 31)}
        length = timed * (90 if number < 32 else 30) * US
        program.record("kernel", "k", program.now, length, "q", "gpu", **more)
        program.work(100 * US)
    [tally] = report(capture=program.save("old"))["tally"]
    [row] = json.loads(gpuprof("diff", "-f", "json", "old", "old").stdout)["diff"]
    assert (row["old_total_ns"], row["new_p50_ns"]) == (tally["total_ns"], tally["p50_ns"])


def test_what_is_not_a_regression():
    gate = ("--fail-above", "10")
    assert not compare({"k": (99, MS)}, {"k": (99, 1.15 * MS)}, *gate, noise=0.6)["diff"][0][
        "significant"
    ]
    compare({"k": (99, MS)}, {"k": (99, 1.07 * MS)}, *gate, noise=0.01)
    compare({"k": (99, MS)}, {"k": (99, 1.15 * MS)}, *gate, noise=0.01, status=1)
    compare({"k": (100, MS)}, {"k": (25, 4 * MS)}, *gate)
    compare({"k": (99, 20 * MS)}, {"renamed": (99, 20 * MS)}, *gate)
    compare({"k": (99, MS)}, {"k": (99, MS), "added": (99, MS)}, *gate, status=1)


def test_cuts_apply_to_both_runs():
    old = {"a": (20, MS), "b": (20, MS)}
    result = compare(old, old | {"b": (20, 3 * MS)}, "--match", "a", "--fail-above", "25%")
    assert [row["name"] for row in result["diff"]] == ["a"]


def test_mistakes():
    save("old", 0, {"k": (50, MS)})
    Program().save("empty")
    assert "two captures" in gpuprof("diff", "old", status=2).stderr
    assert "missing" in gpuprof("diff", "old", "missing", status=1).stderr
    for wrong in ("ten", "-5%", "5%%", "nan"):
        assert (
            "not a percentage"
            in gpuprof("diff", "--fail-above", wrong, "old", "old", status=2).stderr
        )
    result = gpuprof("diff", "-f", "json", "--fail-above", 5, "old", "empty", status=1)
    assert "nothing to judge" in result.stderr and json.loads(result.stdout)["comparison"]["failed"]
    assert "empty" in gpuprof("diff", "--iteration", 1, "old", "empty", status=1).stderr
    assert "overwrite" in gpuprof("diff", "-f", "csv=old", "old", "empty", status=1).stderr
