"""`gpuprof diff`."""

import csv
import json
import random

import pytest
from harness import gpuprof, named
from model import MS, US, Program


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
    save("old", 0, {"k": (5, MS)})
    Program().save("empty")
    assert "two captures" in gpuprof("diff", "old", status=2).stderr
    assert "missing" in gpuprof("diff", "old", "missing", status=1).stderr
    for wrong in ("ten", "-5%", "5%%", "nan"):
        assert (
            "not a percentage"
            in gpuprof("diff", "--fail-above", wrong, "old", "old", status=2).stderr
        )
    assert "nothing to judge" in gpuprof("diff", "--fail-above", 5, "old", "empty", status=1).stderr
    assert "overwrite" in gpuprof("diff", "-f", "csv=old", "old", "empty", status=1).stderr
